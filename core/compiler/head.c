/* Splits a trace that has loops, branches or external calls. Those and the draws are barriers,
 * which run one by one and in order. The other nodes form segments, each of which runs just before
 * the first barrier that needs it, as a call of a body. Barriers and segments make up the head.
 * What no barrier needs stays in the trace, which thus keeps its variables, and can update them in
 * place. */
#include "core/compiler/build.h"
#include "core/graph/simplify.h"
#include "core/transforms/control.h"

#include <limits.h>
#include <string.h>

/* Splitting takes a pass over the graph for each. */
enum { MOST_BARRIERS = 2000 };

/* Stage 2n is the segment before node n, and 2n + 1 is that node. The lists are by value. */
struct splitter {
    struct trace *trace;
    struct part live;
    bool *is_free;
    int *first_readers, *last_readers; /* their stages */
    int *stages;           /* that makes it: -1 for a source, and unused if it is free */
    int last_stage;        /* of what stays in the trace */
    struct excerpt passed; /* its outputs are what the head passes on */
};

static bool is_barrier(const struct node *node) {
    return node->op.primitive->control || node->op.primitive->effects & DRAWS;
}

static bool is_live(const struct splitter *splitter, const struct node *node) {
    for (int o = 0; o < node->num_outputs; o++)
        if (splitter->live.wanted[node->first_output + o]) return true;
    return must_run(node);
}

static void note_readers(const struct splitter *splitter, int value, int first, int last) {
    if (first < splitter->first_readers[value]) splitter->first_readers[value] = first;
    if (last > splitter->last_readers[value]) splitter->last_readers[value] = last;
}

static void need_results(const struct trace *trace, bool *needed) {
    for (int o = 0; o < trace->num_outputs; o++) needed[trace->outputs[o]] = true;
    for (int i = 0; i < trace->num_variables; i++) needed[trace->variables[i].last] = true;
}

static void find_stages(const struct splitter *splitter) {
    const struct graph *graph = &splitter->trace->graph;
    need_results(splitter->trace, splitter->live.needed);
    for (int value = 0; value < graph->num_values; value++) {
        splitter->stages[value] = -1;
        splitter->first_readers[value] = INT_MAX;
        if (splitter->live.needed[value])
            note_readers(splitter, value, splitter->last_stage, splitter->last_stage);
    }
    part_mark(&splitter->live, NULL);
    for (int n = graph->num_nodes - 1; n >= 0; n--) {
        const struct node *node = &graph->nodes[n];
        int first = INT_MAX, last = 0, made = node->first_output;
        if (!is_live(splitter, node)) continue;
        for (int value = made; value < made + node->num_outputs; value++)
            if (splitter->first_readers[value] < first) first = splitter->first_readers[value];
        if (is_barrier(node))
            first = last = 2 * n + 1;
        else if (splitter->is_free[made])
            last = splitter->last_readers[made];
        else
            first = last = first - first % 2;
        for (int o = 0; o < node->num_outputs; o++) splitter->stages[made + o] = first;
        for (int i = 0; i < node->num_inputs; i++)
            if (splitter->live.needed[node->inputs[i]])
                note_readers(splitter, node->inputs[i], first, last);
    }
}

/* Marks the values from before this stage that its needed values are computed from. */
static bool *find_imports(const struct splitter *splitter, const struct part *part, int stage) {
    int count = splitter->trace->graph.num_values;
    bool *imported = SCOPE_NEW(bool, count);
    if (!imported) return NULL;
    for (int value = 0; value < count; value++)
        imported[value] = !splitter->is_free[value] && splitter->stages[value] < stage;
    part_mark(part, imported);
    for (int value = 0; value < count; value++) imported[value] &= part->needed[value];
    return imported;
}

/* Runs in a scope of its own, so that only the segment's outputs stay. */
static bool apply_segment(const struct splitter *splitter, const struct part *head, int stage) {
    int count = splitter->trace->graph.num_values;
    struct excerpt segment;
    struct part part;
    if (!excerpt_begin(&segment, splitter->trace) || !part_begin_of(&part, splitter->trace))
        return false;
    segment.drops_calls = part.drops_calls = true;
    for (int value = 0; value < count; value++) {
        part.needed[value] = splitter->stages[value] == stage && !splitter->is_free[value] &&
                             splitter->last_readers[value] > stage;
        if (part.needed[value]) excerpt_output(&segment, value);
    }
    if (segment.num_outputs == 0) return true;

    const bool *imported = find_imports(splitter, &part, stage);
    ivyc_tensor **inputs = imported ? SCOPE_NEW(ivyc_tensor *, count) : NULL;
    if (!inputs) return false;
    for (int value = 0; value < count; value++) {
        if (!imported[value]) continue;
        inputs[segment.num_inputs] = head->values[value];
        excerpt_input(&segment, value, SHARED);
    }
    ivyc_tensor **outputs =
        apply_as_node(OP(&apart_primitive, &(struct nested){{excerpt_body(&segment)}}), inputs);
    for (int o = 0; outputs && o < segment.num_outputs; o++)
        head->values[segment.outputs[o]] = hand_over(outputs[o]);
    return outputs != NULL;
}

