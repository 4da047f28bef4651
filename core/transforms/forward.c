#include "core/transforms/forward.h"

#include "core/functions/views.h"
#include "core/graph/tape.h"

static const ivyc_tensor *made_by(const struct forward_step *step, int output) {
    return step->body->trace.graph.values[step->node->first_output + output];
}

static bool apply_original(const struct forward_step *step) {
    const struct node *node = step->node;
    for (int o = 0; o < node->num_outputs; o++)
        step->push.outputs[o] = tensor_like(made_by(step, o));
    return apply(&node->op, as_operands(step->push.inputs), node->num_inputs, step->push.outputs,
                 node->num_outputs);
}

/* A linear primitive is its own derivative. */
static bool push_linear(const struct forward_step *step, struct backend *home) {
    const struct push *push = &step->push;
    int count = step->node->num_inputs;
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, count);
    for (int i = 0; operands && i < count; i++)
        operands[i] = is_float(dtype_of(push->inputs[i]))
                          ? as_derivative(push->tangents[i], push->inputs[i], home)
                          : push->inputs[i];
    return operands &&
           (push->output_tangents[0] = apply_for(derivative_like(made_by(step, 0), home),
                                                 &step->node->op, as_operands(operands), count));
}

/* An elementwise rule multiplies by a slope, and does not care whether by a cotangent or a tangent.
 * The input is broadcast first, so that the rule sums nothing. */
static bool push_elementwise(const struct forward_step *step) {
    const struct push *push = &step->push;
    ivyc_ints shape = shape_of(made_by(step, 0));
    for (int i = 0; i < step->node->num_inputs; i++) {
        if (!push->tangents[i]) continue;
        ivyc_tensor *inputs[3] = {NULL}, *sums[3] = {NULL};
        bool wanted[3] = {false};
        for (int k = 0; k < step->node->num_inputs; k++) inputs[k] = push->inputs[k];
        ivyc_tensor *tangent = (ivyc_tensor *)broadcast(push->tangents[i], shape);
        inputs[i] = (ivyc_tensor *)broadcast(inputs[i], shape);
        wanted[i] = true;
        sums[i] = push->output_tangents[0];
        struct pull pull = {inputs, wanted, sums, push->outputs, &tangent};
        if (!tangent || !inputs[i] ||
            !pull_through_node(&pull, step->node, step->body->trace.holds_gradient))
            return false;
        push->output_tangents[0] = sums[i];
    }
    return true;
}

/* Takes what `rule` takes and then a tangent for each input, and gives one for each output. */
static bool fill_transposed(const struct body *rule, const struct forward_step *step) {
    int n = step->node->num_inputs, m = step->node->num_outputs, count = rule->trace.num_inputs;
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, count);
    bool *wanted = SCOPE_NEW(bool, count);
    struct pull pull;
    bool going = pull_begin(&pull, inputs, wanted, count, n);
    for (int i = 0; i < count && going; i++) {
        wanted[i] = i >= n + m && step->push.wanted[i - n - m];
        going = (inputs[i] = trace_input(input_model(rule, i), SHARED));
    }
    for (int i = 0; i < n && going; i++) {
        ivyc_tensor *tangent = trace_input(output_model(rule, i), SHARED);
        if (step->push.tangents[i]) pull.cotangents[i] = tangent;
        going = tangent != NULL;
    }
    going = going && pull_through_body(&pull, rule);
    for (int i = n + m; i < count && going; i++)
        going = trace_output(as_derivative(pull.sums[i], inputs[i], NULL));
    return going;
}

/* A rule is linear in the cotangents if its derivative by them does not depend on them, and all its
 * dependence on them is such that a derivative sees it. */
static bool check_linear(const struct body *rule, const struct body *transposed, int n, int m) {
    bool is_linear = true;
    for (int cotangent = n + m; cotangent < n + 2 * m; cotangent++) {
        for (int i = 0; i < n; i++) is_linear &= *dependence_in(rule, i, cotangent) != BY_VALUE;
        for (int o = 0; o < m; o++) is_linear &= !*dependence_in(transposed, o, cotangent);
    }
    return is_linear ||
           FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                      "forward mode needs a custom gradient's `backward` to be linear in the "
                      "cotangents, with no bare while_loop on them; give such a loop a custom "
                      "gradient of its own, or use reverse mode");
}

/* A gradient rule is linear in the cotangents, so its own gradient by them is the forward
 * derivative, whatever their values. Zeros stand in for them, and that work is then dropped. */
static bool push_transposed(const struct forward_step *step, struct backend *home) {
    const struct push *push = &step->push;
    const struct control *control = step->node->op.primitive->control;
    int n = step->node->num_inputs, m = step->node->num_outputs;
    bool *moves = SCOPE_NEW(bool, n);
    ivyc_tensor **operands = SCOPE_NEW(ivyc_tensor *, 2 * (n + m));
    if (!moves || !operands) return false;
    for (int i = 0; i < n; i++) moves[i] = push->tangents[i] != NULL;
    const struct body *rule = rule_as_body(step->body, step->node, moves, push->wanted);
    const struct body *transposed = rule ? pruned(BUILD_BODY(fill_transposed(rule, step))) : NULL;
    bool going = transposed && (!control || check_linear(rule, transposed, n, m));
    for (int i = 0; i < n && going; i++) {
        operands[i] = push->inputs[i];
        operands[n + 2 * m + i] = as_derivative(push->tangents[i], output_model(rule, i), home);
        going = operands[n + 2 * m + i] != NULL;
    }
    for (int o = 0; o < m && going; o++) {
        operands[n + o] = push->outputs[o];
        going = (operands[n + m + o] = as_derivative(NULL, push->outputs[o], home));
    }
    return going && apply_body(transposed, operands, push->output_tangents);
}

