#include "core/functions/views.h"

#include "core/functions/operands.h"

#include <inttypes.h>

void map_identity(struct index_map *map, int rank) {
    *map = (struct index_map){0};
    for (int axis = 0; axis < rank; axis++) {
        map->source[axis] = (int8_t)axis;
        map->step[axis] = 1;
    }
}

static const ivyc_tensor *reshape(const ivyc_tensor *x, ivyc_ints shape) {
    if (!check_list(shape, MAX_RANK, "the shape")) return NULL;
    struct dims dims;
    dims_set(&dims, shape);
    int open = -1;
    for (int axis = 0; axis < dims.count; axis++) {
        if (dims.values[axis] < -1 || (dims.values[axis] == -1 && open >= 0))
            return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s has a negative length other than one -1",
                             TEXT(shape));
        if (dims.values[axis] == -1) open = axis;
    }
    if (open >= 0) dims.values[open] = 1;
    if (!check_shape(as_ints(&dims))) return NULL;
    int64_t known = ints_product(as_ints(&dims));
    if (open < 0 ? known != x->view.count : known == 0 || x->view.count % known != 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s cannot become %s", SHAPE_TEXT(x), TEXT(shape));
    if (open >= 0) dims.values[open] = x->view.count / known;
    return reshaped(x, as_ints(&dims));
}

ivyc_tensor *ivyc_reshape(const ivyc_tensor *x, ivyc_ints shape) {
    return TENSOR_CALL(reshape(x, shape), x);
}

/* A traced value has no layout yet. A fused plan drops the copy unless it is an output. */
static const ivyc_tensor *contiguous(const ivyc_tensor *x) {
    return !x || (x->view.dense && !this_thread.trace) ? x : copy_as(x, dtype_of(x));
}

ivyc_tensor *ivyc_contiguous(const ivyc_tensor *x) {
    return TENSOR_CALL(contiguous(as_tensor(x)), x);
}

const ivyc_tensor *broadcast(const ivyc_tensor *x, ivyc_ints shape) {
    if (!x || !check_shape(shape)) return NULL;
    if (same_ints(shape_of(x), shape)) return x;
    struct index_map map = {0};
    int missing = shape.count - rank_of(x);
    bool fits = missing >= 0;
    for (int axis = 0; axis < shape.count && fits; axis++) {
        bool runs = axis >= missing && x->dims[axis - missing] == shape.values[axis];
        fits = runs || axis < missing || x->dims[axis - missing] == 1;
        map.source[axis] = (int8_t)(runs ? axis - missing : -1);
        map.step[axis] = runs;
    }
    if (!fits)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s does not broadcast to %s", SHAPE_TEXT(x),
                         TEXT(shape));
    return view_of(x, &map, shape);
}

ivyc_tensor *ivyc_broadcast_to(const ivyc_tensor *x, ivyc_ints shape) {
    return TENSOR_CALL(broadcast(as_tensor(x), shape), x);
}

const ivyc_tensor *with_batch(const ivyc_tensor *x, int core, ivyc_ints batch) {
    if (!x) return NULL;
    struct dims shape;
    dims_set(&shape, batch);
    dims_extend(&shape, ints_part(shape_of(x), rank_of(x) - core, rank_of(x)));
    return broadcast(x, as_ints(&shape));
}

const ivyc_tensor *filled(const ivyc_tensor *model, ivyc_ints shape, double value) {
    if (!model) return NULL;
    const ivyc_tensor *number =
        is_float(dtype_of(model)) ? ivyc_scalar(value) : ivyc_scalar_int((int64_t)value);
    return broadcast(conform(number, model), shape);
}

const ivyc_tensor *filled_like(const ivyc_tensor *model, double value) {
    return model ? filled(model, shape_of(model), value) : NULL;
}

/* The view whose axes are the listed ones of x, or new for -1. Those left out stay at `start`. */
static ivyc_tensor *with_axes(const ivyc_tensor *x, const struct dims *axes, int64_t start) {
    struct index_map map = {0};
    struct dims shape = {.count = axes->count};
    for (int axis = 0; axis < rank_of(x); axis++) map.start[axis] = start;
    for (int axis = 0; axis < axes->count && axis < MAX_RANK; axis++) {
        int source = (int)axes->values[axis];
        map.source[axis] = (int8_t)source;
        map.step[axis] = source >= 0;
        shape.values[axis] = source >= 0 ? x->dims[source] : 1;
        if (source >= 0) map.start[source] = 0;
    }
    return view_of(x, &map, as_ints(&shape));
}

