/* Random numbers, assignments and ivyc_external, inside the transforms. */
#include "tests/transforms/helpers.h"

enum { SEED = 5 };

static ivyc_tensor *noise(void) { return ivyc_random_uniform(1, 2, IVYC_INTS(3), IVYC_FLOAT64); }

CALLBACK(two_draws) {
    out[0] = ivyc_mul(in[0], noise());
    out[1] = ivyc_randint(0, 1000, IVYC_RANK0, IVYC_INT32);
    return IVYC_OK;
}

CALLBACK(draws_in_reverse) {
    return ivyc_scan(FN(two_draws, 1, 2), in, 0, out, IVYC_SCAN(.reverse = true));
}

CALLBACK(draws_around_a_batch) {
    out[4] = noise();
    ivyc_function all = batched(&FN(draws_in_reverse, 1, 2));
    ivyc_status status = run(DIRECTLY, with_slopes(&all), in, out);
    out[3] = noise();
    return status;
}

EVERY_WAY_TEST(loops_and_batches_draw_as_loops_in_c_would) {
    enum { EXAMPLES = 2, STEPS = 3 };
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(EXAMPLES, STEPS, 3), IVYC_FLOAT64), *out[5];
    ivyc_seed(SEED);
    ASSERT_OK(run(row, FN(draws_around_a_batch, 1, 5), &ones, out));
    ivyc_tensor *next = noise();

    ivyc_seed(SEED);
    ASSERT_SAME_BITS(out[4], noise());
    for (int example = 0; example < EXAMPLES; example++)
        for (int step = STEPS - 1; step >= 0; step--) {
            ivyc_tensor *wanted[2];
            ASSERT_OK(two_draws(IVYC_LIST(NUMBER(1)), wanted, NULL));
            ASSERT_SAME_BITS(ivyc_slice(out[0], "%d, %d", example, step), wanted[0]);
            ASSERT_SAME_BITS(ivyc_slice(out[1], "%d, %d", example, step), wanted[1]);
        }
    ASSERT_SAME_BITS(out[2], out[0]);
    ASSERT_SAME_BITS(out[3], noise());
    ASSERT_SAME_BITS(next, noise());
}

FORMULA(noisy, ivyc_mul(in[0], noise()))

CALLBACK(noisy_again) { return ivyc_recompute(FN(noisy, 1, 1), in, out); }

CALLBACK(noisy_total) {
    ivyc_status status = noisy_again(in, out, NULL);
    if (status == IVYC_OK) out[0] = sum_of(ivyc_mul(out[0], in[0]));
    return status;
}

CALLBACK(noisy_derivatives) {
    ivyc_status status = run(DIRECTLY, with_slopes(&FN(noisy_again, 1, 1)), in, out);
    if (status == IVYC_OK) status = ivyc_jacobian(FN(noisy, 1, 1), in, IVYC_INTS(0), NULL, &out[2]);
    return status == IVYC_OK
               ? ivyc_hessian(FN(noisy_total, 1, 1), in, IVYC_INTS(0), NULL, NULL, &out[3])
               : status;
}

EVERY_WAY_TEST(recomputation_and_the_passes_of_a_jacobian_reuse_the_draws) {
    ivyc_tensor *identity = ivyc_identity(3, IVYC_RANK0, IVYC_FLOAT64), *out[4];
    ivyc_seed(SEED);
    ASSERT_OK(run(row, FN(noisy_derivatives, 1, 4), IVYC_LIST(REALS(1, 1, 1)), out));
    ivyc_tensor *next = noise();

    ivyc_seed(SEED);
    ASSERT_SAME_BITS(out[0], noise());
    ASSERT_SAME_BITS(out[1], out[0]);
    ASSERT_SAME_BITS(out[2], ivyc_mul(identity, noise()));
    ASSERT_SAME_BITS(out[3], ivyc_mul(times(identity, 2), noise()));
    ASSERT_SAME_BITS(next, noise());
}

/* Multiplies by the variable, and then adds 1 to that. */
CALLBACK(use_and_raise) {
    out[0] = ivyc_mul(in[0], user);
    return ivyc_assign(user, plus(user, 1));
}

