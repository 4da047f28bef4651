/* Tracing and replay. */
#include "tests/support.h"

#include <pthread.h>

#define FUNCTION(name, result)                                                                     \
    static ivyc_status name(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {               \
        (void)in, (void)user;                                                                      \
        out[0] = result;                                                                           \
        return out[0] ? IVYC_OK : ivyc_last_status();                                              \
    }

static ivyc_tensor *call(ivyc_compiled *fn, ivyc_tensor *x) {
    ivyc_tensor *y;
    return ivyc_call(fn, &x, &y) == IVYC_OK ? y : NULL;
}

static ivyc_tensor *call_once(ivyc_fn callback, void *user, ivyc_tensor *x) {
    ivyc_compiled *fn = ivyc_compile_fn(callback, user, 1, 1);
    ivyc_tensor *y = call(fn, x);
    ivyc_compiled_free(fn);
    return y;
}

FUNCTION(square, ivyc_mul(in[0], in[0]))
FUNCTION(times_user, ivyc_mul(in[0], user))
FUNCTION(times_number, ivyc_mul(in[0], ivyc_scalar(*(double *)user)))
FUNCTION(times_own_array, ivyc_mul(in[0], VECTOR(2, 3)))
FUNCTION(noise, ivyc_random_uniform(0, 1, ivyc_shape(in[0]), IVYC_FLOAT32))
FUNCTION(calls_twice, call(user, call(user, in[0])))
FUNCTION(reads, isnan(ivyc_item(in[0])) ? NULL : in[0])
FUNCTION(makes_variable, ivyc_variable(in[0]))
FUNCTION(leaks, *(ivyc_tensor **)user = ivyc_keep(ivyc_neg(in[0])))
FUNCTION(gives_up, (ivyc_fail(IVYC_ERROR_IO, "no more data"), NULL))
FUNCTION(accumulates, ivyc_assign(user, ivyc_add(user, in[0])) == IVYC_OK ? user : NULL)
FUNCTION(doubles_input, ivyc_assign(in[0], ivyc_add(in[0], in[0])) == IVYC_OK ? in[0] : NULL)
FUNCTION(assigns_then_gathers, ivyc_assign_slice(user, ivyc_scalar(9), "0") == IVYC_OK
                                   ? ivyc_gather_nd(user, in[0])
                                   : NULL)

BACKEND_TEST(one_trace_for_each_shape_type_and_backend) {
    ivyc_compiled *fn = ivyc_compile_fn(square, NULL, 1, 1);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 0);
    ASSERT_VALUES(call(fn, VECTOR(1, 2)), 1, 4);
    ASSERT_VALUES(call(fn, ivyc_slice(VECTOR(3, 4, 5), "::-2")), 25, 9);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ASSERT_VALUES(call(fn, VECTOR(1, 2, 3)), 1, 4, 9);
    ASSERT_DTYPE(call(fn, VECTOR_OF(IVYC_INT32, 1, 2)), IVYC_INT32);
    ck_assert_str_eq(ivyc_get_backend(call(fn, ivyc_to_backend(VECTOR(1, 2), "old"))), "old");
    ASSERT_VALUES(call(fn, VECTOR(6, 7)), 36, 49);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 4);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(scalar_inputs_are_read_at_each_call) {
    ivyc_compiled *fn = ivyc_compile_fn(times_own_array, NULL, 1, 1);
    ASSERT_VALUES(call(fn, ivyc_scalar(1)), 2, 3);
    ASSERT_VALUES(call(fn, ivyc_scalar(10)), 20, 30);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(what_the_callback_reads_from_c_is_fixed) {
    double factor = 2;
    ivyc_compiled *fn = ivyc_compile_fn(times_number, &factor, 1, 1);
    ASSERT_VALUES(call(fn, VECTOR(1)), 2);
    factor = 100;
    ASSERT_VALUES(call(fn, VECTOR(3)), 6);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(variables_are_read_and_assigned_once_at_each_call) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1));
    ivyc_compiled *fn = ivyc_compile_fn(accumulates, v, 1, 1);
    ivyc_tensor *first = call(fn, VECTOR(10));
    ASSERT_VALUES(v, 11);
    ASSERT_OK(ivyc_assign(v, ivyc_scalar(100)));
    ASSERT_VALUES(call(fn, VECTOR(20)), 120);
    ASSERT_VALUES(v, 120);
    ASSERT_VALUES(first, 11);
    ivyc_free(v);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(variables_as_inputs) {
    ivyc_tensor *a = ivyc_variable(VECTOR(1)), *b = ivyc_variable(VECTOR(10));
    ivyc_compiled *fn = ivyc_compile_fn(doubles_input, NULL, 1, 1);
    ASSERT_VALUES(call(fn, a), 2);
    ASSERT_VALUES(call(fn, b), 20);
    ASSERT_VALUES(call(fn, a), 4);
    ASSERT_VALUES(b, 20);
    ASSERT_NULL(call(fn, VECTOR(1)), IVYC_ERROR_ARGUMENT, "is not a variable");
    ivyc_compiled_free(fn);
    ivyc_free(a);
    ivyc_free(b);
}

