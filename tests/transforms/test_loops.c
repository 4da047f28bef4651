/* Loops and branches: what they compute, and what they cost to compile. */
#include "tests/transforms/helpers.h"

#include <pthread.h>
#include <string.h>

FORMULA(append_digit, ivyc_add(times(in[0], 10), in[1]), in[0])

CALLBACK(read_digits) { return ivyc_scan(FN(append_digit, 2, 2), in, 1, out, user); }

EVERY_WAY_TEST(a_reverse_scan_stacks_in_the_order_of_the_slices) {
    ivyc_function f = IVYC_FUNCTION(read_digits, IVYC_SCAN(.reverse = true, .length = 3), 2, 2);
    ivyc_tensor *out[4];
    ASSERT_OK(run(row, with_slopes(&f), IVYC_LIST(NUMBER(9), REALS(1, 2, 3)), out));
    ASSERT_VALUES(out[0], 9321);
    ASSERT_VALUES(out[1], 932, 93, 9);
    ASSERT_VALUES(out[2], 1000);
    ASSERT_VALUES(out[3], 1, 10, 100);
}

EVERY_WAY_TEST(no_steps_give_the_carried_inputs_and_empty_stacks) {
    ivyc_tensor *none = ivyc_zeros(IVYC_INTS(0, 2), IVYC_FLOAT64), *out[4];
    ASSERT_OK(run(row, with_slopes(&FN(read_digits, 2, 2)), IVYC_LIST(REALS(4, 5), none), out));
    ASSERT_VALUES(out[0], 4, 5);
    ASSERT_SHAPE(out[1], IVYC_INTS(0, 2));
    ASSERT_DTYPE(out[1], IVYC_FLOAT64);
    ASSERT_VALUES(out[2], 1, 1);
    ASSERT_SHAPE(out[3], IVYC_INTS(0, 2));
}

FORMULA(total_and_count, ivyc_add(in[0], in[2]), plus(in[1], 1))

CALLBACK(sum_from_scalars) {
    return ivyc_scan(FN(total_and_count, 3, 2),
                     IVYC_LIST(ivyc_scalar(0.1), ivyc_scalar_int(0), in[0]), 2, out, NULL);
}

/* By way of float32, 0.1 would be wrong in its ninth digit. */
EVERY_WAY_TEST(a_carried_scalar_takes_the_type_that_the_body_gives_it) {
    ivyc_tensor *out[2];
    ASSERT_OK(run(row, FN(sum_from_scalars, 1, 2), IVYC_LIST(REALS(1, 2)), out));
    ASSERT_DTYPE(out[0], IVYC_FLOAT64);
    ASSERT_NEAR(out[0], 3.1);
    ASSERT_DTYPE(out[1], IVYC_INT64);
    ASSERT_VALUES(out[1], 2);
}

FORMULA(pass_along, in[1], in[2], ivyc_add(in[0], in[3]))

BACKEND_TEST(carried_scalars_take_types_from_each_other_and_with_no_steps) {
    ivyc_tensor *zero = ivyc_scalar(0), *out[3];
    ASSERT_OK(ivyc_scan(FN(pass_along, 4, 3), IVYC_LIST(zero, zero, zero, REALS(0.1, 0.2, 0.3)), 3,
                        out, NULL));
    for (int i = 0; i < 3; i++) ASSERT_DTYPE(out[i], IVYC_FLOAT64);
    ASSERT_VALUES(ivyc_stack(out, 3, 0), 0.1, 0.2, 0.3);
    ASSERT_OK(sum_from_scalars(IVYC_LIST(ivyc_zeros(IVYC_INTS(0), IVYC_FLOAT64)), out, NULL));
    ASSERT_DTYPE(out[0], IVYC_FLOAT64);
    ASSERT_VALUES(out[0], 0.1);
}

/* Each carried value is read by another's update, shifted or whole, and two get the same value. */
CALLBACK(shuffle_round) {
    out[0] = in[1];
    out[1] = ivyc_add(ivyc_roll(in[0], IVYC_INTS(1), IVYC_INTS(0)), in[2]);
    out[2] = out[3] = ivyc_flip(in[3], IVYC_INTS(0));
    out[4] = ivyc_set_slice(in[4], ivyc_slice(in[4], ":-1"), "1:");
    return IVYC_OK;
}

CALLBACK(three_rounds) {
    return ivyc_scan(FN(shuffle_round, 5, 5), IVYC_LIST(in[0], in[1], in[0], in[0], in[1]), 5, out,
                     IVYC_SCAN(.length = 3));
}

