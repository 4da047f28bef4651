/* Tensors over memory that belongs to other code. */
#ifndef CORE_WRAP_H
#define CORE_WRAP_H

#include "core/runtime/call.h"

struct foreign_array {
    const void *data;
    uint64_t byte_offset; /* from `data` to the first element */
    ivyc_ints shape;
    const int64_t *strides; /* in elements; NULL for row-major */
    ivyc_dtype dtype;
    void (*deleter)(void *user);
    void *user;
};

/* A device must have `wrap`. A failure, such as a NULL backend, leaves the deleter uncalled. */
ivyc_tensor *wrap_array(struct backend *backend, const struct foreign_array *array);

#endif
