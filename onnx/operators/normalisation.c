/* The normalisations. */
#include "onnx/operators/operators.h"

#define EPSILON float_attribute(c, "epsilon", 1e-5F)

static ivyc_tensor *mean_over(const ivyc_tensor *x, ivyc_ints axes) {
    return ivyc_reduce_mean(x, axes, true);
}

static struct list normalised_axes(struct call *c) {
    return axes_between(axis_for(c, int_attribute(c, "axis", -1)), RANK(IN(0)));
}

OPERATOR(layer_norm) {
    struct list axes = normalised_axes(c);
    if (wants_output(c, 1))
        c->out[1].tensor = ivyc_cast(mean_over(IN(0), as_ints(&axes)), IVYC_FLOAT32);
    if (wants_output(c, 2)) {
        ivyc_tensor *deviation =
            ivyc_sqrt(plus(ivyc_reduce_var(IN(0), as_ints(&axes), true, 0), EPSILON));
        c->out[2].tensor = ivyc_cast(ivyc_div(ivyc_scalar(1), deviation), IVYC_FLOAT32);
    }
    return ivyc_layer_norm(IN(0), as_ints(&axes), IN(1), IN(2), EPSILON);
}

OPERATOR(rms_norm) {
    struct list axes = normalised_axes(c);
    return ivyc_rms_norm(IN(0), as_ints(&axes), IN(1), EPSILON);
}

/* In the form that was found, the weight and the bias may be larger than x. */
OPERATOR(spelled_layer_norm) {
    if (fits_shape(IN(1), ivyc_shape(IN(0))) && fits_shape(IN(2), ivyc_shape(IN(0))))
        return ivyc_layer_norm(IN(0), c->node->axes, IN(1), IN(2), c->node->number);
    ivyc_tensor *y = ivyc_layer_norm(IN(0), c->node->axes, IVYC_NONE, IVYC_NONE, c->node->number);
    return plus_optional(has_input(c, 1) ? ivyc_mul(y, IN(1)) : y, IN(2));
}

OPERATOR(spelled_rms_norm) {
    return ivyc_rms_norm(IN(0), c->node->axes, IVYC_NONE, c->node->number);
}

const struct operator_record found_layer_norm = {
    "a layer normalisation", spelled_layer_norm, {1, 3}, .flags = ARITHMETIC};
const struct operator_record found_rms_norm = {
    "an RMS normalisation", spelled_rms_norm, {1, 1}, .flags = ARITHMETIC};

OPERATOR(batch_norm) {
    return ivyc_batch_norm(IN(0), IN(3), IN(4), IN(1), IN(2), false,
                           IVYC_BATCH_NORM(.epsilon = EPSILON));
}

/* An exported group norm comes here with each group's elements adjacent, so this keeps the layout.
 */
OPERATOR(instance_norm) {
    int rank = RANK(IN(0));
    if (rank < 3) return REJECT("its input has no spatial axis");
    struct list axes = c->moved_rank ? axes_between(1, rank - 1) : axes_between(2, rank);
    int channels = place_of(c, 1);
    return ivyc_layer_norm(IN(0), as_ints(&axes), along_axis(IN(1), channels, rank),
                           along_axis(IN(2), channels, rank), EPSILON);
}

/* Before opset 21, the scale and the bias have one number for each group. */
OPERATOR(group_norm) {
    int64_t groups = int_attribute(c, "num_groups", 0);
    if (groups < 1) return REJECT("num_groups must be at least 1");
    ivyc_ints each = IVYC_INTS(ivyc_size(IN(1)) == groups ? ivyc_dim(IN(0), -1) / groups : 1);
    return ivyc_group_norm(IN(0), groups, ivyc_repeat(IN(1), each, 0), ivyc_repeat(IN(2), each, 0),
                           EPSILON);
}

OPERATOR(mean_variance_norm) {
    ivyc_ints axes =
        find_attribute(c->node->proto, "axes") ? ints_attribute(c, "axes") : IVYC_INTS(0, 2, 3);
    if (axes.count == 0) axes = IVYC_ALL_AXES;
    return ivyc_div(
        ivyc_sub(IN(0), mean_over(IN(0), axes)),
        plus(ivyc_reduce_std(IN(0), axes, true, 0), float_attribute(c, "epsilon", 1e-9)));
}

/* A vector of zeros stays so. */
OPERATOR(lp_norm) {
    ivyc_tensor *length = ivyc_norm(IN(0), (double)int_attribute(c, "p", 2),
                                    IVYC_INTS(int_attribute(c, "axis", -1)), true);
    return ivyc_div(IN(0), ivyc_where(ivyc_equal(length, ivyc_scalar(0)), ivyc_scalar(1), length));
}

/* The mean over neighbouring channels is a pool along them. */
OPERATOR(local_response_norm) {
    int64_t size = int_attribute(c, "size", 0);
    if (size < 1) return REJECT("size must be at least 1");
    ivyc_tensor *lines = ivyc_reshape(ivyc_square(IN(0)), IVYC_INTS(-1, ivyc_dim(IN(0), -1), 1));
    ivyc_tensor *means = ivyc_avg_pool(
        lines, IVYC_INTS(size),
        IVYC_POOL(.strides = IVYC_INTS(1), .pads = IVYC_INTS((size - 1) / 2, size / 2)));
    ivyc_tensor *base =
        plus(times(ivyc_reshape(means, ivyc_shape(IN(0))), float_attribute(c, "alpha", 1e-4)),
             float_attribute(c, "bias", 1));
    return ivyc_div(IN(0), ivyc_pow(base, ivyc_scalar(float_attribute(c, "beta", 0.75))));
}

/* clang-format off */
const struct operator_record normalisation_operators[] = {
    {"LayerNormalization", layer_norm, {2, 3}, 3, ARITHMETIC,
     .attributes = "axis:i epsilon:f stash_type:i=1"},
    {"RMSNormalization", rms_norm, {2, 2}, .flags = ARITHMETIC,
     .attributes = "axis:i epsilon:f stash_type:i=1|11"},
    {"BatchNormalization", batch_norm, {5, 5}, .flags = ARITHMETIC | SPATIAL,
     .constants = BIT(3) | BIT(4), .since = 7,
     .attributes = "epsilon:f momentum:f spatial:i=1 training_mode:i=0"},
    {"InstanceNormalization", instance_norm, {3, 3}, .flags = ARITHMETIC | ANY_LAYOUT,
     .attributes = "epsilon:f"},
    {"GroupNormalization", group_norm, {3, 3}, .flags = ARITHMETIC | SPATIAL,
     .attributes = "epsilon:f num_groups:i! stash_type:i"},
    {"MeanVarianceNormalization", mean_variance_norm, {1, 1}, .flags = ARITHMETIC,
     .attributes = "axes:I epsilon:f"},
    {"LpNormalization", lp_norm, {1, 1}, .flags = ARITHMETIC, .attributes = "axis:i p:i=1|2"},
    {"LRN", local_response_norm, {1, 1}, .flags = ARITHMETIC | SPATIAL,
     .attributes = "alpha:f beta:f bias:f size:i!"},
    {0},
};
/* clang-format on */
