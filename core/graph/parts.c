#include "core/graph/parts.h"

#include "core/graph/tape.h"

#include <string.h>

bool part_begin_of(struct part *part, const struct trace *trace) {
    *part = (struct part){trace, SCOPE_NEW(ivyc_tensor *, trace->graph.num_values),
                          SCOPE_NEW(bool, trace->graph.num_values),
                          SCOPE_NEW(bool, trace->graph.num_nodes)};
    if (trace->holds_gradient) note_gradient();
    return part->values && part->needed && part->skips;
}

void part_give_inputs(const struct part *part, ivyc_tensor *const *inputs) {
    for (int i = 0; i < part->trace->num_inputs; i++)
        part->values[part->trace->inputs[i].value] = inputs[i];
}

static bool runs_anyway(const struct part *part, int n) {
    return !part->skips[n] && must_run(&part->trace->graph.nodes[n]);
}

/* Sets `wanted` to the node's outputs that it must compute. Gives whether it must run. */
static bool is_wanted(const struct part *part, int n, const bool *stops, bool *wanted) {
    const struct node *node = &part->trace->graph.nodes[n];
    bool any = runs_anyway(part, n);
    for (int o = 0, value = node->first_output; o < node->num_outputs; o++, value++) {
        bool is = part->needed[value] && !(stops ? stops[value] : part->values[value] != NULL);
        if (wanted) wanted[o] = is;
        any |= is;
    }
    return any;
}

void part_mark(const struct part *part, const bool *stops) {
    const struct graph *graph = &part->trace->graph;
    for (int n = graph->num_nodes - 1; n >= 0; n--)
        if (is_wanted(part, n, stops, NULL))
            mark_inputs(graph, &graph->nodes[n], BY_VALUE, true, part->needed);
}

struct nested *copy_parameters(const struct op *op) {
    void *copy = scope_allocate(1, op->size);
    return copy ? memcpy(copy, op->parameters, op->size) : NULL;
}

/* Either list of flags may be NULL, for all. */
static bool fill_with_part(const struct body *body, const bool *inputs, const bool *outputs) {
    const struct trace *trace = &body->trace;
    struct part part;
    if (!part_begin_of(&part, trace)) return false;
    open_body()->conditional = body->conditional;
    for (int i = 0; i < trace->num_inputs; i++)
        if ((!inputs || inputs[i]) && !(part.values[trace->inputs[i].value] = trace_input(
                                            input_model(body, i), trace->inputs[i].role)))
            return false;
    for (int o = 0; o < trace->num_outputs; o++)
        part.needed[trace->outputs[o]] |= !outputs || outputs[o];
    bool going = part_apply(&part);
    for (int o = 0; o < trace->num_outputs && going; o++)
        going = (outputs && !outputs[o]) || trace_output(part_value(&part, trace->outputs[o]));
    return going;
}

const struct body *pruned(const struct body *body) {
    return !body || body->trace.graph.num_bodies == 0
               ? body
               : BUILD_BODY(fill_with_part(body, NULL, NULL));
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
        if (!(narrow->bodies[i] = BUILD_BODY(fill_with_part(body_of(op, i), reads, gives))))
            return false;
    if (!apply(&(struct op){op->primitive, narrow, op->size}, as_operands(operands), kept_inputs,
               results, kept_outputs))
        return false;
    for (int o = 0, next = 0; o < num_outputs; o++) outputs[o] = gives[o] ? results[next++] : NULL;
    return true;
}

/* `wanted` is NULL for all the outputs. */
static bool apply_one(const struct part *part, const struct node *node, const bool *wanted) {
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
            ? apply_narrowed(&node->op, inputs, node->num_inputs, outputs, node->num_outputs, wanted)
            : apply(&node->op, as_operands(inputs), node->num_inputs, outputs, node->num_outputs);
    this_thread.blame = outer;
    for (int o = 0; o < node->num_outputs; o++)
        if (!part->values[node->first_output + o]) part->values[node->first_output + o] = outputs[o];
    return done;
}

bool part_apply_node(const struct part *part, const struct node *node) {
    return apply_one(part, node, NULL);
}

bool part_apply(const struct part *part) {
    const struct graph *graph = &part->trace->graph;
    bool *wanted = SCOPE_NEW(bool, graph->num_values), going = wanted != NULL;
    part_mark(part, NULL);
    for (int n = 0; n < graph->num_nodes && going; n++)
        going = !is_wanted(part, n, NULL, wanted) || apply_one(part, &graph->nodes[n], wanted);
    return going;
}

bool is_free(const struct node *node, const uint64_t *varies) {
    switch (node->op.primitive->fusion) {
    case FUSE_VIEW:
    case FUSE_RESHAPE:
    case FUSE_IOTA: return true;
    case FUSE_CAST: return !varies[node->first_output];
    default: return false;
    }
}

uint64_t *find_varying(const struct trace *trace) {
    const struct graph *graph = &trace->graph;
    uint64_t *varies = SCOPE_NEW(uint64_t, graph->num_values);
    for (int value = 0; varies && value < graph->num_values; value++)
        varies[value] = !graph->values[value]->storage;
    for (int n = 0; varies && n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        for (int o = 0; o < node->num_outputs; o++)
            varies[node->first_output + o] =
                must_run(node) || marks_reaching(graph, node, o, BY_VALUE, 1, varies);
    }
    return varies;
}
