/* On operands large enough for threads and blocks, openblas gives ref's float64 values, and the
 * same bits at any number of threads. */
#include "tests/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define AXIS(...) IVYC_INTS(__VA_ARGS__)
#define DTYPE ivyc_get_dtype(x)
#define ROW(of) ivyc_reduce_max(of, AXIS(0, 1), false)
#define COLUMN(of) ivyc_reduce_min(of, AXIS(2), true)
#define TURNED(of) ivyc_swapaxes(of, 1, 2)
#define FEW_ROWS(of) ivyc_slice(of, ":, :150, :70")

static ivyc_tensor *attend(const ivyc_tensor *x, const ivyc_tensor *y, bool causal) {
    ivyc_attention_options options = ivyc_attention_defaults();
    options.causal = causal;
    return ivyc_scaled_dot_product_attention(ivyc_slice(x, ":, :300, :70"), FEW_ROWS(y),
                                             FEW_ROWS(ivyc_flip(x, AXIS(2))), IVYC_NONE, &options);
}

static ivyc_tensor *in_threes(const ivyc_tensor *x) { return ivyc_reshape(x, IVYC_INTS(-1, 3)); }

/* WORK(name, tolerance, expression of x and y, whether BLAS has a part in it) */
#define EACH_WORK(WORK)                                                                            \
    WORK(add, 1e-6, ivyc_add(x, y), false)                                                         \
    WORK(add_row, 1e-6, ivyc_add(x, ROW(y)), false)                                                \
    WORK(add_column, 1e-6, ivyc_add(COLUMN(y), x), false)                                          \
    WORK(outer_product, 1e-6, ivyc_mul(COLUMN(y), ROW(x)), false)                                  \
    WORK(column_minus, 1e-6, ivyc_sub(COLUMN(y), x), false)                                        \
    WORK(over_column, 1e-6, ivyc_div(x, COLUMN(y)), false)                                         \
    WORK(scalar_over, 1e-6, ivyc_div(ivyc_scalar_int(3), ivyc_slice(x, "..., 1:")), false)         \
    WORK(minus_scalar, 1e-6, ivyc_sub(TURNED(x), ivyc_scalar(0.25)), false)                        \
    WORK(product_of_rows, 1e-6,                                                                    \
         ivyc_reduce_prod(ivyc_reshape(ivyc_sign(x), IVYC_INTS(-1, 993)), AXIS(1), false), false)  \
    WORK(product_inner, 1e-6,                                                                      \
         ivyc_log(                                                                                 \
             ivyc_reduce_prod(ivyc_slice(ivyc_sqrt(ivyc_abs(x)), "..., :150"), AXIS(2), false)),   \
         false)                                                                                    \
    WORK(shrink, 1e-6, ivyc_resize(ivyc_expand_dims(x, -1), 100, 77, IVYC_BILINEAR), false)        \
    WORK(enlarge, 1e-6, ivyc_resize(ivyc_transpose(x, AXIS(1, 2, 0)), 500, 301, IVYC_BILINEAR),    \
         false)                                                                                    \
    WORK(binary_cross_entropy, 1e-6,                                                               \
         ivyc_binary_cross_entropy(x, ivyc_sigmoid(y), IVYC_LOSS_EACH), false)                     \
    WORK(add_channels, 1e-6, ivyc_add(in_threes(x), ivyc_slice(in_threes(y), "0")), false)         \
    WORK(exp_turned, 1e-6, ivyc_exp(TURNED(x)), false)                                             \
    WORK(where_flipped, 0, ivyc_where(ivyc_less(x, y), ivyc_flip(x, AXIS(2)), COLUMN(y)), false)   \
    WORK(floor_div, 0, ivyc_floor_div(x, ivyc_scalar(0.25)), false)                                \
    WORK(floormod, 1e-6, ivyc_floormod(x, y), false)                                               \
    WORK(copy_turned, 0, ivyc_reshape(TURNED(x), IVYC_INTS(-1)), false)                            \
    WORK(pad, 0, ivyc_zero_pad(x, IVYC_INTS(0, 0, 1, 2, 3, 4)), false)                             \
    WORK(tril, 0, ivyc_tril(x, -3), false)                                                         \
    WORK(sum, 1e-5, ivyc_reduce_sum(ivyc_abs(x), IVYC_ALL_AXES, false), false)                     \
    WORK(sum_outer, 1e-5, ivyc_reduce_sum(x, AXIS(0), false), false)                               \
    WORK(sum_middle, 1e-5, ivyc_reduce_sum(ivyc_abs(x), AXIS(1), false), false)                    \
    WORK(sum_inner, 1e-5, ivyc_reduce_sum(ivyc_abs(x), AXIS(2), false), false)                     \
    WORK(max, 0, ivyc_reduce_max(x, IVYC_ALL_AXES, false), false)                                  \
    WORK(max_middle, 0, ivyc_reduce_max(x, AXIS(1), false), false)                                 \
    WORK(min_inner, 0, ivyc_reduce_min(x, AXIS(2), false), false)                                  \
    WORK(min_apart, 0, ivyc_reduce_min(x, AXIS(0, 2), true), false)                                \
    WORK(var, 1e-6, ivyc_reduce_var(x, IVYC_ALL_AXES, false, 1), false)                            \
    WORK(var_middle, 1e-6, ivyc_reduce_var(x, AXIS(1), true, 0), false)                            \
    WORK(std_inner, 1e-6, ivyc_reduce_std(x, AXIS(1, 2), false, 1), false)                         \
    WORK(std_apart, 1e-6, ivyc_reduce_std(x, AXIS(0, 2), false, 1), false)                         \
    WORK(softmax, 1e-6, ivyc_softmax(x, -1), false)                                                \
    WORK(softmax_short, 1e-6, ivyc_softmax(in_threes(x), -1), false)                               \
    WORK(log_softmax_long, 1e-6, ivyc_log_softmax(ivyc_reshape(x, IVYC_INTS(3, -1)), -1), false)   \
    WORK(layer_norm, 1e-5, ivyc_layer_norm(x, AXIS(2), ROW(y), ROW(x), 1e-5), false)               \
    WORK(bare_layer_norm, 1e-5, ivyc_layer_norm(x, AXIS(1, 2), IVYC_NONE, IVYC_NONE, 0), false)    \
    WORK(batch_norm, 1e-5, ivyc_batch_norm(x, IVYC_NONE, IVYC_NONE, ROW(y), ROW(x), true, NULL),   \
         false)                                                                                    \
    WORK(cross, 1e-5, ivyc_cross(in_threes(x), in_threes(y)), false)                               \
    WORK(arange, 1e-6, ivyc_arange(-3.5, 1e5, 0.3, DTYPE), false)                                  \
    WORK(linspace, 1e-6, ivyc_linspace(ivyc_scalar(7), ivyc_scalar(-2), 300001, 0, DTYPE), false)  \
    WORK(identity, 0, ivyc_identity(301, IVYC_INTS(2, 2), DTYPE), false)                           \
    WORK(attention, 1e-5, attend(x, y, false), true)                                               \
    WORK(causal_attention, 1e-5, attend(x, y, true), true)                                         \
    WORK(product, 1e-4, ivyc_matmul(ivyc_slice(x, "0"), TURNED(ivyc_slice(y, ":1, :40"))), true)   \
    WORK(batched_product, 1e-4, ivyc_matmul(TURNED(FEW_ROWS(x)), FEW_ROWS(y)), true)

