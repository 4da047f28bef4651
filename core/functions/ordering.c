/* Sorting, and finding the extremes. */
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>

/* x as a tensor that computes and has the axis. As in PyTorch, rank 0 acts as one element. */
static const ivyc_tensor *with_axis(const ivyc_tensor *x, int *axis) {
    x = promoted(x, NEEDS_COMPUTING);
    if (x && rank_of(x) == 0) x = flattened(x);
    return x && check_axis(axis, rank_of(x)) ? x : NULL;
}

static const ivyc_tensor *arg_reduce(ivyc_operation op, const ivyc_tensor *x, int axis) {
    if (!(x = with_axis(x, &axis))) return NULL;
    if (x->dims[axis] == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "axis %d of shape %s is empty", axis, SHAPE_TEXT(x));
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[axis] = 1;
    ivyc_settings settings = {.op = op, .axis = axis};
    return entry_along(APPLY(tensor_new(x->backend, IVYC_INT64, as_ints(&shape)),
                             SLOT_OP(SLOT_ARG_REDUCE, &settings), x),
                       axis, 0);
}

ivyc_tensor *ivyc_argmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(arg_reduce(IVYC_OP_MAXIMUM, x, axis), x);
}

ivyc_tensor *ivyc_argmin(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(arg_reduce(IVYC_OP_MINIMUM, x, axis), x);
}

enum { VALUES, INDICES };

static bool sort_both(ivyc_operation first, const ivyc_tensor *x, int axis,
                      ivyc_tensor *results[2]) {
    results[VALUES] = tensor_like(x);
    results[INDICES] = tensor_new(x->backend, IVYC_INT64, shape_of(x));
    ivyc_settings settings = {.op = first, .axis = axis};
    return apply(SLOT_OP(SLOT_SORT, &settings), &x, 1, results, 2);
}

static const ivyc_tensor *sort(const ivyc_tensor *x, int axis, int wanted) {
    ivyc_tensor *results[2];
    const ivyc_tensor *lines = with_axis(x, &axis);
    enum slot alone = wanted == VALUES ? SLOT_SORT_VALUES : SLOT_SORT_PLACES;
    if (offers_optional(alone, lines)) {
        ivyc_tensor *result = tensor_new(
            lines->backend, wanted == VALUES ? dtype_of(lines) : IVYC_INT64, shape_of(lines));
        if (apply_offered(alone, &(ivyc_settings){.axis = axis}, &lines, 1, &result, 1))
            return reshaped(result, shape_of(x));
    }
    return lines && sort_both(IVYC_OP_MINIMUM, lines, axis, results)
               ? reshaped(results[wanted], shape_of(x))
               : NULL;
}

ivyc_tensor *ivyc_sort(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(sort(x, axis, VALUES), x);
}

ivyc_tensor *ivyc_argsort(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(sort(x, axis, INDICES), x);
}

static ivyc_status top_k(const ivyc_tensor *x, int64_t k, int axis, ivyc_tensor *results[2]) {
    if (!check_operands(&x, 1) || !(x = with_axis(x, &axis))) return failure();
    if (k < 0 || k > x->dims[axis])
        return FAIL(IVYC_ERROR_ARGUMENT, "cannot take %" PRId64 " from axis %d of shape %s", k,
                    axis, SHAPE_TEXT(x));
    if (offers_optional(SLOT_TOP_K, x)) {
        struct dims shape;
        dims_set(&shape, shape_of(x));
        shape.values[axis] = k;
        results[VALUES] = tensor_new(x->backend, dtype_of(x), as_ints(&shape));
        results[INDICES] = tensor_new(x->backend, IVYC_INT64, as_ints(&shape));
        if (apply_offered(SLOT_TOP_K, &(ivyc_settings){.axis = axis}, &x, 1, results, 2))
            return status_of(results[VALUES]);
    }
    if (!sort_both(IVYC_OP_MAXIMUM, x, axis, results)) return failure();
    /* Copied, so that a few results do not hold on to the whole sorted tensor. */
    for (int i = 0; i < 2; i++)
        results[i] = copy_as(part_along(results[i], axis, 0, k), dtype_of(results[i]));
    return IVYC_OK;
}

ivyc_status ivyc_top_k(const ivyc_tensor *x, int64_t k, int axis, ivyc_tensor **values,
                       ivyc_tensor **indices) {
    call_begin(__func__);
    ivyc_tensor *results[2] = {NULL};
    return call_end_with_pair(top_k(x, k, axis, results), results, values, indices);
}
