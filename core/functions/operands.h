/* Bringing operands to one type and backend. Each function gives back its operand where there is
 * nothing to do, and gives NULL or false for NULL. */
#ifndef CORE_OPERANDS_H
#define CORE_OPERANDS_H

#include "core/graph/trace.h"

/* The types that a function takes. NEEDS_REAL turns integers and bools into the default float. */
enum needs { NEEDS_STORAGE, NEEDS_COMPUTING, NEEDS_NUMBERS, NEEDS_REAL };

/* The backend of the operands that have one, or NULL if all are scalars. Refuses a mix. */
bool common_backend(const ivyc_tensor *const *xs, int count, struct backend **backend);

/* The type that operands promote to on `backend`, which is NULL only to keep scalars as scalars. 0
 * on failure. */
ivyc_dtype promotion_on(const struct backend *backend, const ivyc_tensor *const *xs, int count,
                        enum needs needs);

/* The type in which the running call does arithmetic on `dtype`. For a 16-bit float it is float32,
 * and the call will then round its float32 results to 16 bits. */
static inline ivyc_dtype begin_working_in(ivyc_dtype dtype) {
    if (!is_half(dtype)) return dtype;
    round_results_to(dtype);
    return IVYC_FLOAT32;
}

/* Converts operands in place to their promoted type on `backend`. Unless `needs` is NEEDS_STORAGE,
 * that goes through begin_working_in. */
bool promote_on(struct backend *backend, const ivyc_tensor **xs, int count, enum needs needs);

/* The same on their common backend, or else on the current one. */
bool promote(const ivyc_tensor **xs, int count, enum needs needs);

/* promote, for one operand. */
const ivyc_tensor *promoted(const ivyc_tensor *x, enum needs needs);

/* x, or for a scalar a tensor of the default float, int64 or bool on the current backend. */
static inline const ivyc_tensor *as_tensor(const ivyc_tensor *x) {
    return x && is_scalar(x) ? promoted(x, NEEDS_STORAGE) : x;
}

/* x in this type. A scalar moves to `backend`; any other tensor must be there already. */
const ivyc_tensor *convert(const ivyc_tensor *x, struct backend *backend, ivyc_dtype dtype);

static inline const ivyc_tensor *cast_to(const ivyc_tensor *x, ivyc_dtype dtype) {
    return x ? convert(x, x->backend, dtype) : NULL;
}

/* x in float32 if it has 16-bit floats, and otherwise x, which may be IVYC_NONE. */
static inline const ivyc_tensor *widened(const ivyc_tensor *x) {
    return x && is_half(dtype_of(x)) ? cast_to(x, IVYC_FLOAT32) : x;
}

static inline const ivyc_tensor *conform(const ivyc_tensor *x, const ivyc_tensor *model) {
    return model ? convert(x, model->backend, dtype_of(model)) : NULL;
}

const ivyc_tensor *transfer_to(const ivyc_tensor *x, struct backend *backend);

/* The copy slot, which also casts. */
extern const struct primitive copy_primitive;

/* A new dense tensor with x's values in this type. Unlike convert, it counts as the call's work. */
ivyc_tensor *copy_as(const ivyc_tensor *x, ivyc_dtype dtype);

/* A new dense copy that counts as adaptation. */
const ivyc_tensor *adapted_copy(const ivyc_tensor *x);

static inline const ivyc_tensor *made_dense(const ivyc_tensor *x) {
    return !x || x->view.dense ? x : adapted_copy(x);
}

/* The type for working that float32 would round too soon. */
static inline ivyc_dtype widest_float(const struct backend *backend) {
    return backend && backend->plugin.lacks_float64 ? IVYC_FLOAT32 : IVYC_FLOAT64;
}

static inline bool can_widen(const ivyc_tensor *x) {
    return dtype_of(x) != widest_float(x->backend);
}

/* a / b even under fast math, for a divisor that may be subnormal or must cancel exactly. */
const ivyc_tensor *true_quotient(const ivyc_tensor *a, const ivyc_tensor *b);

/* Short forms for formulas. */
static inline ivyc_tensor *scaled(const ivyc_tensor *x, double factor) {
    return ivyc_mul(x, ivyc_scalar(factor));
}

static inline ivyc_tensor *only_where(const ivyc_tensor *condition, const ivyc_tensor *x) {
    return ivyc_where(condition, x, ivyc_scalar_int(0));
}

static inline ivyc_tensor *zero_where(const ivyc_tensor *condition, const ivyc_tensor *x) {
    return ivyc_where(condition, ivyc_scalar_int(0), x);
}

#endif
