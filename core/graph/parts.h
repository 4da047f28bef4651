/* Applying a part of a graph: only what some of its values need, given some others. */
#ifndef CORE_PARTS_H
#define CORE_PARTS_H

#include "core/graph/dependence.h"

/* Its lists are by value of the graph, and belong to the scope that made it. */
struct part {
    const struct trace *trace;
    ivyc_tensor **values; /* those that are given, and later those that were computed; else NULL */
    bool *needed;
    bool *wanted;     /* the needed values that a node must compute */
    bool drops_calls; /* an external call or a draw is left out if nothing needs it */
};

/* With no value given or needed. */
bool part_begin_of(struct part *part, const struct trace *trace);

/* Gives it the trace's inputs, of which those that it will not need may be NULL. */
void part_give_inputs(const struct part *part, ivyc_tensor *const *inputs);

/* Marks the trace's outputs as needed. */
void part_need_outputs(const struct part *part);

/* Marks what the needed values depend on, as far back as those that `stops` marks. If that is NULL,
 * it stops at the given values. */
void part_mark(const struct part *part, const bool *stops);

/* Applies one node, whose inputs have values or are constants. A node that owns bodies leaves out
 * the work for outputs that are not wanted, unless `wanted` is NULL. */
bool part_apply_node(const struct part *part, const struct node *node, const bool *wanted);

/* Computes the needed values from the given ones, inside a trace. */
bool part_apply(const struct part *part);

/* A value that is given, computed or constant. */
static inline ivyc_tensor *part_value(const struct part *part, int value) {
    return part->values[value] ? part->values[value] : part->trace->graph.values[value];
}

/* The values of a graph that are to be the inputs and outputs of a new body. */
struct excerpt {
    const struct trace *trace;
    struct traced_input *inputs;
    int *outputs;
    int num_inputs, num_outputs;
    bool conditional, is_step, drops_calls;
};

/* With no inputs or outputs, and room for the trace's own and for each of its values. */
bool excerpt_begin(struct excerpt *excerpt, const struct trace *trace);

static inline struct traced_input *excerpt_input(struct excerpt *excerpt, int value,
                                                 enum role role) {
    excerpt->inputs[excerpt->num_inputs] = (struct traced_input){.value = value, .role = role};
    return &excerpt->inputs[excerpt->num_inputs++];
}

static inline void excerpt_output(struct excerpt *excerpt, int value) {
    excerpt->outputs[excerpt->num_outputs++] = value;
}

const struct body *excerpt_body(const struct excerpt *excerpt);

/* The body with no work that its outputs do not need, not even inside its loops and branches. */
const struct body *pruned(const struct body *body);

/* Applies a control primitive without the work for outputs that are not wanted. Those may become
 * NULL. The others are new handles of the right shapes, types and backends. */
bool apply_narrowed(const struct op *op, ivyc_tensor *const *inputs, int num_inputs,
                    ivyc_tensor **outputs, int num_outputs, const bool *wanted);

/* A copy of a control primitive's parameters, in the scope, whose bodies may be replaced. */
struct nested *copy_parameters(const struct op *op);

/* A body that has only this node, or if `composes` is set the composed form of its primitive. */
const struct body *body_of_node(const struct graph *graph, const struct node *node, bool composes);

/* By value: whether it costs nothing to make again wherever it is used. It is a view, or a constant
 * that a kernel would not keep in memory. */
bool *find_free_values(const struct trace *trace);

/* Whether a gradient had better keep a node's outputs than compute them again. */
bool is_worth_keeping(const struct node *node);

#endif
