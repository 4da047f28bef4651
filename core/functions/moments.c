#include "core/functions/moments.h"

#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"

#include <math.h>

static double count_terms(const ivyc_tensor *x, unsigned mask) {
    double terms = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (mask >> axis & 1) terms *= (double)x->dims[axis];
    return terms;
}

/* x's shape once the axes in the mask are folded. */
static ivyc_ints folded_shape(struct dims *room, const ivyc_tensor *x, unsigned mask,
                              bool keepdims) {
    room->count = 0;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (keepdims || !(mask >> axis & 1)) dims_add(room, mask >> axis & 1 ? 1 : x->dims[axis]);
    return as_ints(room);
}

/* The sum is kept in the widest float until it has been divided, so that it neither overflows nor
 * rounds twice. */
static const ivyc_tensor *mean_of(const ivyc_tensor *x, unsigned mask, bool keepdims) {
    if (!x) return NULL;
    const ivyc_tensor *sum =
        fold_axes(IVYC_OP_ADD, cast_to(x, widest_float(x->backend)), mask, keepdims);
    return conform(ivyc_div(sum, ivyc_scalar(count_terms(x, mask))), x);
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
    struct spread spread = {.mean = mean_of(x, mask, true), .unit = IVYC_NONE};
    spread.deviations = ivyc_sub(x, spread.mean);
    spread.variance = mean_of(ivyc_square(spread.deviations), mask, true);
    return spread;
}

/* The plain spread of x after a shift and a change of unit, neither of which has a gradient. The
 * second mean takes out what rounding left of the first. */
static struct spread careful_spread(const ivyc_tensor *x, unsigned mask, double epsilon) {
    const ivyc_tensor *fixed = without_gradient(x), *mean = mean_of(fixed, mask, true);
    const ivyc_tensor *high = scaled(fold_axes(IVYC_OP_MAXIMUM, fixed, mask, true), 0.5),
                      *low = scaled(fold_axes(IVYC_OP_MINIMUM, fixed, mask, true), 0.5);
    const ivyc_tensor *reach = ivyc_sub(high, low);
    /* Near the top of the range, the mean or a distance from it may overflow. No distance from the
     * middle does. */
    const ivyc_tensor *mean_serves = ivyc_logical_and(
        ivyc_isfinite(mean), ivyc_less(reach, ivyc_scalar(largest_float(dtype_of(x)) / 2)));
    const ivyc_tensor *centre = ivyc_where(mean_serves, mean, ivyc_add(high, low));
    const ivyc_tensor *unit = unit_for(ivyc_maximum(reach, ivyc_scalar(sqrt(epsilon))), 2);
    struct spread spread = plain_spread(ivyc_div(ivyc_sub(x, centre), unit), mask);
    spread.mean = mean;
    spread.unit = unit;
    return spread;
}

struct spread spread_of(const ivyc_tensor *x, unsigned mask, double epsilon) {
    if (x->view.count == 0) return plain_spread(x, mask);
    if (can_inspect(x)) {
        struct spread spread = plain_spread(x, mask);
        bool accurate;
        if (!check_plain_form(spread.mean, spread.variance, &accurate)) spread.variance = NULL;
        if (accurate || !spread.variance) return spread;
    }
    return careful_spread(x, mask, epsilon);
}

bool find_moments(const ivyc_tensor *x, unsigned mask, const ivyc_tensor **both) {
    if (!offers_optional(SLOT_MOMENTS, x) || rank_of(x) == MAX_RANK) return false;
    /* The slot takes one run of axes. */
    int64_t lengths[3] = {1, 1, 1};
    struct dims shape = {.count = 1, .values = {2}};
    for (int axis = 0, part = 0; axis < rank_of(x); axis++) {
        bool folded = mask >> axis & 1;
        if (folded && part == 2) return false;
        part = folded ? 1 : part > 0 ? 2 : 0;
        lengths[part] *= x->dims[axis];
        if (!folded) dims_add(&shape, x->dims[axis]);
    }
    *both = NULL;
    if (!x->view.dense || !(x = reshaped(x, (ivyc_ints){lengths, 3}))) return !x;
    ivyc_tensor *found = tensor_new(x->backend, IVYC_FLOAT64, IVYC_INTS(2, lengths[0], lengths[2]));
    if (!apply_offered(SLOT_MOMENTS, &no_settings, &x, 1, &found, 1)) return false;
    *both = reshaped(found, as_ints(&shape));
    return true;
}

enum moment { MEAN, VARIANCE, DEVIATION };

/* A variance or a deviation, in the widest float. */
static const ivyc_tensor *second_moment(enum moment which, const ivyc_tensor *x, unsigned mask,
                                        int correction) {
    struct spread spread = {.unit = IVYC_NONE};
    ivyc_dtype widest = widest_float(x->backend);
    const ivyc_tensor *both;
    if (dtype_of(x) == widest)
        spread = spread_of(x, mask, 0);
    else if (find_moments(x, mask, &both))
        spread.variance = entry_along(both, 0, 1);
    else
        spread = plain_spread(cast_to(x, widest), mask);
    double terms = count_terms(x, mask);
    const ivyc_tensor *variance =
        correction ? scaled(spread.variance, terms / (terms - correction)) : spread.variance;
    return times_unit(
        which == DEVIATION ? sqrt_flat_at_zero(variance) : times_unit(variance, &spread), &spread);
}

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
    if (which == MEAN) return cast_to(mean_of(x, mask, keepdims), result);
    struct dims room;
    return reshaped(cast_to(second_moment(which, x, mask, correction), result),
                    folded_shape(&room, x, mask, keepdims));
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