/* clang-format off */
FORMULA(unchanged, in[0])
FORMULA(user_is_below_6, is_below(user, 6))
/* clang-format on */

/* From 1, the variable is raised thrice by the scan, twice by the loop, and once by a branch. */
CALLBACK(raise_everywhere) {
    ivyc_function raise = IVYC_FUNCTION(use_and_raise, user, 1, 1), keep = FN(unchanged, 1, 1);
    ivyc_status status =
        ivyc_scan(raise, in, 1, out, IVYC_SCAN(.length = 3, .checkpoint_every = 2));
    if (status == IVYC_OK)
        status = ivyc_while_loop(IVYC_FUNCTION(user_is_below_6, user, 1, 1), raise, out, 9, out);
    if (status == IVYC_OK) status = ivyc_cond(is_below(user, 0), raise, keep, out, out);
    return status == IVYC_OK ? ivyc_cond(is_below(user, 0), keep, raise, out, out) : status;
}

/* The gradient recomputes steps, which must see the old values and not assign again. */
EVERY_WAY_KERNEL_TEST(loops_and_branches_assign_once_in_program_order) {
    ivyc_tensor *variable = ivyc_variable(NUMBER(1)), *before = ivyc_stop_gradient(variable),
                *out[2];
    ASSERT_OK(run(row, with_slopes(&IVYC_FUNCTION(raise_everywhere, variable, 1, 1)),
                  IVYC_LIST(NUMBER(2)), out));
    ASSERT_VALUES(out[0], 2 * 720);
    ASSERT_VALUES(out[1], 720);
    ASSERT_VALUES(variable, 7);
    ASSERT_VALUES(before, 1);
    ivyc_free(variable);
}

CALLBACK(raise_from_itself) {
    return ivyc_scan(IVYC_FUNCTION(use_and_raise, user, 1, 1), IVYC_LIST(user), 1, out,
                     IVYC_SCAN(.length = 3));
}

EVERY_WAY_TEST(a_variable_that_is_carried_passes_only_its_value) {
    ivyc_tensor *variable = ivyc_variable(REALS(2, 3)), *y;
    ASSERT_OK(run(row, IVYC_FUNCTION(raise_from_itself, variable, 0, 1), NULL, &y));
    ASSERT_VALUES(y, 2 * 2 * 3 * 4, 3 * 3 * 4 * 5);
    ASSERT_VALUES(variable, 5, 6);
    ivyc_free(variable);
}

FORMULA(times_user, ivyc_mul(in[0], user))

CALLBACK(times_cube) {
    return ivyc_scan(IVYC_FUNCTION(times_user, user, 1, 1), in, 1, out, IVYC_SCAN(.length = 3));
}

static ivyc_tensor *total_of_cubes(ivyc_tensor *const *variable, void *xs) {
    ivyc_tensor *y;
    return run(DIRECTLY, batched(&IVYC_FUNCTION(times_cube, *variable, 1, 1)), xs, &y) ? NULL
                                                                                       : sum_of(y);
}

CALLBACK(descend) {
    ivyc_tensor *variable = user, *slope;
    ivyc_status status =
        ivyc_execute_with_gradients(total_of_cubes, (void *)in, &variable, 1, out, &slope);
    return status == IVYC_OK ? ivyc_gradient_descent_update(&variable, &slope, 1, ivyc_scalar(0.25))
                             : status;
}

CALLBACK(train) { return ivyc_scan(IVYC_FUNCTION(descend, user, 1, 1), in, 0, out, NULL); }

EVERY_WAY_TEST(a_loop_may_train_a_variable_that_an_inner_loop_captures) {
    ivyc_tensor *variable = ivyc_variable(NUMBER(2)), *losses;
    ASSERT_OK(run(row, IVYC_FUNCTION(train, variable, 1, 1),
                  IVYC_LIST(F64(IVYC_INTS(2, 2), 3, -2, 1, 3)), &losses));
    ASSERT_VALUES(losses, 8, -4);
    ASSERT_VALUES(variable, -4);
    ivyc_free(variable);
}

CALLBACK(record_entry) { return ivyc_assign_dynamic_slice(user, in[1], in[0], 0); }

