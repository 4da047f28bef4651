#include "core/functions/moments.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

#include <math.h>

double count_terms(const ivyc_tensor *x, unsigned mask) {
    double terms = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (mask >> axis & 1) terms *= (double)x->dims[axis];
    return terms;
}

/* float32 is summed in float64, and stays there until the sum has been divided. So the sum neither
 * overflows nor is rounded twice. */
static const ivyc_tensor *mean_by_steps(const ivyc_tensor *x, unsigned mask, bool from_float32) {
    const ivyc_tensor *sum = from_float32 ? rough_sum(cast_to(x, IVYC_FLOAT64), mask)
                                          : fold_axes(IVYC_OP_ADD, x, mask, true);
    return x ? ivyc_div(sum, ivyc_scalar(count_terms(x, mask))) : NULL;
}

static COMPOSITION(compose_mean) {
    const ivyc_tensor *x = in[0];
    out[0] = conform(mean_by_steps(x, folded_mask(x, out[0]), can_widen(x)), x);
}

static bool mean_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *g = step->cotangents[0];
    const ivyc_tensor *terms = ivyc_scalar_int(x->view.count / g->view.count);
    return GIVE(step, 0, broadcast(ivyc_div(g, terms), shape_of(x)));
}

static const struct primitive mean_primitive = {.name = "mean",
                                                .slot = SLOT_MEAN,
                                                .compose = compose_mean,
                                                .slot_cost = 1,
                                                .kernel_cost = 2,
                                                .gradient = mean_gradient,
                                                .is_linear = true,
                                                .batch = batch_leading};

const ivyc_tensor *mean_of(const ivyc_tensor *x, unsigned mask) {
    struct dims room;
    return x ? APPLY(tensor_new(x->backend, dtype_of(x), folded_shape(&room, x, mask, true)),
                     PLAIN_OP(&mean_primitive), x)
             : NULL;
}

static struct moments moments_by_steps(const ivyc_tensor *x, unsigned mask) {
    x = cast_to(x, IVYC_FLOAT64);
    const ivyc_tensor *mean = mean_by_steps(x, mask, true);
    return (struct moments){mean, mean_by_steps(ivyc_square(ivyc_sub(x, mean)), mask, true)};
}

static COMPOSITION(compose_moments) {
    struct moments moments = moments_by_steps(in[0], 1U << 1);
    const ivyc_tensor *both[] = {moments.mean, moments.variance};
    out[0] = reshaped(ivyc_concatenate((ivyc_tensor *const *)both, 2, 0), shape_of(out[0]));
}

static const struct primitive moments_primitive = {.name = "moments",
                                                   .slot = SLOT_MOMENTS,
                                                   .compose = compose_moments,
                                                   .slot_cost = 2,
                                                   .kernel_cost = 6};

/* The slot takes the elements as [outer, N, inner]. False if the axes are not one run. */
static bool find_run(const ivyc_tensor *x, unsigned mask, int64_t lengths[3]) {
    for (int axis = 0, part = 0; axis < rank_of(x); axis++) {
        bool folded = mask >> axis & 1;
        if (folded && part == 2) return false;
        part = folded ? 1 : part > 0 ? 2 : 0;
        lengths[part] *= x->dims[axis];
    }
    return true;
}

struct moments wide_moments(const ivyc_tensor *x, unsigned mask) {
    int64_t lengths[3] = {1, 1, 1};
    if (!has_slot(x->backend, &moments_primitive) || !x->view.dense || !find_run(x, mask, lengths))
        return moments_by_steps(x, mask);
    const ivyc_tensor *both =
        APPLY(tensor_new(x->backend, IVYC_FLOAT64, IVYC_INTS(2, lengths[0], lengths[2])),
              PLAIN_OP(&moments_primitive), reshaped(x, (ivyc_ints){lengths, 3}));
    struct dims room;
    ivyc_ints shape = folded_shape(&room, x, mask, true);
    const ivyc_tensor *mean = reshaped(entry_along(both, 0, 0), shape);
    return (struct moments){mean, mean ? reshaped(entry_along(both, 0, 1), shape) : NULL};
}

bool check_plain_form(const ivyc_tensor *mean, const ivyc_tensor *variance, bool *accurate) {
    *accurate = false;
    if (!mean || !variance) return false;
    if (!is_known_safe_sum(variance)) return true;
    /* Rounding the mean shifts every deviation, by more the further the mean is from 0. */
    double most = dtype_of(mean) == IVYC_FLOAT32 ? 8 : 1024;
    const ivyc_tensor *offset =
        ivyc_div(ivyc_square(without_gradient(mean)), without_gradient(variance));
    *accurate = is_known_within(offset, 0, most * most);
    return offset != NULL;
}

static struct spread plain_spread(const ivyc_tensor *x, unsigned mask) {
    struct spread spread = {.mean = mean_of(x, mask), .unit = IVYC_NONE};
    spread.deviations = ivyc_sub(x, spread.mean);
    spread.variance = mean_of(ivyc_square(spread.deviations), mask);
    return spread;
}

/* The plain spread of x after a shift and a change of unit, neither of which has a gradient. The
 * second mean takes out what rounding left of the first. */
