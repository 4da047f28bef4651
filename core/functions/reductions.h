/* Reductions, for composing functions. */
#ifndef CORE_REDUCTIONS_H
#define CORE_REDUCTIONS_H

#include "core/graph/primitive.h"

/* Undoes a broadcast from `shape` by summing. */
const ivyc_tensor *sum_to_shape(const ivyc_tensor *x, ivyc_ints shape);

/* Folds the axes in `mask` with ADD, MUL, MINIMUM or MAXIMUM. */
const ivyc_tensor *fold_axes(ivyc_operation op, const ivyc_tensor *x, unsigned mask, bool keepdims);

/* The sum, with the axes kept, of float64 values that came from float32 and will go back there. A
 * kernel need not compensate it. */
const ivyc_tensor *rough_sum(const ivyc_tensor *x, unsigned mask);

/* x's shape once the axes in the mask are folded. */
ivyc_ints folded_shape(struct dims *room, const ivyc_tensor *x, unsigned mask, bool keepdims);

/* The mask that folded x into a result of its own rank. Axes of length 1 are left out. */
static inline unsigned folded_mask(const ivyc_tensor *x, const ivyc_tensor *result) {
    unsigned mask = 0;
    for (int axis = 0; axis < rank_of(x); axis++)
        mask |= (unsigned)(x->dims[axis] != result->dims[axis]) << axis;
    return mask;
}

/* g * x / length, the gradient of a 2-norm or a deviation. It is 0 where that is 0, as in PyTorch.
 */
const ivyc_tensor *through_length(const ivyc_tensor *g, const ivyc_tensor *x,
                                  const ivyc_tensor *length);

#endif
