/* The operators that work along axes: reductions, running sums, orders and softmax. */
#include "onnx/operators/operators.h"

#include <math.h>

typedef ivyc_tensor *reduction(const ivyc_tensor *x, ivyc_ints axes, bool keepdims);

/* With no axes it reduces them all, or none if the node says so. */
static ivyc_tensor *reduce(struct call *c, reduction *how, const ivyc_tensor *x) {
    ivyc_ints axes = ints_setting(c, "axes", 1);
    if (axes.count == 0 && !int_attribute(c, "noop_with_empty_axes", 0)) axes = IVYC_ALL_AXES;
    return how(x, axes, int_attribute(c, "keepdims", 1));
}

/* Integers in a type that keeps their digits through a root or a quotient. */
static ivyc_tensor *as_real(ivyc_tensor *x) {
    return is_float(DTYPE(x)) ? x : ivyc_cast(x, IVYC_FLOAT64);
}

/* ONNX gives a value to the extreme of no elements. */
static ivyc_tensor *extreme(struct call *c, reduction *how, double of_nothing) {
    if (ivyc_size(IN(0)) > 0) return reduce(c, how, IN(0));
    ivyc_tensor *like = reduce(c, ivyc_reduce_sum, IN(0));
    return ivyc_full(ivyc_shape(like),
                     ivyc_scalar(DTYPE(IN(0)) == IVYC_BOOL ? of_nothing > 0 : of_nothing),
                     DTYPE(IN(0)));
}

#define REDUCTION(name, expression)                                                                \
    OPERATOR(name) { return expression; }
REDUCTION(sum, reduce(c, ivyc_reduce_sum, IN(0)))
REDUCTION(product, reduce(c, ivyc_reduce_prod, IN(0)))
REDUCTION(mean, reduce(c, ivyc_reduce_mean, as_real(IN(0))))
REDUCTION(least, extreme(c, ivyc_reduce_min, INFINITY))
REDUCTION(greatest, extreme(c, ivyc_reduce_max, -INFINITY))
REDUCTION(l1, reduce(c, ivyc_reduce_sum, ivyc_abs(IN(0))))
REDUCTION(sum_of_squares, reduce(c, ivyc_reduce_sum, ivyc_square(IN(0))))
REDUCTION(log_sum, ivyc_log(reduce(c, ivyc_reduce_sum, as_real(IN(0)))))
REDUCTION(log_sum_exp, reduce(c, ivyc_logsumexp, as_real(IN(0))))

/* ivyc_norm keeps the squares in range and has a gradient at 0, but takes at most two axes. */
static ivyc_tensor *length(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    if (axes.count == 0) return ivyc_abs(x);
    return axes.count > 2 ? ivyc_sqrt(ivyc_reduce_sum(ivyc_square(x), axes, keepdims))
                          : ivyc_norm(x, axes.count == 2 ? IVYC_FROBENIUS : 2, axes, keepdims);
}
REDUCTION(l2, reduce(c, length, as_real(IN(0))))

static ivyc_tensor *place_of_extreme(struct call *c,
                                     ivyc_tensor *(*find)(const ivyc_tensor *, int)) {
    int axis = axis_for(c, int_attribute(c, "axis", 0));
    ivyc_tensor *places = int_attribute(c, "select_last_index", 0)
                              ? ivyc_sub(ivyc_scalar_int(ivyc_dim(IN(0), axis) - 1),
                                         find(ivyc_flip(IN(0), IVYC_INTS(axis)), axis))
                              : find(IN(0), axis);
    return int_attribute(c, "keepdims", 1) ? ivyc_expand_dims(places, axis) : places;
}
REDUCTION(arg_min, place_of_extreme(c, ivyc_argmin))
REDUCTION(arg_max, place_of_extreme(c, ivyc_argmax))

static ivyc_tensor *running(struct call *c, ivyc_tensor *(*scan)(const ivyc_tensor *, int),
                            int64_t start) {
    ivyc_ints given = ints_input(c, 1);
    int axis = axis_for(c, given.count == 1 ? given.values[0] : MOST_AXES);
    ivyc_ints flipped = int_attribute(c, "reverse", 0) ? IVYC_INTS(axis) : IVYC_RANK0;
    ivyc_tensor *x = ivyc_flip(IN(0), flipped);
    int64_t widths[MOST_AXES][2] = {0};
    widths[axis][0] = 1;
    widths[axis][1] = -1;
    if (int_attribute(c, "exclusive", 0) && ivyc_size(x) > 0)
        x = pad_or_crop(x, &widths[0][0], ivyc_scalar_int(start));
    return ivyc_flip(scan(x, axis), flipped);
}
REDUCTION(running_sum, running(c, ivyc_cumsum, 0))
REDUCTION(running_product, running(c, ivyc_cumprod, 1))

