/* A callback that reads a value while it is traced fails the call, even if it ignores the error. */
#include "tests/support.h"

#include <stdio.h>
#include <string.h>

static ivyc_tensor *length(const ivyc_tensor *x) { return ivyc_norm(x, 2, IVYC_ALL_AXES, false); }

/* Each gives the length of x, or of a tensor that equals it, or a number below 1. */
static double by_item(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)outside;
    return ivyc_item(length(x));
}

static double by_copy(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)outside;
    double n = 0;
    return ivyc_to_host(length(x), &n, sizeof n, IVYC_FLOAT64) == IVYC_OK ? n : 0;
}

static double after_clearing(ivyc_tensor *x, ivyc_tensor *outside) {
    double n = by_item(x, outside);
    ivyc_clear_error();
    return n;
}

static double of_an_outside_tensor(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)x;
    float values[2] = {0, 0};
    ivyc_status status = ivyc_to_host(outside, values, sizeof values, IVYC_FLOAT32);
    return status == IVYC_OK ? hypotf(values[0], values[1]) : 0;
}

static double of_a_refused_result(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)x;
    return ivyc_item(length(outside));
}

static double by_counting(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)outside;
    return 25 * (double)ivyc_dim(ivyc_indices_where(x), 0);
}

static double by_the_random_state(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)x, (void)outside;
    ivyc_random_state state;
    return ivyc_get_random_state(&state) == IVYC_OK ? 50 : 0;
}

static ivyc_batches *batches;

static double by_the_next_batch(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)x, (void)outside;
    ivyc_tensor *batch;
    return ivyc_next_batch(batches, &batch) ? 50 : 0;
}

static ivyc_tensor *reading_loss(ivyc_tensor *const *xs, void *n) {
    *(double *)n = ivyc_item(length(xs[0]));
    return length(xs[0]);
}

static double inside_a_gradient(ivyc_tensor *x, ivyc_tensor *outside) {
    (void)outside;
    double n = 0;
    ivyc_tensor *slope;
    return ivyc_execute_with_gradients(reading_loss, &n, &x, 1, NULL, &slope) == IVYC_OK ? n : 0;
}

static const struct {
    double (*read)(ivyc_tensor *x, ivyc_tensor *outside);
    const char *advice;
} reads[] = {{by_item, "item: a traced value cannot be read"},
             {by_copy, "choose with ivyc_where"},
             {after_clearing, "choose with ivyc_where"},
             {of_an_outside_tensor, "mark it with ivyc_constant"},
             {of_a_refused_result, "pass it as an input"},
             {by_counting, "mask with ivyc_where"},
             {by_the_random_state, "differs at each call"},
             {by_the_next_batch, "take each outside"},
             {inside_a_gradient, "choose with ivyc_where"}};

struct reader {
    int row;
    ivyc_tensor *outside, *calls;
};

static ivyc_status shorten(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct reader *reader = user;
    ivyc_status status = ivyc_assign(reader->calls, ivyc_add(reader->calls, ivyc_scalar(1)));
    double n = reads[reader->row].read(in[0], reader->outside);
    out[0] = n > 1 ? ivyc_div(in[0], ivyc_scalar(n)) : in[0];
    return status;
}

BACKEND_LOOP_TEST(a_read_fails_the_call_and_leaves_no_plan, COUNT(reads)) {
    ivyc_tensor *x = VECTOR(30, 40), *y = x;
    struct reader reader = {row, VECTOR(30, 40), ivyc_variable(VECTOR(0))};
    batches = ivyc_batches_from_tensors(&x, 1, 2, NULL);
    ivyc_compiled *fn = ivyc_compile_fn(shorten, &reader, 1, 1);
    for (int call = 1; call <= 2; call++) {
        ASSERT_FAILS(ivyc_call(fn, &x, &y), IVYC_ERROR_ARGUMENT, reads[row].advice);
        ck_assert_ptr_null(y);
        ck_assert_int_eq(ivyc_compiled_traces(fn), call);
        ck_assert_int_eq(ivyc_compiled_kernels(fn), -1);
        ASSERT_VALUES(reader.calls, 0);
    }
    ivyc_compiled_set_eager(fn, true);
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_CLOSE(y, 1e-6, 0.6, 0.8);
    ivyc_compiled_free(fn);
    ivyc_free(reader.calls);
    ivyc_batches_free(batches);
}

static ivyc_status print_and_double(ivyc_tensor *const *in, ivyc_tensor **out, void *stream) {
    ck_assert_int_eq(ivyc_fprint(stream, in[0]), IVYC_ERROR_ARGUMENT);
    out[0] = ivyc_mul(in[0], ivyc_scalar(ivyc_item(ivyc_scalar(2))));
    return IVYC_OK;
}

BACKEND_TEST(a_failed_print_and_a_read_of_a_constant_are_harmless) {
    ivyc_tensor *x = VECTOR(30, 40), *y;
    ivyc_compiled *fn = ivyc_compile_fn(print_and_double, stdout, 1, 1);
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_VALUES(y, 60, 80);
    ivyc_compiled_free(fn);
}

static ivyc_tensor *reciprocal(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_div(ivyc_scalar(1), xs[0]);
}

static ivyc_status scale_by_a_slope(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *two = ivyc_scalar(2), *slope;
    ivyc_status status = ivyc_execute_with_gradients(reciprocal, user, &two, 1, NULL, &slope);
    out[0] = ivyc_mul(in[0], ivyc_scalar(ivyc_item(slope)));
    return status;
}

BACKEND_TEST(arithmetic_on_the_callbacks_own_scalars_stays_readable) {
    ivyc_tensor *x = VECTOR(4, 8), *y;
    ivyc_compiled *fn = ivyc_compile_fn(scale_by_a_slope, NULL, 1, 1);
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_VALUES(y, -1, -2);
    ivyc_compiled_free(fn);
}