static bool push_through_node(const struct forward_step *step) {
    const struct primitive *primitive = step->node->op.primitive;
    if (primitive->control && primitive->control->tangent) return primitive->control->tangent(step);
    if (primitive->compose && !primitive->gradient)
        return push_through_body(&step->push,
                                 body_of_node(&step->body->trace.graph, step->node, true));
    struct backend *home = home_of(step->body);
    if (!home || !apply_original(step)) return false;
    this_thread.blame.drops_zeros = true;
    if (primitive->is_linear) return push_linear(step, home);
    return primitive->fusion == FUSE_ELEMENTWISE ? push_elementwise(step)
                                                 : push_transposed(step, home);
}

/* Each list is by value of the body's graph. */
struct pusher {
    const struct body *body;
    struct part part;
    ivyc_tensor **tangents;
    bool *is_useful; /* a wanted tangent depends on its tangent */
};

static bool visit(const struct pusher *pusher, const struct node *node) {
    const struct graph *graph = &pusher->body->trace.graph;
    int n = node->num_inputs, m = node->num_outputs;
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, 2 * n), **tangents = inputs ? inputs + n : NULL;
    bool *wanted = SCOPE_NEW(bool, m), any = false;
    if (!inputs || !wanted) return false;
    for (int i = 0; i < n; i++) {
        inputs[i] = part_value(&pusher->part, node->inputs[i]);
        for (int o = 0; o < m && pusher->tangents[node->inputs[i]]; o++) {
            if (!pusher->is_useful[node->first_output + o] ||
                !(node_dependence(graph, node, o, i) & BY_GRADIENT))
                continue;
            tangents[i] = pusher->tangents[node->inputs[i]];
            any = wanted[o] = true;
        }
    }
    if (!any) return part_apply_node(&pusher->part, node, NULL);

    ivyc_tensor **results = &pusher->tangents[node->first_output];
    struct forward_step step = {
        pusher->body,
        node,
        {inputs, tangents, wanted, &pusher->part.values[node->first_output], results}};
    struct blame outer = blame_node(node);
    bool done = push_through_node(&step);
    this_thread.blame = outer;
    for (int o = 0; o < m; o++)
        if (!wanted[o]) results[o] = NULL;
    return done;
}

bool push_through_body(const struct push *push, const struct body *body) {
    if (!body) return false;
    const struct trace *trace = &body->trace;
    const struct graph *graph = &trace->graph;
    struct pusher pusher = {.body = body,
                            .tangents = SCOPE_NEW(ivyc_tensor *, graph->num_values),
                            .is_useful = SCOPE_NEW(bool, graph->num_values)};
    if (!pusher.tangents || !pusher.is_useful || !part_begin_of(&pusher.part, trace)) return false;
    part_give_inputs(&pusher.part, push->inputs);
    for (int i = 0; i < trace->num_inputs; i++)
        pusher.tangents[trace->inputs[i].value] = push->tangents[i];
    for (int o = 0; o < trace->num_outputs; o++)
        pusher.is_useful[trace->outputs[o]] |= push->wanted[o];
    for (int n = graph->num_nodes - 1; n >= 0; n--)
        mark_inputs(graph, &graph->nodes[n], BY_GRADIENT,
                    &pusher.is_useful[graph->nodes[n].first_output], pusher.is_useful);

    note_gradient();
    for (int n = 0; n < graph->num_nodes; n++)
        if (!visit(&pusher, &graph->nodes[n])) return false;
    for (int o = 0; o < trace->num_outputs; o++) {
        push->outputs[o] = part_value(&pusher.part, trace->outputs[o]);
        push->output_tangents[o] = push->wanted[o] ? pusher.tangents[trace->outputs[o]] : NULL;
    }
    return true;
}

static bool fill_with_tangents(const struct body *body, const bool *moves) {
    int n = body->trace.num_inputs, m = body->trace.num_outputs;
    struct backend *home = home_of(body);
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, 2 * n),
                **outputs = SCOPE_NEW(ivyc_tensor *, 2 * m);
    bool *wanted = SCOPE_NEW(bool, m), going = home && inputs && outputs && wanted;
    for (int i = 0; i < n && going; i++)
        going = (inputs[i] = trace_input(input_model(body, i), SHARED));
    for (int i = 0; i < n && going; i++)
        going =
            !moves[i] || (inputs[n + i] = trace_input(derivative_like(inputs[i], home), SHARED));
    for (int o = 0; o < m && going; o++) wanted[o] = true;
    going = going && push_through_body(
                         &(struct push){inputs, inputs + n, wanted, outputs, outputs + m}, body);
    for (int o = 0; o < 2 * m && going; o++)
        going = trace_output(o < m ? outputs[o] : as_derivative(outputs[o], outputs[o - m], home));
    return going;
}

const struct body *tangent_body(const struct body *body, const bool *moves) {
    return BUILD_BODY(fill_with_tangents(body, moves));
}
