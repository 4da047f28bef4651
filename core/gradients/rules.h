/* Gradient rules. They are written in ordinary functions, so they work on every backend, nest and
 * can be traced. */
#ifndef CORE_RULES_H
#define CORE_RULES_H

#include "core/graph/graph.h"

/* One recorded primitive, on the way back. */
struct step {
    const struct node *node;
    ivyc_tensor *const *values; /* of the tape; they hold data only as the rule's `reads` says */
    /* By each output; NULL for one that the loss does not use. They are freed after the step. */
    ivyc_tensor *const *grads;
    int64_t joined; /* a concatenation's length before the present input */
};

static inline const ivyc_tensor *input_of(const struct step *step, int i) {
    return step->values[step->node->inputs[i]];
}

static inline const ivyc_tensor *output_of(const struct step *step, int i) {
    return step->values[step->node->first_output + i];
}

enum reads {
    READS_SHAPES = 0,
    READS_INPUTS = 1,
    READS_OUTPUTS = 2,
    READS_BOTH = 3,
    READS_INDICES = 4
};

struct rule {
    /* The gradient by one input. It may have a shape that the input broadcasts to. */
    const ivyc_tensor *(*gradient)(const struct step *step, int input);
    enum reads reads; /* what the tape must keep; READS_INDICES is the inputs that are not floats */
};

/* NULL where no gradient flows. */
const struct rule *rule_for(const struct op *op);

extern const struct rule elementwise_rules[IVYC_OP_COUNT];
extern const struct rule linalg_rules[PRIMITIVE_COUNT];

/* Whether it pays to work on the part alone, where the plain rule would work on the whole. */
enum { LEAST_LARGE_COUNT = 1024, SMALL_PARTS_IN_A_WHOLE = 8 };
static inline bool is_small_part(const ivyc_tensor *part, const ivyc_tensor *whole) {
    return whole->view.count >= LEAST_LARGE_COUNT &&
           part->view.count <= whole->view.count / SMALL_PARTS_IN_A_WHOLE;
}

/* `sum`, which may be NULL and is given up, plus the gradient of a view by its source. Adding in
 * place keeps n slices of one tensor from costing n copies of it. */
const ivyc_tensor *add_view_gradient(const struct step *step, ivyc_tensor *sum);

#endif
