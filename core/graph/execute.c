#include "core/graph/execute.h"

#include "core/graph/layout.h"
#include "core/graph/transfer.h"

#include <stdlib.h>

enum { FEW_OPERANDS = 8, MOST_OUTPUTS = 4 };

/* Elementwise operands are broadcast here, with no handle of their own. */
struct stretched {
    ivyc_view view;
    int64_t strides[MAX_RANK];
};

static const ivyc_view *stretch(const ivyc_view *x, const ivyc_view *out, struct stretched *room) {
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

bool alias_zeros(ivyc_tensor *x) {
    ivyc_tensor *zero = x ? tensor_new(x->backend, dtype_of(x), IVYC_RANK0) : NULL;
    if (fill_from_host(zero, &(int64_t){0}) != IVYC_OK) return false;
    tensor_share(x, zero);
    for (int axis = 0; axis < rank_of(x); axis++) strides_of(x)[axis] = 0;
    view_update_dense(&x->view);
    tensor_free(zero);
    return true;
}

static ivyc_status fill_with_zeros(const ivyc_tensor *out) {
    ivyc_tensor *zeros = tensor_like(out);
    return alias_zeros(zeros) ? copy_view(out->backend, &zeros->view, &out->view) : failure();
}

ivyc_status execute(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs) {
    const struct primitive *primitive = op->primitive;
    if (primitive->execute) return primitive->execute(op, inputs, outputs[0]);
    const ivyc_view *few[FEW_OPERANDS], *out[MOST_OUTPUTS];
    for (int i = 0; i < num_outputs; i++) {
        if (!tensor_allocate(outputs[i])) return failure();
        out[i] = &outputs[i]->view;
    }
    /* Slots never see an empty view. Where one can feed a result, that is a sum of no terms. */
    if (outputs[0]->view.count == 0) return IVYC_OK;
    for (int i = 0; i < num_inputs; i++)
        if (inputs[i]->view.count == 0) return fill_with_zeros(outputs[0]);

    const ivyc_view **in = num_inputs <= FEW_OPERANDS
                               ? few
                               : allocate_items((size_t)num_inputs, sizeof(const ivyc_view *));
    if (!in) return failure();
    bool broadcasts = primitive->fusion == FUSE_ELEMENTWISE;
    struct stretched room[3];
    for (int i = 0; i < num_inputs; i++)
        in[i] =
            broadcasts ? stretch(&inputs[i]->view, &outputs[0]->view, &room[i]) : &inputs[i]->view;
    struct slot_call call = {primitive->slot, in, out, num_inputs, num_outputs, op->parameters};
    ivyc_status status = primitive->compose ? try_slot(outputs[0]->backend, &call)
                                            : run_slot(outputs[0]->backend, &call);
    if (in != few) free(in);
    return status;
}

ivyc_status execute_on_zeros(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                             ivyc_tensor *const *outputs, int num_outputs) {
    ivyc_tensor *zeros[FEW_OPERANDS] = {NULL}, *results[MOST_OUTPUTS] = {NULL};
    bool ready = true;
    this_thread.scope_depth++;
    for (int i = 0; i < num_inputs && ready; i++) {
        zeros[i] = tensor_like(inputs[i]);
        ready = op->primitive->layout == ALL_DENSE
                    ? zeros[i] && tensor_allocate(zeros[i]) && fill_with_zeros(zeros[i]) == IVYC_OK
                    : alias_zeros(zeros[i]);
    }
    for (int i = 0; i < num_outputs && ready; i++) ready = (results[i] = tensor_like(outputs[i]));
    ivyc_status status = ready && results[0]
                             ? execute(op, as_operands(zeros), num_inputs, results, num_outputs)
                             : failure();
    scope_close(this_thread.scope_depth);
    return status;
}
