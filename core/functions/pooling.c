#include "core/functions/batching.h"
#include "core/functions/convolution.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

struct pool {
    const ivyc_tensor *x; /* in the slots' form */
    ivyc_pool_options options;
    int spatial;
    ivyc_settings window;
    int64_t kernel[3], shape[5];
};

static bool every_window_has_a_cell(const struct pool *pool, int axis) {
    int64_t dilation = pool->window.dilations[axis];
    for (int64_t cell = 0; cell < pool->shape[axis + 1]; cell++) {
        int64_t start = cell * pool->window.strides[axis] - pool->window.pads[axis];
        int64_t first_tap = start < 0 ? (dilation - 1 - start) / dilation : 0;
        if (first_tap >= pool->kernel[axis] ||
            start + first_tap * dilation >= pool->x->dims[axis + 1])
            return false;
    }
    return true;
}

/* Adds the caller's values to an error about shapes, and gives false. */
static bool advise_on_layout(const struct pool *pool, const ivyc_tensor *x, ivyc_ints window) {
    bool first = pool->options.data_format == IVYC_CHANNELS_FIRST;
    if (this_thread.status == IVYC_ERROR_SHAPE)
        ivyc_fail(IVYC_ERROR_SHAPE, "%s; the window is %s, and by its data_format x %s is %s",
                  ivyc_last_error(), TEXT(window), SHAPE_TEXT(x),
                  first ? "[batch, channels, spatial...]" : "[batch, spatial..., channels]");
    return false;
}

static bool read_pool(struct pool *pool, const ivyc_tensor *x, ivyc_ints window,
                      const ivyc_pool_options *options) {
    *pool = (struct pool){.options = ivyc_pool_defaults(), .kernel = {1, 1, 1}};
    if (!x || !read_options(&pool->options, sizeof pool->options, options)) return false;
    pool->spatial = rank_of(x) - 2;
    if (pool->spatial < 1 || pool->spatial > 3)
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "x has shape %s; it needs a batch axis, 1 to 3 spatial and one of channels",
            SHAPE_TEXT(x));
    if (window.count == 0) return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the window has no size");
    if (!read_per_axis(window, pool->spatial, 1, "the window", pool->kernel) ||
        !(pool->x = to_slot_form(x, pool->spatial, pool->options.data_format)))
        return false;

    ivyc_conv_options sliding = ivyc_conv_defaults();
    sliding.strides = pool->options.strides.count != 0 ? pool->options.strides : window;
    sliding.dilations = pool->options.dilations;
    sliding.pads = pool->options.pads;
    sliding.padding = pool->options.padding;
    pool->shape[0] = pool->x->dims[0];
    pool->shape[4] = pool->x->dims[4];
    if (!place_window(&sliding, pool->spatial, pool->x->dims + 1, pool->kernel, &pool->window,
                      pool->shape + 1))
        return advise_on_layout(pool, x, window);
    for (int axis = 0; axis < 3; axis++)
        if (!every_window_has_a_cell(pool, axis))
            return FAIL_FALSE(
                IVYC_ERROR_SHAPE,
                "on spatial axis %d of shape %s, a window would hold nothing but padding",
                axis + pool->spatial - 3, SHAPE_TEXT(x));
    return true;
}

static bool windows_may_overlap(const ivyc_settings *window) {
    for (int axis = 0; axis < 3; axis++)
        if ((window->kernel[axis] - 1) * window->dilations[axis] >= window->strides[axis])
            return true;
    return false;
}

/* Where no cell can win twice there is nothing to sum, and a sum needs a wide copy of x. */
static COMPOSITION(compose_unpool) {
    out[0] = sent_back(in[0], in[1], out[0],
                       windows_may_overlap(settings_of(op)) ? IVYC_SUM : IVYC_REPLACE);
}

/* For a batch of places: where each example's x starts, if the batch is one tensor. */
static const ivyc_tensor *example_starts(const ivyc_tensor *places, const ivyc_tensor *x) {
    return places ? ivyc_mul(positions_along(places, 0), ivyc_scalar_int(x->view.count)) : NULL;
}

