/* What the loops that are written in whole vectors share. */
#ifndef BACKENDS_VECTORS_H
#define BACKENDS_VECTORS_H

#include "backends/openblas/loops.h"

#ifdef __AVX__
#include <immintrin.h>
#endif

/* Products use FMA where there is one, as BLAS does, so their bits depend on the set. */
#if defined(__AVX512F__)
#define MULTIPLY_ADD_f32 _mm512_fmadd_ps
#define MULTIPLY_ADD_f64 _mm512_fmadd_pd
#elif defined(__AVX2__) && defined(__FMA__)
#define MULTIPLY_ADD_f32 _mm256_fmadd_ps
#define MULTIPLY_ADD_f64 _mm256_fmadd_pd
#elif defined(__aarch64__)
#include <arm_neon.h>
#define MULTIPLY_ADD_f32(a, b, c) vfmaq_f32(c, a, b)
#define MULTIPLY_ADD_f64(a, b, c) vfmaq_f64(c, a, b)
#else
#define MULTIPLY_ADD_f32(a, b, c) ((a) * (b) + (c))
#define MULTIPLY_ADD_f64(a, b, c) ((a) * (b) + (c))
#endif

/* Given a count, clang would unroll before inlining has made the bounds constant. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* For the loops that take only float32. The second type is for an address that is not aligned. */
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef float loose_floats
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(float)), may_alias));
enum { FLOAT_LANES = VECTOR_BYTES / sizeof(float) };

INLINED floats load_floats(const float *from) { return *(const loose_floats *)from; }
INLINED void store_floats(float *to, floats x) { *(loose_floats *)to = x; }

/* Subtracting zero changes nothing, not even the sign of a zero. */
INLINED floats repeated(float x) { return x - (floats){0}; }

/* Defines a function that adds up the lanes of a vector of T. */
#define DEFINE_SUM_OF_LANES(name, Vector, T)                                                       \
    INLINED T name(Vector vector) {                                                                \
        typedef T shortest __attribute__((vector_size(16)));                                       \
        union {                                                                                    \
            Vector whole;                                                                          \
            shortest parts[VECTOR_BYTES / 16];                                                     \
        } split = {vector};                                                                        \
        shortest sums = split.parts[0];                                                            \
        UNROLLED                                                                                   \
        for (int i = 1; i < VECTOR_BYTES / 16; i++) sums += split.parts[i];                        \
        T total = sums[0];                                                                         \
        UNROLLED                                                                                   \
        for (size_t i = 1; i < 16 / sizeof(T); i++) total += sums[i];                              \
        return total;                                                                              \
    }
DEFINE_SUM_OF_LANES(sum_of_floats, floats, float)

/* Picks lanes of two vectors by their numbers. `Mask` is a vector of integers of the same shape. */
#ifdef __clang__
#define SHUFFLE(Mask, ...) __builtin_shufflevector(__VA_ARGS__)
#else
#define SHUFFLE(Mask, a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})
#endif

/* For a loop that reads on through memory, `bytes` at a time. A processor's own prefetching stops
 * at each page, and falls behind whenever the loop pauses at the end of a row. */
INLINED void prefetch_ahead(const void *at, int bytes) {
    enum { BYTES_AHEAD = 4096 };
    for (int i = 0; i < bytes; i += LINE_BYTES)
        __builtin_prefetch((const char *)at + BYTES_AHEAD + i);
}

#endif
