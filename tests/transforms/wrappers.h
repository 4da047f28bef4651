/* Functions made from other functions. Most come in pairs that must agree: one uses a transform,
 * and the other uses a loop or a branch in C. They all take as many inputs as the inner one. */
#ifndef TESTS_TRANSFORMS_WRAPPERS_H
#define TESTS_TRANSFORMS_WRAPPERS_H

#include "tests/transforms/subject.h"

/* It must outlast the function that is made from it. */
struct wrapper {
    const struct subject *subject;
    ivyc_function inner;
    unsigned batched; /* the inputs that have an axis of examples, or of steps */
    bool reverse;
    int64_t checkpoint_every;
};

/* Each gives the inner function's outputs for all the examples. */
ivyc_function vmapped(struct wrapper *w);
ivyc_function looped(struct wrapper *w);

/* Each gives a carried number, and then the inner function's outputs at every step. If the subject
 * is differentiable, that number depends on the outputs, and nudges the next step's operands. */
ivyc_function scanned(struct wrapper *w);
ivyc_function unrolled(struct wrapper *w);

/* Each gives zeros for the example whose number is SKIPPED_EXAMPLE, and otherwise runs the inner
 * function, which must be the subject's. */
enum { SKIPPED_EXAMPLE = 1 };
ivyc_function skipping_by_cond(struct wrapper *w);
ivyc_function skipping_in_c(struct wrapper *w);

/* Gives a loss that depends on every float output, and its gradient by each input, or 0 if the
 * input is not a float tensor. */
ivyc_function with_gradients(struct wrapper *w);

/* Gives each output's tangent, or the output itself if it has none. */
ivyc_function with_tangents(struct wrapper *w);

#endif
