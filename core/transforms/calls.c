/* Nodes that only run a body, and ivyc_recompute. */
#include "core/transforms/closure.h"
#include "core/transforms/control.h"

bool run_first_body(const struct control_call *call, ivyc_tensor **results) {
    return run_body(body_of(call->op, 0), call->inputs, results);
}

const struct primitive call_primitive = {.name = "recompute",
                                         .control =
                                             &(const struct control){.run = run_first_body,
                                                                     .tangent = control_tangent,
                                                                     .is_inlined = true},
                                         .gradient = control_gradient,
                                         .reads = READS_INPUTS,
                                         .batch = batch_control};

const struct primitive apart_primitive = {
    .name = "call",
    .control = &(const struct control){.run = run_first_body, .tangent = control_tangent},
    .gradient = control_gradient,
    .reads = READS_INPUTS,
    .batch = batch_control};

ivyc_tensor **apply_as_node(const struct op *op, ivyc_tensor *const *inputs) {
    const struct body *body = body_of(op, 0);
    if (!body || !inputs) return NULL;
    ivyc_tensor **outputs = SCOPE_NEW(ivyc_tensor *, body->trace.num_outputs);
    for (int o = 0; outputs && o < body->trace.num_outputs; o++)
        outputs[o] = tensor_like(output_model(body, o));
    return outputs && apply(op, as_operands(inputs), body->trace.num_inputs, outputs,
                            body->trace.num_outputs)
               ? outputs
               : NULL;
}

static bool recompute(ivyc_function f, ivyc_tensor *const *inputs, struct outcome *outcome) {
    struct closure closure;
    struct tracing tracing = tracing_of(&f, "the function of ivyc_recompute");
    return check_function(f, "f") && check_tensors(inputs, f.num_inputs, "inputs", false) &&
           trace_closure(&closure, &tracing, inputs) &&
           (outcome->lists[0].values =
                apply_as_node(OP(&call_primitive, &(struct nested){{closure.body}}),
                              closure_operands(&closure, inputs, 1)));
}

ivyc_status ivyc_recompute(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    return TRANSFORM_CALL(&outcome, recompute(f, inputs, &outcome));
}
