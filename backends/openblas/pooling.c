#include "backends/openblas/regions.h"

#include <math.h>

struct pooling {
    struct regions regions;
    int64_t shares;
    const void *x;
    bool is_in_vectors;
    const ivyc_view *maxima, *places;
};

/* For what the vector loops do not take. */
#define POOL_PLAINLY(T)                                                                            \
    static void pool_##T(const struct cells *cells, int64_t channels, const void *from,            \
                         void *maxima, int64_t *places) {                                          \
        const T *x = from;                                                                         \
        for (int64_t i = 0; i < cells->count; i++) {                                               \
            for (int64_t c = 0; c < channels; c++) {                                               \
                int64_t start = cells->from[i] + c, best = start;                                  \
                for (int64_t tap = 1; tap < cells->tap_count; tap++) {                             \
                    int64_t at = start + cells->taps[tap].offset;                                  \
                    best = x[at] > x[best] || isnan((double)x[at]) ? at : best;                    \
                }                                                                                  \
                ((T *)maxima)[cells->to[i] + c] = x[best];                                         \
                places[cells->to[i] + c] = best;                                                   \
            }                                                                                      \
        }                                                                                          \
    }
POOL_PLAINLY(uint8_t)
POOL_PLAINLY(int32_t)
POOL_PLAINLY(int64_t)
POOL_PLAINLY(float)
POOL_PLAINLY(double)

static void pool_cells(void *user, const struct cells *cells) {
    static void (*const plainly[DTYPE_LIMIT])(const struct cells *, int64_t, const void *, void *,
                                              int64_t *) =
        BY_DTYPE(pool_uint8_t, pool_uint8_t, pool_int32_t, pool_int64_t, pool_float, pool_double);
    const struct pooling *pool = user;
    ivyc_dtype dtype = pool->maxima->dtype;
    (pool->is_in_vectors ? loops.windows[dtype]->max_pool : plainly[dtype])(
        cells, pool->maxima->shape[4], pool->x, ivyc_view_data(pool->maxima),
        ivyc_view_data(pool->places));
}

static ivyc_status pool_shares(void *user, int64_t first, int64_t end) {
    const struct pooling *pool = user;
    return visit_each_share(&pool->regions, (struct shares){first, end, pool->shares}, pool_cells,
                            user);
}

/* The most elements that can lie between the first and last taps of a window. */
static int64_t window_extent(const ivyc_view *x, const ivyc_settings *window) {
    int64_t extent = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = x->shape[axis + 1];
        extent = extent * length +
                 smaller(length - 1, (window->kernel[axis] - 1) * window->dilations[axis]);
    }
    return extent * x->shape[4];
}

SLOT(openblas_max_pool) {
    struct pooling pool = {.maxima = out[0], .places = out[1]};
    pool.is_in_vectors = is_real(in[0]) && window_extent(in[0], settings) <= INT32_MAX;
    if (!find_regions(&pool.regions, (struct sliding){in[0]->shape, out[0]->shape, settings->kernel,
                                                      settings, false}))
        return IVYC_ERROR_MEMORY;
    pool.shares = cached_shares(&pool.regions);
    double nanoseconds =
        (double)out[0]->count * (0.5 + 0.15 * (double)pool.regions.most_taps) / (double)pool.shares;
    void *scratch;
    pool.x = dense_data(in[0], &scratch);
    ivyc_status status =
        pool.x ? share(pool.shares, nanoseconds, 1, pool_shares, &pool) : IVYC_ERROR_MEMORY;
    host->release(scratch);
    release_regions(&pool.regions);
    return status;
}
