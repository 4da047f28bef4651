/* Which of the instruction sets this CPU gets. */
#include "backends/openblas/openblas.h"

#include <stdlib.h>
#include <string.h>

struct loops loops;

/* clang-format off */
#define LOOPS(set)                                                                                 \
    {#set, &elementwise_##set, remainders_##set, quick_math_##set, casts_##set, &moves_##set,      \
     &normalising_##set, softmax_##set, ramp_##set, folds_##set, uniform_##set, normal_##set,      \
     sort_##set, extreme_##set, column_extremes_##set, small_product_##set, thin_product_##set,    \
     end_rows_##set, &winograd_##set, tridiagonal_##set, windows_##set, updates_##set,             \
     &fourier_f32_##set, &fourier_f64_##set}
/* clang-format on */

/* Generated kernels are built for Haswell or Skylake, and may use more than the loops do. A virtual
 * machine can hide any of these. The builtin also checks that the system saves the registers. */
static size_t widest_set(void) {
#ifdef HAVE_X86_LOOPS
#define HAS(feature) __builtin_cpu_supports(feature)
    __builtin_cpu_init();
    if (!(HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) return 0;
    return HAS("avx512f") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512bw") &&
                   HAS("avx512vl")
               ? 2
               : 1;
#else
    return 0;
#endif
}

bool choose_loops(void) {
    static const struct loops sets[] = {
        LOOPS(baseline),
#ifdef HAVE_X86_LOOPS
        LOOPS(avx2),
        LOOPS(avx512),
#endif
    };
    size_t widest = widest_set();
    loops = sets[widest];
    const char *limit = secure_getenv("IVYC_CPU");
    if (!limit || !*limit) return true;
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        if (strcmp(limit, sets[i].name) != 0) continue;
        if (i < widest) loops = sets[i];
        return true;
    }
    host->fail(IVYC_ERROR_BACKEND,
               "IVYC_CPU is '%s'; it may be baseline, or on x86-64 avx2 or avx512", limit);
    return false;
}
