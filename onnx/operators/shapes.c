/* The operators that make tensors, or rearrange them without looking at their elements. */
#include "onnx/operators/operators.h"

#include <inttypes.h>
#include <math.h>

static ivyc_tensor *int64s(const int64_t *values, ivyc_ints shape) {
    return ivyc_array(values, (size_t)(shape.count ? shape.values[0] : 1) * sizeof *values, shape,
                      IVYC_INT64);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

/* A place along an axis, which may count from its end or lie beyond it. */
static int64_t place_within(int64_t place, int64_t length, int64_t least, int64_t most) {
    return clamp(place < 0 ? place + length : place, least, most);
}

OPERATOR(constant) {
    const Onnx__AttributeProto *given =
        c->node->proto->n_attribute == 1 ? c->node->proto->attribute[0] : NULL;
    if (!given) return REJECT("it must have one attribute");
    switch (given->type) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT: return int64s(&given->i, IVYC_RANK0);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
        return int64s(given->ints, IVYC_INTS((int64_t)given->n_ints));
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT:
        return ivyc_array(&given->f, sizeof given->f, IVYC_RANK0, IVYC_FLOAT32);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS:
        return ivyc_array(given->floats, given->n_floats * sizeof(float),
                          IVYC_INTS((int64_t)given->n_floats), IVYC_FLOAT32);
    default: return c->node->tensor;
    }
}

OPERATOR(constant_of_shape) {
    const ivyc_tensor *value = c->node->tensor ? ivyc_reshape(c->node->tensor, IVYC_RANK0)
                                               : ivyc_zeros(IVYC_RANK0, IVYC_FLOAT32);
    return ivyc_broadcast_to(value, ints_input(c, 0));
}

OPERATOR(range) {
    double start = number_input(c, 0, 0), limit = number_input(c, 1, 0),
           step = number_input(c, 2, 1);
    double span = limit - start;
    if (DTYPE(IN(0)) == IVYC_INT64 && fabs(span) < 0x1p62) {
        ivyc_ints first = ints_input(c, 0), end = ints_input(c, 1);
        if (first.count == 1 && end.count == 1) span = (double)(end.values[0] - first.values[0]);
    }
    double count = fmax(ceil(span / step), 0);
    if (!isfinite(count) || step == 0)
        return REJECT("it cannot count from %g to %g in steps of %g", start, limit, step);
    ivyc_dtype wide = is_float(DTYPE(IN(0))) ? IVYC_FLOAT64 : IVYC_INT64;
    ivyc_tensor *steps = ivyc_mul(ivyc_arange(0, count, 1, wide), ivyc_cast(IN(2), wide));
    return ivyc_cast(ivyc_add(steps, ivyc_cast(IN(0), wide)), DTYPE(IN(0)));
}

OPERATOR(eye_like) {
    ivyc_dtype dtype = dtype_for(int_attribute(c, "dtype", 0));
    if (RANK(IN(0)) != 2) return REJECT("its input must be a matrix");
    ivyc_tensor *above = ivyc_sub(positions(IN(0), 1), positions(IN(0), 0));
    return ivyc_cast(ivyc_equal(above, ivyc_scalar_int(int_attribute(c, "k", 0))),
                     dtype ? dtype : DTYPE(IN(0)));
}

OPERATOR(shape) {
    ivyc_ints all = ivyc_shape(IN(0));
    int64_t start = place_within(int_attribute(c, "start", 0), all.count, 0, all.count),
            end = place_within(int_attribute(c, "end", all.count), all.count, start, all.count);
    return int64s(all.values + start, IVYC_INTS(end - start));
}

OPERATOR(size) { return int64s((int64_t[]){ivyc_size(IN(0))}, IVYC_RANK0); }

