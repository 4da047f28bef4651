/* This goes before each source of the emulated backend, which is compiled for any x86-64 CPU. It
 * makes the source take its AVX-512 branches, and makes the CPU seem to have every feature. */
#ifndef TESTS_VERIFY_AVX512_PRETEND_H
#define TESTS_VERIFY_AVX512_PRETEND_H

#define __AVX__ 1
#define __AVX2__ 1
#define __FMA__ 1
#define __AVX512F__ 1
#define __AVX512BW__ 1
#define __AVX512DQ__ 1
#define __AVX512VL__ 1

#define __builtin_cpu_supports(feature) 1

/* Inlining and optimising SIMDe's loops would take far longer than the tests that run them. */
#define always_inline unused
#ifdef __clang__
#pragma clang optimize off
#else
#pragma GCC optimize("Og")
#endif

#endif
