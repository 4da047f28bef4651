/* Getting numbers into and out of tensors, and choosing where they live. */
#ifndef IVYC_TENSOR_H
#define IVYC_TENSOR_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Copies row-major data to the current backend. `bytes` must be the exact size of that shape. */
IVYC_API ivyc_tensor *ivyc_array(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype);

/* A number that belongs to no backend and takes the other operand's type. Elementwise work on
 * scalars alone gives a scalar at full width. It is read and saved at that width, and anywhere else
 * becomes the default float. */
IVYC_API ivyc_tensor *ivyc_scalar(double value);

/* The same for an integer, which alone becomes an int64. It is an error if it does not fit the
 * integer type that it takes. */
IVYC_API ivyc_tensor *ivyc_scalar_int(int64_t value);

/* Stands for an optional tensor that is absent. Write IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_none(void);
#define IVYC_NONE ivyc_none()

/* Copies x out in row-major order, cast to dtype. `bytes` must be the exact size of that. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_to_host(const ivyc_tensor *x, void *out, size_t bytes,
                                                ivyc_dtype dtype);

/* The value of a tensor of one element. NaN on failure. Like any read that fails while a compiled
 * function is traced, it then also fails that ivyc_call. */
IVYC_API double ivyc_item(const ivyc_tensor *x);

/* The shape of x, valid as long as the handle. On failure its count is -2, and a call that is
 * given it fails too and keeps the error. */
IVYC_API ivyc_ints ivyc_shape(const ivyc_tensor *x);

/* The length of one axis. -1 on failure. */
IVYC_API int64_t ivyc_dim(const ivyc_tensor *x, int axis);

/* The number of elements. -1 on failure. */
IVYC_API int64_t ivyc_size(const ivyc_tensor *x);

/* The rank, at most 16. -1 on failure. */
IVYC_API int ivyc_get_num_dims(const ivyc_tensor *x);

/* The element type. 0 on failure. */
IVYC_API ivyc_dtype ivyc_get_dtype(const ivyc_tensor *x);

/* The device that holds x, such as "cpu". NULL on failure. */
IVYC_API const char *ivyc_get_device(const ivyc_tensor *x);

/* The name of x's backend, or "" for a scalar. NULL on failure. */
IVYC_API const char *ivyc_get_backend(const ivyc_tensor *x);

/* A type's name, such as "float32". NULL for a value that is no type. */
IVYC_API const char *ivyc_dtype_name(ivyc_dtype dtype);

/* The bytes in one element. 0 for a value that is no type. */
IVYC_API size_t ivyc_dtype_size(ivyc_dtype dtype);

/* Chooses this thread's default float: IVYC_FLOAT32, which every thread starts with, or
 * IVYC_FLOAT64. It is the type of a real result whose operands include no float tensor, such as
 * ivyc_where between two scalars, or the mean of integers. A compiled function keeps separate plans
 * for the two. On failure the choice stays as it was. */
IVYC_API ivyc_status ivyc_set_default_float(ivyc_dtype dtype);

/* This thread's default float. */
IVYC_API ivyc_dtype ivyc_get_default_float(void);

/* Chooses where this thread creates tensors, by a backend's name in any case, or by its absolute
 * path. NULL goes back to IVYC_BACKEND's choice. On failure the choice stays as it was. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_set_backend(const char *name);

/* Gets the name that chooses a backend, and its file. Both last only until it returns. */
typedef void (*ivyc_backend_fn)(const char *name, const char *path, void *user);

/* Calls fn once for each backend that is installed, in the order of the search. It loads none, so
 * ivyc_set_backend may still refuse one, such as "cuda" on a machine with no card. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_find_backends(ivyc_backend_fn fn, void *user);

/* x on another backend. Gradients flow back across. */
IVYC_API ivyc_tensor *ivyc_to_backend(const ivyc_tensor *x, const char *name);

/* Waits for the current backend's queued work, and reports an error that came late. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_synchronize(void);

IVYC_END

#endif
