/* Exchanging memory with other libraries.
 *
 * Nobody may write to memory while it is shared. libivyc never does: if a variable holds shared
 * memory, assigning to the variable moves it to new memory.
 *
 * A deleter is the function that releases shared memory. It runs once, when the last tensor, view,
 * variable or compiled function that uses the memory is freed, and after a GPU's queued work is
 * done. It runs on the thread that does the freeing. It must not call libivyc, except to call the
 * deleter of an export. */
#ifndef IVYC_INTEROP_H
#define IVYC_INTEROP_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The reverse of ivyc_to_host: copies row-major data of `dtype` into a new tensor with the shape,
 * type and backend of `like`. */
IVYC_API ivyc_tensor *ivyc_array_like(const ivyc_tensor *like, const void *data, size_t bytes,
                                      ivyc_dtype dtype);

/* As ivyc_array, but with no copy. `data` must be in the CPU's memory and aligned for its type, and
 * each bool in it must be 0 or 1. The tensor is on the thread's backend, or on the default CPU
 * backend if the thread's is a GPU. Unless `deleter` is NULL, deleter(user) is called when the
 * memory is no longer used. After a failure it is not called, and the memory is still yours. */
IVYC_API ivyc_tensor *ivyc_wrap(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype,
                                void (*deleter)(void *user), void *user);

/* <dlpack/dlpack.h> defines these, the second from version 1.0 on. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Takes over a DLPack tensor on the host or a CUDA card, with any strides and no copy, as ivyc_wrap
 * does. It first waits for all the work on that card. After a failure `source` is still the
 * caller's. NULL fails the call and keeps the last error. */
IVYC_API ivyc_tensor *ivyc_from_dlpack(struct DLManagedTensor *source);

/* Exports the present values of x as a DLPack tensor, with no copy. The export outlives x and any
 * scope. Call its deleter once, from any thread. On a GPU this waits for queued work, and fails if
 * reading x would. Some libraries refuse some strides, but all accept those of
 * ivyc_contiguous(x). */
IVYC_API struct DLManagedTensor *ivyc_to_dlpack(const ivyc_tensor *x);

/* As ivyc_from_dlpack, for the struct of DLPack 1.x, which can also describe read-only memory.
 * Another major version gives IVYC_ERROR_UNSUPPORTED, and you must then call its deleter. */
IVYC_API ivyc_tensor *ivyc_from_dlpack_versioned(struct DLManagedTensorVersioned *source);

/* As ivyc_to_dlpack, but gives the struct of DLPack 1.x, marked read-only. If `copy` is true, it
 * gives a row-major copy instead, which is marked as a copy and which the receiver may write to. */
IVYC_API struct DLManagedTensorVersioned *ivyc_to_dlpack_versioned(const ivyc_tensor *x, bool copy);

IVYC_END

#endif
