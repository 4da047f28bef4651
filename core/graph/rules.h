/* What gradient rules and batching rules work with. A cotangent is the gradient of the loss by a
 * node's output, and a rule turns the cotangents into gradients by the node's inputs. Rules are
 * written in ordinary functions, so they work on every backend, nest and can be traced. */
#ifndef CORE_RULES_H
#define CORE_RULES_H

#include "core/graph/graph.h"

/* One recorded primitive, on the way back. */
struct backward_step {
    const struct node *node;
    ivyc_tensor *const *values; /* of the tape; they hold data only as the record's `reads` says */
    /* By output; NULL for one that the loss does not use. They are freed after the step. */
    ivyc_tensor *const *cotangents;
    ivyc_tensor **sums;   /* by value of the tape: its gradient so far, or NULL */
    bool is_higher_order; /* the loss was itself computed with a gradient */
    /* Adds to an input's sum. The gradient may have a shape that the input broadcasts to. */
    bool (*add)(const struct backward_step *step, int input, const ivyc_tensor *gradient);
};

static inline const ivyc_tensor *input_of(const struct backward_step *step, int i) {
    return step->values[step->node->inputs[i]];
}

static inline const ivyc_tensor *output_of(const struct backward_step *step, int i) {
    return step->values[step->node->first_output + i];
}

static inline const ivyc_settings *step_settings(const struct backward_step *step) {
    return settings_of(&step->node->op);
}

static inline bool wants_gradient(const struct backward_step *step, int input) {
    return input_of(step, input)->flags & TENSOR_TRACKED;
}

/* Gives an input its gradient, which is evaluated only if it is wanted. False on failure. */
#define GIVE(step, input, gradient)                                                                \
    (!wants_gradient(step, input) || (step)->add(step, input, gradient))

/* For a rule that adds to an input's sum by itself. The old sum lasts until the step ends. */
static inline ivyc_tensor *sum_so_far(const struct backward_step *step, int input) {
    return step->sums[step->node->inputs[input]];
}

static inline bool replace_sum(const struct backward_step *step, int input,
                               const ivyc_tensor *larger) {
    ivyc_tensor **sum = &step->sums[step->node->inputs[input]], *kept = hand_over(larger);
    if (!kept) return false;
    if (*sum) {
        scope_disown(*sum);
        scope_adopt(*sum);
    }
    *sum = kept;
    return true;
}

/* The examples of one ivyc_vmap. */
struct batch {
    int64_t size;            /* at least 1 */
    struct backend *backend; /* where a batch of scalars lies, as a tensor of their type */
    /* [size] bools, at least one of them true: the examples whose external calls are made. The
     * others are copies of one of those. NULL for all. */
    const ivyc_tensor *active;
    bool each_calls_out; /* an external call is made for each example, even if they all agree */
};

/* One node of a function of one example, to be applied to the batch. Rules run inside a trace. */
struct batching_step {
    const struct op *op;
    const struct batch *batch;
    const struct graph *graph;
    const struct node *node;
    ivyc_tensor *const *inputs;
    const bool *batched; /* by input: whether it has the batch on axis 0, or is shared */
    const ivyc_tensor **outputs;
    bool *outputs_batched; /* all true, unless the rule says otherwise */
};

/* Handles with the shapes and types that one example has. */
static inline const ivyc_tensor *example_input(const struct batching_step *step, int i) {
    return step->graph->values[step->node->inputs[i]];
}

static inline const ivyc_tensor *example_output(const struct batching_step *step, int i) {
    return step->graph->values[step->node->first_output + i];
}

#endif