#define DEFINE_WORK(name, tolerance, expression, uses_blas)                                        \
    static ivyc_tensor *work_##name(const ivyc_tensor *x, const ivyc_tensor *y) {                  \
        (void)y;                                                                                   \
        return expression;                                                                         \
    }
EACH_WORK(DEFINE_WORK)

static const struct work {
    const char *name;
    double tolerance;
    ivyc_tensor *(*run)(const ivyc_tensor *x, const ivyc_tensor *y);
    bool uses_blas;
} works[] = {
#define LIST_WORK(name, tolerance, expression, uses_blas)                                          \
    {#name, tolerance, work_##name, uses_blas},
    EACH_WORK(LIST_WORK)};

static void choose(const char *loops, const char *threads) {
    use_cpu_level(loops);
    setenv("IVYC_NUM_THREADS", threads, 1);
    ASSERT_OK(ivyc_set_backend("openblas"));
}

static ivyc_tensor *operand(void) {
    return random_tensor(IVYC_INTS(3, 331, 293), -2, 2, IVYC_FLOAT32);
}

static ivyc_tensor *exactly(const ivyc_tensor *x) {
    return ivyc_cast(ivyc_to_backend(x, "ref"), IVYC_FLOAT64);
}

static void assert_near(const ivyc_tensor *found, const ivyc_tensor *expected, double tolerance,
                        const char *name) {
    ASSERT_SHAPE(found, ivyc_shape(expected));
    double *ours = values_of(found), *theirs = values_of(expected);
    for (int64_t i = 0; i < ivyc_size(found); i++)
        if (!(fabs(ours[i] - theirs[i]) <= tolerance * (1 + fabs(theirs[i])) ||
              ours[i] == theirs[i] || (isnan(ours[i]) && isnan(theirs[i]))))
            ck_abort_msg("%s gives %.9g at %ld, not %.9g", name, ours[i], (long)i, theirs[i]);
    free(ours);
    free(theirs);
}

static void compare_with_ref(const ivyc_tensor *x, const ivyc_tensor *y) {
    const ivyc_tensor *exact_x = exactly(x), *exact_y = exactly(y);
    for (int i = 0; i < COUNT(works); i++) {
        ivyc_scope scope = ivyc_scope_begin();
        ASSERT_OK(ivyc_set_backend("ref"));
        const ivyc_tensor *expected = works[i].run(exact_x, exact_y);
        ASSERT_OK(ivyc_set_backend("openblas"));
        assert_near(works[i].run(x, y), expected, works[i].tolerance, works[i].name);
        ivyc_scope_end(scope);
    }
}

LONG_TEST(large_operands_give_the_values_of_ref, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    choose(cpu_levels[row], "3");
    const ivyc_tensor *x = operand();
    compare_with_ref(x, operand());
}

LONG_TEST(a_nan_or_an_infinity_reaches_the_results_that_it_does_on_ref, num_cpu_levels(),
          is_emulated(cpu_levels[row])) {
    choose(cpu_levels[row], "2");
    ivyc_tensor *x = operand();
    x = ivyc_set_slice(x, ivyc_scalar(NAN), "0, 17, 5");
    x = ivyc_set_slice(x, ivyc_scalar(-INFINITY), "1, 200, 292");
    x = ivyc_set_slice(x, ivyc_scalar(INFINITY), "2, 330, 130");
    compare_with_ref(x, operand());
}

static uint64_t digest_of(const ivyc_tensor *x) {
    double *values = values_of(x);
    uint64_t digest = 1;
    for (size_t i = 0; i < (size_t)ivyc_size(x) * sizeof *values; i++)
        digest = digest * 0x100000001b3U + ((const unsigned char *)values)[i];
    free(values);
    return digest;
}

LONG_TEST(results_keep_their_bits_at_any_number_of_threads, 1, is_emulated("avx512")) {
    static const char *const counts[] = {"1", "2", "5"};
    uint64_t(*digests)[COUNT(works)] =
        mmap(NULL, COUNT(counts) * sizeof *digests, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(digests != MAP_FAILED);
    for (int count = 0; count < COUNT(counts); count++) {
        pid_t child = fork();
        if (child == 0) {
            choose("avx512", counts[count]);
            /* A sum that overflows on the way is worked out again, and its neighbours are not. */
            const ivyc_tensor *x = ivyc_set_slice(operand(), ivyc_scalar(3e38), "0, :40, 7"),
                              *y = operand();
            for (int i = 0; i < COUNT(works); i++)
                if (!works[i].uses_blas) digests[count][i] = digest_of(works[i].run(x, y));
            _exit(0);
        }
        int status;
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
        for (int i = 0; i < COUNT(works); i++)
            ck_assert_msg(digests[count][i] == digests[0][i], "%s changes with %s threads",
                          works[i].name, counts[count]);
    }
}

LONG_TEST(a_child_shares_work_after_its_parent_has, 1, is_emulated("avx512")) {
    choose("avx512", "2");
    const ivyc_tensor *x = operand();
    uint64_t expected = digest_of(ivyc_exp(x));
    pid_t child = fork();
    if (child == 0) _exit(digest_of(ivyc_exp(x)) != expected);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

LONG_TEST(large_padding_puts_each_element_in_its_place, 1, is_emulated("avx512")) {
    choose("avx512", "2");
    enum { ROWS = 130, COLUMNS = 170, PADDED_ROWS = 2 + ROWS, PADDED_COLUMNS = 1 + COLUMNS + 3 };
    static double expected[PADDED_ROWS * PADDED_COLUMNS];
    for (int i = 0; i < COUNT(expected); i++) {
        int line = i / PADDED_COLUMNS - 2, column = i % PADDED_COLUMNS - 1;
        expected[i] = line < 0 || column < 0 || column >= COLUMNS ? -i : line * COLUMNS + column;
    }
    ASSERT_ARRAY(
        ivyc_constant_pad(counting(IVYC_INTS(ROWS, COLUMNS), IVYC_INT32), IVYC_INTS(2, 0, 1, 3),
                          ivyc_neg(counting(IVYC_INTS(PADDED_ROWS, PADDED_COLUMNS), IVYC_INT32))),
        0, expected, COUNT(expected));
}

LONG_TEST(a_result_larger_than_any_cache_is_whole, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    choose(cpu_levels[row], "3");
    const int64_t count = (1 << 23) + 13;
    const ivyc_tensor *x = ivyc_slice(ivyc_arange(0, (double)count + 1, 1, IVYC_FLOAT64), "1:");
    double *values = values_of(ivyc_add(x, x));
    int64_t right = 0;
    while (right < count && values[right] == 2 * (double)(right + 1)) right++;
    ck_assert_int_eq(right, count);
    free(values);
}

/* Householder's Q is orthonormal, and gives back the matrix, to a few roundings for each row. */
LONG_TEST(qr_in_blocks_gives_back_its_matrix, 6, is_emulated("avx512")) {
    static const int64_t shapes[][2] = {{128, 128}, {301, 150}, {131, 270}};
    choose("avx512", "2");
    int64_t m = shapes[row / 2][0], n = shapes[row / 2][1], k = m < n ? m : n;
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    double tolerance = (double)m * (row % 2 ? 0x1p-52 : 0x1p-23);
    ivyc_tensor *x = random_tensor(IVYC_INTS(2, m, n), -1, 1, dtype), *q, *r;
    ASSERT_OK(ivyc_qr(x, &q, &r));
    assert_near(ivyc_matmul(q, r), x, tolerance, "Q R");
    assert_near(ivyc_matmul(TURNED(q), q), ivyc_identity(k, IVYC_INTS(2), dtype), tolerance, "Q'Q");
    assert_near(ivyc_triu(r, 0), r, 0, "R");
}
