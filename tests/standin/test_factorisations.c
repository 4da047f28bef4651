/* Matrices that are large enough to go to the stand-in cuSOLVER. */
#include "tests/standin/compare.h"

#include <cusolverDn.h>

SUITE_SWITCH("IVYC_STRICT=1");

enum method { SVD, QR, EIGH, CHOLESKY, SOLVE, DET, NUM_METHODS };
static const char *const routines[] = {"gesvd", "geqrf", "syev", "potrf", "getrs", "getrf"};

struct job {
    enum method method;
    bool strided;
};

/* The same values, with no two of them side by side and the rows stored backwards. */
static ivyc_tensor *scattered(ivyc_tensor *x) {
    ivyc_tensor *flipped = ivyc_slice(x, "..., ::-1, :");
    return ivyc_slice(ivyc_stack(INPUTS(flipped, flipped), 2, -1), "..., ::-1, :, 1");
}

static ivyc_status factor(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct job *job = user;
    ivyc_tensor *x = job->strided ? scattered(in[0]) : in[0];
    switch (job->method) {
    case SVD: return ivyc_svd(x, &out[0], &out[1], &out[2]);
    case QR: return ivyc_qr(x, &out[0], &out[1]);
    case EIGH: return ivyc_eigh(x, &out[0], &out[1]);
    case CHOLESKY: out[0] = ivyc_cholesky(x); break;
    case SOLVE: out[0] = ivyc_solve(x, job->strided ? scattered(in[1]) : in[1]); break;
    default: out[0] = ivyc_det(x);
    }
    return out[0] ? IVYC_OK : ivyc_last_status();
}

/* Noise and a rising diagonal, which keeps the spectrum apart and so the vectors well defined. It
 * is not symmetric, so reading the wrong triangle shows. For LU, the rows are reversed to need
 * swaps. */
static ivyc_tensor *matrices(enum method method, int64_t batch, int64_t rows, int64_t columns,
                             ivyc_dtype dtype) {
    ivyc_tensor *x = noise(IVYC_INTS(batch, rows, columns), dtype);
    ivyc_tensor *i = counting(IVYC_INTS(rows, 1), dtype), *j = counting(IVYC_INTS(columns), dtype);
    ivyc_tensor *rising = ivyc_add(ivyc_div(i, ivyc_scalar((double)rows)), ivyc_scalar(0.5));
    x = ivyc_add(ivyc_div(x, ivyc_scalar(2.0 * (double)rows)),
                 ivyc_mul(ivyc_cast(ivyc_equal(i, j), dtype), rising));
    return method == SOLVE || method == DET ? ivyc_slice(x, ":, ::-1") : x;
}

static void compare(struct job job, ivyc_tensor *x, int64_t sides) {
    ivyc_tensor *b = noise(IVYC_INTS(ivyc_shape(x).values[1], sides), ivyc_get_dtype(x));
    long calls = standin_calls(routines[job.method]);
    assert_agrees_with_ref(factor, &job, INPUTS(x, b));
    ck_assert_int_gt(standin_calls(routines[job.method]), calls);
}

static ivyc_tensor *with_cell(ivyc_tensor *x, const char *index, double value) {
    return ivyc_set_slice(x, ivyc_scalar(value), "%s", index);
}

LOOP_TEST(every_shape_agrees_with_ref, 2) {
    const int64_t shapes[][3] = {{1, 9, 9},    {3, 33, 33}, {5, 12, 12}, {1, 70, 70},
                                 {2, 41, 11},  {2, 11, 41}, {1, 1, 20},  {4, 20, 1},
                                 {6, 300, 32}, {5, 9, 50},  {7, 40, 40}};
    for (enum method method = SVD; method < NUM_METHODS; method++)
        for (int i = 0; i < COUNT(shapes); i++) {
            const int64_t *shape = shapes[i];
            if (shape[1] != shape[2] && method > QR) continue;
            ivyc_tensor *x = matrices(method, shape[0], shape[1], shape[2], dtype_of_row(row));
            compare((struct job){method, false}, x, 1);
            compare((struct job){method, true}, x, 7);
        }
    ASSERT_CALLED("potrfBatched");
    ASSERT_CALLED("getrsBatched");
    ASSERT_CALLED("geqrfBatched");
    ASSERT_CALLED("gesvdjBatched");
}

TEST(a_batch_in_which_jacobis_method_fails_is_factored_again) {
    compare((struct job){SVD, false}, matrices(SVD, 5, 13, 20, IVYC_FLOAT32), 1);
    ASSERT_CALLED("gesvdjBatched");
    ASSERT_CALLED("Xgesvd");
}

TEST(a_batch_takes_no_call_for_each_matrix) {
    ivyc_tensor *x = matrices(SVD, 40, 48, 20, IVYC_FLOAT64);
    compare((struct job){SVD, false}, x, 1);
    compare((struct job){QR, false}, x, 1);
    ck_assert_int_lt(standin_calls("cusolver") + standin_calls("cublas"), 20);
#if CUSOLVER_VERSION >= 11701
    compare((struct job){EIGH, false}, matrices(EIGH, 40, 48, 48, IVYC_FLOAT64), 1);
    ck_assert_int_eq(standin_calls("syevd"), 0);
#endif
}

