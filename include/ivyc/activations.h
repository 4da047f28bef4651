/* Activations. None overflows on large input, and integers give the default float. */
#ifndef IVYC_ACTIVATIONS_H
#define IVYC_ACTIVATIONS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* x where it is positive, else 0. NaN stays NaN, and integers keep their type. */
IVYC_API ivyc_tensor *ivyc_relu(const ivyc_tensor *x);

/* x where it is positive, else slope * x. PyTorch's slope is 0.01. */
IVYC_API ivyc_tensor *ivyc_leaky_relu(const ivyc_tensor *x, double slope);

/* 1 / (1 + exp(-x)). */
IVYC_API ivyc_tensor *ivyc_sigmoid(const ivyc_tensor *x);

/* log(1 + exp(x)). */
IVYC_API ivyc_tensor *ivyc_softplus(const ivyc_tensor *x);

/* x times the standard normal cumulative distribution of x. This is the exact GELU, not the tanh
 * approximation. */
IVYC_API ivyc_tensor *ivyc_gelu(const ivyc_tensor *x);

/* x * sigmoid(x). */
IVYC_API ivyc_tensor *ivyc_silu(const ivyc_tensor *x);

/* x where it is positive, else alpha * (exp(x) - 1). PyTorch's alpha is 1. */
IVYC_API ivyc_tensor *ivyc_elu(const ivyc_tensor *x, double alpha);

/* x * clip(x + 3, 0, 6) / 6. */
IVYC_API ivyc_tensor *ivyc_hardswish(const ivyc_tensor *x);

/* x * tanh(softplus(x)). */
IVYC_API ivyc_tensor *ivyc_mish(const ivyc_tensor *x);

/* exp(x) divided by its sum along an axis. */
IVYC_API ivyc_tensor *ivyc_softmax(const ivyc_tensor *x, int axis);

/* The logarithm of ivyc_softmax, which does not underflow. */
IVYC_API ivyc_tensor *ivyc_log_softmax(const ivyc_tensor *x, int axis);

IVYC_END

#endif
