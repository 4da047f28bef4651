/* Reductions, for composing functions. */
#ifndef CORE_REDUCTIONS_H
#define CORE_REDUCTIONS_H

#include "core/graph/primitive.h"

/* Undoes a broadcast from `shape` by summing. */
const ivyc_tensor *sum_to_shape(const ivyc_tensor *x, ivyc_ints shape);

/* Folds the axes in `mask` with ADD, MUL, MINIMUM or MAXIMUM. */
const ivyc_tensor *fold_axes(ivyc_operation op, const ivyc_tensor *x, unsigned mask, bool keepdims);

/* The square root, with a gradient of 0 and not infinity at 0, as PyTorch's norms have. */
const ivyc_tensor *sqrt_flat_at_zero(const ivyc_tensor *x);

#endif
