/* A tensor's elements, passing between a file and any backend. */
#ifndef CORE_ELEMENTS_H
#define CORE_ELEMENTS_H

#include "core/files/input.h"
#include "core/runtime/tensor.h"

/* How an array lies in a file. */
struct stored_array {
    ivyc_dtype dtype;
    ivyc_ints shape;
    int64_t offset;
    bool big_endian, column_major;
};

/* A tensor on the current backend. The caller has checked that the file is long enough. */
ivyc_tensor *read_elements(const struct input *input, const struct stored_array *array);

/* Writes x little-endian, in row-major order. A failed write is left for ferror to tell. */
ivyc_status write_elements(FILE *file, const ivyc_tensor *x);

#endif
