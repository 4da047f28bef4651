/* Comparisons and tests. Every result is bool. */
#ifndef IVYC_LOGIC_H
#define IVYC_LOGIC_H

#include <ivyc/types.h>

IVYC_BEGIN

/* a == b. */
IVYC_API ivyc_tensor *ivyc_equal(const ivyc_tensor *a, const ivyc_tensor *b);

/* a != b. */
IVYC_API ivyc_tensor *ivyc_not_equal(const ivyc_tensor *a, const ivyc_tensor *b);

/* a < b. */
IVYC_API ivyc_tensor *ivyc_less(const ivyc_tensor *a, const ivyc_tensor *b);

/* a <= b. */
IVYC_API ivyc_tensor *ivyc_less_equal(const ivyc_tensor *a, const ivyc_tensor *b);

/* a > b. */
IVYC_API ivyc_tensor *ivyc_greater(const ivyc_tensor *a, const ivyc_tensor *b);

/* a >= b. */
IVYC_API ivyc_tensor *ivyc_greater_equal(const ivyc_tensor *a, const ivyc_tensor *b);

/* Whether both are not zero. */
IVYC_API ivyc_tensor *ivyc_logical_and(const ivyc_tensor *a, const ivyc_tensor *b);

/* Whether either is not zero. */
IVYC_API ivyc_tensor *ivyc_logical_or(const ivyc_tensor *a, const ivyc_tensor *b);

/* Whether x is zero. */
IVYC_API ivyc_tensor *ivyc_logical_not(const ivyc_tensor *x);

/* Whether x is NaN. */
IVYC_API ivyc_tensor *ivyc_isnan(const ivyc_tensor *x);

/* Whether x is infinite. */
IVYC_API ivyc_tensor *ivyc_isinf(const ivyc_tensor *x);

/* Whether x is neither NaN nor infinite. */
IVYC_API ivyc_tensor *ivyc_isfinite(const ivyc_tensor *x);

/* Whether |a - b| <= atol + rtol * |b| everywhere, with rank 0. Equal infinities are close, and
 * NaN is close to nothing. */
IVYC_API ivyc_tensor *ivyc_allclose(const ivyc_tensor *a, const ivyc_tensor *b, double rtol,
                                    double atol);

IVYC_END

#endif
