/* Products of matrices, and quantised numbers. */
#include "onnx/operators/operators.h"

#include <string.h>

static ivyc_tensor *times_unless_one(ivyc_tensor *x, double factor) {
    return factor == 1 ? x : times(x, factor);
}

OPERATOR(gemm) {
    ivyc_tensor *a = int_attribute(c, "transA", 0) && RANK(IN(0)) > 1 ? ivyc_swapaxes(IN(0), -1, -2)
                                                                      : IN(0),
                *b = int_attribute(c, "transB", 0) ? ivyc_swapaxes(IN(1), -1, -2) : IN(1);
    ivyc_tensor *product = times_unless_one(ivyc_matmul(a, b), float_attribute(c, "alpha", 1));
    double beta = float_attribute(c, "beta", 1);
    return has_input(c, 2) && beta != 0 ? ivyc_add(product, times_unless_one(IN(2), beta))
                                        : product;
}

OPERATOR(einsum) {
    ProtobufCBinaryData given = find_attribute(c->node->proto, "equation")->s;
    char *equation = call_memory(c, (int64_t)given.len + 1, 1);
    ivyc_tensor **operands = call_memory(c, c->num_inputs, sizeof(ivyc_tensor *));
    if (!equation || !operands) return NULL;
    if (given.len > 0) memcpy(equation, given.data, given.len);
    for (int i = 0; i < c->num_inputs; i++) operands[i] = IN(i);
    return ivyc_einsum(equation, operands, c->num_inputs);
}

/* A scale or a zero point, shaped to broadcast with the first input. */
static ivyc_tensor *spread(struct call *c, int i, ivyc_dtype dtype) {
    if (!has_input(c, i)) return ivyc_scalar_int(0);
    ivyc_tensor *x = ivyc_cast(IN(i), dtype);
    if (ivyc_size(x) == 1) return ivyc_reshape(x, IVYC_RANK0);
    int axis = axis_for(c, int_attribute(c, "axis", 1));
    int64_t block = int_attribute(c, "block_size", 0);
    if (block == 0) return along_axis(x, axis, RANK(IN(0)));
    return ivyc_gather(x,
                       ivyc_floor_div(ivyc_arange(0, (double)ivyc_dim(IN(0), axis), 1, IVYC_INT64),
                                      ivyc_scalar_int(block)),
                       axis);
}

/* The cast saturates. */
static ivyc_tensor *quantised(const ivyc_tensor *x, const ivyc_tensor *scale,
                              const ivyc_tensor *zero, ivyc_dtype dtype) {
    return ivyc_cast(ivyc_add(ivyc_round(ivyc_div(x, scale)), zero), dtype);
}

OPERATOR(quantise) {
    ivyc_dtype dtype =
        has_input(c, 2) ? DTYPE(IN(2)) : dtype_for(int_attribute(c, "output_dtype", 0));
    return quantised(ivyc_cast(IN(0), DTYPE(IN(1))), spread(c, 1, DTYPE(IN(1))),
                     spread(c, 2, IVYC_FLOAT32), dtype ? dtype : IVYC_UINT8);
}

OPERATOR(dequantise) {
    ivyc_dtype dtype = dtype_for(int_attribute(c, "output_dtype", 0));
    ivyc_tensor *steps = ivyc_sub(ivyc_cast(IN(0), IVYC_FLOAT32), spread(c, 2, IVYC_FLOAT32));
    return ivyc_cast(ivyc_mul(steps, spread(c, 1, IVYC_FLOAT32)), dtype ? dtype : DTYPE(IN(1)));
}

OPERATOR(quantise_dynamically) {
    ivyc_tensor *zero = ivyc_scalar(0),
                *low = ivyc_minimum(ivyc_reduce_min(IN(0), IVYC_ALL_AXES, false), zero),
                *span =
                    ivyc_sub(ivyc_maximum(ivyc_reduce_max(IN(0), IVYC_ALL_AXES, false), zero), low);
    ivyc_tensor *scale =
        ivyc_where(ivyc_equal(span, zero), ivyc_scalar(1), ivyc_div(span, ivyc_scalar(UINT8_MAX)));
    ivyc_tensor *point = quantised(ivyc_neg(low), scale, zero, IVYC_UINT8);
    if (wants_output(c, 1)) c->out[1].tensor = scale;
    if (wants_output(c, 2)) c->out[2].tensor = point;
    return quantised(IN(0), scale, point, IVYC_UINT8);
}

/* float64 holds every sum exactly, and has fast products. */
OPERATOR(multiply_integers) {
    ivyc_tensor *a = ivyc_cast(IN(0), IVYC_FLOAT64), *b = ivyc_cast(IN(1), IVYC_FLOAT64);
    if (has_input(c, 2))
        a = ivyc_sub(a,
                     ivyc_cast(RANK(IN(2)) == 1 && RANK(a) > 1 ? ivyc_expand_dims(IN(2), 1) : IN(2),
                               IVYC_FLOAT64));
    if (has_input(c, 3)) b = ivyc_sub(b, ivyc_cast(IN(3), IVYC_FLOAT64));
    return ivyc_cast(ivyc_matmul(a, b), IVYC_INT32);
}

/* clang-format off */
const struct operator_record product_operators[] = {
    {"MatMul", .inputs = {2, 2}, .flags = ARITHMETIC, .binary = ivyc_matmul},
    {"Gemm", gemm, {2, 3}, .flags = ARITHMETIC | NARROW,
     .attributes = "alpha:f beta:f transA:i transB:i"},
    {"Einsum", einsum, {1, MOST_OPERANDS}, .flags = ARITHMETIC, .attributes = "equation:s!"},
    {"Det", .inputs = {1, 1}, .flags = ARITHMETIC, .unary = ivyc_det},
    {"MatMulInteger", multiply_integers, .inputs = {2, 4}},
    {"QuantizeLinear", quantise, {2, 3}, .constants = BIT(1),
     .attributes = "axis:i block_size:i output_dtype:T precision:i=0 saturate:i"},
    {"DequantizeLinear", dequantise, {2, 3}, .constants = BIT(1),
     .attributes = "axis:i block_size:i output_dtype:T"},
    {"DynamicQuantizeLinear", quantise_dynamically, {1, 1}, .outputs = 3},
    {0},
};
/* clang-format on */
