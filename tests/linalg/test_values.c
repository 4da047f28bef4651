/* Results that can be worked out on paper. */
#include "tests/linalg/helpers.h"

static const double close_enough = 1e-14;

BACKEND_TEST(svd_of_known_matrices) {
    ivyc_tensor *u, *s, *vh;
    ASSERT_OK(ivyc_svd(MATRIX(2, 2, 3, 0, 4, 5), &u, &s, &vh));
    double tenth = sqrt(0.1);
    ASSERT_CLOSE(u, close_enough, tenth, 3 * tenth, 3 * tenth, -tenth);
    ASSERT_CLOSE(s, close_enough, sqrt(45), sqrt(5));
    ASSERT_CLOSE(vh, close_enough, M_SQRT1_2, M_SQRT1_2, M_SQRT1_2, -M_SQRT1_2);

    ASSERT_OK(ivyc_svd(MATRIX(2, 3, 0, 0, 2, -3, 0, 0), &u, &s, &vh));
    ASSERT_CLOSE(u, close_enough, 0, 1, 1, 0);
    ASSERT_CLOSE(s, close_enough, 3, 2);
    ASSERT_CLOSE(vh, close_enough, -1, 0, 0, 0, 0, 1);
}

BACKEND_TEST(qr_of_a_known_matrix) {
    ivyc_tensor *q, *r;
    ASSERT_OK(ivyc_qr(MATRIX(3, 2, -3, -6, 4, 8, 0, -2), &q, &r));
    ASSERT_CLOSE(q, close_enough, -0.6, 0, 0.8, 0, 0, -1);
    ASSERT_CLOSE(r, close_enough, 5, 10, 0, 2);
}

BACKEND_LOOP_TEST(the_first_of_tied_entries_is_positive, 2) {
    ivyc_dtype dtype = row ? IVYC_FLOAT64 : IVYC_FLOAT32;
    double tolerance = row ? close_enough : 1e-6, root = M_SQRT1_2;
    ivyc_tensor *values, *vectors;
    ASSERT_OK(ivyc_eigh(TENSOR(dtype, IVYC_INTS(2, 2), 2, 1, 1, 2), &values, &vectors));
    ASSERT_CLOSE(values, tolerance, 1, 3);
    ASSERT_CLOSE(vectors, tolerance, root, root, -root, root);
    ASSERT_OK(ivyc_eigh(TENSOR(dtype, IVYC_INTS(3, 3), 2, -1, 0, -1, 2, -1, 0, -1, 2), &values,
                        &vectors));
    ASSERT_CLOSE(values, tolerance, 2 - M_SQRT2, 2, 2 + M_SQRT2);
    ASSERT_CLOSE(vectors, tolerance, 0.5, root, -0.5, root, 0, root, 0.5, -root, -0.5);
}

/* D (1 + I) D, whose eigenvalues tend to the squares of D times 2, 3/2, 4/3 and 5/4. */
BACKEND_TEST(a_graded_matrix_keeps_its_small_eigenvalues) {
    ivyc_tensor *d = VECTOR(1, 1e-2, 1e-4, 1e-6), *values;
    ivyc_tensor *a = ivyc_add(ivyc_identity(4, IVYC_RANK0, IVYC_FLOAT32), ivyc_scalar(1));
    ASSERT_OK(ivyc_eigh(ivyc_mul(ivyc_mul(a, d), ivyc_expand_dims(d, 1)), &values, NULL));
    ASSERT_CLOSE(ivyc_div(ivyc_flip(values, IVYC_ALL_AXES), ivyc_square(d)), 1e-3, 2, 1.5, 4.0 / 3,
                 1.25);
}

BACKEND_TEST(only_wanted_factors_are_given) {
    ivyc_tensor *x = MATRIX(2, 2, -2, 0, 0, 1), *factor;
    ASSERT_OK(ivyc_svd(x, NULL, &factor, NULL));
    ASSERT_VALUES(factor, 2, 1);
    ASSERT_OK(ivyc_svd(x, NULL, NULL, &factor));
    ASSERT_VALUES(factor, -1, 0, 0, 1);
    ASSERT_OK(ivyc_qr(x, NULL, &factor));
    ASSERT_VALUES(factor, 2, 0, 0, 1);
    ASSERT_OK(ivyc_qr(x, &factor, NULL));
    ASSERT_VALUES(factor, -1, 0, 0, 1);
    ASSERT_OK(ivyc_eigh(x, &factor, NULL));
    ASSERT_VALUES(factor, -2, 1);
    ASSERT_OK(ivyc_svd(x, NULL, NULL, NULL));
}

BACKEND_TEST(cholesky_of_a_known_matrix) {
    ASSERT_VALUES(ivyc_cholesky(MATRIX(3, 3, 4, 2, -4, 2, 10, 1, -4, 1, 21)), 2, 0, 0, 1, 3, 0, -2,
                  1, 4);
}

