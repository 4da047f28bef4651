#include "backends/ref/ref.h"

#include <math.h>

typedef int64_t i64;
typedef double T, U, W;
#define INLINE static inline
#define GLOBAL
#include "include/private/fourier.h"

SLOT(ref_fourier) {
    const ivyc_view *x = in[0], *y = out[0];
    int64_t n = x->shape[1], real = settings->op & IVYC_FOURIER_BACKWARD;
    double divisor = settings->op & IVYC_FOURIER_SCALED ? (double)n : 1;
    double *roots = host->allocate(6 * (size_t)n * sizeof *roots);
    if (!roots) return IVYC_ERROR_MEMORY;
    double *line = roots + 2 * n;
    fill_roots_T(roots, n, n);
    struct walk lines;
    walk_over(&lines, VIEWS(x, y), 1U << 0 | 1U << 2);
    do {
        for (int64_t i = 0; i < 2 * n; i++)
            line[i ^ real] =
                load_real(x, lines.at[0] + i / 2 * x->strides[1] + i % 2 * x->strides[3]);
        const double *result = transform_line_T(line, line + 2 * n, roots, n, 1);
        for (int64_t i = 0; i < 2 * n; i++)
            store_real(y, lines.at[1] + i / 2 * y->strides[1] + i % 2, result[i ^ real] / divisor);
    } while (walk_next(&lines));
    host->release(roots);
    return IVYC_OK;
}