static ivyc_status bump_then_read(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_status status = ivyc_assign(user, ivyc_add(user, ivyc_scalar(1)));
    out[0] = ivyc_neg(in[0]);
    return status;
}

BACKEND_TEST(an_input_may_be_the_variable_that_the_callback_assigns) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1)), *other = ivyc_variable(VECTOR(50));
    ivyc_compiled *fn = ivyc_compile_fn(bump_then_read, v, 1, 1);
    ASSERT_VALUES(call(fn, other), -50);
    ASSERT_VALUES(call(fn, v), -3);
    ASSERT_VALUES(call(fn, other), -50);
    ASSERT_VALUES(v, 4);
    ivyc_compiled_free(fn);
    ivyc_free(v);
    ivyc_free(other);
}

BACKEND_TEST(a_call_that_fails_changes_no_variable) {
    if (is_on_gpu()) return; /* the fault comes late, as test_late_errors.c shows */
    ivyc_tensor *v = ivyc_variable(VECTOR(1, 2)), *index = VECTOR_OF(IVYC_INT64, 2), *slot = index;
    ivyc_compiled *fn = ivyc_compile_fn(assigns_then_gathers, v, 1, 1);
    ASSERT_FAILS(ivyc_call(fn, &slot, &slot), IVYC_ERROR_INDEX, "index 2");
    ck_assert_ptr_eq(slot, index);
    ASSERT_VALUES(v, 1, 2);
    ASSERT_VALUES(call(fn, VECTOR_OF(IVYC_INT64, 0)), 9);
    ASSERT_VALUES(v, 9, 2);
    ivyc_compiled_free(fn);
    ivyc_free(v);
}

BACKEND_TEST(the_random_stream_is_read_at_each_call) {
    ivyc_tensor *x = VECTOR(0, 0, 0, 0, 0), *eager[3];
    ivyc_seed(7);
    for (int i = 0; i < 3; i++) ASSERT_OK(noise(&x, &eager[i], NULL));
    ivyc_compiled *fn = ivyc_compile_fn(noise, NULL, 1, 1);
    ivyc_seed(7);
    ASSERT_SAME_BITS(call(fn, x), eager[0]);
    ASSERT_SAME_BITS(call(fn, x), eager[1]);
    ASSERT_SAME_BITS(ivyc_random_uniform(0, 1, IVYC_INTS(5), IVYC_FLOAT32), eager[2]);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(an_outside_tensor_must_be_marked) {
    ivyc_tensor *outside = VECTOR(2, 3);
    ASSERT_NULL(call_once(times_user, outside, VECTOR(1)), IVYC_ERROR_ARGUMENT, "ivyc_constant");
    ivyc_tensor *v = ivyc_variable(outside), *marked = ivyc_constant(v);
    ivyc_compiled *fn = ivyc_compile_fn(times_user, marked, 1, 1);
    ASSERT_VALUES(call(fn, VECTOR(1)), 2, 3);
    ivyc_free(marked);
    ASSERT_OK(ivyc_assign_slice(v, ivyc_scalar(0), ":"));
    ASSERT_VALUES(call(fn, VECTOR(10)), 20, 30);
    ivyc_compiled_free(fn);
    ivyc_free(v);
}

static ivyc_status forgets_output(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)in, (void)out, (void)user;
    return IVYC_OK;
}

