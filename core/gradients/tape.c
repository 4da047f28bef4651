#include "core/gradients/tape.h"

#include "core/gradients/rules.h"
#include "core/graph/trace.h"

static bool tracks(const struct tape *tape, const ivyc_tensor *value) {
    int place = graph_find(&tape->graph, value->id);
    return place >= 0 && tape->graph.values[place]->flags & TENSOR_TRACKED;
}

static int place_input(struct graph *graph, const ivyc_tensor *value, bool with_storage) {
    int place = graph_find(graph, value->id);
    if (place < 0) return graph_add_value(graph, value, with_storage);
    if (with_storage && value->storage && !graph->values[place]->storage)
        tensor_alias(graph->values[place], value);
    return place;
}

bool tapes_record(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                  ivyc_tensor *const *outputs, int num_outputs) {
    const struct rule *rule = rule_for(op);
    if (!rule || !is_float(dtype_of(outputs[0]))) return true;
    for (struct tape *tape = this_thread.tape; tape; tape = tape->outer) {
        bool tracked = false;
        for (int i = 0; i < num_inputs && !tracked; i++)
            tracked = tracks(tape, present_value(inputs[i]));
        if (!tracked) continue;

        struct graph *graph = &tape->graph;
        int *places = ARENA_NEW(&graph->arena, int, num_inputs);
        if (!places) return false;
        for (int i = 0; i < num_inputs; i++) {
            bool read = rule->reads & READS_INPUTS ||
                        (rule->reads & READS_INDICES && !is_float(dtype_of(inputs[i])));
            if ((places[i] = place_input(graph, present_value(inputs[i]), read)) < 0) return false;
        }
        if (!graph_add_node(graph, op, places, num_inputs, outputs, num_outputs,
                            rule->reads & READS_OUTPUTS))
            return false;
        for (int i = graph->num_values - num_outputs; i < graph->num_values; i++)
            if (is_float(dtype_of(graph->values[i]))) graph->values[i]->flags |= TENSOR_TRACKED;
    }
    return true;
}

bool tapes_watch(const ivyc_tensor *value) {
    for (const struct tape *tape = this_thread.tape; tape; tape = tape->outer) {
        int place = graph_find(&tape->graph, value->id);
        if (place >= 0 && place < tape->num_sources) return true;
    }
    return false;
}
