/* Sorting, and finding the extremes. */
#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

#include <inttypes.h>

/* x as a tensor that computes and has the axis. As in PyTorch, rank 0 acts as one element. */
static const ivyc_tensor *with_axis(const ivyc_tensor *x, int *axis) {
    x = promoted(x, NEEDS_COMPUTING);
    if (x && rank_of(x) == 0) x = flattened(x);
    return x && check_axis(axis, rank_of(x)) ? x : NULL;
}

static const struct primitive arg_reduce_primitive = {
    .name = "arg_reduce", .slot = SLOT_ARG_REDUCE, .batch = batch_along_axis};

static const ivyc_tensor *arg_reduce(ivyc_operation op, const ivyc_tensor *x, int axis) {
    if (!(x = with_axis(x, &axis))) return NULL;
    if (x->dims[axis] == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "axis %d of shape %s is empty", axis, SHAPE_TEXT(x));
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[axis] = 1;
    ivyc_settings settings = {.op = op, .axis = axis};
    return entry_along(APPLY(tensor_new(x->backend, IVYC_INT64, as_ints(&shape)),
                             OP(&arg_reduce_primitive, &settings), x),
                       axis, 0);
}

ivyc_tensor *ivyc_argmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(arg_reduce(IVYC_OP_MAXIMUM, x, axis), x);
}

ivyc_tensor *ivyc_argmin(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(arg_reduce(IVYC_OP_MINIMUM, x, axis), x);
}

enum { VALUES, INDICES };

/* For values that were taken from x along an axis, with the indices that they came from. */
static bool selection_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *indices = output_of(step, INDICES);
    int axis = step_settings(step)->axis;
    int64_t stride = ints_product(ints_part(shape_of(x), axis + 1, rank_of(x)));
    const ivyc_tensor *line_starts = part_along(
        reshaped(iota(x->backend, x->view.count), shape_of(x)), axis, 0, x->dims[axis] > 0);
    const ivyc_tensor *places = ivyc_add(line_starts, ivyc_mul(indices, ivyc_scalar_int(stride)));
    return GIVE(step, 0, sent_back(step->cotangents[VALUES], places, x, IVYC_SUM));
}

static const struct primitive sort_primitive = {.name = "sort",
                                                .slot = SLOT_SORT,
                                                .gradient = selection_gradient,
                                                .reads = READS_OUTPUTS,
                                                .batch = batch_along_axis};

/* The values of a whole sort, and through the pointer their indices. */
static const ivyc_tensor *sorted(const ivyc_tensor *x, ivyc_operation first, int axis,
                                 const ivyc_tensor **indices) {
    ivyc_tensor *results[] = {tensor_like(x), tensor_new(x->backend, IVYC_INT64, shape_of(x))};
    ivyc_settings settings = {.op = first, .axis = axis};
    bool done = apply(OP(&sort_primitive, &settings), &x, 1, results, 2);
    *indices = done ? results[INDICES] : NULL;
    return done ? results[VALUES] : NULL;
}

static COMPOSITION(compose_sort_values) {
    const ivyc_tensor *indices;
    out[0] = sorted(in[0], IVYC_OP_MINIMUM, settings_of(op)->axis, &indices);
}

static COMPOSITION(compose_sort_places) {
    sorted(in[0], IVYC_OP_MINIMUM, settings_of(op)->axis, &out[0]);
}

/* The results are copied, so that a few do not hold on to the whole sorted tensor. */
static COMPOSITION(compose_top_k) {
    int axis = settings_of(op)->axis;
    int64_t k = out[VALUES]->dims[axis];
    const ivyc_tensor *indices, *values = sorted(in[0], IVYC_OP_MAXIMUM, axis, &indices);
    out[VALUES] = copy_as(part_along(values, axis, 0, k), dtype_of(in[0]));
    out[INDICES] = copy_as(part_along(indices, axis, 0, k), IVYC_INT64);
}

static const struct primitive sort_values_primitive = {.name = "sort_values",
                                                       .slot = SLOT_SORT_VALUES,
                                                       .compose = compose_sort_values,
                                                       .slot_cost = 20,
                                                       .kernel_cost = 100,
                                                       .batch = batch_along_axis};

static const struct primitive sort_places_primitive = {.name = "sort_places",
                                                       .slot = SLOT_SORT_PLACES,
                                                       .compose = compose_sort_places,
                                                       .slot_cost = 50,
                                                       .kernel_cost = 100,
                                                       .batch = batch_along_axis};

static const struct primitive top_k_primitive = {.name = "top_k",
                                                 .slot = SLOT_TOP_K,
                                                 .compose = compose_top_k,
                                                 .slot_cost = 5,
                                                 .kernel_cost = 100,
                                                 .gradient = selection_gradient,
                                                 .reads = READS_OUTPUTS,
                                                 .batch = batch_along_axis};

static const ivyc_tensor *sort(const ivyc_tensor *x, int axis, int wanted) {
    const ivyc_tensor *lines = with_axis(x, &axis);
    if (!lines) return NULL;
    ivyc_tensor *result = tensor_new(
        lines->backend, wanted == VALUES ? dtype_of(lines) : IVYC_INT64, shape_of(lines));
    const struct primitive *primitive =
        wanted == VALUES ? &sort_values_primitive : &sort_places_primitive;
    return reshaped(APPLY(result, OP(primitive, &(ivyc_settings){.axis = axis}), lines),
                    shape_of(x));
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
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[axis] = k;
    results[VALUES] = tensor_new(x->backend, dtype_of(x), as_ints(&shape));
    results[INDICES] = tensor_new(x->backend, IVYC_INT64, as_ints(&shape));
    return status_of(
        apply(OP(&top_k_primitive, &(ivyc_settings){.axis = axis}), &x, 1, results, 2));
}

ivyc_status ivyc_top_k(const ivyc_tensor *x, int64_t k, int axis, ivyc_tensor **values,
                       ivyc_tensor **indices) {
    call_begin(__func__);
    ivyc_tensor *results[2] = {NULL};
    return call_end_with_pair(top_k(x, k, axis, results), results, values, indices);
}
