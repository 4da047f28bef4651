/* The openblas backend's convolutions and pools, and their gradients, on random shapes. */
#include "tests/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum kind { CONVOLUTION, TRANSPOSE, MAX_POOL, AVG_POOL };
enum { RESULTS = 3 }; /* y, and the gradients of x and the filters */

struct layer {
    enum kind kind;
    int rank;
    int64_t batch, lengths[3], kernel[3], strides[3], dilations[3], pads[6];
    int64_t groups, in_group, out_group;
    bool is_same, is_channels_first;
};

static ivyc_tensor *apply_layer(const struct layer *layer, ivyc_tensor *const *xs) {
    typedef ivyc_tensor *convolve_fn(const ivyc_tensor *, const ivyc_tensor *,
                                     const ivyc_conv_options *);
    static convolve_fn *const convolutions[2][3] = {
        {ivyc_conv1d, ivyc_conv2d, ivyc_conv3d},
        {ivyc_conv1d_transpose, ivyc_conv2d_transpose, ivyc_conv3d_transpose}};
    int rank = layer->rank;
    ivyc_conv_options options =
        *IVYC_CONV(.strides = {layer->strides, rank}, .dilations = {layer->dilations, rank},
                   .pads = {layer->pads, layer->is_same ? 0 : 2 * rank},
                   .padding = layer->is_same ? IVYC_SAME : IVYC_VALID,
                   .data_format =
                       layer->is_channels_first ? IVYC_CHANNELS_FIRST : IVYC_CHANNELS_LAST);
    options.groups = layer->groups;
    if (layer->kind <= TRANSPOSE)
        return convolutions[layer->kind][rank - 1](xs[0], xs[1], &options);
    return (layer->kind == MAX_POOL ? ivyc_max_pool : ivyc_avg_pool)(
        xs[0], (ivyc_ints){layer->kernel, rank},
        IVYC_POOL(.strides = options.strides, .dilations = options.dilations, .pads = options.pads,
                  .padding = options.padding, .data_format = options.data_format));
}

struct trial {
    const struct layer *layer;
    ivyc_tensor *xs[2], *weights;
};

static ivyc_tensor *weighted_sum(ivyc_tensor *const *xs, void *user) {
    const struct trial *trial = user;
    return ivyc_reduce_sum(ivyc_mul(apply_layer(trial->layer, xs), trial->weights), IVYC_ALL_AXES,
                           false);
}

static void run_on(const char *backend, struct trial trial, ivyc_tensor *results[RESULTS]) {
    for (int i = 0; i < 2; i++) trial.xs[i] = ivyc_to_backend(trial.xs[i], backend);
    trial.weights = ivyc_to_backend(trial.weights, backend);
    results[0] = apply_layer(trial.layer, trial.xs);
    ASSERT_OK(ivyc_execute_with_gradients(weighted_sum, &trial, trial.xs, 2, NULL, results + 1));
}

/* Small whole numbers add up exactly in any order, and tie often. */
enum values { WHOLE, SOME_NOT_FINITE, FRACTIONS };

static ivyc_tensor *draw_tensor(ivyc_ints shape, enum values kind, ivyc_dtype dtype) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.count; axis++) count *= shape.values[axis];
    double *values = malloc((size_t)(count + 1) * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = kind == FRACTIONS ? random_real(-1, 1) : random_between(-3, 3);
    static const double faults[] = {INFINITY, -INFINITY, NAN};
    for (int i = kind == SOME_NOT_FINITE && count > 0 ? random_between(0, 2) : 0; i > 0; i--)
        values[random_bits() % (uint64_t)count] = faults[random_between(0, 2)];
    ivyc_tensor *x = tensor_of(dtype, shape, values, count);
    free(values);
    return x;
}

