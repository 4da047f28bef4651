/* The operators that work element by element. */
#include "onnx/operators/operators.h"

#include <math.h>

#define X IN(0)
#define ALPHA(otherwise) float_attribute(c, "alpha", otherwise)
#define FORMULA(name, expression)                                                                  \
    OPERATOR(name) { return expression; }

static ivyc_tensor *is_positive(const ivyc_tensor *x) {
    return ivyc_greater(x, ivyc_scalar_int(0));
}
static ivyc_tensor *is_negative(const ivyc_tensor *x) { return ivyc_less(x, ivyc_scalar_int(0)); }
static ivyc_tensor *reciprocal(const ivyc_tensor *x) { return ivyc_div(ivyc_scalar(1), x); }

/* Integers round toward zero. */
static ivyc_tensor *divide(const ivyc_tensor *a, const ivyc_tensor *b) {
    if (!a || is_float(DTYPE(a))) return ivyc_div(a, b);
    ivyc_tensor *quotient = ivyc_floor_div(a, b);
    ivyc_tensor *is_low =
        ivyc_logical_and(is_negative(quotient), ivyc_not_equal(ivyc_mul(quotient, b), a));
    return ivyc_add(quotient, is_low);
}

OPERATOR(modulo) {
    if (!int_attribute(c, "fmod", 0)) return ivyc_floormod(X, IN(1));
    if (!is_float(DTYPE(X))) return ivyc_sub(X, ivyc_mul(divide(X, IN(1)), IN(1)));
    ivyc_tensor *rest = ivyc_floormod(ivyc_abs(X), ivyc_abs(IN(1)));
    return ivyc_where(is_negative(X), ivyc_neg(rest), rest);
}

/* A known exponent goes as a scalar, which libivyc turns into products where it can. */
OPERATOR(power) {
    if (!is_float(DTYPE(X)))
        return ivyc_pow(ivyc_cast(X, is_float(DTYPE(IN(1))) ? IVYC_FLOAT64 : IVYC_INT64), IN(1));
    bool is_number = c->in[1].is_known && ivyc_size(IN(1)) == 1 && RANK(IN(1)) <= RANK(X);
    return ivyc_pow(X, is_number ? ivyc_scalar(number_input(c, 1, 0)) : IN(1));
}

OPERATOR(mean) {
    ivyc_tensor *sum = X;
    for (int i = 1; i < c->num_inputs; i++) sum = ivyc_add(sum, IN(i));
    return ivyc_div(sum, ivyc_scalar(c->num_inputs));
}

static ivyc_tensor *bound_of(struct call *c, const char *name, int i) {
    return find_attribute(c->node->proto, name) ? ivyc_scalar(float_attribute(c, name, 0)) : IN(i);
}

OPERATOR(is_infinite) {
    ivyc_tensor *wanted =
        ivyc_where(is_negative(X), ivyc_scalar_int(int_attribute(c, "detect_negative", 1) != 0),
                   ivyc_scalar_int(int_attribute(c, "detect_positive", 1) != 0));
    return ivyc_logical_and(ivyc_isinf(X), wanted);
}

OPERATOR(gelu) {
    if (is_mode(c, "approximate", "none")) return ivyc_gelu(X);
    ivyc_tensor *cubic = ivyc_mul(X, plus(times(ivyc_square(X), 0.044715), 1));
    return ivyc_mul(X, ivyc_sigmoid(times(cubic, 2 * sqrt(M_2_PI))));
}

OPERATOR(shrink) {
    double bias = float_attribute(c, "bias", 0), bound = float_attribute(c, "lambd", 0.5);
    return ivyc_where(
        ivyc_less(X, ivyc_scalar(-bound)), plus(X, bias),
        ivyc_where(ivyc_greater(X, ivyc_scalar(bound)), plus(X, -bias), ivyc_scalar(0)));
}

/* Outside training it does nothing, and settings.c refuses training. */
OPERATOR(dropout) {
    if (wants_output(c, 1))
        c->out[1].tensor = ivyc_ones(ivyc_shape(X), opset_of(c) < 10 ? DTYPE(X) : IVYC_BOOL);
    return X;
}

OPERATOR(random_normal) {
    ivyc_dtype dtype = dtype_for(int_attribute(c, "dtype", 0));
    return ivyc_random_normal(float_attribute(c, "mean", 0), float_attribute(c, "scale", 1),
                              has_input(c, 0) ? ivyc_shape(X) : ints_attribute(c, "shape"),
                              dtype             ? dtype
                              : has_input(c, 0) ? DTYPE(X)
                                                : IVYC_FLOAT32);
}

