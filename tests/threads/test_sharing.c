/* Eight threads share tensors, a compiled function and the first load of a backend. Every value is
 * a whole number, so the expected ones are exact. Under ThreadSanitizer, a race fails too. */
#include "tests/threads/team.h"

#include <stdlib.h>
#include <string.h>

/* Runs on each backend of the host, with and without a profile. */
#define TEAM_TEST(name)                                                                            \
    static void name##_shared(void);                                                               \
    LOOP_TEST(name, 2 * num_host_backends()) {                                                     \
        test_backend = test_backends[row / 2];                                                     \
        setenv("IVYC_BACKEND", test_backend, 1);                                                   \
        setenv("IVYC_NUM_THREADS", "2", 1);                                                        \
        if (row % 2) ASSERT_OK(ivyc_time_start(scratch_path("logs")));                             \
        name##_shared();                                                                           \
        ASSERT_OK(ivyc_time_stop());                                                               \
    }                                                                                              \
    static void name##_shared(void)

enum { ROUNDS = 20 };

/* On openblas, enough for each caller to share its work among more threads. */
static int64_t large_side(void) { return strcmp(test_backend, "openblas") == 0 ? 384 : 40; }

static double sum_below(int64_t count) { return (double)count * (double)(count - 1) / 2; }

static void read_square(const ivyc_tensor *x, int number) {
    ivyc_scope scope = ivyc_scope_begin();
    int64_t n = ivyc_dim(x, 0);
    double sum = sum_below(n * n);
    EXPECT(total_of(ivyc_add(x, ivyc_swapaxes(x, 0, 1))) == 2 * sum);
    EXPECT(total_of(ivyc_slice(x, "%d, ::-1", number)) == (double)(number * n * n) + sum_below(n));
    EXPECT(total_of(ivyc_set_slice(x, ivyc_scalar(0), "0")) == sum - sum_below(n));
    EXPECT(total_of(ivyc_matmul(x, ivyc_ones(IVYC_INTS(n, 32), IVYC_FLOAT64))) == 32 * sum);
    EXPECT(ivyc_item(ivyc_slice(ivyc_sort(ivyc_neg(x), 1), "0, 0")) == (double)(1 - n));
    EXPECT(ivyc_item(ivyc_slice(ivyc_to_backend(x, "ref"), "0, %d", number)) == number);
    ivyc_scope_end(scope);
}

static void read_squares(int number, void *shared) {
    ivyc_tensor *const *squares = shared;
    for (int round = 0; round < ROUNDS; round++) read_square(squares[round % 10 == 0], number);
}

TEAM_TEST(threads_read_and_view_one_tensor) {
    int64_t side = large_side();
    ivyc_tensor *squares[] = {counting(IVYC_INTS(TEAM, TEAM), IVYC_FLOAT64),
                              counting(IVYC_INTS(side, side), IVYC_FLOAT64)};
    run_team(read_squares, squares);
    ck_assert(total_of(squares[1]) == sum_below(side * side));
}

enum { DEPTHS = 6 };

/* These calls have nothing to do, and so are tempted to give back their operand. */
static void ask_for_no_change(int number, void *shared) {
    ivyc_tensor *const *at_depth = shared;
    for (int depth = 0; depth < number % 3; depth++) ivyc_scope_begin();
    for (int depth = 0; depth < DEPTHS; depth++) {
        ivyc_tensor *x = at_depth[depth];
        ivyc_tensor *results[] = {ivyc_cast(x, IVYC_FLOAT32), ivyc_reshape(x, IVYC_INTS(2)),
                                  ivyc_to_backend(x, test_backend),
                                  ivyc_broadcast_to(x, IVYC_INTS(2))};
        for (int i = 0; i < COUNT(results); i++) {
            EXPECT(results[i] != x && total_of(ivyc_escape(results[i])) == depth + 1);
            ivyc_free(results[i]);
        }
    }
}

TEAM_TEST(a_tensor_in_another_threads_scope_is_not_taken_for_a_temporary) {
    ivyc_tensor *at_depth[DEPTHS];
    for (int depth = 0; depth < DEPTHS; depth++) {
        at_depth[depth] = VECTOR(1, depth);
        ivyc_scope_begin();
    }
    run_team(ask_for_no_change, at_depth);
    for (int depth = 0; depth < DEPTHS; depth++) ASSERT_VALUES(at_depth[depth], 1, depth);
}

