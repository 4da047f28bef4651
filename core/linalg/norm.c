/* Vector and matrix norms. */
#include "core/functions/ranges.h"
#include "core/functions/reductions.h"
#include "core/linalg/factorisations.h"
#include "core/linalg/matrices.h"

#include <math.h>

/* The largest of some magnitudes for a positive order, else the smallest. */
static const ivyc_tensor *extreme(const ivyc_tensor *magnitudes, double order, ivyc_ints axes,
                                  bool keepdims) {
    if (order < 0) return ivyc_reduce_min(magnitudes, axes, keepdims);
    bool empty = magnitudes && magnitudes->view.count == 0;
    return (empty ? ivyc_reduce_sum : ivyc_reduce_max)(magnitudes, axes, keepdims);
}

/* x to a power, with a gradient of 0 at 0. */
static const ivyc_tensor *power_flat_at_zero(const ivyc_tensor *x, double exponent) {
    if (!may_be_differentiated()) return ivyc_pow(x, ivyc_scalar(exponent));
    const ivyc_tensor *zero = ivyc_equal(x, ivyc_scalar(0));
    return ivyc_where(zero, ivyc_scalar(pow(0, exponent)),
                      ivyc_pow(ivyc_where(zero, ivyc_scalar(1), x), ivyc_scalar(exponent)));
}

static const ivyc_tensor *sum_of_powers(const ivyc_tensor *x, double order, ivyc_ints axes,
                                        bool keepdims) {
    return ivyc_reduce_sum(order == 2 ? ivyc_square(x) : power_flat_at_zero(ivyc_abs(x), order),
                           axes, keepdims);
}

static const ivyc_tensor *root_of(const ivyc_tensor *sum, double order) {
    return order == 2 ? sqrt_flat_at_zero(sum) : power_flat_at_zero(sum, 1 / order);
}

/* The norm of any finite order but 0 and 1. See ranges.h for its plain and careful forms. */
static const ivyc_tensor *power_norm(const ivyc_tensor *x, double order, ivyc_ints axes,
                                     bool keepdims) {
    if (can_inspect(x) || x->view.count == 0) {
        const ivyc_tensor *sum = sum_of_powers(x, order, axes, keepdims);
        if (!sum || x->view.count == 0 || is_known_safe_sum(sum)) return root_of(sum, order);
    }
    /* No square of a float32 leaves the range of float64, and widening needs no second pass. */
    if (order == 2 && dtype_of(x) != widest_float(x->backend)) {
        const ivyc_tensor *wide = cast_to(x, widest_float(x->backend));
        return conform(root_of(sum_of_powers(wide, order, axes, keepdims), order), x);
    }
    const ivyc_tensor *unit =
        unit_for(extreme(ivyc_abs(without_gradient(x)), order, axes, true), order);
    const ivyc_tensor *norm =
        root_of(sum_of_powers(ivyc_div(x, unit), order, axes, keepdims), order);
    return norm ? ivyc_mul(norm, reshaped(unit, shape_of(norm))) : NULL;
}

static const ivyc_tensor *vector_norm(const ivyc_tensor *x, double order, ivyc_ints axes,
                                      bool keepdims) {
    if (order == 1) return ivyc_reduce_sum(ivyc_abs(x), axes, keepdims);
    if (order == 0)
        return conform(ivyc_reduce_sum(ivyc_not_equal(x, ivyc_scalar(0)), axes, keepdims), x);
    if (isinf(order)) return extreme(ivyc_abs(x), order, axes, keepdims);
    return power_norm(x, order, axes, keepdims);
}

/* The norms of the matrices on the last two axes. */
static const ivyc_tensor *matrix_norm(const ivyc_tensor *x, double order) {
    if (order == IVYC_NUCLEAR)
        return ivyc_reduce_sum(svd_with_any_signs(x).s, IVYC_INTS(-1), false);
    if (fabs(order) == 2) return extreme(svd_with_any_signs(x).s, order, IVYC_INTS(-1), false);
    if (fabs(order) != 1 && !isinf(order))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "a matrix norm has no order %g; it takes 1, 2, INFINITY, their negatives, "
                         "IVYC_FROBENIUS or IVYC_NUCLEAR",
                         order);
    const ivyc_tensor *sums =
        ivyc_reduce_sum(ivyc_abs(x), IVYC_INTS(isinf(order) ? -1 : -2), false);
    return extreme(sums, order, IVYC_INTS(-1), false);
}

static const ivyc_tensor *norm_over_two_axes(const ivyc_tensor *x, double order, ivyc_ints axes,
                                             unsigned mask, bool keepdims) {
    struct dims permutation = {.count = 0}, kept = {.count = 0};
    for (int axis = 0; axis < rank_of(x); axis++) {
        bool folded = mask >> axis & 1;
        if (!folded) dims_add(&permutation, axis);
        dims_add(&kept, folded ? 1 : length_of(x, axis));
    }
    dims_extend(&permutation, axes);
    const ivyc_tensor *norms = matrix_norm(ivyc_transpose(x, as_ints(&permutation)), order);
    return keepdims ? reshaped(norms, as_ints(&kept)) : norms;
}

static const ivyc_tensor *norm(const ivyc_tensor *x, double order, ivyc_ints axes, bool keepdims) {
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask) || !(x = promoted(x, NEEDS_REAL))) return NULL;
    if (axes.count == 0 || axes.count > 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "axes %s are not one axis, two or IVYC_ALL_AXES",
                         TEXT(axes));
    if (isnan(order)) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the order is NaN");
    if (order == IVYC_FROBENIUS && axes.count != 1) return vector_norm(x, 2, axes, keepdims);
    if (axes.count == 2) return norm_over_two_axes(x, order, axes, mask, keepdims);
    if (order == IVYC_FROBENIUS || order == IVYC_NUCLEAR)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%s is a matrix norm, and needs two axes",
                         order == IVYC_NUCLEAR ? "IVYC_NUCLEAR" : "IVYC_FROBENIUS");
    return vector_norm(x, order, axes, keepdims);
}

ivyc_tensor *ivyc_norm(const ivyc_tensor *x, double order, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(norm(x, order, axes, keepdims), x);
}
