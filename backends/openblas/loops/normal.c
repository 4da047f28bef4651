/* Box and Muller's method in float32. The inputs lie in [0, 1), so short series do in place of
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

void FOR_THIS_SET(normal)(int64_t n, float *restrict first, float *restrict second, const float *u,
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
