/* The cost and the gradient of each elementwise operation. Kinks and ties follow PyTorch.
 *
 * A second derivative is the gradient of one of these formulas. So a formula must be accurate over
 * the whole range, and so must each step of its own way back: none may cancel, overflow or vanish
 * where the result does not. Where a formula chooses between two forms, both stay finite. That
 * holds for a cotangent of ordinary size. */
#include "core/functions/operations.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

#include <math.h>

static const ivyc_tensor *one_plus(const ivyc_tensor *x) { return ivyc_add(ivyc_scalar(1), x); }
static const ivyc_tensor *one_minus(const ivyc_tensor *x) { return ivyc_sub(ivyc_scalar(1), x); }
static const ivyc_tensor *is_zero(const ivyc_tensor *x) { return ivyc_equal(x, ivyc_scalar(0)); }

static const ivyc_tensor *power_by_base(const ivyc_tensor *g, const ivyc_tensor *a,
                                        const ivyc_tensor *b) {
    /* Where b is 0 the slope is 0, even if a^-1 is not finite. Elsewhere b keeps its own slope. */
    const ivyc_tensor *steep = ivyc_logical_not(ivyc_isfinite(ivyc_div(ivyc_scalar(1), a)));
    const ivyc_tensor *flat = ivyc_logical_and(is_zero(b), steep);
    /* The exponent depends on b alone, so that a constant stays one. */
    const ivyc_tensor *lowered =
        ivyc_pow(ivyc_where(flat, ivyc_scalar(1), a), ivyc_sub(b, ivyc_scalar(1)));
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

static const ivyc_tensor *clip_share(const ivyc_tensor *g, int input, const ivyc_tensor *x,
                                     const ivyc_tensor *low, const ivyc_tensor *high) {
    return only_where(clip_chose(input, x, low, high), g);
}

static const ivyc_tensor *is_smaller(const ivyc_tensor *x, double size) {
    return ivyc_less(ivyc_abs(x), ivyc_scalar(size));
}

/* Gives the gradient by x from the result y and its cotangent g. Some such formulas have a cheaper
 * form for when they will not be differentiated themselves. */
typedef const ivyc_tensor *formula(const ivyc_tensor *g, const ivyc_tensor *x,
                                   const ivyc_tensor *y);

static COMPOSITION(compose_formula) {
    out[0] = broadcast((*(formula *const *)op->parameters)(in[0], in[1], in[2]), shape_of(out[0]));
}

static const struct primitive formula_primitive = {
    .name = "slope", .compose = compose_formula, .batch = batch_elementwise};

/* A trace cannot tell yet whether it will be differentiated, so it records the formula as one node.
 */
static const ivyc_tensor *through(formula *form, const ivyc_tensor *g, const ivyc_tensor *x,
                                  const ivyc_tensor *y) {
    return this_thread.trace ? APPLY(tensor_like(g), OP(&formula_primitive, &form), g, x, y)
                             : form(g, x, y);
}

/* The gradient of y = a / b by b. Sharing g / b with the gradient by a saves a division. But in a
 * second derivative g is itself a quotient by b, and 1 / b^2 may vanish where the result does not.
 */
static const ivyc_tensor *careful_divisor_formula(const ivyc_tensor *g, const ivyc_tensor *b,
                                                  const ivyc_tensor *y) {
    return ivyc_neg(ivyc_mul(g, ivyc_div(y, b)));
}

static const ivyc_tensor *divisor_formula(const ivyc_tensor *g, const ivyc_tensor *b,
                                          const ivyc_tensor *y) {
    return may_be_differentiated() ? careful_divisor_formula(g, b, y)
                                   : ivyc_neg(ivyc_mul(ivyc_div(g, b), y));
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

static const ivyc_tensor *atan_formula(const ivyc_tensor *g, const ivyc_tensor *x,
                                       const ivyc_tensor *y) {
    (void)y;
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
static const ivyc_tensor *tanh_formula(const ivyc_tensor *g, const ivyc_tensor *x,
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

/* 1 - y for y = sigmoid(x), in a form that does not cancel. A kernel that also computes y has the
 * exponential already. */
static const ivyc_tensor *sigmoid_complement(const ivyc_tensor *x, const ivyc_tensor *y) {
    if (!this_thread.trace || may_be_differentiated()) return ivyc_sigmoid(ivyc_neg(x));
    return ivyc_where(ivyc_less(x, ivyc_scalar(-40)), ivyc_scalar(1),
                      ivyc_mul(ivyc_exp(ivyc_neg(x)), y));
}

static const ivyc_tensor *sigmoid_formula(const ivyc_tensor *g, const ivyc_tensor *x,
                                          const ivyc_tensor *y) {
    return ivyc_mul(g, ivyc_mul(y, sigmoid_complement(x, y)));
}

/* x, or 40 where exp(-x^2 / 2) is 0 even in float64, so that products with x stay finite. */
static const ivyc_tensor *within_bell(const ivyc_tensor *x) {
    return ivyc_where(ivyc_greater(ivyc_abs(x), ivyc_scalar(40)), ivyc_scalar(40), x);
}

static const ivyc_tensor *erf_slope(const ivyc_tensor *x) {
    if (may_be_differentiated()) x = within_bell(x);
    return scaled(ivyc_exp(ivyc_neg(ivyc_square(x))), M_2_SQRTPI);
}

/* The normal distribution function of x, given y = gelu(x). (1 + erf) / 2 cancels for a negative x,
 * so there it is y / x. That quotient serves almost everywhere, but its derivative does not. */
static const ivyc_tensor *normal_share(const ivyc_tensor *x, const ivyc_tensor *y) {
    bool nested = may_be_differentiated();
    const ivyc_tensor *direct = nested ? ivyc_greater(x, ivyc_scalar(-1)) : is_smaller(x, 0x1p-60);
    const ivyc_tensor *by_erf =
        nested ? scaled(one_plus(ivyc_erf(scaled(x, M_SQRT1_2))), 0.5) : ivyc_scalar(0.5);
    return ivyc_where(direct, by_erf, ivyc_div(y, ivyc_where(direct, ivyc_scalar(1), x)));
}

static const ivyc_tensor *gelu_formula(const ivyc_tensor *g, const ivyc_tensor *x,
                                       const ivyc_tensor *y) {
    const ivyc_tensor *held = may_be_differentiated() ? within_bell(x) : x;
    const ivyc_tensor *density =
        scaled(ivyc_exp(scaled(ivyc_square(held), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
    return ivyc_mul(g, ivyc_add(normal_share(x, y), ivyc_mul(held, density)));
}

static const ivyc_tensor *silu_formula(const ivyc_tensor *g, const ivyc_tensor *x,
                                       const ivyc_tensor *y) {
    (void)y;
    const ivyc_tensor *gate = ivyc_sigmoid(x);
    return ivyc_mul(g, ivyc_mul(gate, one_plus(ivyc_mul(x, sigmoid_complement(x, gate)))));
}

static const ivyc_tensor *elu_slope(const ivyc_tensor *x, const ivyc_tensor *alpha) {
    const ivyc_tensor *is_positive = ivyc_greater(x, ivyc_scalar(0));
    return ivyc_where(is_positive, ivyc_scalar(1),
                      ivyc_mul(alpha, ivyc_exp(zero_where(is_positive, x))));
}

static const ivyc_tensor *hardswish_slope(const ivyc_tensor *x) {
    const ivyc_tensor *between = ivyc_div(ivyc_add(x, ivyc_scalar(1.5)), ivyc_scalar(3));
    return zero_where(ivyc_less_equal(x, ivyc_scalar(-3)),
                      ivyc_where(ivyc_greater_equal(x, ivyc_scalar(3)), ivyc_scalar(1), between));
}

/* Above 30 the slope is 1, even in float64. */
static const ivyc_tensor *mish_slope(const ivyc_tensor *x) {
    x = ivyc_where(ivyc_greater(x, ivyc_scalar(30)), ivyc_scalar(30), x);
    const ivyc_tensor *soft = ivyc_softplus(x), *cosh = ivyc_cosh(soft);
    return ivyc_add(ivyc_tanh(soft), ivyc_div(ivyc_div(ivyc_mul(x, ivyc_sigmoid(x)), cosh), cosh));
}

/* In instructions for each element. A kernel takes the remainder of floats from the C library,
 * which has no vector form of it, so there the slot is faster. */
enum { CHEAP = 1, DIVISION = 4, MATH = 20, REMAINDER = 100 };

/* OPERATION(name, cost, what the tape keeps, the gradient by each operand...). A gradient is an
 * expression in the operands a, b and c, the result y and its cotangent g. It is NULL for an
 * operand that is a bool or a setting. */
#define OPERATION(name, cost, reads, ...) WITH_THREE(name, cost, reads, __VA_ARGS__, NULL, NULL, )
#define WITH_THREE(name, cost, reads, by_a, by_b, by_c, ...)                                       \
    enum { name##_cost = (cost), name##_reads = READS_##reads, name##_is_step = false };           \
    static bool name##_gradient(const struct backward_step *step) {                                \
        int last = step->node->num_inputs - 1;                                                     \
        __attribute__((unused))                                                                    \
        const ivyc_tensor *a = input_of(step, 0),                                                  \
                          *b = input_of(step, last > 0), *c = input_of(step, last),                \
                          *y = output_of(step, 0), *g = step->cotangents[0];                       \
        return GIVE(step, 0, by_a) && (last < 1 || GIVE(step, 1, by_b)) &&                         \
               (last < 2 || GIVE(step, 2, by_c));                                                  \
    }

/* An operation whose gradient is 0 wherever it has one, as is that of any that gives bools. Its
 * rule is zero_gradient; the declaration only lets the table below name a function for every
 * operation. */
#define STEP_FUNCTION(name, cost)                                                                  \
    enum { name##_cost = (cost), name##_reads = READS_SHAPES, name##_is_step = true };             \
    gradient_rule name##_gradient;

OPERATION(add, CHEAP, SHAPES, g, g)
OPERATION(sub, CHEAP, SHAPES, g, ivyc_neg(g))
OPERATION(mul, CHEAP, INPUTS, ivyc_mul(g, b), ivyc_mul(g, a))
OPERATION(div, DIVISION, BOTH, ivyc_div(g, b),
          through(step->is_higher_order ? careful_divisor_formula : divisor_formula, g, b, y))
OPERATION(floormod, REMAINDER, INPUTS, g, ivyc_neg(ivyc_mul(g, ivyc_floor_div(a, b))))
OPERATION(pow, MATH, BOTH, power_by_base(g, a, b), power_by_exponent(g, a, b, y))
OPERATION(neg, CHEAP, SHAPES, ivyc_neg(g))
OPERATION(square, CHEAP, INPUTS, ivyc_mul(g, ivyc_add(a, a)))
OPERATION(sqrt, DIVISION, OUTPUTS, ivyc_div(g, ivyc_add(y, y)))
OPERATION(exp, MATH, OUTPUTS, ivyc_mul(g, y))
OPERATION(expm1, MATH, INPUTS, ivyc_mul(g, ivyc_exp(a)))
OPERATION(log, MATH, INPUTS, ivyc_div(g, a))
OPERATION(log1p, MATH, INPUTS, ivyc_div(g, one_plus(a)))
OPERATION(erf, MATH, INPUTS, ivyc_mul(g, erf_slope(a)))
OPERATION(sin, MATH, INPUTS, ivyc_mul(g, ivyc_cos(a)))
OPERATION(cos, MATH, INPUTS, ivyc_neg(ivyc_mul(g, ivyc_sin(a))))
OPERATION(tan, MATH, OUTPUTS, ivyc_mul(g, one_plus(ivyc_square(y))))
OPERATION(asin, MATH, INPUTS, ivyc_div(g, ivyc_sqrt(one_minus_square(a))))
OPERATION(acos, MATH, INPUTS, ivyc_neg(ivyc_div(g, ivyc_sqrt(one_minus_square(a)))))
OPERATION(atan, MATH, INPUTS, through(atan_formula, g, a, y))
OPERATION(atan2, MATH, INPUTS, angle_by(g, b, a), ivyc_neg(angle_by(g, a, b)))
OPERATION(sinh, MATH, INPUTS, ivyc_mul(g, ivyc_cosh(a)))
OPERATION(cosh, MATH, INPUTS, ivyc_mul(g, ivyc_sinh(a)))
OPERATION(tanh, MATH, BOTH, through(tanh_formula, g, a, y))
OPERATION(asinh, MATH, INPUTS, ivyc_mul(g, asinh_slope(a)))
OPERATION(acosh, MATH, INPUTS, ivyc_div(g, acosh_root(a)))
OPERATION(atanh, MATH, INPUTS, ivyc_div(g, one_minus_square(a)))
OPERATION(minimum, CHEAP, INPUTS, winner_share(g, a, b), winner_share(g, b, a))
OPERATION(maximum, CHEAP, INPUTS, winner_share(g, b, a), winner_share(g, a, b))
OPERATION(clip, CHEAP, INPUTS, clip_share(g, 0, a, b, c), clip_share(g, 1, a, b, c),
          clip_share(g, 2, a, b, c))
OPERATION(abs, CHEAP, INPUTS, ivyc_mul(g, zero_where(ivyc_isnan(a), ivyc_sign(a))))
OPERATION(where, CHEAP, INDICES, NULL, only_where(a, g), zero_where(a, g))
OPERATION(relu, CHEAP, OUTPUTS, zero_where(ivyc_less_equal(y, ivyc_scalar(0)), g))
OPERATION(leaky_relu, CHEAP, INPUTS, ivyc_where(ivyc_greater(a, ivyc_scalar(0)), g, ivyc_mul(g, b)),
          NULL)
OPERATION(sigmoid, MATH, BOTH, through(sigmoid_formula, g, a, y))
OPERATION(softplus, MATH, INPUTS, ivyc_mul(g, ivyc_sigmoid(a)))
OPERATION(gelu, MATH, BOTH, through(gelu_formula, g, a, y))
OPERATION(silu, MATH, INPUTS, through(silu_formula, g, a, y))
OPERATION(hypot, MATH, BOTH, through_length(g, a, y), through_length(g, b, y))
OPERATION(log2, MATH, INPUTS, ivyc_div(scaled(g, M_LOG2E), a))
OPERATION(elu, MATH, INPUTS, ivyc_mul(g, elu_slope(a, b)), NULL)
OPERATION(hardswish, DIVISION, INPUTS, ivyc_mul(g, hardswish_slope(a)))
OPERATION(mish, MATH, INPUTS, ivyc_mul(g, mish_slope(a)))

STEP_FUNCTION(floor_div, REMAINDER)
STEP_FUNCTION(sign, CHEAP)
STEP_FUNCTION(round, CHEAP)
STEP_FUNCTION(floor, CHEAP)
STEP_FUNCTION(ceil, CHEAP)
STEP_FUNCTION(equal, CHEAP)
STEP_FUNCTION(not_equal, CHEAP)
STEP_FUNCTION(less, CHEAP)
STEP_FUNCTION(less_equal, CHEAP)
STEP_FUNCTION(greater, CHEAP)
STEP_FUNCTION(greater_equal, CHEAP)
STEP_FUNCTION(logical_and, CHEAP)
STEP_FUNCTION(logical_or, CHEAP)
STEP_FUNCTION(logical_not, CHEAP)
STEP_FUNCTION(isnan, CHEAP)
STEP_FUNCTION(isfinite, CHEAP)
STEP_FUNCTION(isinf, CHEAP)
STEP_FUNCTION(bitwise_and, CHEAP)
STEP_FUNCTION(bitwise_or, CHEAP)
STEP_FUNCTION(bitwise_xor, CHEAP)
STEP_FUNCTION(bitwise_not, CHEAP)
STEP_FUNCTION(shift_left, CHEAP)
STEP_FUNCTION(shift_right, CHEAP)

#define PRIMITIVE(which, typing)                                                                   \
    {                                                                                              \
        .name = #which, .slot = SLOT_OF(typing), .fusion = FUSE_ELEMENTWISE,                       \
        .kernel_cost = which##_cost, .slot_cost = (int)which##_cost == REMAINDER ? MATH : 0,       \
        .gradient = which##_is_step ? zero_gradient : which##_gradient,                            \
        .reads = (enum reads)which##_reads, .batch = batch_elementwise                             \
    }

const struct primitive true_division_primitive = PRIMITIVE(div, TYPING_REAL);

/* An operation that has no line above does not compile. */
const struct primitive operation_primitives[IVYC_OP_COUNT] = {
#define IVYC_OPERATION(code, NAME, which, operands, typing, ...)                                   \
    [code] = PRIMITIVE(which, TYPING_##typing),
#include <ivyc/operations.h>
};
