/* Reading safetensors files. */
#include "core/files/archive.h"
#include "core/files/elements.h"
#include "core/files/safetensors_header.h"

#include <stdlib.h>

struct safetensors_archive {
    ivyc_archive archive;
    struct safetensors_header header;
    int64_t data_offset;
};

static bool read_header(struct safetensors_archive *self) {
    const struct input *input = &self->archive.input;
    unsigned char field[SAFETENSORS_LENGTH_BYTES];
    if (!input_read(input, 0, field, sizeof field)) return false;
    uint64_t length = from_little_endian(field, sizeof field);
    char *text = input_read_header(input, sizeof field, length, SAFETENSORS_HEADER_LIMIT);
    if (!text) return false;
    self->data_offset = (int64_t)(sizeof field + length);
    bool parsed = safetensors_parse_header(text, length, input->size - self->data_offset,
                                           input->path, &self->header);
    free(text);
    return parsed;
}

static bool open_safetensors(ivyc_archive *archive) {
    struct safetensors_archive *self = (struct safetensors_archive *)archive;
    if (!read_header(self)) return false;
    archive->members = allocate_items((size_t)self->header.count, sizeof *archive->members);
    if (!archive->members) return false;
    for (int i = 0; i < self->header.count; i++)
        archive->members[archive->count++] = (struct member){self->header.entries[i].name, i};
    return true;
}

static ivyc_tensor *load(const ivyc_archive *archive, const struct member *member) {
    const struct safetensors_archive *self = (const struct safetensors_archive *)archive;
    const struct safetensors_entry *entry = &self->header.entries[member->place];
    if (!entry->type->dtype)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "%s: tensor '%s' is of %s, a type that libivyc lacks",
                         archive->input.path, entry->name, entry->type->name);
    struct stored_array array = {.dtype = entry->type->dtype,
                                 .shape = {entry->shape, entry->rank},
                                 .offset = self->data_offset + entry->begin};
    return read_elements(&archive->input, &array);
}

static struct metadata metadata(const ivyc_archive *archive, const char *key) {
    const json_t *header = ((const struct safetensors_archive *)archive)->header.json,
                 *value = json_object_get(json_object_get(header, SAFETENSORS_METADATA_KEY), key);
    return (struct metadata){json_string_value(value), json_string_length(value)};
}

static void release(ivyc_archive *archive) {
    safetensors_free_header(&((struct safetensors_archive *)archive)->header);
}

const struct archive_format safetensors_format = {sizeof(struct safetensors_archive),
                                                  open_safetensors, load, metadata, release};
