/* Weights as int8, with a scale for each group of neighbours in a row. */
#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/products.h"
#include "core/functions/views.h"

#include <inttypes.h>

/* For x [M, in], weight [out, in] and scales [out, groups] of x's type. */
static const ivyc_tensor *product_by_steps(const ivyc_tensor *x, const ivyc_tensor *weight,
                                           const ivyc_tensor *scales) {
    if (!weight || !scales) return NULL;
    int64_t groups = scales->dims[1];
    const ivyc_tensor *grouped =
        reshaped(conform(weight, x),
                 IVYC_INTS(weight->dims[0], groups, groups ? weight->dims[1] / groups : 0));
    return ivyc_linear(
        x, reshaped(ivyc_mul(grouped, ivyc_expand_dims(scales, -1)), shape_of(weight)), IVYC_NONE);
}

static COMPOSITION(compose_quantised) {
    out[0] = product_by_steps(in[0], moved_axis(in[1], 0, 1), moved_axis(in[2], 0, 1));
}

static bool batch_quantised(const struct batching_step *step) {
    if (step->batched[1] || step->batched[2]) return true;
    const ivyc_tensor *x = merged_into(step->inputs[0], 0), *weights = step->inputs[1];
    if (!x) return false;
    x = APPLY(tensor_new(x->backend, dtype_of(x), IVYC_INTS(x->dims[0], weights->dims[1])),
              step->op, x, weights, step->inputs[2]);
    return (step->outputs[0] = split_from(x, 0, step->batch->size));
}

static const struct primitive quantised_primitive = {.name = "quantised_linear",
                                                     .slot = SLOT_QUANTISED_LINEAR,
                                                     .compose = compose_quantised,
                                                     .slot_cost = 1,
                                                     .kernel_cost = 1000,
                                                     .has_weights = true,
                                                     .whole_layer = &quantised_primitive,
                                                     .refuses_zeros = true,
                                                     .batch = batch_quantised};

static bool check_quantised(const ivyc_tensor *weight, const ivyc_tensor *scales) {
    if (dtype_of(weight) != IVYC_INT8 || !is_float(dtype_of(scales)))
        return FAIL_FALSE(
            IVYC_ERROR_DTYPE,
            "the weight is %s and the scales are %s; they must be int8 and floats, as "
            "ivyc_quantise gives",
            DTYPE_TEXT(weight), DTYPE_TEXT(scales));
    int64_t in = weight->dims[1];
    return (rank_of(scales) == 2 && scales->dims[0] == weight->dims[0] &&
            (scales->dims[1] > 0 ? in % scales->dims[1] == 0 : in == 0)) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "weight %s and scales %s do not have the shapes [out, in] and [out, groups], "
                      "where groups divides in",
                      SHAPE_TEXT(weight), SHAPE_TEXT(scales));
}

static const ivyc_tensor *quantised_linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                           const ivyc_tensor *scales, const ivyc_tensor *bias) {
    struct backend *backend;
    if (!check_linear_shapes(x, weight, bias) || !check_quantised(weight, scales) ||
        !common_backend(TENSORS(x, weight, scales), 3, &backend))
        return NULL;
    const ivyc_tensor *xs[] = {x, bias};
    if (!promote(xs, is_none(bias) ? 1 : 2, NEEDS_REAL)) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, rank_of(x) - 1));
    int64_t rows = ints_product(as_ints(&shape));
    dims_add(&shape, weight->dims[0]);
    if (!(x = reshaped(xs[0], IVYC_INTS(rows, weight->dims[1])))) return NULL;
    scales = conform(scales, x);
    const ivyc_tensor *product =
        dtype_of(x) == IVYC_FLOAT32
            ? APPLY(tensor_new(backend, IVYC_FLOAT32, IVYC_INTS(rows, weight->dims[0])),
                    OP(&quantised_primitive, &(ivyc_settings){.inputs = 3}), x,
                    moved_axis(weight, 0, 1), moved_axis(scales, 0, 1))
            : product_by_steps(x, weight, scales);
    product = reshaped(product, as_ints(&shape));
    return is_none(bias) ? product : ivyc_add(product, xs[1]);
}

ivyc_tensor *ivyc_quantised_linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                   const ivyc_tensor *scales, const ivyc_tensor *bias) {
    return TENSOR_CALL(quantised_linear(x, weight, scales, bias), x, weight, scales);
}

static ivyc_status quantise(const ivyc_tensor *weight, int64_t group, ivyc_tensor *results[2]) {
    if (rank_of(weight) != 2 || group < 1 || weight->dims[1] % group != 0)
        return FAIL(IVYC_ERROR_SHAPE,
                    "weight %s is not [out, in], with an `in` that makes groups of %" PRId64,
                    SHAPE_TEXT(weight), group);
    if (!is_float(dtype_of(weight)))
        return FAIL(IVYC_ERROR_DTYPE, "the weight is %s; it must be a float", DTYPE_TEXT(weight));
    const ivyc_tensor *grouped =
        reshaped(cast_to(without_gradient(weight), IVYC_FLOAT32),
                 IVYC_INTS(weight->dims[0], weight->dims[1] / group, group));
    const ivyc_tensor *scales = true_quotient(
        ivyc_reduce_max(ivyc_abs(grouped), IVYC_INTS(-1), true), ivyc_scalar(INT8_MAX));
    /* A group of zeros gives NaN here, which the cast turns into 0. */
    const ivyc_tensor *steps = cast_to(ivyc_round(true_quotient(grouped, scales)), IVYC_INT8);
    results[0] = (ivyc_tensor *)reshaped(steps, shape_of(weight));
    results[1] = entry_along(scales, -1, 0);
    return IVYC_OK;
}

ivyc_status ivyc_quantise(const ivyc_tensor *weight, int64_t group, ivyc_tensor **quantised,
                          ivyc_tensor **scales) {
    call_begin(__func__);
    ivyc_tensor *results[2] = {NULL};
    return call_end_with_pair(check_operands(&weight, 1) ? quantise(weight, group, results)
                                                         : failure(),
                              results, quantised, scales);
}