OPERATOR(reshape) {
    ivyc_ints given = ints_input(c, 1);
    struct list lengths = {0};
    for (int axis = 0; axis < given.count; axis++) {
        bool copies = given.values[axis] == 0 && !int_attribute(c, "allowzero", 0);
        if (copies && axis >= RANK(IN(0)))
            return REJECT("a 0 at axis %d has no length to copy", axis);
        list_add(&lengths, copies ? ivyc_dim(IN(0), axis) : given.values[axis]);
    }
    return ivyc_reshape(IN(0), as_ints(&lengths));
}

OPERATOR(flatten) {
    ivyc_ints all = ivyc_shape(IN(0));
    int64_t given = int_attribute(c, "axis", 1), lengths[2] = {1, 1};
    int cut = given == all.count ? all.count : checked_axis(c, given, all.count);
    for (int axis = 0; axis < all.count; axis++) lengths[axis >= cut] *= all.values[axis];
    return ivyc_reshape(IN(0), (ivyc_ints){lengths, 2});
}

/* A plan sees through a reshape more easily than through ivyc_squeeze's view. */
OPERATOR(squeeze) {
    ivyc_ints axes = ints_setting(c, "axes", 1);
    return ivyc_reshape(IN(0),
                        ivyc_shape(ivyc_squeeze(IN(0), axes.count > 0 ? axes : IVYC_ALL_AXES)));
}

OPERATOR(unsqueeze) {
    ivyc_ints axes = ints_setting(c, "axes", 1);
    int rank = RANK(IN(0)) + axes.count;
    if (rank > MOST_AXES) return REJECT("its result would have more than %d axes", MOST_AXES);
    unsigned added = 0;
    for (int i = 0; i < axes.count; i++) added |= BIT(checked_axis(c, axes.values[i], rank));
    if (__builtin_popcount(added) != axes.count) return REJECT("an axis is listed twice");
    struct list lengths = {0};
    for (int axis = 0, next = 0; axis < rank; axis++)
        list_add(&lengths, has_bit(added, axis) ? 1 : ivyc_dim(IN(0), next++));
    return ivyc_reshape(IN(0), as_ints(&lengths));
}

OPERATOR(transpose) {
    ivyc_ints order = ints_attribute(c, "perm");
    return ivyc_transpose(IN(0), order.count > 0 ? order : IVYC_ALL_AXES);
}

OPERATOR(expand) {
    ivyc_ints given = ints_input(c, 1), own = ivyc_shape(IN(0));
    struct list lengths = {0};
    for (int back = given.count > own.count ? given.count : own.count; back > 0; back--) {
        int64_t wanted = back <= given.count ? given.values[given.count - back] : 1;
        list_add(&lengths,
                 wanted == 1 && back <= own.count ? own.values[own.count - back] : wanted);
    }
    return ivyc_broadcast_to(IN(0), as_ints(&lengths));
}

OPERATOR(tile) {
    ivyc_ints counts = ints_input(c, 1);
    return counts.count == RANK(IN(0)) ? ivyc_tile(IN(0), counts)
                                       : REJECT("it needs a count for each axis");
}

OPERATOR(concatenate) {
    ivyc_tensor **pieces = call_memory(c, c->num_inputs, sizeof(ivyc_tensor *));
    for (int i = 0; pieces && i < c->num_inputs; i++) pieces[i] = IN(i);
    return pieces
               ? ivyc_concatenate(pieces, c->num_inputs, axis_for(c, int_attribute(c, "axis", 0)))
               : NULL;
}

