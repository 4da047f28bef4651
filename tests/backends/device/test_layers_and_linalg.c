/* The GPU kernels for layers and linalg, on what the conformance cases do not reach. Operands are
 * made on ref, and results are judged there. */
#include "tests/linalg/helpers.h"

#include <float.h>
#include <stdlib.h>

SUITE_SWITCH("IVYC_STRICT=1");

/* One more than a slice holds. */
enum { TWO_SLICES = (1 << 18) + 1 };

static void start_on_ref(void) { ASSERT_OK(ivyc_set_backend("ref")); }
static ivyc_tensor *on_device(const ivyc_tensor *x) { return ivyc_to_backend(x, "opencl"); }

static ivyc_tensor *fetched(const ivyc_tensor *x) {
    return ivyc_cast(ivyc_to_backend(x, "ref"), IVYC_FLOAT64);
}

/* x on the device, at an offset, with its axes in reverse order in memory and its last flipped. */
static ivyc_tensor *scrambled(const ivyc_tensor *x) {
    ivyc_tensor *turned = ivyc_transpose(ivyc_flip(x, IVYC_INTS(-1)), IVYC_ALL_AXES);
    ivyc_tensor *stored = on_device(ivyc_stack((ivyc_tensor *[]){turned, turned}, 2, 0));
    return ivyc_flip(ivyc_transpose(ivyc_slice(stored, "1"), IVYC_ALL_AXES), IVYC_INTS(-1));
}

static void assert_matches(const ivyc_tensor *found, const ivyc_tensor *expected,
                           double tolerance) {
    double *values = values_of(expected);
    ASSERT_ARRAY(found, tolerance, values, ivyc_size(expected));
    free(values);
}

/* Sums of their products are exact in any order. */
static ivyc_tensor *small_integers(ivyc_ints shape) {
    return ivyc_round(random_tensor(shape, -3, 3, IVYC_FLOAT32));
}

static ivyc_tensor *grouped_convolution(const ivyc_tensor *x, const ivyc_tensor *filters) {
    ivyc_conv_options *options =
        IVYC_CONV(.strides = IVYC_INTS(2, 1), .dilations = IVYC_INTS(1, 2), .padding = IVYC_SAME);
    options->groups = 2;
    return ivyc_conv2d(x, filters, options);
}

static ivyc_tensor *squared_convolution(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_square(grouped_convolution(xs[0], xs[1])), IVYC_ALL_AXES, false);
}

LOOP_TEST(a_filter_gradient_is_the_sum_of_its_parts, 3) {
    static const int sides[] = {1, 5, 47};
    start_on_ref();
    ivyc_tensor *xs[] = {small_integers(IVYC_INTS(3, sides[row], sides[row], 4)),
                         small_integers(IVYC_INTS(3, 2, 2, 6))};
    ivyc_tensor *moved[] = {scrambled(xs[0]), scrambled(xs[1])}, *expected[2], *found[2];
    ASSERT_OK(ivyc_execute_with_gradients(squared_convolution, NULL, xs, 2, NULL, expected));
    ASSERT_OK(ivyc_execute_with_gradients(squared_convolution, NULL, moved, 2, NULL, found));
    for (int i = 0; i < 2; i++) assert_matches(found[i], expected[i], 0);
}

TEST(an_infinite_filter_turns_padding_into_nan) {
    start_on_ref();
    ASSERT_VALUES(ivyc_conv1d(on_device(F32(IVYC_INTS(1, 2, 1), 1, 2)),
                              on_device(F32(IVYC_INTS(2, 1, 1), 1, INFINITY)),
                              IVYC_CONV(.padding = IVYC_SAME)),
                  INFINITY, NAN);
}

static ivyc_tensor *pooled_sum(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_max_pool(xs[0], IVYC_INTS(3), NULL), IVYC_ALL_AXES, false);
}

TEST(pooling_picks_the_first_maximum_or_the_last_nan) {
    start_on_ref();
    ivyc_tensor *x = F32(IVYC_INTS(1, 9, 1), 1, 2, 2, NAN, NAN, 5, -INFINITY, -INFINITY, -INFINITY);
    ASSERT_VALUES(gradient_of(pooled_sum, NULL, scrambled(x)), 0, 1, 0, 0, 1, 0, 1, 0, 0);
}

