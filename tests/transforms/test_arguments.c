/* What the transforms take and give: absent tensors, unwanted results, shared arrays, captures. */
#include "tests/transforms/helpers.h"

/* clang-format off */
FORMULA(square_times, ivyc_mul(ivyc_square(in[0]), in[1]))
FORMULA(product_and_sum, ivyc_mul(in[0], in[1]), ivyc_add(in[0], in[1]))
FORMULA(swapped, in[1], in[0])
FORMULA(is_small, is_below(sum_of(in[0]), 100))
FORMULA(entry_and_place, ivyc_square(ivyc_gather(in[0], in[1], 0)), ivyc_argmax(in[0], 0))
FORMULA(twice_the_cotangents, times(in[4], 2), times(in[5], 2))
/* clang-format on */

BACKEND_TEST(a_tensor_passed_twice_is_two_values) {
    ivyc_function f = FN(square_times, 2, 1);
    ivyc_tensor *x = NUMBER(3), *value, *out[2], *blocks[4];
    ASSERT_OK(ivyc_vjp(f, IVYC_LIST(x, x), IVYC_LIST(ivyc_scalar(1)), &value, out));
    ASSERT_VALUES(ivyc_stack(out, 2, 0), 18, 9);
    ASSERT_OK(ivyc_jvp(f, IVYC_LIST(x, x), IVYC_LIST(IVYC_NONE, x), &value, out));
    ASSERT_VALUES(out[0], 27);
    ASSERT_OK(ivyc_jacobian(f, IVYC_LIST(x, x), IVYC_INTS(1, 0), &value, out));
    ASSERT_VALUES(ivyc_stack(out, 2, 0), 9, 18);
    ASSERT_OK(ivyc_hessian(f, IVYC_LIST(x, x), IVYC_INTS(0, 1), &value, out, blocks));
    ASSERT_VALUES(value, 27);
    ASSERT_VALUES(ivyc_stack(blocks, 4, 0), 6, 6, 6, 0);
    x = REALS(1, 2);
    ASSERT_OK(ivyc_vmap(f, IVYC_LIST(x, x), IVYC_INTS(0), out));
    ASSERT_VALUES(out[0], 1, 2, 4, 8);
}

FORMULA(square_times_user, ivyc_mul(ivyc_square(in[0]), user))

/* With x as both the input and the capture, this is 2 x^2. */
CALLBACK(slope_by_the_input_alone) {
    return ivyc_vjp(IVYC_FUNCTION(square_times_user, in[0], 1, 1), in, IVYC_LIST(ivyc_scalar(1)),
                    NULL, out);
}

EVERY_WAY_TEST(an_input_that_is_also_captured_is_two_values) {
    ivyc_tensor *out[2];
    ASSERT_OK(
        run(row, with_slopes(&FN(slope_by_the_input_alone, 1, 1)), IVYC_LIST(NUMBER(3)), out));
    ASSERT_VALUES(out[0], 18);
    ASSERT_VALUES(out[1], 12);
}

BACKEND_TEST(none_is_a_zero_direction_and_the_derivative_of_an_integer) {
    ivyc_function f = FN(entry_and_place, 2, 2);
    ivyc_tensor *const *inputs = IVYC_LIST(REALS(3, 5, 4), INDEX(2));
    ivyc_tensor *out[2], *derivatives[2];
    ASSERT_OK(ivyc_vjp(f, inputs, IVYC_LIST(ivyc_scalar(2), IVYC_NONE), out, derivatives));
    ASSERT_VALUES(out[0], 16);
    ASSERT_VALUES(out[1], 1);
    ASSERT_VALUES(derivatives[0], 0, 0, 16);
    ck_assert_ptr_eq(derivatives[1], IVYC_NONE);
    ASSERT_OK(ivyc_vjp(f, inputs, IVYC_LIST(IVYC_NONE, IVYC_NONE), out, derivatives));
    ASSERT_VALUES(derivatives[0], 0, 0, 0);

    ASSERT_OK(ivyc_jvp(f, inputs, IVYC_LIST(ivyc_scalar(2), IVYC_NONE), out, derivatives));
    ASSERT_VALUES(derivatives[0], 16);
    ck_assert_ptr_eq(derivatives[1], IVYC_NONE);
    ASSERT_OK(ivyc_jvp(f, inputs, IVYC_LIST(IVYC_NONE, IVYC_NONE), out, derivatives));
    ASSERT_VALUES(derivatives[0], 0);

    ASSERT_OK(ivyc_jacobian(f, inputs, IVYC_INTS(0), out, derivatives));
    ASSERT_VALUES(derivatives[0], 0, 0, 8);
    ck_assert_ptr_eq(derivatives[1], IVYC_NONE);
}

