/* Writing .npz files. libzip pulls each tensor from one callback, and pushes the archive through
 * another into the temporary file of replace_file. */
#include "core/files/elements.h"
#include "core/files/npy.h"
#include "core/files/npy_header.h"
#include "core/files/replace.h"
#include "core/files/zip_error.h"
#include "core/runtime/call.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

/* NumPy's level of compression and its date, 1980-01-01, which makes equal saves equal files. */
enum { DEFLATE_LEVEL = 6, DOS_DATE = 1 << 5 | 1 };
enum { LONGEST_NAME = UINT16_MAX - (sizeof NPY_SUFFIX - 1) };

struct contents {
    const char *path;
    const char *const *names;
    ivyc_tensor *const *tensors;
    int count;
    bool compressed;
};

/* What the callbacks share. libzip reads one tensor at a time. */
struct writer {
    FILE *file;
    zip_error_t error;
    bool tensor_failed; /* if so, the cause is already recorded */
    struct npy_start start;
    struct pieces pieces;
    const unsigned char *next; /* the bytes of the start, or of a piece, that are still to go */
    size_t left;
};

struct tensor_source {
    struct writer *writer;
    const ivyc_tensor *x;
};

static zip_int64_t fail_tensor(struct writer *writer) {
    writer->tensor_failed = true;
    zip_error_set(&writer->error, ZIP_ER_INTERNAL, 0);
    return -1;
}

static zip_int64_t begin_tensor(struct writer *writer, const ivyc_tensor *x) {
    writer->start = npy_start_for(dtype_of(x), shape_of(x));
    writer->next = (const unsigned char *)writer->start.bytes;
    writer->left = writer->start.length;
    pieces_end(&writer->pieces);
    return pieces_begin(&writer->pieces, x) ? 0 : fail_tensor(writer);
}

static zip_int64_t read_tensor(struct writer *writer, void *data, zip_uint64_t length) {
    if (writer->left == 0) {
        if (!pieces_next(&writer->pieces, &writer->left)) return fail_tensor(writer);
        writer->next = writer->pieces.bytes;
    }
    size_t count = writer->left < length ? writer->left : length;
    memcpy(data, writer->next, count);
    writer->next += count;
    writer->left -= count;
    return (zip_int64_t)count;
}

static zip_int64_t serve_tensor(void *user, void *data, zip_uint64_t length,
                                zip_source_cmd_t command) {
    const struct tensor_source *source = user;
    const ivyc_tensor *x = source->x;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_OPEN: return begin_tensor(source->writer, x);
    case ZIP_SOURCE_READ: return read_tensor(source->writer, data, length);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&source->writer->error, data, length);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = npy_start_for(dtype_of(x), shape_of(x)).length + bytes_of(x);
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    default: return 0;
    }
}

static zip_int64_t fail_file(struct writer *writer) {
    zip_error_set(&writer->error, ZIP_ER_WRITE, errno);
    return -1;
}

/* To libzip this is an empty file, which it then replaces. */
static zip_int64_t serve_file(void *user, void *data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    /* libzip removes an archive with no member. NumPy writes just the closing record. */
    static const char empty_archive[22] = "PK\5\6";
    struct writer *writer = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&writer->error, data, length);
    case ZIP_SOURCE_TELL_WRITE: return ftello(writer->file);
    case ZIP_SOURCE_WRITE:
        return fwrite(data, 1, length, writer->file) == length ? (zip_int64_t)length
                                                               : fail_file(writer);
    case ZIP_SOURCE_SEEK_WRITE: {
        const zip_source_args_seek_t *seek = data;
        return fseeko(writer->file, seek->offset, seek->whence) == 0 ? 0 : fail_file(writer);
    }
    case ZIP_SOURCE_REMOVE:
        (void)fwrite(empty_archive, 1, sizeof empty_archive, writer->file);
        return 0;
    default: return 0;
    }
}

