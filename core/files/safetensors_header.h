/* The header of a safetensors file. The file is the header's length, little-endian; the header, a
 * JSON object that gives each tensor's type, shape and range of bytes; and those bytes. */
#ifndef CORE_SAFETENSORS_HEADER_H
#define CORE_SAFETENSORS_HEADER_H

#include "core/runtime/shape.h"

#include <jansson.h>

/* The limit is that of the format's own library. */
enum { SAFETENSORS_LENGTH_BYTES = 8, SAFETENSORS_HEADER_LIMIT = 100000000 };

#define SAFETENSORS_METADATA_KEY "__metadata__"

struct safetensors_type {
    const char *name;
    int bits;
    ivyc_dtype dtype; /* 0 if libivyc has no such type */
};

struct safetensors_entry {
    const char *name;
    const struct safetensors_type *type;
    int rank;
    int64_t shape[MAX_RANK];
    int64_t begin, end; /* counted from the end of the header */
};

struct safetensors_header {
    json_t *json;                      /* holds all the text */
    struct safetensors_entry *entries; /* in the order of their data */
    int count;
};

/* Parses a header, and checks that its tensors cover `data_bytes` exactly once. `path` is only for
 * messages. Free the header even after a failure. */
bool safetensors_parse_header(const char *text, size_t length, int64_t data_bytes, const char *path,
                              struct safetensors_header *header);
void safetensors_free_header(const struct safetensors_header *header);

const char *safetensors_type_name(ivyc_dtype dtype);

#endif
