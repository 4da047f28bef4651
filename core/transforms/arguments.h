/* What the public transforms share: checking their arguments, and handing over their results. */
#ifndef CORE_ARGUMENTS_H
#define CORE_ARGUMENTS_H

#include "core/graph/body.h"

#include <ivyc/transforms.h>

/* `name` is the parameter's, for the message. */
bool check_function(ivyc_function f, const char *name);

/* Refuses a caller's list that is NULL, or has a tensor that cannot be used. */
bool check_tensors(ivyc_tensor *const *list, int count, const char *name, bool takes_none);

/* By input: whether a caller's list has it. NULL for an index that is repeated or out of range. */
bool *listed_inputs(ivyc_ints list, int num_inputs, const char *name);

/* A caller's condition, as one bool of rank 0. */
ivyc_tensor *as_condition(const ivyc_tensor *x, const char *name);

/* Whether x is a scalar that can take the model's type without losing its kind. */
static inline bool adapts_to(const ivyc_tensor *x, const ivyc_tensor *model) {
    return is_scalar(x) && dtype_facts[dtype_of(x)].kind <= dtype_facts[dtype_of(model)].kind;
}

/* Whether two tensors have one shape, type and backend. */
static inline bool are_alike(const ivyc_tensor *a, const ivyc_tensor *b) {
    return a->backend == b->backend && dtype_of(a) == dtype_of(b) &&
           same_ints(shape_of(a), shape_of(b));
}

/* Fails for two tensors that should have been alike. The message is "`subject` has shape (2)
 * `here`, but shape (3) `there`", or the same for their types or backends. */
bool refuse_difference(const char *subject, int index, const ivyc_tensor *x, const char *here,
                       const ivyc_tensor *other, const char *there);

/* One of a caller's arrays of results, which may be NULL, and what is to go there. */
struct result_list {
    ivyc_tensor **places;
    int count;
    ivyc_tensor *const *values;
};

enum { MOST_RESULT_LISTS = 3 };

/* All that a transform gives its caller. */
struct outcome {
    ivyc_tensor *const *inputs; /* the caller's array, which a failure leaves as it is */
    int num_inputs;
    struct result_list lists[MOST_RESULT_LISTS];
    ivyc_tensor **variables, **new_values;
    int num_assigned;
};

/* For a transform whose first results are f's outputs. */
#define OUTCOME(f, given, results)                                                                 \
    {                                                                                              \
        .inputs = (given), .num_inputs = (f).num_inputs, .lists = {                                \
            {(results), (f).num_outputs, NULL}                                                     \
        }                                                                                          \
    }

/* Sets outputs `first` to `end` - 1 to stacks of none of the body's, which are not scalars. */
bool give_empty_stacks(const struct body *body, int first, int end, ivyc_tensor **outputs);

/* The whole body of a public transform. `work` fills the outcome, and gives false on failure. */
#define TRANSFORM_CALL(outcome, work) (call_begin(__func__), end_transform(outcome, work))
ivyc_status end_transform(struct outcome *outcome, bool succeeded);

#endif