static struct spread careful_spread(const ivyc_tensor *x, unsigned mask,
                                    const ivyc_tensor *epsilon) {
    const ivyc_tensor *fixed = without_gradient(x), *mean = mean_of(fixed, mask);
    const ivyc_tensor *high = scaled(fold_axes(IVYC_OP_MAXIMUM, fixed, mask, true), 0.5),
                      *low = scaled(fold_axes(IVYC_OP_MINIMUM, fixed, mask, true), 0.5);
    const ivyc_tensor *reach = ivyc_sub(high, low);
    /* Near the top of the range, the mean or a distance from it may overflow. No distance from the
     * middle does. */
    const ivyc_tensor *mean_serves = ivyc_logical_and(
        ivyc_isfinite(mean), ivyc_less(reach, ivyc_scalar(largest_float(dtype_of(x)) / 2)));
    const ivyc_tensor *centre = ivyc_where(mean_serves, mean, ivyc_add(high, low));
    const ivyc_tensor *unit = unit_for(ivyc_maximum(reach, ivyc_sqrt(epsilon)), 2);
    struct spread spread = plain_spread(true_quotient(ivyc_sub(x, centre), unit), mask);
    spread.mean = mean;
    spread.unit = unit;
    return spread;
}

struct spread spread_of(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *epsilon) {
    if (x->view.count == 0) return plain_spread(x, mask);
    if (can_inspect(x)) {
        struct spread spread = plain_spread(x, mask);
        bool accurate;
        if (!check_plain_form(spread.mean, spread.variance, &accurate)) spread.variance = NULL;
        if (accurate || !spread.variance) return spread;
    }
    return careful_spread(x, mask, epsilon);
}

enum moment { MEAN, VARIANCE, DEVIATION };

struct second_moment {
    enum moment which;
    unsigned mask;
    int correction;
};

static COMPOSITION(compose_second_moment) {
    const struct second_moment *moment = op->parameters;
    const ivyc_tensor *x = in[0];
    struct spread spread =
        can_widen(x)
            ? (struct spread){.unit = IVYC_NONE, .variance = wide_moments(x, moment->mask).variance}
            : spread_of(x, moment->mask, ivyc_scalar(0));
    double terms = count_terms(x, moment->mask);
    const ivyc_tensor *variance =
        moment->correction
            ? ivyc_mul(spread.variance,
                       ivyc_div(ivyc_scalar(terms), ivyc_scalar(terms - moment->correction)))
            : spread.variance;
    out[0] = conform(
        times_unit(moment->which == DEVIATION ? ivyc_sqrt(variance) : times_unit(variance, &spread),
                   &spread),
        x);
}

/* x is halved, so that no distance from its mean overflows. The second mean takes out what rounding
 * left of the first. */
static bool second_moment_gradient(const struct backward_step *step) {
    const struct second_moment *moment = step->node->op.parameters;
    const ivyc_tensor *half = scaled(input_of(step, 0), 0.5), *g = step->cotangents[0];
    for (int pass = 0; pass < 2; pass++) half = ivyc_sub(half, mean_of(half, moment->mask));
    g = ivyc_div(
        g, ivyc_scalar((count_terms(input_of(step, 0), moment->mask) - moment->correction) / 2));
    return GIVE(step, 0,
                moment->which == DEVIATION ? through_length(g, half, output_of(step, 0))
                                           : ivyc_mul(half, scaled(g, 2)));
}

static bool batch_second_moment(const struct batching_step *step) {
    struct second_moment moment = *(const struct second_moment *)step->op->parameters;
    moment.mask <<= 1;
    return apply_over_batch(step, OP(step->op->primitive, &moment));
}

static const struct primitive second_moment_primitive = {.name = "variance",
                                                         .compose = compose_second_moment,
                                                         .gradient = second_moment_gradient,
                                                         .reads = READS_BOTH,
                                                         .batch = batch_second_moment};

static const ivyc_tensor *moment(enum moment which, const ivyc_tensor *x, ivyc_ints axes,
                                 bool keepdims, int correction) {
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask) || !(x = promoted(x, NEEDS_COMPUTING))) return NULL;
    if (correction != 0 && correction != 1)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the correction is %d; it must be 0 or 1",
                         correction);
    /* In float32, integers would round before they were summed. */
    ivyc_dtype result = is_float(dtype_of(x)) ? dtype_of(x) : default_float();
    if (result != dtype_of(x) && !(x = cast_to(x, widest_float(x->backend)))) return NULL;
    struct dims room;
    ivyc_ints shape = folded_shape(&room, x, mask, keepdims);
    if (which == MEAN) return reshaped(cast_to(mean_of(x, mask), result), shape);
    struct dims kept;
    struct second_moment parameters = {which, mask, correction};
    x = APPLY(tensor_new(x->backend, dtype_of(x), folded_shape(&kept, x, mask, true)),
              OP(&second_moment_primitive, &parameters), x);
    return reshaped(cast_to(x, result), shape);
}

ivyc_tensor *ivyc_reduce_mean(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(moment(MEAN, x, axes, keepdims, 0), x);
}

ivyc_tensor *ivyc_reduce_var(const ivyc_tensor *x, ivyc_ints axes, bool keepdims, int correction) {
    return TENSOR_CALL(moment(VARIANCE, x, axes, keepdims, correction), x);
}

ivyc_tensor *ivyc_reduce_std(const ivyc_tensor *x, ivyc_ints axes, bool keepdims, int correction) {
    return TENSOR_CALL(moment(DEVIATION, x, axes, keepdims, correction), x);
}