OPERATOR(multinomial) {
    ivyc_dtype dtype = dtype_for(int_attribute(c, "dtype", 0));
    return ivyc_cast(
        ivyc_multinomial(ivyc_softmax(X, -1), int_attribute(c, "sample_size", 1), true),
        dtype ? dtype : IVYC_INT32);
}

FORMULA(identity, X)
FORMULA(cast, ivyc_cast(X, dtype_for(int_attribute(c, "to", 0))))
FORMULA(cast_like, ivyc_cast(X, DTYPE(IN(1))))
FORMULA(clip, ivyc_clip(X, bound_of(c, "min", 1), bound_of(c, "max", 2)))
FORMULA(where, ivyc_cast(ivyc_where(X, IN(1), IN(2)), DTYPE(given_input(c, 1))))
FORMULA(shift, (is_mode(c, "direction", "LEFT") ? ivyc_shift_left : ivyc_shift_right)(X, IN(1)))
FORMULA(leaky_relu, ivyc_leaky_relu(X, ALPHA(0.01)))
FORMULA(prelu, ivyc_where(is_negative(X), ivyc_mul(X, IN(1)), X))
FORMULA(thresholded_relu, ivyc_where(ivyc_greater(X, ivyc_scalar(ALPHA(1))), X, ivyc_scalar(0)))
FORMULA(elu, ivyc_elu(X, ALPHA(1)))
FORMULA(selu, times(ivyc_elu(X, ALPHA(1.67326319217681884765625)),
                    float_attribute(c, "gamma", 1.05070102214813232421875)))
FORMULA(celu, ivyc_where(is_positive(X), X,
                         times(ivyc_expm1(times(ivyc_minimum(X, ivyc_scalar(0)), 1 / ALPHA(1))),
                               ALPHA(1))))
FORMULA(hard_sigmoid, ivyc_clip(plus(times(X, ALPHA(0.2)), float_attribute(c, "beta", 0.5)),
                                ivyc_scalar(0), ivyc_scalar(1)))
FORMULA(softsign, ivyc_div(X, plus(ivyc_abs(X), 1)))
FORMULA(swish, ivyc_mul(X, ivyc_sigmoid(times(X, ALPHA(1)))))

#define UNARY(name, f)                                                                             \
    { name, .inputs = {1, 1}, .flags = ELEMENTWISE, .unary = f }
#define BINARY(name, f)                                                                            \
    { name, .inputs = {2, 2}, .flags = ELEMENTWISE, .binary = f }
#define COMPARISON(name, f)                                                                        \
    { name, .inputs = {2, 2}, .flags = ELEMENTWISE | OWN_TYPE, .binary = f }
#define FOLD(name, f)                                                                              \
    { name, .inputs = {1, MOST_OPERANDS}, .flags = ELEMENTWISE, .binary = f }
#define ACTIVATION(name, f, names)                                                                 \
    { name, f, {1, 1}, .flags = ELEMENTWISE, .attributes = names }

const struct operator_record found_gelu = UNARY("GELU", ivyc_gelu),
                             found_silu = UNARY("SiLU", ivyc_silu);

