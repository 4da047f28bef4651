/* Tensors put together from others. */
#include "core/functions/batching.h"
#include "core/functions/host.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

static bool concatenate_gradient(const struct backward_step *step) {
    int axis = step_settings(step)->axis;
    int64_t start = 0;
    for (int i = 0; i < step->node->num_inputs; i++) {
        int64_t length = length_of(input_of(step, i), axis);
        if (!GIVE(step, i, part_along(step->cotangents[0], axis, start, length))) return false;
        start += length;
    }
    return true;
}

static const struct primitive concatenate_primitive = {.name = "concatenate",
                                                       .slot = SLOT_CONCATENATE,
                                                       .fusion = FUSE_CONCATENATE,
                                                       .gradient = concatenate_gradient,
                                                       .is_linear = true,
                                                       .batch = batch_along_axis};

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
                     OP(&concatenate_primitive, &settings), pieces, filled_pieces);
}

/* Overwrites the list. */
static const ivyc_tensor *stack(const ivyc_tensor **pieces, int count, int axis) {
    for (int i = 1; i < count; i++)
        if (!same_ints(shape_of(pieces[i]), shape_of(pieces[0])))
            return FAIL_NULL(IVYC_ERROR_SHAPE, "shapes %s and %s, of tensors 0 and %d, differ",
                             SHAPE_TEXT(pieces[0]), SHAPE_TEXT(pieces[i]), i);
    int rank = rank_of(pieces[0]);
    if (!promote(pieces, count, NEEDS_STORAGE) || !check_new_axis(&axis, pieces[0])) return NULL;
    /* Joining along the next axis and then splitting it saves a handle for each piece. */
    if (axis < rank && !this_thread.trace) {
        struct dims shape;
        dims_set(&shape, ints_part(shape_of(pieces[0]), 0, axis));
        dims_add(&shape, count);
        dims_extend(&shape, ints_part(shape_of(pieces[0]), axis, rank));
        return check_shape(as_ints(&shape))
                   ? reshaped(concatenate(pieces, count, axis), as_ints(&shape))
                   : NULL;
    }
    for (int i = 0; i < count; i++)
        if (!(pieces[i] = ivyc_expand_dims(pieces[i], axis))) return NULL;
    return concatenate(pieces, count, axis);
}

/* Gives each scalar the shape of the first tensor, with a length of 1 on the axis of a
 * concatenation.
 */
static bool spread_scalars(ivyc_tensor *const *given, const ivyc_tensor **pieces, int count,
                           int axis, bool stacking) {
    int first = 0, scalars = 0;
    for (int i = 0; i < count; i++) scalars += is_scalar(pieces[i]);
    while (first < count - 1 && is_scalar(pieces[first])) first++;
    struct dims shape;
    dims_set(&shape, shape_of(pieces[first]));
    if (scalars == 0 || (stacking && shape.count == 0)) return true;
    if (scalars == count) dims_add(&shape, 1);
    if (!stacking && !check_axis(&axis, shape.count)) return false;
    if (!stacking) shape.values[axis] = 1;
    /* A type for storage has no promotion, so a scalar is cast to it. */
    for (int i = 0; i < count && !has_arithmetic(dtype_of(given[first])); i++)
        if (is_scalar(given[i])) pieces[i] = conform(given[i], given[first]);
    bool going = promote(pieces, count, NEEDS_STORAGE);
    for (int i = 0; i < count && going; i++)
        going = !is_scalar(given[i]) || (pieces[i] = broadcast(pieces[i], as_ints(&shape)));
    return going;
}

