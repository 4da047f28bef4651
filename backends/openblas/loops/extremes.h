/* The extreme of n floats, or NaN if any is. */
#ifndef BACKENDS_EXTREMES_H
#define BACKENDS_EXTREMES_H

#include "backends/openblas/loops/vectors.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_IN_CHUNK _Pragma("GCC unroll 2") for (int i = 0; i < n; i++)

/* By integer comparisons, which vectorise with no leave to ignore NaN, and which order the zeros.
 * As signed bits, the most is the highest positive float, and the least is the negative one nearest
 * to 0, or else the lowest positive. As unsigned bits, the most is the lowest negative one. */
#define FLOAT_EXTREME(name, T, Signed, Unsigned)                                                   \
    static inline T name(const T *x, int n, bool greatest) {                                       \
        Signed first;                                                                              \
        memcpy(&first, x, sizeof first);                                                           \
        Signed least = first, most = first;                                                        \
        Unsigned unsigned_most = (Unsigned)first;                                                  \
        EACH_IN_CHUNK {                                                                            \
            Signed bits;                                                                           \
            memcpy(&bits, x + i, sizeof bits);                                                     \
            least = bits < least ? bits : least;                                                   \
            most = bits > most ? bits : most;                                                      \
            unsigned_most = (Unsigned)bits > unsigned_most ? (Unsigned)bits : unsigned_most;       \
        }                                                                                          \
        Signed ends[] = {least < 0 ? (Signed)unsigned_most : least, most < 0 ? least : most};      \
        T values[2];                                                                               \
        memcpy(values, ends, sizeof values);                                                       \
        return isunordered(values[0], values[1]) ? (T)NAN : values[greatest];                      \
    }

FLOAT_EXTREME(extreme_by_bits_f32, float, int32_t, uint32_t)
FLOAT_EXTREME(extreme_by_bits_f64, double, int64_t, uint64_t)

#ifdef __AVX__
/* `kind` is ps or pd. COMPARED gives a bit for each lane. */
#ifdef __AVX512F__
#define INTRINSIC(name, kind) _mm512_##name##_##kind
#define COMPARED(kind, a, b, how) (unsigned)_mm512_cmp_##kind##_mask(a, b, how)
#else
#define INTRINSIC(name, kind) _mm256_##name##_##kind
#define COMPARED(kind, a, b, how) (unsigned)_mm256_movemask_##kind(_mm256_cmp_##kind(a, b, how))
#endif
#define BETTER(kind, a, b) (greatest ? INTRINSIC(max, kind)(a, b) : INTRINSIC(min, kind)(a, b))

/* The last vectors overlap those before them. */
#define VECTOR_EXTREME(suffix, T, kind)                                                            \
    INLINED T extreme_in_vectors_##suffix(const T *x, int n, bool greatest) {                      \
        enum { WIDTH = VECTOR_BYTES / sizeof(T) };                                                 \
        __auto_type best = INTRINSIC(loadu, kind)(x + n - WIDTH);                                  \
        __auto_type other = INTRINSIC(loadu, kind)(x + (n < 2 * WIDTH ? 0 : n - 2 * WIDTH));       \
        unsigned nans = COMPARED(kind, best, other, _CMP_UNORD_Q);                                 \
        for (int i = 0; i + 2 * WIDTH < n; i += 2 * WIDTH) {                                       \
            __auto_type a = INTRINSIC(loadu, kind)(x + i);                                         \
            __auto_type b = INTRINSIC(loadu, kind)(x + i + WIDTH);                                 \
            prefetch_ahead(x + i, 2 * VECTOR_BYTES);                                               \
            best = BETTER(kind, best, a), other = BETTER(kind, other, b);                          \
            nans |= COMPARED(kind, a, b, _CMP_UNORD_Q);                                            \
        }                                                                                          \
        T lanes[WIDTH];                                                                            \
        INTRINSIC(storeu, kind)(lanes, BETTER(kind, best, other));                                 \
        UNROLLED for (int half = WIDTH / 2; half > 0; half /= 2)                                   \
            _Pragma("omp simd") for (int j = 0; j < half; j++) lanes[j] =                          \
                (greatest ? lanes[j] > lanes[j + half] : lanes[j] < lanes[j + half])               \
                    ? lanes[j]                                                                     \
                    : lanes[j + half];                                                             \
        return nans ? (T)NAN : lanes[0];                                                           \
    }                                                                                              \
    static inline T extreme_##suffix(const T *x, int n, bool greatest) {                           \
        T found = n < (int)(VECTOR_BYTES / sizeof(T)) ? 0                                          \
                  : greatest                          ? extreme_in_vectors_##suffix(x, n, true)    \
                                                      : extreme_in_vectors_##suffix(x, n, false);                           \
        return found != 0 ? found : extreme_by_bits_##suffix(x, n, greatest);                      \
    }
VECTOR_EXTREME(f32, float, ps)
VECTOR_EXTREME(f64, double, pd)
#else
#define extreme_f32 extreme_by_bits_f32
#define extreme_f64 extreme_by_bits_f64
#endif

#endif
