/* The optional slots that work along rows of float32, a row staying in the cache between passes. */
#include "backends/openblas/openblas.h"

struct normalisation {
    const float *x, *mean, *weight, *bias;
    void *y;
    int64_t length, inner, results;
    double epsilon;
    bool logarithm;
};

/* Runs `work` over items of a dense x that each have this many elements. */
static ivyc_status over_rows(const ivyc_view *x, struct normalisation *rows, int64_t items,
                             int64_t grain, stretch_work *work) {
    void *scratch;
    if (!(rows->x = dense_data(x, &scratch))) return IVYC_ERROR_MEMORY;
    ivyc_status status = share(items, 0.6 * (double)x->count / (double)items, grain, work, rows);
    host->release(scratch);
    return status;
}

static ivyc_status softmax_rows(void *user, int64_t first, int64_t end) {
    const struct normalisation *rows = user;
    loops.softmax(rows->x + first * rows->length, (float *)rows->y + first * rows->length,
                  end - first, rows->length, rows->logarithm);
    return IVYC_OK;
}

SLOT(openblas_softmax) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    struct normalisation rows = {.y = ivyc_view_data(out[0]),
                                 .length = in[0]->shape[in[0]->rank - 1],
                                 .logarithm = settings->op == IVYC_OP_LOG};
    return over_rows(in[0], &rows, in[0]->count / rows.length, 1, softmax_rows);
}

static ivyc_status normalise_rows(void *user, int64_t first, int64_t end) {
    const struct normalisation *rows = user;
    for (int64_t at = first * rows->length; at < end * rows->length; at += rows->length)
        loops.normalising->layer_norm(rows->x + at, (float *)rows->y + at, rows->length,
                                      rows->weight, rows->bias, rows->epsilon);
    return IVYC_OK;
}

SLOT(openblas_layer_norm) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    void *scratch[2];
    struct normalisation rows = {.weight = dense_data(in[1], &scratch[0]),
                                 .bias = dense_data(in[2], &scratch[1]),
                                 .y = ivyc_view_data(out[0]),
                                 .length = in[1]->count,
                                 .epsilon = *(const float *)ivyc_view_data(in[3])};
    ivyc_status status =
        rows.weight && rows.bias
            ? over_rows(in[0], &rows, in[0]->count / rows.length, 1, normalise_rows)
            : IVYC_ERROR_MEMORY;
    host->release(scratch[0]);
    host->release(scratch[1]);
    return status;
}

static ivyc_status standardise_rows(void *user, int64_t first, int64_t end) {
    const struct normalisation *rows = user;
    loops.normalising->standardise(rows->x + first * rows->length,
                                   (float *)rows->y + first * rows->length, end - first,
                                   rows->length, rows->mean, rows->weight, rows->bias);
    return IVYC_OK;
}

SLOT(openblas_standardise) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    void *scratch[3];
    struct normalisation rows = {.mean = dense_data(in[1], &scratch[0]),
                                 .weight = dense_data(in[2], &scratch[1]),
                                 .bias = dense_data(in[3], &scratch[2]),
                                 .y = ivyc_view_data(out[0]),
                                 .length = in[1]->count};
    ivyc_status status =
        rows.mean && rows.weight && rows.bias
            ? over_rows(in[0], &rows, in[0]->count / rows.length, 1, standardise_rows)
            : IVYC_ERROR_MEMORY;
    for (int i = 0; i < 3; i++) host->release(scratch[i]);
    return status;
}

enum { MOST_COLUMNS = 1024, FEWEST_SHARED_COLUMNS = 64 };

static ivyc_status find_moments(void *user, int64_t first, int64_t end) {
    const struct normalisation *rows = user;
    double *means = rows->y, *variances = means + rows->results;
    for (int64_t count; first < end; first += count) {
        int64_t column = first % rows->inner;
        const float *x = rows->x + (first - column) * rows->length + column;
        count = smaller(smaller(MOST_COLUMNS, rows->inner - column), end - first);
        if (rows->inner > 1) {
            loops.normalising->column_moments(x, rows->length, rows->inner, count, means + first,
                                              variances + first);
            continue;
        }
        struct moments found = loops.normalising->row_moments(x, rows->length);
        means[first] = found.mean;
        variances[first] = found.variance;
    }
    return IVYC_OK;
}

SLOT(openblas_moments) {
    if (in[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    struct normalisation rows = {.y = ivyc_view_data(out[0]),
                                 .length = in[0]->shape[1],
                                 .inner = in[0]->shape[2],
                                 .results = out[0]->count / 2};
    return over_rows(in[0], &rows, rows.results, rows.inner > 1 ? FEWEST_SHARED_COLUMNS : 1,
                     find_moments);
}
