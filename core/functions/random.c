#include "core/functions/random.h"

#include "core/functions/batching.h"
#include "core/functions/host.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/stream.h"

#include <inttypes.h>
#include <math.h>

static batching_rule batch_draw;

/* Each turns a place in the stream into numbers. Its other input is a constant. */
static const struct primitive uniform_primitive = {.name = "uniform",
                                                   .slot = SLOT_UNIFORM,
                                                   .drawing = DRAWS_FROM_STATE,
                                                   .gradient = zero_gradient,
                                                   .batch = batch_draw};
static const struct primitive integers_primitive = {
    .name = "integers", .slot = SLOT_INTEGERS, .drawing = DRAWS_FROM_STATE, .batch = batch_draw};

/* Either of those for each of several places in the stream. */
static const struct primitive draw_rows_primitive = {
    .name = "draw_rows", .slot = SLOT_DRAW_ROWS, .gradient = zero_gradient, .batch = batch_draw};

static bool batch_draw(const struct batching_step *step) {
    const ivyc_tensor *states = copy_as(step->inputs[0], IVYC_INT64);
    return apply_to_batch(step, PLAIN_OP(&draw_rows_primitive), TENSORS(states, step->inputs[1]));
}

/* Fills a new tensor from the thread's stream, `per_block` elements to a Philox block. */
static const ivyc_tensor *draw(const struct primitive *primitive, const ivyc_tensor *range,
                               ivyc_ints shape, ivyc_dtype dtype, int per_block) {
    ivyc_tensor *result = range ? tensor_new(range->backend, dtype, shape) : NULL;
    if (!result) return NULL;
    struct draw draw = {.blocks = (uint64_t)((result->view.count + per_block - 1) / per_block)};
    const ivyc_tensor *state = apply_for(tensor_new(range->backend, IVYC_INT64, IVYC_INTS(3)),
                                         OP(&draw_primitive, &draw), NULL, 0);
    return APPLY(result, PLAIN_OP(primitive), state, range);
}

static const ivyc_tensor *uniform(struct backend *backend, double low, double high, ivyc_ints shape,
                                  ivyc_dtype dtype) {
    if (!backend || !check_dtype(dtype)) return NULL;
    if (dtype != IVYC_FLOAT32 && dtype != IVYC_FLOAT64)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the type is %s; it must be a float",
                         ivyc_dtype_name(dtype));
    /* The least value, the span and the greatest value, all within [low, high) after rounding. */
    double wide[] = {low, high - low, nextafter(high, -INFINITY)};
    float narrow[] = {(float)low, (float)(high - low), (float)high};
    if (narrow[0] < low) narrow[0] = nextafterf(narrow[0], INFINITY);
    if (narrow[2] >= high) narrow[2] = nextafterf(narrow[2], -INFINITY);
    bool single = dtype == IVYC_FLOAT32;
    if (!(single ? narrow[0] <= narrow[2] && isfinite(narrow[1]) : low < high && isfinite(wide[1])))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the range [%g, %g) is empty or too wide for %s", low,
                         high, ivyc_dtype_name(dtype));
    return draw(&uniform_primitive,
                from_host(backend, dtype, IVYC_INTS(3), single ? (void *)narrow : wide), shape,
                dtype, single ? 4 : 2);
}

/* The least 16-bit float that is not below x, which is within the type's range. */
static double half_at_least(double x, ivyc_dtype dtype) {
    int exponent, least_exponent = dtype == IVYC_FLOAT16 ? -13 : FLT_MIN_EXP;
    (void)frexp(x, &exponent);
    double spacing = ldexp(1, (exponent > least_exponent ? exponent : least_exponent) - 1 -
                                  fraction_bits(dtype));
    return ceil(x / spacing) * spacing;
}

/* A float32 draw, kept from rounding to a value outside the range. */
static const ivyc_tensor *uniform_halves(double low, double high, ivyc_ints shape,
                                         ivyc_dtype dtype) {
    double largest = dtype == IVYC_FLOAT16 ? 65504 : 0x1.FEp127, least = half_at_least(low, dtype),
           most = -half_at_least(-nextafter(high, -INFINITY), dtype);
    if (!(least <= most && least >= -largest && most <= largest))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the range [%g, %g) is empty or too wide for %s", low,
                         high, ivyc_dtype_name(dtype));
    const ivyc_tensor *x = uniform(current_backend(), low, high, shape, IVYC_FLOAT32);
    return cast_to(ivyc_clip(x, ivyc_scalar(least), ivyc_scalar(most)), dtype);
}

ivyc_tensor *ivyc_random_uniform(double low, double high, ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(is_dtype(dtype) && is_half(dtype)
                            ? uniform_halves(low, high, shape, dtype)
                            : uniform(current_backend(), low, high, shape, dtype));
}

