/* What kernels and the other routines stand on. */

#if defined(__GNUC__)
#define RESTRICT __restrict__
#else
#define RESTRICT
#endif

#define INLINE static inline

#define GLOBAL

/* The workspace holds values of one type after another. Within one function, clang may reorder
 * accesses of different types. */
#if defined(__clang__)
#define APART static __attribute__((noinline))
#else
#define APART static
#endif

static inline float float_from(u32 bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double double_from(u64 bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A 16-bit float has `fraction` bits after its point: 10 for float16, and 7 for bfloat16. */
static double decode_half(u16 bits, int fraction) {
    const int top = 0x7FFF >> fraction, field = (bits & 0x7FFF) >> fraction;
    const int digits = bits & ((1 << fraction) - 1);
    const double size = field == top ? (digits ? NAN : INFINITY)
                        : field == 0 ? ldexp(digits, 1 - top / 2 - fraction)
                                     : ldexp(digits + (1 << fraction), field - top / 2 - fraction);
    return bits & 0x8000 ? -size : size;
}

/* Rounds to the nearest, and ties to even. A carry out of the digits raises the exponent. */
static u16 encode_half(double value, int fraction) {
    const i32 top = 0x7FFF >> fraction, least = 1 - top / 2, infinite = top << fraction;
    i32 bits = value != value ? infinite | 1 << (fraction - 1) : infinite;
    if (fabs(value) < INFINITY) {
        const i32 exponent = value != 0 && ilogb(value) > least ? ilogb(value) : least;
        const i32 digits = (i32)rint(ldexp(fabs(value), (int)(fraction - exponent)));
        bits = ((exponent - least) << fraction) + digits;
        if (bits > infinite) bits = infinite;
    }
    return (u16)(copysign(1, value) < 0 ? bits | 0x8000 : bits);
}
