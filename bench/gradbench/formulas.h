/* Formulas that several models share. Like the library's calls, they pass NULL on. */
#ifndef GRADBENCH_FORMULAS_H
#define GRADBENCH_FORMULAS_H

#include "bench/workloads/shorthand.h"

static inline array total(array x) { return ivyc_reduce_sum(x, IVYC_ALL_AXES, false); }

static inline array sum_of_squares(array x) { return total(ivyc_square(x)); }

/* log(sum(exp(x))) over axis 0. Taking out the maximum keeps exp from overflowing. */
static inline array log_sum_exp(array x) {
    array top = ivyc_reduce_max(x, IVYC_INTS(0), false);
    return add(top, ivyc_log(ivyc_reduce_sum(ivyc_exp(sub(x, top)), IVYC_INTS(0), false)));
}

/* The gradient by each input of an f that gives one number, in reverse mode. */
static inline ivyc_status reverse_gradient(ivyc_function f, const array *inputs, array *grads) {
    return ivyc_vjp(f, inputs, IVYC_LIST(ivyc_scalar(1)), NULL, grads);
}

#endif
