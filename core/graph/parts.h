/* Applying a part of a graph: only what some of its values need, given some others. */
#ifndef CORE_PARTS_H
#define CORE_PARTS_H

#include "core/graph/dependence.h"

/* Its lists are by value or by node of the graph, and belong to the scope that made it. */
struct part {
    const struct trace *trace;
    ivyc_tensor **values; /* those that are given, and later those that were computed; else NULL */
    bool *needed;
    bool *skips; /* by node: an external call or a draw that is left out if nothing needs it */
};

/* With no value given or needed, and no node skipped. */
bool part_begin_of(struct part *part, const struct trace *trace);

/* Gives it the trace's inputs, of which those that it will not need may be NULL. */
void part_give_inputs(const struct part *part, ivyc_tensor *const *inputs);

/* Marks what the needed values depend on, as far back as those that `stops` marks. */
void part_mark(const struct part *part, const bool *stops);

/* Computes the needed values from the given ones, inside a trace. */
bool part_apply(const struct part *part);

/* Applies one node, whose inputs have values or are constants. */
bool part_apply_node(const struct part *part, const struct node *node);

/* A value that is given, computed or constant. */
static inline ivyc_tensor *part_value(const struct part *part, int value) {
    return part->values[value] ? part->values[value] : part->trace->graph.values[value];
}

/* The body with no work that its outputs do not need, not even inside its loops and branches. */
const struct body *pruned(const struct body *body);

/* Applies a control primitive without the work for outputs that are not wanted. Those may become
 * NULL. The others are new handles of the right shapes, types and backends. */
bool apply_narrowed(const struct op *op, ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor **outputs, int num_outputs, const bool *wanted);

/* A copy of a control primitive's parameters, in the scope, whose bodies may be replaced. */
struct nested *copy_parameters(const struct op *op);

/* Whether a node only says where elements are, or makes a constant that a kernel would not keep in
 * memory. Each part that needs such a node has a copy of it. `varies` marks the values that depend
 * on an input. */
bool is_free(const struct node *node, const uint64_t *varies);

/* By value: 1 if it depends on an input, a variable, a draw or an external call. */
uint64_t *find_varying(const struct trace *trace);

#endif
