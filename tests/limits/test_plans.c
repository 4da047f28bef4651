/* A compiled function keeps the 256 plans that were used last. */
#include "tests/limits/helpers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLANS = 256 };

static ivyc_status doubled_sum(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_reduce_sum(ivyc_add(in[0], in[0]), IVYC_ALL_AXES, false);
    return IVYC_OK;
}

/* Calls fn on vectors of ones, of each length from first to last. Gives how many sums are wrong. */
static int wrong_sums(ivyc_compiled *fn, int first, int last) {
    int wrong = 0;
    for (int length = first; length <= last; length++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *x = ivyc_ones(IVYC_INTS(length), IVYC_FLOAT32), *y;
        wrong += ivyc_call(fn, &x, &y) != IVYC_OK || ivyc_item(y) != 2 * length;
        ivyc_scope_end(scope);
    }
    return wrong;
}

static int traces_for(ivyc_compiled *fn, int first, int last) {
    int before = ivyc_compiled_traces(fn);
    ck_assert_int_eq(wrong_sums(fn, first, last), 0);
    return ivyc_compiled_traces(fn) - before;
}

TEST(the_least_recently_used_goes) {
    use_ref_under_cap();
    ivyc_compiled *fn = ivyc_compile_fn(doubled_sum, NULL, 1, 1);
    ck_assert_int_eq(traces_for(fn, 1, MOST_PLANS), MOST_PLANS);
    ck_assert_int_eq(traces_for(fn, 1, MOST_PLANS), 0);
    ck_assert_int_eq(traces_for(fn, 1, 1), 0);
    ck_assert_int_eq(traces_for(fn, MOST_PLANS + 1, MOST_PLANS + 1), 1);
    ck_assert_int_eq(traces_for(fn, 1, 1), 0);
    ck_assert_int_eq(traces_for(fn, 3, MOST_PLANS + 1), 0);
    ck_assert_int_eq(traces_for(fn, 2, 2), 1);
    ivyc_compiled_free(fn);
}

TEST(shapes_that_keep_changing_take_no_more_memory) {
    use_ref_under_cap();
    ivyc_compiled *fn = ivyc_compile_fn(doubled_sum, NULL, 1, 1);
    traces_for(fn, 1, MOST_PLANS);
    const char *reason = ivyc_compiled_fallback(fn);
    int64_t before = bytes_in_use();
    int wrong = 0;
    for (int length = MOST_PLANS + 1; length <= 10 * MOST_PLANS; length++)
        wrong += wrong_sums(fn, length, length) || ivyc_compiled_fallback(fn) != reason;
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_le(bytes_in_use() - before, 1 << 16);
    ck_assert_str_eq(reason, "backend 'ref' generates no kernels");
    ivyc_compiled_free(fn);
}

/* Every backend that has kernels releases them here, perhaps with work still queued. */
BACKEND_TEST(text_and_results_outlast_their_plan) {
    ivyc_compiled *fn = ivyc_compile_fn(doubled_sum, NULL, 1, 1);
    ivyc_tensor *x = VECTOR(1, 2, 3), *y;
    ASSERT_OK(ivyc_call(fn, &x, &y));
    const char *text = ivyc_compiled_source(fn);
    if (!text) text = ivyc_compiled_fallback(fn);
    char *copy = strdup(text);
    ASSERT_OK(ivyc_set_backend("ref"));
    ck_assert_int_eq(traces_for(fn, 4, MOST_PLANS + 3), MOST_PLANS);
    ck_assert_str_eq(text, copy);
    ASSERT_VALUES(y, 12);

    ASSERT_OK(ivyc_set_backend(test_backend));
    ck_assert_int_eq(traces_for(fn, 3, 3), 1);
    free(copy);
    ivyc_compiled_free(fn);
}

static ivyc_status refuse_long_inputs(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    return ivyc_size(in[0]) > MOST_PLANS ? ivyc_fail(IVYC_ERROR_SHAPE, "too long")
                                         : doubled_sum(in, out, user);
}

TEST(a_trace_that_fails_evicts_nothing) {
    use_ref_under_cap();
    ivyc_compiled *fn = ivyc_compile_fn(refuse_long_inputs, NULL, 1, 1);
    traces_for(fn, 1, MOST_PLANS);
    ck_assert_int_eq(wrong_sums(fn, MOST_PLANS + 1, MOST_PLANS + 1), 1);
    ck_assert_int_eq(traces_for(fn, 1, MOST_PLANS), 0);
    ivyc_compiled_free(fn);
}

enum { THREADS = 4 };

struct caller {
    ivyc_compiled *fn;
    int first, wrong;
};

static void *call_at_many_shapes(void *user) {
    struct caller *caller = user;
    caller->wrong = ivyc_set_backend("ref") != IVYC_OK;
    for (int turn = 0; turn < 8 * MOST_PLANS; turn++) {
        int length = 1 + (caller->first + turn) % (MOST_PLANS + THREADS);
        caller->wrong += wrong_sums(caller->fn, length, length);
        const char *reason = ivyc_compiled_fallback(caller->fn);
        caller->wrong += !reason || strlen(reason) == 0 || ivyc_compiled_kernels(caller->fn) != 2;
    }
    return NULL;
}

/* With a few more shapes than plans, the plan to go is often one that another thread wants. */
TEST(threads_evict_each_others_plans) {
    ivyc_compiled *fn = ivyc_compile_fn(doubled_sum, NULL, 1, 1);
    struct caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (struct caller){.fn = fn, .first = i};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_at_many_shapes, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert_int_eq(callers[i].wrong, 0);
    }
    ck_assert_int_gt(ivyc_compiled_traces(fn), MOST_PLANS + THREADS);
    ivyc_compiled_free(fn);
}
