#include "core/files/safetensors_header.h"

#include "core/files/input.h"
#include "core/files/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The types that libivyc lacks are here so that a file's other tensors can still be loaded. */
static const struct safetensors_type types[] = {
    {"BOOL", 8, IVYC_BOOL},
    {"U8", 8, IVYC_UINT8},
    {"I8", 8, IVYC_INT8},
    {"U16", 16, IVYC_UINT16},
    {"I16", 16, IVYC_INT16},
    {"U32", 32, IVYC_UINT32},
    {"I32", 32, IVYC_INT32},
    {"U64", 64, IVYC_UINT64},
    {"I64", 64, IVYC_INT64},
    {"BF16", 16, IVYC_BFLOAT16},
    {"F16", 16, IVYC_FLOAT16},
    {"F32", 32, IVYC_FLOAT32},
    {"F64", 64, IVYC_FLOAT64},
    {"C64", 64, 0},
    {"F4", 4, 0},
    {"F6_E2M3", 6, 0},
    {"F6_E3M2", 6, 0},
    {"F8_E4M3", 8, 0},
    {"F8_E4M3FNUZ", 8, 0},
    {"F8_E5M2", 8, 0},
    {"F8_E5M2FNUZ", 8, 0},
    {"F8_E8M0", 8, 0},
};
enum { NUM_TYPES = sizeof types / sizeof *types };

const char *safetensors_type_name(ivyc_dtype dtype) {
    for (int i = 0; i < NUM_TYPES; i++)
        if (types[i].dtype == dtype) return types[i].name;
    return NULL;
}

static bool parse_type(const json_t *json, const char *path, struct safetensors_entry *entry) {
    const char *name = json_plain_string(json);
    if (!name) return MALFORMED(path, "tensor '%s' has no dtype", entry->name);
    for (entry->type = types; entry->type < types + NUM_TYPES; entry->type++)
        if (strcmp(entry->type->name, name) == 0) return true;
    return REFUSE_FILE(IVYC_ERROR_DTYPE, path, "tensor '%s' has the unknown dtype '%s'",
                       entry->name, name);
}

static bool parse_natural(const json_t *list, size_t index, int64_t *value) {
    const json_t *json = json_array_get(list, index);
    *value = json_integer_value(json);
    return json_is_integer(json) && *value >= 0;
}

static bool parse_shape(const json_t *json, const char *path, struct safetensors_entry *entry) {
    if (!json_is_array(json)) return MALFORMED(path, "tensor '%s' has no shape", entry->name);
    if (json_array_size(json) > MAX_RANK)
        return REFUSE_FILE(IVYC_ERROR_SHAPE, path, "tensor '%s' has rank %zu, over the limit of %d",
                           entry->name, json_array_size(json), MAX_RANK);
    entry->rank = (int)json_array_size(json);
    for (int axis = 0; axis < entry->rank; axis++)
        if (!parse_natural(json, (size_t)axis, &entry->shape[axis]))
            return MALFORMED(path, "the shape of tensor '%s' must hold non-negative integers",
                             entry->name);
    ivyc_ints shape = {entry->shape, entry->rank};
    return check_shape(shape) ||
           MALFORMED(path, "the size of tensor '%s', %s, overflows", entry->name, TEXT(shape));
}

static bool parse_range(const json_t *json, const char *path, struct safetensors_entry *entry) {
    if (json_array_size(json) != 2 || !parse_natural(json, 0, &entry->begin) ||
        !parse_natural(json, 1, &entry->end) || entry->end < entry->begin)
        return MALFORMED(path,
                         "the data_offsets of tensor '%s' must be two non-negative integers, in "
                         "order",
                         entry->name);
    ivyc_ints shape = {entry->shape, entry->rank};
    int64_t bits, bytes = entry->end - entry->begin;
    if (__builtin_mul_overflow(ints_product(shape), entry->type->bits, &bits) || bits % 8 != 0 ||
        bits / 8 != bytes)
        return MALFORMED(path,
                         "tensor '%s' has %" PRId64 " bytes, which is not the size of %s of %s",
                         entry->name, bytes, TEXT(shape), entry->type->name);
    return true;
}

static bool check_metadata(json_t *metadata, const char *path) {
    if (!json_is_object(metadata))
        return json_is_null(metadata) || MALFORMED(path, "the metadata are not a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value)) return MALFORMED(path, "the metadata '%s' is not text", key);
    }
    return true;
}

static bool parse_entries(struct safetensors_header *header, const char *path) {
    if (!json_is_object(header->json)) return MALFORMED(path, "the header is not a JSON object");
    header->entries = allocate_items(json_object_size(header->json), sizeof *header->entries);
    if (!header->entries) return false;
    const char *name;
    json_t *value;
    json_object_foreach(header->json, name, value) {
        if (strcmp(name, SAFETENSORS_METADATA_KEY) == 0) {
            if (!check_metadata(value, path)) return false;
            continue;
        }
        struct safetensors_entry *entry = &header->entries[header->count++];
        entry->name = name;
        if (!parse_type(json_object_get(value, "dtype"), path, entry) ||
            !parse_shape(json_object_get(value, "shape"), path, entry) ||
            !parse_range(json_object_get(value, "data_offsets"), path, entry))
            return false;
    }
    return true;
}

/* An empty tensor comes before the one that begins where it does. */
static int by_range(const void *first, const void *second) {
    const struct safetensors_entry *a = first, *b = second;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_coverage(struct safetensors_header *header, int64_t data_bytes,
                           const char *path) {
    qsort(header->entries, (size_t)header->count, sizeof *header->entries, by_range);
    int64_t covered = 0;
    for (int i = 0; i < header->count; i++) {
        const struct safetensors_entry *entry = &header->entries[i];
        if (i > 0 && entry->begin < covered)
            return MALFORMED(path, "tensors '%s' and '%s' overlap", entry[-1].name, entry->name);
        if (entry->begin > covered)
            return MALFORMED(path, "there is a gap of %" PRId64 " bytes before tensor '%s'",
                             entry->begin - covered, entry->name);
        if (entry->end > data_bytes)
            return MALFORMED(path,
                             "truncated: tensor '%s' ends at byte %" PRId64
                             " of the data, but there are %" PRId64,
                             entry->name, entry->end, data_bytes);
        covered = entry->end;
    }
    return covered == data_bytes ||
           MALFORMED(path, "%" PRId64 " trailing bytes belong to no tensor", data_bytes - covered);
}

bool safetensors_parse_header(const char *text, size_t length, int64_t data_bytes, const char *path,
                              struct safetensors_header *header) {
    json_error_t error;
    bool out_of_memory;
    *header = (struct safetensors_header){.json = parse_json(text, length, &error, &out_of_memory)};
    if (out_of_memory)
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "%s: out of memory for the header", path);
    if (!header->json)
        return MALFORMED(path, "bad JSON at byte %d of the header: %s", error.position, error.text);
    return parse_entries(header, path) && check_coverage(header, data_bytes, path);
}

void safetensors_free_header(const struct safetensors_header *header) {
    json_decref(header->json);
    free(header->entries);
}
