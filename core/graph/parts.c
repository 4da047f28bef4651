#include "core/graph/parts.h"

#include "core/graph/tape.h"

#include <string.h>

bool part_begin_of(struct part *part, const struct trace *trace) {
    int count = trace->graph.num_values;
    *part = (struct part){trace, SCOPE_NEW(ivyc_tensor *, count), SCOPE_NEW(bool, count),
                          SCOPE_NEW(bool, count), false};
    return part->values && part->needed && part->wanted;
}

void part_give_inputs(const struct part *part, ivyc_tensor *const *inputs) {
    if (part->trace->holds_gradient) note_gradient();
    for (int i = 0; i < part->trace->num_inputs; i++)
        part->values[part->trace->inputs[i].value] = inputs[i];
}

void part_need_outputs(const struct part *part) {
    for (int o = 0; o < part->trace->num_outputs; o++) part->needed[part->trace->outputs[o]] = true;
}

static bool must_apply(const struct part *part, const struct node *node) {
    for (int o = 0; o < node->num_outputs; o++)
        if (part->wanted[node->first_output + o]) return true;
    return !part->drops_calls && must_run(node);
}

void part_mark(const struct part *part, const bool *stops) {
    const struct graph *graph = &part->trace->graph;
    for (int n = graph->num_nodes - 1; n >= 0; n--) {
        const struct node *node = &graph->nodes[n];
        for (int value = node->first_output; value < node->first_output + node->num_outputs;
             value++)
            part->wanted[value] =
                part->needed[value] && !(stops ? stops[value] : part->values[value] != NULL);
        if (must_apply(part, node))
            mark_inputs(graph, node, BY_VALUE, &part->wanted[node->first_output], part->needed);
    }
}

bool excerpt_begin(struct excerpt *excerpt, const struct trace *trace) {
    int count = trace->graph.num_values;
    *excerpt = (struct excerpt){.trace = trace,
                                .inputs = SCOPE_NEW(struct traced_input, count + trace->num_inputs),
                                .outputs = SCOPE_NEW(int, count + trace->num_outputs)};
    return excerpt->inputs && excerpt->outputs;
}

static bool fill_with_excerpt(const struct excerpt *excerpt) {
    struct body *body = open_body();
    struct part part;
    if (!part_begin_of(&part, excerpt->trace)) return false;
    part.drops_calls = excerpt->drops_calls;
    body->conditional = excerpt->conditional;
    body->is_step = excerpt->is_step;
    body->trace.holds_gradient = excerpt->trace->holds_gradient;
    for (int i = 0; i < excerpt->num_inputs; i++) {
        const struct traced_input *input = &excerpt->inputs[i];
        part.values[input->value] =
            trace_input(excerpt->trace->graph.values[input->value], input->role);
        if (!part.values[input->value]) return false;
        body->trace.inputs[i].is_given_up = input->is_given_up;
    }
    for (int o = 0; o < excerpt->num_outputs; o++) part.needed[excerpt->outputs[o]] = true;
    bool going = part_apply(&part);
    for (int o = 0; o < excerpt->num_outputs && going; o++)
        going = trace_output(part_value(&part, excerpt->outputs[o]));
    return going;
}

const struct body *excerpt_body(const struct excerpt *excerpt) {
    return BUILD_BODY(fill_with_excerpt(excerpt));
}

struct nested *copy_parameters(const struct op *op) {
    void *copy = scope_allocate(1, op->size);
    return copy ? memcpy(copy, op->parameters, op->size) : NULL;
}

/* The body with only some of its inputs and outputs. Either list may be NULL, for all. */
static const struct body *narrowed(const struct body *body, const bool *inputs,
                                   const bool *outputs) {
    const struct trace *trace = &body->trace;
    struct excerpt excerpt;
    if (!excerpt_begin(&excerpt, trace)) return NULL;
    excerpt.conditional = body->conditional;
    for (int i = 0; i < trace->num_inputs; i++)
        if (!inputs || inputs[i]) excerpt_input(&excerpt, trace->inputs[i].value, role_of(body, i));
    for (int o = 0; o < trace->num_outputs; o++)
        if (!outputs || outputs[o]) excerpt_output(&excerpt, trace->outputs[o]);
    return excerpt_body(&excerpt);
}

const struct body *pruned(const struct body *body) {
    return !body || body->trace.graph.num_bodies == 0 ? body : narrowed(body, NULL, NULL);
}

/* Moves the entries that are kept to the front of a copy of the list. */
static ivyc_tensor **kept_entries(ivyc_tensor *const *list, const bool *keeps, int *count) {
    ivyc_tensor **kept = SCOPE_NEW(ivyc_tensor *, *count);
    int all = *count;
    *count = 0;
    for (int i = 0; i < all && kept; i++)
        if (keeps[i]) kept[(*count)++] = list[i];
    return kept;
}

