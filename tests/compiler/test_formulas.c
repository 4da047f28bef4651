/* Work on small matrices, which the compiler turns into scalars or into register tiles. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>

enum { SIDE = 3, MOVES = 14, CHOICES = 3, RESULTS = 4, STEPS = 5 };

struct recipe {
    int choices[MOVES][CHOICES];
    int way; /* 0 for a batch that the user writes, 1 under ivyc_vmap, and 2 in a loop too */
};

static ivyc_tensor *turned(const ivyc_tensor *x) { return ivyc_swapaxes(x, -1, -2); }

static ivyc_tensor *positive_definite(const ivyc_tensor *x) {
    return ivyc_add(ivyc_matmul(x, turned(x)), ivyc_identity(SIDE, IVYC_RANK0, ivyc_get_dtype(x)));
}

/* Its rows are in the wrong order, so that a solve must pivot. */
static ivyc_tensor *regular(const ivyc_tensor *x) {
    return ivyc_flip(positive_definite(x), IVYC_INTS(-2));
}

/* Each keeps the shape [..., SIDE, SIDE], and keeps errors from growing. */
static ivyc_tensor *moved(int move, ivyc_tensor *a, ivyc_tensor *b, ivyc_tensor *shared) {
    switch (move % 13) {
    case 0: return ivyc_tanh(ivyc_matmul(a, b));
    case 1: return ivyc_sin(ivyc_matmul(shared, turned(a)));
    case 2: return ivyc_tanh(ivyc_matmul(a, shared));
    case 3: return ivyc_solve(regular(a), b);
    case 4: return ivyc_tanh(ivyc_cholesky(positive_definite(a)));
    case 5: return ivyc_cross(a, turned(b));
    case 6:
        return ivyc_concatenate(IVYC_TENSORS(ivyc_slice(a, "..., 1:"), ivyc_slice(b, "..., :1")),
                                -1);
    case 7: return ivyc_set_slice(a, ivyc_slice(b, "..., :2, 0"), "..., 1, ::2");
    case 8: return ivyc_sub(a, ivyc_reduce_mean(b, IVYC_INTS(-2), true));
    case 9: return ivyc_mul(a, ivyc_reduce_max(ivyc_abs(b), IVYC_INTS(-1, -2), true));
    case 10: return ivyc_where(ivyc_less(shared, ivyc_scalar(0)), a, ivyc_neg(b));
    case 11: return ivyc_div(a, ivyc_add(ivyc_square(ivyc_slice(b, "..., :1")), ivyc_scalar(2)));
    default: return ivyc_cast(ivyc_cast(ivyc_minimum(a, b), IVYC_FLOAT64), ivyc_get_dtype(a));
    }
}

/* From two matrices and a shared one, gives the next two, their running sum and a count. */
static ivyc_status follow(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct recipe *recipe = user;
    ivyc_tensor *values[MOVES + 2] = {in[0], in[1]};
    for (int i = 0; i < MOVES; i++) {
        const int *choice = recipe->choices[i];
        values[i + 2] =
            moved(choice[0], values[i + 1 - choice[1] % 2], values[choice[2] % (i + 2)], in[2]);
    }
    out[0] = ivyc_tanh(values[MOVES + 1]);
    out[1] = ivyc_tanh(values[MOVES]);
    out[2] = ivyc_cumsum(values[MOVES - 1], -1);
    out[3] =
        ivyc_reduce_sum(ivyc_greater(ivyc_mul(in[0], in[2]), ivyc_scalar(0)), IVYC_INTS(-1), false);
    return IVYC_OK;
}

static ivyc_status step(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *all[RESULTS];
    ivyc_status status = follow(in, all, user);
    out[0] = ivyc_add(ivyc_mul(all[0], ivyc_scalar(0.1)), in[1]);
    out[1] = in[0];
    out[2] = all[1];
    out[3] = ivyc_greater(in[2], ivyc_scalar(0));
    return status;
}

