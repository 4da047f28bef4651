/* Exchanging memory with other libraries.
 *
 * Nobody may write to memory while it is shared, and libivyc never does: a variable that holds it
 * moves to memory of its own when it changes. A deleter runs once, on the thread that frees the
 * last tensor, view, variable or compiled function that uses the memory, after a device's queued
 * work is done. It must not call libivyc, except for the deleter of an export. */
#ifndef IVYC_INTEROP_H
#define IVYC_INTEROP_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The reverse of ivyc_to_host: copies row-major data of `dtype` into a new tensor with the shape,
 * type and backend of `like`. */
IVYC_API ivyc_tensor *ivyc_array_like(const ivyc_tensor *like, const void *data, size_t bytes,
                                      ivyc_dtype dtype);

/* As ivyc_array, with no copy. `data` is host memory, aligned to its type, in which a bool is 0 or
 * 1. The tensor is on the thread's backend, or on the default one for a CPU if that is a device.
 * deleter(user) is called when the memory is no longer used, unless it is NULL. After a failure it
 * is not called, and the memory is still the caller's. */
IVYC_API ivyc_tensor *ivyc_wrap(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype,
                                void (*deleter)(void *user), void *user);

/* <dlpack/dlpack.h> defines these, the second from version 1.0 on. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Takes over a DLPack tensor on the host or a CUDA card, with any strides and no copy, as ivyc_wrap
 * does. It first waits for all the work on that card. After a failure `source` is still the
 * caller's. NULL fails the call and keeps the last error. */
IVYC_API ivyc_tensor *ivyc_from_dlpack(struct DLManagedTensor *source);

/* x's present values as a DLPack tensor, with no copy. It outlives x and any scope; call its
 * deleter once, from any thread. On a device this waits for queued work, and fails as a read would.
 * Not every library takes every stride; all take those of ivyc_contiguous(x). */
IVYC_API struct DLManagedTensor *ivyc_to_dlpack(const ivyc_tensor *x);

/* As ivyc_from_dlpack, for the form of DLPack 1.x, in which read-only arrays travel. Another major
 * version gives IVYC_ERROR_UNSUPPORTED, and the caller must then call the deleter. */
IVYC_API ivyc_tensor *ivyc_from_dlpack_versioned(struct DLManagedTensorVersioned *source);

/* As ivyc_to_dlpack, in that form and marked read-only. With `copy` it is instead a row-major copy,
 * marked as one, which the consumer may write to. */
IVYC_API struct DLManagedTensorVersioned *ivyc_to_dlpack_versioned(const ivyc_tensor *x, bool copy);

IVYC_END

#endif
