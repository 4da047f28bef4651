/* A NaN, a bad index or a singular matrix in the other branch, in a loop that does not run, or in
 * an example that has finished, reaches neither result nor gradient, and is no error. */
#include "tests/transforms/helpers.h"

/* With x at 0 or below, the logarithm and its slope are not finite, the matrix is singular, and
 * the index is bad. With x = 1 the result is 31, and its slope is 30. */
static ivyc_tensor *hazard(const ivyc_tensor *x, const ivyc_tensor *table) {
    ivyc_tensor *index =
        ivyc_where(ivyc_greater(x, ivyc_scalar(0)), ivyc_scalar_int(2), ivyc_scalar_int(99));
    ivyc_tensor *matrix = ivyc_mul(ivyc_identity(2, IVYC_RANK0, IVYC_FLOAT64), ivyc_relu(x));
    return ivyc_add(ivyc_mul(ivyc_gather(table, index, 0), ivyc_add(ivyc_log(x), ivyc_scalar(1))),
                    ivyc_add(ivyc_slice(ivyc_inv(matrix), "0, 0"), ivyc_log(x)));
}

#define TABLE REALS(10, 20, 30)

/* clang-format off */
FORMULA(hazardous, hazard(in[0], user))
FORMULA(tripled, times(in[0], 3))
FORMULA(is_positive, ivyc_greater(in[0], ivyc_scalar(0)))
/* clang-format on */

CALLBACK(guarded) {
    return ivyc_cond(ivyc_greater(in[0], ivyc_scalar(0)), IVYC_FUNCTION(hazardous, in[1], 1, 1),
                     FN(tripled, 1, 1), in, out);
}

EVERY_WAY_TEST(the_other_branch) {
    ivyc_function f = with_slopes(&FN(guarded, 2, 1));
    ivyc_tensor *out[3];
    ASSERT_OK(run(row, f, IVYC_LIST(NUMBER(-1), TABLE), out));
    ASSERT_VALUES(out[0], -3);
    ASSERT_VALUES(out[1], 3);
    ASSERT_VALUES(out[2], 0, 0, 0);
    ASSERT_OK(run(row, f, IVYC_LIST(NUMBER(1), TABLE), out));
    ASSERT_NEAR(out[0], 31);
    ASSERT_NEAR(out[1], 30);
    ASSERT_NEAR(out[2], 0, 0, 1);
}

/* The examples share the table, so one NaN would spoil the gradient that they add up. */
CALLBACK(over_examples) { return ivyc_vmap(*(ivyc_function *)user, in, IVYC_INTS(0), out); }

EVERY_WAY_TEST(the_other_branch_of_each_example) {
    ivyc_function all = IVYC_FUNCTION(over_examples, &FN(guarded, 2, 1), 2, 1);
    ivyc_tensor *out[3];
    ASSERT_OK(run(row, with_slopes(&all), IVYC_LIST(REALS(-1, 1, 0, 1), TABLE), out));
    ASSERT_NEAR(out[0], -3, 31, 0, 31);
    ASSERT_NEAR(out[1], 3, 30, 3, 30);
    ASSERT_NEAR(out[2], 0, 0, 2);
    ASSERT_OK(run(row, with_slopes(&all), IVYC_LIST(REALS(-1, -2, 0, -3), TABLE), out));
    ASSERT_VALUES(out[0], -3, -6, 0, -9);
    ASSERT_VALUES(out[1], 3, 3, 3, 3);
    ASSERT_VALUES(out[2], 0, 0, 0);
}

CALLBACK(higher_derivatives) {
    ivyc_function f = *(ivyc_function *)user;
    ivyc_status status = ivyc_jvp(f, in, IVYC_LIST(ivyc_scalar(1), IVYC_NONE), NULL, &out[0]);
    return status == IVYC_OK ? ivyc_hessian(f, in, IVYC_INTS(0), NULL, NULL, &out[1]) : status;
}

CALLBACK(sum_over_examples) {
    ivyc_status status = over_examples(in, out, user);
    if (status == IVYC_OK) out[0] = sum_of(out[0]);
    return status;
}

/* At 1, the second derivative is -30 + 2 - 1. */
BACKEND_TEST(the_other_branch_in_forward_mode_and_at_second_order) {
    ivyc_function one = FN(guarded, 2, 1), each = IVYC_FUNCTION(higher_derivatives, &one, 2, 2);
    ivyc_tensor *const *inputs = IVYC_LIST(REALS(-1, 1), TABLE);
    ivyc_tensor *out[2];
    ASSERT_OK(over_examples(inputs, out, &each));
    ASSERT_NEAR(out[0], 3, 30);
    ASSERT_NEAR(out[1], 0, -29);
    ASSERT_OK(higher_derivatives(inputs, out, &IVYC_FUNCTION(sum_over_examples, &one, 2, 1)));
    ASSERT_NEAR(out[0], 33);
    ASSERT_NEAR(out[1], 0, 0, 0, -29);
}