/* The axes of a rank whose bits are not in `dropped`, in order. */
static void list_axes(struct dims *axes, int rank, unsigned dropped) {
    axes->count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (!(dropped >> axis & 1)) dims_add(axes, axis);
}

static void insert_axis(struct dims *axes, int place, int axis) {
    for (int i = axes->count++; i > place; i--) axes->values[i] = axes->values[i - 1];
    axes->values[place] = axis;
}

static const ivyc_tensor *transpose(const ivyc_tensor *x, ivyc_ints axes) {
    unsigned mask;
    int rank = rank_of(x);
    if (!check_axes(axes, rank, &mask)) return NULL;
    if (axes.count >= 0 && axes.count != rank)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "axes %s do not list every axis of shape %s", TEXT(axes),
                         SHAPE_TEXT(x));
    struct dims order = {.count = rank};
    for (int i = 0; i < rank; i++)
        order.values[i] = axes.count < 0 ? rank - 1 - i : (axes.values[i] + rank) % rank;
    return with_axes(x, &order, 0);
}

ivyc_tensor *ivyc_transpose(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(transpose(x, axes), x);
}

static const ivyc_tensor *swapaxes(const ivyc_tensor *x, int first, int second) {
    if (!check_axis(&first, rank_of(x)) || !check_axis(&second, rank_of(x))) return NULL;
    struct dims order;
    list_axes(&order, rank_of(x), 0);
    order.values[first] = second;
    order.values[second] = first;
    return with_axes(x, &order, 0);
}

ivyc_tensor *ivyc_swapaxes(const ivyc_tensor *x, int first, int second) {
    return TENSOR_CALL(swapaxes(x, first, second), x);
}

const ivyc_tensor *moved_axis(const ivyc_tensor *x, int from, int to) {
    if (!x || !check_axis(&from, rank_of(x)) || !check_axis(&to, rank_of(x))) return NULL;
    if (from == to) return x;
    struct dims order;
    list_axes(&order, rank_of(x), 1U << from);
    insert_axis(&order, to, from);
    return with_axes(x, &order, 0);
}

bool check_new_axis(int *axis, const ivyc_tensor *x) {
    int rank = rank_of(x);
    if (*axis < -rank - 1 || *axis > rank)
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "axis %d is out of range; a new axis for shape %s goes at %d to %d",
                          *axis, SHAPE_TEXT(x), -rank - 1, rank);
    if (*axis < 0) *axis += rank + 1;
    return true;
}

static const ivyc_tensor *expand_dims(const ivyc_tensor *x, int axis) {
    if (!check_new_axis(&axis, x)) return NULL;
    struct dims order;
    list_axes(&order, rank_of(x), 0);
    insert_axis(&order, axis, -1);
    return with_axes(x, &order, 0);
}

ivyc_tensor *ivyc_expand_dims(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(expand_dims(x, axis), x);
}

static const ivyc_tensor *squeeze(const ivyc_tensor *x, ivyc_ints axes) {
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask)) return NULL;
    for (int axis = 0; axis < rank_of(x); axis++) {
        if (x->dims[axis] == 1 || !(mask >> axis & 1)) continue;
        if (axes.count >= 0)
            return FAIL_NULL(IVYC_ERROR_SHAPE, "axis %d of shape %s does not have length 1", axis,
                             SHAPE_TEXT(x));
        mask &= ~(1U << axis);
    }
    struct dims order;
    list_axes(&order, rank_of(x), mask);
    return with_axes(x, &order, 0);
}

ivyc_tensor *ivyc_squeeze(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(squeeze(x, axes), x);
}

static const ivyc_tensor *flip(const ivyc_tensor *x, ivyc_ints axes) {
    unsigned mask;
    if (!check_axes(axes, rank_of(x), &mask)) return NULL;
    struct index_map map;
    map_identity(&map, rank_of(x));
    for (int axis = 0; axis < rank_of(x); axis++) {
        if (!(mask >> axis & 1) || x->dims[axis] == 0) continue;
        map.start[axis] = x->dims[axis] - 1;
        map.step[axis] = -1;
    }
    return view_of(x, &map, shape_of(x));
}

ivyc_tensor *ivyc_flip(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(flip(x, axes), x);
}

ivyc_tensor *part_along(const ivyc_tensor *x, int axis, int64_t start, int64_t length) {
    if (!x) return NULL;
    struct index_map map;
    struct dims shape;
    map_identity(&map, rank_of(x));
    dims_set(&shape, shape_of(x));
    map.start[axis] = start;
    shape.values[axis] = length;
    return view_of(x, &map, as_ints(&shape));
}