EVERY_WAY_TEST(updates_in_place_spoil_neither_each_other_nor_the_inputs) {
    ivyc_tensor *x = REALS(1, 2, 3, 4, 5), *y = REALS(10, 20, 30, 40, 50), *out[5];
    ivyc_tensor *wanted[] = {x, y, x, x, y};
    for (int step = 0; step < 3; step++) {
        ASSERT_OK(shuffle_round(wanted, out, NULL));
        memcpy(wanted, out, sizeof out);
    }
    ASSERT_OK(run(row, FN(three_rounds, 2, 5), IVYC_LIST(x, y), out));
    for (int i = 0; i < 5; i++) ASSERT_SAME_BITS(out[i], wanted[i]);
    ASSERT_VALUES(x, 1, 2, 3, 4, 5);
    ASSERT_VALUES(y, 10, 20, 30, 40, 50);
}

FORMULA(sine_times_user, ivyc_mul(ivyc_sin(in[0]), user))

CALLBACK(iterate_sine) {
    return ivyc_scan(IVYC_FUNCTION(sine_times_user, in[1], 1, 1), in, 1, out, user);
}

BACKEND_TEST(a_gradient_is_the_same_however_much_it_recomputes) {
    static const int64_t spacings[] = {0, 1, 2, 7, 36, 37, 38, INT64_MAX};
    enum { STEPS = 37 };
    double x = 0.7, by_start = 1, by_factor = 0, factor = 1.01;
    for (int step = 0; step < STEPS; step++) {
        by_start *= cos(x) * factor;
        by_factor = by_factor * cos(x) * factor + sin(x);
        x = sin(x) * factor;
    }
    for (int i = 0; i < COUNT(spacings); i++) {
        ivyc_function f = IVYC_FUNCTION(
            iterate_sine, IVYC_SCAN(.length = STEPS, .checkpoint_every = spacings[i]), 2, 1);
        ivyc_tensor *out[3];
        ASSERT_OK(run(DIRECTLY, with_slopes(&f), IVYC_LIST(NUMBER(0.7), NUMBER(factor)), out));
        ASSERT_NEAR(ivyc_stack(out, 3, 0), x, by_start, by_factor);
    }
}

/* clang-format off */
FORMULA(is_below_100, is_below(in[0], 100))
FORMULA(grow_and_count, ivyc_mul(in[0], user), plus(in[1], 1))
/* clang-format on */

CALLBACK(grow_to_100) {
    return ivyc_while_loop(FN(is_below_100, 2, 1), IVYC_FUNCTION(grow_and_count, in[1], 2, 2),
                           IVYC_LIST(in[0], ivyc_scalar_int(0)), *(int64_t *)user, out);
}

EVERY_WAY_KERNEL_TEST(each_example_stops_by_itself_or_at_the_limit) {
    ivyc_function all = batched(&IVYC_FUNCTION(grow_to_100, &(int64_t){4}, 2, 2));
    ivyc_tensor *out[4];
    ASSERT_OK(run(row, with_slopes(&all), IVYC_LIST(REALS(200, 30, 5, 1), REALS(2, 2, 3, 2)), out));
    ASSERT_VALUES(out[0], 200, 120, 135, 16);
    ASSERT_VALUES(out[1], 0, 2, 3, 4);
    ASSERT_VALUES(out[2], 1, 4, 27, 16);
    ASSERT_VALUES(out[3], 0, 120, 135, 32);
}

EVERY_WAY_TEST(a_gradient_s_memory_follows_the_steps_taken_and_not_the_limit) {
    ivyc_function f = IVYC_FUNCTION(grow_to_100, &(int64_t){INT64_MAX}, 2, 2);
    ivyc_tensor *out[4];
    ASSERT_OK(run(row, with_slopes(&f), IVYC_LIST(NUMBER(0x1p-300), NUMBER(2)), out));
    ASSERT_VALUES(out[0], 128);
    ASSERT_VALUES(out[1], 307);
    ASSERT_VALUES(out[2], 0x1p307);
    ASSERT_VALUES(out[3], 307 * 64);
}

BACKEND_TEST(a_limit_of_zero_runs_no_step) {
    ivyc_tensor *out[2];
    ASSERT_OK(grow_to_100(IVYC_LIST(NUMBER(1), NUMBER(2)), out, &(int64_t){0}));
    ASSERT_VALUES(out[0], 1);
    ASSERT_VALUES(out[1], 0);
}

