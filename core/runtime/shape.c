#include "core/runtime/shape.h"

#include "core/runtime/error.h"

#include <inttypes.h>
#include <stdio.h>

struct ints_text ints_text(ivyc_ints ints) {
    struct ints_text result = {"("};
    size_t used = 1;
    for (int i = 0; i < ints.count && used + 32 < sizeof result.text; i++)
        used +=
            (size_t)snprintf(result.text + used, 32, "%s%" PRId64, i ? ", " : "", ints.values[i]);
    result.text[used] = ')';
    return result;
}

bool check_list(ivyc_ints list, int most, const char *what) {
    if (list.count == -2 && this_thread.status != IVYC_OK) return false; /* ivyc_shape failed */
    if (list.count < 0)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s has a count of %d", what, list.count);
    if (list.count > most)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "%s has %d entries, over the limit of %d", what,
                          list.count, most);
    if (list.count > 0 && !list.values)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s has NULL values", what);
    return true;
}

bool check_shape(ivyc_ints shape) {
    if (shape.count > MAX_RANK)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "rank %d is over the limit of %d", shape.count,
                          MAX_RANK);
    if (!check_list(shape, MAX_RANK, "the shape")) return false;
    int64_t bytes = sizeof(double);
    for (int i = 0; i < shape.count; i++) {
        if (shape.values[i] < 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "shape %s has a negative length", TEXT(shape));
        if (shape.values[i] > 0 && __builtin_mul_overflow(bytes, shape.values[i], &bytes))
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "the size of shape %s overflows", TEXT(shape));
    }
    return true;
}

static bool axis_in_range(int64_t axis, int rank) {
    return (axis >= -rank && axis < rank) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "axis %" PRId64 " is out of range for rank %d", axis, rank);
}

bool check_axis(int *axis, int rank) {
    if (!axis_in_range(*axis, rank)) return false;
    if (*axis < 0) *axis += rank;
    return true;
}

bool check_axes(ivyc_ints axes, int rank, unsigned *mask) {
    *mask = axes.count == -1 ? (1U << rank) - 1 : 0;
    if (axes.count == -1) return true;
    if (!check_list(axes, MAX_RANK, "the list of axes")) return false;
    for (int i = 0; i < axes.count; i++) {
        if (!axis_in_range(axes.values[i], rank)) return false;
        int axis = (int)(axes.values[i] < 0 ? axes.values[i] + rank : axes.values[i]);
        if (*mask >> axis & 1)
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "axis %d is repeated in %s", axis, TEXT(axes));
        *mask |= 1U << axis;
    }
    return true;
}

bool broadcast_with(struct dims *shape, ivyc_ints other) {
    int rank = shape->count > other.count ? shape->count : other.count;
    for (int back = 1; back <= shape->count && back <= other.count; back++) {
        int64_t ours = shape->values[shape->count - back],
                theirs = other.values[other.count - back];
        if (ours != theirs && ours != 1 && theirs != 1)
            return FAIL_FALSE(IVYC_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                              TEXT(as_ints(shape)), TEXT(other));
    }
    for (int back = 1; back <= rank; back++) {
        int64_t ours = back <= shape->count ? shape->values[shape->count - back] : 1;
        shape->values[rank - back] =
            ours == 1 && back <= other.count ? other.values[other.count - back] : ours;
    }
    shape->count = rank;
    return true;
}

bool checked_length(int64_t a, int64_t b, int64_t c, int64_t *result) {
    if (__builtin_mul_overflow(a, b, result) || __builtin_add_overflow(*result, c, result))
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "a length of %" PRId64 " * %" PRId64 " + %" PRId64 " overflows", a, b, c);
    return true;
}
