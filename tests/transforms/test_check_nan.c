/* IVYC_CHECK_NAN. Every other suite shows that, without it, a NaN is no error. */
#include "tests/oracle/expected.h"
#include "tests/oracle/trials.h"
#include "tests/transforms/helpers.h"

#include <string.h>

SUITE_SWITCH("IVYC_CHECK_NAN=1");

#define NUMERICAL IVYC_ERROR_NUMERICAL

BACKEND_TEST(the_call_that_makes_a_nan_fails_by_name) {
    ivyc_tensor *x = REALS(1, 0, -1);
    ASSERT_NULL(ivyc_log(x), NUMERICAL, "log: it turned finite numbers into NaN");
    ASSERT_ERROR(NUMERICAL, "IVYC_CHECK_NAN");
    ASSERT_NULL(ivyc_div(x, x), NUMERICAL, "div: ");
    ASSERT_NULL(ivyc_pow(x, ivyc_scalar(0.5)), NUMERICAL, "pow: ");
    ASSERT_NULL(ivyc_exp(ivyc_sqrt(VECTOR(-4))), NUMERICAL, "sqrt: ");
    ASSERT_NULL(ivyc_reduce_var(REALS(1), IVYC_ALL_AXES, false, 1), NUMERICAL, "reduce_var: ");
    ASSERT_VALUES(ivyc_abs(x), 1, 0, 1);
}

BACKEND_TEST(the_caller_s_own_nans_and_infinities_are_allowed) {
    ivyc_tensor *infinite = ivyc_div(REALS(1), REALS(0));
    ASSERT_VALUES(infinite, INFINITY);
    ASSERT_VALUES(ivyc_sub(infinite, infinite), NAN);
    ASSERT_VALUES(ivyc_sqrt(REALS(4, NAN)), 2, NAN);
    ASSERT_VALUES(ivyc_full(IVYC_INTS(1), ivyc_scalar(NAN), IVYC_FLOAT32), NAN);
}

/* clang-format off */
FORMULA(sine_of_root, ivyc_sin(ivyc_sqrt(plus(in[0], -1))))
FORMULA(root_times_zero, times(ivyc_sqrt(in[0]), 0))
FORMULA(is_below_9, is_below(in[0], 9))
FORMULA(logarithm, ivyc_log(in[0]))
FORMULA(negated, ivyc_neg(in[0]))
/* clang-format on */

EVERY_WAY_TEST(a_function_names_the_operation_inside_it) {
    ivyc_tensor *y;
    ASSERT_FAILS(run(row, FN(sine_of_root, 1, 1), IVYC_LIST(REALS(1, 0)), &y), NUMERICAL, "sqrt");
    ASSERT_FAILS(run(row, batched(&FN(sine_of_root, 1, 1)), IVYC_LIST(REALS(1, 0)), &y), NUMERICAL,
                 "sqrt");
}

static ivyc_tensor *sum_of_root_times_zero(ivyc_tensor *const *xs, void *user) {
    ivyc_tensor *y;
    return root_times_zero(xs, &y, user) == IVYC_OK ? sum_of(y) : NULL;
}

CALLBACK(gradient_by_tape) {
    return ivyc_execute_with_gradients(sum_of_root_times_zero, NULL, in, 1, NULL, out);
}

CALLBACK(two_roots) {
    return ivyc_scan(FN(root_times_zero, 1, 1), in, 1, out, IVYC_SCAN(.length = 2));
}

EVERY_WAY_TEST(a_backward_pass_names_the_operation_whose_gradient_it_is) {
    ivyc_tensor *x = REALS(1, 0), *out[2];
    ASSERT_FAILS(run(row, FN(gradient_by_tape, 1, 1), &x, out), NUMERICAL, "the gradient of sqrt");
    ASSERT_FAILS(run(row, with_slopes(&FN(root_times_zero, 1, 1)), &x, out), NUMERICAL,
                 "the gradient of sqrt");
    ASSERT_FAILS(run(row, with_slopes(&FN(two_roots, 1, 1)), &x, out), NUMERICAL,
                 "the gradient of sqrt");
}

