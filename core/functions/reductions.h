/* Reductions, for composing functions. */
#ifndef CORE_REDUCTIONS_H
#define CORE_REDUCTIONS_H

#include "core/graph/primitive.h"

/* Undoes a broadcast from `shape` by summing. */
const ivyc_tensor *sum_to_shape(const ivyc_tensor *x, ivyc_ints shape);

/* Tries the moments slot over the axes in `mask`. If it is taken, *both is the float64 mean and
 * variance, stacked and with those axes gone, or NULL after a failure. */
bool find_moments(const ivyc_tensor *x, unsigned mask, const ivyc_tensor **both);

/* The square root, with a gradient of 0 and not infinity at 0, as PyTorch's norms have. */
const ivyc_tensor *sqrt_flat_at_zero(const ivyc_tensor *x);

#endif
