#include "core/gradients/tape.h"
#include "core/graph/primitive.h"
#include "core/graph/trace.h"

#include <stdlib.h>

const ivyc_settings no_settings;

const char *op_name(const struct op *op) {
#define SLOT_NAME(group, member, NAME, ...) [SLOT_##NAME] = #member,
    static const char *const primitives[PRIMITIVE_COUNT] = {
        EACH_SLOT(SLOT_NAME)[PRIMITIVE_IDENTITY] = "identity",
        [PRIMITIVE_STOP_GRADIENT] = "stop_gradient",
        [PRIMITIVE_VIEW] = "view",
        [PRIMITIVE_SET_VIEW] = "set_view",
        [PRIMITIVE_RESHAPE] = "reshape",
        [PRIMITIVE_TRANSFER] = "transfer",
        [PRIMITIVE_DRAW] = "draw"};
    static const char *const operations[] = {
#define IVYC_OPERATION(code, NAME, name, ...) [code] = #name,
#include <ivyc/operations.h>
    };
    bool is_elementwise = op->primitive == SLOT_ELEMENTWISE || op->primitive == SLOT_ACTIVATION;
    return is_elementwise ? operations[settings_of(op)->op] : primitives[op->primitive];
}

/* Arithmetic on a trace's own scalars happens at once, so that they stay readable. */
static bool is_constant_scalar_work(const ivyc_tensor *const *inputs, int count,
                                    const ivyc_tensor *output) {
    for (int i = 0; i < count; i++)
        if (!(inputs[i]->flags & TENSOR_LITERAL)) return false;
    return count > 0 && is_scalar(output);
}

bool apply(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
           ivyc_tensor *const *outputs, int num_outputs) {
    for (int i = 0; i < num_inputs; i++)
        if (!inputs[i]) return false;
    for (int i = 0; i < num_outputs; i++)
        if (!outputs[i]) return false;
    if (this_thread.trace && !is_constant_scalar_work(inputs, num_inputs, outputs[0])) {
        if (!trace_record(op, inputs, num_inputs, outputs, num_outputs)) return false;
    } else if (execute(op, inputs, num_inputs, outputs, num_outputs) != IVYC_OK) {
        return false;
    }
    return !this_thread.tape || tapes_record(op, inputs, num_inputs, outputs, num_outputs);
}

ivyc_tensor *identity_of(const ivyc_tensor *x) {
    return APPLY(tensor_like(x), PLAIN_OP(PRIMITIVE_IDENTITY), x);
}

enum { FEW_OPERANDS = 8, MOST_OUTPUTS = 4 };

bool apply_optional(enum slot slot, const ivyc_settings *settings, const ivyc_tensor *const *inputs,
                    int num_inputs, ivyc_ints shape, ivyc_tensor **result) {
    if (!offers_optional(slot, inputs[0])) return false;
    /* After a failure the composed form will not do instead: its bits may differ. */
    *result = NULL;
    for (int i = 1; i < num_inputs; i++)
        if (!inputs[i] || inputs[i]->view.count == 0) return !inputs[i];
    *result = tensor_new(inputs[0]->backend, dtype_of(inputs[0]), shape);
    return apply_offered(slot, settings, inputs, num_inputs, result, 1);
}

bool apply_offered(enum slot slot, const ivyc_settings *settings, const ivyc_tensor *const *inputs,
                   int num_inputs, ivyc_tensor **outputs, int num_outputs) {
    const ivyc_view *in[FEW_OPERANDS], *out[MOST_OUTPUTS];
    for (int i = 0; i < num_inputs; i++) in[i] = &inputs[i]->view;
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < num_outputs && status == IVYC_OK; i++) {
        status = status_of(outputs[i] && tensor_allocate(outputs[i]));
        if (status == IVYC_OK) out[i] = &outputs[i]->view;
    }
    if (status == IVYC_OK && outputs[0]->view.count > 0)
        status = try_slot(inputs[0]->backend,
                          &(struct slot_call){slot, in, out, num_inputs, num_outputs, settings});
    for (int i = 0; i < num_outputs && status != IVYC_OK; i++) outputs[i] = NULL;
    return status != IVYC_ERROR_UNSUPPORTED;
}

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

static ivyc_status fill_with_zeros(const ivyc_tensor *out) {
    ivyc_tensor *zero = tensor_new(out->backend, dtype_of(out), IVYC_RANK0);
    ivyc_status status = fill_from_host(zero, &(int64_t){0});
    if (status != IVYC_OK) return status;
    struct stretched room;
    const ivyc_view *from = stretch(&zero->view, &out->view, &room), *to = &out->view;
    return run_slot(out->backend, &(struct slot_call){SLOT_COPY, &from, &to, 1, 1, &no_settings});
}

static ivyc_status execute_slot(const struct op *op, const ivyc_tensor *const *inputs,
                                int num_inputs, ivyc_tensor *const *outputs, int num_outputs) {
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
    bool broadcasts = op->primitive == SLOT_ELEMENTWISE || op->primitive == SLOT_ACTIVATION;
    struct stretched room[3];
    for (int i = 0; i < num_inputs; i++)
        in[i] =
            broadcasts ? stretch(&inputs[i]->view, &outputs[0]->view, &room[i]) : &inputs[i]->view;
    ivyc_status status =
        run_slot(outputs[0]->backend, &(struct slot_call){op->primitive, in, out, num_inputs,
                                                          num_outputs, op->parameters});
    if (in != few) free(in);
    return status;
}

ivyc_status execute(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs) {
    switch (op->primitive) {
    case PRIMITIVE_IDENTITY:
    case PRIMITIVE_STOP_GRADIENT: tensor_alias(outputs[0], inputs[0]); return IVYC_OK;
    case PRIMITIVE_VIEW: return execute_view(op->parameters, inputs[0], outputs[0]);
    case PRIMITIVE_SET_VIEW:
        return execute_set_view(op->parameters, inputs[0], inputs[1], outputs[0]);
    case PRIMITIVE_RESHAPE: return execute_reshape(inputs[0], outputs[0]);
    case PRIMITIVE_TRANSFER: return execute_transfer(inputs[0], outputs[0]);
    case PRIMITIVE_DRAW: return execute_draw(op->parameters, outputs[0]);
    default: return execute_slot(op, inputs, num_inputs, outputs, num_outputs);
    }
}

/* Flattened, so that the common case of one result and no recording is straight-line code. */
__attribute__((flatten)) ivyc_tensor *apply_for(ivyc_tensor *output, const struct op *op,
                                                const ivyc_tensor *const *inputs, int num_inputs) {
    return apply(op, inputs, num_inputs, &output, 1) ? output : NULL;
}
