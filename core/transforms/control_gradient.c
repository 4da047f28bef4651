/* The gradient of a loop, a branch or a call is another of the same kind, whose body computes the
 * original again and then walks back through it.
 *
 * For a node of n inputs and m outputs, the new one takes those inputs, then n running values, then
 * m cotangents. It gives the m outputs, of which it has only the carried ones, and then n
 * gradients. The running value of a carried input is its cotangent, which is carried in the other
 * direction. That of a shared input is its gradient so far, which each step adds to. */
#include "core/transforms/control.h"
#include "core/transforms/reverse.h"

struct reversal {
    const struct backward_step *step;
    const struct body *body; /* the first */
    int n, m;
    bool *wanted;   /* by input */
    bool *replaces; /* by input: its running value starts as its gradient so far */
    struct backend *home;
};

static bool flows(const struct reversal *reversal, int output, int input) {
    return node_dependence(NULL, reversal->step->node, output, input) & BY_GRADIENT;
}

/* A carried value counts if a gradient reaches it at any step, though its first value wants none.
 */
static bool is_wanted(const struct reversal *reversal, int input) {
    bool is_reached = false, leads_on = wants_gradient(reversal->step, input);
    for (int o = 0; o < reversal->m; o++)
        is_reached |= reversal->step->cotangents[o] && flows(reversal, o, input);
    for (int i = 0; i < reversal->n && input < reversal->body->num_carried; i++)
        leads_on |= wants_gradient(reversal->step, i) && flows(reversal, input, i);
    return is_reached && leads_on;
}

static bool fill_reversed(const void *user, int which, ivyc_tensor **inputs,
                          ivyc_tensor **outputs) {
    const struct reversal *reversal = user;
    int n = reversal->n, m = reversal->m, carried = reversal->body->num_carried;
    struct pull pull;
    if (!pull_begin(&pull, inputs, reversal->wanted, n, m)) return false;
    for (int o = 0; o < m; o++) pull.cotangents[o] = inputs[o < carried ? n + o : 2 * n + o];
    for (int i = carried; i < n; i++) pull.sums[i] = inputs[n + i];
    if (!pull_through_body(&pull, for_recomputing(body_of(&reversal->step->node->op, which))))
        return false;
    for (int c = 0; c < carried; c++) outputs[c] = pull.outputs[c];
    for (int i = 0; i < n; i++)
        if (reversal->wanted[i] &&
            !(outputs[m + i] = as_derivative(pull.sums[i], inputs[i], reversal->home)))
            return false;
    return true;
}

/* A value that the node takes twice has one sum, which only one of the two may start from. */
static bool takes_over_sum(const struct reversal *reversal, int input) {
    const int *values = reversal->step->node->inputs;
    for (int i = 0; i < input; i++)
        if (reversal->replaces[i] && values[i] == values[input]) return false;
    return sum_so_far(reversal->step, input) != NULL;
}

/* Sums may run either way. They follow the cotangents, so as to need no pass of their own. */
static enum role role_of_sums(const struct reversal *reversal) {
    if (reversal->step->node->op.primitive != &loop_primitive) return SHARED;
    for (int c = 0; c < reversal->body->num_carried; c++)
        if (reversal->wanted[c] && role_of(reversal->body, c) == CARRIED_FORWARD)
            return CARRIED_BACKWARD;
    return CARRIED_FORWARD;
}

static bool set_running_value(const struct blueprint *blueprint, const struct reversal *reversal,
                              int i) {
    const struct backward_step *step = reversal->step;
    enum role role = role_of(reversal->body, i);
    ivyc_tensor *start = NULL;
    if (role == SLICED) return true;
    if (is_carried(role)) {
        start = step->cotangents[i];
        role = role == CARRIED_FORWARD ? CARRIED_BACKWARD : CARRIED_FORWARD;
    } else {
        reversal->replaces[i] = takes_over_sum(reversal, i);
        if (reversal->replaces[i]) (start = sum_so_far(step, i))->flags |= TENSOR_EXPENDABLE;
        role = role_of_sums(reversal);
    }
    return (!start && role == SHARED) ||
           set_input(blueprint, reversal->n + i,
                     as_derivative(start, input_of(step, i), reversal->home), role,
                     reversal->m + i);
}

static bool set_inputs(const struct blueprint *blueprint, const struct reversal *reversal) {
    const struct backward_step *step = reversal->step;
    enum role of_cotangents = step->node->op.primitive == &loop_primitive ? SLICED : SHARED;
    bool going = true;
    for (int i = 0; i < reversal->n && going; i++)
        going = set_input(blueprint, i, input_of(step, i), role_of(reversal->body, i), i) &&
                (!reversal->wanted[i] || set_running_value(blueprint, reversal, i));
    for (int o = reversal->body->num_carried; o < reversal->m && going; o++)
        going = !step->cotangents[o] ||
                set_input(blueprint, 2 * reversal->n + o,
                          as_derivative(step->cotangents[o], output_of(step, o), reversal->home),
                          of_cotangents, 0);
    return going;
}

bool control_gradient(const struct backward_step *step) {
    const struct node *node = step->node;
    int n = node->num_inputs, m = node->num_outputs;
    const struct body *body = body_of(&node->op, 0);
    struct reversal reversal = {step,         body, n, m, SCOPE_NEW(bool, n), SCOPE_NEW(bool, n),
                                home_of(body)};
    struct blueprint blueprint;
    if (!reversal.wanted || !reversal.replaces || !reversal.home ||
        !blueprint_begin(&blueprint, &node->op, 2 * n + m, m + n))
        return false;
    /* If it were inlined, the compiler would merge the recomputation with the original. */
    if (node->op.primitive == &call_primitive) blueprint.op.primitive = &apart_primitive;
    blueprint.condition = body->conditional ? 0 : -1;
    blueprint.fill = fill_reversed;
    blueprint.user = &reversal;
    for (int i = 0; i < n; i++) reversal.wanted[i] = is_wanted(&reversal, i);

    ivyc_tensor **results =
        set_inputs(&blueprint, &reversal) ? apply_blueprint(&blueprint, m) : NULL;
    bool going = results != NULL;
    for (int i = 0; i < n && going; i++)
        going = !reversal.replaces[i] || replace_sum(step, i, results[m + i]);
    for (int i = 0; i < n && going; i++)
        going = !reversal.wanted[i] || reversal.replaces[i] || GIVE(step, i, results[m + i]);
    return going;
}
