#include "core/functions/reductions.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"

/* Folds the axes in `mask`. */
static const ivyc_tensor *fold(ivyc_operation op, const ivyc_tensor *x, unsigned mask,
                               bool keepdims) {
    if (!x) return NULL;
    struct dims kept = {.count = rank_of(x)}, rest = {.count = 0};
    bool empty = false;
    for (int axis = 0; axis < rank_of(x); axis++) {
        bool folded = mask >> axis & 1;
        kept.values[axis] = folded ? 1 : x->dims[axis];
        if (!folded) dims_add(&rest, x->dims[axis]);
        empty |= folded && x->dims[axis] == 0;
    }
    bool accumulates = op == IVYC_OP_ADD || op == IVYC_OP_MUL;
    if (empty && !accumulates)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "an empty axis of shape %s has no minimum or maximum",
                         SHAPE_TEXT(x));
    ivyc_dtype dtype = accumulates && !is_float(dtype_of(x)) ? IVYC_INT64 : dtype_of(x);
    const ivyc_tensor *result =
        APPLY(tensor_new(x->backend, dtype, as_ints(&kept)),
              SLOT_OP(SLOT_REDUCE, &(ivyc_settings){.op = empty ? IVYC_OP_ADD : op}), x);
    if (empty && op == IVYC_OP_MUL) result = ivyc_add(result, ivyc_scalar_int(1));
    return keepdims ? result : reshaped(result, as_ints(&rest));
}

static const ivyc_tensor *reduce(ivyc_operation op, const ivyc_tensor *x, ivyc_ints axes,
                                 bool keepdims) {
    unsigned mask;
    return x && check_axes(axes, rank_of(x), &mask)
               ? fold(op, promoted(x, NEEDS_COMPUTING), mask, keepdims)
               : NULL;
}

const ivyc_tensor *sum_to_shape(const ivyc_tensor *x, ivyc_ints shape) {
    if (!x || same_ints(shape_of(x), shape)) return x;
    int missing = rank_of(x) - shape.count;
    unsigned mask = 0;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (x->dims[axis] != (axis < missing ? 1 : shape.values[axis - missing]))
            mask |= 1U << axis;
    return reshaped(mask ? fold(IVYC_OP_ADD, x, mask, true) : x, shape);
}

ivyc_tensor *ivyc_reduce_sum(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(reduce(IVYC_OP_ADD, x, axes, keepdims), x);
}

ivyc_tensor *ivyc_reduce_prod(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(reduce(IVYC_OP_MUL, x, axes, keepdims), x);
}

ivyc_tensor *ivyc_reduce_min(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(reduce(IVYC_OP_MINIMUM, x, axes, keepdims), x);
}

ivyc_tensor *ivyc_reduce_max(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(reduce(IVYC_OP_MAXIMUM, x, axes, keepdims), x);
}

static const ivyc_tensor *test_all_or_any(bool all, const ivyc_tensor *x, ivyc_ints axes,
                                          bool keepdims) {
    x = cast_to(promoted(x, NEEDS_COMPUTING), IVYC_BOOL);
    /* Sums and products have a value for no elements; minima and maxima are faster. */
    if (x && x->view.count == 0)
        return cast_to(reduce(all ? IVYC_OP_MUL : IVYC_OP_ADD, x, axes, keepdims), IVYC_BOOL);
    return reduce(all ? IVYC_OP_MINIMUM : IVYC_OP_MAXIMUM, x, axes, keepdims);
}

ivyc_tensor *ivyc_reduce_all(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(test_all_or_any(true, x, axes, keepdims), x);
}

ivyc_tensor *ivyc_reduce_any(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(test_all_or_any(false, x, axes, keepdims), x);
}

/* The sum over (the number of terms less `correction`). */
static const ivyc_tensor *average(const ivyc_tensor *x, unsigned mask, bool keepdims,
                                  int correction) {
    if (!x) return NULL;
    double terms = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (mask >> axis & 1) terms *= (double)x->dims[axis];
    return ivyc_div(fold(IVYC_OP_ADD, x, mask, keepdims),
                    ivyc_scalar(terms > correction ? terms - correction : 0));
}

const ivyc_tensor *sqrt_flat_at_zero(const ivyc_tensor *x) {
    if (!is_recording()) return ivyc_sqrt(x);
    const ivyc_tensor *zero = ivyc_equal(x, ivyc_scalar(0));
    return zero_where(zero, ivyc_sqrt(ivyc_where(zero, ivyc_scalar(1), x)));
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

/* The mean square about the mean, in the widest float. */
static const ivyc_tensor *variance(const ivyc_tensor *x, unsigned mask, bool keepdims,
                                   int correction) {
    const ivyc_tensor *both;
    if (!find_moments(x, mask, &both)) {
        x = cast_to(x, widest_float(x->backend));
        return average(ivyc_square(ivyc_sub(x, average(x, mask, true, 0))), mask, keepdims,
                       correction);
    }
    const ivyc_tensor *result = entry_along(both, 0, 1);
    if (!result) return NULL;
    double terms = (double)x->view.count / (double)result->view.count;
    if (correction) result = scaled(result, terms / (terms - correction));
    struct dims kept = {.count = 0};
    for (int axis = 0; axis < rank_of(x); axis++)
        dims_add(&kept, mask >> axis & 1 ? 1 : x->dims[axis]);
    return keepdims ? reshaped(result, as_ints(&kept)) : result;
}

enum moment { MEAN, VARIANCE, DEVIATION };

static const ivyc_tensor *moment(enum moment which, const ivyc_tensor *x, ivyc_ints axes,
                                 bool keepdims, int correction) {
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask) || !(x = promoted(x, NEEDS_COMPUTING))) return NULL;
    if (correction != 0 && correction != 1)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the correction is %d; it must be 0 or 1",
                         correction);
    /* In float32, integers would round before they were summed, and squares would overflow. */
    ivyc_dtype result = is_float(dtype_of(x)) ? dtype_of(x) : IVYC_FLOAT32;
    if (result != dtype_of(x) && !(x = cast_to(x, widest_float(x->backend)))) return NULL;
    x = (which == MEAN ? average : variance)(x, mask, keepdims, correction);
    if (which == DEVIATION) x = sqrt_flat_at_zero(x);
    return cast_to(x, result);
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

static const ivyc_tensor *scan(ivyc_operation op, const ivyc_tensor *x, int axis) {
    if (!(x = promoted(x, NEEDS_COMPUTING))) return NULL;
    if (!is_float(dtype_of(x))) x = cast_to(x, IVYC_INT64);
    if (!x || !check_axis(&axis, rank_of(x) ? rank_of(x) : 1)) return NULL;
    if (rank_of(x) == 0) return x;
    return APPLY(tensor_like(x), SLOT_OP(SLOT_SCAN, (&(ivyc_settings){.op = op, .axis = axis})), x);
}

ivyc_tensor *ivyc_cumsum(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(scan(IVYC_OP_ADD, x, axis), x);
}

ivyc_tensor *ivyc_cumprod(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(scan(IVYC_OP_MUL, x, axis), x);
}
