#include "core/functions/moments.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/gradients/variable.h"

static const ivyc_tensor *inverse_deviation(const ivyc_tensor *variance,
                                            const ivyc_tensor *epsilon) {
    return ivyc_div(ivyc_scalar(1), ivyc_sqrt(ivyc_add(variance, epsilon)));
}

/* What the deviations are multiplied by to have a variance of 1, but for epsilon. */
static const ivyc_tensor *normalising_factor(const struct spread *spread, double epsilon) {
    const ivyc_tensor *in_units = ivyc_scalar(epsilon);
    if (!is_none(spread->unit)) in_units = ivyc_div(ivyc_div(in_units, spread->unit), spread->unit);
    return inverse_deviation(spread->variance, in_units);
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

/* Tries the layer_norm slot, which is for the last axes and operands of one type. */
static bool normalise_at_once(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *weight,
                              const ivyc_tensor *bias, double epsilon, ivyc_tensor **result) {
    int count = __builtin_popcount(mask), first = rank_of(x) - count;
    if (!offers_optional(SLOT_LAYER_NORM, x) || count == 0 || mask >> first << first != mask)
        return false;
    ivyc_ints row = ints_part(shape_of(x), first, rank_of(x));
    const ivyc_tensor *xs[] = {x, weight, bias, conform(ivyc_scalar(epsilon), x)};
    for (int i = 1; i <= 2; i++) {
        if (is_none(xs[i]))
            xs[i] = i == 1 ? filled(x, row, 1) : no_bias(x, row);
        else if (!is_like(xs[i], x, row))
            return false;
    }
    return apply_optional(SLOT_LAYER_NORM, &no_settings, xs, 4, shape_of(x), result);
}

static const ivyc_tensor *layer_norm(const ivyc_tensor *x, ivyc_ints axes,
                                     const ivyc_tensor *weight, const ivyc_tensor *bias,
                                     double epsilon) {
    if (!check_broadcasts_to(weight, "weight", x) || !check_broadcasts_to(bias, "bias", x) ||
        !check_magnitude(epsilon, "epsilon"))
        return NULL;
    unsigned mask;
    if (!(x = promoted(x, NEEDS_REAL)) || !check_axes(axes, rank_of(x), &mask)) return NULL;
    ivyc_tensor *fused;
    if (normalise_at_once(x, mask, weight, bias, epsilon, &fused)) return fused;
    struct spread spread = spread_of(x, mask, epsilon);
    const ivyc_tensor *y = ivyc_mul(spread.deviations, normalising_factor(&spread, epsilon));
    return plus_optional(times_optional(y, weight), bias);
}

ivyc_tensor *ivyc_layer_norm(const ivyc_tensor *x, ivyc_ints axes, const ivyc_tensor *weight,
                             const ivyc_tensor *bias, double epsilon) {
    return TENSOR_CALL(layer_norm(x, axes, weight, bias, epsilon), x);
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

/* x has its channels last, here and below. */
static const ivyc_tensor *standardised(const ivyc_tensor *x, const ivyc_tensor *mean,
                                       const ivyc_tensor *variance, double epsilon,
                                       const ivyc_tensor *weight, const ivyc_tensor *bias) {
    const ivyc_tensor *factor =
        times_optional(inverse_deviation(variance, ivyc_scalar(epsilon)), weight);
    if (offers_optional(SLOT_STANDARDISE, x)) {
        ivyc_ints row = IVYC_INTS(length_of(x, -1));
        const ivyc_tensor *xs[] = {x, mean, factor, is_none(bias) ? no_bias(x, row) : bias};
        ivyc_tensor *fused;
        if (!xs[3]) return NULL;
        if (is_like(mean, x, row) && is_like(factor, x, row) && is_like(xs[3], x, row) &&
            apply_optional(SLOT_STANDARDISE, &no_settings, xs, 4, shape_of(x), &fused))
            return fused;
    }
    return plus_optional(ivyc_mul(ivyc_sub(x, mean), factor), bias);
}

/* Standardises x by its own mean and variance, which it also gives. */
static const ivyc_tensor *standardised_by_batch(const ivyc_tensor *x, double epsilon,
                                                const ivyc_tensor *weight, const ivyc_tensor *bias,
                                                const ivyc_tensor **mean,
                                                const ivyc_tensor **variance) {
    unsigned mask = (1U << (rank_of(x) - 1)) - 1;
    const ivyc_tensor *both;
    if (find_moments(x, mask, &both)) {
        both = conform(both, x);
        *mean = entry_along(both, 0, 0);
        *variance = entry_along(both, 0, 1);
        bool accurate;
        if (!check_plain_form(*mean, *variance, &accurate)) return NULL;
        if (accurate) return standardised(x, *mean, *variance, epsilon, weight, bias);
    }
    struct spread spread = spread_of(x, mask, epsilon);
    *mean = flattened(spread.mean);
    *variance = flattened(times_unit(times_unit(spread.variance, &spread), &spread));
    const ivyc_tensor *factor = times_optional(normalising_factor(&spread, epsilon), weight);
    return plus_optional(ivyc_mul(spread.deviations, factor), bias);
}

static const ivyc_tensor *train_batch_norm(const ivyc_tensor *x, ivyc_tensor *running[2],
                                           const ivyc_tensor *weight, const ivyc_tensor *bias,
                                           const ivyc_batch_norm_options *options) {
    double count = (double)ints_product(ints_part(shape_of(x), 0, rank_of(x) - 1));
    if (count < 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "training needs more than one value for each channel, and there are %g",
                         count);
    const ivyc_tensor *mean, *variance;
    const ivyc_tensor *y =
        moved_axis(standardised_by_batch(x, options->epsilon, weight, bias, &mean, &variance), -1,
                   (int)options->channel_axis);
    return y && (is_none(running[0]) ||
                 follow_batch(running, mean, scaled(variance, count / (count - 1)),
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
    return moved_axis(standardised(x, running[0], running[1], options.epsilon, weight, bias), -1,
                      axis);
}

ivyc_tensor *ivyc_batch_norm(const ivyc_tensor *x, ivyc_tensor *mean, ivyc_tensor *variance,
                             const ivyc_tensor *weight, const ivyc_tensor *bias, bool training,
                             const ivyc_batch_norm_options *options) {
    ivyc_tensor *running[] = {mean, variance};
    return TENSOR_CALL(batch_norm(x, running, weight, bias, training, options), x);
}