static ivyc_status loop(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *times =
        ivyc_reshape(ivyc_arange(-2, STEPS - 2, 1, ivyc_get_dtype(in[2])), IVYC_INTS(STEPS, 1, 1));
    return ivyc_scan(IVYC_FUNCTION(step, user, 3, RESULTS),
                     IVYC_LIST(in[0], in[1], ivyc_mul(times, in[2])), 2, out,
                     IVYC_SCAN(.reverse = true));
}

static ivyc_status run_recipe(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    int way = ((const struct recipe *)user)->way;
    return way == 0 ? follow(in, out, user)
                    : ivyc_vmap(IVYC_FUNCTION(way == 1 ? follow : loop, user, 3, RESULTS), in,
                                IVYC_INTS(0, 1), out);
}

static void assert_near(const ivyc_tensor *found, const ivyc_tensor *expected, double tolerance) {
    ck_assert_msg(expected, "%s", ivyc_last_error());
    ASSERT_SHAPE(found, ivyc_shape(expected));
    ASSERT_DTYPE(found, ivyc_get_dtype(expected));
    double *values = values_of(expected);
    ASSERT_ARRAY(found, tolerance, values, ivyc_size(expected));
    free(values);
}

static int num_seeds(void) {
    const char *text = getenv("GRAPH_SEEDS");
    return text ? (int)strtol(text, NULL, 10) : 10;
}

LONG_TEST(random_programs_match_ref, num_seeds(), row > 2) {
    static const int64_t batches[] = {37, 1, 5, 2, 16, 3, 150};
    ivyc_dtype dtype = row % 4 == 3 ? IVYC_FLOAT32 : IVYC_FLOAT64;
    if (row % 5 == 4) use_cpu_level("baseline");
    struct recipe recipe = {.way = row % 3};
    for (int turn = 0; turn <= row; turn++)
        for (int i = 0; i < MOVES * CHOICES; i++)
            recipe.choices[i / CHOICES][i % CHOICES] = random_between(0, 9999);
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *in[3], *found[RESULTS], *expected[RESULTS];
    for (int i = 0; i < 2; i++)
        in[i] = random_tensor(IVYC_INTS(batches[row % COUNT(batches)], SIDE, SIDE), -1, 1, dtype);
    in[2] = random_tensor(IVYC_INTS(SIDE, SIDE), -0.5, 0.5, dtype);
    ASSERT_OK(run_recipe(in, expected, &recipe));

    use_openblas();
    for (int i = 0; i < COUNT(in); i++) in[i] = ivyc_to_backend(in[i], "openblas");
    ivyc_compiled *fn = ivyc_compile_fn(run_recipe, &recipe, 3, RESULTS);
    ivyc_compiled_set_fast_math(fn, row % 2);
    ASSERT_RUNS(fn, in, found);
    ck_assert_int_lt(ivyc_compiled_kernels(fn), MOVES); /* as tensors, each takes several */
    for (int i = 0; i < RESULTS; i++)
        assert_near(found[i], expected[i], dtype == IVYC_FLOAT32 ? 1e-4 : 1e-12);
    ivyc_compiled_free(fn);
}

enum { PRODUCTS = 12 };

static ivyc_status products(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    for (int i = 0; i < PRODUCTS; i++, in += 2)
        out[i] = ivyc_matmul(i % 2 ? turned(in[0]) : in[0], i % 3 == 2 ? turned(in[1]) : in[1]);
    return IVYC_OK;
}

