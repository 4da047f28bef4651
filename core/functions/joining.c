/* Tensors put together from others. */
#include "core/functions/operands.h"
#include "core/functions/views.h"

/* Overwrites the list. */
static const ivyc_tensor *concatenate(const ivyc_tensor **pieces, int count, int axis) {
    if (!promote(pieces, count, NEEDS_STORAGE)) return NULL;
    const ivyc_tensor *first = pieces[0];
    if (!check_axis(&axis, rank_of(first))) return NULL;
    struct dims shape;
    dims_set(&shape, shape_of(first));
    int64_t length = 0;
    int filled_pieces = 0;
    for (int i = 0; i < count; i++) {
        const ivyc_tensor *piece = pieces[i];
        if (rank_of(piece) == shape.count) shape.values[axis] = piece->dims[axis];
        if (!same_ints(shape_of(piece), as_ints(&shape)))
            return FAIL_NULL(IVYC_ERROR_SHAPE,
                             "shapes %s and %s, of tensors 0 and %d, differ off axis %d",
                             SHAPE_TEXT(first), SHAPE_TEXT(piece), i, axis);
        if (!checked_length(1, length, piece->dims[axis], &length)) return NULL;
        if (piece->view.count > 0) pieces[filled_pieces++] = piece;
    }
    shape.values[axis] = length;
    ivyc_settings settings = {.axis = axis, .inputs = filled_pieces};
    return apply_for(tensor_new(first->backend, dtype_of(first), as_ints(&shape)),
                     SLOT_OP(SLOT_CONCATENATE, &settings), pieces, filled_pieces);
}

static bool add_stacking_axis(const ivyc_tensor **pieces, int count, int axis) {
    for (int i = 1; i < count; i++)
        if (!same_ints(shape_of(pieces[i]), shape_of(pieces[0])))
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "shapes %s and %s, of tensors 0 and %d, differ",
                              SHAPE_TEXT(pieces[0]), SHAPE_TEXT(pieces[i]), i);
    if (!promote(pieces, count, NEEDS_STORAGE)) return false;
    for (int i = 0; i < count; i++)
        if (!(pieces[i] = ivyc_expand_dims(pieces[i], axis))) return false;
    return true;
}

static const ivyc_tensor *join(ivyc_tensor *const *xs, int count, int axis, bool stacking) {
    if (!check_operand_list(xs, count, 1)) return NULL;
    const ivyc_tensor **pieces = scratch_allocate((size_t)count * sizeof(ivyc_tensor *));
    if (!pieces) return NULL;
    for (int i = 0; i < count; i++) pieces[i] = xs[i];
    const ivyc_tensor *result = !stacking || add_stacking_axis(pieces, count, axis)
                                    ? concatenate(pieces, count, axis)
                                    : NULL;
    scratch_release(pieces);
    return result;
}

ivyc_tensor *ivyc_concatenate(ivyc_tensor *const *xs, int count, int axis) {
    return TENSOR_CALL0(join(xs, count, axis, false));
}

ivyc_tensor *ivyc_stack(ivyc_tensor *const *xs, int count, int axis) {
    return TENSOR_CALL0(join(xs, count, axis, true));
}

static const ivyc_tensor *pad(const ivyc_tensor *x, ivyc_ints widths, const ivyc_tensor *value) {
    if (!x || !value || !check_list(widths, 2 * MAX_RANK, "the list of widths")) return NULL;
    if (widths.count != 2 * rank_of(x))
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "widths %s are not a (before, after) pair for each axis of shape %s",
                         TEXT(widths), SHAPE_TEXT(x));
    struct index_map inside;
    struct dims shape = {.count = rank_of(x)};
    map_identity(&inside, rank_of(x));
    for (int axis = 0, at = 0; axis < rank_of(x); axis++, at += 2) {
        int64_t before = widths.values[at], after = widths.values[at + 1],
                *length = &shape.values[axis];
        if (before < 0 || after < 0)
            return FAIL_NULL(IVYC_ERROR_ARGUMENT, "widths %s include a negative one", TEXT(widths));
        if (!checked_length(1, before, x->dims[axis], length) ||
            !checked_length(1, *length, after, length))
            return NULL;
        inside.start[axis] = before;
    }
    return set_view(broadcast(conform(value, x), as_ints(&shape)), &inside, x);
}

ivyc_tensor *ivyc_constant_pad(const ivyc_tensor *x, ivyc_ints widths, const ivyc_tensor *value) {
    return TENSOR_CALL(pad(as_tensor(x), widths, value), x, value);
}

ivyc_tensor *ivyc_zero_pad(const ivyc_tensor *x, ivyc_ints widths) {
    return TENSOR_CALL(pad(as_tensor(x), widths, ivyc_scalar_int(0)), x);
}
