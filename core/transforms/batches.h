/* Applying a body that is written for one example to a batch. */
#ifndef CORE_BATCHES_H
#define CORE_BATCHES_H

#include "core/graph/parts.h"
#include "core/graph/rules.h"

/* Values that each either have the batch on axis 0, or are shared by all the examples. */
struct batched_list {
    ivyc_tensor **values;
    bool *batched;
};

static inline bool new_batched_list(struct batched_list *list, int count) {
    *list = (struct batched_list){SCOPE_NEW(ivyc_tensor *, count), SCOPE_NEW(bool, count)};
    return list->values && list->batched;
}

/* Inside a trace. */
bool apply_batched(const struct body *body, const struct batch *batch, ivyc_tensor *const *inputs,
                   const bool *batched, const struct batched_list *outputs);

/* The same as a body, all of whose outputs have the batch. If the batch has a list of active
 * examples, that is one more input, and the others need not be copies of an active one. */
const struct body *batched_body(const struct body *body, const struct batch *batch,
                                const bool *batched);

/* For each example, its part of a if its condition holds, and else of b. */
ivyc_tensor *chosen_by_example(const ivyc_tensor *conditions, const ivyc_tensor *a,
                               const ivyc_tensor *b);

/* x with a copy of the first active example in the place of each that is not active. Work on such a
 * copy is as safe as on the original, and its gradient goes nowhere. */
ivyc_tensor *with_copies(const ivyc_tensor *active, const ivyc_tensor *x);

#endif
