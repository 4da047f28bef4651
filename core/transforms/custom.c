/* ivyc_custom_gradient. `backward` is traced only when a gradient is taken, since it may use the
 * same custom function again. */
#include "core/graph/tape.h"
#include "core/transforms/batches.h"
#include "core/transforms/closure.h"
#include "core/transforms/control.h"
#include "core/transforms/reverse.h"

#include <string.h>

/* Its node takes the user's inputs, and then what `forward` captured. */
struct custom {
    struct nested nested;
    ivyc_function backward;
};

/* One tracing of `backward`. */
struct backward_call {
    ivyc_function backward;
    const struct backward_step *step;
    bool *is_zero; /* by input: whether it gave IVYC_NONE */
};

static ivyc_status allowing_none(ivyc_tensor *const *inputs, ivyc_tensor **grads, void *user) {
    const struct backward_call *call = user;
    ivyc_status status = call->backward.fn(inputs, grads, call->backward.user);
    for (int i = 0; i < call->backward.num_outputs && status == IVYC_OK; i++)
        if ((call->is_zero[i] = is_none(grads[i]))) grads[i] = ivyc_scalar(0);
    return status;
}

static bool run_backward(const void *user, ivyc_tensor **inputs, ivyc_tensor **grads) {
    const struct backward_call *call = user;
    int n = call->backward.num_outputs, m = call->step->node->num_outputs;
    for (int o = 0; o < m; o++)
        if (!is_float(dtype_of(output_of(call->step, o)))) inputs[n + m + o] = IVYC_NONE;
    if (!call_callback(IVYC_FUNCTION(allowing_none, (void *)call, n + 2 * m, n), NULL, inputs,
                       grads))
        return false;
    for (int i = 0; i < n; i++) {
        bool fits =
            is_scalar(grads[i]) || !is_float(dtype_of(inputs[i])) ||
            (is_scalar(inputs[i]) ? rank_of(grads[i]) == 0 : are_alike(grads[i], inputs[i]));
        if (!fits)
            return refuse_difference("input", i, inputs[i], "in `forward`", grads[i],
                                     "in its gradient from `backward`");
    }
    return true;
}

/* Outside a compiled function, a tensor that has values and wants no gradient is as good as a
 * constant, since the body is used only once. */
static bool fix_capture(ivyc_tensor *x) {
    bool is_kept = false;
    for (const struct trace *trace = this_thread.trace; trace; trace = trace->outer)
        is_kept |= trace->is_kept;
    if (x->flags & (TENSOR_TRACED | TENSOR_VARIABLE) ||
        (is_kept && !(x->flags & TENSOR_CONSTANT)) || tapes_track(TENSORS(x), 1) ||
        is_tracked_outside(x))
        return FAIL_FALSE(
            IVYC_ERROR_ARGUMENT,
            "a custom gradient's `backward` captures a tensor of shape %s that is not "
            "a constant; pass it as an input, or mark it with ivyc_constant",
            SHAPE_TEXT(x));
    x->flags |= TENSOR_CONSTANT;
    return true;
}

static bool check_captures_unwanted(const struct backward_step *step, int num_own) {
    const struct body *forward = body_of(&step->node->op, 0);
    for (int i = num_own; i < step->node->num_inputs; i++)
        for (int o = 0; o < step->node->num_outputs && wants_gradient(step, i); o++)
            if (step->cotangents[o] && *dependence_in(forward, o, i) & BY_GRADIENT)
                return FAIL_FALSE(
                    IVYC_ERROR_ARGUMENT,
                    "a custom gradient's `forward` captures a tensor of shape %s that "
                    "is being differentiated by; pass it as an input",
                    SHAPE_TEXT(input_of(step, i)));
    return true;
}

/* Lists the node's first n inputs, its outputs and their cotangents, with room for one more. */
static ivyc_tensor **rule_operands(const struct backward_step *step, int n, struct backend *home) {
    int m = step->node->num_outputs;
    ivyc_tensor **operands = home ? SCOPE_NEW(ivyc_tensor *, n + 2 * m + 1) : NULL;
    for (int i = 0; operands && i < n; i++) operands[i] = (ivyc_tensor *)input_of(step, i);
    for (int o = 0; operands && o < m; o++) {
        operands[n + o] = (ivyc_tensor *)output_of(step, o);
        if (!(operands[n + m + o] = as_derivative(step->cotangents[o], operands[n + o], home)))
            return NULL;
    }
    return operands;
}

static bool custom_gradient(const struct backward_step *step) {
    const struct custom *custom = step->node->op.parameters;
    int n = custom->backward.num_outputs;
    struct backend *home = home_of(custom->nested.bodies[0]);
    struct backward_call call = {custom->backward, step, SCOPE_NEW(bool, n)};
    struct tracing tracing = {
        run_backward, &call, custom->backward.num_inputs, n, "a custom gradient's `backward`",
        false,        false};
    struct closure backward;
    ivyc_tensor **operands = rule_operands(step, n, home), **grads = SCOPE_NEW(ivyc_tensor *, n);
    bool going = call.is_zero && operands && grads && check_captures_unwanted(step, n) &&
                 trace_closure(&backward, &tracing, operands);
    for (int k = 0; going && k < backward.num_captures; k++)
        going = fix_capture(backward.captures[k]);
    going = going && (operands = closure_operands(&backward, operands, 1)) &&
            apply_body(backward.body, operands, grads);
    for (int i = 0; i < n && going; i++)
        going = call.is_zero[i] || GIVE(step, i, as_derivative(grads[i], input_of(step, i), home));
    return going;
}