ivyc_tensor *entry_along(const ivyc_tensor *x, int axis, int64_t index) {
    if (!x || !check_axis(&axis, rank_of(x))) return NULL;
    struct dims order;
    list_axes(&order, rank_of(x), 1U << axis);
    return with_axes(x, &order, index);
}

static ivyc_status unstack(const ivyc_tensor *x, int axis, ivyc_tensor **pieces, int count) {
    if (!check_operands(&x, 1) || !check_axis(&axis, rank_of(x))) return failure();
    if (count != x->dims[axis])
        return FAIL(IVYC_ERROR_SHAPE, "axis %d of shape %s gives %" PRId64 " pieces, not %d", axis,
                    SHAPE_TEXT(x), x->dims[axis], count);
    if (count > 0 && !pieces) return FAIL(IVYC_ERROR_ARGUMENT, "the list for the pieces is NULL");
    for (int i = 0; i < count; i++) pieces[i] = entry_along(x, axis, i);
    return IVYC_OK;
}

ivyc_status ivyc_unstack(const ivyc_tensor *x, int axis, ivyc_tensor **pieces, int count) {
    call_begin(__func__);
    return call_end_with_all(unstack(x, axis, pieces, count), pieces, count);
}

static ivyc_status split(const ivyc_tensor *x, ivyc_ints lengths, int axis, ivyc_tensor **pieces,
                         int count) {
    if (!check_operands(&x, 1) || !check_axis(&axis, rank_of(x)) ||
        !check_list(lengths, INT32_MAX, "the list of lengths"))
        return failure();
    if (count < 1 || !pieces)
        return FAIL(IVYC_ERROR_ARGUMENT, "there must be a place for at least one piece");
    int64_t total = x->dims[axis], left = total;
    if (lengths.count == 0 && total % count != 0)
        return FAIL(IVYC_ERROR_SHAPE, "axis %d of shape %s does not split evenly into %d", axis,
                    SHAPE_TEXT(x), count);
    for (int i = 0; i < lengths.count && left >= 0; i++)
        left = lengths.values[i] < 0 ? -1 : left - lengths.values[i];
    if (lengths.count > 0 && (lengths.count != count || left != 0))
        return FAIL(IVYC_ERROR_SHAPE, "lengths %s do not cut axis %d of shape %s into %d pieces",
                    TEXT(lengths), axis, SHAPE_TEXT(x), count);
    for (int64_t i = 0, start = 0; i < count; i++) {
        int64_t length = lengths.count > 0 ? lengths.values[i] : total / count;
        pieces[i] = part_along(x, axis, start, length);
        start += length;
    }
    return IVYC_OK;
}

ivyc_status ivyc_split(const ivyc_tensor *x, ivyc_ints lengths, int axis, ivyc_tensor **pieces,
                       int count) {
    call_begin(__func__);
    return call_end_with_all(split(x, lengths, axis, pieces, count), pieces, count);
}

static ivyc_status meshgrid(ivyc_tensor *const *xs, int count, ivyc_indexing indexing,
                            ivyc_tensor **grids) {
    if (!check_operand_list(xs, count, 1)) return failure();
    if (count > MAX_RANK)
        return FAIL(IVYC_ERROR_SHAPE, "rank %d is over the limit of %d", count, MAX_RANK);
    if ((unsigned)indexing > IVYC_IJ)
        return FAIL(IVYC_ERROR_ARGUMENT, "%d is neither IVYC_XY nor IVYC_IJ", (int)indexing);
    if (!grids) return FAIL(IVYC_ERROR_ARGUMENT, "the list for the grids is NULL");
    bool exchanged = indexing == IVYC_XY && count > 1;
    struct dims shape = {.count = count};
    for (int i = 0; i < count; i++)
        shape.values[exchanged && i < 2 ? 1 - i : i] = xs[i]->view.count;
    for (int i = 0; i < count; i++) {
        int axis = exchanged && i < 2 ? 1 - i : i;
        struct index_map map = {0};
        for (int other = 0; other < count; other++)
            map.source[other] = (int8_t)(other == axis ? 0 : -1);
        map.step[axis] = 1;
        grids[i] = view_of(flattened(xs[i]), &map, as_ints(&shape));
    }
    return IVYC_OK;
}

ivyc_status ivyc_meshgrid(ivyc_tensor *const *xs, int count, ivyc_indexing indexing,
                          ivyc_tensor **grids) {
    call_begin(__func__);
    return call_end_with_all(meshgrid(xs, count, indexing, grids), grids, count);
}
