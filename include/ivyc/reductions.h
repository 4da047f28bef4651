/* Reductions over a list of axes, or over IVYC_ALL_AXES. If keepdims is true, the reduced axes stay
 * in the result, with length 1. */
#ifndef IVYC_REDUCTIONS_H
#define IVYC_REDUCTIONS_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The sum. To limit rounding error, floats are added pairwise or in higher precision. Integers and
 * bools give int64. */
IVYC_API ivyc_tensor *ivyc_reduce_sum(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* The product. Integers and bools give int64. */
IVYC_API ivyc_tensor *ivyc_reduce_prod(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* The mean. Integers and bools give the default float. The mean of no elements is NaN. */
IVYC_API ivyc_tensor *ivyc_reduce_mean(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* The variance: the sum of squared deviations from the mean, divided by (count - correction).
 * `correction` is NumPy's ddof, and must be 0 or 1. */
IVYC_API ivyc_tensor *ivyc_reduce_var(const ivyc_tensor *x, ivyc_ints axes, bool keepdims,
                                      int correction);

/* The square root of ivyc_reduce_var. */
IVYC_API ivyc_tensor *ivyc_reduce_std(const ivyc_tensor *x, ivyc_ints axes, bool keepdims,
                                      int correction);

/* The minimum, or NaN if any element is NaN. An empty axis is an error. Equal minima share the
 * gradient. */
IVYC_API ivyc_tensor *ivyc_reduce_min(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* The maximum, likewise. */
IVYC_API ivyc_tensor *ivyc_reduce_max(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* Whether no element is zero. */
IVYC_API ivyc_tensor *ivyc_reduce_all(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* Whether some element is not zero. */
IVYC_API ivyc_tensor *ivyc_reduce_any(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* log(sum(exp(x))), which overflows only if the result does. That of no elements is -INFINITY. */
IVYC_API ivyc_tensor *ivyc_logsumexp(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

IVYC_END

#endif