OPERATOR(top_k) {
    ivyc_ints given = ints_input(c, 1);
    int64_t k = given.count == 1 ? given.values[0] : int_attribute(c, "k", -1);
    int axis = axis_for(c, int_attribute(c, "axis", -1));
    if (k < 0 || k > ivyc_dim(IN(0), axis))
        return REJECT("k must be one number, from 0 to the axis's length");
    ivyc_tensor *values = NULL, *places = NULL;
    if (!int_attribute(c, "largest", 1))
        values = ivyc_take_along_axis(
            IN(0), places = slice_axis(ivyc_argsort(IN(0), axis), axis, 0, k, 1), axis);
    else if (ivyc_top_k(IN(0), k, axis, &values, &places) != IVYC_OK)
        return NULL;
    if (wants_output(c, 1)) c->out[1].tensor = places;
    return values;
}

/* Before opset 13, these operators take all the axes from theirs on as one. */
static ivyc_tensor *along(struct call *c, const ivyc_tensor *x, int64_t given,
                          ivyc_tensor *(*how)(const ivyc_tensor *, int)) {
    int axis = checked_axis(c, given, RANK(x));
    if (opset_of(c) >= 13 || axis == RANK(x) - 1 || ivyc_size(x) <= 0) return how(x, axis);
    struct list shape = {0};
    list_add_lengths(&shape, x, 0, axis);
    list_add(&shape, -1);
    return ivyc_reshape(how(ivyc_reshape(x, as_ints(&shape)), axis), ivyc_shape(x));
}

ivyc_tensor *softmax_along(struct call *c, const ivyc_tensor *x, int64_t axis) {
    return along(c, x, axis, ivyc_softmax);
}

static ivyc_tensor *mark_maximum(const ivyc_tensor *x, int axis) {
    return ivyc_equal(ivyc_expand_dims(ivyc_argmax(x, axis), axis), positions(x, axis));
}

#define ALONG_AXIS(name, how)                                                                      \
    REDUCTION(name, along(c, IN(0), int_attribute(c, "axis", softmax_axis(c)), how))
ALONG_AXIS(softmax, ivyc_softmax)
ALONG_AXIS(log_softmax, ivyc_log_softmax)
ALONG_AXIS(hardmax, mark_maximum)

#define REDUCE(name, f)                                                                            \
    {                                                                                              \
        name, f, {1, 2}, .flags = ARITHMETIC, .settings = BIT(1),                                  \
                         .attributes = "axes:I keepdims:i noop_with_empty_axes:i"                  \
    }
#define ARGUMENT(name, f)                                                                          \
    {                                                                                              \
        name, f, {1, 1}, .flags = ARITHMETIC | OWN_TYPE,                                           \
                         .attributes = "axis:i keepdims:i select_last_index:i"                     \
    }
#define RUNNING(name, f)                                                                           \
    {                                                                                              \
        name, f, {2, 2}, .flags = ARITHMETIC, .settings = BIT(1),                                  \
                         .attributes = "exclusive:i reverse:i"                                     \
    }
#define SOFTMAX(name, f)                                                                           \
    { name, f, {1, 1}, .flags = ARITHMETIC, .attributes = "axis:i" }

/* clang-format off */
const struct operator_record reduction_operators[] = {
    REDUCE("ReduceSum", sum), REDUCE("ReduceProd", product), REDUCE("ReduceMean", mean),
    REDUCE("ReduceMin", least), REDUCE("ReduceMax", greatest),
    REDUCE("ReduceL1", l1), REDUCE("ReduceL2", l2), REDUCE("ReduceSumSquare", sum_of_squares),
    REDUCE("ReduceLogSum", log_sum), REDUCE("ReduceLogSumExp", log_sum_exp),
    ARGUMENT("ArgMin", arg_min), ARGUMENT("ArgMax", arg_max),
    RUNNING("CumSum", running_sum), RUNNING("CumProd", running_product),
    SOFTMAX("Softmax", softmax), SOFTMAX("LogSoftmax", log_softmax), SOFTMAX("Hardmax", hardmax),
    {"TopK", top_k, {1, 2}, 2, ARITHMETIC, .settings = BIT(1),
     .attributes = "axis:i k:i largest:i sorted:i"},
    {0},
};
/* clang-format on */
