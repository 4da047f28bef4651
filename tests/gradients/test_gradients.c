/* Reverse mode, against derivatives worked by hand and central differences. */
#include "tests/support.h"

#include <stdlib.h>

#define LOSS(name, result)                                                                         \
    static ivyc_tensor *name(ivyc_tensor *const *xs, void *user) {                                 \
        (void)xs, (void)user;                                                                      \
        return result;                                                                             \
    }

static ivyc_tensor *sum(const ivyc_tensor *x) { return ivyc_reduce_sum(x, IVYC_ALL_AXES, false); }

static ivyc_tensor *gradient(ivyc_loss_fn loss, void *user, ivyc_tensor *x) {
    ivyc_tensor *grad;
    return ivyc_execute_with_gradients(loss, user, &x, 1, NULL, &grad) == IVYC_OK ? grad : NULL;
}

LOSS(dot, sum(ivyc_mul(xs[0], xs[1])))
LOSS(times_user, sum(ivyc_mul(xs[0], user)))
LOSS(times_stopped, sum(ivyc_mul(xs[0], ivyc_stop_gradient(xs[0]))))
LOSS(just_user, user)
LOSS(fourth_power, sum(ivyc_square(ivyc_square(xs[0]))))
LOSS(slope, sum(gradient(fourth_power, NULL, xs[0])))
LOSS(curvature, sum(gradient(slope, NULL, xs[0])))
LOSS(plus_user, sum(ivyc_add(xs[0], user)))
LOSS(times_inner_slope, sum(ivyc_mul(xs[0], gradient(plus_user, xs[0], VECTOR(1)))))
LOSS(slope_of_product, sum(gradient(times_user, xs[0], VECTOR(5))))
LOSS(largest, ivyc_reduce_max(xs[0], IVYC_ALL_AXES, false))
LOSS(magnitude, sum(ivyc_abs(xs[0])))
LOSS(product, ivyc_reduce_prod(xs[0], IVYC_ALL_AXES, false))
LOSS(elsewhere, sum(ivyc_square(ivyc_cast(ivyc_to_backend(xs[0], "device"), IVYC_FLOAT64))))
LOSS(gives_up, (ivyc_fail(IVYC_ERROR_IO, "no more data"), NULL))
LOSS(assigns, ivyc_assign(xs[0], ivyc_scalar(0)) == IVYC_OK ? sum(xs[0]) : NULL)

BACKEND_TEST(value_and_gradients_with_zeros_for_the_unused) {
    ivyc_tensor *xs[] = {VECTOR(1, 2), F32(IVYC_RANK0, 10), F64(IVYC_INTS(1, 2), 5, 6)};
    ivyc_tensor *value, *grads[3];
    ASSERT_OK(ivyc_execute_with_gradients(dot, NULL, xs, 3, &value, grads));
    ASSERT_VALUES(value, 30);
    ASSERT_SAME_BITS(grads[0], VECTOR(10, 10));
    ASSERT_SAME_BITS(grads[1], F32(IVYC_RANK0, 3));
    ASSERT_SAME_BITS(grads[2], F64(IVYC_INTS(1, 2), 0, 0));
}

BACKEND_TEST(a_gradient_follows_the_tensor_and_not_its_storage) {
    ivyc_tensor *x = VECTOR(3, 4), *v = ivyc_variable(x);
    ASSERT_VALUES(gradient(times_user, x, x), 6, 8);
    ASSERT_VALUES(gradient(times_user, v, v), 6, 8);
    ASSERT_VALUES(gradient(times_user, v, x), 3, 4);
    ASSERT_VALUES(gradient(times_user, ivyc_slice(x, ":"), x), 3, 4);
    ASSERT_VALUES(gradient(times_stopped, NULL, x), 3, 4);
    ASSERT_VALUES(gradient(just_user, VECTOR(1), x), 0, 0);
    ivyc_free(v);
}

