/* A list of primitives in the order applied. A trace and a gradient tape are each one of these. */
#ifndef CORE_GRAPH_H
#define CORE_GRAPH_H

#include "core/graph/id_index.h"
#include "core/graph/primitive.h"
#include "core/runtime/arena.h"

struct node {
    struct op op;
    int *inputs; /* places in graph.values */
    int num_inputs;
    int first_output, num_outputs;
    struct blame blame;
};

struct graph {
    ivyc_tensor **values; /* snapshots that the graph owns, with storage only where it is needed */
    int num_values, value_capacity;
    struct node *nodes;
    int num_nodes, node_capacity;

    struct storage **bodies; /* a reference to each body of its nodes */
    int num_bodies, body_capacity;

    struct id_index index; /* of the values */
    struct arena arena;    /* holds the nodes' inputs and parameters */
};

/* Each graph_open that succeeds needs a graph_close, once the callback that it records returns. */
bool graph_open(void);
static inline void graph_close(void) {
    this_thread.open_graphs--;
    nesting_leave();
}

/* Makes what is applied next count as a node's own work. Gives the blame to restore afterwards. */
static inline struct blame blame_node(const struct node *node) {
    struct blame outer = this_thread.blame;
    if (UNLIKELY(node->blame.function)) this_thread.blame = node->blame;
    this_thread.blame.drops_zeros = node->blame.drops_zeros;
    return outer;
}

/* The place of the value with this id, or -1. */
static inline int graph_find(const struct graph *graph, uint64_t id) {
    return id_index_find(&graph->index, graph->values, id);
}

/* Adds a snapshot of x, which is not there yet. Gives its place, or -1 on failure. */
int graph_add_value(struct graph *graph, const ivyc_tensor *x, bool with_storage);

/* Adds a node and snapshots of its outputs. `inputs` comes from the graph's arena. */
bool graph_add_node(struct graph *graph, const struct op *op, int *inputs, int num_inputs,
                    ivyc_tensor *const *outputs, int num_outputs, bool with_storage);

void graph_free(struct graph *graph);

#endif
