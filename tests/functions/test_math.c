/* The math module against libm in long double, with each set of vector loops. */
#include "tests/support.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 2003, MOST_ULP = 4 };

#define UNARY(name, low, high)                                                                     \
    { #name, ivyc_##name, name##l, NULL, NULL, low, high }
#define BINARY(name, low, high)                                                                    \
    { #name, NULL, NULL, ivyc_##name, name##l, low, high }

static const struct function {
    const char *name;
    ivyc_tensor *(*unary)(const ivyc_tensor *);
    long double (*exact_unary)(long double);
    ivyc_tensor *(*binary)(const ivyc_tensor *, const ivyc_tensor *);
    long double (*exact_binary)(long double, long double);
    double low, high;
} functions[] = {
    UNARY(sqrt, 0, 100),   UNARY(exp, -110, 100), UNARY(expm1, -5, 5),   UNARY(log, 0, 4),
    UNARY(log1p, -1, 3),   UNARY(erf, -4, 4),     UNARY(sin, -100, 100), UNARY(cos, -100, 100),
    UNARY(tan, -100, 100), UNARY(asin, -1, 1),    UNARY(acos, -1, 1),    UNARY(atan, -10, 10),
    UNARY(sinh, -10, 10),  UNARY(cosh, -10, 10),  UNARY(tanh, -5, 5),    UNARY(asinh, -10, 10),
    UNARY(acosh, 1, 10),   UNARY(atanh, -1, 1),   BINARY(pow, 0, 10),    BINARY(atan2, -5, 5),
};

/* Special values, each against each for a second operand, and then by turns the function's own
 * range and a wide spread of magnitudes. */
static ivyc_tensor *samples(const struct function *function, ivyc_dtype dtype, bool second) {
    const double special[] = {0, -0.0, 1, -1, 2, -3, 0.5, INFINITY, -INFINITY, NAN, 1e-40, FLT_MAX};
    double values[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        if (i < COUNT(special) * COUNT(special)) {
            values[i] = special[second ? i / COUNT(special) : i % COUNT(special)];
        } else if (i % 2) {
            values[i] = random_real(function->low, function->high);
        } else {
            int exponent = i % 8 ? random_between(-40, 40) : random_between(-1074, 1023);
            values[i] = ldexp(random_real(-1, 1), exponent);
        }
    }
    return tensor_of(dtype, IVYC_INTS(SAMPLES), values, SAMPLES);
}

static long double ulp_error(double value, long double exact, ivyc_dtype dtype) {
    bool single = dtype == IVYC_FLOAT32;
    double rounded = single ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(value)) return isnan(rounded) && isnan(value) ? 0 : INFINITY;
    if (isinf(rounded)) return value == rounded ? 0 : INFINITY;
    int exponent = ilogb(fmax(fabs(rounded), single ? FLT_MIN : DBL_MIN));
    return fabsl(value - exact) / ldexpl(single ? FLT_EPSILON : DBL_EPSILON, exponent);
}

static ivyc_tensor *apply(const struct function *function, ivyc_tensor *a, ivyc_tensor *b) {
    return function->unary ? function->unary(a) : function->binary(a, b);
}

static void check_accuracy(const struct function *function, ivyc_tensor *a, ivyc_tensor *b,
                           ivyc_tensor *y) {
    double *as = values_of(a), *bs = values_of(b), *ys = values_of(y);
    ivyc_dtype dtype = ivyc_get_dtype(a);
    for (int i = 0; i < SAMPLES; i++) {
        long double exact =
            function->unary ? function->exact_unary(as[i]) : function->exact_binary(as[i], bs[i]);
        if (ulp_error(ys[i], exact, dtype) > MOST_ULP)
            ck_abort_msg("%s %s of %a (and %a) is %a, not %La", ivyc_dtype_name(dtype),
                         function->name, as[i], bs[i], ys[i], exact);
    }
    free(as);
    free(bs);
    free(ys);
}

static void check_part(const struct function *function, ivyc_tensor *a, ivyc_tensor *b,
                       ivyc_tensor *whole, int start, int stop, int step) {
    ivyc_tensor *parts[] = {a, b, whole};
    for (int i = 0; i < 3; i++) parts[i] = ivyc_slice(parts[i], "%d:%d:%d", start, stop, step);
    const char *problem = bits_problem(apply(function, parts[0], parts[1]), parts[2]);
    ck_assert_msg(!problem, "%s %s of %d:%d:%d: %s", ivyc_dtype_name(ivyc_get_dtype(a)),
                  function->name, start, stop, step, problem);
}

/* An element's bits may not depend on whether it falls in a loop's body, its tail or a stride. */
static void check_tails(const struct function *function, ivyc_tensor *a, ivyc_tensor *b) {
    ivyc_tensor *whole = apply(function, a, b);
    for (int length = 1; length <= 35; length++)
        check_part(function, a, b, whole, 150 + 37 * length, 150 + 38 * length, 1);
    check_part(function, a, b, whole, SAMPLES, 150, -3);
}

/* The last row is ref. */
LONG_TEST(within_4_ulp_and_tails_round_as_bodies_do, num_cpu_levels() + 1,
          row < num_cpu_levels() && is_emulated(cpu_levels[row])) {
    if (row < num_cpu_levels())
        use_cpu_level(cpu_levels[row]);
    else
        ASSERT_OK(ivyc_set_backend("ref"));
    for (int i = 0; i < COUNT(functions); i++)
        for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
            ivyc_tensor *a = samples(&functions[i], dtype, false);
            ivyc_tensor *b = samples(&functions[i], dtype, true);
            check_accuracy(&functions[i], a, b, apply(&functions[i], a, b));
            check_tails(&functions[i], a, b);
        }
}

