/* The forward derivative of a loop, a branch or a call is another of the same kind. It takes the
 * original's inputs and then their tangents, and gives its outputs and then theirs. */
#include "core/transforms/control.h"
#include "core/transforms/forward.h"

struct doubling {
    const struct node *node;
    bool *wanted; /* by output */
    struct backend *home;
};

static bool fill_doubled(const void *user, int which, ivyc_tensor **inputs, ivyc_tensor **outputs) {
    const struct doubling *doubling = user;
    int n = doubling->node->num_inputs, m = doubling->node->num_outputs;
    struct push push = {inputs, inputs + n, doubling->wanted, outputs, outputs + m};
    bool going = push_through_body(&push, body_of(&doubling->node->op, which));
    for (int o = 0; o < m && going; o++)
        going = !doubling->wanted[o] ||
                (outputs[m + o] = as_derivative(outputs[m + o], outputs[o], doubling->home));
    return going;
}

/* Whether a carried value has a tangent at some step, and a wanted tangent depends on that. */
static bool carries_tangent(const struct forward_step *step, int c) {
    const struct body *body = body_of(&step->node->op, 0);
    bool moves = false, matters = false;
    for (int i = 0; i < step->node->num_inputs; i++)
        moves |= step->push.tangents[i] && *dependence_in(body, c, i) & BY_GRADIENT;
    for (int o = 0; o < step->node->num_outputs; o++)
        matters |= step->push.wanted[o] && *dependence_in(body, o, c) & BY_GRADIENT;
    return moves && matters;
}

bool control_tangent(const struct forward_step *step) {
    const struct push *push = &step->push;
    const struct body *body = body_of(&step->node->op, 0);
    int n = step->node->num_inputs, m = step->node->num_outputs;
    struct doubling doubling = {step->node, SCOPE_NEW(bool, m), home_of(body)};
    struct blueprint blueprint;
    if (!doubling.wanted || !doubling.home ||
        !blueprint_begin(&blueprint, &step->node->op, 2 * n, 2 * m))
        return false;
    blueprint.condition = body->conditional ? 0 : -1;
    blueprint.fill = fill_doubled;
    blueprint.user = &doubling;
    for (int o = 0; o < m; o++)
        doubling.wanted[o] = o < body->num_carried ? carries_tangent(step, o) : push->wanted[o];
    for (int i = 0; i < n; i++) {
        set_input(&blueprint, i, push->inputs[i], role_of(body, i), i);
        if ((i < body->num_carried ? doubling.wanted[i] : push->tangents[i] != NULL) &&
            !set_input(&blueprint, n + i,
                       as_derivative(push->tangents[i], push->inputs[i], doubling.home),
                       role_of(body, i), m + i))
            return false;
    }
    ivyc_tensor **results = apply_blueprint(&blueprint, 0);
    for (int o = 0; results && o < m; o++) {
        push->outputs[o] = results[o];
        push->output_tangents[o] = results[m + o];
    }
    return results != NULL;
}