static const int shapes[][2] = {{1, 1}, {2, 2}, {1, 5}, {7, 3}, {3, 7}, {32, 29}, {32, 32}};

enum kind { GENERIC, LOW_RANK, ONES, ZEROS, GRADED, VAST, MINUTE, KINDS };

/* A matrix of each kind, before it is scaled. */
static ivyc_tensor *hard_matrices(int m, int n) {
    ivyc_tensor *x = noise(IVYC_INTS(KINDS, m, n));
    int rank = 1 + (m < n ? m : n) / 3;
    x = ivyc_set_slice(x, ivyc_matmul(noise(IVYC_INTS(m, rank)), noise(IVYC_INTS(rank, n))), "%d",
                       LOW_RANK);
    x = ivyc_set_slice(x, ivyc_scalar(1), "%d", ONES);
    x = ivyc_set_slice(x, ivyc_scalar(0), "%d", ZEROS);
    ivyc_tensor *grades = ivyc_exp(ivyc_add(random_tensor(IVYC_INTS(m, 1), -25, 0, IVYC_FLOAT64),
                                            random_tensor(IVYC_INTS(n), -25, 0, IVYC_FLOAT64)));
    return ivyc_set_slice(x, ivyc_mul(grades, noise(IVYC_INTS(m, n))), "%d", GRADED);
}

/* The squares of the last two are out of range. */
static ivyc_tensor *scales(void) {
    return F64(IVYC_INTS(KINDS, 1, 1), 1, 1, 1, 1, 1, 0x1p900, 0x1p-900);
}

static ivyc_tensor *unscaled_row(const ivyc_tensor *values) {
    return ivyc_div(ivyc_expand_dims(fetched(values), -2), scales());
}

/* The error allowed to a backward stable algorithm, relative to the matrix's norm. */
static double rounding(const ivyc_tensor *x) {
    return 8 * (double)(ivyc_dim(x, -2) + ivyc_dim(x, -1)) * DBL_EPSILON;
}

static void assert_product(const ivyc_tensor *left, const ivyc_tensor *right,
                           const ivyc_tensor *x) {
    ivyc_tensor *norms = ivyc_norm(x, IVYC_FROBENIUS, IVYC_INTS(-2, -1), true);
    ivyc_tensor *errors = ivyc_sub(ivyc_matmul(left, right), x);
    ASSERT_NEAR(ivyc_div(errors, ivyc_add(norms, ivyc_scalar(DBL_MIN))), ivyc_scalar(0),
                rounding(x));
}

static void assert_orthonormal(const ivyc_tensor *columns, const ivyc_tensor *x) {
    ASSERT_NEAR(gram(columns), eye(ivyc_dim(columns, -1)), rounding(x));
}

TEST(svd_of_hard_matrices) {
    start_on_ref();
    for (int i = 0; i < COUNT(shapes); i++) {
        ivyc_tensor *x = hard_matrices(shapes[i][0], shapes[i][1]), *u, *s, *vh;
        ASSERT_OK(ivyc_svd(scrambled(ivyc_mul(x, scales())), &u, &s, &vh));
        assert_product(ivyc_mul(fetched(u), unscaled_row(s)), fetched(vh), x);
        assert_orthonormal(fetched(u), x);
        assert_orthonormal(transposed(fetched(vh)), x);
    }
}

TEST(qr_of_hard_matrices) {
    start_on_ref();
    for (int i = 0; i < COUNT(shapes); i++) {
        ivyc_tensor *x = hard_matrices(shapes[i][0], shapes[i][1]), *q, *r;
        ASSERT_OK(ivyc_qr(scrambled(ivyc_mul(x, scales())), &q, &r));
        assert_product(fetched(q), ivyc_div(fetched(r), scales()), x);
        assert_orthonormal(fetched(q), x);
    }
}

TEST(eigh_of_hard_matrices) {
    start_on_ref();
    for (int i = 0; i < COUNT(shapes); i++) {
        ivyc_tensor *x = hard_matrices(shapes[i][1], shapes[i][1]), *values, *v;
        x = ivyc_add(x, transposed(x));
        ASSERT_OK(ivyc_eigh(scrambled(ivyc_mul(x, scales())), &values, &v));
        assert_product(ivyc_mul(fetched(v), unscaled_row(values)), transposed(fetched(v)), x);
        assert_orthonormal(fetched(v), x);
    }
}

