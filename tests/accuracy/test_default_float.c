#include "tests/accuracy/ways.h"

#include <pthread.h>

FORMULA(chosen_rate, ivyc_mul(ivyc_where(ivyc_greater(in[0], ivyc_scalar(0)), ivyc_scalar(0.1),
                                         ivyc_scalar(0.2)),
                              in[0]))

EVERY_WAY_TEST(scalars_keep_their_digits_on_request) {
    ivyc_tensor *x = F64(IVYC_INTS(2), 8, -8);
    struct outcome found = run_formula(row, chosen_rate, NULL, ivyc_scalar(1), &x, 1);
    ASSERT_OUTCOME(found, 0, 8 * (double)0.1F, -8 * (double)0.2F);
    ASSERT_OK(ivyc_set_default_float(IVYC_FLOAT64));
    found = run_formula(row, chosen_rate, NULL, ivyc_scalar(1), &x, 1);
    ASSERT_OUTCOME(found, 0, 0.8, -1.6);
    ASSERT_VALUES(found.grads[0], 0.1, 0.2);
}

BACKEND_LOOP_TEST(every_real_result_of_integers_takes_the_default, 2) {
    ivyc_dtype real = row ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ASSERT_OK(ivyc_set_default_float(real));
    ivyc_tensor *n = TENSOR(IVYC_INT32, IVYC_INTS(1, 1), 1);
    ivyc_tensor *results[] = {ivyc_div(n, n),
                              ivyc_mul(n, ivyc_scalar(0.1)),
                              ivyc_exp(n),
                              ivyc_reduce_mean(n, IVYC_ALL_AXES, false),
                              ivyc_reduce_std(n, IVYC_ALL_AXES, false, 0),
                              ivyc_softmax(n, -1),
                              ivyc_inv(n),
                              ivyc_one_hot(n, 2),
                              ivyc_reshape(ivyc_scalar(0.1), IVYC_INTS(1))};
    for (int i = 0; i < COUNT(results); i++) ASSERT_DTYPE(results[i], real);
    ASSERT_VALUES(results[7], 0, 1);
    ASSERT_DTYPE(ivyc_mul(VECTOR(1), ivyc_scalar(0.1)), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_mul(F32(IVYC_RANK0, 1), ivyc_scalar(0.1)), IVYC_FLOAT32);
}

static ivyc_status rate(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = chosen_rate(in, user);
    return IVYC_OK;
}

BACKEND_TEST(each_default_has_a_plan_of_its_own) {
    ivyc_compiled *fn = ivyc_compile_fn(rate, NULL, 1, 1);
    ivyc_tensor *x = F64(IVYC_INTS(1), 8), *y;
    for (int call = 0; call < 4; call++) {
        ASSERT_OK(ivyc_set_default_float(call % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32));
        ASSERT_OK(ivyc_call(fn, &x, &y));
        ASSERT_VALUES(y, call % 2 ? 0.8 : 8 * (double)0.1F);
    }
    ck_assert_int_eq(ivyc_compiled_traces(fn), 2);
    ivyc_compiled_free(fn);
}

static void *read_default(void *dtype) {
    *(ivyc_dtype *)dtype = ivyc_get_default_float();
    return NULL;
}

TEST(the_default_belongs_to_one_thread_and_survives_a_refusal) {
    ASSERT_OK(ivyc_set_default_float(IVYC_FLOAT64));
    ASSERT_FAILS(ivyc_set_default_float(IVYC_FLOAT16), IVYC_ERROR_DTYPE,
                 "cannot be float16; it must be float32 or float64");
    ck_assert_int_ne(ivyc_set_default_float((ivyc_dtype)0), IVYC_OK);
    ck_assert_int_eq(ivyc_get_default_float(), IVYC_FLOAT64);
    pthread_t thread;
    ivyc_dtype found = IVYC_BOOL;
    ck_assert_int_eq(pthread_create(&thread, NULL, read_default, &found), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_int_eq(found, IVYC_FLOAT32);
}