CALLBACK(record_entries) {
    return ivyc_scan(IVYC_FUNCTION(record_entry, user, 2, 0), in, 0, NULL, NULL);
}

EVERY_WAY_TEST(a_loop_may_do_nothing_but_assign) {
    ivyc_tensor *variable = ivyc_variable(REALS(0, 0, 0, 0));
    ASSERT_OK(run(row, IVYC_FUNCTION(record_entries, variable, 2, 0),
                  IVYC_LIST(INDICES(2, 0, 2), REALS(5, 6, 7)), NULL));
    ASSERT_VALUES(variable, 6, 0, 7, 0);
    ivyc_free(variable);
}

/* A GPU finds the bad index late, and spoils the variable instead. */
BACKEND_LOOP_TEST(a_failure_at_a_later_step_changes_no_variable, EAGER_MODE) {
    ivyc_tensor *variable = ivyc_variable(REALS(1, 2, 3, 4));
    ASSERT_FAILS(run(row, IVYC_FUNCTION(record_entries, variable, 2, 0),
                     IVYC_LIST(INDICES(2, 0, 9), REALS(5, 6, 7)), NULL),
                 IVYC_ERROR_INDEX, "9");
    if (!is_on_gpu()) ASSERT_VALUES(variable, 1, 2, 3, 4);
    ivyc_free(variable);
}

/* The values that an external function has been given. */
struct log {
    double values[32];
    int count;
};

#define ASSERT_LOG(log, ...) ASSERT_VALUES(log_values(&(log)), __VA_ARGS__)

static ivyc_tensor *log_values(const struct log *log) {
    return tensor_of(IVYC_FLOAT64, IVYC_INTS(log->count), log->values, log->count);
}

CALLBACK(write_to_log) {
    struct log *log = user;
    if (log->count == COUNT(log->values)) return ivyc_fail(IVYC_ERROR_IO, "the log is full");
    log->values[log->count++] = ivyc_item(in[0]);
    return IVYC_OK;
}

CALLBACK(log_and_double) {
    out[0] = NUMBER(2 * ivyc_item(in[0]));
    return write_to_log(in, NULL, user);
}

CALLBACK(note) { return ivyc_external(IVYC_FUNCTION(write_to_log, user, 1, 0), in, NULL, NULL); }

CALLBACK(double_outside) {
    return ivyc_external(IVYC_FUNCTION(log_and_double, user, 1, 1), in, in, out);
}

/* No note has a result. One is of a constant, two are alike, and the last could run first. */
CALLBACK(many_notes) {
    ivyc_tensor *unused;
    out[0] = NULL;
    if (note(IVYC_LIST(plus(ivyc_square(in[0]), 1)), NULL, user) ||
        note(IVYC_LIST(ivyc_ones(IVYC_RANK0, IVYC_FLOAT64)), NULL, user) ||
        double_outside(in, &unused, user) || double_outside(in, out, user) || note(out, NULL, user))
        return ivyc_last_status();
    return note(in, NULL, user);
}

EVERY_WAY_TEST(external_runs_at_every_call_in_program_order) {
    struct log log = {0};
    ivyc_compiled *fn = ivyc_compile_fn(many_notes, &log, 1, 1);
    ivyc_compiled_set_eager(fn, row == EAGER_MODE);
    for (int x = 3; x <= 4; x++) {
        ivyc_tensor *input = NUMBER(x), *y;
        log.count = 0;
        ASSERT_OK(row == DIRECTLY ? many_notes(&input, &y, &log) : ivyc_call(fn, &input, &y));
        ASSERT_VALUES(y, 2 * x);
        ASSERT_LOG(log, x * x + 1, 1, x, x, 2 * x, x);
    }
    ivyc_compiled_free(fn);
}

struct noting {
    struct log *log;
    ivyc_tensor *fixed;
};

CALLBACK(note_both) {
    const struct noting *noting = user;
    out[0] = plus(in[0], 1);
    return note(&noting->fixed, NULL, noting->log) ? ivyc_last_status()
                                                   : note(in, NULL, noting->log);
}