FORMULA(count, in[0])
FORMULA(one_less, plus(in[0], -1))

BACKEND_TEST(any_number_but_zero_is_true) {
    ivyc_function less = FN(one_less, 1, 1);
    ivyc_tensor *x = INDEX(3), *y;
    ASSERT_OK(ivyc_while_loop(FN(count, 1, 1), less, &x, 9, &y));
    ASSERT_VALUES(y, 0);
    ASSERT_OK(ivyc_cond(ivyc_scalar(0.5), less, FN(count, 1, 1), &x, &y));
    ASSERT_VALUES(y, 2);
}

enum { THREADS = 4, CALLS = 50 };

struct worker {
    ivyc_compiled *fn;
    int number, wrong;
};

static void *call_many_times(void *user) {
    struct worker *worker = user;
    for (int call = 0; call < CALLS; call++) {
        int steps = 1 + (worker->number + call) % 9;
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *two = ivyc_full(IVYC_RANK0, ivyc_scalar(2), IVYC_FLOAT64), *out[4];
        worker->wrong +=
            ivyc_call(worker->fn, IVYC_LIST(times(ivyc_pow(two, ivyc_scalar(-steps)), 128), two),
                      out) != IVYC_OK ||
            ivyc_item(out[1]) != steps || ivyc_item(out[3]) != 64 * steps;
        ivyc_scope_end(scope);
    }
    return NULL;
}

TEST(threads_may_share_a_compiled_loop) {
    ivyc_function loop = IVYC_FUNCTION(grow_to_100, &(int64_t){INT64_MAX}, 2, 2),
                  f = with_slopes(&loop);
    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    pthread_t threads[THREADS];
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.fn = fn, .number = i};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_many_times, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert_int_eq(workers[i].wrong, 0);
    }
    ivyc_compiled_free(fn);
}

struct readings {
    double values[16];
    int count;
};

CALLBACK(note_and_double) {
    struct readings *readings = user;
    if (readings->count == COUNT(readings->values))
        return ivyc_fail(IVYC_ERROR_INDEX, "too many calls");
    readings->values[readings->count++] = ivyc_item(in[0]);
    out[0] = times(in[0], 2);
    return IVYC_OK;
}

CALLBACK(not_taken) { return ivyc_fail(IVYC_ERROR_ARGUMENT, "the other branch ran"); }

CALLBACK(loops_that_read) {
    ivyc_function body = IVYC_FUNCTION(note_and_double, user, 1, 1);
    ivyc_status status = ivyc_scan(body, in, 1, out, IVYC_SCAN(.length = 2));
    if (status == IVYC_OK) status = ivyc_while_loop(FN(is_below_100, 1, 1), body, out, 9, out);
    return status == IVYC_OK ? ivyc_cond(is_below(out[0], 0), FN(not_taken, 1, 1), body, out, out)
                             : status;
}

BACKEND_TEST(in_eager_mode_loops_and_branches_run_on_real_values) {
    struct readings readings = {0};
    ivyc_tensor *y;
    ASSERT_OK(run(EAGER_MODE, IVYC_FUNCTION(loops_that_read, &readings, 1, 1),
                  IVYC_LIST(NUMBER(10)), &y));
    ASSERT_VALUES(y, 320);
    ASSERT_ARRAY(REALS(10, 20, 40, 80, 160), 0, readings.values, readings.count);
}

#ifdef WITH_OPENBLAS

/* A scan and then a while_loop, of the number of steps that `user` points to. */
CALLBACK(two_loops) {
    int64_t steps = *(int64_t *)user;
    ivyc_function body = IVYC_FUNCTION(sine_times_user, in[1], 1, 1);
    ivyc_status status = ivyc_scan(body, in, 1, out, IVYC_SCAN(.length = steps));
    return status == IVYC_OK ? ivyc_while_loop(FN(is_below_100, 1, 1), body, out, steps, out)
                             : status;
}

/* Only the digits of its numbers may make the source longer. */
TEST(the_size_of_a_plan_does_not_depend_on_the_number_of_steps) {
    ASSERT_OK(ivyc_set_backend("openblas"));
    int64_t steps[] = {1000, 100000};
    int kernels[2];
    double lengths[2];
    for (int i = 0; i < 2; i++) {
        ivyc_function loops = IVYC_FUNCTION(two_loops, &steps[i], 2, 1), f = with_slopes(&loops);
        ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
        ivyc_tensor *out[3];
        ASSERT_OK(ivyc_call(fn, IVYC_LIST(NUMBER(0.5), NUMBER(M_PI / 2)), out));
        ASSERT_FINE(ivyc_compiled_fallback(fn));
        /* The loops settle where the sine is flat. */
        ASSERT_NEAR(ivyc_stack(out, 3, 0), M_PI / 2, 0, 1);
        kernels[i] = ivyc_compiled_kernels(fn);
        lengths[i] = (double)strlen(ivyc_compiled_source(fn));
        ivyc_compiled_free(fn);
    }
    ck_assert_int_eq(kernels[1], kernels[0]);
    ck_assert_double_le(lengths[1], 1.05 * lengths[0]);
}