BACKEND_TEST(a_jacobian_has_the_wider_type_and_a_gradient_has_its_input_s) {
    ivyc_function f = FN(square_times, 2, 1);
    ivyc_tensor *const *inputs = IVYC_LIST(VECTOR(1, 2), F64(IVYC_INTS(3, 1), 1, 2, 3));
    ivyc_tensor *derivatives[2];
    ASSERT_OK(ivyc_jacobian(f, inputs, IVYC_INTS(0, 1), NULL, derivatives));
    ASSERT_DTYPE(derivatives[0], IVYC_FLOAT64);
    ASSERT_SHAPE(derivatives[0], IVYC_INTS(3, 2, 2));
    ASSERT_SHAPE(derivatives[1], IVYC_INTS(3, 2, 3, 1));
    ASSERT_VALUES(derivatives[0], 2, 0, 0, 4, 4, 0, 0, 8, 6, 0, 0, 12);
    ASSERT_OK(ivyc_vjp(f, inputs, IVYC_LIST(ivyc_scalar(1)), NULL, derivatives));
    ASSERT_DTYPE(derivatives[0], IVYC_FLOAT32);
    ASSERT_VALUES(derivatives[0], 12, 24);
}

/* Each takes two tensors and gives two, in an array that may be the inputs' or NULL. */
typedef ivyc_status transform(ivyc_function f, ivyc_tensor *const *in, ivyc_tensor **out);
#define TRANSFORM(name, call)                                                                      \
    static ivyc_status name(ivyc_function f, ivyc_tensor *const *in, ivyc_tensor **out) {          \
        return call;                                                                               \
    }

TRANSFORM(vjp_outputs, ivyc_vjp(f, in, in, out, NULL))
TRANSFORM(vjp_grads, ivyc_vjp(f, in, in, NULL, out))
TRANSFORM(jvp_outputs, ivyc_jvp(f, in, in, out, NULL))
TRANSFORM(jvp_tangents, ivyc_jvp(f, in, in, NULL, out))
TRANSFORM(jacobian_outputs, ivyc_jacobian(f, in, IVYC_INTS(0), out, NULL))
TRANSFORM(jacobian_blocks, ivyc_jacobian(f, in, IVYC_INTS(0), NULL, out))
TRANSFORM(vmap, ivyc_vmap(f, in, IVYC_INTS(0, 1), out))
TRANSFORM(scan, ivyc_scan(f, in, 2, out, IVYC_SCAN(.length = 2)))
TRANSFORM(while_loop, ivyc_while_loop(FN(is_small, 2, 1), f, in, 9, out))
TRANSFORM(cond, ivyc_cond(is_below(in[0], 9), f, FN(swapped, 2, 2), in, out))
TRANSFORM(custom_gradient, ivyc_custom_gradient(f, FN(twice_the_cotangents, 6, 2), in, out))
TRANSFORM(recompute, ivyc_recompute(f, in, out))
TRANSFORM(external, ivyc_external(f, in, in, out))

/* The results are for product_and_sum of 2 and 3. */
static const struct {
    transform *apply;
    double results[2];
} transforms[] = {
    {vjp_outputs, {6, 5}},   {vjp_grads, {9, 7}},        {jvp_outputs, {6, 5}},
    {jvp_tangents, {12, 5}}, {jacobian_outputs, {6, 5}}, {jacobian_blocks, {3, 1}},
    {vmap, {6, 5}},          {scan, {30, 11}},           {while_loop, {330, 41}},
    {cond, {6, 5}},          {custom_gradient, {6, 5}},  {recompute, {6, 5}},
    {external, {6, 5}},
};

/* The first output is set, so that there is something to leak or to leave behind. */
CALLBACK(giving_up) {
    out[0] = ivyc_mul(in[0], in[1]);
    return ivyc_fail(IVYC_ERROR_IO, "the sensor is unplugged");
}

FORMULA(misusing, ivyc_mul(in[0], in[1]), ivyc_reshape(in[0], IVYC_INTS(7)))

BACKEND_TEST(results_may_replace_the_inputs_or_be_unwanted) {
    for (int i = 0; i < COUNT(transforms); i++) {
        ivyc_tensor *x = REALS(2), *y = REALS(3), *both[] = {x, y};
        ASSERT_OK(transforms[i].apply(FN(product_and_sum, 2, 2), both, NULL));
        ASSERT_OK(transforms[i].apply(FN(product_and_sum, 2, 2), both, both));
        ASSERT_VALUES(both[0], transforms[i].results[0]);
        ASSERT_VALUES(both[1], transforms[i].results[1]);
        ASSERT_VALUES(ivyc_concatenate(IVYC_TENSORS(x, y), 0), 2, 3);
    }
}

