/* The gradients of the elementwise operations. Kinks and ties follow PyTorch.
 *
 * A second derivative is the gradient of one of these formulas. So a formula must be accurate over
 * the whole range, and so must each step of its own way back: none may cancel, overflow or vanish
 * where the result does not. Where a formula chooses between two forms, both stay finite. */
#include "core/functions/operands.h"
#include "core/gradients/rules.h"

#include <math.h>

/* Defines NAME_gradient as an expression in the operands a, b and c, the result y, the gradient g
 * by that result, and which `input` is asked for. */
#define GRADIENT(name, expression)                                                                 \
    static const ivyc_tensor *name##_gradient(const struct step *step, int input) {                \
        int last = step->node->num_inputs - 1;                                                     \
        const ivyc_tensor *a = input_of(step, 0), *b = input_of(step, last > 0),                   \
                          *c = input_of(step, last);                                               \
        const ivyc_tensor *y = output_of(step, 0), *g = step->grads[0];                            \
        (void)a, (void)b, (void)c, (void)y, (void)input;                                           \
        return expression;                                                                         \
    }

static const ivyc_tensor *one_plus(const ivyc_tensor *x) { return ivyc_add(ivyc_scalar(1), x); }
static const ivyc_tensor *one_minus(const ivyc_tensor *x) { return ivyc_sub(ivyc_scalar(1), x); }
static const ivyc_tensor *is_zero(const ivyc_tensor *x) { return ivyc_equal(x, ivyc_scalar(0)); }

static const ivyc_tensor *power_by_base(const ivyc_tensor *g, const ivyc_tensor *a,
                                        const ivyc_tensor *b) {
    /* Where b is 0 the slope is 0, even if a^-1 is not finite. Elsewhere b keeps its own slope. */
    const ivyc_tensor *steep = ivyc_logical_not(ivyc_isfinite(ivyc_div(ivyc_scalar(1), a)));
    const ivyc_tensor *flat = ivyc_logical_and(is_zero(b), steep);
    const ivyc_tensor *lowered = ivyc_pow(a, zero_where(flat, ivyc_sub(b, ivyc_scalar(1))));
    return ivyc_mul(g, ivyc_mul(b, lowered));
}

static const ivyc_tensor *power_by_exponent(const ivyc_tensor *g, const ivyc_tensor *a,
                                            const ivyc_tensor *b, const ivyc_tensor *y) {
    const ivyc_tensor *flat = ivyc_logical_and(is_zero(a), ivyc_greater_equal(b, ivyc_scalar(0)));
    return ivyc_mul(g, ivyc_mul(y, ivyc_log(ivyc_where(flat, ivyc_scalar(1), a))));
}

static const ivyc_tensor *angle_by(const ivyc_tensor *g, const ivyc_tensor *other,
                                   const ivyc_tensor *own) {
    /* Scaled by the larger size, so that the squares neither overflow nor vanish. */
    const ivyc_tensor *size = without_gradient(ivyc_maximum(ivyc_abs(own), ivyc_abs(other))),
                      *origin = is_zero(size);
    size = ivyc_where(ivyc_logical_or(origin, ivyc_logical_not(ivyc_isfinite(size))),
                      ivyc_scalar(1), size);
    other = ivyc_div(other, size);
    const ivyc_tensor *squared = ivyc_add(ivyc_square(ivyc_div(own, size)), ivyc_square(other));
    return ivyc_mul(g,
                    ivyc_div(ivyc_div(other, ivyc_where(origin, ivyc_scalar(1), squared)), size));
}

/* The share of the operand that should be `smaller` to win a minimum: half of it in a tie. */
static const ivyc_tensor *winner_share(const ivyc_tensor *g, const ivyc_tensor *smaller,
                                       const ivyc_tensor *larger) {
    return zero_where(ivyc_greater(smaller, larger),
                      ivyc_where(ivyc_equal(smaller, larger), scaled(g, 0.5), g));
}

