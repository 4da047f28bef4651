/* Getting numbers into and out of tensors, and choosing where they live. */
#ifndef IVYC_TENSOR_H
#define IVYC_TENSOR_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Copies row-major data to the current backend. `bytes` must be the exact size of that shape. */
IVYC_API ivyc_tensor *ivyc_array(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype);

/* Makes a scalar: a number that takes the type and backend of the other operand. An elementwise
 * function of scalars alone gives a scalar, computed in 64 bits. A scalar is also read and saved in
 * 64 bits. Any other use of it by itself turns it into a tensor of the default float. */
IVYC_API ivyc_tensor *ivyc_scalar(double value);

/* The same for an integer. By itself it turns into an int64. It is an error if it does not fit the
 * integer type of the other operand. */
IVYC_API ivyc_tensor *ivyc_scalar_int(int64_t value);

/* Stands for an optional tensor that is absent. Write IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_none(void);
#define IVYC_NONE ivyc_none()

/* Copies x out in row-major order, cast to dtype. `bytes` must be the exact size of that. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_to_host(const ivyc_tensor *x, void *out, size_t bytes,
                                                ivyc_dtype dtype);

/* The value of a tensor of one element, or NaN on failure. A traced tensor has no value: reading
 * one fails, and makes the ivyc_call that is tracing fail too. */
IVYC_API double ivyc_item(const ivyc_tensor *x);

/* The shape of x, valid for as long as the handle is. On failure its count is -2. A call that is
 * given that shape fails too, and keeps the error. */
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

/* Chooses this thread's default float, IVYC_FLOAT32 or IVYC_FLOAT64. Every thread starts with
 * IVYC_FLOAT32. The default float is the type of a float result when no operand is a float tensor,
 * as in ivyc_where between two scalars, or the mean of integers. A compiled function keeps separate
 * plans for each choice. On failure the choice stays as it was. */
IVYC_API ivyc_status ivyc_set_default_float(ivyc_dtype dtype);

/* This thread's default float. */
IVYC_API ivyc_dtype ivyc_get_default_float(void);

/* Chooses the backend on which this thread creates tensors. `name` is a backend's name, in upper or
 * lower case, or its absolute path. NULL goes back to the one that IVYC_BACKEND chooses. On failure
 * the choice stays as it was. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_set_backend(const char *name);

/* A callback for ivyc_find_backends. It receives a backend's name and the path of its file, which
 * are valid only until it returns. */
typedef void (*ivyc_backend_fn)(const char *name, const char *path, void *user);

/* Calls fn once for each backend that is installed, in the order of the search. It loads none, so
 * ivyc_set_backend may still refuse one, such as "cuda" on a machine with no card. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_find_backends(ivyc_backend_fn fn, void *user);

/* x on the named backend. Gradients pass back through the move. */
IVYC_API ivyc_tensor *ivyc_to_backend(const ivyc_tensor *x, const char *name);

/* Waits for the current backend's queued work. It fails if that work has met an error, such as a
 * bad index on a GPU, that no read has reported yet. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_synchronize(void);

IVYC_END

#endif
