/* Tells gcc that libmvec has vector forms of these functions. <math.h> only says so under
 * -ffast-math, which would also give up NaN and infinity. */
#ifndef BACKENDS_VECTOR_MATH_H
#define BACKENDS_VECTOR_MATH_H

#include <math.h>

#if defined(HAVE_LIBMVEC) && !defined(__clang__)
#define VECTOR_FORMS __attribute__((simd("notinbranch")))
#define OF_ONE(name)                                                                               \
    VECTOR_FORMS double name(double);                                                              \
    VECTOR_FORMS float name##f(float);
#define OF_TWO(name)                                                                               \
    VECTOR_FORMS double name(double, double);                                                      \
    VECTOR_FORMS float name##f(float, float);
/* clang-format off */
OF_ONE(exp) OF_ONE(expm1) OF_ONE(log) OF_ONE(log1p) OF_ONE(erf) OF_ONE(erfc)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan)
OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh)
OF_ONE(log2) OF_TWO(pow) OF_TWO(atan2) OF_TWO(hypot)
/* clang-format on */
#endif

#include <tgmath.h>

#endif
