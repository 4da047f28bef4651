/* ivyc_custom_gradient. Most of the rules here are wrong on purpose, to show that they are used. */
#include "tests/transforms/helpers.h"

/* clang-format off */
FORMULA(doubled, times(in[0], 2))
FORMULA(cube_and_output, ivyc_mul(in[2], ivyc_add(ivyc_pow(in[0], ivyc_scalar(3)), in[1])))
/* clang-format on */

/* It gives y = 2 x, with the slope x^3 + y. */
CALLBACK(pretender) {
    return ivyc_custom_gradient(FN(doubled, 1, 1), FN(cube_and_output, 3, 1), in, out);
}

CALLBACK(derivatives_of_pretender) {
    ivyc_function f = FN(pretender, 1, 1);
    ivyc_status status = ivyc_vjp(f, in, IVYC_LIST(ivyc_scalar(3)), &out[0], &out[1]);
    if (status == IVYC_OK) status = ivyc_jvp(f, in, IVYC_LIST(ivyc_scalar(3)), NULL, &out[2]);
    if (status == IVYC_OK) status = ivyc_jacobian(f, in, IVYC_INTS(0), NULL, &out[3]);
    return status == IVYC_OK ? ivyc_hessian(f, in, IVYC_INTS(0), NULL, NULL, &out[4]) : status;
}

/* The second derivative is 3 x^2, plus the slope of y. */
EVERY_WAY_TEST(every_derivative_follows_the_rule) {
    ivyc_tensor *out[5];
    ASSERT_OK(run(row, batched(&FN(derivatives_of_pretender, 1, 5)), IVYC_LIST(REALS(1, 2)), out));
    ASSERT_VALUES(out[0], 2, 4);
    ASSERT_NEAR(out[1], 9, 36);
    ASSERT_NEAR(out[2], 9, 36);
    ASSERT_NEAR(out[3], 3, 12);
    ASSERT_NEAR(out[4], 6, 24);
}

CALLBACK(pretender_twice) {
    return ivyc_scan(FN(pretender, 1, 1), in, 1, out, IVYC_SCAN(.length = 2));
}

EVERY_WAY_TEST(the_rule_survives_a_loop_and_a_batch) {
    ivyc_function all = batched(&FN(pretender_twice, 1, 1));
    ivyc_tensor *out[2];
    ASSERT_OK(run(row, with_slopes(&all), IVYC_LIST(REALS(1, 2)), out));
    ASSERT_VALUES(out[0], 4, 8);
    ASSERT_NEAR(out[1], 3 * 12, 12 * 72);
}

/* clang-format off */
FORMULA(spread, ivyc_mul(in[0], ivyc_ones(IVYC_INTS(3), IVYC_FLOAT64)))
FORMULA(clipped_sum, sum_of(ivyc_clip(in[2], ivyc_scalar(-0.5), ivyc_scalar(0.5))))
/* clang-format on */

CALLBACK(clipping) {
    return ivyc_custom_gradient(FN(spread, 1, 1), FN(clipped_sum, 3, 1), in, out);
}

/* The sizes alone would choose forward mode. */
BACKEND_TEST(a_jacobian_takes_reverse_mode_through_a_rule_that_is_not_linear) {
    ivyc_tensor *block;
    ASSERT_OK(ivyc_jacobian(FN(clipping, 1, 1), IVYC_LIST(NUMBER(2)), IVYC_INTS(0), NULL, &block));
    ASSERT_VALUES(block, 0.5, 0.5, 0.5);
}

/* clang-format off */
FORMULA(two_products, ivyc_mul(in[0], in[1]), ivyc_mul(in[0], in[2]))
FORMULA(first_input_only, ivyc_add(ivyc_mul(in[5], user), in[6]), IVYC_NONE, IVYC_NONE)
/* clang-format on */

CALLBACK(partial_rule) {
    return ivyc_custom_gradient(FN(two_products, 3, 2), IVYC_FUNCTION(first_input_only, user, 7, 3),
                                in, out);
}

/* The second output's cotangent is absent, and reaches the rule as zeros. */
EVERY_WAY_TEST(a_rule_may_use_a_constant_and_give_none) {
    ivyc_function f = IVYC_FUNCTION(partial_rule, ivyc_constant(REALS(7, 8)), 3, 2);
    ivyc_tensor *out[5];
    ASSERT_OK(run(row, with_slopes(&f), IVYC_LIST(REALS(1, 2), REALS(3, 4), INDICES(5, 6)), out));
    ASSERT_VALUES(out[1], 5, 12);
    ASSERT_VALUES(out[2], 7, 8);
    ASSERT_VALUES(out[3], 0, 0);
}

/* An eager gradient uses the rule at once, so it may allow the capture. That must not make the
 * tensor a constant for later calls. */
BACKEND_TEST(a_compiled_function_s_rule_may_capture_only_constants) {
    ivyc_function f = IVYC_FUNCTION(partial_rule, REALS(7, 8), 3, 2);
    ivyc_tensor *const *inputs = IVYC_LIST(REALS(1, 2), REALS(3, 4), INDICES(5, 6));
    ivyc_tensor *out[5];
    ASSERT_OK(run(DIRECTLY, with_slopes(&f), inputs, out));
    ASSERT_VALUES(out[2], 7, 8);
    ASSERT_FAILS(run(COMPILED, with_slopes(&f), inputs, out), IVYC_ERROR_ARGUMENT, "ivyc_constant");
}

FORMULA(times_user, ivyc_mul(in[0], user))

CALLBACK(capturing_an_integer) {
    return ivyc_custom_gradient(IVYC_FUNCTION(times_user, in[1], 1, 1), FN(cube_and_output, 3, 1),
                                in, out);
}

EVERY_WAY_TEST(forward_may_capture_what_is_not_differentiated) {
    ivyc_tensor *out[3];
    ASSERT_OK(run(row, with_slopes(&FN(capturing_an_integer, 2, 1)), IVYC_LIST(NUMBER(2), INDEX(5)),
                  out));
    ASSERT_VALUES(out[0], 10);
    ASSERT_NEAR(out[1], 18);
}

CALLBACK(never_wanted) { return ivyc_fail(IVYC_ERROR_ARGUMENT, "backward was called"); }

BACKEND_TEST(backward_is_not_called_without_a_gradient) {
    ivyc_tensor *y;
    ASSERT_OK(
        ivyc_custom_gradient(FN(doubled, 1, 1), FN(never_wanted, 3, 1), IVYC_LIST(NUMBER(2)), &y));
    ASSERT_VALUES(y, 4);
}
