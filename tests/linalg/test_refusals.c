/* Errors and their messages, and matrices that are not finite. */
#include "tests/linalg/helpers.h"

/* One for each path of a backend. */
static const int sizes[] = {2, 3, 12};

static ivyc_tensor *ones(ivyc_ints shape) { return ivyc_ones(shape, IVYC_FLOAT32); }

TEST(shapes_that_do_not_fit) {
    ivyc_tensor *wide = ones(IVYC_INTS(2, 3)), *square = ones(IVYC_INTS(2, 2)), *v = VECTOR(1, 2);
    ASSERT_NULL(ivyc_inv(wide), IVYC_ERROR_SHAPE, "inv: shape (2, 3) is not a square matrix");
    ASSERT_NULL(ivyc_det(ivyc_scalar(1)), IVYC_ERROR_SHAPE, "det: shape () is not a square");
    ASSERT_NULL(ivyc_cholesky(wide), IVYC_ERROR_SHAPE, "cholesky: shape (2, 3)");
    ASSERT_NULL(ivyc_pinv(v), IVYC_ERROR_SHAPE, "is not a matrix");
    ASSERT_NULL(ivyc_solve(wide, v), IVYC_ERROR_SHAPE, "solve: a (2, 3) and b");
    ASSERT_NULL(ivyc_solve(square, transposed(wide)), IVYC_ERROR_SHAPE, "a (2, 2) and b (3, 2)");
    ASSERT_NULL(ivyc_solve(square, ivyc_scalar(1)), IVYC_ERROR_SHAPE, "a (2, 2) and b ()");
    ASSERT_NULL(ivyc_solve(ones(IVYC_INTS(3, 2, 2)), ones(IVYC_INTS(4, 2, 1))), IVYC_ERROR_SHAPE,
                "the batch axes of shapes (3, 2, 2) and (4, 2, 1) do not broadcast");
    ASSERT_NULL(ivyc_solve_tridiagonal(square, wide, square, wide), IVYC_ERROR_SHAPE,
                "lower (2, 2), diagonal (2, 3), upper (2, 2) and rhs (2, 3) do not broadcast");
    ivyc_tensor *one = ivyc_scalar(1);
    ASSERT_NULL(ivyc_solve_tridiagonal(one, one, one, one), IVYC_ERROR_SHAPE, "[..., n]");
}

TEST(a_failure_clears_the_results) {
    ivyc_tensor *v = VECTOR(1, 2), *a = v, *b = v, *c = v;
    ASSERT_FAILS(ivyc_svd(v, &a, &b, &c), IVYC_ERROR_SHAPE, "svd: shape");
    ck_assert(!a && !b && !c);
    a = b = v;
    ASSERT_FAILS(ivyc_qr(NULL, &a, &b), IVYC_ERROR_ARGUMENT, "qr: a tensor argument is NULL");
    ck_assert(!a && !b);
    a = v;
    ASSERT_FAILS(ivyc_eigh(ones(IVYC_INTS(2, 3)), NULL, &a), IVYC_ERROR_SHAPE, "not a square");
    ck_assert(!a);
    ASSERT_FAILS(ivyc_svd(ivyc_cast(eye(2), IVYC_INT16), NULL, NULL, NULL), IVYC_ERROR_DTYPE,
                 "int16");
}

TEST(orders_and_axes_that_make_no_norm) {
    ivyc_tensor *x = ones(IVYC_INTS(2, 2, 2));
    ASSERT_NULL(ivyc_norm(x, 3, IVYC_INTS(0, 1), false), IVYC_ERROR_ARGUMENT,
                "norm: a matrix norm has no order 3");
    ASSERT_NULL(ivyc_norm(x, NAN, IVYC_INTS(0), false), IVYC_ERROR_ARGUMENT, "the order is NaN");
    ASSERT_NULL(ivyc_norm(x, IVYC_NUCLEAR, IVYC_ALL_AXES, false), IVYC_ERROR_ARGUMENT,
                "IVYC_NUCLEAR is a matrix norm, and needs two axes");
    ASSERT_NULL(ivyc_norm(x, IVYC_FROBENIUS, IVYC_INTS(0), false), IVYC_ERROR_ARGUMENT,
                "IVYC_FROBENIUS is a matrix norm");
    ASSERT_NULL(ivyc_norm(x, 2, IVYC_INTS(0, 1, 2), false), IVYC_ERROR_SHAPE,
                "axes (0, 1, 2) are not one axis, two or IVYC_ALL_AXES");
    ASSERT_NULL(ivyc_norm(ones(IVYC_INTS(0)), -INFINITY, IVYC_INTS(0), false), IVYC_ERROR_SHAPE,
                "empty axis");
}