/* With no lengths, the last piece may be shorter than the others. */
OPERATOR(split) {
    int axis = axis_for(c, int_attribute(c, "axis", 0)), count = c->num_outputs;
    ivyc_ints lengths = ints_setting(c, "split", 1);
    int64_t whole = ivyc_dim(IN(0), axis), each = (whole + count - 1) / count;
    int64_t *even = call_memory(c, count, sizeof *even);
    ivyc_tensor **pieces = call_memory(c, count, sizeof(ivyc_tensor *));
    if (!even || !pieces) return NULL;
    if (int_attribute(c, "num_outputs", count) != count)
        return REJECT("num_outputs is not its number of outputs");
    for (int i = 0; i < count; i++) even[i] = clamp(whole - i * each, 0, each);
    if (ivyc_split(IN(0), lengths.count > 0 ? lengths : (ivyc_ints){even, count}, axis, pieces,
                   count) != IVYC_OK)
        return NULL;
    for (int o = 0; o < count; o++) c->out[o].tensor = pieces[o];
    return pieces[0];
}

OPERATOR(slice) {
    ivyc_ints starts = ints_setting(c, "starts", 1), ends = ints_setting(c, "ends", 2),
              axes = ints_setting(c, "axes", 3), steps = ints_input(c, 4);
    if (starts.count > MOST_AXES || ends.count != starts.count ||
        (axes.count && axes.count != starts.count) || (steps.count && steps.count != starts.count))
        return REJECT("its starts, ends, axes and steps differ in length");
    ivyc_tensor *x = IN(0);
    for (int i = 0; i < starts.count && x; i++) {
        int axis = axis_for(c, axes.count ? axes.values[i] : i);
        int64_t length = ivyc_dim(x, axis),
                step = clamp(steps.count ? steps.values[i] : 1, -length - 1, length + 1),
                last = length - (step < 0), start = place_within(starts.values[i], length, 0, last),
                end = place_within(ends.values[i], length, -(step < 0), last);
        x = slice_axis(x, axis, start, end < 0 ? -length - 1 : end, step);
    }
    return x;
}

OPERATOR(pad) {
    ivyc_ints pads = ints_setting(c, "pads", 1), axes = ints_input(c, 3);
    int rank = RANK(IN(0)), count = axes.count ? axes.count : rank;
    if (pads.count != 2 * count) return REJECT("it has %d pads for %d axes", pads.count, count);
    int64_t added[MOST_AXES][2] = {0}, cropped[MOST_AXES][2] = {0};
    for (int i = 0; i < pads.count; i++)
        (pads.values[i] < 0
             ? cropped
             : added)[axis_for(c, axes.count ? axes.values[i % count] : i % count)][i / count] =
            pads.values[i];
    const ivyc_tensor *value = has_input(c, 2) ? ivyc_reshape(IN(2), IVYC_RANK0)
                                               : ivyc_scalar(float_attribute(c, "value", 0));
    if (is_mode(c, "mode", "constant"))
        return pad_or_crop(pad_or_crop(IN(0), &added[0][0], ivyc_cast(value, DTYPE(IN(0)))),
                           &cropped[0][0], value);
    return ivyc_pad(pad_or_crop(IN(0), &cropped[0][0], value), (ivyc_ints){&added[0][0], 2 * rank},
                    is_mode(c, "mode", "reflect") ? IVYC_REFLECT
                    : is_mode(c, "mode", "edge")  ? IVYC_EDGE
                                                  : IVYC_WRAP);
}

OPERATOR(triangle) {
    ivyc_ints k = ints_input(c, 1);
    return (int_attribute(c, "upper", 1) ? ivyc_triu : ivyc_tril)(IN(0),
                                                                  k.count > 0 ? k.values[0] : 0);
}

static int64_t block_size(struct call *c) {
    int64_t size = int_attribute(c, "blocksize", 0);
    if (RANK(IN(0)) == 4 && size >= 1 && size <= INT16_MAX && ivyc_size(IN(0)) > 0) return size;
    REJECT("its input must have four axes and some elements, and its blocksize be from 1 to %d",
           INT16_MAX);
    return 0;
}

