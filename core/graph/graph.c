#include "core/graph/graph.h"

#include "core/graph/body.h"
#include "core/graph/nan_check.h"

#include <stdlib.h>
#include <string.h>

/* A loop or a recursion that never ends meets these before it has used up memory or the stack. */
enum { MOST_NODES = 1 << 21, DEEPEST_NESTING = 64 };

bool graph_open(void) {
    if (this_thread.open_graphs == DEEPEST_NESTING)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "transforms, gradients and traces are nested over the limit of %d deep",
                          DEEPEST_NESTING);
    if (!nesting_enter()) return false;
    this_thread.open_graphs++;
    return true;
}

int graph_add_value(struct graph *graph, const ivyc_tensor *x, bool with_storage) {
    int place = graph->num_values;
    if (!grow_items(&graph->values, place, &graph->value_capacity, sizeof(ivyc_tensor *)) ||
        !(graph->values[place] = tensor_snapshot(x, with_storage)))
        return -1;
    if (id_index_cover(&graph->index, graph->values, place + 1)) return graph->num_values++;
    tensor_free(graph->values[place]);
    return -1;
}

static bool hold_bodies(struct graph *graph, const struct op *op) {
    for (int i = 0; i < 2 && body_of(op, i); i++) {
        if (!grow_items(&graph->bodies, graph->num_bodies, &graph->body_capacity,
                        sizeof(struct storage *)))
            return false;
        graph->bodies[graph->num_bodies++] = storage_retain(body_of(op, i)->owner);
    }
    return true;
}

bool graph_add_node(struct graph *graph, const struct op *op, int *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs, bool with_storage) {
    if (graph->num_nodes == MOST_NODES)
        return FAIL_FALSE(
            IVYC_ERROR_MEMORY,
            "one gradient or trace is over the limit of %d operations; split the work", MOST_NODES);
    void *parameters = arena_allocate(&graph->arena, op->size);
    if (!parameters || !GROW(graph->nodes, graph->num_nodes, graph->node_capacity)) return false;
    if (op->size > 0) memcpy(parameters, op->parameters, op->size);
    struct node node = {{op->primitive, parameters, op->size},
                        inputs,
                        num_inputs,
                        graph->num_values,
                        num_outputs,
                        {0}};
    if (UNLIKELY(switches.check_nan)) node.blame = present_blame();
    node.blame.drops_zeros = this_thread.blame.drops_zeros;
    if (UNLIKELY(op->primitive->control) && !hold_bodies(graph, op)) return false;
    for (int i = 0; i < num_outputs; i++)
        if (graph_add_value(graph, outputs[i], with_storage) < 0) return false;
    graph->nodes[graph->num_nodes++] = node;
    return true;
}

void graph_free(struct graph *graph) {
    for (int i = 0; i < graph->num_values; i++) ivyc_free(graph->values[i]);
    for (int i = 0; i < graph->num_bodies; i++) storage_release(graph->bodies[i]);
    free(graph->bodies);
    arena_free(&graph->arena);
    id_index_free(&graph->index);
    free(graph->values);
    free(graph->nodes);
    *graph = (struct graph){0};
}
