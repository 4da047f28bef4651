/* Vector and matrix norms. */
#include "core/functions/batching.h"
#include "core/functions/ranges.h"
#include "core/functions/reductions.h"
#include "core/graph/rules.h"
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

static const ivyc_tensor *sum_of_powers(const ivyc_tensor *x, double order, unsigned mask) {
    return fold_axes(IVYC_OP_ADD,
                     order == 2 ? ivyc_square(x) : ivyc_pow(ivyc_abs(x), ivyc_scalar(order)), mask,
                     true);
}

static const ivyc_tensor *root_of(const ivyc_tensor *sum, double order) {
    return order == 2 ? ivyc_sqrt(sum) : ivyc_pow(sum, ivyc_scalar(1 / order));
}

/* See ranges.h for the plain and the careful form. A power below 1 stays in range by itself. */
static const ivyc_tensor *power_norm(const ivyc_tensor *x, double order, unsigned mask) {
    /* The root of an empty sum has an infinite slope, which would spoil a second derivative. */
    if (x->view.count == 0 && order > 0) return sum_of_powers(x, order, mask);
    bool always_safe = x->view.count == 0 || fabs(order) < 1;
    if (always_safe || can_inspect(x)) {
        const ivyc_tensor *sum = sum_of_powers(x, order, mask);
        if (!sum || always_safe || is_known_safe_sum(sum)) return root_of(sum, order);
    }
    /* No square of a float32 leaves the range of float64, and widening needs no second pass. */
    if (order == 2 && can_widen(x))
        return conform(ivyc_sqrt(rough_sum(ivyc_square(cast_to(x, IVYC_FLOAT64)), mask)), x);
    const ivyc_tensor *unit = unit_for(
        fold_axes(order < 0 ? IVYC_OP_MINIMUM : IVYC_OP_MAXIMUM, ivyc_abs(x), mask, true), order);
    return ivyc_mul(root_of(sum_of_powers(true_quotient(x, unit), order, mask), order), unit);
}

static double order_of(const struct op *op) { return *(const double *)op->parameters; }

static COMPOSITION(compose_norm) {
    out[0] = power_norm(in[0], order_of(op), folded_mask(in[0], out[0]));
}

/* The slope is sign(x) (|x| / y)^(order - 1). It is 0 where x or y is, as PyTorch's is. */
static bool norm_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *y = output_of(step, 0), *g = step->cotangents[0];
    double order = order_of(&step->node->op);
    if (order == 2) return GIVE(step, 0, through_length(g, x, y));
    const ivyc_tensor *zero = ivyc_scalar(0), *one = ivyc_scalar(1),
                      *flat = ivyc_logical_or(ivyc_equal(x, zero), ivyc_equal(y, zero));
    const ivyc_tensor *size = cast_to(ivyc_where(flat, one, ivyc_abs(x)), widest_float(x->backend));
    const ivyc_tensor *slope =
        ivyc_pow(true_quotient(size, ivyc_where(flat, one, y)), ivyc_scalar(order - 1));
    return GIVE(step, 0, ivyc_mul(zero_where(flat, conform(slope, x)), ivyc_mul(g, ivyc_sign(x))));
}

/* The norm of any finite order but 0 and 1, with the axes kept. With a rule of its own, the way
 * back neither pays for the careful form nor passes through its unit. */
static const struct primitive norm_primitive = {.name = "norm",
                                                .compose = compose_norm,
                                                .gradient = norm_gradient,
                                                .reads = READS_BOTH,
                                                .batch = batch_leading};

static const ivyc_tensor *vector_norm(const ivyc_tensor *x, double order, ivyc_ints axes,
                                      bool keepdims) {
    if (order == 1) return ivyc_reduce_sum(ivyc_abs(x), axes, keepdims);
    if (order == 0)
        return conform(ivyc_reduce_sum(ivyc_not_equal(x, ivyc_scalar(0)), axes, keepdims), x);
    if (isinf(order)) return extreme(ivyc_abs(x), order, axes, keepdims);
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask)) return NULL;
    struct dims room;
    const ivyc_tensor *norms =
        APPLY(tensor_new(x->backend, dtype_of(x), folded_shape(&room, x, mask, true)),
              OP(&norm_primitive, &order), x);
    return reshaped(norms, folded_shape(&room, x, mask, keepdims));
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
