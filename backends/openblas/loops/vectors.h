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
#else
#define MULTIPLY_ADD_f32(a, b, c) ((a) * (b) + (c))
#define MULTIPLY_ADD_f64(a, b, c) ((a) * (b) + (c))
#endif

/* Picks lanes of two vectors by their numbers. `Mask` is a vector of integers of the same shape. */
#ifdef __clang__
#define SHUFFLE(Mask, ...) __builtin_shufflevector(__VA_ARGS__)
#else
#define SHUFFLE(Mask, a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})
#endif

#define INLINED static inline __attribute__((always_inline))

/* For a loop that reads on through memory, `bytes` at a time. A processor's own prefetching stops
 * at each page, and falls behind whenever the loop pauses at the end of a row. */
INLINED void prefetch_ahead(const void *at, int bytes) {
    enum { BYTES_AHEAD = 4096, LINE_BYTES = 64 };
    for (int i = 0; i < bytes; i += LINE_BYTES)
        __builtin_prefetch((const char *)at + BYTES_AHEAD + i);
}

/* Given a count, clang would unroll before inlining has made the bounds constant. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#endif
