/* Keeping sums of powers within the range of their type.
 *
 * A norm or a variance squares its terms, which can overflow or vanish although the result would
 * not. The cure is to measure the terms in a unit of their own size, and that costs more passes. So
 * an eager call on the host first takes the plain form, and keeps it if a look at the result shows
 * that nothing went wrong. A trace or a device cannot look, and always takes the careful form. */
#ifndef CORE_RANGES_H
#define CORE_RANGES_H

#include "core/graph/primitive.h"

/* Whether results computed from x can be looked at now, and at no cost. */
static inline bool can_inspect(const ivyc_tensor *x) {
    return !this_thread.trace && !device_of(x->backend);
}

/* Whether every element of the dense floats x is from `least` to `most`. False for a NaN, for NULL,
 * and where x cannot be inspected. The bounds are within the range of x's type. */
bool is_known_within(const ivyc_tensor *x, double least, double most);

static inline double largest_float(ivyc_dtype dtype) {
    return dtype == IVYC_FLOAT32 ? FLT_MAX : DBL_MAX;
}

/* A sum of powers is safe from 1 / this up to this. That leaves room for two derivatives. */
static inline double largest_safe_sum(ivyc_dtype dtype) {
    return dtype == IVYC_FLOAT32 ? 0x1p40 : 0x1p400;
}

static inline bool is_known_safe_sum(const ivyc_tensor *sum) {
    return sum && is_known_within(sum, 1 / largest_safe_sum(dtype_of(sum)),
                                  largest_safe_sum(dtype_of(sum)));
}

/* What to divide terms of about this size by, before they are raised to the power. It is 1 where
 * that is safe, so that ordinary results round as in the plain form, and where the size is 0 or not
 * finite. Elsewhere it is the size. */
const ivyc_tensor *unit_for(const ivyc_tensor *size, double power);

#endif