TEST(a_determinant_stays_in_range_on_the_way) {
    start_on_ref();
    ivyc_tensor *pivots = MATRIX(3, 4, 0x1p900, 0x1p900, 0x1p-900, -0x1p-900, 0x1p900, 0x1p900,
                                 0x1p900, 0x1p900, 0x1p-900, 0x1p-900, 0x1p-900, 0x1p-900);
    ASSERT_VALUES(ivyc_det(on_device(ivyc_mul(ivyc_expand_dims(pivots, 1), eye(4)))), -1, INFINITY,
                  0);
}

LOOP_TEST(a_matrix_that_is_not_finite_spoils_only_itself, 2) {
    start_on_ref();
    ivyc_tensor *x = F64(IVYC_INTS(2, 2, 2), 1, 1, row ? NAN : INFINITY, 1, 4, 1, 1, 2);
    ivyc_tensor *results[2][9];
    for (int i = 0; i < 2; i++, x = on_device(x)) {
        ivyc_tensor **next = results[i];
        ASSERT_OK(ivyc_svd(x, &next[0], &next[1], &next[2]));
        ASSERT_OK(ivyc_qr(x, &next[3], &next[4]));
        ASSERT_OK(ivyc_eigh(x, &next[5], &next[6]));
        next[7] = ivyc_det(x);
        next[8] = ivyc_inv(x);
    }
    for (int i = 0; i < COUNT(results[0]); i++) assert_matches(results[1][i], results[0][i], 1e-14);
}

TEST(many_right_sides_are_shared_among_threads) {
    start_on_ref();
    ivyc_tensor *a = ivyc_add(noise(IVYC_INTS(2, 1, 5, 5)), ivyc_mul(eye(5), ivyc_scalar(6)));
    ivyc_tensor *b = noise(IVYC_INTS(3, 5, 50));
    assert_matches(ivyc_solve(scrambled(a), scrambled(b)), ivyc_solve(a, b), 1e-14);
}

TEST(a_batch_may_be_longer_than_a_slice) {
    start_on_ref();
    ivyc_tensor *x = ivyc_add(noise(IVYC_INTS(TWO_SLICES, 1, 1)), ivyc_scalar(2)), *u, *s, *vh;
    ivyc_tensor *moved = on_device(x);
    ASSERT_OK(ivyc_svd(moved, &u, &s, &vh));
    assert_matches(s, x, 1e-15);
    assert_matches(ivyc_det(moved), x, 0);
    assert_matches(ivyc_inv(moved), ivyc_div(ivyc_scalar(1), x), 0);
    assert_matches(ivyc_cholesky(moved), ivyc_sqrt(x), 0);
}

TEST(a_failure_in_a_later_slice_is_named) {
    start_on_ref();
    ivyc_tensor *x = ivyc_ones(IVYC_INTS(TWO_SLICES, 1, 1), IVYC_FLOAT64);
    x = on_device(ivyc_set_slice(x, ivyc_scalar(0), "-1"));
    ASSERT_NULL(ivyc_to_backend(ivyc_inv(x), "ref"), IVYC_ERROR_NUMERICAL,
                "the matrix at [262144] in the batch is singular");
    ASSERT_NULL(ivyc_to_backend(ivyc_cholesky(x), "ref"), IVYC_ERROR_NUMERICAL,
                "the matrix at [262144] in the batch is not positive definite");
}

static void assert_tridiagonal_matches(int systems, int n) {
    ivyc_tensor *lower = ivyc_set_slice(noise(IVYC_INTS(n)), ivyc_scalar(NAN), "0");
    ivyc_tensor *upper = ivyc_set_slice(noise(IVYC_INTS(systems, n)), ivyc_scalar(NAN), ":, -1");
    ivyc_tensor *diagonal = random_tensor(IVYC_INTS(systems, 1), 3, 4, IVYC_FLOAT64);
    ivyc_tensor *right = noise(IVYC_INTS(systems, n));
    assert_matches(ivyc_solve_tridiagonal(scrambled(lower), on_device(diagonal), scrambled(upper),
                                          on_device(right)),
                   ivyc_solve_tridiagonal(lower, diagonal, upper, right), 0);
}

TEST(tridiagonal_systems_of_any_length_and_number) {
    start_on_ref();
    for (int n = 1; n <= 10; n++) assert_tridiagonal_matches(3, n);
    assert_tridiagonal_matches(TWO_SLICES, 2);
}