BACKEND_TEST(gradients_nest) {
    ASSERT_VALUES(gradient(slope, NULL, VECTOR(2, 3)), 48, 108);
    ASSERT_VALUES(gradient(curvature, NULL, VECTOR(2, 3)), 48, 72);
    /* d/dx of x * (d/dy of x + y) is 1, and is 2 if the two levels are confused. */
    ASSERT_VALUES(gradient(times_inner_slope, NULL, VECTOR(1)), 1);
    ASSERT_VALUES(gradient(slope_of_product, NULL, VECTOR(7)), 1);
}

BACKEND_TEST(kinks_ties_and_zeros) {
    ASSERT_VALUES(gradient(largest, NULL, VECTOR(5, 1, 5)), 0.5, 0, 0.5);
    ASSERT_VALUES(gradient(magnitude, NULL, VECTOR(-2, 0, 2)), -1, 0, 1);
    ASSERT_VALUES(gradient(product, NULL, VECTOR(2, 0, 3)), 0, 6, 0);
    ASSERT_VALUES(gradient(product, NULL, VECTOR(0, 0, 3)), 0, 0, 0);
}

BACKEND_TEST(a_gradient_comes_back_across_types_and_backends) {
    ivyc_tensor *grad = gradient(elsewhere, NULL, VECTOR(1, 2));
    ASSERT_SAME_BITS(grad, VECTOR(2, 4));
    ck_assert_str_eq(ivyc_get_backend(grad), test_backend);
}

BACKEND_TEST(errors) {
    ivyc_tensor *x = VECTOR(1, 2), *v = ivyc_variable(x), *whole = VECTOR_OF(IVYC_INT32, 1);
    ASSERT_NULL(gradient(just_user, x, x), IVYC_ERROR_SHAPE, "(2); it must have one element");
    ASSERT_NULL(gradient(just_user, whole, x), IVYC_ERROR_DTYPE, "the result is int32");
    ASSERT_NULL(gradient(largest, NULL, whole), IVYC_ERROR_DTYPE, "xs[0] is int32");
    ASSERT_NULL(gradient(NULL, NULL, x), IVYC_ERROR_ARGUMENT, "the callback is NULL");
    ASSERT_NULL(gradient(gives_up, NULL, x), IVYC_ERROR_IO, "no more data");
    ASSERT_NULL(gradient(times_user, VECTOR(1, 2, 3), x), IVYC_ERROR_SHAPE, "mul: shapes");
    ASSERT_NULL(gradient(assigns, NULL, v), IVYC_ERROR_ARGUMENT, "while its gradient is being");
    ASSERT_VALUES(v, 1, 2);
    ivyc_tensor *twice[] = {x, x}, *value = x, *grads[] = {x, x};
    ASSERT_FAILS(ivyc_execute_with_gradients(dot, NULL, twice, 2, &value, grads),
                 IVYC_ERROR_ARGUMENT, "xs[0] and xs[1] are the same tensor");
    ck_assert(!value && !grads[0] && !grads[1]);
    ASSERT_OK(ivyc_assign(v, x));
    ivyc_free(v);
}

static ivyc_tensor *shaped(const ivyc_tensor *x, int64_t a, int64_t b, int64_t c, int64_t d) {
    return ivyc_reshape(x, IVYC_INTS(a, b, c, d));
}