LOOP_TEST(a_failure_leaves_the_inputs_and_passes_on_the_cause, COUNT(transforms)) {
    ivyc_tensor *x = REALS(2), *y = REALS(3), *both[] = {x, y};
    ASSERT_FAILS(transforms[row].apply(FN(giving_up, 2, 2), both, both), IVYC_ERROR_IO,
                 "the sensor is unplugged");
    ASSERT_FAILS(transforms[row].apply(FN(misusing, 2, 2), both, both), IVYC_ERROR_SHAPE,
                 "reshape");
    ck_assert(both[0] == x && both[1] == y);

    both[1] = ivyc_squeeze(y, IVYC_INTS(5));
    ck_assert_int_eq(transforms[row].apply(FN(product_and_sum, 2, 2), both, both),
                     IVYC_ERROR_SHAPE);
    ASSERT_ERROR(IVYC_ERROR_SHAPE, "squeeze");
    ck_assert(both[0] == x && !both[1]);
}

CALLBACK(transformed) { return (*(transform **)user)(FN(product_and_sum, 2, 2), in, out); }

/* The device plugin cannot mix its tensors with those of ref. */
LOOP_TEST(work_stays_on_the_backend_of_the_inputs, COUNT(transforms)) {
    transform *apply = transforms[row].apply;
    ivyc_function f = IVYC_FUNCTION(transformed, &apply, 2, 2), all = batched(&f);
    ASSERT_OK(ivyc_set_backend("device"));
    ivyc_tensor *in[] = {F64(IVYC_INTS(2, 1), 2, 2), F64(IVYC_INTS(2, 1), 3, 3)}, *out[4];
    ASSERT_OK(ivyc_set_backend("ref"));
    ASSERT_OK(run(DIRECTLY, apply == external ? all : with_slopes(&all), in, out));
    ASSERT_VALUES(out[0], transforms[row].results[0], transforms[row].results[0]);
    for (int i = 0; i < (apply == external ? 2 : 4); i++)
        ck_assert_str_eq(ivyc_get_backend(out[i]), "device");
}

LOOP_TEST(the_inputs_may_be_scalars, COUNT(transforms)) {
    if (transforms[row].apply == vmap) return;
    ivyc_tensor *out[2];
    ASSERT_OK(transforms[row].apply(FN(product_and_sum, 2, 2),
                                    IVYC_LIST(ivyc_scalar(2), ivyc_scalar(3)), out));
    ASSERT_VALUES(out[0], transforms[row].results[0]);
    ASSERT_VALUES(out[1], transforms[row].results[1]);
}

CALLBACK(smuggle) {
    ivyc_free(*(ivyc_tensor **)user);
    *(ivyc_tensor **)user = ivyc_keep(ivyc_neg(in[0]));
    out[0] = in[0];
    return IVYC_OK;
}

TEST(a_tensor_kept_from_a_traced_body_cannot_be_used) {
    ivyc_tensor *kept = NULL, *x = REALS(1, 2), *y;
    ASSERT_OK(ivyc_scan(IVYC_FUNCTION(smuggle, &kept, 1, 1), &x, 1, &y, IVYC_SCAN(.length = 2)));
    ASSERT_NULL(ivyc_add(kept, x), IVYC_ERROR_ARGUMENT, "trace");
    ASSERT_FAILS(ivyc_recompute(IVYC_FUNCTION(square_times_user, kept, 1, 1), &x, &y),
                 IVYC_ERROR_ARGUMENT, "trace");
    ASSERT_FAILS(ivyc_vmap(FN(swapped, 2, 2), IVYC_LIST(x, kept), IVYC_INTS(0, 1), NULL),
                 IVYC_ERROR_ARGUMENT, "trace");
    ivyc_free(kept);
}

/* The caller may free them, even where the callback gave back its inputs. */
LOOP_TEST(results_are_new_handles, COUNT(transforms)) {
    ivyc_tensor *in[] = {REALS(2), REALS(3)}, *out[2];
    ASSERT_OK(transforms[row].apply(FN(swapped, 2, 2), in, out));
    for (int i = 0; i < 2; i++) ck_assert(out[i] != in[0] && out[i] != in[1] && out[i] != out[!i]);
    ivyc_free(out[0]);
    ivyc_free(out[1]);
    ASSERT_VALUES(ivyc_concatenate(in, 2, 0), 2, 3);
}