/* Gives false if the layer's lengths leave it no result. */
static bool draw_trial(const struct layer *layer, enum values kind, ivyc_dtype dtype,
                       struct trial *trial) {
    int rank = layer->rank;
    int64_t x[5] = {layer->batch}, filters[5];
    for (int axis = 0; axis < rank; axis++) {
        x[1 + layer->is_channels_first + axis] = layer->lengths[axis];
        filters[axis] = layer->kernel[axis];
    }
    x[layer->is_channels_first ? 1 : rank + 1] = layer->groups * layer->in_group;
    filters[rank] = layer->in_group;
    filters[rank + 1] = layer->groups * layer->out_group;
    *trial = (struct trial){layer,
                            {draw_tensor((ivyc_ints){x, rank + 2}, kind, dtype),
                             draw_tensor((ivyc_ints){filters, rank + 2}, kind, dtype)},
                            NULL};
    ivyc_tensor *y = apply_layer(layer, trial->xs);
    if (!y) {
        ASSERT_ERROR(IVYC_ERROR_SHAPE, "");
        return false;
    }
    trial->weights = draw_tensor(ivyc_shape(y), kind, dtype);
    return true;
}

static bool agrees_with_ref(const struct layer *layer, enum values kind, ivyc_dtype dtype) {
    ivyc_scope scope = ivyc_scope_begin();
    struct trial trial;
    bool is_valid = draw_trial(layer, kind, dtype, &trial);
    if (is_valid) {
        ivyc_tensor *found[RESULTS], *expected[RESULTS];
        run_on("openblas", trial, found);
        run_on("ref", trial, expected);
        for (int i = 0; i < RESULTS; i++) {
            double *values = values_of(expected[i]);
            ASSERT_ARRAY(found[i], layer->kind == AVG_POOL ? 1e-6 : 0, values,
                         ivyc_size(expected[i]));
            free(values);
        }
    }
    ivyc_scope_end(scope);
    return is_valid;
}

static int draw_channels(void) {
    static const int most[] = {1, 4, 20, 40};
    return random_between(1, most[random_between(0, COUNT(most) - 1)]);
}

static struct layer draw_layer(enum kind kind, int rank) {
    static const int longest[] = {[1] = 30, 8, 4}, most_taps[] = {[1] = 7, 4, 3};
    struct layer layer = {kind, rank, .batch = random_between(1, 3), .in_group = 1, .out_group = 1};
    for (int64_t axis = 0; axis < rank; axis++) {
        layer.lengths[axis] = random_between(1, longest[rank]);
        layer.kernel[axis] = random_between(1, most_taps[rank]);
        layer.strides[axis] = random_between(0, 1) ? 1 : random_between(2, 5 - rank);
        layer.dilations[axis] = random_between(0, 2) ? 1 : random_between(2, 5 - rank);
        layer.pads[2 * axis] = random_between(0, kind < MAX_POOL ? 4 - rank : 1);
        layer.pads[2 * axis + 1] = random_between(0, kind < MAX_POOL ? 4 - rank : 1);
    }
    layer.is_same = random_between(0, 1);
    layer.is_channels_first = random_between(0, 3) == 0;
    if (kind >= MAX_POOL || random_between(0, 3) == 0) {
        layer.groups = draw_channels();
    } else {
        layer.groups = random_between(0, 2) ? 1 : random_between(2, 3);
        layer.in_group = draw_channels();
        layer.out_group = draw_channels();
    }
    return layer;
}

LONG_TEST(random_layers_agree_with_ref, num_cpu_levels() * (AVG_POOL + 1),
          is_emulated(cpu_levels[row % num_cpu_levels()])) {
    enum { LAYERS = 240 };
    use_cpu_level(cpu_levels[row % num_cpu_levels()]);
    for (int i = 0; i < row; i++) random_bits();
    int tried = 0;
    for (int i = 0; i < LAYERS; i++) {
        struct layer layer = draw_layer(row / num_cpu_levels(), 1 + i % 3);
        tried += agrees_with_ref(&layer, i % 2 ? WHOLE : SOME_NOT_FINITE,
                                 i / 2 % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64);
    }
    ck_assert_int_gt(tried, LAYERS / 2);
}

#define SQUARE(kind, batch, side, taps, stride, groups, in, out)                                   \
    {                                                                                              \
        kind, 2, batch, {side, side}, {taps, taps}, {stride, stride}, {1, 1}, {0}, groups, in,     \
            out, true, false                                                                       \
    }
#define LINE(batch, length, taps, stride, dilation, in, out)                                       \
    { CONVOLUTION, 1, batch, {length}, {taps}, {stride}, {dilation}, {0}, 1, in, out, true, false }