BACKEND_TEST(solve_takes_a_vector_only_at_rank_one) {
    ivyc_tensor *a = F64(IVYC_INTS(2, 2, 2), 0, 2, 1, 0, 1, 1, 0, 1);
    ivyc_tensor *x = ivyc_solve(a, VECTOR(4, 6));
    ASSERT_SHAPE(x, IVYC_INTS(2, 2));
    ASSERT_VALUES(x, 6, 2, -2, 6);
    x = ivyc_solve(a, MATRIX(2, 2, 4, 2, 6, 0));
    ASSERT_SHAPE(x, IVYC_INTS(2, 2, 2));
    ASSERT_VALUES(x, 6, 0, 2, 1, -2, 2, 6, 0);
    x = ivyc_solve(ivyc_slice(a, "0"), counting(IVYC_INTS(3, 2, 1), IVYC_FLOAT64));
    ASSERT_SHAPE(x, IVYC_INTS(3, 2, 1));
    ASSERT_VALUES(x, 1, 0, 3, 1, 5, 2);
}

BACKEND_TEST(inverses_and_determinants) {
    ivyc_tensor *x = MATRIX(2, 2, 1, 2, 3, 4);
    ASSERT_CLOSE(ivyc_inv(x), close_enough, -2, 1, 1.5, -0.5);
    ASSERT_CLOSE(ivyc_det(x), close_enough, -2);
    ASSERT_SHAPE(ivyc_det(x), IVYC_RANK0);
    ASSERT_VALUES(ivyc_det(MATRIX(2, 2, 1, 2, 2, 4)), 0);
    ASSERT_VALUES(ivyc_det(ivyc_ones(IVYC_INTS(10, 10), IVYC_FLOAT64)), 0);
    ASSERT_VALUES(ivyc_det(ivyc_flip(eye(10), IVYC_INTS(0))), -1);
}

BACKEND_LOOP_TEST(a_determinant_does_not_overflow_on_the_way, 2) {
    int n = row ? 12 : 4;
    double pivots[12];
    for (int i = 0; i < n; i++) pivots[i] = i < n / 2 ? 0x1p900 : 0x1p-900;
    ivyc_tensor *x = ivyc_mul(eye(n), tensor_of(IVYC_FLOAT64, IVYC_INTS(n), pivots, n));
    ASSERT_VALUES(ivyc_det(x), 1);
    ASSERT_VALUES(ivyc_det(ivyc_flip(x, IVYC_ALL_AXES)), 1);
    ASSERT_VALUES(ivyc_det(ivyc_mul(eye(n), ivyc_scalar(0x1p900))), INFINITY);
}

BACKEND_TEST(pinv_drops_singular_values_up_to_its_cutoff) {
    ASSERT_CLOSE(ivyc_pinv(MATRIX(2, 2, 1, 2, 2, 4)), close_enough, 0.04, 0.08, 0.08, 0.16);
    ASSERT_VALUES(ivyc_pinv(MATRIX(1, 2, 0, 0)), 0, 0);
    ASSERT_VALUES(ivyc_pinv(F32(IVYC_INTS(2, 2), 1, 0, 0, 20 * 0x1p-23)), 1, 0, 0, 0);
    ASSERT_VALUES(ivyc_pinv(F32(IVYC_INTS(2, 2), 1, 0, 0, 32 * 0x1p-23)), 1, 0, 0, 0x1p18);
}

BACKEND_TEST(a_tridiagonal_system_ignores_its_corners) {
    ASSERT_CLOSE(ivyc_solve_tridiagonal(VECTOR(NAN, 1, 2), VECTOR(4, 5, 6), VECTOR(1, -1, NAN),
                                        VECTOR(6, 8, 22)),
                 1e-6, 1, 2, 3);
    ivyc_tensor *minus_one = ivyc_scalar(-1);
    ASSERT_CLOSE(ivyc_solve_tridiagonal(minus_one, ivyc_scalar(2), minus_one, VECTOR(1, 0, 1)),
                 1e-6, 1, 1, 1);
    ASSERT_VALUES(ivyc_solve_tridiagonal(minus_one, ivyc_scalar(0), minus_one, VECTOR(1)),
                  INFINITY);
}

BACKEND_TEST(vector_norms) {
    static const double orders_and_norms[][2] = {{2, 5},        {1, 7},         {0, 2},
                                                 {INFINITY, 4}, {-INFINITY, 0}, {-1, 0}};
    ivyc_tensor *x = MATRIX(1, 3, 3, 0, -4);
    for (int i = 0; i < COUNT(orders_and_norms); i++) {
        const double *pair = orders_and_norms[i];
        ASSERT_VALUES(ivyc_norm(x, pair[0], IVYC_INTS(1), false), pair[1]);
        ASSERT_VALUES(ivyc_norm(x, pair[0], IVYC_ALL_AXES, false), pair[1]);
    }
    ASSERT_CLOSE(ivyc_norm(x, 3, IVYC_INTS(-1), false), close_enough, cbrt(91));
    ASSERT_VALUES(ivyc_norm(x, IVYC_FROBENIUS, IVYC_ALL_AXES, false), 5);
    ASSERT_SHAPE(ivyc_norm(x, 2, IVYC_INTS(0), true), IVYC_INTS(1, 3));
    ASSERT_VALUES(ivyc_norm(ivyc_scalar(-2), 2, IVYC_ALL_AXES, false), 2);
}

