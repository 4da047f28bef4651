/* Padding, with a constant or with a tensor's own entries. */
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <stddef.h>

/* Writes each element once, where set_view would first fill the whole. */
static const ivyc_tensor *pad_in_slabs(const ivyc_tensor *background, const ivyc_tensor *x,
                                       const struct index_map *inside) {
    ivyc_tensor *result = tensor_like(background);
    if (!result || !tensor_allocate(result)) return NULL;
    struct index_map slab;
    map_identity(&slab, rank_of(x));
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t start = inside->start[axis], end = start + x->dims[axis];
        const int64_t starts[] = {0, end}, lengths[] = {start, result->dims[axis] - end};
        for (int side = 0; side < 2; side++) {
            const ivyc_tensor *border = part_along(background, axis, starts[side], lengths[side]);
            slab.start[axis] = starts[side];
            if (!border || write_through_map(result, &slab, border) != IVYC_OK) return NULL;
        }
        slab.start[axis] = start;
        background = part_along(background, axis, start, x->dims[axis]);
    }
    return write_through_map(result, inside, x) == IVYC_OK ? result : NULL;
}

static COMPOSITION(compose_pad) {
    out[0] = is_recording() ? set_view(in[0], op->parameters, in[1])
                            : pad_in_slabs(in[0], in[1], op->parameters);
}

/* As one node, it is still done in slabs when it is replayed. */
static const struct primitive pad_primitive = {.name = "pad", .compose = compose_pad};

/* Sets the padded shape, and where x lies in it. */
static bool read_widths(const ivyc_tensor *x, ivyc_ints widths, struct dims *shape,
                        struct index_map *inside) {
    if (!x || !check_list(widths, 2 * MAX_RANK, "the list of widths")) return false;
    if (widths.count != 2 * rank_of(x))
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "widths %s are not a (before, after) pair for each axis of shape %s",
                          TEXT(widths), SHAPE_TEXT(x));
    shape->count = rank_of(x);
    map_identity(inside, rank_of(x));
    for (int axis = 0, at = 0; axis < rank_of(x); axis++, at += 2) {
        int64_t before = widths.values[at], after = widths.values[at + 1],
                *length = &shape->values[axis];
        if (before < 0 || after < 0)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "widths %s include a negative one",
                              TEXT(widths));
        if (!checked_length(1, before, x->dims[axis], length) ||
            !checked_length(1, *length, after, length))
            return false;
        inside->start[axis] = before;
    }
    return true;
}

static const ivyc_tensor *pad(const ivyc_tensor *x, ivyc_ints widths, const ivyc_tensor *value) {
    struct index_map inside;
    struct dims shape;
    if (!value || !read_widths(x, widths, &shape, &inside)) return NULL;
    enum { WORTH_SLABS = 1 << 14 };
    const ivyc_tensor *background = broadcast(conform(value, x), as_ints(&shape));
    return x->view.count >= WORTH_SLABS
               ? APPLY(tensor_like(background), OP(&pad_primitive, &inside), background, x)
               : set_view(background, &inside, x);
}

ivyc_tensor *ivyc_constant_pad(const ivyc_tensor *x, ivyc_ints widths, const ivyc_tensor *value) {
    return TENSOR_CALL(pad(as_tensor(x), widths, value), x, value);
}

ivyc_tensor *ivyc_zero_pad(const ivyc_tensor *x, ivyc_ints widths) {
    return TENSOR_CALL(pad(as_tensor(x), widths, ivyc_scalar_int(0)), x);
}

/* The border at one end of an axis, as a view. It is narrower than the axis. */
static const ivyc_tensor *border(const ivyc_tensor *x, int axis, int64_t width, bool is_after,
                                 ivyc_pad_mode mode) {
    int64_t n = x->dims[axis];
    const int64_t starts[][2] = {
        [IVYC_REFLECT] = {width, n - 2}, [IVYC_EDGE] = {0, n - 1}, [IVYC_WRAP] = {n - width, 0}};
    struct index_map map;
    struct dims shape;
    map_identity(&map, rank_of(x));
    dims_set(&shape, shape_of(x));
    shape.values[axis] = width;
    if (width > 0) map.start[axis] = starts[mode][is_after];
    if (mode == IVYC_REFLECT) map.step[axis] = -1;
    if (mode == IVYC_EDGE) map.step[axis] = 0, map.source[axis] = -1;
    return view_of(x, &map, as_ints(&shape));
}

