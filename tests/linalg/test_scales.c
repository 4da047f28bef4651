/* Small matrices whose entries differ widely in size, or are huge, tiny or subnormal. Each result
 * must be right in its own leading digits, however small it is beside the others. The expected
 * values are mpmath's, at 5,000 bits. */
#include "tests/linalg/helpers.h"

#include <float.h>
#include <stdlib.h>

static ivyc_tensor *singular_values(const ivyc_tensor *x) {
    ivyc_tensor *s;
    return ivyc_svd(x, NULL, &s, NULL) == IVYC_OK ? s : NULL;
}

static ivyc_tensor *eigenvalues(const ivyc_tensor *x) {
    ivyc_tensor *values;
    return ivyc_eigh(x, &values, NULL) == IVYC_OK ? values : NULL;
}

static ivyc_tensor *triangle(const ivyc_tensor *x) {
    ivyc_tensor *r;
    return ivyc_qr(x, NULL, &r) == IVYC_OK ? r : NULL;
}

static const struct example {
    ivyc_tensor *(*compute)(const ivyc_tensor *x);
    int side;
    double matrix[9], expected[4];
} examples[] = {
    {singular_values, 2, {1, 2, 0, 1e-20}, {2.23606797749979, 4.472135954999579e-21}},
    {singular_values, 2, {1, 0, 2, 1e-20}, {2.23606797749979, 4.472135954999579e-21}},
    {singular_values, 2, {1e-20, 2, 0, 1}, {2.23606797749979, 4.472135954999579e-21}},
    {singular_values, 2, {1, 2, 0, 1e-200}, {2.23606797749979, 4.472135954999579e-201}},
    {singular_values, 2, {1e-100, 1, 0, 1e-100}, {1, 1e-200}},
    {singular_values, 2, {1, 2, 3e-30, -4e-30}, {2.23606797749979, 4.472135954999579e-30}},
    {singular_values, 2, {3e-30, 1, 4e-30, 2}, {2.23606797749979, 8.944271909999157e-31}},
    {singular_values, 2, {1e300, 2e300, 0, 1e100}, {2.23606797749979e+300, 4.472135954999579e+99}},
    {singular_values, 2, {1e200, 0, 0, -1e-200}, {1e+200, 1e-200}},
    {singular_values,
     2,
     {1e308, 1e308, 0, 1e290},
     {1.4142135623730951e+308, 7.071067811865475e+289}},
    {singular_values,
     2,
     {1e-290, 2e-290, 0, 1e-305},
     {2.23606797749979e-290, 4.472135954999579e-306}},
    {singular_values,
     2,
     {3e-310, 0, 4e-310, 5e-310},
     {6.70820393249935e-310, 2.2360679774998e-310}},
    {singular_values,
     3,
     {1, 2, 0, 0, 1e-20, 0, 0, 0, 1},
     {2.23606797749979, 1, 4.472135954999579e-21}},
    {singular_values,
     3,
     {1, 2, 0, 0, 1e-20, 3, 0, 0, 4},
     {5, 2.23606797749979, 3.577708763999663e-21}},
    {singular_values,
     3,
     {1e-20, 2, 0, 0, 1, 3, 0, 0, 4},
     {5.04383846974807, 2.135343881226031, 3.713906763541037e-21}},
    {singular_values,
     3,
     {1e-20, 1, 0, 0, 1e-20, 1, 0, 0, 1},
     {1.4142135623730951, 1, 7.071067811865475e-41}},
    {eigenvalues, 2, {1, 1e-20, 1e-20, 3e-40}, {2.0000000000000003e-40, 1}},
    {eigenvalues, 2, {-3e-200, 1e-100, 1e-100, -1}, {-1, -2e-200}},
    {eigenvalues, 2, {0, 1e-100, 1e-100, 1}, {-1e-200, 1}},
    {eigenvalues, 2, {1e300, 1e200, 1e200, 3e100}, {2e+100, 1e+300}},
    {eigenvalues, 2, {1e300, 0, 0, 1e-100}, {1e-100, 1e+300}},
    {eigenvalues,
     2,
     {1e308, 1e308, 1e308, -1e308},
     {-1.4142135623730951e+308, 1.4142135623730951e+308}},
    {eigenvalues,
     2,
     {2e-310, 1e-310, 1e-310, 3e-310},
     {1.3819660112501e-310, 3.61803398874987e-310}},
    {triangle, 2, {1, 2, 1e-20, 3e-20}, {1, 2, 0, 1.0000000000000004e-20}},
    {triangle,
     2,
     {1e300, 1e-300, 2e300, 3e-300},
     {2.23606797749979e+300, 3.1304951684997056e-300, 0, 4.4721359549995805e-301}},
    {triangle, 2, {3e-310, 1e-310, 4e-310, 5e-310}, {5e-310, 4.6e-310, 0, 2.2e-310}},
    {ivyc_det, 2, {1e-20, 3e-20, 1, 2}, {-1.0000000000000004e-20}},
    {ivyc_det, 2, {1e150, 2e150, 1e-150, 3e-150}, {1.0000000000000002}},
    {ivyc_det, 3, {1e-200, 1e-200, 0, 0, 1e-200, 1, 0, 0, 1e300}, {1e-100}},
    {ivyc_inv,
     2,
     {1e-20, 3e-20, 1, 2},
     {-1.9999999999999993e+20, 2.999999999999999, 9.999999999999997e+19, -0.9999999999999996}},
    {ivyc_inv,
     2,
     {1e300, 1e-300, 2e300, 3e-300},
     {2.9999999999999996e-300, -9.999999999999999e-301, -1.9999999999999995e+300,
      9.999999999999998e+299}},
    {ivyc_cholesky,
     2,
     {3e-200, 1e-100, 1e-100, 1},
     {1.7320508075688772e-100, 0, 0.5773502691896257, 0.816496580927726}},
    {ivyc_cholesky, 2, {1e308, 0.1, 0.1, 1e-308}, {1e+154, 0, 1e-155, 9.949874371066199e-155}},
};

