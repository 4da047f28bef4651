/* A program's head: its loops, branches and calls, one after another. */
#include "core/export/steps.h"
#include "core/transforms/control.h"

/* The lists are by value. */
struct head_writer {
    struct function *f;
    const struct graph *graph;
    int *holders;         /* the first value that has the same elements in the same order */
    struct place *places; /* of holders; one that has no text has no place yet */
    int *uses_left;       /* of holders */
};

static struct place place_of(const struct head_writer *w, int value) {
    int holder = w->holders[value];
    const ivyc_tensor *x = w->graph->values[holder];
    if (!*w->places[holder].text)
        w->places[holder] =
            x->storage ? write_constant(w->f, x, true) : take_block(w->f, 1, bytes_of(x));
    return w->places[holder];
}

static void end_use(const struct head_writer *w, int value) {
    int holder = w->holders[value];
    if (--w->uses_left[holder] == 0) give_back(w->f, &w->places[holder]);
}

static bool call_body(struct function *f, const struct body *body, const struct place *inputs,
                      const struct place *outputs) {
    struct callee callee;
    if (!write_body(f->listing, body, 0, &callee)) return false;
    write_call(f, &callee, inputs, outputs);
    return true;
}

static bool write_branch(struct function *f, const struct op *op, const struct place *inputs,
                         const struct place *outputs) {
    begin_block(f, "if (*(%s))", inputs[0].text);
    if (!call_body(f, body_of(op, 0), inputs, outputs)) return false;
    f->depth--;
    begin_block(f, "} else");
    if (!call_body(f, body_of(op, 1), inputs, outputs)) return false;
    end_block(f);
    return true;
}

static bool run_node(const struct head_writer *w, const struct node *node,
                     const struct place *inputs, const struct place *outputs) {
    const struct op *op = &node->op;
    if (!op->primitive->control)
        return call_body(w->f, body_of_node(w->graph, node, false), inputs, outputs);
    if (op->primitive == &loop_primitive) return write_loop(w->f, op, inputs, outputs);
    if (op->primitive == &branch_primitive) return write_branch(w->f, op, inputs, outputs);
    if (body_of(op, 0)) return call_body(w->f, body_of(op, 0), inputs, outputs);
    return FAIL_FALSE(IVYC_ERROR_UNSUPPORTED,
                      "ivyc_external cannot be exported; export the work before it and after it "
                      "as two functions, and call your own code between them");
}

static bool write_node(const struct head_writer *w, const struct node *node) {
    int count = node->num_inputs + node->num_outputs;
    struct place *places = SCOPE_NEW(struct place, count);
    if (!places) return false;
    for (int i = 0; i < count; i++)
        places[i] = place_of(w, i < node->num_inputs ? node->inputs[i]
                                                     : node->first_output + i - node->num_inputs);
    if (!run_node(w, node, places, places + node->num_inputs)) return false;
    for (int i = 0; i < node->num_inputs; i++) end_use(w, node->inputs[i]);
    for (int o = 0; o < node->num_outputs; o++) end_use(w, node->first_output + o);
    return true;
}

static bool only_renames(const struct node *node) {
    return node->op.primitive->fusion == FUSE_RESHAPE;
}

/* Making a value counts as a use of it. */
static void count_uses(const struct head_writer *w, const struct trace *head) {
    const struct graph *graph = w->graph;
    for (int value = 0; value < graph->num_values; value++) w->holders[value] = value;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->num_nodes; node++) {
        if (only_renames(node)) {
            w->holders[node->first_output] = w->holders[node->inputs[0]];
            continue;
        }
        for (int i = 0; i < node->num_inputs; i++) w->uses_left[w->holders[node->inputs[i]]]++;
        for (int o = 0; o < node->num_outputs; o++) w->uses_left[node->first_output + o]++;
    }
    for (int o = 0; o < head->num_outputs; o++) w->uses_left[w->holders[head->outputs[o]]]++;
}

bool write_head(struct function *f, const struct trace *head, const struct place *inputs,
                struct place *outputs) {
    const struct graph *graph = &head->graph;
    struct head_writer w = {f, graph, SCOPE_NEW(int, graph->num_values),
                            SCOPE_NEW(struct place, graph->num_values),
                            SCOPE_NEW(int, graph->num_values)};
    if (!w.holders || !w.places || !w.uses_left) return false;
    count_uses(&w, head);
    for (int o = 0; o < head->num_outputs; o++) {
        int holder = w.holders[head->outputs[o]];
        if (*outputs[o].text && !graph->values[holder]->storage) w.places[holder] = outputs[o];
    }
    for (int i = 0; i < head->num_inputs; i++) w.places[head->inputs[i].value] = inputs[i];
    for (int n = 0; n < graph->num_nodes; n++)
        if (!only_renames(&graph->nodes[n]) && !write_node(&w, &graph->nodes[n])) return false;
    for (int o = 0; o < head->num_outputs; o++) outputs[o] = place_of(&w, head->outputs[o]);
    return true;
}