/* The entries are small whole numbers, so every order of summing gives the same bits. */
LONG_TEST(products_of_middling_sizes_are_exact, 3, row > 0) {
    if (row == 2) use_cpu_level("baseline");
    use_openblas();
    ivyc_tensor *in[2 * PRODUCTS], *found[PRODUCTS], *expected[PRODUCTS];
    for (int i = 0; i < 2 * PRODUCTS; i += 2) {
        int64_t m = i == 0 ? 1 : random_between(4, 30), k = random_between(9, 40),
                n = random_between(2, 37) + row;
        int64_t a[] = {2, 3, i / 2 % 2 ? k : m, i / 2 % 2 ? m : k},
                b[] = {3, i / 2 % 3 == 2 ? n : k, i / 2 % 3 == 2 ? k : n};
        int skipped = i % 8 == 6 ? 0 : 2;
        ivyc_dtype dtype = row == 1 ? IVYC_FLOAT32 : IVYC_FLOAT64;
        in[i] = ivyc_round(random_tensor((ivyc_ints){a + skipped, 4 - skipped}, -9, 9, dtype));
        in[i + 1] =
            ivyc_round(random_tensor((ivyc_ints){b + skipped / 2, 3 - skipped / 2}, -9, 9, dtype));
    }
    ivyc_compiled *fn = ivyc_compile_fn(products, NULL, 2 * PRODUCTS, PRODUCTS);
    ASSERT_RUNS(fn, in, found);
    ASSERT_OK(products(in, expected, NULL));
    for (int i = 0; i < PRODUCTS; i++)
        ASSERT_VALUES(ivyc_reduce_all(ivyc_equal(found[i], expected[i]), IVYC_ALL_AXES, false), 1);
    ivyc_compiled_free(fn);
}

static ivyc_status count_and_factor(ivyc_tensor *const *in, ivyc_tensor **out, void *counter) {
    out[0] = ivyc_cholesky(in[0]);
    out[1] = ivyc_solve(in[1], in[0]);
    return ivyc_assign(counter, ivyc_add(counter, ivyc_scalar(1)));
}

TEST(a_refused_matrix_is_named_and_no_variable_changes) {
    use_openblas();
    ivyc_tensor *good = ivyc_identity(2, IVYC_INTS(9, 2), IVYC_FLOAT64), *out[2],
                *counter = ivyc_variable(VECTOR(0));
    ivyc_compiled *fn = ivyc_compile_fn(count_and_factor, counter, 2, 2);
    ivyc_tensor *singular = ivyc_set_slice(good, ivyc_scalar(1), "7, 1");
    ASSERT_FAILS(ivyc_call(fn,
                           IVYC_LIST(ivyc_set_slice(good, ivyc_scalar(-1), "8, 0, 1, 1"),
                                     ivyc_add(good, good)),
                           out),
                 IVYC_ERROR_NUMERICAL,
                 "the matrix at [8, 0] in the batch is not positive definite");
    ASSERT_FAILS(ivyc_call(fn, IVYC_LIST(good, singular), out), IVYC_ERROR_NUMERICAL,
                 "the matrix at [7, 1] in the batch is singular");
    ASSERT_VALUES(counter, 0);
    ASSERT_RUNS(fn, IVYC_LIST(good, ivyc_set_slice(singular, ivyc_scalar(NAN), "7, 1, 1, 1")), out);
    ASSERT_VALUES(ivyc_slice(out[1], "7"), 1, 0, 0, 1, NAN, NAN, NAN, NAN);
    ASSERT_VALUES(counter, 1);
    ivyc_compiled_free(fn);
    ivyc_free(counter);
}

static ivyc_status shrink_and_invert(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_sub(in[0], ivyc_identity(2, IVYC_RANK0, IVYC_FLOAT64));
    out[1] = ivyc_inv(out[0]);
    return IVYC_OK;
}

CALLBACK(three_inverses) {
    ASSERT_OK(ivyc_scan(IVYC_FUNCTION(shrink_and_invert, NULL, 1, 2), in, 1, out,
                        IVYC_SCAN(.length = 3)));
}

TEST(a_loop_is_one_kernel_and_stops_at_a_singular_matrix) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(three_inverses, NULL, 1, 2);
    ivyc_tensor *out[2];
    ASSERT_RUNS(fn, IVYC_LIST(F64(IVYC_INTS(2, 2), 5, 0, 0, -1)), out);
    ck_assert_int_eq(ivyc_compiled_kernels(fn), 1);
    ASSERT_CLOSE(ivyc_slice(out[1], ":, 0, 0"), 1e-15, 0.25, 1 / 3.0, 0.5);
    ASSERT_FAILS(ivyc_call(fn, IVYC_LIST(F64(IVYC_INTS(2, 2), 2, 0, 0, 9)), out),
                 IVYC_ERROR_NUMERICAL, "the matrix is singular");
    ivyc_compiled_free(fn);
}

