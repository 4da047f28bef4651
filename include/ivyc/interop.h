/* Exchanging memory with other libraries. */
#ifndef IVYC_INTEROP_H
#define IVYC_INTEROP_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The reverse of ivyc_to_host: copies row-major data of `dtype` into a new tensor with the shape,
 * type and backend of `like`. */
IVYC_API ivyc_tensor *ivyc_array_like(const ivyc_tensor *like, const void *data, size_t bytes,
                                      ivyc_dtype dtype);

IVYC_END

#endif
