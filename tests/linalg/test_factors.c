/* Seeded properties: factors multiply back, are orthonormal and follow the sign rule, whatever the
 * rank, scale and strides of the matrix. */
#include "tests/linalg/helpers.h"

#include <float.h>
#include <stdlib.h>

static const int shapes[][2] = {{1, 1}, {2, 2}, {3, 3}, {1, 5},   {5, 1},  {7, 3},
                                {3, 7}, {8, 8}, {9, 9}, {34, 30}, {30, 30}};

enum kind { GENERIC, LOW_RANK, ALL_ONES, ALL_ZEROS, GRADED, VAST, MINUTE, KINDS };
enum { BATCH = 3, ROWS = 2 * KINDS };

/* A row of a test is a kind of matrix and a type. */
static enum kind kind_in(int row) { return (enum kind)(row / 2); }
static ivyc_dtype dtype_in(int row) { return row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32; }
static double epsilon_in(int row) { return row % 2 ? DBL_EPSILON : FLT_EPSILON; }

/* The rounding error allowed to a backward stable algorithm, relative to the matrix's norm. */
static double rounding(int row, int m, int n) { return 8 * (m + n) * epsilon_in(row); }

/* A power of two whose square is out of the type's range. */
static ivyc_tensor *scale_in(int row) {
    int exponent = row % 2 ? 900 : 90;
    return ivyc_scalar(ldexp(1, kind_in(row) == VAST     ? exponent
                                : kind_in(row) == MINUTE ? -exponent
                                                         : 0));
}

static ivyc_tensor *unscaled_matrices(enum kind kind, int m, int n) {
    int rank = 1 + (m < n ? m : n) / 3;
    ivyc_tensor *x = noise(IVYC_INTS(BATCH, m, n));
    switch (kind) {
    case LOW_RANK: return ivyc_matmul(ivyc_slice(x, "..., :%d", rank), noise(IVYC_INTS(rank, n)));
    case ALL_ONES: return ivyc_ones_like(x);
    case ALL_ZEROS: return ivyc_zeros_like(x);
    case GRADED:
        x = ivyc_mul(x, ivyc_exp(random_tensor(IVYC_INTS(BATCH, m, 1), -25, 0, IVYC_FLOAT64)));
        return ivyc_mul(x, ivyc_exp(random_tensor(IVYC_INTS(BATCH, 1, n), -25, 0, IVYC_FLOAT64)));
    default: return x;
    }
}

/* x's values in the row's type and scale, transposed and reversed in memory. */
static ivyc_tensor *operand(int row, const ivyc_tensor *x) {
    ivyc_tensor *stored = ivyc_transpose(ivyc_flip(x, IVYC_INTS(-1)), IVYC_ALL_AXES);
    stored = ivyc_cast(ivyc_mul(stored, scale_in(row)), dtype_in(row));
    return ivyc_flip(ivyc_transpose(stored, IVYC_ALL_AXES), IVYC_INTS(-1));
}

static ivyc_tensor *widened(const ivyc_tensor *x) { return ivyc_cast(x, IVYC_FLOAT64); }
static ivyc_tensor *unscaled(int row, const ivyc_tensor *x) {
    return ivyc_div(widened(x), scale_in(row));
}

static double norm_of(const ivyc_tensor *x) {
    return sqrt(largest_magnitude(ivyc_reduce_sum(ivyc_square(x), IVYC_INTS(-2, -1), false)));
}

static void assert_orthonormal(const ivyc_tensor *columns, double bound) {
    ASSERT_NEAR(gram(widened(columns)), eye(ivyc_dim(columns, -1)), bound);
}

static void assert_not_negative(const ivyc_tensor *x) { ASSERT_NEAR(ivyc_abs(x), x, 0); }

static ivyc_tensor *steps_of(const ivyc_tensor *x) {
    return ivyc_sub(ivyc_slice(x, "..., 1:"), ivyc_slice(x, "..., :-1"));
}

