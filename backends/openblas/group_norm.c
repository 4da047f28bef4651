/* Each example is taken as rows of whole cells, long enough for vectors. The moments of the rows'
 * columns are then pooled by group. */
#include "backends/openblas/openblas.h"

#include <math.h>

enum { LONG_ROW = 64 };

struct examples {
    const float *x, *weight, *bias;
    float *y;
    int64_t rows, columns, channels, width; /* that of a group */
    double epsilon;
};

/* Replaces the mean and variance of each of a group's columns by the group's mean, and the factor.
 */
static void pool_group(const struct examples *all, int64_t first, double *means,
                       double *variances) {
    int64_t count = all->columns / all->channels * all->width;
    double mean = 0, variance = 0;
    for (int64_t cell = first; cell < all->columns; cell += all->channels)
        for (int64_t j = cell; j < cell + all->width; j++) mean += means[j];
    mean /= (double)count;
    for (int64_t cell = first; cell < all->columns; cell += all->channels)
        for (int64_t j = cell; j < cell + all->width; j++)
            variance += variances[j] + (means[j] - mean) * (means[j] - mean);
    double scale = 1 / sqrt(variance / (double)count + all->epsilon);
    for (int64_t cell = first; cell < all->columns; cell += all->channels) {
        for (int64_t j = 0; j < all->width; j++) {
            means[cell + j] = mean;
            variances[cell + j] = scale * all->weight[first + j];
        }
    }
}

static ivyc_status normalise_examples(void *user, int64_t first, int64_t end) {
    const struct examples *all = user;
    int64_t columns = all->columns, size = all->rows * columns;
    double *means = host->allocate((size_t)columns * (2 * sizeof(double) + sizeof(float)));
    if (!means) return IVYC_ERROR_MEMORY;
    double *factors = means + columns;
    float *bias = (float *)(factors + columns);
    for (int64_t j = 0; j < columns; j++) bias[j] = all->bias[j % all->channels];
    for (int64_t at = first * size; at < end * size; at += size) {
        loops.normalising->column_moments(all->x + at, all->rows, columns, columns, means, factors);
        for (int64_t channel = 0; channel < all->channels; channel += all->width)
            pool_group(all, channel, means, factors);
        loops.normalising->standardise_widely(all->x + at, all->y + at, all->rows, columns, means,
                                              factors, bias);
    }
    host->release(means);
    return IVYC_OK;
}

SLOT(openblas_group_norm) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    int64_t cells = in[0]->shape[1], channels = in[0]->shape[2],
            in_a_row = smaller((LONG_ROW - 1) / channels + 1, (cells + 7) / 8);
    while (cells % in_a_row != 0) in_a_row--;
    void *scratch[3];
    struct examples all = {dense_data(in[0], &scratch[0]),
                           dense_data(in[1], &scratch[1]),
                           dense_data(in[2], &scratch[2]),
                           ivyc_view_data(out[0]),
                           cells / in_a_row,
                           in_a_row * channels,
                           channels,
                           channels / settings->groups,
                           *(const float *)ivyc_view_data(in[3])};
    ivyc_status status =
        all.x && all.weight && all.bias
            ? share(in[0]->shape[0], 0.6 * (double)(cells * channels), 1, normalise_examples, &all)
            : IVYC_ERROR_MEMORY;
    for (int i = 0; i < 3; i++) host->release(scratch[i]);
    return status;
}