static bool was_refused(void) {
    bool refused = ivyc_last_status() == IVYC_ERROR_ARGUMENT &&
                   strstr(ivyc_last_error(), "belongs to a scope of another thread");
    ivyc_clear_error();
    return refused;
}

static void try_to_take(__attribute__((unused)) int number, void *x) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_free(x);
    EXPECT(was_refused());
    EXPECT(!ivyc_keep(x) && was_refused());
    EXPECT(ivyc_escape(x) == x);
    ivyc_scope_clear(scope, (ivyc_tensor *[]){x}, 1);
    ivyc_scope_end(scope);
}

TEST(a_scope_keeps_what_it_owns_from_other_threads) {
    ivyc_tensor *x = VECTOR(1, 2);
    run_team(try_to_take, x);
    ASSERT_VALUES(ivyc_add(x, x), 2, 4);
}

static void read_and_free_own_view(int number, void *shared) {
    ivyc_tensor *view = ((ivyc_tensor **)shared)[number], *first = ivyc_slice(view, "0");
    ivyc_free(view);
    EXPECT(ivyc_item(first) == number);
    ivyc_free(first);
}

static void count_deletion(void *deletions) { ++*(int *)deletions; }

TEAM_TEST(the_last_of_many_threads_frees_the_storage) {
    static const double numbers[TEAM] = {0, 1, 2, 3, 4, 5, 6, 7};
    int deletions = 0;
    for (int round = 0; round < ROUNDS; round++) {
        ivyc_tensor *views[TEAM];
        ivyc_tensor *x = round % 2 ? counting(IVYC_INTS(INT64_C(100) * round), IVYC_FLOAT64)
                                   : ivyc_wrap(numbers, sizeof numbers, IVYC_INTS(TEAM),
                                               IVYC_FLOAT64, count_deletion, &deletions);
        for (int i = 0; i < TEAM; i++) views[i] = ivyc_keep(ivyc_slice(x, "%d:", i));
        ivyc_free(x);
        run_team(read_and_free_own_view, views);
    }
    ck_assert_int_eq(deletions, ROUNDS / 2);
}

struct model {
    ivyc_tensor *weights, *two; /* a variable that holds 0, 1, 2, 3, and a scalar */
    ivyc_compiled *fn;
};

static struct model new_model(void) {
    return (struct model){ivyc_variable(counting(IVYC_INTS(4), IVYC_FLOAT64)), ivyc_scalar(2),
                          NULL};
}

static ivyc_tensor *scaled_squares(ivyc_tensor *const *xs, void *scale) {
    return ivyc_reduce_sum(ivyc_mul(ivyc_square(xs[0]), ivyc_mul(xs[1], scale)), IVYC_ALL_AXES,
                           false);
}

static void differentiate(int number, void *shared) {
    const struct model *model = shared;
    ivyc_scope scope = ivyc_scope_begin();
    for (int round = 0; round < ROUNDS; round++) {
        ivyc_tensor *xs[] = {model->weights, model->two}, *value, *slopes[2];
        int scale = number + round;
        EXPECT(ivyc_execute_with_gradients(scaled_squares, ivyc_scalar(scale), xs, 2, &value,
                                           slopes) == IVYC_OK);
        EXPECT(ivyc_item(value) == 28 * scale);
        EXPECT(ivyc_item(ivyc_slice(slopes[0], "3")) == 12 * scale);
        EXPECT(ivyc_item(slopes[1]) == 14 * scale);
        EXPECT(total_of(ivyc_mul(ivyc_ones(IVYC_INTS(3), number % 2 ? IVYC_FLOAT32 : IVYC_FLOAT64),
                                 model->two)) == 6);
    }
    ivyc_scope_end(scope);
}

TEAM_TEST(threads_differentiate_by_one_variable_and_one_scalar) {
    struct model model = new_model();
    run_team(differentiate, &model);
    ASSERT_VALUES(model.weights, 0, 1, 2, 3);
    ivyc_free(model.weights);
}

