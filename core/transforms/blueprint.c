/* Making a loop, a branch or a call from a function that computes its bodies. */
#include "core/functions/batching.h"
#include "core/functions/views.h"
#include "core/transforms/control.h"

bool blueprint_begin(struct blueprint *blueprint, const struct op *op, int num_inputs,
                     int num_outputs) {
    *blueprint = (struct blueprint){.op = *op,
                                    .inputs = SCOPE_NEW(struct blueprint_input, num_inputs),
                                    .num_inputs = num_inputs,
                                    .num_outputs = num_outputs,
                                    .condition = -1};
    return blueprint->inputs != NULL;
}

/* The blueprint's places of the node's inputs and outputs, in the node's order. */
struct order {
    int *inputs, *outputs;
    int num_inputs, num_outputs, num_carried;
};

static void order_inputs(const struct blueprint *blueprint, struct order *order) {
    if (blueprint->condition >= 0) order->inputs[order->num_inputs++] = blueprint->condition;
    for (int carried = 1; carried >= 0; carried--)
        for (int i = 0; i < blueprint->num_inputs; i++)
            if (blueprint->inputs[i].value && i != blueprint->condition &&
                is_carried(blueprint->inputs[i].role) == carried)
                order->inputs[order->num_inputs++] = i;
    for (int k = 0; k < order->num_inputs; k++)
        if (is_carried(blueprint->inputs[order->inputs[k]].role))
            order->outputs[order->num_carried++] = blueprint->inputs[order->inputs[k]].next;
}

static ivyc_tensor *body_input(const struct blueprint_input *input) {
    const ivyc_tensor *x = input->value;
    if (input->role == SLICED)
        x = tensor_new(x->backend, dtype_of(x), ints_part(shape_of(x), 1, rank_of(x)));
    return trace_input(x, input->role);
}

static bool fill_body(const struct blueprint *blueprint, struct order *order, int which) {
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, blueprint->num_inputs),
                **outputs = SCOPE_NEW(ivyc_tensor *, blueprint->num_outputs);
    bool going = inputs && outputs;
    open_body()->conditional = blueprint->condition >= 0;
    for (int k = 0; k < order->num_inputs && going; k++)
        going = (inputs[order->inputs[k]] = body_input(&blueprint->inputs[order->inputs[k]]));
    going = going && blueprint->fill(blueprint->user, which, inputs, outputs);
    for (int k = 0; k < order->num_carried && going; k++) {
        going = trace_output(outputs[order->outputs[k]]);
        outputs[order->outputs[k]] = NULL;
    }
    order->num_outputs = order->num_carried;
    for (int o = 0; o < blueprint->num_outputs && going; o++) {
        if (!outputs[o]) continue;
        order->outputs[order->num_outputs++] = o;
        going = trace_output(outputs[o]);
    }
    return going;
}

static ivyc_tensor *new_output(const struct op *op, int o) {
    const ivyc_tensor *model = output_model(body_of(op, 0), o);
    if (op->primitive != &loop_primitive || o < body_of(op, 0)->num_carried)
        return tensor_like(model);
    struct dims room;
    const struct loop *loop = op->parameters;
    return tensor_new(model->backend, dtype_of(model),
                      led_by(&room, loop->length, shape_of(model)));
}

ivyc_tensor **apply_blueprint(const struct blueprint *blueprint, int first_wanted) {
    int count = blueprint->num_outputs;
    struct order order = {.inputs = SCOPE_NEW(int, blueprint->num_inputs),
                          .outputs = SCOPE_NEW(int, count)};
    struct nested *nested = copy_parameters(&blueprint->op);
    const struct op op = {blueprint->op.primitive, nested, blueprint->op.size};
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, blueprint->num_inputs),
                **outputs = SCOPE_NEW(ivyc_tensor *, count),
                **results = SCOPE_NEW(ivyc_tensor *, count);
    bool *wanted = SCOPE_NEW(bool, count);
    if (!order.inputs || !order.outputs || !nested || !inputs || !outputs || !results || !wanted)
        return NULL;
    order_inputs(blueprint, &order);
    for (int k = 0; k < order.num_inputs; k++) inputs[k] = blueprint->inputs[order.inputs[k]].value;
    for (int which = 0; which <= (op.primitive == &branch_primitive); which++)
        if (!(nested->bodies[which] = BUILD_BODY(fill_body(blueprint, &order, which)))) return NULL;

    /* Work that is outside the loop is also differentiated only once. A conditional loop may take
     * no step, so its schedule does the hoisting. */
    if (op.primitive == &loop_primitive && blueprint->condition < 0) {
        struct hoisted hoisted;
        if (!hoist(nested->bodies[0], &hoisted) ||
            !(inputs = with_hoisted(&hoisted, inputs, apply_body)))
            return NULL;
        nested->bodies[0] = hoisted.rest;
    }
    for (int k = 0; k < order.num_outputs; k++) {
        wanted[k] = order.outputs[k] >= first_wanted;
        if (!(outputs[k] = new_output(&op, k))) return NULL;
    }
    if (!apply_narrowed(&op, inputs, nested->bodies[0]->trace.num_inputs, outputs,
                        order.num_outputs, wanted))
        return NULL;
    for (int k = 0; k < order.num_outputs; k++) results[order.outputs[k]] = outputs[k];
    return results;
}

static bool fill_only_if(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct body *body = user;
    if (which == 0) return apply_body(body, inputs, outputs);
    for (int o = 0; o < body->trace.num_outputs; o++)
        if (!(outputs[o] = (ivyc_tensor *)filled_like(output_model(body, o), 0))) return false;
    return true;
}

ivyc_tensor **apply_only_if(const ivyc_tensor *condition, const struct body *body,
                            ivyc_tensor *const *inputs) {
    struct blueprint blueprint;
    if (!body || !blueprint_begin(&blueprint, OP(&branch_primitive, &(struct nested){{NULL}}),
                                  body->trace.num_inputs + 1, body->trace.num_outputs))
        return NULL;
    blueprint.fill = fill_only_if;
    blueprint.user = body;
    blueprint.condition = body->trace.num_inputs;
    for (int i = 0; i <= blueprint.condition; i++)
        if (!set_shared(&blueprint, i, i == blueprint.condition ? condition : inputs[i]))
            return NULL;
    return apply_blueprint(&blueprint, 0);
}
