#include "core/transforms/reverse.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/gradients/backward.h"

ivyc_tensor *derivative_like(const ivyc_tensor *value, struct backend *home) {
    return is_scalar(value) ? tensor_new(home, dtype_of(value), IVYC_RANK0) : tensor_like(value);
}

ivyc_tensor *as_derivative(const ivyc_tensor *x, const ivyc_tensor *value, struct backend *home) {
    const ivyc_tensor *model = derivative_like(value, home);
    if (!model || !x) return (ivyc_tensor *)filled_like(model, 0);
    x = conform(is_scalar(x) ? x : transfer_to(x, model->backend), model);
    return (ivyc_tensor *)broadcast(x, shape_of(model));
}

bool pull_begin(struct pull *pull, ivyc_tensor *const *inputs, const bool *wanted, int num_inputs,
                int num_outputs) {
    *pull =
        (struct pull){inputs, wanted, SCOPE_NEW(ivyc_tensor *, num_inputs),
                      SCOPE_NEW(ivyc_tensor *, num_outputs), SCOPE_NEW(ivyc_tensor *, num_outputs)};
    return inputs && wanted && pull->sums && pull->outputs && pull->cotangents;
}

/* Opens the tape, even on failure. Gives the inputs, with each wanted one as a value of its own. */
static ivyc_tensor **start_tape(struct tape *tape, const struct pull *pull, int count) {
    *tape = (struct tape){.outer = this_thread.tape, .drops_zeros = true};
    ivyc_tensor **sources = SCOPE_NEW(ivyc_tensor *, count);
    bool going = sources != NULL;
    for (int i = 0; i < count && going; i++) {
        sources[i] = pull->wanted[i] ? identity_of(pull->inputs[i]) : pull->inputs[i];
        going = !pull->wanted[i] || tape_watch(tape, sources[i]);
    }
    this_thread.tape = tape;
    return going ? sources : NULL;
}

/* The walk frees the handles that it is given, so it gets copies. */
static bool walk(struct tape *tape, const struct pull *pull, int num_inputs, int num_outputs) {
    ivyc_tensor **seeds = SCOPE_NEW(ivyc_tensor *, num_outputs),
                **sums = SCOPE_NEW(ivyc_tensor *, tape->num_sources);
    bool going = seeds && sums;
    for (int o = 0; o < num_outputs && going; o++)
        going = !pull->cotangents[o] || (seeds[o] = identity_of(pull->cotangents[o]));
    for (int i = 0, source = 0; i < num_inputs && going; source += pull->wanted[i++])
        going = !pull->wanted[i] || !pull->sums[i] || (sums[source] = identity_of(pull->sums[i]));
    going = going && walk_back(tape, pull->outputs, seeds, num_outputs, sums);
    for (int i = 0, source = 0; i < num_inputs && going; i++)
        if (pull->wanted[i]) pull->sums[i] = sums[source++];
    return going;
}

static bool finish_tape(struct tape *tape, bool recorded, const struct pull *pull, int num_inputs,
                        int num_outputs) {
    this_thread.tape = tape->outer;
    bool done = recorded && walk(tape, pull, num_inputs, num_outputs);
    graph_free(&tape->graph);
    return done;
}

bool pull_through_body(const struct pull *pull, const struct body *body) {
    if (!body) return false;
    struct tape tape;
    ivyc_tensor **sources = start_tape(&tape, pull, body->trace.num_inputs);
    return finish_tape(&tape, sources && apply_body(body, sources, pull->outputs), pull,
                       body->trace.num_inputs, body->trace.num_outputs);
}

static bool fill_with_gradients(const struct body *body, const bool *wanted, const bool *seeded) {
    int n = body->trace.num_inputs, m = body->trace.num_outputs;
    struct backend *home = home_of(body);
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, n);
    struct pull pull;
    bool going = home && pull_begin(&pull, inputs, wanted, n, m);
    for (int i = 0; i < n && going; i++)
        going = (inputs[i] = trace_input(input_model(body, i), SHARED));
    for (int o = 0; o < m && going; o++)
        going = !seeded[o] || (pull.cotangents[o] = trace_input(
                                   derivative_like(output_model(body, o), home), SHARED));
    going = going && pull_through_body(&pull, body);
    for (int o = 0; o < m && going; o++) going = trace_output(pull.outputs[o]);
    for (int i = 0; i < n && going; i++)
        going = !wanted[i] || trace_output(as_derivative(pull.sums[i], inputs[i], home));
    return going;
}