/* Each is cut into several blocks, chunks, parts or shares in some way. */
static const struct layer large_layers[] = {
    SQUARE(CONVOLUTION, 2, 5, 3, 1, 1, 140, 150),
    SQUARE(CONVOLUTION, 3, 19, 3, 2, 2, 30, 20),
    SQUARE(CONVOLUTION, 2, 40, 7, 2, 1, 3, 35),
    SQUARE(CONVOLUTION, 40, 28, 3, 1, 1, 1, 16),
    SQUARE(CONVOLUTION, 7, 30, 3, 1, 21, 1, 1),
    SQUARE(CONVOLUTION, 30001, 2, 2, 1, 1, 1, 1),
    SQUARE(TRANSPOSE, 2, 13, 4, 2, 1, 33, 18),
    SQUARE(MAX_POOL, 9, 41, 3, 2, 19, 1, 1),
    SQUARE(MAX_POOL, 50001, 2, 2, 2, 1, 1, 1),
    SQUARE(AVG_POOL, 9, 40, 2, 2, 19, 1, 1),
    LINE(2, 1501, 5, 1, 3, 13, 17),
    LINE(2, 1501, 3, 2, 700, 5, 9),
    LINE(1, 300, 200, 1, 1, 17, 4),
    LINE(3, 9, 3, INT32_MAX, INT32_MAX, 13, 2),
};

LOOP_TEST(large_layers_agree_with_ref, COUNT(large_layers)) {
    ck_assert(agrees_with_ref(&large_layers[row], WHOLE, IVYC_FLOAT32));
    ck_assert(agrees_with_ref(&large_layers[row], SOME_NOT_FINITE, IVYC_FLOAT64));
}

static uint64_t digest_of_results(const struct layer *layer) {
    struct trial trial;
    ivyc_tensor *results[RESULTS];
    ck_assert(draw_trial(layer, FRACTIONS, IVYC_FLOAT32, &trial));
    run_on("openblas", trial, results);
    uint64_t digest = 1, bits;
    for (int i = 0; i < RESULTS; i++) {
        double *values = values_of(results[i]);
        for (int64_t j = 0; j < ivyc_size(results[i]); j++) {
            memcpy(&bits, &values[j], sizeof bits);
            digest = (digest ^ bits ^ (digest >> 29)) * 0x100000001b3;
        }
        free(values);
    }
    return digest;
}

/* The backend reads the number once, so each has a process of its own. */
LOOP_TEST(any_number_of_threads_gives_the_same_bits, COUNT(large_layers)) {
    static const char *const threads[] = {"1", "2", "5"};
    uint64_t *digests = mmap(NULL, COUNT(threads) * sizeof *digests, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(digests != MAP_FAILED);
    for (int i = 0; i < COUNT(threads); i++) {
        pid_t child = fork();
        if (child == 0) {
            setenv("IVYC_NUM_THREADS", threads[i], 1);
            digests[i] = digest_of_results(&large_layers[row]);
            _exit(0);
        }
        int status;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
        ck_assert_uint_eq(digests[i], digests[0]);
    }
}

static ivyc_tensor *sum_of_convolution(ivyc_tensor *const *filters, void *x) {
    return ivyc_reduce_sum(ivyc_conv1d(x, filters[0], NULL), IVYC_ALL_AXES, false);
}

TEST(long_sums_keep_their_digits) {
    enum { LENGTH = 1 << 20 };
    ivyc_tensor *x = ivyc_mul(ivyc_ones(IVYC_INTS(1, LENGTH, 1), IVYC_FLOAT32), ivyc_scalar(0.1)),
                *filters = ivyc_ones(IVYC_INTS(1, 1, 2), IVYC_FLOAT32), *slopes;
    ASSERT_OK(ivyc_execute_with_gradients(sum_of_convolution, x, &filters, 1, NULL, &slopes));
    ASSERT_CLOSE(slopes, 1e-5, 0.1 * LENGTH, 0.1 * LENGTH);
    ASSERT_CLOSE(ivyc_conv1d(x, ivyc_ones(IVYC_INTS(LENGTH, 1, 2), IVYC_FLOAT32), NULL), 1e-4,
                 0.1 * LENGTH, 0.1 * LENGTH);
}
