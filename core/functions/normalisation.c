#include "core/functions/batching.h"
#include "core/functions/moments.h"
#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"
#include "core/graph/variable.h"

#include <inttypes.h>
#include <math.h>

static const ivyc_tensor *inverse_deviation(const ivyc_tensor *variance,
                                            const ivyc_tensor *epsilon) {
    return ivyc_div(ivyc_scalar(1), ivyc_sqrt(ivyc_add(variance, epsilon)));
}

/* The outputs of normalise_primitive. The last two are not to be differentiated. */
enum { NORMALISED, INVERSE_DEVIATION, MEAN, VARIANCE, NORMALISE_OUTPUTS };

/* (x - mean) / 2 in float32, for a float64 mean. The half cannot overflow, and taking the mean in
 * two parts loses none of its digits. */
static const ivyc_tensor *half_deviations(const ivyc_tensor *x, const ivyc_tensor *mean) {
    const ivyc_tensor *half = scaled(mean, 0.5), *high = conform(half, x);
    const ivyc_tensor *low = conform(ivyc_sub(half, conform(high, half)), x);
    return ivyc_sub(ivyc_sub(scaled(x, 0.5), high), low);
}

static void normalise_by_widening(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *epsilon,
                                  const ivyc_tensor **out) {
    struct moments wide = wide_moments(x, mask);
    const ivyc_tensor *factor = inverse_deviation(wide.variance, epsilon);
    out[INVERSE_DEVIATION] = conform(factor, x);
    out[MEAN] = conform(wide.mean, x);
    out[VARIANCE] = conform(wide.variance, x);
    bool accurate;
    if (!check_plain_form(out[MEAN], out[VARIANCE], &accurate))
        out[NORMALISED] = NULL;
    else if (accurate)
        out[NORMALISED] = ivyc_mul(ivyc_sub(x, out[MEAN]), out[INVERSE_DEVIATION]);
    else
        out[NORMALISED] = ivyc_mul(half_deviations(x, wide.mean), conform(scaled(factor, 2), x));
}

static void normalise_in_units(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *epsilon,
                               const ivyc_tensor **out) {
    struct spread spread = spread_of(x, mask, epsilon);
    bool plain = is_none(spread.unit);
    if (!plain) epsilon = true_quotient(true_quotient(epsilon, spread.unit), spread.unit);
    const ivyc_tensor *factor = inverse_deviation(spread.variance, epsilon);
    out[NORMALISED] = ivyc_mul(spread.deviations, factor);
    out[INVERSE_DEVIATION] = plain ? factor : true_quotient(factor, spread.unit);
    out[MEAN] = spread.mean;
    out[VARIANCE] = times_unit(times_unit(spread.variance, &spread), &spread);
}

static unsigned axes_of(const struct op *op) { return *(const unsigned *)op->parameters; }

static COMPOSITION(compose_normalise) {
    (can_widen(in[0]) ? normalise_by_widening : normalise_in_units)(in[0], axes_of(op), in[1], out);
}

/* It needs only the outputs, which are always in range. Only a second derivative gives the inverse
 * deviation a cotangent. */
static bool normalise_gradient(const struct backward_step *step) {
    unsigned mask = axes_of(&step->node->op);
    const ivyc_tensor *y = output_of(step, NORMALISED),
                      *factor = output_of(step, INVERSE_DEVIATION),
                      *by_factor = step->cotangents[INVERSE_DEVIATION];
    const ivyc_tensor *g =
        step->cotangents[NORMALISED] ? step->cotangents[NORMALISED] : filled_like(y, 0);
    const ivyc_tensor *along_y = mean_of(ivyc_mul(g, y), mask);
    if (by_factor)
        along_y = ivyc_add(along_y, scaled(ivyc_mul(by_factor, factor), 1 / count_terms(y, mask)));
    return GIVE(step, 0,
                ivyc_mul(ivyc_sub(ivyc_sub(g, mean_of(g, mask)), ivyc_mul(y, along_y)), factor));
}

static bool batch_normalise(const struct batching_step *step) {
    unsigned mask = axes_of(step->op) << 1;
    return step->batched[1] ||
           apply_to_batch(step, OP(step->op->primitive, &mask), as_operands(step->inputs));
}

/* x, epsilon -> (x - mean) / sqrt(variance + epsilon) and the rest, over the axes of a mask. */
static const struct primitive normalise_primitive = {.name = "normalise",
                                                     .compose = compose_normalise,
                                                     .gradient = normalise_gradient,
                                                     .reads = READS_OUTPUTS,
                                                     .batch = batch_normalise};

