/* Values passing between C and tensors. */
#ifndef CORE_HOST_H
#define CORE_HOST_H

#include "core/graph/transfer.h"

/* A tensor with a copy of row-major data. */
ivyc_tensor *from_host(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape,
                       const void *data);

/* Refuses a tensor whose values a running trace does not have, or must not fix. */
bool check_readable(const ivyc_tensor *x);

/* Whether a caller's buffer has exactly the size of this shape and type. */
bool check_buffer(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype);

#endif