/* Matrix 1 is a triangular one with its rows reversed, which is an even permutation. */
LOOP_TEST(a_subnormal_pivot_is_a_number_like_any_other, 4) {
    enum { SIDE = 40 };
    ivyc_dtype dtype = dtype_of_row(row);
    int exponent = dtype == IVYC_FLOAT32 ? -140 : -1060;
    ivyc_tensor *x = matrices(SOLVE, row < 2 ? 3 : 5, SIDE, SIDE, dtype);
    ivyc_tensor *diagonal =
        with_cell(ivyc_identity(SIDE, IVYC_RANK0, dtype), "3, 3", ldexp(1, exponent));
    diagonal = with_cell(with_cell(diagonal, "9, 9", 0x1p100), "20, 3", ldexp(1, exponent - 1));
    x = ivyc_set_slice(x, ivyc_slice(diagonal, "::-1"), "1");
    ivyc_tensor *wanted = ivyc_ones(IVYC_INTS(SIDE, 2), dtype);
    ivyc_tensor *found = ivyc_solve(on_standin(x), on_standin(ivyc_matmul(x, wanted)));
    assert_matches(ivyc_slice(found, "1"), wanted);
    assert_matches(ivyc_slice(found, "2"), wanted);
    ivyc_tensor *determinant = ivyc_slice(ivyc_det(on_standin(x)), "1");
    ASSERT_VALUES(determinant, ldexp(1, exponent + 100));
}

TEST(a_batch_may_have_many_right_sides) {
    compare((struct job){SOLVE, false}, matrices(SOLVE, 4, 10, 10, IVYC_FLOAT64), 600);
    ASSERT_CALLED("cublasDgetrfBatched");
    ASSERT_CALLED("cusolverDnDgetrs");
}

TEST(a_long_batch_goes_in_parts) {
    enum { BATCH = 8200, SIDE = 33 };
    ivyc_tensor *x = on_standin(matrices(CHOLESKY, 1, SIDE, SIDE, IVYC_FLOAT32));
    ivyc_tensor *scales =
        on_standin(ivyc_add(counting(IVYC_INTS(BATCH, 1, 1), IVYC_FLOAT32), ivyc_scalar(1)));
    ivyc_tensor *all = ivyc_mul(x, scales), *b = ivyc_slice(x, "0, :, :1");
    ivyc_tensor *last = ivyc_to_backend(ivyc_slice(all, "-1"), "ref");
    assert_matches(ivyc_slice(ivyc_cholesky(all), "-1"), ivyc_cholesky(last));
    assert_matches(ivyc_slice(ivyc_solve(all, ivyc_mul(b, scales)), "-1"),
                   ivyc_slice(ivyc_to_backend(ivyc_solve(x, b), "ref"), "0"));
    ck_assert_int_eq(standin_calls("potrfBatched"), 2);
    ck_assert_int_eq(standin_calls("getrsBatched"), 2);
}

/* Batches of 3 go one by one, and those of 5 to a batched routine. */
LOOP_TEST(a_matrix_that_is_not_finite_spoils_only_itself, 2) {
    for (enum method method = SVD; method < NUM_METHODS; method++) {
        ivyc_tensor *x = matrices(method, 3 + 2 * row, 12, 12, dtype_of_row(row));
        struct job job = {method, false};
        compare(job, with_cell(x, "1, 2, 7", NAN), 2);
        if (method == CHOLESKY) continue;
        compare(job, with_cell(x, "1, 7, 2", NAN), 2);
        compare(job, with_cell(x, "1, 7, 2", -INFINITY), 2);
    }
}

static void assert_refused(const ivyc_tensor *result) {
    ASSERT_FINE(result ? NULL : ivyc_last_error());
    ASSERT_NULL(ivyc_to_backend(result, "ref"), IVYC_ERROR_NUMERICAL, "[2]");
}

LOOP_TEST(a_matrix_with_no_answer_is_named, 2) {
    ivyc_tensor *x = matrices(CHOLESKY, 3 + 2 * row, 12, 12, dtype_of_row(row));
    const double spoilers[] = {-1, NAN, INFINITY};
    for (int i = 0; i < COUNT(spoilers); i++)
        assert_refused(ivyc_cholesky(on_standin(with_cell(x, "2, 5, 5", spoilers[i]))));
    ivyc_tensor *singular = with_cell(x, "2, :, 4", 0);
    assert_refused(ivyc_inv(on_standin(singular)));
    compare((struct job){DET, false}, singular, 1);
    compare((struct job){SOLVE, false}, x, 1);
}

static ivyc_status rebuild(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *scale = user, *x = ivyc_mul(in[0], scale), *u, *s, *vh, *q, *r, *values;
    ASSERT_OK(ivyc_svd(x, &u, &s, &vh));
    ASSERT_OK(ivyc_qr(x, &q, &r));
    ASSERT_OK(ivyc_eigh(x, &values, NULL));
    out[0] = ivyc_matmul(ivyc_mul(u, ivyc_div(s, scale)), vh);
    out[1] = ivyc_matmul(q, ivyc_div(r, scale));
    out[2] = ivyc_div(values, scale);
    return IVYC_OK;
}

TEST(low_ranks_and_extreme_scales_agree_with_ref) {
    ivyc_tensor *x =
        ivyc_matmul(noise(IVYC_INTS(12, 3), IVYC_FLOAT32), noise(IVYC_INTS(3, 12), IVYC_FLOAT32));
    const double scales[] = {1, 1e-30, 1e30};
    for (int i = 0; i < COUNT(scales); i++)
        assert_agrees_with_ref(rebuild, ivyc_scalar(scales[i]), INPUTS(x));
    assert_agrees_with_ref(rebuild, ivyc_scalar(1), INPUTS(ivyc_zeros_like(x)));
}