/* Functions of a and b, both [4, 3] with values in (0.1, 0.9). */
enum { FORMULAS = 24 };
static ivyc_tensor *formula(int number, ivyc_tensor *a, ivyc_tensor *b) {
    ivyc_tensor *pair[] = {a, b}, *rows = TENSOR(IVYC_INT64, IVYC_INTS(4, 1), 2, 0, 2, -1);
    const ivyc_conv_options *same = IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME);
    switch (number) {
    case 0: return ivyc_div(ivyc_sub(a, ivyc_slice(b, "0")), ivyc_slice(b, ":, :1"));
    case 1: return ivyc_add(ivyc_pow(a, b), ivyc_atan2(a, b));
    case 2: return ivyc_mul(ivyc_tan(ivyc_sin(a)), ivyc_acos(ivyc_cos(ivyc_asin(b))));
    case 3: return ivyc_mul(ivyc_tanh(ivyc_sinh(a)), ivyc_acosh(ivyc_cosh(ivyc_atanh(b))));
    case 4: return ivyc_mul(ivyc_log1p(ivyc_exp(ivyc_erf(a))), ivyc_log(ivyc_expm1(ivyc_sqrt(b))));
    case 5: return ivyc_floormod(ivyc_asinh(ivyc_neg(a)), ivyc_atan(b));
    case 6: return ivyc_where(ivyc_less(a, b), ivyc_maximum(a, b), ivyc_minimum(a, ivyc_square(b)));
    case 7: return ivyc_clip(a, ivyc_square(b), ivyc_scalar(0.85));
    case 8: return ivyc_matmul(ivyc_reshape(a, IVYC_INTS(2, 2, 3)), ivyc_swapaxes(b, 0, 1));
    case 9: return ivyc_linear(a, b, ivyc_slice(a, ":, 1"));
    case 10: return ivyc_mul(ivyc_cumsum(a, 0), ivyc_cumprod(b, 1));
    case 11: return ivyc_reduce_prod(ivyc_stack(pair, 2, 1), IVYC_INTS(0, 1), false);
    case 12: return ivyc_reduce_std(ivyc_concatenate(pair, 2, 1), IVYC_INTS(1), true, 1);
    case 13: return ivyc_mul(a, ivyc_reduce_min(b, IVYC_INTS(0), false));
    case 14: return ivyc_set_slice(a, ivyc_slice(b, "1, ::-1"), "::2");
    case 15: return ivyc_constant_pad(a, IVYC_INTS(1, 0, 2, 1), ivyc_slice(b, "1, 1"));
    case 16: return ivyc_mul(ivyc_gather_nd(a, rows), ivyc_flip(b, IVYC_ALL_AXES));
    case 17: return ivyc_scatter_nd(rows, ivyc_mul(a, b), IVYC_INTS(5, 3), IVYC_MAX);
    case 18: return ivyc_scatter_nd(rows, ivyc_mul(a, b), IVYC_INTS(5, 3), IVYC_REPLACE);
    case 19: return ivyc_vector_to_skew_symmetric_matrix(ivyc_mul(a, b));
    case 20: return ivyc_bilinear_resample(shaped(a, 1, 2, 3, 2), shaped(b, 1, 2, 3, 2));
    case 21: return ivyc_conv2d(shaped(a, 1, 3, 2, 2), shaped(b, 2, 1, 2, 3), same);
    case 22:
        return ivyc_conv3d_transpose(ivyc_reshape(a, IVYC_INTS(1, 2, 1, 3, 2)),
                                     ivyc_reshape(b, IVYC_INTS(1, 1, 3, 2, 2)), same);
    default: return ivyc_linspace(a, b, 3, 1, IVYC_FLOAT64);
    }
}

/* Each element has a weight of its own, so a gradient sent to the wrong place shows. */
static ivyc_tensor *weighed(const ivyc_tensor *y) {
    ASSERT_DTYPE(y, IVYC_FLOAT64);
    return sum(ivyc_sin(ivyc_add(y, counting(ivyc_shape(y), IVYC_FLOAT64))));
}

LOSS(of_formula, weighed(formula(*(int *)user, ivyc_slice(xs[0], "0"), ivyc_slice(xs[0], "1"))))
LOSS(of_its_gradient, weighed(gradient(of_formula, user, xs[0])))

