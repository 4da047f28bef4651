#include "core/functions/reductions.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/scans.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

static bool sum_gradient(const struct backward_step *step) {
    return GIVE(step, 0, broadcast(step->cotangents[0], shape_of(input_of(step, 0))));
}

/* The folded axes become one, since a product along just one of them might overflow. As in the
 * slot, the products are taken in the widest float. */
static bool product_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *y = output_of(step, 0);
    if (x->view.count == 0) return GIVE(step, 0, filled_like(x, 0));
    struct dims order = {.count = 0}, back = {.count = rank_of(x)};
    for (int folded = 0; folded < 2; folded++)
        for (int axis = 0; axis < rank_of(x); axis++)
            if ((x->dims[axis] != y->dims[axis]) == folded) dims_add(&order, axis);
    for (int i = 0; i < order.count; i++) back.values[order.values[i]] = i;
    const ivyc_tensor *ordered = ivyc_transpose(x, as_ints(&order));
    const ivyc_tensor *rows =
        reshaped(ordered, IVYC_INTS(y->view.count, x->view.count / y->view.count));
    const ivyc_tensor *others =
        ordered
            ? reshaped(
                  conform(products_of_the_others(cast_to(rows, widest_float(x->backend)), 1), x),
                  shape_of(ordered))
            : NULL;
    return GIVE(step, 0, ivyc_mul(step->cotangents[0], ivyc_transpose(others, as_ints(&back))));
}

static bool extremum_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *y = output_of(step, 0);
    const ivyc_tensor *wins = cast_to(ivyc_equal(x, y), dtype_of(x));
    return GIVE(step, 0,
                ivyc_mul(ivyc_div(step->cotangents[0], sum_to_shape(wins, shape_of(y))), wins));
}

static const struct primitive sum_primitive = {.name = "reduce",
                                               .slot = SLOT_REDUCE,
                                               .fusion = FUSE_REDUCE,
                                               .kernel_cost = 2,
                                               .slot_cost = 1,
                                               .gradient = sum_gradient,
                                               .is_linear = true,
                                               .batch = batch_leading};

static const struct primitive rough_sum_primitive = {.name = "reduce",
                                                     .slot = SLOT_REDUCE,
                                                     .fusion = FUSE_ROUGH_SUM,
                                                     .gradient = sum_gradient,
                                                     .is_linear = true,
                                                     .batch = batch_leading};

/* It stays a call, since a kernel's lanes could overflow where the running product does not. */
static const struct primitive product_primitive = {.name = "reduce",
                                                   .slot = SLOT_REDUCE,
                                                   .gradient = product_gradient,
                                                   .reads = READS_INPUTS,
                                                   .batch = batch_leading};

static const struct primitive extremum_primitive = {.name = "reduce",
                                                    .slot = SLOT_REDUCE,
                                                    .fusion = FUSE_REDUCE,
                                                    .kernel_cost = 2,
                                                    .slot_cost = 1,
                                                    .gradient = extremum_gradient,
                                                    .reads = READS_BOTH,
                                                    .batch = batch_leading};

ivyc_ints folded_shape(struct dims *room, const ivyc_tensor *x, unsigned mask, bool keepdims) {
    room->count = 0;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (keepdims || !(mask >> axis & 1)) dims_add(room, mask >> axis & 1 ? 1 : x->dims[axis]);
    return as_ints(room);
}

const ivyc_tensor *rough_sum(const ivyc_tensor *x, unsigned mask) {
    static const ivyc_settings adding = {.op = IVYC_OP_ADD};
    struct dims room;
    return x ? APPLY(tensor_new(x->backend, dtype_of(x), folded_shape(&room, x, mask, true)),
                     OP(&rough_sum_primitive, &adding), x)
             : NULL;
}

const ivyc_tensor *fold_axes(ivyc_operation op, const ivyc_tensor *x, unsigned mask,
                             bool keepdims) {
    if (!x) return NULL;
    if (is_half(dtype_of(x))) return conform(fold_axes(op, widened(x), mask, keepdims), x);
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
    ivyc_dtype dtype = dtype_of(x);
    if (accumulates && !is_float(dtype)) dtype = dtype_facts[dtype].accumulator;
    ivyc_settings settings = {.op = (int)(empty ? IVYC_OP_ADD : op)};
    const struct primitive *primitive = settings.op == IVYC_OP_ADD ? &sum_primitive
                                        : accumulates              ? &product_primitive
                                                                   : &extremum_primitive;
    const ivyc_tensor *result =
        APPLY(tensor_new(x->backend, dtype, as_ints(&kept)), OP(primitive, &settings), x);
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

const ivyc_tensor *through_length(const ivyc_tensor *g, const ivyc_tensor *x,
                                  const ivyc_tensor *length) {
    const ivyc_tensor *zero = ivyc_equal(length, ivyc_scalar(0));
    return ivyc_mul(true_quotient(x, ivyc_where(zero, ivyc_scalar(1), length)),
                    zero_where(zero, g));
}