BACKEND_TEST(matrix_norms) {
    const double orders_and_norms[][2] = {{1, 7},
                                          {-1, 5},
                                          {INFINITY, 9},
                                          {-INFINITY, 3},
                                          {2, sqrt(45)},
                                          {-2, sqrt(5)},
                                          {IVYC_FROBENIUS, sqrt(50)},
                                          {IVYC_NUCLEAR, sqrt(80)}};
    ivyc_tensor *x = F64(IVYC_INTS(2, 1, 2), 3, 0, -4, 5);
    for (int i = 0; i < COUNT(orders_and_norms); i++) {
        const double *pair = orders_and_norms[i];
        ASSERT_CLOSE(ivyc_norm(x, pair[0], IVYC_INTS(0, -1), false), close_enough, pair[1]);
        ASSERT_SHAPE(ivyc_norm(x, pair[0], IVYC_INTS(0, 2), false), IVYC_INTS(1));
        ASSERT_SHAPE(ivyc_norm(x, pair[0], IVYC_INTS(0, 2), true), IVYC_INTS(1, 1, 1));
    }
    ASSERT_VALUES(ivyc_norm(x, 1, IVYC_INTS(2, 0), false), 9);
}

BACKEND_TEST(integers_become_float32) {
    ivyc_tensor *x = TENSOR(IVYC_INT32, IVYC_INTS(2, 2), 4, 0, 0, 1), *s, *r, *values;
    ASSERT_OK(ivyc_svd(x, NULL, &s, NULL));
    ASSERT_OK(ivyc_qr(x, NULL, &r));
    ASSERT_OK(ivyc_eigh(x, &values, NULL));
    ivyc_tensor *results[] = {s,
                              r,
                              values,
                              ivyc_inv(x),
                              ivyc_pinv(x),
                              ivyc_det(x),
                              ivyc_cholesky(x),
                              ivyc_solve(x, x),
                              ivyc_solve_tridiagonal(x, x, x, x),
                              ivyc_norm(x, 0, IVYC_ALL_AXES, false)};
    for (int i = 0; i < COUNT(results); i++) ASSERT_DTYPE(results[i], IVYC_FLOAT32);
    ASSERT_VALUES(ivyc_inv(x), 0.25, 0, 0, 1);
}

BACKEND_TEST(empty_matrices_and_batches) {
    ivyc_tensor *flat = noise(IVYC_INTS(2, 3, 0)), *none = noise(IVYC_INTS(0, 3, 3)),
                *points = noise(IVYC_INTS(2, 0, 0)), *u, *s, *vh;
    ASSERT_OK(ivyc_svd(flat, &u, &s, &vh));
    ASSERT_SHAPE(u, IVYC_INTS(2, 3, 0));
    ASSERT_SHAPE(s, IVYC_INTS(2, 0));
    ASSERT_SHAPE(vh, IVYC_INTS(2, 0, 0));
    ASSERT_OK(ivyc_qr(transposed(flat), &u, &vh));
    ASSERT_SHAPE(u, IVYC_INTS(2, 0, 0));
    ASSERT_SHAPE(vh, IVYC_INTS(2, 0, 3));
    ASSERT_OK(ivyc_eigh(none, &s, &u));
    ASSERT_SHAPE(s, IVYC_INTS(0, 3));
    ASSERT_SHAPE(ivyc_pinv(flat), IVYC_INTS(2, 0, 3));
    ASSERT_SHAPE(ivyc_inv(points), IVYC_INTS(2, 0, 0));
    ASSERT_SHAPE(ivyc_cholesky(none), IVYC_INTS(0, 3, 3));
    ASSERT_SHAPE(ivyc_solve(none, VECTOR(1, 2, 3)), IVYC_INTS(0, 3));
    ASSERT_SHAPE(ivyc_solve(eye(3), flat), IVYC_INTS(2, 3, 0));
    ASSERT_SHAPE(ivyc_solve_tridiagonal(flat, flat, flat, flat), IVYC_INTS(2, 3, 0));
    ASSERT_SHAPE(ivyc_det(none), IVYC_INTS(0));
    ASSERT_VALUES(ivyc_det(points), 1, 1);
    const double orders[] = {1, 2, INFINITY, IVYC_FROBENIUS, IVYC_NUCLEAR};
    for (int i = 0; i < COUNT(orders); i++)
        ASSERT_VALUES(ivyc_norm(flat, orders[i], IVYC_INTS(1, 2), false), 0, 0);
}