static bool refuse_zip(const char *path, zip_error_t *error) {
    if (zip_lacked_memory(error))
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "cannot write %s: out of memory", path);
    return FAIL_FALSE(IVYC_ERROR_IO, "cannot write %s: %s", path,
                      zip_error_code_zip(error) == ZIP_ER_WRITE
                          ? strerror(zip_error_code_system(error))
                          : zip_error_strerror(error));
}

static bool refuse_member(zip_t *zip, const struct contents *contents, int index) {
    switch (zip_error_code_zip(zip_get_error(zip))) {
    case ZIP_ER_EXISTS:
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "two tensors are named '%s'",
                          contents->names[index]);
    case ZIP_ER_INVAL:
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "name %d is not UTF-8, or has a control character",
                          index);
    default: return refuse_zip(contents->path, zip_get_error(zip));
    }
}

static bool add_member(zip_t *zip, const struct contents *contents, int index,
                       struct tensor_source *tensor) {
    char *name;
    if (asprintf(&name, "%s" NPY_SUFFIX, contents->names[index]) < 0)
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
    zip_source_t *source = zip_source_function(zip, serve_tensor, tensor);
    bool added = source && zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) >= 0;
    free(name);
    if (!added) {
        zip_source_free(source);
        return refuse_member(zip, contents, index);
    }
    zip_uint64_t place = (zip_uint64_t)index;
    zip_int32_t method = contents->compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    return (zip_set_file_compression(zip, place, method, DEFLATE_LEVEL) == 0 &&
            zip_file_set_dostime(zip, place, 0, DOS_DATE, 0) == 0) ||
           refuse_zip(contents->path, zip_get_error(zip));
}

static zip_t *create_zip(struct writer *writer, const char *path) {
    zip_error_t error;
    zip_error_init(&error);
    errno = 0;
    zip_source_t *source = zip_source_function_create(serve_file, writer, &error);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_TRUNCATE, &error) : NULL;
    if (!zip) {
        zip_source_free(source);
        refuse_zip(path, &error);
    }
    zip_error_fini(&error);
    return zip;
}

static ivyc_status write_contents(FILE *file, const void *user) {
    const struct contents *contents = user;
    struct writer writer = {.file = file};
    struct tensor_source *tensors = allocate_items((size_t)contents->count, sizeof *tensors);
    zip_t *zip = tensors ? create_zip(&writer, contents->path) : NULL;
    bool fine = zip != NULL;
    for (int i = 0; i < contents->count && fine; i++) {
        tensors[i] = (struct tensor_source){&writer, contents->tensors[i]};
        fine = add_member(zip, contents, i, &tensors[i]);
    }
    if (fine && zip_close(zip) != 0)
        fine = !writer.tensor_failed && refuse_zip(contents->path, zip_get_error(zip));
    if (zip && !fine) zip_discard(zip);
    pieces_end(&writer.pieces);
    free(tensors);
    return status_of(fine);
}

static bool check_name(const char *name, int index) {
    if (!name) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "name %d is NULL", index);
    return strlen(name) <= LONGEST_NAME ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "name %d has %zu bytes, over the limit of %d", index,
                      strlen(name), LONGEST_NAME);
}

static ivyc_status save(struct contents contents) {
    if (!check_operand_list(contents.tensors, contents.count, 0) ||
        !CHECK_GIVEN(contents.path, "path") ||
        (contents.count > 0 && !CHECK_GIVEN(contents.names, "list of names")))
        return failure();
    for (int i = 0; i < contents.count; i++)
        if (!check_name(contents.names[i], i) ||
            !npy_check_savable(contents.path, contents.tensors[i]))
            return failure();
    return replace_file(contents.path, true, write_contents, &contents);
}

ivyc_status ivyc_save_npz(const char *path, const char *const *names, ivyc_tensor *const *tensors,
                          int count) {
    return STATUS_CALL0(save((struct contents){path, names, tensors, count, false}));
}

ivyc_status ivyc_save_npz_compressed(const char *path, const char *const *names,
                                     ivyc_tensor *const *tensors, int count) {
    return STATUS_CALL0(save((struct contents){path, names, tensors, count, true}));
}
