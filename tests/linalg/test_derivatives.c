/* First and second derivatives against finite differences, compiled against eager, and the values
 * that gradients take at kinks. */
#include "tests/linalg/helpers.h"

typedef ivyc_tensor *function(const ivyc_tensor *x);

static ivyc_tensor *joined(ivyc_tensor **factors, int count) {
    for (int i = 0; i < count; i++)
        factors[i] = ivyc_reshape(factors[i], IVYC_INTS(ivyc_size(factors[i])));
    return ivyc_concatenate(factors, count, 0);
}

/* Defines a function that gives `count` of the factors f that a call sets, from number `first`. */
#define FACTORS(name, call, first, count)                                                          \
    static ivyc_tensor *name(const ivyc_tensor *x) {                                               \
        ivyc_tensor *f[3];                                                                         \
        return (call) == IVYC_OK ? joined(f + (first), count) : NULL;                              \
    }
#define FUNCTION(name, expression)                                                                 \
    static ivyc_tensor *name(const ivyc_tensor *x) { return expression; }

FUNCTION(symmetric, ivyc_add(x, transposed(x)))
FACTORS(whole_svd, ivyc_svd(x, &f[0], &f[1], &f[2]), 0, 3)
FACTORS(svd_u, ivyc_svd(x, &f[0], NULL, NULL), 0, 1)
FACTORS(svd_s, ivyc_svd(x, NULL, &f[1], NULL), 1, 1)
FACTORS(svd_vh, ivyc_svd(x, NULL, NULL, &f[2]), 2, 1)
FACTORS(whole_qr, ivyc_qr(x, &f[0], &f[1]), 0, 2)
FACTORS(qr_q, ivyc_qr(x, &f[0], NULL), 0, 1)
FACTORS(qr_r, ivyc_qr(x, NULL, &f[1]), 1, 1)
FACTORS(whole_eigh, ivyc_eigh(symmetric(x), &f[0], &f[1]), 0, 2)
FACTORS(eigenvalues, ivyc_eigh(symmetric(x), &f[0], NULL), 0, 1)
FACTORS(eigenvectors, ivyc_eigh(symmetric(x), NULL, &f[1]), 1, 1)
FUNCTION(cholesky, ivyc_cholesky(gram(x)))
FUNCTION(solve_matrices, ivyc_solve(x, ivyc_sin(ivyc_slice(x, ":1"))))
FUNCTION(solve_vector, ivyc_solve(x, ivyc_reduce_sum(ivyc_sin(x), IVYC_INTS(0, 1), false)))
FUNCTION(solve_shared, ivyc_solve(ivyc_reduce_sum(x, IVYC_INTS(0), false), ivyc_sin(x)))
FUNCTION(low_rank_pinv, ivyc_pinv(ivyc_matmul(x, transposed(ivyc_slice(x, ":, ::-1")))))
FUNCTION(tridiagonal, ivyc_solve_tridiagonal(ivyc_sin(x), ivyc_add(ivyc_square(x), ivyc_scalar(3)),
                                             ivyc_cos(ivyc_slice(x, ":1")), x))
FUNCTION(norm_2, ivyc_norm(x, 2, IVYC_INTS(-1), false))
FUNCTION(norm_3, ivyc_norm(x, 3, IVYC_INTS(-1), false))
FUNCTION(norm_half, ivyc_norm(x, 0.5, IVYC_INTS(-1), false))
FUNCTION(norm_largest, ivyc_norm(x, INFINITY, IVYC_INTS(-1), false))
FUNCTION(norm_columns, ivyc_norm(x, 1, IVYC_INTS(-2, -1), false))
FUNCTION(norm_spectral, ivyc_norm(x, 2, IVYC_INTS(-2, -1), false))
FUNCTION(norm_nuclear, ivyc_norm(x, IVYC_NUCLEAR, IVYC_INTS(-2, -1), false))

static const struct {
    function *run;
    bool square_only;
} functions[] = {
    {whole_svd, false},    {svd_u, false},         {svd_s, false},        {svd_vh, false},
    {whole_qr, false},     {qr_q, false},          {qr_r, false},         {whole_eigh, true},
    {eigenvalues, true},   {eigenvectors, true},   {cholesky, true},      {solve_matrices, true},
    {solve_vector, true},  {solve_shared, true},   {ivyc_inv, true},      {ivyc_det, true},
    {ivyc_pinv, false},    {low_rank_pinv, false}, {tridiagonal, false},  {norm_2, false},
    {norm_3, false},       {norm_largest, false},  {norm_columns, false}, {norm_spectral, false},
    {norm_nuclear, false},
};

