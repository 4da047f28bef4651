/* The batching rules that several primitives share, and helpers for the others. A fused primitive's
 * rule may leave its outputs NULL and succeed, to have the composed form batched instead. */
#ifndef CORE_BATCHING_H
#define CORE_BATCHING_H

#include "core/graph/rules.h"

/* For operands that broadcast against each other. */
batching_rule batch_elementwise;

/* For a primitive that treats any leading axes alike, and whose inputs all have them. */
batching_rule batch_leading;

/* The same for one whose settings have an axis. */
batching_rule batch_along_axis;

/* For a fused primitive whose first input alone has such axes. */
batching_rule batch_first_input;

/* For a primitive whose inputs and outputs all have a batch of their own on axis 0. */
batching_rule batch_by_merging;

/* x with the batch on axis 0. If it is shared, that is a broadcast. */
const ivyc_tensor *over_batch(const struct batch *batch, const ivyc_tensor *x, bool batched);

static inline const ivyc_tensor *batched_input(const struct batching_step *step, int i) {
    return over_batch(step->batch, step->inputs[i], step->batched[i]);
}

/* `length` followed by a shape. */
static inline ivyc_ints led_by(struct dims *room, int64_t length, ivyc_ints shape) {
    dims_set(room, IVYC_INTS(length));
    dims_extend(room, shape);
    return as_ints(room);
}

/* The shape that a step's output has for the whole batch. */
static inline ivyc_ints batched_shape(struct dims *room, const struct batching_step *step,
                                      int output) {
    return led_by(room, step->batch->size, shape_of(example_output(step, output)));
}

/* Applies a primitive to these inputs, for outputs that are the example's with the batch before. */
bool apply_to_batch(const struct batching_step *step, const struct op *op,
                    const ivyc_tensor *const *inputs);

/* The same on all the step's inputs, with the batch on axis 0 of each. */
bool apply_over_batch(const struct batching_step *step, const struct op *op);

/* x with its axis 0 merged into the axis that an example has at `axis`, as its major part. */
const ivyc_tensor *merged_into(const ivyc_tensor *x, int axis);

/* The reverse, for a batch of this size. */
const ivyc_tensor *split_from(const ivyc_tensor *x, int axis, int64_t size);

#endif
