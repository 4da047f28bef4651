/* Variables, reverse-mode gradients and optimiser steps. */
#ifndef IVYC_GRADIENTS_H
#define IVYC_GRADIENTS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A tensor that can be assigned to, starting from x. It belongs to the caller, never to a scope.
 * Assigning while another thread uses it needs the caller's lock. */
IVYC_API ivyc_tensor *ivyc_variable(const ivyc_tensor *x);

/* Gives a variable a value of its own shape, type and backend, or a scalar. What was computed or
 * sliced from it before keeps the old values. No gradient passes through an assignment. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_assign(ivyc_tensor *variable, const ivyc_tensor *value);

/* Assigns to part of a variable, as ivyc_set_slice does. `value` may overlap that part. It costs
 * only the part when nothing else shares the variable's storage. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_assign_slice(ivyc_tensor *variable,
                                                     const ivyc_tensor *value, const char *index,
                                                     ...) IVYC_PRINTF(3, 4);

/* x's values, with no gradient passing back. */
IVYC_API ivyc_tensor *ivyc_stop_gradient(const ivyc_tensor *x);

/* Computes a result of one element, or gives NULL. It runs in a scope of its own, and may return
 * any handle. */
typedef ivyc_tensor *(*ivyc_loss_fn)(ivyc_tensor *const *xs, void *user);

/* Calls fn, and gives its result in *value (unless that is NULL) and its gradient by each of the
 * float tensors xs in grads. A gradient follows the tensor, however fn reaches it; an unused one
 * gets zeros. Calls nest, for higher derivatives. Listing a tensor twice, or assigning to one
 * inside fn, is an error. Only work on the calling thread is followed. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_execute_with_gradients(ivyc_loss_fn fn, void *user,
                                                               ivyc_tensor *const *xs, int count,
                                                               ivyc_tensor **value,
                                                               ivyc_tensor **grads);

/* variable -= rate * grad, for all the variables or none. The rate has one element. */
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

/* One step of PyTorch's Adam, for all the variables or none. Each has two more variables like it,
 * in `means` and `squares`, which start as zeros. `steps` is a variable of one element that starts
 * at 0, and that each call adds 1 to. The rate has one element. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_adam_update(ivyc_tensor *const *variables,
                                                    ivyc_tensor *const *grads,
                                                    ivyc_tensor *const *means,
                                                    ivyc_tensor *const *squares, int count,
                                                    ivyc_tensor *steps, const ivyc_tensor *rate,
                                                    const ivyc_adam_options *options);

IVYC_END

#endif
