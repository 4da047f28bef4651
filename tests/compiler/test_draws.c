/* Large draws are made inside kernels, and have the bits of eager ones. */
#include "tests/compiler/helpers.h"

#include <pthread.h>
#include <string.h>

enum { ROWS = 331, COLUMNS = 133, MANY = (1 << 22) + 1001 };

#define GRID IVYC_INTS(ROWS, COLUMNS)

/* A program's own function must not be taken for the one that kernels call. */
__attribute__((visibility("default"))) void draw(void);
void draw(void) { ck_abort_msg("a kernel called the program's draw"); }

static ivyc_tensor *uniform(ivyc_dtype dtype) { return ivyc_random_uniform(-1, 3, GRID, dtype); }

CALLBACK(dropped) { out[0] = ivyc_dropout(in[0], 0.3, true); }
CALLBACK(with_a_row) { out[0] = ivyc_add(uniform(IVYC_FLOAT64), ivyc_slice(in[0], "0")); }
CALLBACK(off_a_block) { out[0] = ivyc_neg(ivyc_slice(uniform(IVYC_FLOAT32), "3:, 1:-2")); }
CALLBACK(flipped) { out[0] = ivyc_mul(ivyc_flip(uniform(IVYC_FLOAT32), IVYC_INTS(0)), in[0]); }
CALLBACK(down_columns) { out[0] = ivyc_reduce_max(uniform(IVYC_FLOAT32), IVYC_INTS(0), false); }
CALLBACK(along_rows) { out[0] = ivyc_reduce_min(uniform(IVYC_FLOAT64), IVYC_INTS(1), false); }
CALLBACK(small_integers) { out[0] = sum_of(ivyc_randint(-5, 9, GRID, IVYC_INT32)); }
CALLBACK(wide_integers) { out[0] = ivyc_neg(ivyc_randint(-5, INT64_MAX, GRID, IVYC_INT64)); }

/* The nest has its edges cut off after the draw has joined it. */
CALLBACK(with_a_stencil) {
    ivyc_tensor *padded = ivyc_zero_pad(in[0], IVYC_INTS(1, 1, 1, 1));
    ivyc_tensor *sum = ivyc_add(ivyc_slice(padded, ":-2, :-2"), ivyc_slice(padded, "2:, 2:"));
    out[0] = ivyc_add(sum, uniform(IVYC_FLOAT32));
}

CALLBACK(in_a_circle) {
    ivyc_tensor *x = uniform(IVYC_FLOAT32), *y = uniform(IVYC_FLOAT32);
    out[0] = sum_of(ivyc_less(ivyc_add(ivyc_square(x), ivyc_square(y)), ivyc_scalar(1)));
}

/* The first draw is read in a late stage of a long chain too. */
CALLBACK(in_stages) {
    ivyc_tensor *first = ivyc_random_uniform(1, 2, GRID, IVYC_FLOAT64), *x = first;
    for (int i = 0; i < 12; i++) x = ivyc_div(ivyc_scalar(3), ivyc_add(x, first));
    out[0] = x;
}

CALLBACK(normal) { out[0] = ivyc_neg(ivyc_random_normal(1, 2, IVYC_INTS(MANY), IVYC_FLOAT32)); }
CALLBACK(wide_normal) {
    out[0] = ivyc_abs(ivyc_random_normal(0, 1, IVYC_INTS(MANY / 64 + 1, 64), IVYC_FLOAT64));
}

static ivyc_status noisy_step(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_add(in[0], uniform(IVYC_FLOAT32));
    return IVYC_OK;
}

CALLBACK(in_a_loop) {
    ASSERT_OK(ivyc_scan(IVYC_FUNCTION(noisy_step, NULL, 1, 1), in, 1, out, IVYC_SCAN(.length = 3)));
}

static const ivyc_fn programs[] = {
    dropped,       with_a_row,     off_a_block, flipped,   down_columns, along_rows, small_integers,
    wide_integers, with_a_stencil, in_a_circle, in_stages, in_a_loop,    normal,     wide_normal};

LONG_TEST(a_fused_draw_has_the_bits_of_an_eager_one, COUNT(programs), row >= COUNT(programs) - 2) {
    use_openblas();
    ivyc_tensor *x = random_tensor(GRID, -2, 2, IVYC_FLOAT32), *expected[2], *found[2];
    ivyc_seed(7);
    for (int call = 0; call < 2; call++) ASSERT_OK(programs[row](&x, &expected[call], NULL));
    ivyc_seed(7);
    ivyc_compiled *fn = ivyc_compile_fn(programs[row], NULL, 1, 1);
    for (int call = 0; call < 2; call++) {
        ASSERT_RUNS(fn, &x, &found[call]);
        ASSERT_SAME_BITS(found[call], expected[call]);
    }
    ck_assert_ptr_nonnull(strstr(ivyc_compiled_source(fn), " draw("));
    ivyc_compiled_free(fn);
}

/* The draws would be in the pool afterwards. */
TEST(a_fused_draw_takes_no_memory) {
    use_openblas();
    ivyc_tensor *x = VECTOR(0), *count;
    ivyc_compiled *fn = ivyc_compile_fn(in_a_circle, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &count);
    ivyc_pool_trim();
    ASSERT_RUNS(fn, &x, &count);
    ck_assert_uint_lt(ivyc_pool_bytes(), (size_t)ROWS * COLUMNS);
    ck_assert_double_eq_tol(ivyc_item(count) / (ROWS * COLUMNS), M_PI / 16, 0.01);
    ivyc_compiled_free(fn);
}

CALLBACK(random_walk) {
    out[0] = in[0];
    for (int step = 0; step < 40; step++) out[0] = ivyc_add(out[0], uniform(IVYC_FLOAT64));
}

static void *walk(void *fn) {
    use_openblas();
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *start = ivyc_zeros(GRID, IVYC_FLOAT64), *expected, *found;
    ivyc_seed(3);
    ASSERT_OK(random_walk(&start, &expected, NULL));
    ivyc_seed(3);
    ASSERT_RUNS(fn, &start, &found);
    ASSERT_SAME_BITS(found, expected);
    ivyc_scope_end(scope);
    return NULL;
}

TEST(many_draws_fit_a_small_stack) {
    ivyc_compiled *fn = ivyc_compile_fn(random_walk, NULL, 1, 1);
    pthread_attr_t small;
    pthread_t thread;
    ck_assert_int_eq(pthread_attr_init(&small), 0);
    ck_assert_int_eq(pthread_attr_setstacksize(&small, (size_t)(SANITIZED ? 2048 : 256) << 10), 0);
    ck_assert_int_eq(pthread_create(&thread, &small, walk, fn), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&small);
    ivyc_compiled_free(fn);
}
