#include "core/functions/reductions.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"

const ivyc_tensor *fold_axes(ivyc_operation op, const ivyc_tensor *x, unsigned mask,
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
               ? fold_axes(op, promoted(x, NEEDS_COMPUTING), mask, keepdims)
               : NULL;
}

const ivyc_tensor *sum_to_shape(const ivyc_tensor *x, ivyc_ints shape) {
    if (!x || same_ints(shape_of(x), shape)) return x;
    int missing = rank_of(x) - shape.count;
    unsigned mask = 0;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (x->dims[axis] != (axis < missing ? 1 : shape.values[axis - missing]))
            mask |= 1U << axis;
    return reshaped(mask ? fold_axes(IVYC_OP_ADD, x, mask, true) : x, shape);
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

const ivyc_tensor *sqrt_flat_at_zero(const ivyc_tensor *x) {
    if (!is_recording()) return ivyc_sqrt(x);
    const ivyc_tensor *zero = ivyc_equal(x, ivyc_scalar(0));
    return zero_where(zero, ivyc_sqrt(ivyc_where(zero, ivyc_scalar(1), x)));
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