/* The loss is the sum of run(x) * weights. */
struct probe {
    function *run;
    ivyc_tensor *weights, *direction;
};

static ivyc_tensor *inner(const ivyc_tensor *a, const ivyc_tensor *b) {
    return ivyc_reduce_sum(ivyc_mul(a, b), IVYC_ALL_AXES, false);
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    const struct probe *probe = user;
    return inner(probe->run(xs[0]), probe->weights);
}

/* The loss's derivative along the probe's direction. */
static ivyc_tensor *slope(ivyc_tensor *const *xs, void *user) {
    return inner(gradient_of(loss, user, xs[0]), ((struct probe *)user)->direction);
}

static struct probe random_probe(function *run, const ivyc_tensor *x) {
    ivyc_tensor *y = run(x);
    ck_assert_msg(y != NULL, "%s", ivyc_last_error());
    return (struct probe){run, ivyc_constant(noise(ivyc_shape(y))),
                          ivyc_constant(noise(ivyc_shape(x)))};
}

static void assert_gradient_is_slope(ivyc_loss_fn fn, struct probe *probe, ivyc_tensor *x) {
    const double step = 1e-6;
    ivyc_tensor *gradient = gradient_of(fn, probe, x);
    for (int trial = 0; trial < 3; trial++) {
        ivyc_tensor *move = ivyc_mul(noise(ivyc_shape(x)), ivyc_scalar(step));
        ivyc_tensor *ahead = ivyc_add(x, move), *behind = ivyc_sub(x, move);
        ivyc_tensor *rise =
            ivyc_mul(ivyc_sub(fn(&ahead, probe), fn(&behind, probe)), ivyc_scalar(0.5));
        ASSERT_NEAR(inner(gradient, move), rise, 1e-6 * step * (1 + largest_magnitude(gradient)));
    }
}

static void assert_two_derivatives(function *run, ivyc_tensor *x) {
    struct probe probe = random_probe(run, x);
    assert_gradient_is_slope(loss, &probe, x);
    assert_gradient_is_slope(slope, &probe, x);
}

/* Noise about a diagonal of 2, 3, 4..., so that the spectrum is distinct and away from zero. */
static ivyc_tensor *well_conditioned(int batch, int m, int n) {
    ivyc_tensor *diagonal =
        ivyc_mul(ivyc_slice(eye(m + n), ":%d, :%d", m, n), ivyc_arange(2, n + 2, 1, IVYC_FLOAT64));
    return ivyc_add(diagonal, ivyc_mul(noise(IVYC_INTS(batch, m, n)), ivyc_scalar(0.3)));
}

BACKEND_LOOP_TEST(derivatives_match_finite_differences, COUNT(functions)) {
    static const int shapes[][2] = {{1, 1}, {2, 2}, {4, 4}, {9, 9}, {3, 2}, {2, 5}};
    for (int i = 0; i < COUNT(shapes); i++)
        if (shapes[i][0] == shapes[i][1] || !functions[row].square_only)
            assert_two_derivatives(functions[row].run,
                                   well_conditioned(2, shapes[i][0], shapes[i][1]));
}

BACKEND_LOOP_TEST(empty_operands_have_empty_gradients, COUNT(functions)) {
    ivyc_tensor *xs[] = {noise(IVYC_INTS(2, 0, 0)), noise(IVYC_INTS(2, 0, 3)),
                         noise(IVYC_INTS(2, 3, 0))};
    for (int i = 0; i < (functions[row].square_only ? 1 : COUNT(xs)); i++) {
        struct probe probe = random_probe(functions[row].run, xs[i]);
        ASSERT_SHAPE(gradient_of(loss, &probe, xs[i]), ivyc_shape(xs[i]));
    }
}

static ivyc_status loss_and_gradient(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    return ivyc_execute_with_gradients(loss, user, inputs, 1, &outputs[0], &outputs[1]);
}

static ivyc_tensor *compiled_loss(ivyc_tensor *const *xs, void *user) {
    ivyc_tensor *outputs[2];
    return ivyc_call(user, xs, outputs) == IVYC_OK ? outputs[0] : NULL;
}