static bool batch_unpool(const struct batching_step *step) {
    const ivyc_tensor *x = example_output(step, 0), *places = batched_input(step, 1);
    struct dims shape;
    led_by(&shape, x->dims[0] * step->batch->size, ints_part(shape_of(x), 1, rank_of(x)));
    const ivyc_tensor *merged = APPLY(tensor_new(x->backend, dtype_of(x), as_ints(&shape)),
                                      step->op, merged_into(batched_input(step, 0), 0),
                                      merged_into(ivyc_add(places, example_starts(places, x)), 0));
    return (step->outputs[0] = (ivyc_tensor *)split_from(merged, 0, step->batch->size));
}

static const struct primitive unpool_primitive = {.name = "max_pool_gradient",
                                                  .slot = SLOT_MAX_POOL_GRADIENT,
                                                  .compose = compose_unpool,
                                                  .slot_cost = 10,
                                                  .kernel_cost = 1000,
                                                  .batch = batch_unpool};

static bool max_pool_gradient(const struct backward_step *step) {
    return GIVE(step, 0,
                APPLY(tensor_like(input_of(step, 0)), OP(&unpool_primitive, step_settings(step)),
                      step->cotangents[0], output_of(step, 1)));
}

/* The places are then counted from the start of each example. */
static bool batch_max_pool(const struct batching_step *step) {
    return batch_by_merging(step) &&
           (step->outputs[1] = ivyc_sub(step->outputs[1],
                                        example_starts(step->outputs[1], example_input(step, 0))));
}

static const struct primitive max_pool_primitive = {.name = "max_pool",
                                                    .slot = SLOT_MAX_POOL,
                                                    .gradient = max_pool_gradient,
                                                    .reads = READS_OUTPUTS,
                                                    .batch = batch_max_pool};

static const ivyc_tensor *max_pool(const ivyc_tensor *x, ivyc_ints window,
                                   const ivyc_pool_options *options) {
    struct pool pool;
    if (!read_pool(&pool, promoted(x, NEEDS_COMPUTING), window, options)) return NULL;
    for (int axis = 0; axis < 3; axis++) pool.window.kernel[axis] = pool.kernel[axis];
    ivyc_ints shape = {pool.shape, 5};
    ivyc_tensor *results[] = {tensor_new(pool.x->backend, dtype_of(pool.x), shape),
                              tensor_new(pool.x->backend, IVYC_INT64, shape)};
    if (!apply(OP(&max_pool_primitive, &pool.window), &pool.x, 1, results, 2)) return NULL;
    return from_slot_form(results[0], pool.spatial, pool.options.data_format);
}

ivyc_tensor *ivyc_max_pool(const ivyc_tensor *x, ivyc_ints window,
                           const ivyc_pool_options *options) {
    return TENSOR_CALL(max_pool(x, window, options), x);
}

/* Each window's sum, as a depthwise convolution with ones. */
static const ivyc_tensor *window_sums(const struct pool *pool, const ivyc_tensor *x) {
    if (!x) return NULL;
    ivyc_settings window = pool->window;
    window.groups = x->dims[4];
    const ivyc_tensor *ones =
        filled(x, IVYC_INTS(pool->kernel[0], pool->kernel[1], pool->kernel[2], 1, x->dims[4]), 1);
    return convolve(
        &conv_primitive, x, ones,
        IVYC_INTS(x->dims[0], pool->shape[1], pool->shape[2], pool->shape[3], x->dims[4]), &window);
}

static const ivyc_tensor *avg_pool(const ivyc_tensor *x, ivyc_ints window,
                                   const ivyc_pool_options *options) {
    struct pool pool;
    if (!read_pool(&pool, promoted(x, NEEDS_REAL), window, options)) return NULL;
    const int64_t *lengths = pool.x->dims;
    const ivyc_tensor *cells =
        pool.options.count_padding
            ? ivyc_scalar((double)pool.kernel[0] * (double)pool.kernel[1] * (double)pool.kernel[2])
            : window_sums(&pool,
                          filled(pool.x, IVYC_INTS(1, lengths[1], lengths[2], lengths[3], 1), 1));
    return from_slot_form(ivyc_div(window_sums(&pool, pool.x), cells), pool.spatial,
                          pool.options.data_format);
}

ivyc_tensor *ivyc_avg_pool(const ivyc_tensor *x, ivyc_ints window,
                           const ivyc_pool_options *options) {
    return TENSOR_CALL(avg_pool(x, window, options), x);
}