static void assert_sign_rule(int row, const ivyc_tensor *columns) {
    int64_t length = ivyc_dim(columns, -2);
    double *values = values_of(transposed(columns));
    for (const double *x = values; x < values + ivyc_size(columns); x += length) {
        double largest = 0;
        for (int64_t i = 0; i < length; i++) largest = fmax(largest, fabs(x[i]));
        int64_t first = 0;
        while (fabs(x[first]) < largest * (1 - 256 * epsilon_in(row))) first++;
        ck_assert_double_gt(x[first], 0);
    }
    free(values);
}

static ivyc_tensor *above_diagonal(const ivyc_tensor *x) {
    return ivyc_mul(x, ivyc_less(counting(IVYC_INTS(ivyc_dim(x, -2), 1), IVYC_INT64),
                                 counting(IVYC_INTS(ivyc_dim(x, -1)), IVYC_INT64)));
}

BACKEND_LOOP_TEST(svd_factors, ROWS) {
    for (int i = 0; i < COUNT(shapes); i++) {
        int m = shapes[i][0], n = shapes[i][1];
        ivyc_tensor *x = unscaled_matrices(kind_in(row), m, n), *u, *s, *vh;
        ASSERT_OK(ivyc_svd(operand(row, x), &u, &s, &vh));
        ASSERT_NEAR(ivyc_matmul(ivyc_mul(u, ivyc_expand_dims(unscaled(row, s), -2)), vh), x,
                    rounding(row, m, n) * norm_of(x));
        assert_orthonormal(u, rounding(row, m, n));
        assert_orthonormal(transposed(vh), rounding(row, m, n));
        assert_not_negative(s);
        assert_not_negative(ivyc_neg(steps_of(s)));
        assert_sign_rule(row, u);
    }
}

BACKEND_LOOP_TEST(qr_factors, ROWS) {
    for (int i = 0; i < COUNT(shapes); i++) {
        int m = shapes[i][0], n = shapes[i][1], k = m < n ? m : n;
        ivyc_tensor *x = unscaled_matrices(kind_in(row), m, n), *q, *r;
        ASSERT_OK(ivyc_qr(operand(row, x), &q, &r));
        ASSERT_NEAR(ivyc_matmul(q, unscaled(row, r)), x, rounding(row, m, n) * norm_of(x));
        assert_orthonormal(q, rounding(row, m, n));
        ASSERT_NEAR(above_diagonal(transposed(r)), ivyc_scalar(0), 0);
        assert_not_negative(ivyc_mul(ivyc_slice(r, "..., :%d", k), eye(k)));
    }
}

BACKEND_LOOP_TEST(eigh_factors, ROWS) {
    for (int i = 0; i < COUNT(shapes); i++) {
        int n = shapes[i][1];
        ivyc_tensor *x = unscaled_matrices(kind_in(row), n, n), *values, *v;
        x = ivyc_add(x, transposed(x));
        ASSERT_OK(ivyc_eigh(operand(row, x), &values, &v));
        ASSERT_NEAR(
            ivyc_matmul(ivyc_mul(v, ivyc_expand_dims(unscaled(row, values), -2)), transposed(v)), x,
            rounding(row, n, n) * norm_of(x));
        assert_orthonormal(v, rounding(row, n, n));
        assert_not_negative(steps_of(values));
        assert_sign_rule(row, v);
    }
}

BACKEND_LOOP_TEST(cholesky_factors, ROWS) {
    for (int i = 0; i < COUNT(shapes); i++) {
        int n = shapes[i][1];
        ivyc_tensor *x = ivyc_add(gram(unscaled_matrices(kind_in(row), n, n)), eye(n));
        ivyc_tensor *l = ivyc_cholesky(operand(row, x));
        ASSERT_NEAR(unscaled(row, gram(transposed(widened(l)))), x,
                    rounding(row, n, n) * norm_of(x));
        ASSERT_NEAR(above_diagonal(l), ivyc_scalar(0), 0);
        assert_not_negative(ivyc_mul(l, eye(n)));
    }
}

