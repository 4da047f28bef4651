/* Compiled functions as the stand-in driver's graphs. */
#include "tests/standin/compare.h"

SUITE_SWITCH("IVYC_STRICT=1");

enum { CALLS = 12 };

static ivyc_status layers(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *y =
        ivyc_conv2d(in[0], in[1], IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME));
    y = ivyc_matmul(ivyc_reshape(ivyc_tanh(y), IVYC_INTS(12, 12)), in[2]);
    out[0] = user ? ivyc_det(y) : ivyc_relu(y);
    return out[0] ? IVYC_OK : ivyc_last_status();
}

static void call_with_new_values(ivyc_compiled *fn, void *user) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *in[] = {noise(IVYC_INTS(3, 8, 8, 2), IVYC_FLOAT32),
                         noise(IVYC_INTS(3, 3, 2, 3), IVYC_FLOAT32),
                         ivyc_mul(noise(IVYC_INTS(12, 12), IVYC_FLOAT32), ivyc_scalar(0.5))};
    ivyc_tensor *expected, *found;
    ASSERT_OK(layers(in, &expected, user));
    for (int i = 0; i < COUNT(in); i++) in[i] = on_standin(in[i]);
    ASSERT_OK(ivyc_call(fn, in, &found));
    assert_matches(found, expected);
    ivyc_scope_end(scope);
}

TEST(a_graph_replays_with_new_values) {
    ivyc_compiled *fn = ivyc_compile_fn(layers, NULL, 3, 1);
    for (int i = 0; i < CALLS; i++) call_with_new_values(fn, NULL);
    ck_assert_int_ge(standin_calls("cuGraphLaunch"), CALLS / 2);
    ck_assert_int_lt(standin_calls("gemm"), CALLS);
    ck_assert_int_lt(standin_calls("cudnnConvolutionForward"), CALLS);
    ivyc_compiled_free(fn);
    ck_assert_int_eq(standin_calls("cuGraphExecDestroy"), standin_calls("cuGraphInstantiate"));
}

TEST(a_graph_does_not_outlive_its_memory) {
    ivyc_compiled *fn = ivyc_compile_fn(layers, NULL, 3, 1);
    for (int64_t round = 1; round <= 4; round++) {
        long launches = standin_calls("cuGraphLaunch");
        for (int i = 0; i < CALLS; i++) call_with_new_values(fn, NULL);
        ck_assert_int_gt(standin_calls("cuGraphLaunch"), launches);
        if (round % 2) ivyc_pool_trim();
        /* Larger work replaces the scratch memory. */
        ivyc_tensor *x = on_standin(noise(IVYC_INTS(round, 40, 40, 2), IVYC_FLOAT32));
        ck_assert(
            ivyc_conv2d(x, ivyc_slice(x, "0, :2, :2, :, None"), IVYC_CONV(.padding = IVYC_SAME)));
    }
    ivyc_compiled_free(fn);
}

TEST(a_function_may_be_freed_while_its_work_is_queued) {
    ASSERT_OK(ivyc_set_backend("cuda"));
    ivyc_tensor *in[] = {ivyc_zeros(IVYC_INTS(3, 8, 8, 2), IVYC_FLOAT32),
                         ivyc_ones(IVYC_INTS(3, 3, 2, 3), IVYC_FLOAT32),
                         ivyc_ones(IVYC_INTS(12, 12), IVYC_FLOAT32)};
    ivyc_compiled *fn = ivyc_compile_fn(layers, NULL, 3, 1);
    ivyc_tensor *found = NULL;
    for (int i = 0; i < CALLS; i++) {
        ivyc_free(found);
        ASSERT_OK(ivyc_call(fn, in, &found));
    }
    ASSERT_CALLED("cuGraphLaunch");
    ivyc_compiled_free(fn);
    ivyc_pool_trim();
    ASSERT_VALUES(ivyc_slice(found, "-1, -1"), 0);
}

TEST(cusolver_is_kept_out_of_graphs) {
    bool with_det = true;
    ivyc_compiled *fn = ivyc_compile_fn(layers, &with_det, 3, 1);
    for (int i = 0; i < CALLS; i++) call_with_new_values(fn, &with_det);
    ASSERT_CALLED("getrf");
    ck_assert_int_eq(standin_calls("cuStreamBeginCapture"), 0);
    ivyc_compiled_free(fn);
}

static ivyc_status loss_of_products(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    ivyc_tensor *x = in[0];
    for (int i = 0; i < 3; i++) x = ivyc_neg(ivyc_matmul(x, in[0]));
    out[0] = ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
    return IVYC_OK;
}

TEST(a_loop_that_keeps_its_batches_and_losses_still_replays) {
    enum { STEPS = 20 };
    ASSERT_OK(ivyc_set_backend("cuda"));
    ivyc_tensor *batches[STEPS], *losses[STEPS];
    for (int i = 0; i < STEPS; i++)
        batches[i] = ivyc_full(IVYC_INTS(8, 8), ivyc_scalar(i), IVYC_FLOAT64);
    ivyc_compiled *fn = ivyc_compile_fn(loss_of_products, NULL, 1, 1);
    for (int i = 0; i < STEPS; i++) ASSERT_OK(ivyc_call(fn, &batches[i], &losses[i]));
    for (int i = 0; i < STEPS; i++) ASSERT_VALUES(losses[i], -pow(8, 5) * pow(i, 4));
    ck_assert(SANITIZED || standin_calls("cuGraphLaunch") >= STEPS - 3);
    ivyc_compiled_free(fn);
}