const struct body *gradient_body(const struct body *body, const bool *wanted, const bool *seeded) {
    return BUILD_BODY(fill_with_gradients(body, wanted, seeded));
}

bool pull_through_node(const struct pull *pull, const struct node *node, bool is_higher_order) {
    struct tape tape;
    ivyc_tensor **sources = start_tape(&tape, pull, node->num_inputs);
    tape.holds_gradient = is_higher_order;
    struct blame outer = blame_node(node);
    bool recorded = sources && tapes_record(&node->op, as_operands(sources), node->num_inputs,
                                            pull->outputs, node->num_outputs);
    this_thread.blame = outer;
    return finish_tape(&tape, recorded, pull, node->num_inputs, node->num_outputs);
}

static bool fill_with_rule(const struct body *owner, const struct node *node, const bool *wanted,
                           const bool *seeded) {
    ivyc_tensor *const *values = owner->trace.graph.values, *const *made =
                                                                values + node->first_output;
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, node->num_inputs);
    struct backend *home = home_of(owner);
    struct pull pull;
    bool going = home && pull_begin(&pull, inputs, wanted, node->num_inputs, node->num_outputs);
    for (int i = 0; i < node->num_inputs && going; i++)
        going = (inputs[i] = trace_input(values[node->inputs[i]], SHARED));
    for (int o = 0; o < node->num_outputs && going; o++)
        going = (pull.outputs[o] = trace_input(made[o], SHARED));
    for (int o = 0; o < node->num_outputs && going; o++) {
        ivyc_tensor *cotangent = trace_input(derivative_like(made[o], home), SHARED);
        if (seeded[o]) pull.cotangents[o] = cotangent;
        going = cotangent != NULL;
    }
    going = going && pull_through_node(&pull, node, owner->trace.holds_gradient);
    for (int i = 0; i < node->num_inputs && going; i++)
        going =
            trace_output(wanted[i] ? as_derivative(pull.sums[i], inputs[i], home) : ivyc_scalar(0));
    return going;
}

const struct body *rule_as_body(const struct body *owner, const struct node *node,
                                const bool *wanted, const bool *seeded) {
    return BUILD_BODY(fill_with_rule(owner, node, wanted, seeded));
}

static bool apply_repeated(const struct part *part, struct node node) {
    const struct primitive *repeated = node.op.primitive->control->repeated;
    struct nested *nested = copy_parameters(&node.op);
    for (int i = 0; nested && i < 2 && nested->bodies[i]; i++)
        if (!(nested->bodies[i] = for_recomputing(nested->bodies[i]))) return false;
    node.op = (struct op){repeated ? repeated : node.op.primitive, nested, node.op.size};
    return nested && part_apply_node(part, &node, NULL);
}

static bool fill_for_recomputing(const struct body *body) {
    const struct trace *trace = &body->trace;
    struct part part;
    bool going = part_begin_of(&part, trace);
    open_body()->conditional = body->conditional;
    open_body()->trace.holds_gradient = trace->holds_gradient;
    for (int i = 0; i < trace->num_inputs && going; i++)
        going = (part.values[trace->inputs[i].value] =
                     trace_input(input_model(body, i), role_of(body, i)));
    for (int n = 0; n < trace->graph.num_nodes && going; n++) {
        const struct node *node = &trace->graph.nodes[n];
        going = must_run(node) ? apply_repeated(&part, *node) : part_apply_node(&part, node, NULL);
    }
    for (int o = 0; o < trace->num_outputs && going; o++)
        going = trace_output(part_value(&part, trace->outputs[o]));
    return going;
}

const struct body *for_recomputing(const struct body *body) {
    return body->effects & CALLS_OUT ? BUILD_BODY(fill_for_recomputing(body)) : body;
}