BACKEND_TEST(errors) {
    ivyc_tensor *x = VECTOR(1), *leaked = NULL;
    ASSERT_NULL(call_once(reads, NULL, x), IVYC_ERROR_ARGUMENT, "a traced value cannot be read");
    ASSERT_NULL(call_once(makes_variable, NULL, x), IVYC_ERROR_ARGUMENT, "cannot make a variable");
    ASSERT_NULL(call_once(gives_up, NULL, x), IVYC_ERROR_IO, "no more data");
    ASSERT_NULL(call_once(forgets_output, NULL, x), IVYC_ERROR_ARGUMENT, "left output 0 NULL");
    ASSERT_NULL(call_once(NULL, NULL, x), IVYC_ERROR_ARGUMENT, "compile_fn: the callback is NULL");
    ASSERT_VALUES(call_once(leaks, &leaked, x), -1);
    ASSERT_NULL(ivyc_exp(leaked), IVYC_ERROR_ARGUMENT, "no values outside its trace");
    ivyc_free(leaked);
}

static ivyc_tensor *through_call(ivyc_tensor *const *xs, void *fn) { return call(fn, xs[0]); }

BACKEND_TEST(inside_a_gradient) {
    ivyc_tensor *xs[] = {VECTOR(3), ivyc_variable(VECTOR(5))}, *grads[2];
    ivyc_compiled *fn = ivyc_compile_fn(times_user, xs[1], 1, 1);
    for (int pass = 0; pass < 2; pass++) {
        ASSERT_OK(ivyc_execute_with_gradients(through_call, fn, xs, 2, NULL, grads));
        ASSERT_VALUES(ivyc_concatenate(grads, 2, 0), 5, 3);
    }
    ivyc_compiled_free(fn);
    ivyc_free(xs[1]);
}

BACKEND_TEST(inside_another_trace) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1));
    ivyc_compiled *inner = ivyc_compile_fn(accumulates, v, 1, 1);
    ivyc_compiled *outer = ivyc_compile_fn(calls_twice, inner, 1, 1);
    ASSERT_VALUES(call(outer, VECTOR(2)), 6);
    ck_assert_int_eq(ivyc_compiled_traces(inner), 1);
    ivyc_compiled_free(inner);
    ASSERT_VALUES(call(outer, VECTOR(1)), 14);
    ASSERT_VALUES(v, 14);
    ivyc_compiled_free(outer);
    ivyc_free(v);
}

static ivyc_status assign_then_read(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_status status = ivyc_assign(in[0], ivyc_add(in[0], ivyc_scalar(1)));
    out[0] = ivyc_mul(user, ivyc_scalar(10));
    return status;
}

static ivyc_status pass_on(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    return ivyc_call(user, in, out);
}

BACKEND_TEST(an_inner_trace_knows_its_input_for_the_variable_that_it_reaches) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1));
    ivyc_compiled *inner = ivyc_compile_fn(assign_then_read, v, 1, 1);
    ivyc_compiled *outer = ivyc_compile_fn(pass_on, inner, 1, 1);
    ASSERT_VALUES(call(outer, v), 20);
    ASSERT_VALUES(call(outer, v), 30);
    ASSERT_VALUES(call(inner, v), 40);
    ck_assert_int_eq(ivyc_compiled_traces(inner), 1);
    ivyc_tensor *other = ivyc_variable(VECTOR(7));
    ASSERT_VALUES(call(outer, other), 40);
    ASSERT_VALUES(other, 8);
    ivyc_compiled_free(inner);
    ivyc_compiled_free(outer);
    ivyc_free(other);
    ivyc_free(v);
}