/* clang-format off */
const struct operator_record elementwise_operators[] = {
    UNARY("Abs", ivyc_abs), UNARY("Neg", ivyc_neg), UNARY("Sign", ivyc_sign),
    UNARY("Ceil", ivyc_ceil), UNARY("Floor", ivyc_floor), UNARY("Round", ivyc_round),
    UNARY("Reciprocal", reciprocal), UNARY("Sqrt", ivyc_sqrt), UNARY("Erf", ivyc_erf),
    UNARY("Exp", ivyc_exp), UNARY("Expm1", ivyc_expm1),
    UNARY("Log", ivyc_log), UNARY("Log1p", ivyc_log1p),
    UNARY("Sin", ivyc_sin), UNARY("Cos", ivyc_cos), UNARY("Tan", ivyc_tan),
    UNARY("Asin", ivyc_asin), UNARY("Acos", ivyc_acos), UNARY("Atan", ivyc_atan),
    UNARY("Sinh", ivyc_sinh), UNARY("Cosh", ivyc_cosh), UNARY("Tanh", ivyc_tanh),
    UNARY("Asinh", ivyc_asinh), UNARY("Acosh", ivyc_acosh), UNARY("Atanh", ivyc_atanh),
    UNARY("Relu", ivyc_relu), UNARY("Sigmoid", ivyc_sigmoid), UNARY("Softplus", ivyc_softplus),
    UNARY("HardSwish", ivyc_hardswish), UNARY("Mish", ivyc_mish),
    UNARY("Not", ivyc_logical_not), UNARY("BitwiseNot", ivyc_bitwise_not),
    BINARY("Add", ivyc_add), BINARY("Sub", ivyc_sub), BINARY("Mul", ivyc_mul), BINARY("Div", divide),
    BINARY("And", ivyc_logical_and), BINARY("Or", ivyc_logical_or), BINARY("Xor", ivyc_not_equal),
    BINARY("BitwiseAnd", ivyc_bitwise_and), BINARY("BitwiseOr", ivyc_bitwise_or),
    BINARY("BitwiseXor", ivyc_bitwise_xor),
    COMPARISON("Equal", ivyc_equal),
    COMPARISON("Less", ivyc_less), COMPARISON("LessOrEqual", ivyc_less_equal),
    COMPARISON("Greater", ivyc_greater), COMPARISON("GreaterOrEqual", ivyc_greater_equal),
    FOLD("Sum", ivyc_add), FOLD("Min", ivyc_minimum), FOLD("Max", ivyc_maximum),
    ACTIVATION("LeakyRelu", leaky_relu, "alpha:f"),
    ACTIVATION("ThresholdedRelu", thresholded_relu, "alpha:f"),
    ACTIVATION("Elu", elu, "alpha:f"),
    ACTIVATION("Selu", selu, "alpha:f gamma:f"),
    ACTIVATION("Celu", celu, "alpha:f"),
    ACTIVATION("Gelu", gelu, "approximate:s=none|tanh"),
    ACTIVATION("HardSigmoid", hard_sigmoid, "alpha:f beta:f"),
    ACTIVATION("Softsign", softsign, NULL),
    ACTIVATION("Swish", swish, "alpha:f"),
    ACTIVATION("Shrink", shrink, "bias:f lambd:f"),
    {"PRelu", prelu, {2, 2}, .flags = ELEMENTWISE, .since = 7},
    {"Mean", mean, {1, MOST_OPERANDS}, .flags = ELEMENTWISE},
    {"Mod", modulo, {2, 2}, .flags = ELEMENTWISE, .attributes = "fmod:i=0|1"},
    {"Pow", power, {2, 2}, .flags = ELEMENTWISE, .constants = BIT(1)},
    {"Clip", clip, {1, 3}, .flags = ELEMENTWISE | NARROW, .constants = BIT(1) | BIT(2),
     .attributes = "min:f max:f"},
    {"BitShift", shift, {2, 2}, .flags = ELEMENTWISE, .attributes = "direction:s!=LEFT|RIGHT"},
    {"Where", where, {3, 3}, .flags = ELEMENTWISE | OWN_TYPE | NARROW},
    {"IsNaN", .inputs = {1, 1}, .flags = ELEMENTWISE | OWN_TYPE, .unary = ivyc_isnan},
    {"IsInf", is_infinite, {1, 1}, .flags = ELEMENTWISE | OWN_TYPE,
     .attributes = "detect_negative:i detect_positive:i"},
    /* These two attributes matter only to 8-bit floats. */
    {"Cast", cast, {1, 1}, .flags = ANY_LAYOUT, .attributes = "to:T! saturate:i round_mode:s"},
    {"CastLike", cast_like, {2, 2}, .only_sees = BIT(1), .attributes = "saturate:i round_mode:s"},
    {"Identity", identity, {1, 1}, .flags = ANY_LAYOUT},
    {"Dropout", dropout, {1, 3}, 2, .constants = BIT(1), .attributes = "ratio:f seed:i", .since = 7},
    {"Multinomial", multinomial, {1, 1}, .flags = RANDOM,
     .attributes = "dtype:T sample_size:i"},
    {"RandomNormal", random_normal, {0, 0}, .flags = RANDOM,
     .attributes = "dtype:T mean:f scale:f shape:I!"},
    {"RandomNormalLike", random_normal, {1, 1}, .flags = RANDOM,
     .attributes = "dtype:T mean:f scale:f"},
    {0},
};
/* clang-format on */