FORMULA(is_below_3, is_below(in[0], 3))

/* Nothing uses the results of these loops and branches. */
CALLBACK(notes_in_control_flow) {
    struct noting noting = {user, times(in[0], -9)};
    ivyc_function body = IVYC_FUNCTION(note_both, &noting, 1, 1), keep = FN(unchanged, 1, 1);
    out[0] = plus(in[0], 1);
    if (ivyc_scan(body, in, 1, NULL, IVYC_SCAN(.length = 2)) ||
        ivyc_cond(is_below(in[0], 0), body, keep, in, NULL) ||
        ivyc_cond(is_below(in[0], 0), keep, body, IVYC_LIST(plus(in[0], 6)), NULL))
        return ivyc_last_status();
    return ivyc_while_loop(FN(is_below_3, 1, 1), body, in, 9, NULL);
}

EVERY_WAY_TEST(external_is_neither_hoisted_from_a_loop_nor_dropped_with_it) {
    struct log log = {0};
    ivyc_tensor *y;
    ASSERT_OK(run(row, IVYC_FUNCTION(notes_in_control_flow, &log, 1, 1), IVYC_LIST(NUMBER(1)), &y));
    ASSERT_LOG(log, -9, 1, -9, 2, -9, 7, -9, 1, -9, 2);
}

CALLBACK(note_shared_then_double) {
    const struct noting *noting = user;
    return note(&noting->fixed, NULL, noting->log) ? ivyc_last_status()
                                                   : double_outside(in, out, noting->log);
}

CALLBACK(batch_of_notes) {
    struct noting noting = {user, in[1]};
    return ivyc_vmap(IVYC_FUNCTION(note_shared_then_double, &noting, 1, 1), in, IVYC_INTS(0), out);
}

EVERY_WAY_TEST(external_runs_once_for_each_example_even_on_shared_values) {
    struct log log = {0};
    ivyc_tensor *y;
    ASSERT_OK(run(row, IVYC_FUNCTION(batch_of_notes, &log, 2, 1),
                  IVYC_LIST(REALS(4, 5, 6), NUMBER(-1)), &y));
    ASSERT_VALUES(y, 8, 10, 12);
    ASSERT_LOG(log, -1, -1, -1, 4, 5, 6);
}

CALLBACK(double_while_small) {
    ivyc_function twice = IVYC_FUNCTION(double_outside, user, 1, 1);
    ivyc_status status = ivyc_while_loop(FN(is_below_3, 1, 1), twice, in, 9, out);
    return status == IVYC_OK ? ivyc_cond(is_below(out[0], 5), twice, FN(unchanged, 1, 1), out, out)
                             : status;
}

EVERY_WAY_TEST(external_does_not_run_for_an_example_that_does_not_reach_it) {
    struct log log = {0};
    ivyc_tensor *y;
    ASSERT_OK(run(row, batched(&IVYC_FUNCTION(double_while_small, &log, 1, 1)),
                  IVYC_LIST(REALS(7, 1, 2.5)), &y));
    ASSERT_VALUES(y, 7, 8, 5);
    ASSERT_LOG(log, 1, 2.5, 2, 4);
}

FORMULA(twice_the_cotangent, times(in[2], 2))

/* The square's gradient needs the external function's output. */
CALLBACK(square_of_double) {
    ivyc_status status = ivyc_custom_gradient(IVYC_FUNCTION(double_outside, user, 1, 1),
                                              FN(twice_the_cotangent, 3, 1), in, out);
    if (status == IVYC_OK) out[0] = ivyc_square(out[0]);
    return status;
}

CALLBACK(kept_then_recomputed) {
    ivyc_function f = IVYC_FUNCTION(square_of_double, user, 1, 1);
    return run(DIRECTLY, f, in, out) ? ivyc_last_status() : ivyc_recompute(f, out, out);
}

EVERY_WAY_TEST(external_runs_again_only_when_it_is_recomputed) {
    struct log log = {0};
    ivyc_tensor *out[2];
    ASSERT_OK(run(row, with_slopes(&IVYC_FUNCTION(kept_then_recomputed, &log, 1, 1)),
                  IVYC_LIST(NUMBER(1)), out));
    ASSERT_VALUES(out[0], 64);
    ASSERT_VALUES(out[1], 256);
    ASSERT_LOG(log, 1, 4, 4);
}

