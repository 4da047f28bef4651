/* Reading safetensors files. */
#include "core/files/elements.h"
#include "core/files/safetensors_header.h"
#include "core/runtime/call.h"

#include <stdlib.h>
#include <string.h>

/* The file stays open, so a save to the same path cannot put other data under this header. */
struct ivyc_archive {
    struct input input;
    struct safetensors_header header;
    int64_t data_offset;
    char path[];
};

static bool read_header(ivyc_archive *archive) {
    const struct input *input = &archive->input;
    unsigned char field[SAFETENSORS_LENGTH_BYTES];
    if (!input_read(input, 0, field, sizeof field)) return false;
    uint64_t length = from_little_endian(field, sizeof field);
    char *text = input_read_header(input, sizeof field, length, SAFETENSORS_HEADER_LIMIT);
    if (!text) return false;
    archive->data_offset = (int64_t)(sizeof field + length);
    bool parsed = safetensors_parse_header(text, length, input->size - archive->data_offset,
                                           input->path, &archive->header);
    free(text);
    return parsed;
}

static ivyc_archive *open_archive(const char *path) {
    if (!CHECK_GIVEN(path, "path")) return NULL;
    size_t path_bytes = strlen(path) + 1;
    ivyc_archive *archive = allocate_items(1, sizeof *archive + path_bytes);
    if (!archive) return NULL;
    memcpy(archive->path, path, path_bytes);
    if (input_open(&archive->input, archive->path)) {
        if (read_header(archive)) return archive;
        input_close(&archive->input);
    }
    free(archive);
    return NULL;
}

ivyc_archive *ivyc_open_safetensors(const char *path) {
    call_begin(__func__);
    ivyc_archive *archive = open_archive(path);
    call_end(IVYC_OK);
    return archive;
}

void ivyc_archive_close(ivyc_archive *archive) {
    if (!archive) return;
    safetensors_free_header(&archive->header);
    input_close(&archive->input);
    free(archive);
}

/* NULL keeps the error of the call that gave it. */
static bool check_archive(const ivyc_archive *archive) {
    if (!archive && this_thread.status == IVYC_OK)
        record_error(IVYC_ERROR_ARGUMENT, "the archive is NULL");
    return archive != NULL;
}

int ivyc_archive_count(const ivyc_archive *archive) {
    call_begin(__func__);
    int count = check_archive(archive) ? archive->header.count : -1;
    call_end(IVYC_OK);
    return count;
}

static const char *name_at(const ivyc_archive *archive, int index) {
    int count = archive->header.count;
    if (index < -count || index >= count)
        return FAIL_NULL(IVYC_ERROR_INDEX, "index %d is out of range for the %d tensors of %s",
                         index, count, archive->path);
    return archive->header.entries[index < 0 ? index + count : index].name;
}

const char *ivyc_archive_name(const ivyc_archive *archive, int index) {
    call_begin(__func__);
    const char *name = check_archive(archive) ? name_at(archive, index) : NULL;
    call_end(IVYC_OK);
    return name;
}

const char *ivyc_archive_metadata(const ivyc_archive *archive, const char *key) {
    call_begin(__func__);
    const char *text = check_archive(archive) && CHECK_GIVEN(key, "key")
                           ? safetensors_metadata(&archive->header, key)
                           : NULL;
    call_end(IVYC_OK);
    return text;
}

static ivyc_tensor *load(const ivyc_archive *archive, const char *name) {
    if (!check_archive(archive) || !CHECK_GIVEN(name, "name")) return NULL;
    const struct safetensors_entry *entry = safetensors_find(&archive->header, name);
    if (!entry)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%s: no tensor is named '%s'", archive->path, name);
    if (!entry->type->dtype)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "%s: tensor '%s' is of %s, a type that libivyc lacks",
                         archive->path, name, entry->type->name);
    struct stored_array array = {.dtype = entry->type->dtype,
                                 .shape = {entry->shape, entry->rank},
                                 .offset = archive->data_offset + entry->begin};
    return read_elements(&archive->input, &array);
}

ivyc_tensor *ivyc_archive_load(const ivyc_archive *archive, const char *name) {
    return TENSOR_CALL0(load(archive, name));
}

ivyc_tensor *ivyc_load_safetensors(const char *path, const char *name) {
    call_begin(__func__);
    ivyc_archive *archive = open_archive(path);
    ivyc_tensor *x = load(archive, name);
    ivyc_archive_close(archive);
    return call_end_with(x);
}