enum { CHAIN = 12 };

CALLBACK(chain_of_sines) {
    out[0] = in[0];
    for (int i = 0; i < CHAIN; i++) out[0] = times(ivyc_sin(out[0]), 2);
    return IVYC_OK;
}

static ivyc_tensor *sum_of_call(ivyc_tensor *const *xs, void *fn) {
    ivyc_tensor *y;
    return ivyc_call(fn, xs, &y) == IVYC_OK ? sum_of(y) : NULL;
}

TEST(a_call_inside_a_gradient_runs_kernels) {
    ASSERT_OK(ivyc_set_backend("openblas"));
    ivyc_compiled *fn = ivyc_compile_fn(chain_of_sines, NULL, 1, 1);
    for (int call = 1; call <= 2; call++) {
        double y = 0.1 * call, slope = 1;
        ivyc_tensor *x = REALS(y, y), *value, *grad;
        for (int i = 0; i < CHAIN; i++) {
            slope *= 2 * cos(y);
            y = 2 * sin(y);
        }
        ASSERT_OK(ivyc_execute_with_gradients(sum_of_call, fn, &x, 1, &value, &grad));
        ASSERT_NEAR(value, 2 * y);
        ASSERT_NEAR(grad, slope, slope);
        ASSERT_FINE(ivyc_compiled_fallback(fn));
        ck_assert_ptr_nonnull(ivyc_compiled_source(fn));
        ck_assert_int_gt(ivyc_compiled_kernels(fn), 0);
        ck_assert_int_lt(ivyc_compiled_kernels(fn), CHAIN);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ivyc_compiled_free(fn);
}

#endif

FORMULA(place_of_largest, ivyc_argmax(in[1], 0))

BACKEND_TEST(a_carried_scalar_must_fit_the_type_that_it_takes) {
    ivyc_tensor *rows = F64(IVYC_INTS(1, 2), 3, 4), *out;
    ASSERT_OK(
        ivyc_scan(FN(place_of_largest, 2, 1), IVYC_LIST(ivyc_scalar(0), rows), 1, &out, NULL));
    ASSERT_VALUES(out, 1);
    ASSERT_FAILS(
        ivyc_scan(FN(place_of_largest, 2, 1), IVYC_LIST(ivyc_scalar(0.5), rows), 1, &out, NULL),
        IVYC_ERROR_DTYPE, "carried input 0 is the scalar 0.5");
}

FORMULA(couple, ivyc_mul(in[0], in[2]), ivyc_add(in[1], ivyc_sin(in[0])))

/* Both carried values start alike, and the cotangent depends on the loop's results. */
CALLBACK(square_of_coupled) {
    ivyc_tensor *ends[2];
    ivyc_status status = ivyc_scan(FN(couple, 3, 2), IVYC_LIST(in[0], in[0], in[1]), 2, ends, NULL);
    if (status == IVYC_OK) out[0] = ivyc_square(ends[user != NULL]);
    return status;
}

EVERY_WAY_TEST(a_loop_and_its_gradient_tell_apart_values_that_start_alike) {
    ivyc_tensor *const *in = IVYC_LIST(NUMBER(0.5), REALS(3, 4)), *out[3];
    ivyc_function f = IVYC_FUNCTION(square_of_coupled, NULL, 2, 1);
    ASSERT_OK(run(row, with_slopes(&f), in, out));
    ASSERT_NEAR(out[0], 36);
    ASSERT_NEAR(out[1], 144);
    ASSERT_NEAR(out[2], 24, 18);
    f.user = &f;
    double y = 0.5 + sin(0.5) + sin(1.5);
    ASSERT_OK(run(row, with_slopes(&f), in, out));
    ASSERT_NEAR(out[0], y * y);
    ASSERT_NEAR(out[1], 2 * y * (1 + cos(0.5) + 3 * cos(1.5)));
    ASSERT_NEAR(out[2], y * cos(1.5), 0);
}