struct fit {
    ivyc_tensor *weights[2], *x, *y;
};

static ivyc_tensor *fit_loss(ivyc_tensor *const *weights, void *user) {
    const struct fit *fit = user;
    ivyc_tensor *error = ivyc_sub(ivyc_linear(fit->x, weights[0], weights[1]), fit->y);
    return ivyc_reduce_mean(ivyc_square(error), IVYC_ALL_AXES, false);
}

static ivyc_status train_step(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct fit *fit = user;
    fit->x = in[0];
    fit->y = in[1];
    ivyc_tensor *grads[2];
    ivyc_status status = ivyc_execute_with_gradients(fit_loss, fit, fit->weights, 2, out, grads);
    if (status != IVYC_OK) return status;
    return ivyc_gradient_descent_update(fit->weights, grads, 2, ivyc_scalar(0.1));
}

BACKEND_TEST(a_training_step_learns_from_each_new_batch) {
    struct fit fit = {
        .weights = {ivyc_variable(F32(IVYC_INTS(1, 2), 0, 0)), ivyc_variable(VECTOR(0))}};
    ivyc_compiled *step = ivyc_compile_fn(train_step, &fit, 2, 1);
    for (int i = 0; i < 300; i++) {
        ivyc_tensor *x = random_tensor(IVYC_INTS(2, 2), -1, 1, IVYC_FLOAT32), *loss;
        ivyc_tensor *batch[] = {x, ivyc_linear(x, F32(IVYC_INTS(1, 2), 2, -3), VECTOR(0.5))};
        ASSERT_OK(ivyc_call(step, batch, &loss));
    }
    ASSERT_CLOSE(fit.weights[0], 1e-4, 2, -3);
    ASSERT_CLOSE(fit.weights[1], 1e-4, 0.5);
    ck_assert_int_eq(ivyc_compiled_traces(step), 1);
    ivyc_compiled_free(step);
    ivyc_free(fit.weights[0]);
    ivyc_free(fit.weights[1]);
}

/* Gives fn back if every answer was right. */
static void *call_often(void *fn) {
    bool right = true;
    ivyc_scope scope = ivyc_scope_begin();
    for (int i = 0; i < 500; i++) {
        ivyc_tensor *x = ivyc_full(IVYC_INTS(1 + i % 5), ivyc_scalar_int(i), IVYC_FLOAT32);
        right &= ivyc_item(ivyc_slice(call(fn, x), "-1")) == i * i;
    }
    ivyc_scope_end(scope);
    return right ? fn : NULL;
}

TEST(threads_share_a_compiled_function) {
    ivyc_compiled *fn = ivyc_compile_fn(square, NULL, 1, 1);
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, call_often, fn), 0);
    for (int i = 0; i < COUNT(threads); i++) {
        void *result;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_eq(result, fn);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 5);
    ivyc_compiled_free(fn);
}

static ivyc_status times_square_of_user(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                        void *user) {
    outputs[0] = ivyc_mul(ivyc_square(user), inputs[0]);
    return IVYC_OK;
}

static ivyc_tensor *call_on_one(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    ivyc_tensor *one = VECTOR(1), *result;
    return ivyc_call(user, &one, &result) == IVYC_OK ? result : NULL;
}

