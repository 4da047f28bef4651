/* Networks from both of PyTorch's exporters, against PyTorch's own results. */
#include "tests/support.h"

#include <ivyc/onnx.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#ifndef FIXTURE_FOLDER
#define FIXTURE_FOLDER "tests/onnx/fixtures"
#endif

static const char *const networks[] = {"encoder-old", "encoder-new", "vision-old",
                                       "vision-new",  "policy-old",  "recurrent-old",
                                       "control-old", "scaled-old",  "scaled-new"};

static ivyc_onnx *load(const char *name) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.onnx", FIXTURE_FOLDER, name);
    ivyc_onnx *model = ivyc_onnx_load(path);
    ASSERT_FINE(model ? NULL : ivyc_last_error());
    return model;
}

static ivyc_tensor *stored(const char *network, const char *name) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%.*s.safetensors", FIXTURE_FOLDER,
                   (int)strcspn(network, "-"), network);
    ivyc_archive *archive = ivyc_open_archive(path);
    ivyc_tensor *x = ivyc_archive_load(archive, name);
    ivyc_archive_close(archive);
    return x;
}

static void assert_near(const ivyc_tensor *x, const ivyc_tensor *expected) {
    double *values = values_of(expected);
    ASSERT_SHAPE(x, ivyc_shape(expected));
    ASSERT_ARRAY(x, 2e-5, values, ivyc_size(expected));
    free(values);
}

static ivyc_tensor *sum_of_squares(const ivyc_tensor *x) {
    return ivyc_reduce_sum(ivyc_square(x), IVYC_ALL_AXES, false);
}

/* Outputs: the model's, and the gradient of the sum of its squares. */
static ivyc_status with_gradient(ivyc_tensor *const *x, ivyc_tensor **out, void *model) {
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_status status = f.fn(x, &out[0], f.user);
    ivyc_tensor *seed = ivyc_add(out[0], out[0]);
    return status == IVYC_OK ? ivyc_vjp(f, x, &seed, NULL, &out[1]) : status;
}

BACKEND_LOOP_TEST(values_and_gradients_match_pytorch, COUNT(networks)) {
    ivyc_onnx *model = load(networks[row]);
    ivyc_tensor *x = stored(networks[row], "x"), *out[2] = {NULL};
    ivyc_compiled *fn = ivyc_compile_fn(with_gradient, model, 1, 2);
    for (int compiled = 0; compiled < (is_on_gpu() ? 1 : 2); compiled++) {
        ASSERT_OK(compiled ? ivyc_call(fn, &x, out) : with_gradient(&x, out, model));
        assert_near(out[0], stored(networks[row], "y"));
        assert_near(out[1], stored(networks[row], "gradient"));
    }
    ivyc_compiled_free(fn);
    ivyc_onnx_free(model);
}

LOOP_TEST(a_model_can_be_batched, COUNT(networks)) {
    ivyc_onnx *model = load(networks[row]);
    ivyc_tensor *x = stored(networks[row], "x"), *y;
    ivyc_tensor *batch = ivyc_stack((ivyc_tensor *[]){ivyc_neg(x), x}, 2, 0);
    ASSERT_OK(ivyc_vmap(ivyc_onnx_function(model), &batch, IVYC_INTS(0), &y));
    assert_near(ivyc_slice(y, "1"), stored(networks[row], "y"));
    ivyc_onnx_free(model);
}

static ivyc_tensor *policy_loss(ivyc_tensor *const *weights, void *model) {
    (void)weights;
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_tensor *x = stored("policy", "x"), *y;
    return f.fn(&x, &y, f.user) == IVYC_OK ? sum_of_squares(y) : NULL;
}

/* The loss's gradient by the last bias is twice the output. */
TEST(initialisers_are_parameters) {
    ivyc_onnx *model = load("policy-old");
    ivyc_params *params = ivyc_onnx_params(model);
    ck_assert_int_eq(ivyc_params_count(params), 4);
    ivyc_tensor *bias = ivyc_params_get(params, "2.bias"),
                *expected = ivyc_sub(bias, ivyc_slice(stored("policy", "y"), "0"));
    ivyc_optimiser *optimiser = ivyc_sgd(params, 0.5, NULL);
    ASSERT_OK(ivyc_minimise(optimiser, policy_loss, model, NULL));
    assert_near(bias, expected);
    ivyc_optimiser_free(optimiser);
    ivyc_onnx_free(model);
}

