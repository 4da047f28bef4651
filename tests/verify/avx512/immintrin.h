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

/* SIMDe 0.7 lacks this one. */
#ifndef _mm512_cvtps_pd
#define _mm512_cvtps_pd(floats) __builtin_convertvector(floats, simde__m512d)
#endif

#endif
