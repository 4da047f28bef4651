/* Forward mode. It has no rules of its own, but derives each node's from its gradient rule. */
#ifndef CORE_FORWARD_H
#define CORE_FORWARD_H

#include "core/transforms/reverse.h"

/* The lists of one body or node. A tangent that is NULL is zero. */
struct push {
    ivyc_tensor *const *inputs, *const *tangents;
    const bool *wanted; /* by output: whether its tangent is */
    ivyc_tensor **outputs, **output_tangents;
};

/* One node of a body. Its rule gives the outputs as well as their tangents. */
struct forward_step {
    const struct body *body;
    const struct node *node;
    struct push push;
};

/* Applies a body and its forward derivative, inside a trace. */
bool push_through_body(const struct push *push, const struct body *body);

/* The same as a body. It takes the original's inputs, and then a tangent for each that moves. It
 * gives the original's outputs, and then a tangent for each. */
const struct body *tangent_body(const struct body *body, const bool *moves);

#endif