static void assert_digits(const ivyc_tensor *x, const double *expected, double epsilon,
                          int example) {
    double *found = values_of(x);
    for (int i = 0; i < ivyc_size(x); i++)
        ck_assert_msg(fabs(found[i] - expected[i]) <=
                          8 * (epsilon * fabs(expected[i]) + DBL_TRUE_MIN),
                      "[%s] example %d, element %d is %.17g, not %.17g", test_backend, example, i,
                      found[i], expected[i]);
    free(found);
}

static ivyc_status compute(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *example) {
    outputs[0] = ((const struct example *)example)->compute(inputs[0]);
    return IVYC_OK;
}

static ivyc_tensor *checked_sum(ivyc_tensor *const *inputs, void *user) {
    const struct example *example = user;
    ivyc_tensor *y = example->compute(inputs[0]);
    assert_digits(y, example->expected, DBL_EPSILON, (int)(example - examples));
    return ivyc_reduce_sum(y, IVYC_ALL_AXES, false);
}

BACKEND_TEST(results_keep_their_digits_eagerly_compiled_and_in_a_gradient) {
    for (int i = 0; i < COUNT(examples); i++) {
        const struct example *example = &examples[i];
        int64_t n = example->side;
        ivyc_tensor *x = tensor_of(IVYC_FLOAT64, IVYC_INTS(n, n), example->matrix, n * n), *y;
        assert_digits(example->compute(x), example->expected, DBL_EPSILON, i);
        ivyc_compiled *fn = ivyc_compile_fn(compute, (void *)example, 1, 1);
        ASSERT_OK(ivyc_call(fn, &x, &y));
        assert_digits(y, example->expected, DBL_EPSILON, i);
        ivyc_compiled_free(fn);
        gradient_of(checked_sum, (void *)example, x);
    }
}

BACKEND_TEST(so_does_float32) {
    ivyc_tensor *x = F32(IVYC_INTS(2, 2), 1, 2, 0, 1e-20);
    assert_digits(singular_values(x), examples[0].expected, FLT_EPSILON, 0);
}

static ivyc_tensor *least_singular_value(ivyc_tensor *const *inputs, void *user) {
    (void)user;
    return ivyc_slice(singular_values(inputs[0]), "1");
}

BACKEND_TEST(so_does_the_slope_of_the_least_singular_value) {
    static const double slopes[] = {3.577708763999663e-21, -1.7888543819998316e-21,
                                    -0.8944271909999159, 0.4472135954999579};
    assert_digits(gradient_of(least_singular_value, NULL, MATRIX(2, 2, 1, 2, 0, 1e-20)), slopes,
                  DBL_EPSILON, 0);
}

/* The product of the singular values is that of the diagonal, and their squares add up to those of
 * the entries. */
BACKEND_TEST(random_triangles_keep_their_determinant_and_norm) {
    enum { TRIANGLES = 500 };
    static double entries[TRIANGLES][4];
    for (int i = 0; i < TRIANGLES; i++)
        for (int j = 0; j < 4; j++)
            entries[i][j] = j == 1 + i % 2 ? 0
                                           : ldexp(random_real(-1, 1),
                                                   random_between(-200, 200) / (1 + i % 5 * 10));
    double *s = values_of(singular_values(
        tensor_of(IVYC_FLOAT64, IVYC_INTS(TRIANGLES, 2, 2), entries[0], (int64_t)4 * TRIANGLES)));
    for (int64_t i = 0; i < TRIANGLES; i++) {
        const double *x = entries[i];
        double product = s[2 * i] * s[2 * i + 1] / fabs(x[0] * x[3]),
               norm = hypot(s[2 * i], s[2 * i + 1]) / hypot(hypot(x[0], x[3]), x[1] + x[2]);
        ck_assert_msg(fabs(product - 1) < 16 * DBL_EPSILON && fabs(norm - 1) < 16 * DBL_EPSILON,
                      "[%s] %a %a %a %a gives %a and %a", test_backend, x[0], x[1], x[2], x[3],
                      s[2 * i], s[2 * i + 1]);
    }
    free(s);
}