static const ivyc_tensor *clip_chose(int input, const ivyc_tensor *x, const ivyc_tensor *low,
                                     const ivyc_tensor *high) {
    if (input == 0) return ivyc_logical_and(ivyc_greater_equal(x, low), ivyc_less_equal(x, high));
    if (input == 1) return ivyc_logical_and(ivyc_less(x, low), ivyc_less(low, high));
    return ivyc_logical_or(ivyc_greater(x, high), ivyc_less(high, low));
}

static const ivyc_tensor *is_smaller(const ivyc_tensor *x, double size) {
    return ivyc_less(ivyc_abs(x), ivyc_scalar(size));
}

/* 1 - x^2. That cancels near 1, and the derivative of (1 - x) (1 + x) cancels near 0. */
static const ivyc_tensor *one_minus_square(const ivyc_tensor *x) {
    const ivyc_tensor *factored = ivyc_mul(one_minus(x), one_plus(x));
    if (!may_be_differentiated()) return factored;
    return ivyc_where(is_smaller(x, 0.5), one_minus(ivyc_square(x)), factored);
}

/* 1 + x^2 as *rest / *scale^2, where *scale is 1 / |x| for a large x, so that nothing overflows. */
static void split_one_plus_square(const ivyc_tensor *x, const ivyc_tensor **scale,
                                  const ivyc_tensor **rest) {
    const ivyc_tensor *small = is_smaller(x, 1024);
    *scale = ivyc_div(ivyc_scalar(1), ivyc_where(small, ivyc_scalar(1), ivyc_abs(x)));
    *rest = one_plus(ivyc_square(ivyc_where(small, x, *scale)));
}

static const ivyc_tensor *asinh_slope(const ivyc_tensor *x) {
    const ivyc_tensor *scale, *rest;
    split_one_plus_square(x, &scale, &rest);
    return ivyc_div(scale, ivyc_sqrt(rest));
}

static const ivyc_tensor *through_atan(const ivyc_tensor *g, const ivyc_tensor *x) {
    if (!may_be_differentiated()) return ivyc_div(g, one_plus(ivyc_square(x)));
    const ivyc_tensor *scale, *rest;
    split_one_plus_square(x, &scale, &rest);
    return ivyc_mul(g, ivyc_div(ivyc_square(scale), rest));
}

/* sqrt(x^2 - 1), with no square to overflow or cancel. */
static const ivyc_tensor *acosh_root(const ivyc_tensor *x) {
    const ivyc_tensor *size = ivyc_abs(x);
    return ivyc_mul(ivyc_sqrt(ivyc_sub(size, ivyc_scalar(1))), ivyc_sqrt(one_plus(size)));
}

/* The slope is 1 - y^2, which cancels as y nears 1. The form with cosh takes the fewest calls, but
 * its own derivative passes through cosh^-3, which vanishes too soon. */
static const ivyc_tensor *through_tanh(const ivyc_tensor *g, const ivyc_tensor *x,
                                       const ivyc_tensor *y) {
    if (!may_be_differentiated()) {
        const ivyc_tensor *cosh = ivyc_cosh(x);
        return ivyc_div(ivyc_div(g, cosh), cosh);
    }
    const ivyc_tensor *size = ivyc_abs(y);
    const ivyc_tensor *tail =
        ivyc_mul(ivyc_square(one_plus(size)), ivyc_exp(scaled(ivyc_abs(x), -2)));
    return ivyc_mul(g,
                    ivyc_where(ivyc_less(size, ivyc_scalar(0.5)), one_minus(ivyc_square(y)), tail));
}

/* 1 - sigmoid(x), which does not cancel. */
static const ivyc_tensor *sigmoid_complement(const ivyc_tensor *x) {
    return ivyc_sigmoid(ivyc_neg(x));
}

/* x held to where exp(-x^2 / 2) is not yet 0 in float64, so that products with x stay finite. */
static const ivyc_tensor *within_bell(const ivyc_tensor *x) {
    return ivyc_clip(x, ivyc_scalar(-40), ivyc_scalar(40));
}

static const ivyc_tensor *erf_slope(const ivyc_tensor *x) {
    if (may_be_differentiated()) x = within_bell(x);
    return scaled(ivyc_exp(ivyc_neg(ivyc_square(x))), M_2_SQRTPI);
}

