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

/* Gives out a tensor's elements on the host, a piece at a time: little-endian, in row-major order.
 */
struct pieces {
    const ivyc_tensor *dense;
    ivyc_tensor *copy; /* the dense form of a strided tensor, or NULL */
    unsigned char *bytes;
    size_t done;
};

/* Call pieces_end even after a failure. It also takes a zeroed struct. */
bool pieces_begin(struct pieces *pieces, const ivyc_tensor *x);
void pieces_end(const struct pieces *pieces);

/* Puts the next piece in `bytes`. Its length is 0 after the last. */
bool pieces_next(struct pieces *pieces, size_t *length);

/* Writes all the pieces. A failed write is left for ferror to tell. */
ivyc_status write_elements(FILE *file, const ivyc_tensor *x);

#endif
