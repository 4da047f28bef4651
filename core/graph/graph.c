#include "core/graph/graph.h"

#include <stdlib.h>
#include <string.h>

/* Where the id is in the hash table, or where it would go. */
static int *place_for(const struct graph *graph, uint64_t id) {
    size_t mask = (size_t)graph->place_capacity - 1;
    size_t at = (size_t)(id * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (graph->places[at] && graph->values[graph->places[at] - 1]->id != id)
        at = (at + 1) & mask;
    return &graph->places[at];
}

int graph_find(const struct graph *graph, uint64_t id) {
    return graph->places ? *place_for(graph, id) - 1 : -1;
}

static bool make_room_for_value(struct graph *graph) {
    if (!grow_items(&graph->values, graph->num_values, &graph->value_capacity,
                    sizeof(ivyc_tensor *)))
        return false;
    if (graph->num_values < graph->place_capacity / 2) return true;
    if (graph->place_capacity > 1 << 28)
        return FAIL_FALSE(IVYC_ERROR_MEMORY, "the graph has more than 2^28 values");
    int capacity = graph->place_capacity ? 2 * graph->place_capacity : 128;
    int *places = scratch_allocate((size_t)capacity * sizeof *places);
    if (!places) return false;
    scratch_release(graph->places);
    graph->places = memset(places, 0, (size_t)capacity * sizeof *places);
    graph->place_capacity = capacity;
    for (int i = 0; i < graph->num_values; i++) *place_for(graph, graph->values[i]->id) = i + 1;
    return true;
}

int graph_add_value(struct graph *graph, const ivyc_tensor *x, bool with_storage) {
    ivyc_tensor *snapshot = make_room_for_value(graph) ? tensor_snapshot(x, with_storage) : NULL;
    if (!snapshot) return -1;
    graph->values[graph->num_values++] = snapshot;
    *place_for(graph, x->id) = graph->num_values;
    return graph->num_values - 1;
}

bool graph_add_node(struct graph *graph, const struct op *op, int *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs, bool with_storage) {
    void *parameters = arena_allocate(&graph->arena, op->size);
    if (!parameters || !GROW(graph->nodes, graph->num_nodes, graph->node_capacity)) return false;
    if (op->size > 0) memcpy(parameters, op->parameters, op->size);
    struct node node = {
        {op->primitive, parameters, op->size}, inputs, num_inputs, graph->num_values, num_outputs};
    for (int i = 0; i < num_outputs; i++)
        if (graph_add_value(graph, outputs[i], with_storage) < 0) return false;
    graph->nodes[graph->num_nodes++] = node;
    return true;
}

void graph_free(struct graph *graph) {
    for (int i = 0; i < graph->num_values; i++) ivyc_free(graph->values[i]);
    arena_free(&graph->arena);
    scratch_release(graph->places);
    free(graph->values);
    free(graph->nodes);
    *graph = (struct graph){0};
}
