/* Slices at an offset that is a tensor. Each is a gather or a scatter of neighbouring entries. */
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/scatter_into.h"
#include "core/functions/slices.h"
#include "core/functions/views.h"
#include "core/graph/variable.h"

#include <inttypes.h>

/* The offset is named here if it can be read at no cost. Otherwise the slot refuses an index. */
static bool check_known_offset(const ivyc_tensor *x, const ivyc_tensor *offset, int64_t length,
                               int axis) {
    if (!can_inspect(offset)) return true;
    if (!(offset = cast_to(offset, IVYC_INT64))) return false;
    int64_t given = *(const int64_t *)ivyc_view_data(&offset->view),
            first = given < 0 ? given + x->dims[axis] : given;
    return (first >= 0 && first <= x->dims[axis] - length) || length == 0 ||
           FAIL_FALSE(IVYC_ERROR_INDEX,
                      "offset %" PRId64 " is out of range for a length of %" PRId64
                      " along axis %d of shape %s",
                      given, length, axis, SHAPE_TEXT(x));
}

/* The indices [length, 1] of the slice's entries. */
static const ivyc_tensor *slice_indices(const ivyc_tensor *x, const ivyc_tensor *offset,
                                        int64_t length, int axis) {
    if (offset->view.count != 1)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "the offset has shape %s; it must have one element",
                         SHAPE_TEXT(offset));
    if (dtype_facts[dtype_of(offset)].kind != KIND_INTEGER)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the offset is %s; it must be an integer",
                         DTYPE_TEXT(offset));
    if (length < 0 || length > x->dims[axis])
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "a slice of length %" PRId64 " does not fit axis %d of shape %s", length,
                         axis, SHAPE_TEXT(x));
    if (!check_known_offset(x, offset, length, axis)) return NULL;
    const ivyc_tensor *first = reshaped(as_indices(offset, x->backend), IVYC_INTS(1, 1));
    if (!first) return NULL;
    if (length == 1) return first;
    /* Counting from the end is done here, so that a slice cannot run on round to the start. */
    const ivyc_tensor *whole = ivyc_scalar_int(x->dims[axis]);
    const ivyc_tensor *from_end =
        ivyc_logical_and(ivyc_less(first, ivyc_scalar_int(0)),
                         ivyc_greater_equal(first, ivyc_scalar_int(-x->dims[axis])));
    return ivyc_add(ivyc_where(from_end, ivyc_add(first, whole), first),
                    reshaped(iota(x->backend, length), IVYC_INTS(length, 1)));
}

static const ivyc_tensor *dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *offset,
                                        int64_t length, int axis) {
    return check_axis(&axis, rank_of(x))
               ? gather_at(x, slice_indices(x, offset, length, axis), axis)
               : NULL;
}

ivyc_tensor *ivyc_dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *offset, int64_t length,
                                int axis) {
    return TENSOR_CALL(dynamic_slice(x, offset, length, axis), x, offset);
}

struct update {
    const ivyc_tensor *value, *indices;
    int axis;
};

static bool read_update(struct update *update, const ivyc_tensor *x, const ivyc_tensor *value,
                        const ivyc_tensor *offset, int axis) {
    if (!check_axis(&axis, rank_of(x))) return false;
    int from_end = rank_of(x) - axis;
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[axis] = rank_of(value) < from_end ? 1 : length_of(value, -from_end);
    if (shape.values[axis] > x->dims[axis])
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "a value of shape %s does not fit axis %d of shape %s",
                          SHAPE_TEXT(value), axis, SHAPE_TEXT(x));
    update->axis = axis;
    return (update->indices = slice_indices(x, offset, shape.values[axis], axis)) &&
           (update->value = fit_to_part(value, x, as_ints(&shape)));
}

static const ivyc_tensor *set_dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *value,
                                            const ivyc_tensor *offset, int axis) {
    struct update update;
    return read_update(&update, x, value, offset, axis)
               ? scatter_into(x, update.value, update.indices, update.axis, IVYC_REPLACE)
               : NULL;
}

ivyc_tensor *ivyc_set_dynamic_slice(const ivyc_tensor *x, const ivyc_tensor *value,
                                    const ivyc_tensor *offset, int axis) {
    return TENSOR_CALL(set_dynamic_slice(x, value, offset, axis), x, value, offset);
}

static ivyc_status assign_dynamic_slice(ivyc_tensor *variable, const ivyc_tensor *value,
                                        const ivyc_tensor *offset, int axis) {
    struct update update;
    /* The new handles share any storage that they overlap, which forces a copy below. */
    if (!check_assignable(variable) || !read_update(&update, variable, value, offset, axis) ||
        !(value = without_gradient(update.value)) || !(offset = identity_of(update.indices)))
        return failure();
    if (this_thread.trace) {
        ivyc_tensor *whole =
            (ivyc_tensor *)scatter_into(variable, value, offset, update.axis, IVYC_REPLACE);
        return assign_all(&variable, &whole, 1);
    }
    if (!variable_unshare(variable)) return failure();
    variable_changed(variable);
    return write_at_indices(variable, value, offset,
                            &(ivyc_settings){.op = IVYC_REPLACE, .axis = update.axis});
}

ivyc_status ivyc_assign_dynamic_slice(ivyc_tensor *variable, const ivyc_tensor *value,
                                      const ivyc_tensor *offset, int axis) {
    return STATUS_CALL(assign_dynamic_slice(variable, value, offset, axis), variable, value,
                       offset);
}