CALLBACK(solve_for_first_column) { out[0] = ivyc_solve(in[0], ivyc_slice(in[0], ":, :1")); }

/* In float64, 49 times its reciprocal is not 1. */
TEST(fast_math_still_finds_equal_rows_and_solves_subnormal_matrices) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(solve_for_first_column, NULL, 1, 1);
    ivyc_compiled_set_fast_math(fn, true);
    ivyc_tensor *y;
    ASSERT_RUNS(fn, IVYC_LIST(F64(IVYC_INTS(2, 2), 1e-310, 0, 0, 1e-310)), &y);
    ASSERT_VALUES(y, 1, 0);
    ASSERT_FAILS(ivyc_call(fn, IVYC_LIST(F64(IVYC_INTS(2, 2), 49, 49, 49, 49)), &y),
                 IVYC_ERROR_NUMERICAL, "the matrix is singular");
    ivyc_compiled_free(fn);
}

enum { LAYERS = 200 };

CALLBACK(deep_network) {
    out[0] = in[0];
    for (int i = 0; i < LAYERS; i++) out[0] = ivyc_tanh(ivyc_matmul(out[0], in[0]));
}

/* As one formula, they would take the C compiler many seconds. */
TEST(hundreds_of_math_calls_are_not_written_out) {
    use_openblas();
    ivyc_tensor *x = F64(IVYC_INTS(2, 2), 2, 0, 0, 2), *y;
    ivyc_compiled *fn = ivyc_compile_fn(deep_network, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &y);
    double fixed = 2;
    for (int i = 0; i < LAYERS; i++) fixed = tanh(2 * fixed);
    ASSERT_CLOSE(y, 1e-14, fixed, 0, 0, fixed);
    ck_assert_uint_lt(strlen(ivyc_compiled_source(fn)), 20000);
    ivyc_compiled_free(fn);
}

CALLBACK(first_of_two) { out[0] = ivyc_matmul(F64(IVYC_INTS(2, 2), 1, 0, 0, 3), in[0]); }

TEST(only_fast_math_drops_a_product_with_a_constant_zero) {
    use_openblas();
    ivyc_tensor *x = F64(IVYC_INTS(2), 7, INFINITY), *y;
    ivyc_compiled *fn = ivyc_compile_fn(first_of_two, NULL, 1, 1);
    for (int turn = 0; turn < 4; turn++) {
        ivyc_compiled_set_fast_math(fn, turn % 2);
        ASSERT_RUNS(fn, &x, &y);
        ASSERT_VALUES(y, turn % 2 ? 7 : NAN, INFINITY);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 2);
    ivyc_compiled_set_fast_math(NULL, true);
    ivyc_compiled_free(fn);
}

CALLBACK(arithmetic) {
    ivyc_tensor *a = ivyc_slice(in[0], ":, :3"), *b = ivyc_slice(in[0], ":, 3:6"),
                *c = ivyc_slice(in[0], ":, 6:");
    out[0] =
        ivyc_concatenate(IVYC_TENSORS(ivyc_add(ivyc_mul(a, b), c), ivyc_div(a, c), ivyc_div(b, c),
                                      ivyc_sub(ivyc_neg(a), ivyc_mul(b, ivyc_scalar(0)))),
                         1);
}

LOOP_TEST(without_fast_math_arithmetic_keeps_the_bits_of_eager_calls, 2) {
    use_openblas();
    ivyc_tensor *x = random_tensor(IVYC_INTS(row ? 41 : 1, 7), -1, 1, IVYC_FLOAT64), *found,
                *expected;
    x = ivyc_set_slice(x, VECTOR_OF(IVYC_FLOAT64, 0, -0.0), "0, :2");
    ck_assert_int_eq(run_once(arithmetic, x, &found, 1), 1);
    ASSERT_OK(arithmetic(&x, &expected, NULL));
    ASSERT_SAME_BITS(found, expected);
}