LOOP_TEST(a_result_does_not_follow_a_variable_that_was_an_input, COUNT(transforms)) {
    ivyc_tensor *in[] = {ivyc_variable(REALS(2)), REALS(3)}, *out[2];
    ASSERT_OK(transforms[row].apply(FN(swapped, 2, 2), in, out));
    double before[] = {ivyc_item(out[0]), ivyc_item(out[1])};
    ASSERT_OK(ivyc_assign_slice(in[0], ivyc_scalar(-1), "0"));
    ASSERT_VALUES(out[0], before[0]);
    ASSERT_VALUES(out[1], before[1]);
    ivyc_free(in[0]);
}

BACKEND_TEST(each_result_of_a_hessian_is_optional) {
    ivyc_function f = FN(square_times, 2, 1);
    ivyc_tensor *const *inputs = IVYC_LIST(REALS(3), NUMBER(2));
    ivyc_tensor *out;
    ASSERT_OK(ivyc_hessian(f, inputs, IVYC_INTS(0), &out, NULL, NULL));
    ASSERT_VALUES(out, 18);
    ASSERT_OK(ivyc_hessian(f, inputs, IVYC_INTS(0), NULL, &out, NULL));
    ASSERT_VALUES(out, 12);
    ASSERT_OK(ivyc_hessian(f, inputs, IVYC_INTS(0), NULL, NULL, &out));
    ASSERT_SHAPE(out, IVYC_INTS(1, 1));
    ASSERT_VALUES(out, 4);
}

FORMULA(shared_and_constant, in[1], ivyc_ones(IVYC_INTS(2), IVYC_INT32), user)

BACKEND_TEST(every_output_of_vmap_gets_the_batch) {
    ivyc_tensor *out[3];
    ASSERT_OK(ivyc_vmap(IVYC_FUNCTION(shared_and_constant, NUMBER(7), 2, 3),
                        IVYC_LIST(REALS(1, 2, 3), REALS(4, 5)), IVYC_INTS(0), out));
    ASSERT_VALUES(out[0], 4, 5, 4, 5, 4, 5);
    ASSERT_SHAPE(out[1], IVYC_INTS(3, 2));
    ASSERT_VALUES(out[2], 7, 7, 7);
}

FORMULA(of_nothing, ivyc_square(user))

BACKEND_TEST(a_function_may_have_no_inputs) {
    ivyc_function f = IVYC_FUNCTION(of_nothing, NUMBER(3), 0, 1);
    ivyc_tensor *out[3];
    ASSERT_OK(ivyc_recompute(f, NULL, &out[0]));
    ASSERT_OK(ivyc_cond(TRUTH(1), f, f, NULL, &out[1]));
    ASSERT_OK(ivyc_scan(f, NULL, 0, &out[2], IVYC_SCAN(.length = 2)));
    ASSERT_VALUES(out[0], 9);
    ASSERT_VALUES(out[1], 9);
    ASSERT_VALUES(out[2], 9, 9);
}

FORMULA(scaled_by_user, ivyc_mul(in[0], user), in[1])

LOOP_TEST(a_null_capture_keeps_the_error_that_made_it, COUNT(transforms)) {
    ivyc_tensor *const *inputs = IVYC_LIST(REALS(2), REALS(3));
    ivyc_tensor *failed = ivyc_squeeze(inputs[0], IVYC_INTS(5)), *out[2];
    ck_assert_int_ne(
        transforms[row].apply(IVYC_FUNCTION(scaled_by_user, failed, 2, 2), inputs, out), IVYC_OK);
    ASSERT_ERROR(ivyc_last_status(), "squeeze");
}

CALLBACK(recompute_with_user) {
    return ivyc_recompute(IVYC_FUNCTION(square_times_user, user, 1, 1), in, out);
}

TEST(a_compiled_function_s_rule_on_outside_tensors_holds_in_its_transforms) {
    ivyc_tensor *x = NUMBER(3), *outside = NUMBER(2), *y;
    ASSERT_FAILS(run(COMPILED, IVYC_FUNCTION(recompute_with_user, outside, 1, 1), &x, &y),
                 IVYC_ERROR_ARGUMENT, "ivyc_constant");
    ASSERT_OK(
        run(COMPILED, IVYC_FUNCTION(recompute_with_user, ivyc_constant(outside), 1, 1), &x, &y));
    ASSERT_VALUES(y, 18);
}
