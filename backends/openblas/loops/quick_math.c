/* pow and gelu of float32, in a few dozen instructions. Each gives NaN for the operands that it
 * does not cover, and those elements are then taken from the general loop. */
#include "backends/cpu/common.h"
#include "backends/openblas/loops.h"

#include <math.h>

#ifdef __FMA__
enum { BLOCK = 512 };

union wide {
    double real;
    uint64_t bits;
};

/* 2^(b log2 |a|) in float64, which leaves an error far below the last place of a float32. With
 * |a| = m 2^e and s = (m - 1) / (m + 1), log m = 2 atanh s. */
static inline double pow_begun(float a, float b) {
    const uint64_t root_half = 0x3FE6A09E667F3BCD, one = 0x3FF0000000000000;
    union wide m = {fabsf(a)}, e = {0x1p52};
    m.bits += one - root_half;
    e.bits |= m.bits >> 52;
    m.bits = (m.bits & 0xFFFFFFFFFFFFF) + root_half;
    double s = (m.real - 1) / (m.real + 1), z = s * s, z2 = z * z;
    double series =
        fma(fma(fma(z, 1. / 11, 1. / 9), z2, fma(z, 1. / 7, 1. / 5)), z2, fma(z, 1. / 3, 1));
    return b * fma(s * (2 * M_LOG2E), series, e.real - (0x1p52 + 1023));
}

static inline float pow_ended(float a, float b, double exponent) {
    const double shifter = 0x1.8p52 + 1023;
    union wide scale = {exponent + shifter};
    double r = (exponent - (scale.real - shifter)) * M_LN2, r2 = r * r;
    scale.bits <<= 52;
    double high = fma(fma(r, 1. / 5040, 1. / 720), r2, fma(r, 1. / 120, 1. / 24));
    double value = scale.real * fma(fma(high, r2, fma(r, 1. / 6, 0.5)), r2, 1 + r);

    float half = 0.5F * b, odd = fabsf(half - rintf(half));
    float sign = odd == 0.5F ? -1 : odd == 0 && (half != 0 || b == 0) ? 1 : NAN;
    sign = a > 0 ? 1 : a < 0 ? sign : NAN;
    return fabsf(a) < INFINITY && fabsf((float)exponent) < 200 ? sign * (float)value : NAN;
}

/* The normal distribution's tail beyond x is exp(-x^2 / 2) t Q(t), with t = 1 / (1 + x / 4). Q is a
 * least-squares fit, within 6e-8 of its value up to x = 13. */
#define FARTHEST 12.0F
static inline float gelu_begun(float a, UNUSED float b) {
    float t = 1 / fmaf(fabsf(a) < FARTHEST ? fabsf(a) : FARTHEST, 0.25F, 1), t2 = t * t;
    float low =
        fmaf(fmaf(0x1.baf266p-6F, t, 0x1.af4b86p-4F), t2, fmaf(0x1.929a9cp-4F, t, 0x1.98d3aep-4F));
    float high = fmaf(fmaf(0x1.c00bbcp-6F, t2, fmaf(-0x1.493e88p-3F, t, 0x1.403c1ep-2F)), t2,
                      fmaf(-0x1.cce0acp-3F, t, 0x1.b8ea4cp-3F));
    return t * fmaf(high, t2 * t2, low);
}

static inline float gelu_ended(float a, UNUSED float b, float factor) {
    const float shifter = 0x1.8p23F + 127, x = fabsf(a) < FARTHEST ? fabsf(a) : FARTHEST;
    union {
        float real;
        uint32_t bits;
    } scale = {fmaf(x * x, -0.5F * (float)M_LOG2E, shifter)};
    float n = scale.real - shifter;
    float r = fmaf(n, -1.42860677e-6F, fmaf(-0.5F * x, x, n * -0.693145752F)), r2 = r * r;
    scale.bits <<= 23;
    float series =
        fmaf(fmaf(r2, 1.0F / 720, fmaf(r, 1.0F / 120, 1.0F / 24)), r2, fmaf(r, 1.0F / 6, 0.5F));
    float tail = fmaf(series, r2, 1 + r) * factor * scale.real;
    return a * (a > 0 ? 1 - tail : a > -FARTHEST ? tail : NAN);
}

/* Each is two short loops, so that the processor can overlap their turns. */
#define LOOP(name, OP, operands, Between)                                                          \
    static void name##_loop(int64_t n, void *out, const void *first, const void *second,           \
                            const void *unused) {                                                  \
        for (int64_t done = 0; done < n; done += BLOCK) {                                          \
            int64_t count = n - done < BLOCK ? n - done : BLOCK;                                   \
            const float *a = (const float *)first + done,                                          \
                        *b = (operands) > 1 ? (const float *)second + done : a;                    \
            float *y = (float *)out + done, general[BLOCK];                                        \
            Between between[BLOCK];                                                                \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) between[i] =                   \
                name##_begun(a[i], b[i]);                                                          \
            int has_gaps = 0;                                                                      \
            _Pragma("omp simd reduction(| : has_gaps)") for (int64_t i = 0; i < count; i++) {      \
                y[i] = name##_ended(a[i], b[i], between[i]);                                       \
                has_gaps |= y[i] != y[i];                                                          \
            }                                                                                      \
            if (!has_gaps) continue;                                                               \
            FOR_THIS_SET(elementwise).operations[OP][IVYC_FLOAT32](count, general, a, b, unused);  \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) y[i] =                         \
                y[i] == y[i] ? y[i] : general[i];                                                  \
        }                                                                                          \
    }
LOOP(pow, IVYC_OP_POW, 2, double)
LOOP(gelu, IVYC_OP_GELU, 1, float)

elementwise_loop *const FOR_THIS_SET(quick_math)[IVYC_OP_COUNT] = {
    [IVYC_OP_POW] = pow_loop, [IVYC_OP_GELU] = gelu_loop};
#else
elementwise_loop *const FOR_THIS_SET(quick_math)[IVYC_OP_COUNT] = {NULL};
#endif
