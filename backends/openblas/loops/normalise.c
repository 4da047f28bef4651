/* Means and variances of float32, and the normalisations that use them. */
#include "backends/openblas/loops.h"

#include <math.h>
#include <string.h>

/* In double, where no square overflows. Four parts of the row run side by side. */
static struct moments row_moments(const float *x, int64_t n) {
    union accumulator total = {0};
    FOR_THIS_SET(folds)[FOLD_SUM][IVYC_FLOAT32].row(&total, x, n, 1);
    double mean = total.real / (double)n, a = 0, b = 0, c = 0, d = 0;
    int64_t part = n / 32 * 8;
#pragma omp simd reduction(+ : a, b, c, d)
    for (int64_t i = 0; i < part; i++) {
        double p = x[i] - mean, q = x[i + part] - mean, r = x[i + 2 * part] - mean,
               s = x[i + 3 * part] - mean;
        a += p * p, b += q * q, c += r * r, d += s * s;
    }
    for (int64_t i = 4 * part; i < n; i++) a += (x[i] - mean) * (x[i] - mean);
    return (struct moments){mean, ((a + b) + (c + d)) / (double)n};
}

static void column_moments(const float *x, int64_t n, int64_t row_step, int64_t columns,
                           double *means, double *variances) {
    memset(means, 0, (size_t)columns * sizeof *means);
    memset(variances, 0, (size_t)columns * sizeof *variances);
    FOR_THIS_SET(folds)
    [FOLD_SUM][IVYC_FLOAT32].columns((union accumulator *)means, x, columns, 1, n, row_step);
    for (int64_t j = 0; j < columns; j++) means[j] /= (double)n;
    int64_t i = 0;
    for (; i + 2 <= n; i += 2, x += 2 * row_step) {
#pragma omp simd
        for (int64_t j = 0; j < columns; j++) {
            double a = x[j] - means[j], b = x[j + row_step] - means[j];
            variances[j] += a * a + b * b;
        }
    }
    for (int64_t j = 0; j < columns; j++)
        variances[j] =
            (variances[j] + (i < n ? (x[j] - means[j]) * (x[j] - means[j]) : 0)) / (double)n;
}

static void layer_norm(const float *x, float *y, int64_t n, const float *weight, const float *bias,
                       double epsilon) {
    struct moments moments = row_moments(x, n);
    double wide_scale = 1 / sqrt(moments.variance + epsilon);
    /* float32 will not do if rounding the mean would show, or a step might leave its range. */
    if (fabs(moments.mean) * wide_scale > 8 || wide_scale < 0x1p-64 || wide_scale > 0x1p64) {
#pragma omp simd
        for (int64_t i = 0; i < n; i++)
            y[i] = (float)((x[i] - moments.mean) * wide_scale) * weight[i] + bias[i];
        return;
    }
    float mean = (float)moments.mean, scale = (float)wide_scale;
#pragma omp simd
    for (int64_t i = 0; i < n; i++) y[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}

static void standardise(const float *x, float *y, int64_t rows, int64_t n, const float *mean,
                        const float *factor, const float *bias) {
    for (; rows > 0; rows--, x += n, y += n)
#pragma omp simd
        for (int64_t i = 0; i < n; i++) y[i] = (x[i] - mean[i]) * factor[i] + bias[i];
}

static void standardise_widely(const float *x, float *y, int64_t rows, int64_t n,
                               const double *mean, const double *factor, const float *bias) {
    for (; rows > 0; rows--, x += n, y += n)
#pragma omp simd
        for (int64_t i = 0; i < n; i++) y[i] = (float)((x[i] - mean[i]) * factor[i]) + bias[i];
}

const struct normalising_loops FOR_THIS_SET(normalising) = {row_moments, column_moments, layer_norm,
                                                            standardise, standardise_widely};
