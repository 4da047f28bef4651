/* Variables, reverse-mode gradients and optimiser steps. */
#ifndef IVYC_GRADIENTS_H
#define IVYC_GRADIENTS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* Makes a variable: a tensor that can be assigned to. It starts with the values of x. It belongs to
 * the caller, never to a scope. To assign to it while another thread uses it, you need a lock. */
IVYC_API ivyc_tensor *ivyc_variable(const ivyc_tensor *x);

/* Replaces a variable's values. `value` must be a scalar, or have the variable's shape, type and
 * backend. Anything computed or sliced from the variable earlier keeps the old values. No gradient
 * passes through an assignment. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_assign(ivyc_tensor *variable, const ivyc_tensor *value);

/* Assigns to the part of a variable that `index` selects, as in ivyc_set_slice. `value` may overlap
 * that part. Only that part is written, unless another tensor shares the variable's memory, in
 * which case the whole is copied first. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_assign_slice(ivyc_tensor *variable,
                                                     const ivyc_tensor *value, const char *index,
                                                     ...) IVYC_PRINTF(3, 4);

/* Assigns to the part of a variable that ivyc_set_dynamic_slice would replace. As with
 * ivyc_assign_slice, only that part is written. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_assign_dynamic_slice(ivyc_tensor *variable,
                                                             const ivyc_tensor *value,
                                                             const ivyc_tensor *offset, int axis);

/* The values of x as a constant: no gradient passes back to x. */
IVYC_API ivyc_tensor *ivyc_stop_gradient(const ivyc_tensor *x);

/* A function to differentiate. It returns a float tensor of one element, or NULL on failure. It
 * runs in a scope of its own, so it need not free anything. It may return a new handle or an
 * existing one. */
typedef ivyc_tensor *(*ivyc_loss_fn)(ivyc_tensor *const *xs, void *user);

/* Calls fn(xs, user), and differentiates its result with respect to each of the `count` float
 * tensors in xs. The gradients go in grads, and the result goes in *value unless `value` is NULL.
 *
 * Every use of a listed tensor counts, even if fn reaches it through `user`. A tensor that is not
 * used gets a gradient of zeros. For higher derivatives, fn may call this function too. It is an
 * error to list a tensor twice, or for fn to assign to a listed one. Only operations on the calling
 * thread are recorded. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_execute_with_gradients(ivyc_loss_fn fn, void *user,
                                                               ivyc_tensor *const *xs, int count,
                                                               ivyc_tensor **value,
                                                               ivyc_tensor **grads);

/* Does variable -= rate * grad for each variable. On failure none of them changes. `rate` has one
 * element. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_gradient_descent_update(ivyc_tensor *const *variables,
                                                                ivyc_tensor *const *grads,
                                                                int count, const ivyc_tensor *rate);

/* The settings of ivyc_adam_update. */
typedef struct {
    size_t size;
    double beta1;        /* 0.9 */
    double beta2;        /* 0.999 */
    double epsilon;      /* 1e-8 */
    double weight_decay; /* 0; decoupled, as in AdamW */
} ivyc_adam_options;

/* Options for one call, in C. */
#define IVYC_ADAM(...)                                                                             \
    IVYC_OPTIONS(ivyc_adam_options, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8, __VA_ARGS__)

/* The default options. */
static inline ivyc_adam_options ivyc_adam_defaults(void) {
    ivyc_adam_options options = {sizeof options, 0.9, 0.999, 1e-8, 0};
    return options;
}

/* One step of PyTorch's Adam. On failure no variable changes. `means` and `squares` hold Adam's
 * running averages: for each variable, they have another of the same shape and type, which starts
 * as zeros. `steps` is a variable of one element that starts at 0, and each call adds 1 to it.
 * `rate` has one element. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_adam_update(ivyc_tensor *const *variables,
                                                    ivyc_tensor *const *grads,
                                                    ivyc_tensor *const *means,
                                                    ivyc_tensor *const *squares, int count,
                                                    ivyc_tensor *steps, const ivyc_tensor *rate,
                                                    const ivyc_adam_options *options);

/* Scales all the gradients alike, so that the 2-norm of all their elements together is at most
 * `max_norm`. They are unchanged if it is so already. `clipped` may be `grads`. *norm gets the norm
 * from before, unless `norm` is NULL. If that is NaN, so are all the results. If it overflows
 * their type, the finite ones become zeros. The norm of 16-bit floats is a float32. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_clip_by_global_norm(ivyc_tensor *const *grads, int count,
                                                            double max_norm, ivyc_tensor **clipped,
                                                            ivyc_tensor **norm);

IVYC_END

#endif