static bool normalise(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *epsilon,
                      ivyc_tensor *out[NORMALISE_OUTPUTS]) {
    struct dims room;
    out[NORMALISED] = tensor_like(x);
    out[INVERSE_DEVIATION] =
        tensor_new(x->backend, dtype_of(x), folded_shape(&room, x, mask, true));
    out[MEAN] = tensor_like(out[INVERSE_DEVIATION]);
    out[VARIANCE] = tensor_like(out[INVERSE_DEVIATION]);
    return apply(OP(&normalise_primitive, &mask), TENSORS(x, epsilon), 2, out, NORMALISE_OUTPUTS);
}

static const ivyc_tensor *times_optional(const ivyc_tensor *x, const ivyc_tensor *weight) {
    return is_none(weight) ? x : ivyc_mul(x, weight);
}

static const ivyc_tensor *plus_optional(const ivyc_tensor *x, const ivyc_tensor *bias) {
    return is_none(bias) ? x : ivyc_add(x, bias);
}

static bool is_like(const ivyc_tensor *operand, const ivyc_tensor *x, ivyc_ints shape) {
    return operand && operand->backend == x->backend && dtype_of(operand) == dtype_of(x) &&
           same_ints(shape_of(operand), shape);
}

/* Adding -0 changes nothing, not even the sign of a zero. */
static const ivyc_tensor *no_bias(const ivyc_tensor *x, ivyc_ints shape) {
    return filled(x, shape, -0.0);
}

static bool check_broadcasts_to(const ivyc_tensor *optional, const char *role,
                                const ivyc_tensor *x) {
    if (is_none(optional)) return true;
    if (!check_optional(optional)) return false;
    struct dims both;
    dims_set(&both, shape_of(x));
    return (broadcast_with(&both, shape_of(optional)) && same_ints(as_ints(&both), shape_of(x))) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "the %s has shape %s, which does not broadcast to %s", role,
                      SHAPE_TEXT(optional), SHAPE_TEXT(x));
}

static const ivyc_tensor *layer_norm_by_steps(const ivyc_tensor *x, unsigned mask,
                                              const ivyc_tensor *weight, const ivyc_tensor *bias,
                                              const ivyc_tensor *epsilon) {
    ivyc_tensor *out[NORMALISE_OUTPUTS];
    return normalise(x, mask, epsilon, out)
               ? plus_optional(times_optional(out[NORMALISED], weight), bias)
               : NULL;
}

static unsigned last_axes(const ivyc_tensor *x, int count) {
    return ((1U << count) - 1) << (rank_of(x) - count);
}

/* As many of x's last lengths as the mask has axes. */
static ivyc_ints row_of(const ivyc_tensor *x, unsigned mask) {
    return ints_part(shape_of(x), rank_of(x) - __builtin_popcount(mask), rank_of(x));
}

/* The slots are for the last axes, and for a weight and a bias of their shape and x's type. */
static bool suits_slot(const struct primitive *primitive, const ivyc_tensor *x, unsigned mask,
                       const ivyc_tensor *weight, const ivyc_tensor *bias) {
    ivyc_ints row = row_of(x, mask);
    return has_slot(x->backend, primitive) && mask != 0 && mask == last_axes(x, (int)row.count) &&
           (is_none(weight) || is_like(weight, x, row)) && (is_none(bias) || is_like(bias, x, row));
}

static COMPOSITION(compose_layer_norm) {
    out[0] = layer_norm_by_steps(in[0], last_axes(in[0], rank_of(in[1])), in[1], in[2], in[3]);
}

static const struct primitive layer_norm_primitive = {.name = "layer_norm",
                                                      .slot = SLOT_LAYER_NORM,
                                                      .compose = compose_layer_norm,
                                                      .slot_cost = 3,
                                                      .kernel_cost = 10,
                                                      .batch = batch_first_input};

static const ivyc_tensor *layer_norm(const ivyc_tensor *x, ivyc_ints axes,
                                     const ivyc_tensor *weight, const ivyc_tensor *bias,
                                     double epsilon) {
    if (!check_broadcasts_to(weight, "weight", x) || !check_broadcasts_to(bias, "bias", x) ||
        !check_magnitude(epsilon, "epsilon"))
        return NULL;
    unsigned mask;
    if (!(x = promoted(x, NEEDS_REAL)) || !check_axes(axes, rank_of(x), &mask)) return NULL;
    const ivyc_tensor *small = conform(ivyc_scalar(epsilon), x);
    weight = widened(weight);
    bias = widened(bias);

    ivyc_ints row = row_of(x, mask);
    if (!suits_slot(&layer_norm_primitive, x, mask, weight, bias))
        return layer_norm_by_steps(x, mask, weight, bias, small);
    return APPLY(tensor_like(x), PLAIN_OP(&layer_norm_primitive), x,
                 is_none(weight) ? filled(x, row, 1) : weight,
                 is_none(bias) ? no_bias(x, row) : bias, small);
}