OPERATOR(depth_to_space) {
    int64_t b = block_size(c);
    if (b == 0) return NULL;
    const int64_t *n = ivyc_shape(IN(0)).values;
    bool is_depth_last = is_mode(c, "mode", "DCR");
    ivyc_tensor *x = ivyc_reshape(IN(0), is_depth_last ? IVYC_INTS(n[0], b, b, -1, n[2], n[3])
                                                       : IVYC_INTS(n[0], -1, b, b, n[2], n[3]));
    x = ivyc_transpose(x,
                       is_depth_last ? IVYC_INTS(0, 3, 4, 1, 5, 2) : IVYC_INTS(0, 1, 4, 2, 5, 3));
    return x ? ivyc_reshape(x, IVYC_INTS(n[0], -1, n[2] * b, n[3] * b)) : NULL;
}

OPERATOR(space_to_depth) {
    int64_t b = block_size(c);
    if (b == 0) return NULL;
    const int64_t *n = ivyc_shape(IN(0)).values;
    ivyc_tensor *x = ivyc_reshape(IN(0), IVYC_INTS(n[0], n[1], n[2] / b, b, n[3] / b, b));
    x = ivyc_transpose(x, is_mode(c, "mode", "DCR") ? IVYC_INTS(0, 3, 5, 1, 2, 4)
                                                    : IVYC_INTS(0, 1, 3, 5, 2, 4));
    return ivyc_reshape(x, IVYC_INTS(n[0], -1, n[2] / b, n[3] / b));
}

/* clang-format off */
const struct operator_record shape_operators[] = {
    {"Constant", constant, {0, 0},
     .attributes = "value:t value_int:i value_ints:I value_float:f value_floats:F"},
    {"ConstantOfShape", constant_of_shape, {1, 1}, .settings = BIT(0), .attributes = "value:t"},
    {"Range", range, {3, 3}, .settings = BIT(0) | BIT(1) | BIT(2), .attributes = "stash_type:i"},
    {"EyeLike", eye_like, {1, 1}, .only_sees = BIT(0), .attributes = "dtype:T k:i"},
    {"Shape", shape, {1, 1}, .only_sees = BIT(0), .attributes = "start:i end:i"},
    {"Size", size, {1, 1}, .only_sees = BIT(0)},
    {"Reshape", reshape, {2, 2}, .settings = BIT(1), .attributes = "allowzero:i"},
    {"Flatten", flatten, {1, 1}, .attributes = "axis:i"},
    {"Squeeze", squeeze, {1, 2}, .settings = BIT(1), .attributes = "axes:I"},
    {"Unsqueeze", unsqueeze, {1, 2}, .settings = BIT(1), .attributes = "axes:I"},
    {"Transpose", transpose, {1, 1}, .attributes = "perm:I"},
    {"Expand", expand, {2, 2}, .settings = BIT(1)},
    {"Tile", tile, {2, 2}, .settings = BIT(1)},
    {"Concat", concatenate, {1, MOST_OPERANDS}, .flags = ANY_LAYOUT, .attributes = "axis:i!"},
    {"Split", split, {1, 2}, MOST_OPERANDS, ANY_LAYOUT, .settings = BIT(1),
     .attributes = "axis:i split:I num_outputs:i"},
    {"Slice", slice, {1, 5}, .flags = ANY_LAYOUT, .settings = ~BIT(0),
     .attributes = "starts:I ends:I axes:I"},
    {"Pad", pad, {1, 4}, .flags = ANY_LAYOUT, .settings = BIT(1) | BIT(3), .constants = BIT(2),
     .attributes = "mode:s=constant|reflect|edge|wrap pads:I value:f"},
    {"Trilu", triangle, {1, 2}, .flags = ARITHMETIC | NARROW, .settings = BIT(1),
     .attributes = "upper:i"},
    {"DepthToSpace", depth_to_space, {1, 1}, .attributes = "blocksize:i! mode:s=DCR|CRD"},
    {"SpaceToDepth", space_to_depth, {1, 1}, .attributes = "blocksize:i! mode:s=DCR|CRD"},
    {0},
};
/* clang-format on */