/* Its inputs are there by now, except for free ones. */
static bool apply_barrier(const struct splitter *splitter, const struct part *head,
                          const struct node *node) {
    const struct graph *graph = &splitter->trace->graph;
    const bool *wanted = &splitter->live.wanted[node->first_output];
    memset(head->needed, 0, (size_t)graph->num_values);
    mark_inputs(graph, node, BY_VALUE, wanted, head->needed);
    return part_apply(head) && part_apply_node(head, node, wanted);
}

static bool fill_head(const struct splitter *splitter) {
    const struct trace *trace = splitter->trace;
    struct part head;
    bool going = part_begin_of(&head, trace);
    head.drops_calls = true;
    for (int i = 0; i < trace->num_inputs + trace->num_variables && going; i++) {
        int value = i < trace->num_inputs ? trace->inputs[i].value
                                          : trace->variables[i - trace->num_inputs].first;
        going = (head.values[value] = trace_input(trace->graph.values[value], SHARED));
    }
    for (int n = 0; n < trace->graph.num_nodes && going; n++) {
        const struct node *node = &trace->graph.nodes[n];
        going = !is_barrier(node) || !is_live(splitter, node) ||
                (STATUS_CALL0(status_of(apply_segment(splitter, &head, 2 * n))) == IVYC_OK &&
                 apply_barrier(splitter, &head, node));
    }
    for (int o = 0; o < splitter->passed.num_outputs && going; o++)
        going = trace_output(head.values[splitter->passed.outputs[o]]);
    return going;
}

/* The head may use up an input, so it passes on any that the rest reads. */
static bool list_passed(struct splitter *splitter) {
    const struct trace *trace = splitter->trace;
    struct part rest;
    if (!excerpt_begin(&splitter->passed, trace) || !part_begin_of(&rest, trace)) return false;
    rest.drops_calls = true;
    need_results(trace, rest.needed);
    bool *imported = find_imports(splitter, &rest, splitter->last_stage);
    if (!imported) return false;
    for (int i = 0; i < trace->num_variables; i++) imported[trace->variables[i].first] = false;
    for (int value = 0; value < trace->graph.num_values; value++)
        if (imported[value]) excerpt_output(&splitter->passed, value);
    return true;
}

static bool keep_the_rest(const struct splitter *splitter) {
    struct trace *trace = splitter->trace;
    struct graph *graph = &trace->graph;
    int kept = 0;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct node *node = &graph->nodes[n];
        if (!is_barrier(node) && (splitter->is_free[node->first_output] ||
                                  splitter->stages[node->first_output] == splitter->last_stage))
            graph->nodes[kept++] = *node;
    }
    graph->num_nodes = kept;
    for (int i = 0; i < trace->num_inputs; i++) trace->inputs[i].same_as = -1;
    for (int o = 0; o < splitter->passed.num_outputs; o++)
        if (!list_as_input(trace, splitter->passed.outputs[o], SHARED)) return false;
    return simplify(trace);
}

static bool split(struct program *program) {
    struct trace *trace = &program->expanded;
    int count = trace->graph.num_values;
    struct splitter splitter = {.trace = trace,
                                .is_free = find_free_values(trace),
                                .first_readers = SCOPE_NEW(int, count),
                                .last_readers = SCOPE_NEW(int, count),
                                .stages = SCOPE_NEW(int, count),
                                .last_stage = 2 * trace->graph.num_nodes};
    if (!splitter.is_free || !splitter.first_readers || !splitter.last_readers ||
        !splitter.stages || !part_begin_of(&splitter.live, trace))
        return false;
    find_stages(&splitter);
    const struct body *head = list_passed(&splitter) ? BUILD_BODY(fill_head(&splitter)) : NULL;
    /* Exported code is for small machines, where checkpoints are worth the steps that they cost. */
    if (head && !program->portable) head = with_shared_forward_passes(head);
    return (program->head = body_hold(head)) && keep_the_rest(&splitter);
}

bool split_off_head(struct build *build) {
    int barriers = 0;
    bool has_control = false;
    for (int n = 0; n < build->graph->num_nodes; n++) {
        barriers += is_barrier(&build->graph->nodes[n]);
        has_control |= build->graph->nodes[n].op.primitive->control != NULL;
    }
    if (has_control && barriers > MOST_BARRIERS)
        return give_up(build, "it has more than %d loops, branches, external calls and draws",
                       MOST_BARRIERS);
    return !has_control || STATUS_CALL0(status_of(split(build->program))) == IVYC_OK;
}
