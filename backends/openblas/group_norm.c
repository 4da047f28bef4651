/* Each example is taken as rows of whole cells, long enough for vectors, and a shorter last row.
 * The moments of the whole rows' columns are then pooled by group, with the last row's elements. */
#include "backends/openblas/openblas.h"

#include <math.h>

enum { LONG_ROW = 128, FEWEST_ROWS = 24 };

struct examples {
    const float *x, *weight, *bias;
    float *y;
    int64_t rows, columns, rest; /* the last is the length of the last row */
    int64_t channels, width;     /* that of a group */
    double epsilon;
};

/* Replaces the mean and variance of each of a group's columns by the group's mean, and the factor.
 */
static void pool_group(const struct examples *all, int64_t first, const float *last_row,
                       double *means, double *variances) {
    int64_t elements = (all->rows * all->columns + all->rest) / all->channels * all->width;
    double rows = (double)all->rows, mean = 0, variance = 0;
    for (int64_t cell = first; cell < all->columns; cell += all->channels)
        for (int64_t j = cell; j < cell + all->width; j++)
            mean += rows * means[j] + (j < all->rest ? last_row[j] : 0);
    mean /= (double)elements;
    for (int64_t cell = first; cell < all->columns; cell += all->channels) {
        for (int64_t j = cell; j < cell + all->width; j++) {
            double gap = means[j] - mean, last_gap = j < all->rest ? last_row[j] - mean : 0;
            variance += rows * (variances[j] + gap * gap) + last_gap * last_gap;
        }
    }
    double scale = 1 / sqrt(variance / (double)elements + all->epsilon);
    for (int64_t cell = first; cell < all->columns; cell += all->channels) {
        for (int64_t j = 0; j < all->width; j++) {
            means[cell + j] = mean;
            variances[cell + j] = scale * all->weight[first + j];
        }
    }
}

/* False if float32 will not do: rounding a mean would show, or a step might leave its range. */
static bool narrow(const double *means, const double *factors, const struct examples *all,
                   float *narrow_means, float *narrow_factors) {
    for (int64_t j = 0; j < all->channels; j++) {
        double size = fabs(factors[j]);
        if (!(fabs(means[j]) * size <= 8 * fabs((double)all->weight[j]) && size >= 0x1p-64 &&
              size <= 0x1p64))
            return false;
    }
    for (int64_t j = 0; j < all->columns; j++) {
        narrow_means[j] = (float)means[j];
        narrow_factors[j] = (float)factors[j];
    }
    return true;
}

static ivyc_status normalise_examples(void *user, int64_t first, int64_t end) {
    const struct examples *all = user;
    int64_t columns = all->columns, whole = all->rows * columns, size = whole + all->rest;
    double *means = host->allocate((size_t)columns * (2 * sizeof(double) + 3 * sizeof(float)));
    if (!means) return IVYC_ERROR_MEMORY;
    double *factors = means + columns;
    float *bias = (float *)(factors + columns), *narrow_means = bias + columns,
          *narrow_factors = narrow_means + columns;
    for (int64_t j = 0; j < columns; j++) bias[j] = all->bias[j % all->channels];
    for (int64_t at = first * size; at < end * size; at += size) {
        loops.normalising->column_moments(all->x + at, all->rows, columns, columns, means, factors);
        for (int64_t channel = 0; channel < all->channels; channel += all->width)
            pool_group(all, channel, all->x + at + whole, means, factors);
        bool is_narrow = narrow(means, factors, all, narrow_means, narrow_factors);
        for (int64_t done = 0; done < size; done += whole) {
            const float *x = all->x + at + done;
            float *y = all->y + at + done;
            int64_t rows = done ? 1 : all->rows, n = done ? all->rest : columns;
            if (is_narrow)
                loops.normalising->standardise(x, y, rows, n, narrow_means, narrow_factors, bias);
            else
                loops.normalising->standardise_widely(x, y, rows, n, means, factors, bias);
        }
    }
    host->release(means);
    return IVYC_OK;
}

/* Rows of whole vectors, and enough of them that pooling takes little of the time. */
static int64_t cells_in_a_row(int64_t cells, int64_t channels) {
    int64_t unit = 1;
    while (unit * channels % 16 != 0 && unit * channels < LONG_ROW && 8 * unit <= cells) unit *= 2;
    int64_t units = smaller(LONG_ROW / channels, cells / FEWEST_ROWS) / unit;
    return units > 1 ? units * unit : unit;
}

SLOT(openblas_group_norm) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    int64_t cells = in[0]->shape[1], channels = in[0]->shape[2],
            in_a_row = cells_in_a_row(cells, channels);
    void *scratch[3];
    struct examples all = {dense_data(in[0], &scratch[0]),
                           dense_data(in[1], &scratch[1]),
                           dense_data(in[2], &scratch[2]),
                           ivyc_view_data(out[0]),
                           cells / in_a_row,
                           in_a_row * channels,
                           cells % in_a_row * channels,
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
