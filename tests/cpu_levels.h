/* Choosing the loops of the openblas backend, before a test loads it. */
#ifndef TESTS_CPU_LEVELS_H
#define TESTS_CPU_LEVELS_H

#include "tests/support.h"

/* Takes one of cpu_levels. On a CPU without AVX-512, "avx512" is emulated if SIMDe was found. Any
 * other level that the CPU lacks gives the widest that it has. */
void use_cpu_level(const char *level);

#endif
