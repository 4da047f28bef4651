/* Short forms that let a formula read as one. Like the calls that they wrap, they pass NULL on. */
#ifndef BENCH_SHORTHAND_H
#define BENCH_SHORTHAND_H

#include <ivyc/ivyc.h>

typedef ivyc_tensor *array;

static inline array add(array a, array b) { return ivyc_add(a, b); }
static inline array sub(array a, array b) { return ivyc_sub(a, b); }
static inline array mul(array a, array b) { return ivyc_mul(a, b); }
static inline array divide(array a, array b) { return ivyc_div(a, b); }

static inline array plus(double number, array x) { return ivyc_add(ivyc_scalar(number), x); }
static inline array minus(double number, array x) { return ivyc_sub(ivyc_scalar(number), x); }
static inline array times(double number, array x) { return ivyc_mul(ivyc_scalar(number), x); }
static inline array over(double number, array x) { return ivyc_div(ivyc_scalar(number), x); }
static inline array at_least(double low, array x) { return ivyc_maximum(x, ivyc_scalar(low)); }
static inline array at_most(double high, array x) { return ivyc_minimum(x, ivyc_scalar(high)); }

/* Adds a term to a sum that starts as IVYC_NONE. */
static inline array accumulate(array sum, array term) {
    return sum == IVYC_NONE ? term : add(sum, term);
}

/* Ends the innermost scope but for its result, so that an eager run frees its temporaries early. */
static inline array leave(ivyc_scope scope, array result) {
    ivyc_escape(result);
    ivyc_scope_end(scope);
    return result;
}

/* What an ivyc_fn returns once it has set its outputs. */
static inline ivyc_status status_of(const array *outputs, int count) {
    for (int i = 0; i < count; i++)
        if (!outputs[i]) return ivyc_last_status();
    return IVYC_OK;
}

#endif
