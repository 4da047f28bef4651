/* Reading .npz files: zip archives with a .npy file for each tensor. */
#include "core/files/archive.h"
#include "core/files/npy.h"
#include "core/files/zip_error.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

/* Deflate spends at least 2 bits on a run of 258 bytes. */
enum { BEST_DEFLATE_RATIO = 1032 };

/* A member's place is its index in the zip archive. */
struct npz_archive {
    ivyc_archive archive;
    zip_t *zip;
    pthread_mutex_t lock; /* libzip lets one thread at a time use an archive */
    zip_uint64_t position;
    zip_error_t source_error;
};

static zip_int64_t read_source(struct npz_archive *self, void *data, zip_uint64_t length) {
    ssize_t got;
    do got = pread(self->archive.input.descriptor, data, length, (off_t)self->position);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        zip_error_set(&self->source_error, ZIP_ER_READ, errno);
    else
        self->position += (zip_uint64_t)got;
    return got;
}

/* Gives libzip the archive's open file. Its own sources move the file's offset, which a forked
 * child shares with its parent. */
static zip_int64_t serve_file(void *user, void *data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    struct npz_archive *self = user;
    zip_uint64_t size = (zip_uint64_t)self->archive.input.size;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ: return read_source(self, data, length);
    case ZIP_SOURCE_TELL: return (zip_int64_t)self->position;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&self->source_error, data, length);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_SEEK: {
        zip_int64_t place =
            zip_source_seek_compute_offset(self->position, size, data, length, &self->source_error);
        if (place < 0) return -1;
        self->position = (zip_uint64_t)place;
        return 0;
    }
    default: return 0;
    }
}

static bool refuse_zip(const char *path, zip_error_t *error) {
    if (zip_lacked_memory(error)) return REFUSE_FILE(IVYC_ERROR_MEMORY, path, "out of memory");
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_NOZIP:
        return MALFORMED(path, "truncated, or not a .npz file: it does not end as a zip archive");
    case ZIP_ER_CRC: return MALFORMED(path, "damaged: the data do not match their CRC");
    default: return MALFORMED(path, "cannot read the zip archive: %s", zip_error_strerror(error));
    }
}

static bool open_zip(struct npz_archive *self) {
    /* libzip would take an empty file for an archive with no member. */
    if (self->archive.input.size == 0)
        return MALFORMED(self->archive.input.path, "truncated: it is empty");
    zip_error_t error;
    zip_error_init(&error);
    errno = 0;
    zip_source_t *source = zip_source_function_create(serve_file, self, &error);
    self->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!self->zip) {
        zip_source_free(source);
        refuse_zip(self->archive.input.path, &error);
    }
    zip_error_fini(&error);
    return self->zip != NULL;
}

/* The length of the tensor's name, or -1 for a member that is no tensor. The archiver of macOS adds
 * a file of attributes for each one, under the same suffix. */
static ptrdiff_t tensor_name_length(const char *file) {
    ptrdiff_t length = (ptrdiff_t)strlen(file) - (ptrdiff_t)strlen(NPY_SUFFIX);
    bool is_tensor = length >= 0 && strcmp(file + length, NPY_SUFFIX) == 0 &&
                     strncmp(file, "__MACOSX/", strlen("__MACOSX/")) != 0;
    return is_tensor ? length : -1;
}

/* Members that share their data could unpack to any size, so together they must fit in the file. */
static bool list_members(struct npz_archive *self, int files) {
    ivyc_archive *archive = &self->archive;
    zip_uint64_t room = (zip_uint64_t)archive->input.size;
    for (int place = 0; place < files; place++) {
        zip_stat_t facts;
        if (zip_stat_index(self->zip, (zip_uint64_t)place, 0, &facts) != 0)
            return refuse_zip(archive->input.path, zip_get_error(self->zip));
        if (facts.comp_size > room)
            return MALFORMED(archive->input.path,
                             "its members, up to '%s', claim more than its %" PRId64 " bytes",
                             facts.name, archive->input.size);
        room -= facts.comp_size;
        ptrdiff_t length = tensor_name_length(facts.name);
        if (length < 0) continue;
        char *name = strndup(facts.name, (size_t)length);
        if (!name) return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
        archive->members[archive->count++] = (struct member){name, place};
    }
    return true;
}