static const ivyc_tensor *join(ivyc_tensor *const *xs, int count, int axis, bool stacking) {
    if (!check_operand_list(xs, count, 1)) return NULL;
    const ivyc_tensor **pieces = scratch_allocate((size_t)count * sizeof(ivyc_tensor *));
    if (!pieces) return NULL;
    for (int i = 0; i < count; i++) pieces[i] = xs[i];
    const ivyc_tensor *result = spread_scalars(xs, pieces, count, axis, stacking)
                                    ? (stacking ? stack : concatenate)(pieces, count, axis)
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

static const ivyc_tensor *roll_along(const ivyc_tensor *x, int64_t shift, int axis) {
    if (!x || x->view.count == 0) return x;
    int64_t length = x->dims[axis], moved = (shift % length + length) % length;
    const ivyc_tensor *pieces[] = {part_along(x, axis, length - moved, moved),
                                   part_along(x, axis, 0, length - moved)};
    return moved == 0 ? x : concatenate(pieces, 2, axis);
}

static const ivyc_tensor *roll(const ivyc_tensor *x, ivyc_ints shifts, ivyc_ints axes) {
    bool flat = axes.count == -1;
    if (!x || !check_list(shifts, MAX_RANK, "the list of shifts") ||
        (!flat && !check_list(axes, MAX_RANK, "the list of axes")))
        return NULL;
    if (shifts.count != 1 && shifts.count != axes.count)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "shifts %s need one value, or one for each axis listed", TEXT(shifts));
    if (flat) return reshaped(roll_along(flattened(x), shifts.values[0], 0), shape_of(x));
    for (int i = 0; i < axes.count && x; i++) {
        unsigned mask;
        if (!check_axes(ints_part(axes, i, i + 1), rank_of(x), &mask)) return NULL;
        x = roll_along(x, shifts.values[shifts.count > 1 ? i : 0], __builtin_ctz(mask));
    }
    return x;
}

ivyc_tensor *ivyc_roll(const ivyc_tensor *x, ivyc_ints shifts, ivyc_ints axes) {
    return TENSOR_CALL(roll(as_tensor(x), shifts, axes), x);
}

/* Repeats one axis whole, or entry by entry. The axes around it are merged, to keep the rank low.
 */
static const ivyc_tensor *multiply_axis(const ivyc_tensor *x, int axis, int64_t times, bool whole) {
    if (!x || times == 1) return x;
    struct dims shape;
    dims_set(&shape, shape_of(x));
    if (!checked_length(x->dims[axis], times, 0, &shape.values[axis]) ||
        !check_shape(as_ints(&shape)))
        return NULL;
    int cut = whole ? axis : axis + 1;
    int64_t before = ints_product(ints_part(shape_of(x), 0, cut)),
            after = ints_product(ints_part(shape_of(x), cut, rank_of(x)));
    x = broadcast(reshaped(x, IVYC_INTS(before, 1, after)), IVYC_INTS(before, times, after));
    return x ? reshaped(copy_as(x, dtype_of(x)), as_ints(&shape)) : NULL;
}

static bool check_times(ivyc_ints times, int most) {
    if (!check_list(times, most, "the list of counts")) return false;
    for (int i = 0; i < times.count; i++)
        if (times.values[i] < 0)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "counts %s include a negative one", TEXT(times));
    return true;
}

static const ivyc_tensor *tile(const ivyc_tensor *x, ivyc_ints times) {
    if (!check_times(times, MAX_RANK)) return NULL;
    while (x && rank_of(x) < times.count) x = ivyc_expand_dims(x, 0);
    for (int back = 1; back <= times.count && x; back++)
        x = multiply_axis(x, rank_of(x) - back, times.values[times.count - back], true);
    return x;
}

ivyc_tensor *ivyc_tile(const ivyc_tensor *x, ivyc_ints times) {
    return TENSOR_CALL(tile(as_tensor(x), times), x);
}

static const ivyc_tensor *repeat(const ivyc_tensor *x, ivyc_ints times, int axis) {
    if (x && rank_of(x) == 0) x = flattened(x);
    if (!x || !check_axis(&axis, rank_of(x)) || !check_times(times, INT32_MAX)) return NULL;
    if (times.count == 1) return multiply_axis(x, axis, times.values[0], false);
    if (times.count != x->dims[axis])
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "counts %s need one value, or one for each entry of axis %d of shape %s",
                         TEXT(times), axis, SHAPE_TEXT(x));
    int64_t total = 0;
    for (int i = 0; i < times.count; i++)
        if (!checked_length(1, total, times.values[i], &total)) return NULL;
    int64_t *sources =
        check_shape(IVYC_INTS(total)) ? scratch_allocate((size_t)total * sizeof *sources) : NULL;
    if (!sources) return NULL;
    for (int64_t i = 0, at = 0; i < times.count; i++)
        for (int64_t left = times.values[i]; left > 0; left--) sources[at++] = i;
    const ivyc_tensor *indices = from_host(x->backend, IVYC_INT64, IVYC_INTS(total), sources);
    scratch_release(sources);
    return take(x, indices, axis);
}

ivyc_tensor *ivyc_repeat(const ivyc_tensor *x, ivyc_ints times, int axis) {
    return TENSOR_CALL(repeat(as_tensor(x), times, axis), x);
}