/* Box and Muller's method: each pair of uniform numbers gives two normal ones. */
static COMPOSITION(compose_box_muller) {
    const ivyc_tensor *pairs = in[0], *mean = entry_along(in[1], 0, 0),
                      *deviation = entry_along(in[1], 0, 1);
    const ivyc_tensor *radius = ivyc_mul(
        ivyc_sqrt(scaled(ivyc_log(ivyc_sub(ivyc_scalar(1), entry_along(pairs, 0, 0))), -2)),
        deviation);
    const ivyc_tensor *angle = scaled(entry_along(pairs, 0, 1), 2 * M_PI);
    ivyc_tensor *halves[] = {ivyc_mul(radius, ivyc_cos(angle)), ivyc_mul(radius, ivyc_sin(angle))};
    const ivyc_tensor *values =
        part_along(ivyc_concatenate(halves, 2, 0), 0, 0, out[0]->view.count);
    out[0] = reshaped(ivyc_add(values, mean), shape_of(out[0]));
}

/* The examples' pairs are laid end to end. */
static bool batch_box_muller(const struct batching_step *step) {
    const ivyc_tensor *pairs = merged_into(step->inputs[0], 1);
    pairs = APPLY(tensor_like(pairs), step->op, pairs ? copy_as(pairs, dtype_of(pairs)) : NULL,
                  step->inputs[1]);
    const ivyc_tensor *rows =
        reshaped(split_from(pairs, 1, step->batch->size),
                 IVYC_INTS(step->batch->size, example_input(step, 0)->view.count));
    struct dims room;
    return (step->outputs[0] = reshaped(part_along(rows, 1, 0, example_output(step, 0)->view.count),
                                        batched_shape(&room, step, 0)));
}

static const struct primitive box_muller_primitive = {.name = "box_muller",
                                                      .slot = SLOT_BOX_MULLER,
                                                      .drawing = DRAWS_FROM_PAIRS,
                                                      .compose = compose_box_muller,
                                                      .layout = ALL_DENSE,
                                                      .slot_cost = 20,
                                                      .kernel_cost = 35,
                                                      .batch = batch_box_muller};

static const ivyc_tensor *normal(double mean, double deviation, ivyc_ints shape, ivyc_dtype dtype) {
    if (!check_dtype(dtype) || !check_shape(shape) || !check_magnitude(deviation, "the deviation"))
        return NULL;
    dtype = begin_working_in(dtype);
    if (!isfinite(mean))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the mean is %g; it must be finite", mean);
    int64_t count = ints_product(shape);
    const ivyc_tensor *pairs =
        uniform(current_backend(), 0, 1, IVYC_INTS(2, (count + 1) / 2), dtype);
    if (!pairs) return NULL;
    double wide[] = {mean, deviation};
    float narrow[] = {(float)mean, (float)deviation};
    const ivyc_tensor *moments = from_host(pairs->backend, dtype, IVYC_INTS(2),
                                           dtype == IVYC_FLOAT32 ? (void *)narrow : wide);
    return APPLY(tensor_new(pairs->backend, dtype, shape), PLAIN_OP(&box_muller_primitive), pairs,
                 moments);
}

ivyc_tensor *ivyc_random_normal(double mean, double deviation, ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(normal(mean, deviation, shape, dtype));
}

const ivyc_tensor *random_integers(struct backend *backend, int64_t low, int64_t high,
                                   ivyc_ints shape) {
    uint64_t range[] = {(uint64_t)low, (uint64_t)high - (uint64_t)low};
    /* Half a block is enough for these: it leaves a bias below 2^-40. */
    bool narrow = range[1] <= 1 << 24 && low >= INT32_MIN && high <= INT32_MAX;
    return backend ? draw(&integers_primitive, from_host(backend, IVYC_INT64, IVYC_INTS(2), range),
                          shape, narrow ? IVYC_INT32 : IVYC_INT64, narrow ? 2 : 1)
                   : NULL;
}

static const ivyc_tensor *randint(int64_t low, int64_t high, ivyc_ints shape, ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return NULL;
    if (!has_arithmetic(dtype))
        return FAIL_NULL(IVYC_ERROR_DTYPE,
                         "%s is for storage only; draw int64, and cast the result",
                         ivyc_dtype_name(dtype));
    if (low >= high || low < dtype_facts[dtype].least || high - 1 > dtype_facts[dtype].most)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "the range [%" PRId64 ", %" PRId64 ") is empty or does not fit %s", low,
                         high, ivyc_dtype_name(dtype));
    return cast_to(random_integers(current_backend(), low, high, shape), dtype);
}

ivyc_tensor *ivyc_randint(int64_t low, int64_t high, ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(randint(low, high, shape, dtype));
}