BACKEND_TEST(a_gradient_reaches_a_constant_scalar) {
    ivyc_tensor *k = ivyc_constant(ivyc_scalar(3)), *slope;
    ivyc_compiled *fn = ivyc_compile_fn(times_square_of_user, k, 1, 1);
    ASSERT_OK(ivyc_execute_with_gradients(call_on_one, fn, &k, 1, NULL, &slope));
    ASSERT_VALUES(slope, 6);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(an_eager_call_runs_the_callback_and_keeps_the_plans) {
    double factor = 2;
    ivyc_compiled *fn = ivyc_compile_fn(times_number, &factor, 1, 1);
    ASSERT_VALUES(call(fn, VECTOR(1)), 2);
    factor = 100;
    ivyc_compiled_set_eager(fn, true);
    ASSERT_VALUES(call(fn, VECTOR(3)), 300);
    ASSERT_VALUES(call(fn, VECTOR(3, 4)), 300, 400);
    ivyc_compiled_set_eager(fn, false);
    ASSERT_VALUES(call(fn, VECTOR(3)), 6);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ivyc_compiled_free(fn);
    ivyc_compiled_set_eager(NULL, true);
}

static ivyc_tensor *call_eagerly(ivyc_fn callback, void *user, ivyc_tensor *x) {
    ivyc_compiled *fn = ivyc_compile_fn(callback, user, 1, 1);
    ivyc_compiled_set_eager(fn, true);
    ivyc_tensor *y = call(fn, x);
    ivyc_compiled_free(fn);
    return y;
}

BACKEND_TEST(an_eager_call_gives_new_handles_to_present_values) {
    ivyc_tensor *x = VECTOR(3), *same = call_eagerly(reads, NULL, x);
    ck_assert_ptr_ne(same, x);
    ivyc_free(x);
    ASSERT_VALUES(same, 3);
    ivyc_tensor *v = ivyc_variable(VECTOR(1)), *first = call_eagerly(accumulates, v, same);
    ASSERT_VALUES(call_eagerly(accumulates, v, same), 7);
    ivyc_free(v);
    ASSERT_VALUES(first, 4);
}

static ivyc_status doubles_and_frees(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_add(in[0], in[0]);
    ivyc_free(in[0]);
    return IVYC_OK;
}

TEST(an_eager_callback_cannot_free_its_callers_input) {
    ivyc_tensor *x = VECTOR(3);
    ASSERT_VALUES(call_eagerly(doubles_and_frees, NULL, x), 6);
    ASSERT_VALUES(ivyc_add(x, VECTOR(1)), 4);
}

static ivyc_status exchanges(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = in[1];
    out[1] = ivyc_add(in[0], in[1]);
    return IVYC_OK;
}

/* Row 1 is eager. */
LOOP_TEST(outputs_replace_inputs_together_or_not_at_all, 2) {
    ivyc_compiled *fn = ivyc_compile_fn(exchanges, NULL, 2, 2);
    ivyc_compiled_set_eager(fn, row);
    ivyc_tensor *pair[] = {VECTOR(0, 0), VECTOR(1, 2)};
    for (int i = 0; i < 10; i++) ASSERT_OK(ivyc_call(fn, pair, pair));
    ASSERT_VALUES(pair[0], 55, 110);
    pair[1] = VECTOR(1, 2, 3);
    ASSERT_FAILS(ivyc_call(fn, pair, pair), IVYC_ERROR_SHAPE, "add: ");
    ASSERT_VALUES(pair[0], 55, 110);
    ivyc_compiled_free(fn);
}

static ivyc_status gives_nothing(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)in, (void)out, (void)user;
    return IVYC_OK;
}

TEST(an_eager_call_reports_as_a_traced_one_does) {
    ASSERT_NULL(call_eagerly(gives_up, NULL, VECTOR(1)), IVYC_ERROR_IO, "no more data");
    ASSERT_NULL(call_eagerly(gives_nothing, NULL, VECTOR(1)), IVYC_ERROR_ARGUMENT,
                "call: the callback left output 0 NULL");
}

static ivyc_tensor *eager_square(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return call_eagerly(square, NULL, xs[0]);
}

FUNCTION(squares_eagerly, eager_square(in, NULL))

BACKEND_TEST(an_eager_call_joins_a_gradient_or_a_trace) {
    ivyc_tensor *x = VECTOR(3), *slope;
    ASSERT_OK(ivyc_execute_with_gradients(eager_square, NULL, &x, 1, NULL, &slope));
    ASSERT_VALUES(slope, 6);
    ivyc_compiled *fn = ivyc_compile_fn(squares_eagerly, NULL, 1, 1);
    ASSERT_VALUES(call(fn, x), 9);
    ASSERT_VALUES(call(fn, VECTOR(4)), 16);
    ivyc_compiled_free(fn);
}