/* A custom function for a batch. Body 0 computes it, and body 1 is the node of one example. The
 * node takes that node's inputs and then, if only some examples are active, the list of those. */
struct mapped {
    struct nested nested;
    int64_t size, each_calls_out;
    struct backend *backend;
};

/* Batches the example's gradient rule. An input that the examples share gets their sum. */
static bool mapped_gradient(const struct backward_step *step) {
    const struct mapped *mapped = step->node->op.parameters;
    const struct body *example = mapped->nested.bodies[1];
    int n = example->trace.num_inputs, m = example->trace.num_outputs;
    struct batch batch = {mapped->size, mapped->backend,
                          n < step->node->num_inputs ? input_of(step, n) : NULL,
                          mapped->each_calls_out};
    ivyc_tensor **operands = rule_operands(step, n, batch.backend),
                **grads = SCOPE_NEW(ivyc_tensor *, n);
    bool *wanted = SCOPE_NEW(bool, n), *seeded = SCOPE_NEW(bool, m),
         *batched = SCOPE_NEW(bool, n + 2 * m);
    if (!operands || !grads || !wanted || !seeded || !batched) return false;
    for (int i = 0; i < n; i++) wanted[i] = wants_gradient(step, i);
    for (int o = 0; o < m; o++) seeded[o] = step->cotangents[o] != NULL;
    for (int i = 0; i < n + 2 * m; i++)
        batched[i] = i >= n || rank_of(operands[i]) > rank_of(input_model(example, i));
    operands[n + 2 * m] = (ivyc_tensor *)batch.active;

    const struct body *rule = rule_as_body(example, &example->trace.graph.nodes[0], wanted, seeded);
    bool going = apply_body(batched_body(rule, &batch, batched), operands, grads);
    for (int i = 0; i < n && going; i++)
        going = GIVE(step, i,
                     batch.active ? chosen_by_example(batch.active, grads[i], ivyc_scalar(0))
                                  : grads[i]);
    return going;
}

static const struct control custom_control = {
    .run = run_first_body, .is_opaque = true, .is_inlined = true, .is_custom = true};

static batching_rule batch_custom;

static const struct primitive custom_primitive = {.name = "custom_gradient",
                                                  .control = &custom_control,
                                                  .gradient = custom_gradient,
                                                  .reads = READS_BOTH,
                                                  .batch = batch_custom};

static const struct primitive mapped_primitive = {.name = "custom_gradient",
                                                  .control = &custom_control,
                                                  .gradient = mapped_gradient,
                                                  .reads = READS_BOTH,
                                                  .batch = batch_custom};

static bool batch_custom(const struct batching_step *step) {
    const struct batch *batch = step->batch;
    int n = step->node->num_inputs;
    struct mapped mapped = {{{batched_body(body_of(step->op, 0), batch, step->batched),
                              body_of_node(step->graph, step->node, false)}},
                            batch->size,
                            batch->each_calls_out,
                            batch->backend};
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, n + 1);
    if (!mapped.nested.bodies[1] || !inputs) return false;
    memcpy(inputs, step->inputs, (size_t)n * sizeof(ivyc_tensor *));
    inputs[n] = (ivyc_tensor *)batch->active;
    ivyc_tensor **outputs = apply_as_node(OP(&mapped_primitive, &mapped), inputs);
    for (int o = 0; outputs && o < step->node->num_outputs; o++) step->outputs[o] = outputs[o];
    return outputs != NULL;
}

static bool apply_custom(ivyc_function forward, ivyc_function backward, ivyc_tensor *const *inputs,
                         struct outcome *outcome) {
    if (!check_function(forward, "forward") || !check_function(backward, "backward")) return false;
    int n = forward.num_inputs, m = forward.num_outputs;
    if (backward.num_inputs != n + 2 * m || backward.num_outputs != n)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "backward has %d inputs and %d outputs; it must have %d and %d, to take "
                          "forward's inputs, outputs and cotangents and give each input's gradient",
                          backward.num_inputs, backward.num_outputs, n + 2 * m, n);
    struct closure closure;
    struct tracing tracing = tracing_of(&forward, "a custom gradient's `forward`");
    if (!check_tensors(inputs, n, "inputs", false) || !trace_closure(&closure, &tracing, inputs))
        return false;
    struct custom custom = {{{closure.body}}, backward};
    return (outcome->lists[0].values = apply_as_node(OP(&custom_primitive, &custom),
                                                     closure_operands(&closure, inputs, 1)));
}

ivyc_status ivyc_custom_gradient(ivyc_function forward, ivyc_function backward,
                                 ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(forward, inputs, outputs);
    return TRANSFORM_CALL(&outcome, apply_custom(forward, backward, inputs, &outcome));
}