BACKEND_LOOP_TEST(pinv_meets_the_penrose_conditions, ROWS) {
    for (int i = 0; i < COUNT(shapes); i++) {
        int m = shapes[i][0], n = shapes[i][1];
        ivyc_tensor *x = unscaled_matrices(kind_in(row), m, n);
        ivyc_tensor *p = ivyc_mul(widened(ivyc_pinv(operand(row, x))), scale_in(row));
        ivyc_tensor *xp = ivyc_matmul(x, p), *px = ivyc_matmul(p, x);
        double bound = rounding(row, m, n) * norm_of(x) * norm_of(p);
        ASSERT_NEAR(ivyc_matmul(xp, x), x, bound * norm_of(x));
        ASSERT_NEAR(ivyc_matmul(px, p), p, bound * norm_of(p));
        ASSERT_NEAR(xp, transposed(xp), bound);
        ASSERT_NEAR(px, transposed(px), bound);
    }
}

BACKEND_LOOP_TEST(solutions_leave_small_residuals, ROWS) {
    enum kind kind = kind_in(row) == GRADED ? GRADED : GENERIC;
    for (int i = 0; i < COUNT(shapes); i++) {
        int n = shapes[i][1];
        /* Each matrix serves two right sides in turn. */
        ivyc_tensor *a = ivyc_expand_dims(unscaled_matrices(kind, n, n), 1),
                    *b = noise(IVYC_INTS(2, n, shapes[i][0]));
        ivyc_tensor *x = widened(ivyc_solve(operand(row, a), operand(row, b)));
        ASSERT_NEAR(ivyc_matmul(a, x), b, rounding(row, n, n) * norm_of(a) * norm_of(x));
        x = ivyc_mul(widened(ivyc_inv(operand(row, a))), scale_in(row));
        ASSERT_NEAR(ivyc_matmul(a, x), eye(n), rounding(row, n, n) * norm_of(a) * norm_of(x));
    }
}

BACKEND_LOOP_TEST(the_determinant_of_a_product_of_triangles, COUNT(shapes)) {
    int n = shapes[row][1];
    ivyc_tensor *pivots = random_tensor(IVYC_INTS(n), 2, 3, IVYC_FLOAT64);
    pivots = ivyc_mul(pivots, ivyc_sign(noise(IVYC_INTS(n))));
    ivyc_tensor *upper = ivyc_add(above_diagonal(noise(IVYC_INTS(n, n))), ivyc_mul(eye(n), pivots));
    ivyc_tensor *ratio =
        ivyc_div(ivyc_det(ivyc_flip(ivyc_matmul(gram(upper), upper), IVYC_INTS(0))),
                 ivyc_reduce_prod(ivyc_pow(pivots, ivyc_scalar(3)), IVYC_ALL_AXES, false));
    ASSERT_CLOSE(ratio, 1e-11, n / 2 % 2 ? -1 : 1);
}

BACKEND_LOOP_TEST(tridiagonal_solutions_leave_small_residuals, 2) {
    for (int trial = 0; trial < 20; trial++) {
        int systems = random_between(1, 20), n = random_between(1, 40);
        ivyc_tensor *lower = noise(IVYC_INTS(2, 1, n)), *upper = noise(IVYC_INTS(systems, n)),
                    *diagonal = random_tensor(IVYC_INTS(2, systems, n), 3, 4, IVYC_FLOAT64),
                    *rhs = noise(IVYC_INTS(2, systems, n));
        ivyc_tensor *x = ivyc_solve_tridiagonal(operand(row, lower), operand(row, diagonal),
                                                operand(row, upper), ivyc_cast(rhs, dtype_in(row)));
        ivyc_tensor *padded = ivyc_zero_pad(x, IVYC_INTS(0, 0, 0, 0, 1, 1));
        ivyc_tensor *neighbours = ivyc_add(ivyc_mul(lower, ivyc_slice(padded, "..., :-2")),
                                           ivyc_mul(upper, ivyc_slice(padded, "..., 2:")));
        ASSERT_NEAR(ivyc_add(ivyc_mul(diagonal, x), neighbours), rhs, rounding(row, 1, 1));
    }
}
