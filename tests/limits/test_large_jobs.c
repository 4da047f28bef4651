/* Large jobs below the limits give right answers, on a small stack and in memory that is in line
 * with their size. */
#include "tests/limits/helpers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SCALE = SANITIZED ? 10 : 1, MANY = 20000 / SCALE };

struct chain {
    int calls;
    int64_t bytes; /* in use at its end */
    ivyc_tensor *x, *result;
    ivyc_status status;
};

static ivyc_tensor *chain_of_calls(ivyc_tensor *const *xs, void *user) {
    struct chain *chain = user;
    ivyc_tensor *y = ivyc_square(negated(xs[0], chain->calls - 1));
    chain->bytes = bytes_in_use();
    return y;
}

static void *differentiate(void *user) {
    struct chain *chain = user;
    chain->status =
        ivyc_execute_with_gradients(chain_of_calls, chain, &chain->x, 1, NULL, &chain->result);
    return NULL;
}

static ivyc_status traced_gradient(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    return ivyc_execute_with_gradients(chain_of_calls, user, in, 1, NULL, out);
}

static void *differentiate_compiled(void *user) {
    struct chain *chain = user;
    ivyc_compiled *fn = ivyc_compile_fn(traced_gradient, chain, 1, 1);
    chain->status = ivyc_call(fn, &chain->x, &chain->result);
    ivyc_compiled_free(fn);
    return NULL;
}

/* Gives the bytes that the graphs took. */
static int64_t check_on_small_stack(void *(*work)(void *), int calls) {
    struct chain chain = {.calls = calls, .x = VECTOR(3)};
    int64_t before = bytes_in_use();
    pthread_attr_t small;
    pthread_t thread;
    ck_assert(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 256 << 10) == 0);
    ck_assert(pthread_create(&thread, &small, work, &chain) == 0 &&
              pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&small);
    ck_assert_int_eq(chain.status, IVYC_OK);
    ASSERT_VALUES(chain.result, 6);
    ivyc_free(chain.result);
    return chain.bytes - before;
}

TEST(a_gradient_through_a_million_calls) {
    use_ref_under_cap();
    for (int calls = 10000; calls <= 1000000 / SCALE; calls *= 10)
        ck_assert_int_le(check_on_small_stack(differentiate, calls), INT64_C(500) * calls);
}

/* Where there are kernels, the planner gives up on this many terms. */
BACKEND_TEST(a_compiled_gradient_through_a_long_chain) {
    int calls = 70000;
    ck_assert_int_le(check_on_small_stack(differentiate_compiled, calls), INT64_C(1100) * calls);
}

/* MANY tensors, of which the ith holds i. */
static ivyc_tensor **numbers(void) {
    static ivyc_tensor *list[MANY];
    ASSERT_OK(ivyc_unstack(counting(IVYC_INTS(MANY), IVYC_FLOAT64), 0, list, MANY));
    return list;
}

static void assert_multiples(ivyc_tensor *const *list, double factor) {
    ASSERT_SAME_BITS(ivyc_stack(list, MANY, 0),
                     ivyc_mul(counting(IVYC_INTS(MANY), IVYC_FLOAT64), ivyc_scalar(factor)));
}

static ivyc_tensor *sum_of_squares(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_square(ivyc_stack(xs, MANY, 0)), IVYC_ALL_AXES, false);
}

static ivyc_status double_each(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    for (int i = 0; i < MANY; i++) out[i] = ivyc_add(in[i], in[i]);
    return IVYC_OK;
}

TEST(many_inputs_and_outputs) {
    use_ref_under_cap();
    static ivyc_tensor *out[MANY];
    ivyc_tensor **in = numbers(), *last = in[MANY - 1];
    ASSERT_OK(ivyc_execute_with_gradients(sum_of_squares, NULL, in, MANY, NULL, out));
    assert_multiples(out, 2);

    /* A plan for two inputs that are one tensor must not serve for two that are not. */
    ivyc_compiled *fn = ivyc_compile_fn(double_each, NULL, MANY, MANY);
    for (int turn = 0; turn < 2; turn++) {
        in[MANY - 1] = in[77];
        ASSERT_OK(ivyc_call(fn, in, out));
        ASSERT_VALUES(out[MANY - 1], 154);
        in[MANY - 1] = last;
        ASSERT_OK(ivyc_call(fn, in, out));
        assert_multiples(out, 2);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 2);
    ivyc_compiled_free(fn);
}

TEST(many_operands_of_an_einsum) {
    use_ref_under_cap();
    static ivyc_tensor *xs[MANY];
    static char equation[2 * MANY];
    ivyc_tensor *signs = VECTOR(1, -1);
    for (size_t i = 0; i < MANY; i++) {
        xs[i] = i == 77 ? VECTOR(5, 3) : signs;
        equation[2 * i] = 'i';
        equation[2 * i + 1] = i + 1 < MANY ? ',' : '\0';
    }
    ASSERT_VALUES(ivyc_einsum(equation, xs, MANY), 5 - 3);
}

