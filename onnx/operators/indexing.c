/* Gathers and scatters. */
#include "onnx/operators/operators.h"

OPERATOR(gather) { return ivyc_gather(IN(0), IN(1), axis_for(c, int_attribute(c, "axis", 0))); }

/* On the other axes, the indices may be shorter than the data. */
OPERATOR(gather_elements) {
    int axis = axis_for(c, int_attribute(c, "axis", 0));
    ivyc_tensor *x = IN(0);
    if (RANK(IN(1)) != RANK(x)) return REJECT("its data and indices differ in rank");
    for (int other = 0; other < RANK(IN(0)); other++) {
        if (other == axis) continue;
        if (ivyc_dim(IN(1), other) > ivyc_dim(IN(0), other))
            return REJECT("its indices are longer than its data on axis %d", other);
        x = slice_axis(x, other, 0, ivyc_dim(IN(1), other), 1);
    }
    return ivyc_take_along_axis(x, IN(1), axis);
}

/* Each element's own index along an axis, in x's shape. */
static ivyc_tensor *coordinate(const ivyc_tensor *x, int axis) {
    return ivyc_broadcast_to(positions(x, axis), ivyc_shape(x));
}

OPERATOR(gather_nd) {
    int batch = checked_axis(c, int_attribute(c, "batch_dims", 0), RANK(IN(1)));
    if (c->status != IVYC_OK) return NULL;
    ivyc_tensor *columns[MOST_AXES], *first = slice_axis(IN(1), RANK(IN(1)) - 1, 0, 1, 1);
    for (int axis = 0; axis < batch; axis++) columns[axis] = coordinate(first, axis);
    columns[batch] = IN(1);
    return ivyc_gather_nd(IN(0), ivyc_concatenate(columns, batch + 1, -1));
}

static ivyc_tensor *scatter(struct call *c, const ivyc_tensor *coordinates) {
    ivyc_combine how = is_mode(c, "reduction", "none")  ? IVYC_REPLACE
                       : is_mode(c, "reduction", "add") ? IVYC_SUM
                       : is_mode(c, "reduction", "min") ? IVYC_MIN
                                                        : IVYC_MAX;
    return ivyc_scatter_into(IN(0), coordinates, IN(2), how);
}

OPERATOR(scatter_nd) { return scatter(c, IN(1)); }

OPERATOR(scatter_elements) {
    int axis = axis_for(c, int_attribute(c, "axis", 0)), rank = RANK(IN(0));
    if (RANK(IN(1)) != rank) return REJECT("its data and indices differ in rank");
    ivyc_tensor *columns[MOST_AXES];
    for (int i = 0; i < rank; i++) columns[i] = i == axis ? IN(1) : coordinate(IN(1), i);
    return scatter(c, ivyc_stack(columns, rank, -1));
}

/* An index out of range gives no hot element. */
OPERATOR(one_hot) {
    double depth = number_input(c, 1, 0);
    int axis = checked_axis(c, int_attribute(c, "axis", -1), RANK(IN(0)) + 1);
    if (!(depth >= 0 && depth <= INT32_MAX) || ivyc_size(IN(2)) != 2)
        return REJECT("it needs a depth that is not negative, and two values");
    ivyc_tensor *indices = ivyc_expand_dims(ivyc_cast(IN(0), IVYC_INT64), axis);
    indices = ivyc_where(ivyc_less(indices, ivyc_scalar_int(0)),
                         ivyc_add(indices, ivyc_scalar_int((int64_t)depth)), indices);
    ivyc_tensor *is_hot = ivyc_equal(
        indices, along_axis(ivyc_arange(0, (int)depth, 1, IVYC_INT64), axis, RANK(indices)));
    return ivyc_gather(ivyc_reshape(IN(2), IVYC_INTS(2)), ivyc_cast(is_hot, IVYC_INT64), 0);
}

OPERATOR(reverse_sequence) {
    int time = axis_for(c, int_attribute(c, "time_axis", 0)),
        batch = axis_for(c, int_attribute(c, "batch_axis", 1));
    ivyc_tensor *steps = positions(IN(0), time), *lengths = along_axis(IN(1), batch, RANK(IN(0)));
    ivyc_tensor *mirrored = ivyc_sub(ivyc_sub(lengths, ivyc_scalar_int(1)), steps);
    return ivyc_take_along_axis(IN(0), ivyc_where(ivyc_less(steps, lengths), mirrored, steps),
                                time);
}

#define REDUCTIONS "reduction:s=none|add|min|max"

/* clang-format off */
const struct operator_record indexing_operators[] = {
    {"Gather", gather, {2, 2}, .attributes = "axis:i"},
    {"GatherElements", gather_elements, {2, 2}, .attributes = "axis:i"},
    {"GatherND", gather_nd, {2, 2}, .attributes = "batch_dims:i"},
    {"Scatter", scatter_elements, {3, 3}, .flags = ARITHMETIC, .attributes = "axis:i " REDUCTIONS},
    {"ScatterElements", scatter_elements, {3, 3}, .flags = ARITHMETIC | NARROW,
     .attributes = "axis:i " REDUCTIONS},
    {"ScatterND", scatter_nd, {3, 3}, .flags = ARITHMETIC | NARROW, .attributes = REDUCTIONS},
    {"OneHot", one_hot, {3, 3}, .settings = BIT(1), .constants = BIT(2), .attributes = "axis:i"},
    {"ReverseSequence", reverse_sequence, {2, 2}, .attributes = "batch_axis:i time_axis:i"},
    {0},
};
/* clang-format on */