static const ivyc_tensor *shuffle(const ivyc_tensor *x) {
    if (rank_of(x) == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "a tensor of rank 0 has no axis to shuffle");
    return take(
        x,
        ivyc_argsort(random_integers(x->backend, INT64_MIN, INT64_MAX, IVYC_INTS(x->dims[0])), 0),
        0);
}

ivyc_tensor *ivyc_shuffle(const ivyc_tensor *x) { return TENSOR_CALL(shuffle(x), x); }

/* For each uniform number, the first class whose running share passes it. */
static const ivyc_tensor *draw_with_replacement(const ivyc_tensor *weights, ivyc_ints shape) {
    const ivyc_tensor *running =
        ivyc_cumsum(true_quotient(weights, ivyc_reduce_max(weights, IVYC_INTS(-1), true)), -1);
    running = true_quotient(
        running, part_along(running, rank_of(weights) - 1, length_of(weights, -1) - 1, 1));
    const ivyc_tensor *targets = uniform(weights->backend, 0, 1, shape, dtype_of(weights));
    return ivyc_searchsorted(running, targets, true);
}

/* Each class rings after an exponential time with its weight as the rate, and the first ones win.
 */
static const ivyc_tensor *draw_without_replacement(const ivyc_tensor *weights, int64_t count) {
    const ivyc_tensor *wait = ivyc_neg(
        ivyc_log(uniform(weights->backend, 0x1p-60, 1, shape_of(weights), dtype_of(weights))));
    return part_along(ivyc_argsort(ivyc_sub(ivyc_log(wait), ivyc_log(weights)), -1),
                      rank_of(weights) - 1, 0, count);
}

static const ivyc_tensor *multinomial(const ivyc_tensor *weights, int64_t count, bool replacement) {
    if (rank_of(weights) == 0 || length_of(weights, -1) == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "weights of shape %s have no class",
                         SHAPE_TEXT(weights));
    if (count < 0 || (!replacement && count > length_of(weights, -1)))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "cannot draw %" PRId64 " of %" PRId64 " classes",
                         count, length_of(weights, -1));
    if (!(weights = promoted(weights, NEEDS_COMPUTING)) ||
        !(weights = without_gradient(cast_to(weights, widest_float(weights->backend)))))
        return NULL;
    int64_t needed = replacement ? 1 : count;
    const ivyc_tensor *zero = ivyc_scalar(0),
                      *usable = ivyc_logical_and(ivyc_isfinite(weights),
                                                 ivyc_greater_equal(weights, zero));
    const ivyc_tensor *positive = ivyc_reduce_sum(ivyc_greater(weights, zero), IVYC_INTS(-1), true);
    const ivyc_tensor *valid = ivyc_reduce_all(
        ivyc_logical_and(usable, ivyc_greater_equal(positive, ivyc_scalar_int(needed))),
        IVYC_ALL_AXES, false);
    double is_valid = this_thread.trace ? 1 : ivyc_item(valid);
    if (isnan(is_valid)) return NULL;
    if (is_valid == 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "the weights must be finite and not negative, with at least %" PRId64
                         " above zero in each row",
                         needed);

    struct dims shape;
    dims_set(&shape, shape_of(weights));
    shape.values[shape.count - 1] = count;
    const ivyc_tensor *classes = replacement ? draw_with_replacement(weights, as_ints(&shape))
                                             : draw_without_replacement(weights, count);
    /* A trace cannot read `valid`, so it turns a breach into an index that will be refused. */
    int64_t beyond = length_of(weights, -1);
    return this_thread.trace
               ? checked_indices(ivyc_where(valid, classes, ivyc_scalar_int(beyond)), beyond)
               : classes;
}

ivyc_tensor *ivyc_multinomial(const ivyc_tensor *weights, int64_t count, bool replacement) {
    return TENSOR_CALL(multinomial(weights, count, replacement), weights);
}

static const ivyc_tensor *dropout(const ivyc_tensor *x, double rate, bool training) {
    if (!(rate >= 0 && rate <= 1))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the rate is %g; it must be from 0 to 1", rate);
    if (!(x = promoted(x, NEEDS_REAL)) || !training || rate == 0) return x;
    const ivyc_tensor *kept =
        ivyc_greater_equal(uniform(x->backend, 0, 1, shape_of(x), IVYC_FLOAT32), ivyc_scalar(rate));
    return ivyc_mul(x, only_where(kept, filled(x, IVYC_RANK0, rate < 1 ? 1 / (1 - rate) : 0)));
}

ivyc_tensor *ivyc_dropout(const ivyc_tensor *x, double rate, bool training) {
    return TENSOR_CALL(dropout(x, rate, training), x);
}
