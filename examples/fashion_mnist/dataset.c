/* An IDX file is big-endian 32-bit numbers, a mark and then each axis's length, and the data. */
#include "dataset.h"

#include "model.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { MARK_OF_BYTES = 0x800, MOST_AXES = 3 };

struct idx_file {
    gzFile stream;
    char path[PATH_MAX];
};

static bool refuse(const struct idx_file *file, const char *reason) {
    ivyc_fail(IVYC_ERROR_IO, "%s: %s", file->path, reason);
    return false;
}

static bool check_stream(const struct idx_file *file) {
    int code;
    gzerror(file->stream, &code);
    if (code == Z_ERRNO) return refuse(file, strerror(errno));
    if (code == Z_BUF_ERROR) return refuse(file, "it is cut short");
    return code == Z_OK || refuse(file, "its compressed data are damaged");
}

static bool read_bytes(const struct idx_file *file, void *bytes, size_t count) {
    return gzfread(bytes, 1, count, file->stream) == count ||
           (check_stream(file) && refuse(file, "it is cut short"));
}

static bool read_number(const struct idx_file *file, int64_t *number) {
    unsigned char bytes[4];
    if (!read_bytes(file, bytes, sizeof bytes)) return false;
    *number = (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    return true;
}

static bool read_shape(const struct idx_file *file, int rank, int64_t *shape) {
    int64_t mark;
    if (!read_number(file, &mark)) return false;
    if (mark != MARK_OF_BYTES + rank)
        return refuse(file, rank == 1 ? "it is not an IDX file of labels"
                                      : "it is not an IDX file of images");
    for (int axis = 0; axis < rank; axis++) {
        if (!read_number(file, &shape[axis])) return false;
        if (axis > 0 && shape[axis] != IMAGE_SIDE) return refuse(file, "its images are not 28x28");
    }
    return shape[0] > 0 || refuse(file, "it has no examples");
}

/* Reading to the end is also what makes zlib compare the checksum. */
static bool check_end(const struct idx_file *file) {
    bool more = gzgetc(file->stream) >= 0;
    return check_stream(file) && (!more || refuse(file, "it is longer than its header says"));
}

static bool check_labels(const struct idx_file *file, const uint8_t *labels, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (labels[i] >= CLASSES) return refuse(file, "it has a label above 9");
    return true;
}

static ivyc_tensor *read_tensor(const struct idx_file *file, int rank) {
    int64_t shape[MOST_AXES] = {1, 1, 1};
    if (!read_shape(file, rank, shape)) return NULL;
    size_t example = (size_t)(shape[1] * shape[2]), bytes = (size_t)shape[0] * example;
    uint8_t *data = calloc((size_t)shape[0], example);
    bool fine = data ? read_bytes(file, data, bytes) && check_end(file) &&
                           (rank > 1 || check_labels(file, data, bytes))
                     : refuse(file, "its header claims more examples than fit in memory");
    ivyc_tensor *x = fine ? ivyc_array(data, bytes, (ivyc_ints){shape, rank}, IVYC_UINT8) : NULL;
    free(data);
    return x;
}

static ivyc_tensor *load_idx(const char *folder, const char *part, const char *kind, int rank) {
    struct idx_file file;
    int length =
        snprintf(file.path, sizeof file.path, "%s/%s-%s-idx%d-ubyte.gz", folder, part, kind, rank);
    if (length < (int)sizeof file.path && access(file.path, F_OK) != 0)
        file.path[length - (int)strlen(".gz")] = '\0';
    if (!(file.stream = gzopen(file.path, "rb"))) {
        ivyc_fail(IVYC_ERROR_IO,
                  "cannot open %s[.gz]: %s\nInstall Debian's dataset-fashion-mnist, or name the "
                  "folder with --data.",
                  file.path, strerror(errno));
        return NULL;
    }
    ivyc_tensor *x = read_tensor(&file, rank);
    gzclose(file.stream);
    return x;
}

bool load_dataset(const char *folder, const char *part, ivyc_tensor *columns[COLUMNS]) {
    columns[IMAGES] = load_idx(folder, part, "images", 3);
    columns[LABELS] = columns[IMAGES] ? load_idx(folder, part, "labels", 1) : NULL;
    if (!columns[LABELS]) return false;
    long long images = ivyc_dim(columns[IMAGES], 0), labels = ivyc_dim(columns[LABELS], 0);
    if (images != labels)
        ivyc_fail(IVYC_ERROR_IO, "%s: the %s files have %lld images and %lld labels", folder, part,
                  images, labels);
    return images == labels;
}