ivyc_tensor *ivyc_layer_norm(const ivyc_tensor *x, ivyc_ints axes, const ivyc_tensor *weight,
                             const ivyc_tensor *bias, double epsilon) {
    return TENSOR_CALL(layer_norm(x, axes, weight, bias, epsilon), x);
}

/* See ranges.h for the plain and the careful form. */
static const ivyc_tensor *over_root_mean_square(const ivyc_tensor *x, unsigned mask,
                                                double epsilon) {
    const ivyc_tensor *small = ivyc_scalar(epsilon);
    if (can_inspect(x)) {
        const ivyc_tensor *sum = ivyc_add(mean_of(ivyc_square(x), mask), small);
        if (!sum || is_known_safe_sum(sum))
            return ivyc_mul(x, ivyc_div(ivyc_scalar(1), ivyc_sqrt(sum)));
    }
    const ivyc_tensor *largest =
        fold_axes(IVYC_OP_MAXIMUM, ivyc_abs(without_gradient(x)), mask, true);
    const ivyc_tensor *unit = unit_for(ivyc_maximum(largest, ivyc_scalar(sqrt(epsilon))), 2);
    x = true_quotient(x, unit);
    return x ? ivyc_mul(x, inverse_deviation(mean_of(ivyc_square(x), mask),
                                             true_quotient(true_quotient(small, unit), unit)))
             : NULL;
}

struct rms_parameters {
    ivyc_settings settings; /* the slot needs none, and takes epsilon as an input */
    double epsilon;
};

static COMPOSITION(compose_rms_norm) {
    const struct rms_parameters *parameters = op->parameters;
    out[0] = ivyc_mul(
        over_root_mean_square(in[0], last_axes(in[0], rank_of(in[1])), parameters->epsilon), in[1]);
}

static const struct primitive rms_norm_primitive = {.name = "rms_norm",
                                                    .slot = SLOT_RMS_NORM,
                                                    .compose = compose_rms_norm,
                                                    .slot_cost = 3,
                                                    .kernel_cost = 10,
                                                    .batch = batch_first_input};

static const ivyc_tensor *rms_norm(const ivyc_tensor *x, ivyc_ints axes, const ivyc_tensor *weight,
                                   double epsilon) {
    unsigned mask;
    if (!check_broadcasts_to(weight, "weight", x) || !check_magnitude(epsilon, "epsilon") ||
        !(x = promoted(x, NEEDS_REAL)) || !check_axes(axes, rank_of(x), &mask))
        return NULL;
    if (x->view.count == 0) return times_optional(x, weight);
    const ivyc_tensor *wide = widened(weight);
    if (!suits_slot(&rms_norm_primitive, x, mask, wide, IVYC_NONE))
        return times_optional(over_root_mean_square(x, mask, epsilon), wide);
    return APPLY(
        tensor_like(x), OP(&rms_norm_primitive, &(struct rms_parameters){.epsilon = epsilon}), x,
        is_none(wide) ? filled(x, row_of(x, mask), 1) : wide, conform(ivyc_scalar(epsilon), x));
}

ivyc_tensor *ivyc_rms_norm(const ivyc_tensor *x, ivyc_ints axes, const ivyc_tensor *weight,
                           double epsilon) {
    return TENSOR_CALL(rms_norm(x, axes, weight, epsilon), x);
}

/* A sum over a few neighbouring channels is slow, so narrow groups have their channels put first.
 */
static COMPOSITION(compose_group_norm) {
    enum { NARROW = 16 };
    int64_t count = in[0]->dims[0], cells = in[0]->dims[1], groups = settings_of(op)->groups,
            width = in[0]->dims[2] / groups;
    bool turns = width < NARROW;
    const ivyc_tensor *x =
        turns ? reshaped(ivyc_swapaxes(in[0], 1, 2), IVYC_INTS(count, groups, width * cells))
              : reshaped(in[0], IVYC_INTS(count, cells, groups, width));
    if (x)
        x = layer_norm_by_steps(x, turns ? 1U << 2 : 1U << 1 | 1U << 3, IVYC_NONE, IVYC_NONE,
                                in[3]);
    x = turns ? ivyc_swapaxes(reshaped(x, IVYC_INTS(count, groups * width, cells)), 1, 2)
              : reshaped(x, shape_of(in[0]));
    out[0] = ivyc_add(ivyc_mul(x, in[1]), in[2]);
}