/* Its rows shrink from 1 to 1e-280, and Jacobi's method takes over a hundred sweeps. */
TEST(a_large_graded_matrix_converges_on_ref) {
    enum { SIDE = 200 };
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *sizes = ivyc_exp(ivyc_arange(0, -3.25 * SIDE, -3.25, IVYC_FLOAT64));
    ivyc_tensor *x = ivyc_mul(noise(IVYC_INTS(SIDE, SIDE)), ivyc_expand_dims(sizes, 1));
    ivyc_tensor *norm = ivyc_reduce_sum(ivyc_square(x), IVYC_ALL_AXES, false);
    ASSERT_NEAR(ivyc_reduce_sum(ivyc_square(singular_values(x)), IVYC_ALL_AXES, false), norm,
                1e-11);
}

BACKEND_LOOP_TEST(a_log_determinant_does_not_overflow, 2) {
    enum { SIDE = 30 };
    ivyc_tensor *twisted = ivyc_flip(ivyc_tril(ivyc_ones(IVYC_INTS(SIDE, SIDE), IVYC_FLOAT32), 0),
                                     IVYC_INTS(0)),
                *sign, *size;
    double scale = row ? 3e30 : 3e-30;
    ASSERT_OK(ivyc_slogdet(ivyc_mul(twisted, ivyc_scalar(scale)), &sign, &size));
    ASSERT_VALUES(sign, -1);
    ASSERT_CLOSE(size, 1e-6, SIDE * log(scale));
    ASSERT_OK(ivyc_slogdet(F32(IVYC_INTS(2, 2, 2), 1, 2, 2, 4, NAN, 0, 0, 1), &sign, &size));
    ASSERT_VALUES(sign, 0, NAN);
    ASSERT_VALUES(size, -INFINITY, NAN);
}

static ivyc_status exponential(ivyc_tensor *const *x, ivyc_tensor **y, void *user) {
    (void)user;
    y[0] = ivyc_matrix_exp(x[0]);
    return IVYC_OK;
}

/* A fast turn, a matrix far from normal, a stiff one, and one that is not finite. Each squaring
 * doubles the error. The second needs 10 by the norm of its cube, where its own norm asks for 30.
 */
BACKEND_LOOP_TEST(each_exponential_gets_the_squarings_that_it_needs, 2) {
    ivyc_tensor *x = F64(IVYC_INTS(4, 2, 2), 0, -100, 100, 0, 1, 1e9, 0, -1, -200, 0, 0, -0.5,
                         INFINITY, 0, 0, 0),
                *y;
    ivyc_compiled *fn = ivyc_compile_fn(exponential, NULL, 1, 1);
    ASSERT_OK(row && !is_on_gpu() ? ivyc_call(fn, &x, &y) : exponential(&x, &y, NULL));
    ASSERT_CLOSE(y, 0x1p10 * 0x1p-52, cos(100), -sin(100), sin(100), cos(100), exp(1),
                 1e9 * sinh(1), 0, exp(-1), 0, 0, 0, exp(-0.5), NAN, NAN, NAN, NAN);
    ASSERT_CLOSE(ivyc_log(ivyc_slice(y, "2, 0, 0")), 1e-14, -200);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(least_squares_gives_the_shortest_solution) {
    ASSERT_CLOSE(
        ivyc_lstsq(F64(IVYC_INTS(3, 2), 1, 2, 2, 4, 2, 4), VECTOR_OF(IVYC_FLOAT64, 5, 10, 10)),
        1e-14, 1, 2);
}

BACKEND_LOOP_TEST(an_exponential_keeps_slow_modes_beside_fast_ones, 2) {
    ivyc_dtype dtype = row ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ivyc_tensor *rates = VECTOR_OF(dtype, -1e12, -1, 1, -20);
    ivyc_tensor *found = ivyc_diagonal(ivyc_matrix_exp(ivyc_diag(rates, 0)), 0);
    ASSERT_CLOSE(ivyc_div(found, VECTOR_OF(IVYC_FLOAT64, 1, exp(-1), exp(1), exp(-20))),
                 row ? 1e-13 : 2e-5, 0, 1, 1, 1);
}
