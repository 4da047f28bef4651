#include "core/graph/tape.h"

#include "core/graph/dependence.h"

static inline bool tracks_any(const struct tape *tape, const ivyc_tensor *const *xs, int count) {
    for (int i = 0; i < count; i++) {
        const ivyc_tensor *value = present_value(xs[i]);
        int place = value ? graph_find(&tape->graph, value->id) : -1;
        if (place >= 0 && tape->graph.values[place]->flags & TENSOR_TRACKED) return true;
    }
    return false;
}

bool tapes_from_track(const struct tape *innermost, const ivyc_tensor *const *xs, int count) {
    for (const struct tape *tape = innermost; tape; tape = tape->outer)
        if (tracks_any(tape, xs, count)) return true;
    return false;
}

static int place_input(struct graph *graph, const ivyc_tensor *value, bool with_storage) {
    int place = graph_find(graph, value->id);
    if (place < 0) return graph_add_value(graph, value, with_storage);
    if (with_storage && value->storage && !graph->values[place]->storage)
        tensor_alias(graph->values[place], value);
    return place;
}

/* For the newest node, which owns bodies. */
static bool reaches_output(const struct graph *graph, int output) {
    const struct node *node = &graph->nodes[graph->num_nodes - 1];
    for (int i = 0; i < node->num_inputs; i++)
        if (graph->values[node->inputs[i]]->flags & TENSOR_TRACKED &&
            node_dependence(graph, node, output, i) & BY_GRADIENT)
            return true;
    return false;
}

bool tapes_record(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                  ivyc_tensor *const *outputs, int num_outputs) {
    enum reads reads = op->primitive->reads;
    bool is_control = op->primitive->control;
    if (op->primitive->gradient == zero_gradient ||
        (!is_control && !is_float(dtype_of(outputs[0]))))
        return true;
    for (struct tape *tape = this_thread.tape; tape; tape = tape->outer) {
        if (!tracks_any(tape, inputs, num_inputs)) continue;

        struct graph *graph = &tape->graph;
        int *places = ARENA_NEW(&graph->arena, int, num_inputs);
        if (!places) return false;
        for (int i = 0; i < num_inputs; i++) {
            bool read =
                reads & READS_INPUTS || (reads & READS_INDICES && !is_float(dtype_of(inputs[i])));
            if ((places[i] = place_input(graph, present_value(inputs[i]), read)) < 0) return false;
        }
        if (!graph_add_node(graph, op, places, num_inputs, outputs, num_outputs,
                            reads & READS_OUTPUTS))
            return false;
        ivyc_tensor *const *results = graph->values + graph->num_values - num_outputs;
        for (int i = 0; i < num_outputs; i++)
            if (is_control ? reaches_output(graph, i) : is_float(dtype_of(results[i])))
                results[i]->flags |= TENSOR_TRACKED;
    }
    return true;
}

void note_gradient(void) {
    for (struct tape *tape = this_thread.tape; tape; tape = tape->outer)
        tape->holds_gradient = true;
    if (this_thread.trace) this_thread.trace->holds_gradient = true;
}

bool tapes_watch(const ivyc_tensor *value) {
    for (const struct tape *tape = this_thread.tape; tape; tape = tape->outer) {
        int place = graph_find(&tape->graph, value->id);
        if (place >= 0 && place < tape->num_sources) return true;
    }
    return false;
}