bool apply_narrowed(const struct op *op, ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor **outputs, int num_outputs, const bool *wanted) {
    bool *reads = SCOPE_NEW(bool, num_inputs), *gives = SCOPE_NEW(bool, num_outputs);
    if (!reads || !gives) return false;
    const struct node node = {.op = *op};
    for (int o = 0; o <= num_outputs; o++)
        for (int i = 0; i < num_inputs && (o == num_outputs || wanted[o]); i++)
            reads[i] |= node_dependence(NULL, &node, o, i) != 0;
    for (int o = 0; o < num_outputs; o++)
        gives[o] = wanted[o] || (o < body_of(op, 0)->num_carried && reads[o]);

    int kept_inputs = num_inputs, kept_outputs = num_outputs;
    ivyc_tensor **operands = kept_entries(inputs, reads, &kept_inputs),
                **results = kept_entries(outputs, gives, &kept_outputs);
    struct nested *narrow = copy_parameters(op);
    if (!operands || !results || !narrow) return false;
    if (kept_outputs == 0 && !(effects_of(op) & CALLS_OUT)) return true;
    bool is_whole = kept_inputs == num_inputs && kept_outputs == num_outputs;
    for (int i = 0; i < 2 && narrow->bodies[i] && !is_whole; i++)
        if (!(narrow->bodies[i] = narrowed(body_of(op, i), reads, gives))) return false;
    if (!apply(&(struct op){op->primitive, narrow, op->size}, as_operands(operands), kept_inputs,
               results, kept_outputs))
        return false;
    for (int o = 0, next = 0; o < num_outputs; o++) outputs[o] = gives[o] ? results[next++] : NULL;
    return true;
}

bool part_apply_node(const struct part *part, const struct node *node, const bool *wanted) {
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, node->num_inputs + node->num_outputs);
    if (!inputs) return false;
    ivyc_tensor **outputs = inputs + node->num_inputs;
    for (int i = 0; i < node->num_inputs; i++) inputs[i] = part_value(part, node->inputs[i]);
    for (int o = 0; o < node->num_outputs; o++)
        if (!(outputs[o] = tensor_like(part->trace->graph.values[node->first_output + o])))
            return false;
    const struct control *control = node->op.primitive->control;
    struct blame outer = blame_node(node);
    bool done =
        wanted && control && !control->is_opaque
            ? apply_narrowed(&node->op, inputs, node->num_inputs, outputs, node->num_outputs,
                             wanted)
            : apply(&node->op, as_operands(inputs), node->num_inputs, outputs, node->num_outputs);
    this_thread.blame = outer;
    for (int o = 0; o < node->num_outputs; o++)
        if (!part->values[node->first_output + o])
            part->values[node->first_output + o] = outputs[o];
    return done;
}

bool part_apply(const struct part *part) {
    const struct graph *graph = &part->trace->graph;
    part_mark(part, NULL);
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        if (must_apply(part, node) &&
            !part_apply_node(part, node, &part->wanted[node->first_output]))
            return false;
    }
    return true;
}

static bool fill_with_node(const struct graph *graph, const struct node *node, bool composes) {
    ivyc_tensor **inputs = SCOPE_NEW(ivyc_tensor *, node->num_inputs),
                **outputs = SCOPE_NEW(ivyc_tensor *, node->num_outputs);
    bool going = inputs && outputs;
    for (int i = 0; i < node->num_inputs && going; i++)
        going = (inputs[i] = trace_input(graph->values[node->inputs[i]], SHARED));
    for (int o = 0; o < node->num_outputs && going; o++)
        going = (outputs[o] = tensor_like(graph->values[node->first_output + o]));
    if (going && composes)
        node->op.primitive->compose(&node->op, as_operands(inputs), (const ivyc_tensor **)outputs);
    else if (going)
        going = apply(&node->op, as_operands(inputs), node->num_inputs, outputs, node->num_outputs);
    for (int o = 0; o < node->num_outputs && going; o++) going = trace_output(outputs[o]);
    return going;
}

const struct body *body_of_node(const struct graph *graph, const struct node *node, bool composes) {
    return BUILD_BODY(fill_with_node(graph, node, composes));
}

bool *find_free_values(const struct trace *trace) {
    const struct graph *graph = &trace->graph;
    bool *is_free = SCOPE_NEW(bool, graph->num_values),
         *is_constant = SCOPE_NEW(bool, graph->num_values);
    if (!is_free || !is_constant) return NULL;
    for (int value = 0; value < graph->num_values; value++)
        is_free[value] = is_constant[value] = graph->values[value]->storage;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        enum fusion fusion = node->op.primitive->fusion;
        bool is_view = fusion == FUSE_VIEW || fusion == FUSE_RESHAPE;
        if (!is_view && fusion != FUSE_CAST && fusion != FUSE_IOTA) continue;
        is_constant[node->first_output] = fusion == FUSE_IOTA || is_constant[node->inputs[0]];
        is_free[node->first_output] = is_view || is_constant[node->first_output];
    }
    return is_free;
}

bool is_worth_keeping(const struct node *node) {
    enum { COSTLY = 20 }; /* a math function, in instructions for each element */
    const struct primitive *primitive = node->op.primitive;
    if (primitive->kernel_cost > 0) return primitive->kernel_cost >= COSTLY;
    switch (primitive->fusion) {
    case FUSE_CALL:
    case FUSE_CALL_BY_ROWS:
    case FUSE_PRODUCT:
    case FUSE_SOLVE:
    case FUSE_CHOLESKY:
    case FUSE_REDUCE:
    case FUSE_ROUGH_SUM: return true;
    default: return false;
    }
}
