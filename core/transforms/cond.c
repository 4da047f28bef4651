#include "core/functions/operands.h"
#include "core/graph/transfer.h"
#include "core/transforms/closure.h"
#include "core/transforms/control.h"

#define BRANCH "a branch of ivyc_cond"

static bool run_branch(const struct control_call *call, ivyc_tensor **results) {
    uint64_t holds;
    return read_first_bits(call->inputs[0], &holds) &&
           run_body(body_of(call->op, !holds), call->inputs, results);
}

const struct primitive branch_primitive = {
    .name = "cond",
    .control = &(const struct control){.run = run_branch, .tangent = control_tangent},
    .gradient = control_gradient,
    .reads = READS_INPUTS,
    .batch = batch_control};

/* The node takes the user's n inputs, the captures of both branches, and the condition. It gives
 * the user's m outputs, and then a place for each capture, which is used if either branch assigns
 * it. */
struct choice {
    struct closure branches[2];
    int n, m;
    ivyc_tensor **models; /* of the m outputs */
    ivyc_tensor **captures;
    bool *is_assigned;
    int num_captures;
    int *places[2]; /* of each branch's captures among them all */
};

static bool agree_on_outputs(const struct choice *choice) {
    for (int o = 0; o < choice->m; o++) {
        ivyc_tensor *a = output_model(choice->branches[0].body, o),
                    *b = output_model(choice->branches[1].body, o);
        bool are_numbers = rank_of(a) == 0 && rank_of(b) == 0;
        if (are_alike(a, b) || (are_numbers && adapts_to(b, a)))
            choice->models[o] = a;
        else if (are_numbers && adapts_to(a, b))
            choice->models[o] = b;
        else
            return refuse_difference("output", o, a, "in if_true", b, "in if_false");
    }
    return true;
}

static bool merge_captures(struct choice *choice, int which) {
    const struct closure *branch = &choice->branches[which];
    int *places = choice->places[which] = SCOPE_NEW(int, branch->num_captures);
    for (int k = 0; places && k < branch->num_captures; k++) {
        while (places[k] < choice->num_captures &&
               choice->captures[places[k]]->id != branch->captures[k]->id)
            places[k]++;
        if (places[k] == choice->num_captures)
            choice->captures[choice->num_captures++] = branch->captures[k];
    }
    for (int k = 0; places && k < branch->num_assigned; k++)
        choice->is_assigned[places[branch->assigned[k]]] = true;
    return places != NULL;
}

static bool fill_branch(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct choice *choice = user;
    const struct closure *branch = &choice->branches[which];
    const int *places = choice->places[which];
    int n = choice->n, m = choice->m;
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, n + branch->num_captures),
                **results = SCOPE_NEW(ivyc_tensor *, m + branch->num_assigned);
    if (!operands || !results) return false;
    for (int i = 0; i < n + branch->num_captures; i++)
        operands[i] = inputs[i < n ? i : n + places[i - n]];
    if (!apply_body(branch->body, operands, results)) return false;
    for (int o = 0; o < m; o++)
        if (!(outputs[o] = (ivyc_tensor *)conform(results[o], choice->models[o]))) return false;
    for (int k = 0; k < choice->num_captures; k++)
        if (choice->is_assigned[k]) outputs[m + k] = inputs[n + k];
    for (int k = 0; k < branch->num_assigned; k++)
        outputs[m + places[branch->assigned[k]]] = results[m + k];
    return true;
}

static bool apply_choice(const struct choice *choice, const ivyc_tensor *condition,
                         ivyc_tensor *const *inputs, struct outcome *outcome) {
    int n = choice->n, m = choice->m, count = choice->num_captures;
    struct blueprint blueprint;
    bool going = blueprint_begin(&blueprint, OP(&branch_primitive, &(struct nested){{NULL}}),
                                 n + count + 1, m + count) &&
                 set_shared(&blueprint, n + count, condition);
    for (int i = 0; i < n + count && going; i++)
        going =
            set_shared(&blueprint, i, present_value(i < n ? inputs[i] : choice->captures[i - n]));
    blueprint.condition = n + count;
    blueprint.fill = fill_branch;
    blueprint.user = choice;
    ivyc_tensor **results = going ? apply_blueprint(&blueprint, 0) : NULL;
    if (!results) return false;
    outcome->lists[0].values = results;
    outcome->variables = choice->captures;
    outcome->new_values = results + m;
    for (int k = 0; k < count; k++) {
        if (!choice->is_assigned[k]) continue;
        outcome->variables[outcome->num_assigned] = choice->captures[k];
        outcome->new_values[outcome->num_assigned++] = results[m + k];
    }
    return true;
}

static bool trace_both(const ivyc_tensor *condition, const ivyc_function branches[2],
                       ivyc_tensor *const *inputs, struct outcome *outcome) {
    struct choice choice = {.n = branches[0].num_inputs, .m = branches[0].num_outputs};
    for (int which = 0; which < 2; which++) {
        struct tracing tracing = tracing_of(&branches[which], BRANCH);
        tracing.may_assign = true;
        tracing.may_draw = false;
        if (!trace_closure(&choice.branches[which], &tracing, inputs)) return false;
    }
    int most = choice.branches[0].num_captures + choice.branches[1].num_captures;
    choice.models = SCOPE_NEW(ivyc_tensor *, choice.m);
    choice.captures = SCOPE_NEW(ivyc_tensor *, most);
    choice.is_assigned = SCOPE_NEW(bool, most);
    return choice.models && choice.captures && choice.is_assigned && agree_on_outputs(&choice) &&
           merge_captures(&choice, 0) && merge_captures(&choice, 1) &&
           apply_choice(&choice, condition, inputs, outcome);
}

static bool cond(const ivyc_tensor *condition, const ivyc_function branches[2],
                 ivyc_tensor *const *inputs, struct outcome *outcome) {
    ivyc_function if_true = branches[0], if_false = branches[1];
    if (!check_operands(&condition, 1) || !check_function(if_true, "if_true") ||
        !check_function(if_false, "if_false"))
        return false;
    if (if_true.num_inputs != if_false.num_inputs || if_true.num_outputs != if_false.num_outputs)
        return FAIL_FALSE(
            IVYC_ERROR_ARGUMENT, "if_true has %d inputs and %d outputs, but if_false has %d and %d",
            if_true.num_inputs, if_true.num_outputs, if_false.num_inputs, if_false.num_outputs);
    if (!check_tensors(inputs, if_true.num_inputs, "inputs", false) ||
        !(condition = as_condition(condition, "the condition")))
        return false;
    if (!runs_callbacks()) return trace_both(condition, branches, inputs, outcome);

    ivyc_tensor **outputs = SCOPE_NEW(ivyc_tensor *, if_true.num_outputs);
    uint64_t holds, position = this_thread.stream.position;
    outcome->lists[0].values = outputs;
    return outputs && read_first_bits(condition, &holds) &&
           call_callback(branches[!holds], NULL, inputs, outputs) &&
           check_no_draw(position, BRANCH);
}

ivyc_status ivyc_cond(const ivyc_tensor *condition, ivyc_function if_true, ivyc_function if_false,
                      ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    struct outcome outcome = OUTCOME(if_true, inputs, outputs);
    return TRANSFORM_CALL(&outcome,
                          cond(condition, (ivyc_function[]){if_true, if_false}, inputs, &outcome));
}