/* Borders of any width go round the axis as often as they need. */
static const ivyc_tensor *pad_by_indices(const ivyc_tensor *x, int axis, int64_t before,
                                         int64_t length, ivyc_pad_mode mode) {
    int64_t n = x->dims[axis], period = mode == IVYC_WRAP ? n : 2 * n - 2;
    const ivyc_tensor *places = ivyc_floormod(
        ivyc_sub(iota(x->backend, length), ivyc_scalar_int(before)), ivyc_scalar_int(period));
    if (mode == IVYC_REFLECT)
        places = ivyc_minimum(places, ivyc_sub(ivyc_scalar_int(period), places));
    return take(x, places, axis);
}

/* Writes each element once. An axis's borders are copied from the part that is already written. */
static const ivyc_tensor *pad_in_place(const ivyc_tensor *x, const struct dims *shape,
                                       struct index_map map, ivyc_pad_mode mode) {
    ivyc_tensor *result = tensor_new(x->backend, dtype_of(x), as_ints(shape));
    if (!result || !tensor_allocate(result) || write_through_map(result, &map, x) != IVYC_OK)
        return NULL;
    struct dims written;
    dims_set(&written, shape_of(x));
    for (int axis = shape->count - 1; axis >= 0; axis--) {
        const ivyc_tensor *middle = view_of(result, &map, as_ints(&written));
        int64_t before = map.start[axis], end = before + x->dims[axis];
        for (int is_after = 1; is_after >= 0; is_after--) {
            int64_t width = is_after ? shape->values[axis] - end : before;
            const ivyc_tensor *side = middle ? border(middle, axis, width, is_after, mode) : NULL;
            map.start[axis] = is_after ? end : 0;
            if (!side || (width > 0 && write_through_map(result, &map, side) != IVYC_OK))
                return NULL;
        }
        written.values[axis] = shape->values[axis];
    }
    return result;
}

static bool is_narrow(const ivyc_tensor *x, ivyc_ints widths, int axis) {
    const int64_t *pair = widths.values + 2 * (ptrdiff_t)axis;
    return pair[0] < x->dims[axis] && pair[1] < x->dims[axis];
}

static const ivyc_tensor *pad_from_itself(const ivyc_tensor *x, ivyc_ints widths,
                                          ivyc_pad_mode mode) {
    struct index_map inside;
    struct dims shape;
    if ((unsigned)mode > IVYC_WRAP)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%d is not a way to pad", (int)mode);
    if (!read_widths(x, widths, &shape, &inside) || !check_shape(as_ints(&shape))) return NULL;
    bool all_narrow = true;
    for (int axis = 0; axis < shape.count; axis++) {
        if (x->dims[axis] == 0 && shape.values[axis] > 0)
            return FAIL_NULL(IVYC_ERROR_SHAPE, "axis %d of shape %s has no entry to pad with", axis,
                             SHAPE_TEXT(x));
        all_narrow &= is_narrow(x, widths, axis);
    }
    if (all_narrow && !is_recording() && !device_of(x->backend))
        return pad_in_place(x, &shape, inside, mode);
    for (int axis = shape.count - 1; axis >= 0 && x; axis--) {
        int64_t n = x->dims[axis], before = inside.start[axis],
                after = shape.values[axis] - n - before;
        ivyc_pad_mode own = n == 1 ? IVYC_EDGE : mode;
        if (before + after == 0) continue;
        if (own != IVYC_EDGE && !is_narrow(x, widths, axis))
            x = pad_by_indices(x, axis, before, shape.values[axis], own);
        else
            x = ivyc_concatenate((ivyc_tensor *const *)TENSORS(border(x, axis, before, false, own),
                                                               x,
                                                               border(x, axis, after, true, own)),
                                 3, axis);
    }
    return x;
}

ivyc_tensor *ivyc_pad(const ivyc_tensor *x, ivyc_ints widths, ivyc_pad_mode mode) {
    return TENSOR_CALL(pad_from_itself(as_tensor(x), widths, mode), x);
}
