/* Casts between float32 and the 16-bit floats, with no branch, so that loops of them vectorise.
 * They round to nearest, with ties to even.
 *
 * A subnormal float16 is rounded, or made normal, by a float32 addition. A double goes through
 * rounded_to_odd, whose last bit records that something was dropped. So it is rounded only once.
 *
 * The text serves both as code and as the source of generated kernels. Its user defines INLINE,
 * u16, u32, i32 and float_from. */
#ifndef BACKENDS_HALVES_H
#define BACKENDS_HALVES_H

/* clang-format off */
#define HALF_CASTS(USE) USE( \
    INLINE u32 bits_of_float(float x) { union { float in; u32 out; } u = {x}; return u.out; } \
    INLINE float from_bfloat16(u32 bits) { return float_from(bits << 16); } \
    INLINE float from_float16(u32 bits) { \
        u32 size = (bits & 0x7fff) << 13; \
        u32 tiny = bits_of_float(float_from(size + (113 << 23)) - 0x1p-14F); \
        u32 usual = size + (size >= 31 << 23 ? 224 << 23 : 112 << 23); \
        return float_from((size < 1 << 23 ? tiny : usual) | (bits & 0x8000) << 16); \
    } \
    INLINE u16 to_bfloat16(float x) { \
        u32 bits = bits_of_float(x), rounded = bits + 0x7fff + (bits >> 16 & 1); \
        return (u16)((x != x ? (bits & 0x80000000) | 0x7fc00000 : rounded) >> 16); \
    } \
    INLINE u16 to_float16(float x) { \
        u32 bits = bits_of_float(x); \
        i32 size = (i32)(bits & 0x7fffffff); \
        u32 tiny = bits_of_float(float_from((u32)size) + 0.5F) - (126 << 23); \
        u32 usual = ((u32)size - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13; \
        u32 huge = size > 255 << 23 ? 0x7e00 : 0x7c00; \
        return (u16)((size < 113 << 23 ? tiny : size < 143 << 23 ? usual : huge) | (bits >> 16 & 0x8000)); \
    })

#define ODD_ROUNDING(USE) USE( \
    INLINE float rounded_to_odd(double x) { \
        float nearest = (float)x; \
        u32 bits = bits_of_float(nearest), beyond = __builtin_fabs(nearest) > __builtin_fabs(x); \
        return float_from((bits - beyond) | (nearest != x)); \
    })
/* clang-format on */

#endif