CALLBACK(note_and_square) {
    out[0] = ivyc_square(in[0]);
    return note(out, NULL, user);
}

CALLBACK(noted_derivatives) {
    ivyc_function f = IVYC_FUNCTION(note_and_square, user, 1, 1);
    ivyc_status status = ivyc_jvp(f, in, in, NULL, &out[0]);
    return status == IVYC_OK ? ivyc_hessian(f, in, IVYC_INTS(0), NULL, NULL, &out[1]) : status;
}

EVERY_WAY_TEST(external_needs_no_gradient_if_none_flows_through_it) {
    struct log log = {0};
    ivyc_tensor *out[2];
    ASSERT_OK(run(row, IVYC_FUNCTION(noted_derivatives, &log, 1, 2), IVYC_LIST(NUMBER(3)), out));
    ASSERT_VALUES(out[0], 18);
    ASSERT_VALUES(out[1], 2);
    ASSERT_LOG(log, 9, 9);
}

/* What an external function was given at each call, and the tensor that it gives every time. */
struct hoard {
    ivyc_tensor *inputs[4], *output;
    int count;
};

CALLBACK(keep_the_input) {
    struct hoard *hoard = user;
    hoard->inputs[hoard->count++] = ivyc_keep(ivyc_stop_gradient(in[0]));
    out[0] = hoard->output;
    return IVYC_OK;
}

CALLBACK(update_around_external) {
    ivyc_status status = ivyc_external(IVYC_FUNCTION(keep_the_input, user, 1, 1), in, in, &out[1]);
    if (status != IVYC_OK) return status;
    out[0] = ivyc_set_dynamic_slice(ivyc_add(in[0], in[1]), ivyc_scalar(0), ivyc_scalar_int(1), 0);
    out[1] = ivyc_set_slice(out[1], ivyc_scalar(1), "0");
    return IVYC_OK;
}

CALLBACK(loop_around_external) {
    return ivyc_scan(IVYC_FUNCTION(update_around_external, user, 2, 2), IVYC_LIST(in[0], in[0]), 2,
                     out, IVYC_SCAN(.length = 4));
}

EVERY_WAY_TEST(a_loop_overwrites_no_tensor_that_external_holds) {
    enum { LENGTH = 2000 };
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(LENGTH), IVYC_FLOAT64), *out[2];
    struct hoard hoard = {.output = times(ones, 10)};
    ASSERT_OK(run(row, IVYC_FUNCTION(loop_around_external, &hoard, 1, 2), &ones, out));
    ck_assert_int_eq(hoard.count, 4);
    ASSERT_VALUES(ivyc_slice(ivyc_stack(hoard.inputs, 4, 0), ":, :3"), 1, 1, 1, 2, 0, 2, 3, 0, 12,
                  4, 0, 22);
    ASSERT_SAME_BITS(hoard.output, times(ones, 10));
    for (int i = 0; i < 4; i++) ivyc_free(hoard.inputs[i]);
}

CALLBACK(call_again_unless_zero) {
    out[0] = plus(in[0], 1);
    return ivyc_item(in[0]) == 0
               ? IVYC_OK
               : ivyc_call(*(ivyc_compiled **)user, IVYC_LIST(plus(in[0], -1)), out);
}

CALLBACK(factorial_step) {
    ivyc_status status =
        ivyc_external(IVYC_FUNCTION(call_again_unless_zero, user, 1, 1), &in[1], &in[1], out);
    if (status == IVYC_OK) out[0] = ivyc_add(in[0], ivyc_mul(out[0], plus(in[1], 1)));
    return status;
}

/* f(n) = 2 (n + 1) f(n - 1), with f(-1) = 1. */
CALLBACK(recursive) {
    return ivyc_scan(IVYC_FUNCTION(factorial_step, user, 2, 1),
                     IVYC_LIST(ivyc_scalar(0), ivyc_broadcast_to(in[0], IVYC_INTS(2))), 1, out,
                     NULL);
}

