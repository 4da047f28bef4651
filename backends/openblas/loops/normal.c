/* Box and Muller's method. The inputs lie in [0, 1), so short series do in place of
 * libm, and the loop has a vector form with any compiler. */
#include "backends/openblas/loops.h"

#include <math.h>
#include <string.h>

/* For a positive normal x = m 2^e, with m within a factor of sqrt(2) of 1. */
static inline float logarithm(float x) {
    enum { BITS_OF_ROOT_HALF = 0x3F3504F3, ONE_DOUBLING = 1 << 23 };
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    int32_t e = (bits - BITS_OF_ROOT_HALF) >> 23;
    bits -= e * ONE_DOUBLING;
    float m;
    memcpy(&m, &bits, sizeof m);
    float s = (m - 1) / (m + 1), z = s * s;
    return (float)e * (float)M_LN2 +
           s * (2 + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9)))));
}

static void of_floats(int64_t n, float *restrict first, float *restrict second, const float *u,
                      const float *v, float mean, float deviation) {
    for (int64_t i = 0; i < n; i++) {
        float radius = sqrtf(-2 * logarithm(1 - u[i])) * deviation;
        int32_t quarters = (int32_t)(4 * v[i] + 0.5F);
        float t = (4 * v[i] - (float)quarters) * (float)M_PI_2, z = t * t;
        float sine =
            t + t * z * (-1.0F / 6 + z * (1.0F / 120 + z * (-1.0F / 5040 + z * (1.0F / 362880))));
        float cosine = 1 + z * (-0.5F + z * (1.0F / 24 + z * (-1.0F / 720 + z * (1.0F / 40320))));
        radius = quarters & 2 ? -radius : radius;
        first[i] = radius * (quarters & 1 ? -sine : cosine) + mean;
        second[i] = radius * (quarters & 1 ? cosine : sine) + mean;
    }
}

/* c[0] + c[1] z + c[2] z^2 + ..., for an even count. Pairs keep the chain of additions short. */
static inline double series(double z, const double *c, int count) {
    double sum = c[count - 2] + c[count - 1] * z;
#pragma GCC unroll 8
    for (int i = count - 4; i >= 0; i -= 2) sum = (c[i] + c[i + 1] * z) + sum * (z * z);
    return sum;
}

/* -2 log x, by the same method. Adding the offset carries into the exponent just when m would pass
 * sqrt(2). */
static inline double square_of_radius(double x) {
    static const double atanh[] = {2. / 3,  2. / 5,  2. / 7,  2. / 9,  2. / 11,
                                   2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21};
    const uint64_t root_half = 0x3FE6A09E667F3BCD, one = 0x3FF0000000000000;
    union {
        double real;
        uint64_t bits;
    } m = {x}, e = {0x1p52};
    m.bits += one - root_half;
    e.bits |= m.bits >> 52;
    m.bits = (m.bits & 0xFFFFFFFFFFFFF) + root_half;
    double f = m.real - 1, s = f / (2 + f), z = s * s;
    return 2 * (((0x1p52 + 1023) - e.real) * M_LN2 + (s * (f - z * series(z, atanh, 10)) - f));
}

/* The two loops are short enough for the processor to overlap their turns. */
static void of_doubles(int64_t n, double *restrict first, double *restrict second, const double *u,
                       const double *v, double mean, double deviation) {
    static const double
        sines[] = {-1. / 6,        1. / 120,        -1. / 5040,          1. / 362880,
                   -1. / 39916800, 1. / 6227020800, -1. / 1307674368000, 1. / 355687428096000},
        cosines[] = {-1. / 2,       1. / 24,        -1. / 720,         1. / 40320,
                     -1. / 3628800, 1. / 479001600, -1. / 87178291200, 1. / 20922789888000};
    enum { STRIP = 256 };
    for (int64_t start = 0; start < n; start += STRIP) {
        int64_t end = start + STRIP < n ? start + STRIP : n;
        for (int64_t i = start; i < end; i++) first[i] = square_of_radius(1 - u[i]);
        for (int64_t i = start; i < end; i++) {
            double quarters = (4 * v[i] + 0x1.8p52) - 0x1.8p52, radius = sqrt(first[i]) * deviation;
            double t = (4 * v[i] - quarters) * M_PI_2, z = t * t;
            double sine = t + t * z * series(z, sines, 8), cosine = 1 + z * series(z, cosines, 8);
            bool is_odd = fabs(quarters - 2) == 1;
            radius = fabs(quarters - 2.5) < 1 ? -radius : radius;
            first[i] = radius * (is_odd ? -sine : cosine) + mean;
            second[i] = radius * (is_odd ? cosine : sine) + mean;
        }
    }
}

void FOR_THIS_SET(normal)(ivyc_dtype dtype, int64_t n, void *first, void *second, const void *u,
                          const void *v, const void *moments) {
    const float *narrow = moments;
    const double *wide = moments;
    if (dtype == IVYC_FLOAT32)
        of_floats(n, first, second, u, v, narrow[0], narrow[1]);
    else
        of_doubles(n, first, second, u, v, wide[0], wide[1]);
}
