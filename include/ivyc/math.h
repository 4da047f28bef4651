/* Elementwise arithmetic. On a CPU, results are within 4 ULP (units in the last place). Integer
 * overflow wraps around. A function whose result need not be whole, such as ivyc_sqrt, gives the
 * default float for integer operands. */
#ifndef IVYC_MATH_H
#define IVYC_MATH_H

#include <ivyc/types.h>

IVYC_BEGIN

/* a + b. */
IVYC_API ivyc_tensor *ivyc_add(const ivyc_tensor *a, const ivyc_tensor *b);

/* a - b. */
IVYC_API ivyc_tensor *ivyc_sub(const ivyc_tensor *a, const ivyc_tensor *b);

/* a * b. */
IVYC_API ivyc_tensor *ivyc_mul(const ivyc_tensor *a, const ivyc_tensor *b);

/* a / b, as a float even for integers. */
IVYC_API ivyc_tensor *ivyc_div(const ivyc_tensor *a, const ivyc_tensor *b);

/* a / b, rounded down. An integer divided by 0 gives 0. */
IVYC_API ivyc_tensor *ivyc_floor_div(const ivyc_tensor *a, const ivyc_tensor *b);

/* a to the power b. For integers a negative b gives 0, unless a is 1 or -1. For floats, it is
 * much faster if b is a fixed scalar that is -2, -1, 1, 2, 3 or 4. */
IVYC_API ivyc_tensor *ivyc_pow(const ivyc_tensor *a, const ivyc_tensor *b);

/* -x. */
IVYC_API ivyc_tensor *ivyc_neg(const ivyc_tensor *x);

/* -1, 0 or 1, or NaN for NaN. */
IVYC_API ivyc_tensor *ivyc_sign(const ivyc_tensor *x);

/* x * x. */
IVYC_API ivyc_tensor *ivyc_square(const ivyc_tensor *x);

/* The square root. */
IVYC_API ivyc_tensor *ivyc_sqrt(const ivyc_tensor *x);

/* e to the power x. */
IVYC_API ivyc_tensor *ivyc_exp(const ivyc_tensor *x);

/* exp(x) - 1, accurate near 0. */
IVYC_API ivyc_tensor *ivyc_expm1(const ivyc_tensor *x);

/* The natural logarithm. */
IVYC_API ivyc_tensor *ivyc_log(const ivyc_tensor *x);

/* log(1 + x), accurate near 0. */
IVYC_API ivyc_tensor *ivyc_log1p(const ivyc_tensor *x);

/* The logarithm to base 2. */
IVYC_API ivyc_tensor *ivyc_log2(const ivyc_tensor *x);

/* sqrt(a^2 + b^2), which overflows or underflows only if the result does. Its gradient at the
 * origin is 0. */
IVYC_API ivyc_tensor *ivyc_hypot(const ivyc_tensor *a, const ivyc_tensor *b);

/* The error function. */
IVYC_API ivyc_tensor *ivyc_erf(const ivyc_tensor *x);

/* The sine of an angle in radians. */
IVYC_API ivyc_tensor *ivyc_sin(const ivyc_tensor *x);

/* The cosine. */
IVYC_API ivyc_tensor *ivyc_cos(const ivyc_tensor *x);

/* The tangent. */
IVYC_API ivyc_tensor *ivyc_tan(const ivyc_tensor *x);

/* The inverse sine. */
IVYC_API ivyc_tensor *ivyc_asin(const ivyc_tensor *x);

/* The inverse cosine. */
IVYC_API ivyc_tensor *ivyc_acos(const ivyc_tensor *x);

/* The inverse tangent. */
IVYC_API ivyc_tensor *ivyc_atan(const ivyc_tensor *x);

/* The angle of the point (b, a), in [-pi, pi]. */
IVYC_API ivyc_tensor *ivyc_atan2(const ivyc_tensor *a, const ivyc_tensor *b);

/* The hyperbolic sine. */
IVYC_API ivyc_tensor *ivyc_sinh(const ivyc_tensor *x);

/* The hyperbolic cosine. */
IVYC_API ivyc_tensor *ivyc_cosh(const ivyc_tensor *x);

/* The hyperbolic tangent. */
IVYC_API ivyc_tensor *ivyc_tanh(const ivyc_tensor *x);

/* The inverse hyperbolic sine. */
IVYC_API ivyc_tensor *ivyc_asinh(const ivyc_tensor *x);

/* The inverse hyperbolic cosine. */
IVYC_API ivyc_tensor *ivyc_acosh(const ivyc_tensor *x);

/* The inverse hyperbolic tangent. */
IVYC_API ivyc_tensor *ivyc_atanh(const ivyc_tensor *x);

/* a & b, of integers or bools. This and the next five refuse floats. */
IVYC_API ivyc_tensor *ivyc_bitwise_and(const ivyc_tensor *a, const ivyc_tensor *b);

/* a | b. */
IVYC_API ivyc_tensor *ivyc_bitwise_or(const ivyc_tensor *a, const ivyc_tensor *b);

/* a ^ b. */
IVYC_API ivyc_tensor *ivyc_bitwise_xor(const ivyc_tensor *a, const ivyc_tensor *b);

/* ~x, or for bools !x. */
IVYC_API ivyc_tensor *ivyc_bitwise_not(const ivyc_tensor *x);

/* a << b, of integers. It is 0 if b is negative, or at least the type's width. */
IVYC_API ivyc_tensor *ivyc_shift_left(const ivyc_tensor *a, const ivyc_tensor *b);

/* a >> b, which keeps a's sign. For such a b, it is -1 if a is negative, and else 0. */
IVYC_API ivyc_tensor *ivyc_shift_right(const ivyc_tensor *a, const ivyc_tensor *b);

IVYC_END

#endif