TEST(external_may_call_the_compiled_function_that_it_is_in) {
    ivyc_compiled *fn = ivyc_compile_fn(recursive, &fn, 1, 1);
    ivyc_tensor *y;
    ASSERT_OK(ivyc_call(fn, IVYC_LIST(NUMBER(3)), &y));
    ASSERT_VALUES(y, 16 * 24);
    ivyc_compiled_free(fn);
}

struct raising {
    struct log *log;
    ivyc_tensor *variable;
};

CALLBACK(raise_then_note) {
    const struct raising *raising = user;
    ivyc_status status = use_and_raise(in, out, raising->variable);
    return status == IVYC_OK ? note(out, NULL, raising->log) : status;
}

CALLBACK(raise_until_the_log_is_full) {
    return ivyc_scan(IVYC_FUNCTION(raise_then_note, user, 1, 1), in, 1, out,
                     IVYC_SCAN(.length = 99));
}

BACKEND_LOOP_TEST(a_failure_of_external_stops_the_loop_and_changes_no_variable, EAGER_MODE) {
    struct log log = {0};
    struct raising raising = {&log, ivyc_variable(NUMBER(1))};
    ivyc_tensor *y;
    ASSERT_FAILS(run(row, IVYC_FUNCTION(raise_until_the_log_is_full, &raising, 1, 1),
                     IVYC_LIST(NUMBER(1)), &y),
                 IVYC_ERROR_IO, "the log is full");
    ASSERT_VALUES(raising.variable, 1);
    ivyc_free(raising.variable);
}

CALLBACK(next_of_three) {
    int *calls = user;
    out[0] = ivyc_scalar(1 + (*calls)++ % 3);
    return IVYC_OK;
}

CALLBACK(times_reading) {
    ivyc_tensor *reading;
    ivyc_status status =
        ivyc_external(IVYC_FUNCTION(next_of_three, user, 0, 1), NULL, in, &reading);
    if (status == IVYC_OK) out[0] = ivyc_mul(in[0], reading);
    return status;
}

CALLBACK(times_three_readings) {
    return ivyc_scan(IVYC_FUNCTION(times_reading, user, 1, 1), in, 1, out, IVYC_SCAN(.length = 3));
}

/* The call has no input that changes, yet each step must make its own. */
EVERY_WAY_TEST(a_gradient_does_not_hoist_an_external_call) {
    int calls = 0;
    ivyc_function loop = IVYC_FUNCTION(times_three_readings, &calls, 1, 1);
    ivyc_tensor *out[2];
    ASSERT_OK(run(row, with_slopes(&loop), IVYC_LIST(NUMBER(5)), out));
    ASSERT_VALUES(out[0], 30);
    ASSERT_VALUES(out[1], 6);
}

static ivyc_status doubled_shape(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_add(in[0], in[0]);
    return IVYC_OK;
}

/* With a user pointer, it tries to precompute from its input. */
static ivyc_status sized_at_the_trace(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *given =
                    user ? in[0] : ivyc_array(&(float){1}, sizeof(float), IVYC_RANK0, IVYC_FLOAT32),
                *length;
    ivyc_status status = ivyc_precompute(IVYC_FUNCTION(doubled_shape, NULL, 1, 1), &given, &length);
    if (status == IVYC_OK)
        out[0] = ivyc_mul(ivyc_slice(in[0], ":%d", (int)ivyc_item(length)), length);
    return status;
}

BACKEND_TEST(a_precomputed_value_can_be_read_in_a_trace) {
    ivyc_tensor *x = VECTOR(3, 4, 5), *y;
    ivyc_compiled *good = ivyc_compile_fn(sized_at_the_trace, NULL, 1, 1),
                  *bad = ivyc_compile_fn(sized_at_the_trace, &x, 1, 1);
    ASSERT_OK(ivyc_call(good, &x, &y));
    ASSERT_VALUES(y, 6, 8);
    ASSERT_FAILS(ivyc_call(bad, &x, &y), IVYC_ERROR_ARGUMENT, "precompute");
    ivyc_compiled_free(good);
    ivyc_compiled_free(bad);
}