/* Halves the variables, and gives its input's value after that. */
static ivyc_status halve_all(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = in[0];
    return ivyc_gradient_descent_update(user, user, MANY, ivyc_scalar(0.5));
}

TEST(many_variables) {
    use_ref_under_cap();
    ivyc_tensor **variables = numbers(), *y;
    for (int i = 0; i < MANY; i++) variables[i] = ivyc_variable(variables[i]);
    ivyc_tensor *last = variables[MANY - 1];
    variables[MANY - 1] = variables[77];
    ASSERT_FAILS(ivyc_gradient_descent_update(variables, variables, MANY, ivyc_scalar(0.5)),
                 IVYC_ERROR_ARGUMENT, "listed twice");
    variables[MANY - 1] = last;
    ASSERT_OK(ivyc_gradient_descent_update(variables, variables, MANY, ivyc_scalar(0.5)));

    ivyc_compiled *fn = ivyc_compile_fn(halve_all, variables, 1, 1);
    ASSERT_OK(ivyc_call(fn, &variables[800], &y));
    ASSERT_VALUES(y, 200);
    ASSERT_OK(ivyc_call(fn, &variables[1600], &y));
    ASSERT_VALUES(y, 200);
    assert_multiples(variables, 0.125);
    ivyc_compiled_free(fn);
    for (int i = 0; i < MANY; i++) ivyc_free(variables[i]);
}

enum { READERS = 70, LINKS = 151 };

/* A long chain of flips, or of updates to x[0], with many readers at its end. */
static ivyc_status read_through_chain(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *x = in[0];
    for (int i = 0; i < LINKS; i++)
        x = *(bool *)user ? ivyc_set_slice(x, ivyc_scalar(i), "0") : ivyc_flip(x, IVYC_INTS(0));
    out[0] = ivyc_scalar(0);
    for (int i = 0; i < READERS; i++) {
        out[0] = ivyc_add(out[0], ivyc_slice(x, "%d", i));
        out[1 + i] = ivyc_slice(x, "%d", i);
    }
    return IVYC_OK;
}

BACKEND_LOOP_TEST(many_readers_of_a_long_chain_of_views, 2) {
    bool updates = row;
    ivyc_tensor *x = counting(IVYC_INTS(READERS), IVYC_FLOAT32), *out[1 + READERS];
    ivyc_compiled *fn = ivyc_compile_fn(read_through_chain, &updates, 1, 1 + READERS);
    ASSERT_OK(ivyc_call(fn, &x, out));
    if (strcmp(test_backend, "openblas") == 0) ASSERT_FINE(ivyc_compiled_fallback(fn));
    double expected[READERS], sum = 0;
    for (int i = 0; i < READERS; i++)
        sum += expected[i] = !updates ? READERS - 1 - i : i == 0 ? LINKS - 1 : i;
    ASSERT_VALUES(out[0], sum);
    ASSERT_ARRAY(ivyc_stack(out + 1, READERS, 0), 0, expected, READERS);
    ivyc_compiled_free(fn);
}

static ivyc_status running_sums(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = in[0];
    for (int i = 0; i < *(int *)user; i++) out[0] = ivyc_cumsum(out[0], 0);
    return IVYC_OK;
}

BACKEND_LOOP_TEST(a_plan_of_too_many_calls_is_replayed, 2) {
    int calls = 4000 + row;
    ivyc_tensor *x = VECTOR(1, 0), *y;
    ivyc_compiled *fn = ivyc_compile_fn(running_sums, &calls, 1, 1);
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_VALUES(y, 1, calls);
    const char *reason = ivyc_compiled_fallback(fn);
    if (strcmp(test_backend, "openblas") == 0)
        ck_assert_pstr_eq(reason, row ? "it would have more than 4000 kernels and calls" : NULL);
    ivyc_compiled_free(fn);
}

TEST(deeply_nested_scopes) {
    use_ref_under_cap();
    static ivyc_scope scopes[MANY];
    ivyc_tensor *x = VECTOR(0);
    int64_t before = bytes_in_use();
    for (int i = 0; i < MANY; i++) {
        scopes[i] = ivyc_scope_begin();
        x = ivyc_add(x, ivyc_scalar(1));
    }
    for (int i = MANY - 1; i >= 0; i--) {
        ivyc_escape(x);
        ivyc_scope_end(scopes[i]);
    }
    ck_assert_int_le(bytes_in_use() - before, 1 << 16);
    ASSERT_VALUES(x, MANY);
}