/* 2 x² + the sum of the weights, and x itself. */
static ivyc_status parabola(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct model *model = user;
    out[0] = ivyc_add(ivyc_mul(ivyc_square(in[0]), ivyc_constant(model->two)),
                      ivyc_reduce_sum(model->weights, IVYC_ALL_AXES, false));
    out[1] = in[0];
    return IVYC_OK;
}

static ivyc_tensor *sum_of_call(ivyc_tensor *const *xs, void *fn) {
    ivyc_tensor *out[2];
    return ivyc_call(fn, xs, out) == IVYC_OK ? ivyc_reduce_sum(out[0], IVYC_ALL_AXES, false) : NULL;
}

static void call_at_three_shapes(int number, void *fn) {
    const int64_t lengths[] = {1, 37, large_side() * large_side()};
    for (int round = 0; round < 9; round++) {
        ivyc_scope scope = ivyc_scope_begin();
        int64_t length = lengths[(number / 2 + round) % COUNT(lengths)];
        double at = number * ROUNDS + round, expected = (2 * at * at + 6) * (double)length;
        ivyc_tensor *x = ivyc_full(IVYC_INTS(length), ivyc_scalar(at), IVYC_FLOAT64), *out[2];
        if ((number + round) % 4 == 3) {
            EXPECT(ivyc_execute_with_gradients(sum_of_call, fn, &x, 1, out, out + 1) == IVYC_OK);
            EXPECT(total_of(out[1]) == 4 * at * (double)length);
        } else {
            EXPECT(ivyc_call(fn, &x, out) == IVYC_OK);
            EXPECT(total_of(out[1]) == at * (double)length);
        }
        EXPECT(total_of(out[0]) == expected);
        EXPECT(ivyc_compiled_kernels(fn) > 0);
        ivyc_scope_end(scope);
    }
}

TEAM_TEST(threads_race_to_trace_and_build_one_function) {
    struct model model = new_model();
    ivyc_compiled *fn = ivyc_compile_fn(parabola, &model, 1, 2);
    run_team(call_at_three_shapes, fn);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 3);
    if (strcmp(test_backend, "openblas") == 0) ASSERT_FINE(ivyc_compiled_fallback(fn));
    ivyc_compiled_free(fn);
    ivyc_free(model.weights);
}

static ivyc_tensor *draw(void) { return ivyc_random_uniform(0, 1, IVYC_INTS(9), IVYC_FLOAT64); }

static ivyc_status draw_compiled(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)in, (void)user;
    out[0] = draw();
    return IVYC_OK;
}

struct draws {
    ivyc_compiled *fn;
    ivyc_random_state starts[TEAM];
    ivyc_tensor *drawn[TEAM][ROUNDS];
};

static void draw_unseeded(int number, void *shared) {
    struct draws *draws = shared;
    EXPECT(ivyc_get_random_state(&draws->starts[number]) == IVYC_OK);
    for (int round = 0; round < ROUNDS; round += 2) {
        draws->drawn[number][round] = draw();
        EXPECT(ivyc_call(draws->fn, NULL, &draws->drawn[number][round + 1]) == IVYC_OK);
    }
}

TEAM_TEST(each_thread_draws_what_its_stream_gives_alone) {
    struct draws draws = {.fn = ivyc_compile_fn(draw_compiled, NULL, 0, 1)};
    ivyc_seed(5);
    run_team(draw_unseeded, &draws);
    unsigned streams = 0;
    for (int i = 0; i < TEAM; i++) {
        streams |= 1U << draws.starts[i].stream;
        ivyc_set_random_state((ivyc_random_state){5, draws.starts[i].stream, 0});
        for (int round = 0; round < ROUNDS; round++) {
            ASSERT_SAME_BITS(draws.drawn[i][round], draw());
            ivyc_free(draws.drawn[i][round]);
        }
    }
    ck_assert_uint_eq(streams, ((1U << TEAM) - 1) << 1);
    ivyc_compiled_free(draws.fn);
}

/* The determinant of 2 I is exact, and one this large runs on the threads of OpenBLAS, whose number
 * the products change meanwhile. */
