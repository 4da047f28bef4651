#include "backends/openblas/regions.h"

struct pooling {
    struct regions regions;
    int64_t shares;
    const void *x;
    const ivyc_view *maxima, *places;
};

static void pool_cells(void *user, const struct cells *cells) {
    const struct pooling *pool = user;
    loops.windows[pool->maxima->dtype]->max_pool(cells, pool->maxima->shape[4], pool->x,
                                                 ivyc_view_data(pool->maxima),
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
    if (!is_real(in[0]) || window_extent(in[0], settings) > INT32_MAX)
        return IVYC_ERROR_UNSUPPORTED;
    struct pooling pool = {.maxima = out[0], .places = out[1]};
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
