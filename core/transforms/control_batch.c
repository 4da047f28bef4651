/* Loops, branches and calls for a batch. Where the examples' conditions differ, a body runs for
 * them all if any needs it, and each then keeps or drops its part of the result. */
#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/transforms/batches.h"
#include "core/transforms/control.h"

#include <string.h>

static const ivyc_tensor *any_of(const ivyc_tensor *conditions) {
    return ivyc_reduce_any(conditions, IVYC_ALL_AXES, false);
}

static const ivyc_tensor *narrowed_to(const ivyc_tensor *active, const ivyc_tensor *conditions) {
    return active && conditions
               ? ivyc_logical_and(transfer_to(active, conditions->backend), conditions)
               : conditions;
}

static ivyc_tensor **apply_branch(const struct batching_step *step, int which) {
    int n = step->node->num_inputs;
    struct batch batch = *step->batch;
    batch.active =
        narrowed_to(batch.active, which == 0 ? step->inputs[0] : ivyc_logical_not(step->inputs[0]));
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, n + 1);
    if (!batch.active || !inputs) return NULL;
    memcpy(inputs, step->inputs, (size_t)n * sizeof(ivyc_tensor *));
    inputs[n] = (ivyc_tensor *)batch.active;
    return apply_only_if(any_of(batch.active),
                         batched_body(body_of(step->op, which), &batch, step->batched), inputs);
}

static bool apply_both_branches(const struct batching_step *step) {
    ivyc_tensor **if_true = apply_branch(step, 0),
                **if_false = if_true ? apply_branch(step, 1) : NULL;
    bool going = if_false != NULL;
    for (int o = 0; o < step->node->num_outputs && going; o++)
        going = (step->outputs[o] = chosen_by_example(step->inputs[0], if_true[o], if_false[o]));
    return going;
}

/* The new node takes the original's n inputs, and then the active examples. If the examples stop by
 * themselves, it also carries whether any goes on, as its last input and output. */
struct widening {
    const struct batching_step *step;
    bool *batched; /* by input */
    bool stops_apart;
};

static bool keep_finished_examples(const struct batching_step *step, ivyc_tensor *const *before,
                                   ivyc_tensor **after) {
    int m = step->node->num_outputs;
    for (int c = 0; c < m; c++)
        if (!(after[c] = chosen_by_example(before[0], after[c], before[c]))) return false;
    return (after[m] = (ivyc_tensor *)any_of(after[0]));
}

static bool fill_widened(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct widening *widening = user;
    const struct batching_step *step = widening->step;
    int n = step->node->num_inputs, m = step->node->num_outputs;
    struct batch batch = *step->batch;
    batch.active = widening->stops_apart ? narrowed_to(inputs[n], inputs[0]) : inputs[n];
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, n);
    struct batched_list results = {outputs, SCOPE_NEW(bool, m)};
    bool going = operands && results.batched;
    for (int i = 0; i < n && going; i++)
        going = (operands[i] = widening->stops_apart && widening->batched[i]
                                   ? with_copies(batch.active, inputs[i])
                                   : inputs[i]);
    going = going &&
            apply_batched(body_of(step->op, which), &batch, operands, widening->batched, &results);
    for (int o = 0; o < m && going; o++)
        going = !step->outputs_batched[o] ||
                (outputs[o] = (ivyc_tensor *)over_batch(&batch, outputs[o], results.batched[o]));
    return going && (!widening->stops_apart || keep_finished_examples(step, inputs, outputs));
}

static bool differs_by_example(const struct batching_step *step, int output) {
    int n = step->node->num_inputs;
    for (int i = 0; i <= n; i++)
        if ((i < n ? step->batched[i] : step->batch->each_calls_out) &&
            node_dependence(step->graph, step->node, output, i))
            return true;
    return false;
}

bool batch_control(const struct batching_step *step) {
    const struct body *body = body_of(step->op, 0);
    bool is_loop = step->op->primitive == &loop_primitive;
    if (!is_loop && body->conditional && step->batched[0]) return apply_both_branches(step);

    int n = step->node->num_inputs, m = step->node->num_outputs;
    for (int o = 0; o < m; o++) step->outputs_batched[o] = differs_by_example(step, o);
    struct widening widening = {step, SCOPE_NEW(bool, n),
                                is_loop && body->conditional && step->outputs_batched[0]};
    struct blueprint blueprint;
    bool going = widening.batched && blueprint_begin(&blueprint, step->op, n + 2, m + 1);
    for (int i = 0; i < n && going; i++) {
        widening.batched[i] = i < body->num_carried ? step->outputs_batched[i] : step->batched[i];
        const ivyc_tensor *x = widening.batched[i] ? batched_input(step, i) : step->inputs[i];
        if (widening.batched[i] && role_of(body, i) == SLICED) x = moved_axis(x, 0, 1);
        going = set_input(&blueprint, i, x, role_of(body, i), i);
    }
    if (!going ||
        (widening.stops_apart &&
         !set_input(&blueprint, n + 1, any_of(blueprint.inputs[0].value), CARRIED_FORWARD, m)))
        return false;
    set_shared(&blueprint, n, step->batch->active);
    blueprint.condition = widening.stops_apart ? n + 1 : body->conditional ? 0 : -1;
    blueprint.fill = fill_widened;
    blueprint.user = &widening;

    ivyc_tensor **results = apply_blueprint(&blueprint, 0);
    for (int o = 0; results && o < m; o++) {
        bool is_stack = is_loop && o >= body->num_carried && step->outputs_batched[o];
        if (!(step->outputs[o] = is_stack ? moved_axis(results[o], 1, 0) : results[o]))
            return false;
    }
    return results != NULL;
}
