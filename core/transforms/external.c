/* ivyc_external: a node that calls a user's code on real values. */
#include "core/functions/operands.h"
#include "core/transforms/batches.h"
#include "core/transforms/closure.h"
#include "core/transforms/control.h"

struct external {
    struct nested nested; /* it has no body */
    ivyc_function f;
};

/* An output may wrap the user's own memory, which the next call may change. */
static const ivyc_tensor *fit_output(const ivyc_tensor *x, const ivyc_tensor *like, int o) {
    if (rank_of(like) == 0 && adapts_to(x, like)) return conform(x, like);
    if (dtype_of(x) != dtype_of(like) || !same_ints(shape_of(x), shape_of(like))) {
        refuse_difference("output", o, x, "as the external function gave it", like, "in `like`");
        return NULL;
    }
    return transfer_to(x->storage->external ? copy_as(x, dtype_of(x)) : x, like->backend);
}

static bool run_external(const struct control_call *call, ivyc_tensor **results) {
    const struct external *external = call->op->parameters;
    const struct runner *runner = this_thread.runner;
    this_thread.runner = NULL;
    bool going = call_callback(external->f, "the function of ivyc_external", call->inputs, results);
    this_thread.runner = runner;
    for (int o = 0; o < call->num_outputs && going; o++)
        going = (results[o] = (ivyc_tensor *)fit_output(results[o], call->outputs[o], o));
    return going;
}

static bool refuse_gradient(const struct backward_step *step) {
    (void)step;
    return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                      "an external function has no gradient; give it one with "
                      "ivyc_custom_gradient, or pass its inputs through ivyc_stop_gradient");
}

/* After the example's inputs comes whether it is active, if not all are. */
static bool fill_example(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    (void)which;
    const struct body *example = user;
    const ivyc_tensor *is_active = inputs[example->trace.num_inputs];
    if (!is_active) return apply_body(example, inputs, outputs);
    ivyc_tensor **results = apply_only_if(is_active, example, inputs);
    for (int o = 0; results && o < example->trace.num_outputs; o++) outputs[o] = results[o];
    return results != NULL;
}

/* A loop over the examples. */
static bool batch_external(const struct batching_step *step) {
    const ivyc_tensor *active = step->batch->active;
    int n = step->node->num_inputs, m = step->node->num_outputs;
    struct loop loop = {.length = step->batch->size};
    struct blueprint blueprint;
    if (!blueprint_begin(&blueprint, OP(&loop_primitive, &loop), n + 1, m) ||
        !(blueprint.user = body_of_node(step->graph, step->node, false)))
        return false;
    blueprint.fill = fill_example;
    for (int i = 0; i < n; i++)
        set_input(&blueprint, i, step->inputs[i], step->batched[i] ? SLICED : SHARED, 0);
    set_input(&blueprint, n, active, SLICED, 0);
    ivyc_tensor **results = apply_blueprint(&blueprint, 0);
    for (int o = 0; results && o < m; o++)
        if (!(step->outputs[o] = active ? with_copies(active, results[o]) : results[o]))
            return false;
    return results != NULL;
}

static const struct primitive repeated_primitive = {
    .name = "external",
    .effects = MAY_FAIL | CALLS_AGAIN,
    .control = &(const struct control){.run = run_external, .is_opaque = true},
    .gradient = refuse_gradient,
    .batch = batch_external};

static const struct primitive external_primitive = {
    .name = "external",
    .effects = MAY_FAIL | CALLS_OUT,
    .control = &(const struct control){.run = run_external,
                                       .is_opaque = true,
                                       .repeated = &repeated_primitive},
    .gradient = refuse_gradient,
    .batch = batch_external};

/* Only its shape, type and backend count, so it is not an operand. */
static ivyc_tensor *output_like(const ivyc_tensor *like) {
    if (!is_scalar(like)) return tensor_like(like);
    struct backend *backend = current_backend();
    return backend
               ? tensor_new(backend, is_float(dtype_of(like)) ? default_float() : dtype_of(like),
                            IVYC_RANK0)
               : NULL;
}

static bool apply_external(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *like,
                           struct outcome *outcome) {
    if (!check_function(f, "f") || !check_tensors(inputs, f.num_inputs, "inputs", false) ||
        !check_tensors(like, f.num_outputs, "like", false))
        return false;
    ivyc_tensor **outputs = SCOPE_NEW(ivyc_tensor *, f.num_outputs);
    for (int o = 0; outputs && o < f.num_outputs; o++) outputs[o] = output_like(like[o]);
    outcome->lists[0].values = outputs;
    return outputs && apply(OP(&external_primitive, &(struct external){.f = f}),
                            as_operands(inputs), f.num_inputs, outputs, f.num_outputs);
}

ivyc_status ivyc_external(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *like,
                          ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(f, inputs, outputs);
    return TRANSFORM_CALL(&outcome, apply_external(f, inputs, like, &outcome));
}