TEST(wrong_arguments_are_named) {
    ivyc_onnx *model = load("encoder-old");
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_tensor *x = counting(IVYC_INTS(1, 2, 9), IVYC_FLOAT32), *y;
    ASSERT_FAILS(f.fn(&x, &y, f.user), IVYC_ERROR_SHAPE,
                 "input 'x' is float32 [1, 2, 9]; the model takes float32 [n0, n1, 8]");
    x = counting(IVYC_INTS(1, 2, 8), IVYC_FLOAT64);
    ASSERT_FAILS(f.fn(&x, &y, f.user), IVYC_ERROR_DTYPE, "is float64");
    ck_assert_str_eq(ivyc_onnx_output_name(model, 0), "y");
    ASSERT_NULL(ivyc_onnx_input_name(model, 1), IVYC_ERROR_INDEX, "out of range for 1 inputs");
    ivyc_onnx_free(model);
    ASSERT_NULL(model = ivyc_onnx_load("absent.onnx"), IVYC_ERROR_IO, "absent.onnx");
    f = ivyc_onnx_function(model);
    ck_assert_int_eq(f.fn(&x, &y, f.user), IVYC_ERROR_IO);
}

TEST(frozen_parameters_keep_their_values) {
    ivyc_onnx *model = load("policy-old");
    ASSERT_FAILS(ivyc_onnx_freeze(model, "7.*"), IVYC_ERROR_ARGUMENT,
                 "no parameter's name matches '7.*'");
    ck_assert_int_eq(ivyc_params_count(ivyc_onnx_params(model)), 4);
    ASSERT_OK(ivyc_onnx_freeze(model, "0.*"));
    ASSERT_OK(ivyc_onnx_freeze(model, "*.weight"));
    ck_assert_int_eq(ivyc_params_count(ivyc_onnx_params(model)), 1);
    /* This step takes the whole output off the last bias. */
    ivyc_optimiser *optimiser = ivyc_sgd(ivyc_onnx_params(model), 0.5, NULL);
    ASSERT_OK(ivyc_minimise(optimiser, policy_loss, model, NULL));
    ASSERT_CLOSE(policy_loss(NULL, model), 1e-12, 0);
    ivyc_optimiser_free(optimiser);
    ivyc_onnx_free(model);
}

LOOP_TEST(masks_and_literals_are_not_parameters, 2) {
    ivyc_onnx *model = load(row ? "scaled-new" : "scaled-old");
    ck_assert_int_eq(ivyc_params_count(ivyc_onnx_params(model)), 1);
    ck_assert_str_eq(ivyc_params_name(ivyc_onnx_params(model), 0), "temperature");
    ivyc_onnx_free(model);
}

BACKEND_TEST(a_policy_may_draw_its_action) {
    ivyc_onnx *model = load("sampler");
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_tensor *logits = F32(IVYC_INTS(1, 3), log(3), -INFINITY, 0), *actions;
    ASSERT_OK(f.fn(&logits, &actions, f.user));
    ASSERT_DTYPE(actions, IVYC_INT32);
    ASSERT_CLOSE(ivyc_reduce_mean(ivyc_one_hot(actions, 3), IVYC_INTS(0, 1), false), 0.05, 0.75, 0,
                 0.25);
    ivyc_onnx_free(model);
}

TEST(a_range_keeps_all_64_bits) {
    ivyc_onnx *model = load("range");
    ivyc_function f = ivyc_onnx_function(model);
    ivyc_tensor *y;
    ASSERT_OK(f.fn(NULL, &y, f.user));
    ASSERT_VALUES(ivyc_sub(y, ivyc_scalar_int(INT64_C(1) << 60)), 0, 1, 2);
    ivyc_onnx_free(model);
}