BACKEND_LOOP_TEST(a_bad_matrix_is_named_by_its_place, COUNT(sizes)) {
    int n = sizes[row];
    ivyc_tensor *x = ivyc_set_slice(ivyc_identity(n, IVYC_INTS(2, 1, 3), IVYC_FLOAT32),
                                    ivyc_scalar(1), "1, 0, 1:");
    ASSERT_NULL(ivyc_inv(x), IVYC_ERROR_NUMERICAL,
                "inv: the matrix at [1, 0, 1] in the batch is singular");
    ASSERT_NULL(ivyc_solve(ivyc_slice(x, "1, 0"), ones(IVYC_INTS(n))), IVYC_ERROR_NUMERICAL,
                "solve: the matrix at [1] in the batch is singular");
    ASSERT_NULL(ivyc_solve(ones(IVYC_INTS(n, n)), x), IVYC_ERROR_NUMERICAL,
                "solve: the matrix is singular");
    ASSERT_NULL(ivyc_cholesky(x), IVYC_ERROR_NUMERICAL,
                "cholesky: the matrix at [1, 0, 1] in the batch is not positive definite");
}

static void assert_only_the_first_is_nan(const ivyc_tensor *x) {
    ASSERT_VALUES(ivyc_reduce_all(ivyc_isnan(ivyc_slice(x, "0")), IVYC_ALL_AXES, false), 1);
    ASSERT_VALUES(ivyc_reduce_all(ivyc_isfinite(ivyc_slice(x, "1")), IVYC_ALL_AXES, false), 1);
}

BACKEND_LOOP_TEST(a_matrix_that_is_not_finite_spoils_only_itself, 4 * COUNT(sizes)) {
    int n = sizes[row / 4];
    double bad = row % 2 ? NAN : INFINITY;
    ivyc_tensor *x = ivyc_set_slice(ivyc_identity(n, IVYC_INTS(2), IVYC_FLOAT64), ivyc_scalar(bad),
                                    "0, -1, %d", row & 2 ? 0 : -1);
    ivyc_tensor *factors[7];
    ASSERT_OK(ivyc_svd(x, &factors[0], &factors[1], &factors[2]));
    ASSERT_OK(ivyc_qr(x, &factors[3], &factors[4]));
    ASSERT_OK(ivyc_eigh(x, &factors[5], &factors[6]));
    for (int i = 0; i < COUNT(factors); i++) assert_only_the_first_is_nan(factors[i]);
    assert_only_the_first_is_nan(ivyc_pinv(x));
    ASSERT_NULL(ivyc_cholesky(x), IVYC_ERROR_NUMERICAL, "at [0] in the batch is not positive");
    ck_assert_ptr_nonnull(ivyc_det(x));
    if (!isnan(bad)) return;
    assert_only_the_first_is_nan(ivyc_inv(x));
    assert_only_the_first_is_nan(ivyc_det(x));
}

BACKEND_LOOP_TEST(the_upper_triangle_of_a_symmetric_matrix_is_not_read, COUNT(sizes)) {
    int n = sizes[row];
    ivyc_tensor *x = ivyc_add(gram(noise(IVYC_INTS(n, n))), eye(n));
    ivyc_tensor *spoiled = ivyc_set_slice(x, ivyc_scalar(NAN), "0, 1:"), *expected, *found;
    ASSERT_SAME_BITS(ivyc_cholesky(spoiled), ivyc_cholesky(x));
    ASSERT_OK(ivyc_eigh(x, NULL, &expected));
    ASSERT_OK(ivyc_eigh(spoiled, NULL, &found));
    ASSERT_SAME_BITS(found, expected);
}
