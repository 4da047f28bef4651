/* Running primitives on tensors that have values. Nothing here is recorded. */
#ifndef CORE_EXECUTE_H
#define CORE_EXECUTE_H

#include "core/graph/primitive.h"

#include <stdlib.h>

/* Runs a fused primitive's slot on zeros of these shapes and types, to learn if it declines them.
 */
ivyc_status execute_on_zeros(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                             ivyc_tensor *const *outputs, int num_outputs);

/* Makes a new handle all zeros, with a single element in memory. */
bool alias_zeros(ivyc_tensor *x);

/* Writes zeros into a tensor's storage. */
ivyc_status fill_with_zeros(const ivyc_tensor *out);

enum { FEW_INPUTS = 8, MOST_OUTPUTS = 4 };

/* Elementwise operands are broadcast here, with no handle of their own. */
struct stretched {
    ivyc_view view;
    int64_t strides[MAX_RANK];
};

static inline const ivyc_view *stretch(const ivyc_view *x, const ivyc_view *out,
                                       struct stretched *room) {
    if (x->count == out->count && x->rank == out->rank) return x;
    int missing = out->rank - x->rank;
    for (int axis = 0; axis < out->rank; axis++)
        room->strides[axis] =
            axis < missing || x->shape[axis - missing] == 1 ? 0 : x->strides[axis - missing];
    room->view = *x;
    room->view.rank = out->rank;
    room->view.shape = out->shape;
    room->view.strides = room->strides;
    room->view.count = out->count;
    room->view.dense = x->dense && x->count == out->count;
    return &room->view;
}

/* Runs a plain primitive, or the slot of a fused one. If that is empty or declines, the status is
 * IVYC_ERROR_UNSUPPORTED, and no error is recorded. It is inline for the sake of apply_for. */
static inline ivyc_status execute(const struct op *op, const ivyc_tensor *const *inputs,
                                  int num_inputs, ivyc_tensor *const *outputs, int num_outputs) {
    const struct primitive *primitive = op->primitive;
    if (primitive->execute) return primitive->execute(op, inputs, outputs[0]);
    const ivyc_view *few[FEW_INPUTS], *out[MOST_OUTPUTS];
    for (int i = 0; i < num_outputs; i++) {
        if (!tensor_allocate(outputs[i])) return failure();
        out[i] = &outputs[i]->view;
    }
    /* Slots never see an empty view. Where one can feed a result, that is a sum of no terms. */
    if (outputs[0]->view.count == 0) return IVYC_OK;
    for (int i = 0; i < num_inputs; i++)
        if (inputs[i]->view.count == 0) return fill_with_zeros(outputs[0]);

    const ivyc_view **in = num_inputs <= FEW_INPUTS
                               ? few
                               : allocate_items((size_t)num_inputs, sizeof(const ivyc_view *));
    if (!in) return failure();
    bool broadcasts = primitive->fusion == FUSE_ELEMENTWISE;
    struct stretched room[3];
    for (int i = 0; i < num_inputs; i++)
        in[i] =
            broadcasts ? stretch(&inputs[i]->view, &outputs[0]->view, &room[i]) : &inputs[i]->view;
    struct slot_call call = {primitive->slot, in, out, num_inputs, num_outputs, op->parameters};
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): such a primitive has two inputs */
    if (primitive->has_weights) this_thread.weights = inputs[1]->storage;
    ivyc_status status = primitive->compose ? try_slot(outputs[0]->backend, &call)
                                            : run_slot(outputs[0]->backend, &call);
    this_thread.weights = NULL;
    if (in != few) free(in);
    return status;
}

#endif
