/* Stands in for the compiler's header, with SIMDe's plain C for each intrinsic. */
#ifndef TESTS_VERIFY_AVX512_IMMINTRIN_H
#define TESTS_VERIFY_AVX512_IMMINTRIN_H

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx2.h>
#include <simde/x86/avx512/cmp.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/mul.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>
#include <simde/x86/fma.h>

#include <math.h>

/* SIMDe 0.7 lacks these. */
#define LANES_OF(type) type __attribute__((vector_size(16 * sizeof(type))))
#define CONVERTED(x, from, to) __builtin_convertvector((LANES_OF(from))(x), LANES_OF(to))
#undef _mm512_cvtps_pd
#undef _mm512_cvtepi32_ps
#undef _mm512_cvtepi8_epi32
#undef _mm512_cvtepu16_epi32
#undef _mm512_slli_epi32
#undef _mm512_cvtph_ps
#define _mm512_cvtps_pd(floats) __builtin_convertvector(floats, simde__m512d)
#define _mm512_cvtepi32_ps(x) CONVERTED(x, int32_t, float)
#define _mm512_cvtepi8_epi32(x) CONVERTED(x, int8_t, int32_t)
#define _mm512_cvtepu16_epi32(x) CONVERTED(x, uint16_t, uint32_t)
#define _mm512_slli_epi32(x, bits) ((x) << (bits))

static inline simde__m512 _mm512_cvtph_ps(simde__m256i halves) {
    simde__m512 floats;
    for (int lane = 0; lane < 16; lane++) {
        int bits = ((LANES_OF(uint16_t))halves)[lane], exponent = bits >> 10 & 31,
            fraction = bits & 1023;
        float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                     : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                    : ldexpf((float)fraction, -24);
        floats[lane] = bits >> 15 ? -size : size;
    }
    return floats;
}

#endif