/* The inputs are each function's two operands in turn. */
static ivyc_status apply_all(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    for (int i = 0; i < COUNT(functions); i++, inputs += 2)
        outputs[i] = apply(&functions[i], inputs[0], inputs[1]);
    return IVYC_OK;
}

LONG_TEST(compiled_functions_are_within_4_ulp_too, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    use_cpu_level(cpu_levels[row]);
    ivyc_compiled *all = ivyc_compile_fn(apply_all, NULL, 2 * COUNT(functions), COUNT(functions));
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *inputs[2 * COUNT(functions)], *outputs[COUNT(functions)];
        for (int i = 0; i < COUNT(inputs); i++)
            inputs[i] = samples(&functions[i / 2], dtype, i % 2);
        ASSERT_OK(ivyc_call(all, inputs, outputs));
        if (strcmp(ivyc_get_backend(outputs[0]), "openblas") == 0)
            ASSERT_FINE(ivyc_compiled_fallback(all));
        for (int i = 0; i < COUNT(inputs); i += 2)
            check_accuracy(&functions[i / 2], inputs[i], inputs[i + 1], outputs[i / 2]);
    }
    ivyc_compiled_free(all);
}

static const double exponents[] = {-64, -20.5, -7,   -3, -2, -1.5, -1, -0.5, 0,    0.5, 1,
                                   1.5, 2,     2.25, 3,  4,  5,    12, 63,   63.5, 65,  NAN};

static ivyc_status raise_to_each(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    for (int i = 0; i < COUNT(exponents); i++)
        outputs[i] = ivyc_pow(inputs[0], ivyc_scalar(exponents[i]));
    return IVYC_OK;
}

/* The second row is compiled. */
LOOP_TEST(scalar_exponents_are_within_4_ulp, 2) {
    const struct function power = BINARY(pow, -10, 10);
    ivyc_compiled *fn = ivyc_compile_fn(raise_to_each, NULL, 1, COUNT(exponents));
    ivyc_compiled_set_eager(fn, row == 0);
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *a = samples(&power, dtype, false), *powers[COUNT(exponents)];
        ASSERT_OK(ivyc_call(fn, &a, powers));
        for (int i = 0; i < COUNT(exponents); i++) {
            ivyc_tensor *b = ivyc_mul(ivyc_ones_like(a), ivyc_scalar(exponents[i]));
            check_accuracy(&power, a, b, powers[i]);
        }
    }
    ivyc_compiled_free(fn);
}