CALLBACK(batch_of_batches) {
    return over_examples(in, out, &IVYC_FUNCTION(over_examples, &FN(guarded, 2, 1), 2, 1));
}

BACKEND_TEST(the_other_branch_under_two_batches) {
    ivyc_tensor *xs = F64(IVYC_INTS(3, 2), -1, -2, 1, -1, 1, 1), *out[3];
    ASSERT_OK(run(DIRECTLY, with_slopes(&FN(batch_of_batches, 2, 1)), IVYC_LIST(xs, TABLE), out));
    ASSERT_NEAR(out[0], -3, -6, 31, -3, 31, 31);
    ASSERT_NEAR(out[1], 3, 3, 30, 3, 30, 30);
    ASSERT_NEAR(out[2], 0, 0, 3);
}

/* It carries a total, and a count that it takes down to 0, where the hazard is. */
FORMULA(count_down, plus(in[0], -1), ivyc_add(in[1], hazard(in[0], user)))

CALLBACK(total_of_hazards) {
    ivyc_tensor *carried[] = {in[0], ivyc_zeros_like(in[0])};
    ivyc_status status = ivyc_while_loop(
        FN(is_positive, 2, 1), IVYC_FUNCTION(count_down, in[1], 2, 2), carried, 9, carried);
    out[0] = carried[1];
    return status;
}

EVERY_WAY_TEST(an_example_that_has_finished) {
    ivyc_function all = IVYC_FUNCTION(over_examples, &FN(total_of_hazards, 2, 1), 2, 1);
    ivyc_tensor *out[3];
    ASSERT_OK(run(row, with_slopes(&all), IVYC_LIST(REALS(0, 2, 1, -1), TABLE), out));
    ASSERT_NEAR(out[0], 0, 31 + 30.5 + 31 * log(2), 31, 0);
    ASSERT_NEAR(out[1], 0, 30 + 15.25, 30, 0);
    ASSERT_NEAR(out[2], 0, 0, 3 + log(2));
}

/* The hazard does not change from step to step, so it invites hoisting. */
CALLBACK(add_fixed_hazard) {
    ivyc_tensor *const *captured = user;
    out[0] = ivyc_add(in[0], hazard(captured[0], captured[1]));
    return IVYC_OK;
}

CALLBACK(loops_of_no_steps) {
    ivyc_function body = IVYC_FUNCTION(add_fixed_hazard, (void *)in, 1, 1);
    ivyc_status status = ivyc_scan(body, in, 1, out, IVYC_SCAN(.length = 0));
    return status == IVYC_OK ? ivyc_while_loop(FN(is_positive, 1, 1), body, out, 9, out) : status;
}

EVERY_WAY_TEST(the_fixed_work_of_a_loop_that_does_not_run) {
    ivyc_tensor *out[3];
    ASSERT_OK(
        run(row, with_slopes(&FN(loops_of_no_steps, 2, 1)), IVYC_LIST(NUMBER(-1), TABLE), out));
    ASSERT_VALUES(out[0], -1);
    ASSERT_VALUES(out[1], 1);
    ASSERT_VALUES(out[2], 0, 0, 0);
}

CALLBACK(hazard_if_positive) {
    return ivyc_cond(ivyc_greater(in[0], ivyc_scalar(0)),
                     IVYC_FUNCTION(add_fixed_hazard, user, 1, 1), FN(tripled, 1, 1), in, out);
}

CALLBACK(branch_in_a_loop) {
    return ivyc_scan(IVYC_FUNCTION(hazard_if_positive, (void *)in, 1, 1), in, 1, out,
                     IVYC_SCAN(.length = 2));
}

EVERY_WAY_TEST(the_fixed_work_of_a_branch_in_a_loop) {
    ivyc_tensor *out[3];
    ASSERT_OK(
        run(row, with_slopes(&FN(branch_in_a_loop, 2, 1)), IVYC_LIST(NUMBER(-1), TABLE), out));
    ASSERT_VALUES(out[0], -9);
    ASSERT_VALUES(out[1], 9);
    ASSERT_VALUES(out[2], 0, 0, 0);
}

FORMULA(entry_of_user, ivyc_gather(user, in[0], 0))

CALLBACK(look_up_if_not_negative) {
    return ivyc_cond(is_below(in[0], 0), FN(tripled, 1, 1),
                     IVYC_FUNCTION(entry_of_user, in[1], 1, 1), in, out);
}

EVERY_WAY_KERNEL_TEST(work_that_is_taken_still_fails) {
    ivyc_function all = IVYC_FUNCTION(over_examples, &FN(look_up_if_not_negative, 2, 1), 2, 1);
    ivyc_tensor *y;
    ASSERT_FAILS(run(row, all, IVYC_LIST(INDICES(-9, 1, 7), INDICES(4, 5)), &y), IVYC_ERROR_INDEX,
                 "index 7");
}