/* From 2, the third logarithm is of a negative number. */
CALLBACK(scan_of_logarithms) {
    return ivyc_scan(FN(logarithm, 1, 1), in, 1, out, IVYC_SCAN(.length = 5));
}

CALLBACK(loop_of_logarithms) {
    return ivyc_while_loop(FN(is_below_9, 1, 1), FN(logarithm, 1, 1), in, 5, out);
}

EVERY_WAY_TEST(a_later_step_of_a_loop_is_checked) {
    ivyc_tensor *x = NUMBER(2), *y;
    ASSERT_FAILS(run(row, FN(scan_of_logarithms, 1, 1), &x, &y), NUMERICAL, "log");
    ASSERT_FAILS(run(row, FN(loop_of_logarithms, 1, 1), &x, &y), NUMERICAL, "log");
}

CALLBACK(guarded_logarithm) {
    return ivyc_cond(is_below(in[0], 0), FN(negated, 1, 1), FN(logarithm, 1, 1), in, out);
}

/* Not through `run`, since a function whose every operation is checked may replay. */
BACKEND_LOOP_TEST(work_not_taken_is_not_blamed, 2) {
    ivyc_function all = batched(&FN(guarded_logarithm, 1, 1)), f = with_slopes(&all);
    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    ivyc_tensor *x = REALS(-2, 1), *out[2];
    ASSERT_OK(row == COMPILED ? ivyc_call(fn, &x, out) : f.fn(&x, out, f.user));
    ASSERT_VALUES(out[0], 2, 0);
    ASSERT_VALUES(out[1], -1, 1);
    ivyc_compiled_free(fn);
}

CALLBACK(assign_root) { return ivyc_assign(user, ivyc_sqrt(in[0])); }

CALLBACK(assign_roots) {
    return ivyc_scan(IVYC_FUNCTION(assign_root, user, 1, 0), in, 0, NULL, NULL);
}

BACKEND_LOOP_TEST(a_nan_reaches_no_variable, EAGER_MODE) {
    ivyc_tensor *variable = ivyc_variable(NUMBER(7));
    ASSERT_FAILS(
        run(row, IVYC_FUNCTION(assign_roots, variable, 1, 0), IVYC_LIST(REALS(4, -1)), NULL),
        NUMERICAL, "sqrt");
    ASSERT_VALUES(variable, 7);
    ivyc_free(variable);
}

/* Functions that make a NaN on the way and then discard it must not be refused. Those that give one
 * for these operands must be. */
static void check_trial(const struct trial *trial) {
    struct arguments a;
    ivyc_tensor *results[MOST_RESULTS];
    struct record record;
    find_record(trial->module, trial->key, &record);
    ASSERT_OK(arguments_build(&a, trial->text, trial->dtype, DENSE, 0));
    bool gives_nan = false, takes_edges = strstr(trial->key, " e[") != NULL;
    for (const struct entry *e = record.entries; e < record.entries + record.count; e++)
        if (e->role == RESULT && e->dtype == IVYC_FLOAT64)
            gives_nan |=
                ivyc_item(ivyc_reduce_any(ivyc_isnan(entry_tensor(e)), IVYC_ALL_AXES, false)) != 0;
    bool failed = run_trial(trial, &a, results) < 0;
    if (failed && !gives_nan) report(trial, "result", 0, ivyc_last_error());
    if (!failed && gives_nan && !takes_edges) report(trial, "result", 0, "the NaN was let through");
    arguments_free(&a);
}

LOOP_TEST(only_the_cases_that_give_nan_are_refused, count_modules()) {
    each_trial(&modules[row], TYPE(FLOAT64), check_trial);
    fail_if_reported();
}
