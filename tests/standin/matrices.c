/* Reading and writing the floats that the stand-in libraries work on. */
#include "tests/standin/standin.h"

#include <math.h>

void *reach_matrix(struct matrix x) {
    REQUIRE(x.rows > 0 && x.columns > 0 && x.leading >= x.rows);
    return reach(x.address, ((size_t)(x.columns - 1) * x.leading + x.rows) * x.item, x.item);
}

struct matrix listed_matrix(struct matrix x, int i) {
    x.address = *(void **)reach((void *const *)x.address + i, sizeof(void *), sizeof(void *));
    return x;
}

double load_real(const void *array, size_t item, size_t index) {
    return item == sizeof(float) ? ((const float *)array)[index] : ((const double *)array)[index];
}

void store_real(void *array, size_t item, size_t index, double value) {
    if (item == sizeof(float))
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

double round_to_tf32(double value) {
    enum { SIGNIFICANT_BITS = 11 };
    if (card_capability < 80 || !isfinite(value)) return value;
    int exponent;
    double fraction = frexp(value, &exponent);
    return ldexp(round(ldexp(fraction, SIGNIFICANT_BITS)), exponent - SIGNIFICANT_BITS);
}

double from_half(struct half_format f, int half) {
    int exponent = (half & 0x7FFF) >> f.bits, fraction = half & ((1 << f.bits) - 1);
    double size = exponent == 2 * f.bias + 1 ? (fraction ? NAN : INFINITY)
                  : exponent ? ldexp(fraction + (1 << f.bits), exponent - f.bias - f.bits)
                             : ldexp(fraction, 1 - f.bias - f.bits);
    return half >> 15 ? -size : size;
}

uint16_t to_half(struct half_format f, double x) {
    int infinity = (2 * f.bias + 1) << f.bits;
    if (isnan(x)) return 0x7FFF;
    double exponent = fmax(logb(x), 1 - f.bias);
    double size = exponent > f.bias ? infinity
                                    : ldexp(exponent + f.bias - 1, f.bits) +
                                          rint(ldexp(fabs(x), f.bits - (int)exponent));
    return (uint16_t)((int)size | (signbit(x) ? 0x8000 : 0));
}
