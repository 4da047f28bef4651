/* Chains of slice updates to a temporary, whose stored values may share one buffer. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>

enum { ROWS = 400, COLUMNS = 64 };

static ivyc_tensor *squares_of_rows(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *total = ivyc_scalar(0);
    for (int i = 0; i < ROWS; i++) total = ivyc_add(total, ivyc_square(ivyc_slice(xs[0], "%d", i)));
    return sum_of(total);
}

CALLBACK(gradient_of_rows) {
    ASSERT_OK(ivyc_execute_with_gradients(squares_of_rows, NULL, in, 1, NULL, out));
}

/* A copy of the whole gradient would be in the pool afterwards. */
TEST(the_gradient_of_many_slices_is_written_into_one_buffer) {
    use_openblas();
    ivyc_tensor *x = counting(IVYC_INTS(ROWS, COLUMNS), IVYC_FLOAT32), *first, *second;
    ivyc_compiled *fn = ivyc_compile_fn(gradient_of_rows, NULL, 1, 1);
    ASSERT_RUNS(fn, &x, &first);
    ivyc_pool_trim();
    ASSERT_RUNS(fn, &x, &second);
    ck_assert_uint_lt(ivyc_pool_bytes(), sizeof(float) * ROWS * COLUMNS / 2);
    ASSERT_SAME_BITS(second, ivyc_add(x, x));
    ivyc_compiled_free(fn);
}

enum { LINKS = 8, CHOICES = 6 };

struct chain {
    int choices[LINKS][CHOICES];
    ivyc_tensor *counter;
};

/* Two rows of y. A running sum is a call, so it makes the plan store y. */
static ivyc_tensor *some_rows(const ivyc_tensor *y, int first, int how) {
    ivyc_tensor *rows = ivyc_slice(y, "%d:%d", first, first + 2);
    if (how == 0) return ivyc_neg(rows);
    if (how == 1) return ivyc_add(rows, ivyc_reduce_max(y, IVYC_INTS(0), true));
    return ivyc_floormod(ivyc_cumsum(rows, 0), ivyc_scalar(101));
}

/* Each link mostly reads the one before it, and now and then an older one. Few rows are used, so
 * that reads and writes often meet. */
static ivyc_status run_chain(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct chain *chain = user;
    ivyc_tensor *links[LINKS + 1] = {ivyc_add(in[0], chain->counter)};
    out[1] = ivyc_scalar(0);
    for (int i = 0; i < LINKS; i++) {
        const int *choice = chain->choices[i];
        ivyc_tensor *source = choice[0] % 4 ? links[i] : links[choice[0] / 4 % (i + 1)],
                    *rows = some_rows(source, choice[1] % 6, choice[2] % 5);
        int first = choice[3] % 6, step = 1 + (choice[4] % 4 == 0);
        links[i + 1] = ivyc_set_slice(links[i], choice[4] % 5 ? rows : ivyc_scalar(i), "%d:%d:%d",
                                      first, first + 2 * step, step);
        if (choice[5] % 3 == 0) out[1] = ivyc_add(out[1], rows);
    }
    out[0] = links[LINKS];
    out[1] = ivyc_add(out[1], ivyc_slice(links[chain->choices[0][0] % LINKS], "3:5"));
    return ivyc_assign(chain->counter, ivyc_add(chain->counter, ivyc_scalar(1)));
}

static int num_seeds(void) {
    const char *text = getenv("GRAPH_SEEDS");
    return text ? (int)strtol(text, NULL, 10) : 8;
}

LONG_TEST(random_chains_match_eager_calls, num_seeds(), row % 8 == 7) {
    use_openblas();
#ifdef WITH_OPENCL
    if (row % 8 == 7) ASSERT_OK(ivyc_set_backend("opencl"));
#endif
    struct chain chain = {.counter = ivyc_variable(VECTOR(0))};
    for (int turn = 0; turn <= row; turn++)
        for (int i = 0; i < LINKS * CHOICES; i++)
            chain.choices[i / CHOICES][i % CHOICES] = random_between(0, 9999);
    /* The longer tensor is worth tiling. */
    ivyc_tensor *x = counting(IVYC_INTS(row % 2 ? ROWS : 12, COLUMNS), IVYC_FLOAT32);
    ivyc_tensor *found[2], *expected[2];
    ivyc_compiled *fn = ivyc_compile_fn(run_chain, &chain, 1, 2);
    ASSERT_RUNS(fn, &x, found);
    ASSERT_OK(ivyc_assign(chain.counter, ivyc_scalar(0)));
    ASSERT_OK(run_chain(&x, expected, &chain));
    for (int i = 0; i < 2; i++) ASSERT_SAME_BITS(found[i], expected[i]);
    ivyc_compiled_free(fn);
    ivyc_free(chain.counter);
}
