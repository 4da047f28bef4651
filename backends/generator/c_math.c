/* log and tanh as plain arithmetic, which a kernel can vectorise with no call: a call spills every
 * vector register. All need FMA, and are within 3 ULP. The polynomials are evaluated in pairs to
 * keep their chains short. Those for float64 are Chebyshev fits, and that for float32 a Taylor
 * series. */
#include "backends/generator/c_steps.h"

#include <string.h>

#define SOURCE(...) #__VA_ARGS__

/* clang-format off */
/* With x = 2^k * (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh(s) = f - s * (f - z * P(z)) for
 * z = s^2. Adding the offset carries into the exponent just when 1 + f would pass sqrt(2). */
static const char inline_log[] = SOURCE(
    INLINE double math_log(double x) {
        bool tiny = x < 0x1p-1022;
        u64 bits = bits_from(x * (tiny ? 0x1p54 : 1)) + (0x3ff0000000000000u - 0x3fe6a09e667f3bcdu);
        double k = double_from(bits >> 52 | 0x4330000000000000u) - (tiny ? 0x1p52 + 1077 : 0x1p52 + 1023);
        double f = double_from((bits & 0x000fffffffffffffu) + 0x3fe6a09e667f3bcdu) - 1;
        double s = f / (2 + f), z = s * s, z2 = z * z;
        double low = FMA(FMA(0x1.c71c62e3f11e6p-3, z, 0x1.2492492df281ap-2), z2,
                         FMA(0x1.99999999952d7p-2, z, 0x1.5555555555558p-1));
        double high = FMA(0x1.2b5900de53b32p-3, z2, FMA(0x1.39fe51a7c18f9p-3, z, 0x1.7462b51cb66b1p-3));
        double rest = FMA(-s, FMA(-z, FMA(high, z2 * z2, low), f), f);
        double usual = FMA(k, 0x1.62e42fefa39efp-1, rest);
        double unusual = x == 0 ? -INFINITY : x > 0 ? x : NAN;
        return (x > 0) & (x < INFINITY) ? usual : unusual;
    });

/* tanh |x| = t / (t + 2) for t = expm1(2 |x|) = 2^k * expm1(r) + (2^k - 1), with |r| <= ln(2) / 2.
 * Adding the shifter rounds to k, and leaves the exponent of 2^k in the low bits. */
static const char inline_tanh[] = SOURCE(
    INLINE double math_tanh(double x) {
        double size = __builtin_fabs(x), y = 2 * (20 < size ? 20 : size);
        double shifted = FMA(y, 0x1.71547652b82fep+0, 0x1.8p52 + 1023), k = shifted - (0x1.8p52 + 1023);
        double r = FMA(k, -0x1.abc9e3b39803fp-56, FMA(k, -0x1.62e42fefa39efp-1, y));
        double r2 = r * r, r4 = r2 * r2;
        double low = FMA(FMA(0x1.11111111109b3p-7, r, 0x1.5555555553d63p-5), r2,
                         FMA(0x1.5555555555556p-3, r, 0x1.0000000000001p-1));
        double middle = FMA(FMA(0x1.71de0dae63bb3p-19, r, 0x1.a019b90d2ae7ap-16), r2,
                            FMA(0x1.a01a01a7c41d5p-13, r, 0x1.6c16c1788bd90p-10));
        double high = FMA(0x1.af38a9b0ec855p-26, r, 0x1.289185613a3d6p-22);
        double power = double_from(bits_from(shifted) << 52);
        double t = FMA(power, FMA(FMA(FMA(high, r4, middle), r4, low), r2, r), power - 1);
        return __builtin_copysign(t / (t + 2), x);
    });

/* The same for float32. */
static const char inline_tanhf[] = SOURCE(
    INLINE float math_tanhf(float x) {
        float size = __builtin_fabsf(x), y = 2 * (10 < size ? 10 : size);
        union { float real; u32 bits; } shifted = {FMAF(y, 0x1.715476p+0f, 0x1.8p23f + 127)};
        float k = shifted.real - (0x1.8p23f + 127);
        float r = FMAF(k, -0x1.7f7d1cp-20f, FMAF(k, -0x1.62e4p-1f, y)), r2 = r * r;
        float low = FMAF(r, 1.0f / 6, 0.5f), middle = FMAF(r, 1.0f / 120, 1.0f / 24);
        float series = FMAF(FMAF(FMAF(r, 1.0f / 5040, 1.0f / 720), r2, middle), r2, low);
        float power = float_from(shifted.bits << 23), t = FMAF(power, FMAF(series, r2, r), power - 1);
        return __builtin_copysignf(t / (t + 2), x);
    });
/* clang-format on */

const char *inline_math(const char *name, ivyc_dtype dtype) {
    bool single = dtype == IVYC_FLOAT32;
    if (strcmp(name, "tanh") == 0) return single ? inline_tanhf : inline_tanh;
    return strcmp(name, "log") == 0 && !single ? inline_log : NULL;
}