static bool open_npz(ivyc_archive *archive) {
    struct npz_archive *self = (struct npz_archive *)archive;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!open_zip(self)) return false;
    zip_int64_t files = zip_get_num_entries(self->zip, 0);
    if (files > INT_MAX) return MALFORMED(archive->input.path, "it has over 2^31 members");
    archive->members = allocate_items((size_t)files, sizeof *archive->members);
    if (!archive->members || !list_members(self, (int)files)) return false;
    return files == 0 || archive->count > 0 ||
           MALFORMED(archive->input.path,
                     "this zip archive has no .npy file; if it is from torch.save, convert it to "
                     "safetensors");
}

/* Runs before any memory is allocated for what a member claims. */
static bool check_member(const zip_stat_t *facts, const char *label) {
    if (facts->encryption_method != ZIP_EM_NONE) return MALFORMED(label, "it is encrypted");
    if (facts->comp_method != ZIP_CM_STORE && facts->comp_method != ZIP_CM_DEFLATE)
        return MALFORMED(label, "it has zip's compression method %d; NumPy stores or deflates",
                         facts->comp_method);
    bool possible = facts->comp_method == ZIP_CM_STORE
                        ? facts->size == facts->comp_size
                        : facts->size / BEST_DEFLATE_RATIO <= facts->comp_size;
    return possible ||
           MALFORMED(label, "it claims %" PRIu64 " bytes, which its %" PRIu64 " cannot unpack to",
                     facts->size, facts->comp_size);
}

static bool read_unpacked(const struct input *input, void *to, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        size_t left = bytes - done;
        zip_int64_t got =
            zip_fread(input->stream, (char *)to + done, left < INT_MAX ? left : INT_MAX);
        if (got < 0) return refuse_zip(input->path, zip_file_get_error(input->stream));
        if (got == 0)
            return MALFORMED(input->path,
                             "truncated: it has less than the %" PRId64 " bytes that it claims",
                             input->size);
        done += (size_t)got;
    }
    return true;
}

/* libzip checks the CRC only when a read meets the end. */
static bool check_end(const struct input *input) {
    char byte;
    zip_int64_t got = zip_fread(input->stream, &byte, 1);
    if (got < 0) return refuse_zip(input->path, zip_file_get_error(input->stream));
    return got == 0 ||
           MALFORMED(input->path, "it has more than the %" PRId64 " bytes that it claims",
                     input->size);
}

static ivyc_tensor *unpack(zip_t *zip, zip_uint64_t place, const char *label) {
    errno = 0;
    zip_stat_t facts;
    bool described = zip_stat_index(zip, place, 0, &facts) == 0;
    if (described && !check_member(&facts, label)) return NULL;
    zip_file_t *file = described ? zip_fopen_index(zip, place, 0) : NULL;
    if (!file) {
        refuse_zip(label, zip_get_error(zip));
        return NULL;
    }
    struct input input = {
        .path = label, .size = (int64_t)facts.size, .read_next = read_unpacked, .stream = file};
    ivyc_tensor *x = npy_read(&input);
    if (x && !check_end(&input)) x = NULL;
    zip_fclose(file);
    return x;
}

static ivyc_tensor *load(const ivyc_archive *archive, const struct member *member) {
    struct npz_archive *self = (struct npz_archive *)archive;
    char label[PATH_MAX];
    (void)snprintf(label, sizeof label, "%s: tensor '%.200s'", archive->input.path, member->name);
    pthread_mutex_lock(&self->lock);
    ivyc_tensor *x = unpack(self->zip, (zip_uint64_t)member->place, label);
    pthread_mutex_unlock(&self->lock);
    return x;
}

static void release(ivyc_archive *archive) {
    struct npz_archive *self = (struct npz_archive *)archive;
    for (int i = 0; i < archive->count; i++) free((char *)archive->members[i].name);
    if (self->zip) zip_discard(self->zip);
    pthread_mutex_destroy(&self->lock);
}

const struct archive_format npz_format = {sizeof(struct npz_archive), open_npz, load, NULL,
                                          release};