static const struct primitive group_norm_primitive = {.name = "group_norm",
                                                      .slot = SLOT_GROUP_NORM,
                                                      .compose = compose_group_norm,
                                                      .slot_cost = 3,
                                                      .kernel_cost = 12};

static bool check_per_channel(const ivyc_tensor *optional, const char *role, const ivyc_tensor *x) {
    return is_none(optional) ||
           (check_optional(optional) &&
            (same_ints(shape_of(optional), IVYC_INTS(length_of(x, -1))) ||
             FAIL_FALSE(IVYC_ERROR_SHAPE,
                        "the %s has shape %s, which is not the last axis of shape %s", role,
                        SHAPE_TEXT(optional), SHAPE_TEXT(x))));
}

static const ivyc_tensor *group_norm(const ivyc_tensor *x, int64_t groups,
                                     const ivyc_tensor *weight, const ivyc_tensor *bias,
                                     double epsilon) {
    int last = rank_of(x) - 1;
    if (last < 1 || groups < 1 || x->dims[last] % groups != 0)
        return FAIL_NULL(
            IVYC_ERROR_SHAPE,
            "shape %s is not [batch, spatial..., channels], with channels that make %" PRId64
            " equal groups",
            SHAPE_TEXT(x), groups);
    if (!check_per_channel(weight, "weight", x) || !check_per_channel(bias, "bias", x) ||
        !check_magnitude(epsilon, "epsilon"))
        return NULL;
    ivyc_ints row = IVYC_INTS(x->dims[last]);
    const ivyc_tensor *xs[] = {x, is_none(weight) ? x : weight, is_none(bias) ? x : bias};
    if (!promote(xs, 3, NEEDS_REAL)) return NULL;
    const ivyc_tensor *examples = reshaped(
        xs[0], IVYC_INTS(x->dims[0], ints_product(ints_part(shape_of(x), 1, last)), x->dims[last]));
    return reshaped(
        APPLY(tensor_like(examples), OP(&group_norm_primitive, &(ivyc_settings){.groups = groups}),
              examples, is_none(weight) ? filled(xs[0], row, 1) : xs[1],
              is_none(bias) ? no_bias(xs[0], row) : xs[2], conform(ivyc_scalar(epsilon), xs[0])),
        shape_of(x));
}

ivyc_tensor *ivyc_group_norm(const ivyc_tensor *x, int64_t groups, const ivyc_tensor *weight,
                             const ivyc_tensor *bias, double epsilon) {
    return TENSOR_CALL(group_norm(x, groups, weight, bias, epsilon), x);
}

/* Moves the running mean and variance toward a batch's, both or neither. */
static bool follow_batch(ivyc_tensor *running[2], const ivyc_tensor *mean,
                         const ivyc_tensor *variance, double momentum) {
    if (running[0] == running[1])
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the mean and the variance are the same variable");
    const ivyc_tensor *figures[] = {mean, variance};
    ivyc_tensor *values[2];
    for (int i = 0; i < 2; i++) {
        if (!is_float(dtype_of(running[i])))
            return FAIL_FALSE(IVYC_ERROR_DTYPE, "a running figure is %s, not a float",
                              DTYPE_TEXT(running[i]));
        values[i] = ivyc_add(scaled(running[i], 1 - momentum),
                             scaled(conform(without_gradient(figures[i]), running[i]), momentum));
    }
    return assign_all(running, values, 2) == IVYC_OK;
}

static COMPOSITION(compose_standardise) {
    out[0] = ivyc_add(ivyc_mul(ivyc_sub(in[0], in[1]), in[2]), in[3]);
}

static const struct primitive standardise_primitive = {.name = "standardise",
                                                       .slot = SLOT_STANDARDISE,
                                                       .compose = compose_standardise,
                                                       .slot_cost = 3,
                                                       .kernel_cost = 3,
                                                       .batch = batch_first_input};

/* x has its channels last, here and below. */
static const ivyc_tensor *standardised(const ivyc_tensor *x, const ivyc_tensor *mean,
                                       const ivyc_tensor *variance, double epsilon,
                                       const ivyc_tensor *weight, const ivyc_tensor *bias) {
    const ivyc_tensor *factor =
        times_optional(inverse_deviation(variance, ivyc_scalar(epsilon)), weight);
    ivyc_ints row = IVYC_INTS(length_of(x, -1));
    if (!has_slot(x->backend, &standardise_primitive) || !is_like(mean, x, row) ||
        !is_like(factor, x, row) || !(is_none(bias) || is_like(bias, x, row)))
        return plus_optional(ivyc_mul(ivyc_sub(x, mean), factor), bias);
    return APPLY(tensor_like(x), PLAIN_OP(&standardise_primitive), x, mean, factor,
                 is_none(bias) ? no_bias(x, row) : bias);
}