static void factorise_or_multiply(int number, void *twice_identity) {
    int64_t n = ivyc_dim(twice_identity, 0);
    ivyc_scope scope = ivyc_scope_begin();
    for (int round = 0; round < 4; round++) {
        if ((number + round) % 2)
            EXPECT(ivyc_item(ivyc_det(twice_identity)) == ldexp(1, (int)n));
        else
            EXPECT(total_of(ivyc_matmul(twice_identity, twice_identity)) == 4 * (double)n);
    }
    ivyc_scope_end(scope);
}

TEAM_TEST(factorisations_run_beside_products) {
    run_team(factorise_or_multiply,
             ivyc_mul(ivyc_identity(large_side() / 2, IVYC_RANK0, IVYC_FLOAT64), ivyc_scalar(2)));
}

static void load_and_create(int number, void *created) {
    if (number % 4 == 0) {
        EXPECT(ivyc_set_backend("absent") == IVYC_ERROR_BACKEND);
        EXPECT(strstr(ivyc_last_error(), "no backend 'absent'"));
    }
    /* The others find it as the default. */
    if (number % 2) EXPECT(ivyc_set_backend(test_backend) == IVYC_OK);
    double value = number;
    ((ivyc_tensor **)created)[number] = ivyc_array(&value, sizeof value, IVYC_RANK0, IVYC_FLOAT64);
    EXPECT(ivyc_item(((ivyc_tensor **)created)[number]) == number);
}

/* Tensors of two backends would not add. */
LOOP_TEST(threads_race_to_load_one_backend, 2 * num_test_backends) {
    setenv("IVYC_BACKEND", test_backend = test_backends[row / 2], 1);
    if (row % 2) ASSERT_OK(ivyc_time_start(scratch_path("logs")));
    ivyc_tensor *created[TEAM], *sum = ivyc_scalar(0);
    run_team(load_and_create, created);
    for (int i = 0; i < TEAM; i++) {
        sum = ivyc_add(sum, created[i]);
        ivyc_free(created[i]);
    }
    ASSERT_VALUES(sum, sum_below(TEAM));
    ck_assert_str_eq(ivyc_get_backend(sum), test_backend);
    ASSERT_OK(ivyc_time_stop());
}

static void work_or_manage(int number, void *folder) {
    for (int round = 0; round < ROUNDS; round++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_region_begin(number % 2 ? "odd" : "even");
        int64_t length = INT64_C(1000) * (1 + round % 3);
        EXPECT(total_of(ivyc_arange(0, (double)length, 1, IVYC_FLOAT64)) == sum_below(length));
        ivyc_region_end();
        ivyc_scope_end(scope);
        if (number == 0 && round % 4 == 0) EXPECT(ivyc_time_start(folder) == IVYC_OK);
        if (number == 1 && round % 4 == 1) EXPECT(ivyc_time_flush() == IVYC_OK);
        if (number == 2 && round % 4 == 2) EXPECT(ivyc_time_stop() == IVYC_OK);
        if (number == 3) ivyc_pool_trim();
        if (number == 4) ivyc_set_pool_limit((size_t)round * 4096);
    }
}

TEST(profiles_and_the_pool_are_managed_while_others_work) {
    run_team(work_or_manage, (void *)scratch_path("logs"));
    ASSERT_OK(ivyc_time_stop());
}

enum { WEIGHT_SIDE = 96, WEIGHT_ROWS = 20 };

static void multiply_by_weights(int number, void *weights) {
    for (int round = 0; round < 4; round++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *x = ivyc_mul(ivyc_ones(IVYC_INTS(WEIGHT_ROWS, WEIGHT_SIDE), IVYC_FLOAT32),
                                  ivyc_scalar(number));
        EXPECT(total_of(ivyc_cast(ivyc_linear(x, weights, IVYC_NONE), IVYC_FLOAT64)) ==
               number * WEIGHT_ROWS * sum_below((int64_t)WEIGHT_SIDE * WEIGHT_SIDE));
        ivyc_scope_end(scope);
    }
}

TEAM_TEST(threads_race_to_pack_one_weight) {
    run_team(multiply_by_weights, counting(IVYC_INTS(WEIGHT_SIDE, WEIGHT_SIDE), IVYC_FLOAT32));
}