BACKEND_LOOP_TEST(compiled_gives_what_eager_does, COUNT(functions)) {
    struct probe probe = random_probe(functions[row].run, well_conditioned(2, 3, 3));
    ivyc_compiled *compiled = ivyc_compile_fn(loss_and_gradient, &probe, 1, 2);
    for (int call = 0; call < 2; call++) {
        ivyc_tensor *x = well_conditioned(2, 3, 3), *outputs[2];
        ASSERT_OK(ivyc_call(compiled, &x, outputs));
        ASSERT_NEAR(outputs[0], loss(&x, &probe), 1e-12);
        ASSERT_NEAR(outputs[1], gradient_of(loss, &probe, x), 1e-12);
        ASSERT_NEAR(gradient_of(compiled_loss, compiled, x), outputs[1], 1e-12);
    }
    ck_assert_int_eq(ivyc_compiled_traces(compiled), 1);
    ivyc_compiled_free(compiled);
}

BACKEND_TEST(det_has_two_derivatives_at_every_rank) {
    for (int rank = 0; rank <= 4; rank++)
        assert_two_derivatives(
            ivyc_det, ivyc_matmul(noise(IVYC_INTS(2, 4, rank)), noise(IVYC_INTS(2, rank, 4))));
    assert_two_derivatives(ivyc_det, MATRIX(1, 1, 0));
    assert_two_derivatives(ivyc_det, MATRIX(3, 3, 1, 2, 3, 4, 5, 6, 7, 8, 9));
    assert_two_derivatives(ivyc_det, F64(IVYC_INTS(3, 2, 2), 1, 2, 2, 4, 1, 0, 0, 1, 0, 0, 0, 0));
}

BACKEND_TEST(pinv_has_two_derivatives_where_singular_values_repeat) {
    assert_two_derivatives(ivyc_pinv, eye(3));
    assert_two_derivatives(ivyc_pinv, ivyc_slice(eye(4), ":2"));
}

static ivyc_tensor *gradient_of_sum(function *run, ivyc_tensor *x) {
    return gradient_of(loss, &(struct probe){run, ivyc_scalar(1), NULL}, x);
}

BACKEND_TEST(the_gradient_of_a_singular_det_is_its_cofactors) {
    ASSERT_CLOSE(gradient_of_sum(ivyc_det, MATRIX(2, 2, 1, 2, 3, 6)), 1e-14, 6, -3, -2, 1);
    ASSERT_CLOSE(gradient_of_sum(ivyc_det, F32(IVYC_INTS(2, 2), 0, 0, 5, 0)), 1e-6, 0, -5, 0, 0);
}

BACKEND_TEST(norms_at_zero_and_at_ties) {
    ivyc_tensor *x = MATRIX(2, 3, 0, 0, 0, 4, -4, 0);
    ASSERT_CLOSE(gradient_of_sum(norm_2, x), 1e-14, 0, 0, 0, M_SQRT1_2, -M_SQRT1_2, 0);
    ASSERT_CLOSE(gradient_of_sum(norm_3, x), 1e-14, 0, 0, 0, cbrt(0.25), -cbrt(0.25), 0);
    ASSERT_CLOSE(gradient_of_sum(norm_half, x), 1e-14, 0, 0, 0, 2, -2, 0);
    ASSERT_VALUES(gradient_of_sum(norm_largest, x), 0, 0, 0, 0.5, -0.5, 0);
    ASSERT_VALUES(gradient_of_sum(norm_columns, x), 0, 0, 0, 0.5, -0.5, 0);
    ASSERT_VALUES(gradient_of_sum(norm_spectral, eye(2)), 0.5, 0, 0, 0.5);
    ASSERT_VALUES(gradient_of_sum(norm_nuclear, eye(2)), 1, 0, 0, 1);
}

BACKEND_TEST(the_gradient_of_cholesky_is_symmetric) {
    ASSERT_VALUES(gradient_of_sum(ivyc_cholesky, eye(2)), 0.5, 0.5, 0.5, 0.5);
}

BACKEND_TEST(a_deficient_qr_spoils_only_its_own_gradient) {
    ASSERT_VALUES(gradient_of_sum(qr_r, F64(IVYC_INTS(2, 1, 1), 0, -2)), NAN, -1);
}