/* Standardises x by its own mean and variance, which it also gives. */
static const ivyc_tensor *standardised_by_batch(const ivyc_tensor *x, double epsilon,
                                                const ivyc_tensor *weight, const ivyc_tensor *bias,
                                                struct moments *batch) {
    unsigned mask = (1U << (rank_of(x) - 1)) - 1;
    /* With no gradient to serve, one pass can apply the weight and the bias too. */
    if (can_inspect(x) && !is_recording() && can_widen(x)) {
        struct moments wide = wide_moments(x, mask);
        *batch = (struct moments){flattened(conform(wide.mean, x)),
                                  flattened(conform(wide.variance, x))};
        bool accurate;
        if (!check_plain_form(batch->mean, batch->variance, &accurate)) return NULL;
        if (accurate) return standardised(x, batch->mean, batch->variance, epsilon, weight, bias);
    }
    ivyc_tensor *out[NORMALISE_OUTPUTS];
    if (!normalise(x, mask, conform(ivyc_scalar(epsilon), x), out)) return NULL;
    *batch = (struct moments){flattened(out[MEAN]), flattened(out[VARIANCE])};
    return plus_optional(times_optional(out[NORMALISED], weight), bias);
}

static const ivyc_tensor *train_batch_norm(const ivyc_tensor *x, ivyc_tensor *running[2],
                                           const ivyc_tensor *weight, const ivyc_tensor *bias,
                                           const ivyc_batch_norm_options *options) {
    double count = (double)ints_product(ints_part(shape_of(x), 0, rank_of(x) - 1));
    if (count < 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "training needs more than one value for each channel, and there are %g",
                         count);
    struct moments batch = {0};
    const ivyc_tensor *y =
        moved_axis(standardised_by_batch(x, options->epsilon, weight, bias, &batch), -1,
                   (int)options->channel_axis);
    return y && (is_none(running[0]) ||
                 follow_batch(running, batch.mean, scaled(batch.variance, count / (count - 1)),
                              options->momentum))
               ? y
               : NULL;
}

static const ivyc_tensor *batch_norm(const ivyc_tensor *x, ivyc_tensor *running[2],
                                     const ivyc_tensor *weight, const ivyc_tensor *bias,
                                     bool training, const ivyc_batch_norm_options *given) {
    static const char *const roles[] = {"mean", "variance", "weight", "bias"};
    ivyc_batch_norm_options options = ivyc_batch_norm_defaults();
    unsigned mask;
    if (!read_options(&options, sizeof options, given) ||
        !check_magnitude(options.epsilon, "epsilon") ||
        !check_axes(IVYC_INTS(options.channel_axis), rank_of(x), &mask))
        return NULL;
    if (!(options.momentum >= 0 && options.momentum <= 1))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the momentum is %g; it must be from 0 to 1",
                         options.momentum);
    int axis = (int)options.channel_axis;
    const ivyc_tensor *vectors[] = {running[0], running[1], weight, bias};
    for (int i = 0; i < LENGTH(vectors); i++) {
        if (!check_optional(vectors[i])) return NULL;
        if (!is_none(vectors[i]) && !same_ints(shape_of(vectors[i]), IVYC_INTS(length_of(x, axis))))
            return FAIL_NULL(IVYC_ERROR_SHAPE,
                             "the %s has shape %s, which is not axis %d of shape %s", roles[i],
                             SHAPE_TEXT(vectors[i]), axis, SHAPE_TEXT(x));
    }
    if (is_none(running[0]) != is_none(running[1]) || (is_none(running[0]) && !training))
        return FAIL_NULL(
            IVYC_ERROR_ARGUMENT,
            "the mean and the variance can be IVYC_NONE only together, and only in training");
    if (!(x = moved_axis(promoted(x, NEEDS_REAL), axis, -1))) return NULL;
    if (training) return train_batch_norm(x, running, weight, bias, &options);
    return moved_axis(
        standardised(x, running[0], widened(running[1]), options.epsilon, weight, bias), -1, axis);
}

ivyc_tensor *ivyc_batch_norm(const ivyc_tensor *x, ivyc_tensor *mean, ivyc_tensor *variance,
                             const ivyc_tensor *weight, const ivyc_tensor *bias, bool training,
                             const ivyc_batch_norm_options *options) {
    ivyc_tensor *running[] = {mean, variance};
    return TENSOR_CALL(batch_norm(x, running, weight, bias, training, options), x);
}
