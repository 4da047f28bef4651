/* Reverse mode for bodies and single nodes. Throughout, a derivative that is NULL is zero. */
#ifndef CORE_REVERSE_H
#define CORE_REVERSE_H

#include "core/graph/parts.h"

/* Where the derivatives of a body's scalars lie. NULL only on failure. */
static inline struct backend *home_of(const struct body *body) {
    return body->backend ? body->backend : current_backend();
}

/* A handle like the tangents and cotangents of a value. Those of a scalar are tensors at `home`. */
ivyc_tensor *derivative_like(const ivyc_tensor *value, struct backend *home);

/* x in that form. x may be NULL for zeros, or need broadcasting, casting or moving. */
ivyc_tensor *as_derivative(const ivyc_tensor *x, const ivyc_tensor *value, struct backend *home);

/* The lists that a gradient is computed from and into. */
struct pull {
    ivyc_tensor *const *inputs;
    const bool *wanted; /* by input */
    ivyc_tensor **sums; /* by input: what its gradient is added to, and then the result */
    ivyc_tensor **outputs, **cotangents;
};

/* With every sum, output and cotangent NULL. */
bool pull_begin(struct pull *pull, ivyc_tensor *const *inputs, const bool *wanted, int num_inputs,
                int num_outputs);

/* Applies the body, and then its gradient. */
bool pull_through_body(const struct pull *pull, const struct body *body);

/* The same as a body. It takes the original's inputs, and then a cotangent for each output that is
 * seeded. It gives the original's outputs, and then a gradient for each input that is wanted. */
const struct body *gradient_body(const struct body *body, const bool *wanted, const bool *seeded);

/* Applies one node's gradient rule. The outputs are given. */
bool pull_through_node(const struct pull *pull, const struct node *node, bool is_higher_order);

/* That rule as a body. It takes the node's inputs, its outputs, and a cotangent for each output, of
 * which it uses those that are `seeded`. It gives a gradient for each input. */
const struct body *rule_as_body(const struct body *owner, const struct node *node,
                                const bool *wanted, const bool *seeded);

/* The body with its external calls made only where their outputs are needed, to run it again. */
const struct body *for_recomputing(const struct body *body);

#endif