static void compare_with_differences(ivyc_loss_fn loss, int number) {
    enum { ELEMENTS = 24 };
    const double step = 1e-6;
    ivyc_tensor *x = random_tensor(IVYC_INTS(2, 4, 3), 0.1, 0.9, IVYC_FLOAT64);
    double *values = values_of(x), slopes[ELEMENTS] = {0};
    for (int i = 0; i < ELEMENTS; i++) {
        double centre = values[i];
        for (int side = -1; side <= 1; side += 2) {
            values[i] = centre + side * step;
            ivyc_tensor *moved = tensor_of(IVYC_FLOAT64, ivyc_shape(x), values, ELEMENTS);
            slopes[i] += side * ivyc_item(loss(&moved, &number)) / (2 * step);
        }
        values[i] = centre;
        ck_assert(isfinite(slopes[i]));
    }
    free(values);
    ASSERT_ARRAY(gradient(loss, &number, x), 1e-5, slopes, ELEMENTS);
}

BACKEND_LOOP_TEST(first_and_second_derivatives_match_central_differences, FORMULAS) {
    compare_with_differences(of_formula, row);
    compare_with_differences(of_its_gradient, row);
}

static ivyc_tensor *sum_of_convolution(ivyc_tensor *const *filters, void *x) {
    return ivyc_reduce_sum(ivyc_conv2d(x, filters[0], NULL), IVYC_ALL_AXES, false);
}

BACKEND_TEST(a_filters_gradient_keeps_its_digits_over_many_cells) {
    ivyc_tensor *x = ivyc_full(IVYC_INTS(16, 256, 256, 1), ivyc_scalar(0.1), IVYC_FLOAT32);
    ivyc_tensor *filter = ivyc_ones(IVYC_INTS(1, 1, 1, 1), IVYC_FLOAT32), *slope;
    ASSERT_OK(ivyc_execute_with_gradients(sum_of_convolution, x, &filter, 1, NULL, &slope));
    ASSERT_CLOSE(slope, 1e-6, 104857.6);
}

static ivyc_tensor *flat_places(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_add(ivyc_pow(xs[0], ivyc_scalar(0)), ivyc_abs(xs[0])),
                           IVYC_ALL_AXES, false);
}

BACKEND_TEST(a_zeroth_power_and_abs_of_nan_have_no_slope) {
    ivyc_tensor *x = VECTOR(NAN, 0, 1e-42), *slope;
    ASSERT_OK(ivyc_execute_with_gradients(flat_places, NULL, &x, 1, NULL, &slope));
    ASSERT_VALUES(slope, 0, 0, 1);
}

LOSS(powers, sum(ivyc_pow(xs[0], xs[1])))
LOSS(to_power_of_user, sum(ivyc_pow(xs[0], user)))

BACKEND_TEST(small_whole_powers_have_their_slopes) {
    ivyc_tensor *x = VECTOR(-2, 0, 0.5);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar(-2), x), 0.25, -INFINITY, -16);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar(-1), x), -0.25, -INFINITY, -4);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar(1), x), 1, 1, 1);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar_int(2), x), -4, 0, 1);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar(3), x), 12, 0, 0.75);
    ASSERT_VALUES(gradient(to_power_of_user, ivyc_scalar(4), x), -32, 0, 0.5);
}

static ivyc_status slopes_of_power(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *xs[] = {in[0], ivyc_scalar(2)};
    return ivyc_execute_with_gradients(powers, user, xs, 2, NULL, out);
}

BACKEND_TEST(a_whole_scalar_exponent_has_a_slope_too) {
    ivyc_tensor *x = VECTOR(3), *slopes[2];
    ivyc_compiled *fn = ivyc_compile_fn(slopes_of_power, NULL, 1, 2);
    for (int compiled = 0; compiled < 2; compiled++) {
        ASSERT_OK(compiled ? ivyc_call(fn, &x, slopes) : slopes_of_power(&x, slopes, NULL));
        ASSERT_CLOSE(slopes[0], 1e-6, 6);
        ASSERT_CLOSE(slopes[1], 1e-6, 9 * log(3));
    }
    ivyc_compiled_free(fn);
}