/* The normal distribution function of x, given y = gelu(x). 1 + erf cancels for a negative x, so it
 * is recovered from y, except near 0, where the quotient and its derivative fail instead. */
static const ivyc_tensor *normal_share(const ivyc_tensor *x, const ivyc_tensor *y) {
    const ivyc_tensor *near = is_smaller(x, 0x1p-60), *central = ivyc_scalar(0.5);
    if (may_be_differentiated()) {
        near = ivyc_greater(x, ivyc_scalar(-1));
        central = scaled(one_plus(ivyc_erf(scaled(x, M_SQRT1_2))), 0.5);
    }
    return ivyc_where(near, central, ivyc_div(y, ivyc_where(near, ivyc_scalar(1), x)));
}

static const ivyc_tensor *gelu_slope(const ivyc_tensor *x, const ivyc_tensor *y) {
    const ivyc_tensor *held = within_bell(x);
    const ivyc_tensor *density =
        scaled(ivyc_exp(scaled(ivyc_square(held), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
    return ivyc_add(normal_share(x, y), ivyc_mul(held, density));
}

static const ivyc_tensor *silu_slope(const ivyc_tensor *x) {
    return ivyc_mul(ivyc_sigmoid(x), one_plus(ivyc_mul(x, sigmoid_complement(x))));
}

GRADIENT(add, g)
GRADIENT(sub, input == 0 ? g : ivyc_neg(g))
GRADIENT(mul, ivyc_mul(g, input == 0 ? b : a))
GRADIENT(div, input == 0 ? ivyc_div(g, b) : ivyc_neg(ivyc_mul(g, ivyc_div(y, b))))
GRADIENT(floormod, input == 0 ? g : ivyc_neg(ivyc_mul(g, ivyc_floor_div(a, b))))
GRADIENT(pow, input == 0 ? power_by_base(g, a, b) : power_by_exponent(g, a, b, y))
GRADIENT(neg, ivyc_neg(g))
GRADIENT(square, ivyc_mul(g, ivyc_add(a, a)))
GRADIENT(sqrt, ivyc_div(g, ivyc_add(y, y)))
GRADIENT(exp, ivyc_mul(g, y))
GRADIENT(expm1, ivyc_mul(g, ivyc_exp(a)))
GRADIENT(log, ivyc_div(g, a))
GRADIENT(log1p, ivyc_div(g, one_plus(a)))
GRADIENT(erf, ivyc_mul(g, erf_slope(a)))
GRADIENT(sin, ivyc_mul(g, ivyc_cos(a)))
GRADIENT(cos, ivyc_neg(ivyc_mul(g, ivyc_sin(a))))
GRADIENT(tan, ivyc_mul(g, one_plus(ivyc_square(y))))
GRADIENT(asin, ivyc_div(g, ivyc_sqrt(one_minus_square(a))))
GRADIENT(acos, ivyc_neg(ivyc_div(g, ivyc_sqrt(one_minus_square(a)))))
GRADIENT(atan, through_atan(g, a))
GRADIENT(atan2, input == 0 ? angle_by(g, b, a) : ivyc_neg(angle_by(g, a, b)))
GRADIENT(sinh, ivyc_mul(g, ivyc_cosh(a)))
GRADIENT(cosh, ivyc_mul(g, ivyc_sinh(a)))
GRADIENT(tanh, through_tanh(g, a, y))
GRADIENT(asinh, ivyc_mul(g, asinh_slope(a)))
GRADIENT(acosh, ivyc_div(g, acosh_root(a)))
GRADIENT(atanh, ivyc_div(g, one_minus_square(a)))
GRADIENT(minimum, input == 0 ? winner_share(g, a, b) : winner_share(g, b, a))
GRADIENT(maximum, input == 0 ? winner_share(g, b, a) : winner_share(g, a, b))
GRADIENT(clip, only_where(clip_chose(input, a, b, c), g))
GRADIENT(abs, ivyc_mul(g, zero_where(ivyc_isnan(a), ivyc_sign(a))))
GRADIENT(where, input == 1 ? only_where(a, g) : zero_where(a, g))
GRADIENT(relu, zero_where(ivyc_less_equal(y, ivyc_scalar(0)), g))
GRADIENT(leaky_relu, ivyc_where(ivyc_greater(a, ivyc_scalar(0)), g, ivyc_mul(g, b)))
GRADIENT(sigmoid, ivyc_mul(g, ivyc_mul(y, sigmoid_complement(a))))
GRADIENT(softplus, ivyc_mul(g, ivyc_sigmoid(a)))
GRADIENT(gelu, ivyc_mul(g, gelu_slope(a, y)))
GRADIENT(silu, ivyc_mul(g, silu_slope(a)))

/* Step functions have no entry. */
const struct rule elementwise_rules[IVYC_OP_COUNT] = {
    [IVYC_OP_ADD] = {add_gradient, READS_SHAPES},
    [IVYC_OP_SUB] = {sub_gradient, READS_SHAPES},
    [IVYC_OP_MUL] = {mul_gradient, READS_INPUTS},
    [IVYC_OP_DIV] = {div_gradient, READS_BOTH},
    [IVYC_OP_FLOORMOD] = {floormod_gradient, READS_INPUTS},
    [IVYC_OP_POW] = {pow_gradient, READS_BOTH},
    [IVYC_OP_NEG] = {neg_gradient, READS_SHAPES},
    [IVYC_OP_SQUARE] = {square_gradient, READS_INPUTS},
    [IVYC_OP_SQRT] = {sqrt_gradient, READS_OUTPUTS},
    [IVYC_OP_EXP] = {exp_gradient, READS_OUTPUTS},
    [IVYC_OP_EXPM1] = {expm1_gradient, READS_INPUTS},
    [IVYC_OP_LOG] = {log_gradient, READS_INPUTS},
    [IVYC_OP_LOG1P] = {log1p_gradient, READS_INPUTS},
    [IVYC_OP_ERF] = {erf_gradient, READS_INPUTS},
    [IVYC_OP_SIN] = {sin_gradient, READS_INPUTS},
    [IVYC_OP_COS] = {cos_gradient, READS_INPUTS},
    [IVYC_OP_TAN] = {tan_gradient, READS_OUTPUTS},
    [IVYC_OP_ASIN] = {asin_gradient, READS_INPUTS},
    [IVYC_OP_ACOS] = {acos_gradient, READS_INPUTS},
    [IVYC_OP_ATAN] = {atan_gradient, READS_INPUTS},
    [IVYC_OP_ATAN2] = {atan2_gradient, READS_INPUTS},
    [IVYC_OP_SINH] = {sinh_gradient, READS_INPUTS},
    [IVYC_OP_COSH] = {cosh_gradient, READS_INPUTS},
    [IVYC_OP_TANH] = {tanh_gradient, READS_BOTH},
    [IVYC_OP_ASINH] = {asinh_gradient, READS_INPUTS},
    [IVYC_OP_ACOSH] = {acosh_gradient, READS_INPUTS},
    [IVYC_OP_ATANH] = {atanh_gradient, READS_INPUTS},
    [IVYC_OP_MINIMUM] = {minimum_gradient, READS_INPUTS},
    [IVYC_OP_MAXIMUM] = {maximum_gradient, READS_INPUTS},
    [IVYC_OP_CLIP] = {clip_gradient, READS_INPUTS},
    [IVYC_OP_ABS] = {abs_gradient, READS_INPUTS},
    [IVYC_OP_WHERE] = {where_gradient, READS_INDICES},
    [IVYC_OP_RELU] = {relu_gradient, READS_OUTPUTS},
    [IVYC_OP_LEAKY_RELU] = {leaky_relu_gradient, READS_INPUTS},
    [IVYC_OP_SIGMOID] = {sigmoid_gradient, READS_BOTH},
    [IVYC_OP_SOFTPLUS] = {softplus_gradient, READS_INPUTS},
    [IVYC_OP_GELU] = {gelu_gradient, READS_BOTH},
    [IVYC_OP_SILU] = {silu_gradient, READS_INPUTS},
};
