/* Convolutions and their gradients through the stand-in cuDNN. */
#include "tests/standin/compare.h"

#include <glob.h>
#include <string.h>

SUITE_SWITCH("IVYC_STRICT=1");

typedef ivyc_tensor *convolve_fn(const ivyc_tensor *, const ivyc_tensor *,
                                 const ivyc_conv_options *);

struct layer {
    convolve_fn *convolve;
    ivyc_conv_options options;
};

static ivyc_tensor *sum_of_squares(ivyc_tensor *const *xs, void *user) {
    const struct layer *layer = user;
    ivyc_tensor *y = layer->convolve(xs[0], xs[1], &layer->options);
    return ivyc_reduce_sum(ivyc_mul(y, y), IVYC_ALL_AXES, false);
}

static ivyc_status value_and_gradients(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct layer *layer = user;
    out[0] = layer->convolve(in[0], in[1], &layer->options);
    return ivyc_execute_with_gradients(sum_of_squares, user, in, 2, NULL, out + 1);
}

/* Gives false if the lengths that it drew leave no output. */
static bool try_random_layer(int rank, bool transposed, ivyc_dtype dtype) {
    static convolve_fn *const functions[2][3] = {
        {ivyc_conv1d, ivyc_conv2d, ivyc_conv3d},
        {ivyc_conv1d_transpose, ivyc_conv2d_transpose, ivyc_conv3d_transpose}};
    int64_t x[5], filters[5], strides[3], dilations[3], pads[6], groups = random_between(1, 3);
    bool same = random_between(0, 2) == 0, channels_first = random_between(0, 1);
    for (int64_t axis = 0; axis < rank; axis++) {
        x[1 + channels_first + axis] = random_between(1, 7);
        filters[axis] = random_between(1, 3);
        strides[axis] = random_between(1, 3);
        dilations[axis] = random_between(0, 3) ? 1 : 2;
        pads[2 * axis] = random_between(0, 3);
        pads[2 * axis + 1] = random_between(0, 3);
    }
    x[0] = random_between(1, 2);
    filters[rank] = random_between(1, 3);
    filters[rank + 1] = groups * random_between(1, 2);
    x[channels_first ? 1 : rank + 1] = groups * filters[rank];
    struct layer layer = {
        functions[transposed][rank - 1],
        *IVYC_CONV(.strides = {strides, rank}, .dilations = {dilations, rank},
                   .pads = {pads, same ? 0 : 2 * rank}, .padding = same ? IVYC_SAME : IVYC_VALID,
                   .data_format = channels_first ? IVYC_CHANNELS_FIRST : IVYC_CHANNELS_LAST)};
    layer.options.groups = groups;
    ivyc_tensor *const *inputs = INPUTS(noise((ivyc_ints){x, rank + 2}, dtype),
                                        noise((ivyc_ints){filters, rank + 2}, dtype));
    if (!layer.convolve(inputs[0], inputs[1], &layer.options)) return false;
    assert_agrees_with_ref(value_and_gradients, &layer, inputs);
    return true;
}

LOOP_TEST(random_layers_agree_with_ref, 2) {
    enum { LAYERS = 300 };
    int tried = 0;
    for (int i = 0; i < LAYERS; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        tried += try_random_layer(1 + i % 3, i % 2, dtype_of_row(row));
        ivyc_scope_end(scope);
    }
    ck_assert_int_gt(tried, LAYERS / 2);
    ck_assert_int_gt(standin_calls("cudnnConvolutionForward"), tried / 2);
    ck_assert_int_gt(standin_calls("cudnnConvolutionBackwardData"), tried / 2);
    ck_assert_int_gt(standin_calls("cudnnConvolutionBackwardFilter"), tried / 4);
}

static ivyc_status convolve_views(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    ivyc_tensor *views[] = {ivyc_slice(in[0], "%s", (const char *)user),
                            ivyc_swapaxes(in[1], 0, 1)};
    struct layer layer = {ivyc_conv2d, *IVYC_CONV(.padding = IVYC_SAME)};
    return value_and_gradients(views, out, &layer);
}

TEST(views_agree_with_ref) {
    const char *const slices[] = {"1:", ":, ::-1, 1::2"};
    for (int i = 0; i < COUNT(slices); i++)
        assert_agrees_with_ref(convolve_views, slices[i],
                               INPUTS(noise(IVYC_INTS(3, 5, 7, 3), IVYC_FLOAT32),
                                      noise(IVYC_INTS(3, 1, 3, 2), IVYC_FLOAT32)));
}

TEST(an_algorithm_is_chosen_once_for_a_shape) {
    ivyc_tensor *x = on_standin(noise(IVYC_INTS(1, 6, 6, 2), IVYC_FLOAT32)),
                *filters = on_standin(noise(IVYC_INTS(3, 3, 2, 2), IVYC_FLOAT32));
    ASSERT_SAME_BITS(ivyc_conv2d(x, filters, NULL), ivyc_conv2d(x, filters, NULL));
    ck_assert_int_eq(standin_calls("cudnnConvolutionForward"), 2);
    ck_assert_int_eq(standin_calls("ForwardAlgorithm"), 1);
}

TEST(a_backward_pass_that_is_not_deterministic_is_not_used_and_is_counted) {
    struct layer layer = {ivyc_conv2d, *IVYC_CONV(.groups = 7)};
    ivyc_tensor *x = noise(IVYC_INTS(1, 3, 3, 7), IVYC_FLOAT32),
                *filters = noise(IVYC_INTS(2, 2, 1, 7), IVYC_FLOAT32), *out[3];
    assert_agrees_with_ref(value_and_gradients, &layer, INPUTS(x, filters));
    ck_assert_int_eq(standin_calls("cudnnConvolutionBackward"), 0);

    x = on_standin(x), filters = on_standin(filters);
    ASSERT_OK(ivyc_time_start(scratch_path("profile")));
    for (int call = 0; call < 3; call++)
        ASSERT_OK(value_and_gradients(INPUTS(x, filters), out, &layer));
    ASSERT_OK(ivyc_time_stop());
    glob_t logs;
    ck_assert_int_eq(
        glob(scratch_path("profile/runs/*/*/gradients/execute_with_gradients.txt"), 0, NULL, &logs),
        0);
    const char *log = read_text(logs.gl_pathv[0]);
    globfree(&logs);
    ck_assert_ptr_nonnull(strstr(log, "\nrefused.conv_input.calls: 3\n"));
    ck_assert_ptr_nonnull(strstr(log, "\nrefused.conv_filters.calls: 3\n"));
    ck_assert_ptr_null(strstr(log, "refused.conv."));
}

static ivyc_status both_softmaxes(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_mul(ivyc_softmax(in[0], -1), ivyc_scalar(1000));
    out[1] = ivyc_log_softmax(in[0], -1);
    return IVYC_OK;
}

LOOP_TEST(softmax_of_many_long_rows_goes_to_cudnn, 2) {
    ivyc_tensor *x = noise(IVYC_INTS(2, 128, 1100), dtype_of_row(row));
    x = ivyc_set_slice(x, ivyc_scalar(-INFINITY), "1, 7, 100:");
    assert_agrees_with_ref(both_softmaxes, NULL, INPUTS(x));
    ck_assert_int_eq(standin_calls("cudnnSoftmaxForward"), 2);
    x = noise(IVYC_INTS(256, 1111), dtype_of_row(row)); /* which is refused */
    assert_agrees_with_ref(both_softmaxes, NULL, INPUTS(x));
    ck_assert_int_eq(standin_calls("cudnnSoftmaxForward"), 4);
}

static ivyc_status strided_layer(ivyc_tensor *const *in, ivyc_tensor **out, void *is_3d) {
    out[0] = (*(bool *)is_3d ? ivyc_conv3d : ivyc_conv2d)(
        in[0], in[1], IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME));
    return out[0] ? IVYC_OK : ivyc_last_status();
}

static ivyc_status there_and_back(ivyc_tensor *const *in, ivyc_tensor **out, void *is_3d) {
    return ivyc_vjp(IVYC_FUNCTION(strided_layer, is_3d, 2, 1), in, &in[2], out, out + 1);
}

static ivyc_tensor *whole_noise(ivyc_ints shape, ivyc_dtype dtype) {
    return ivyc_cast(ivyc_round(ivyc_mul(noise(shape, IVYC_FLOAT32), ivyc_scalar(20))), dtype);
}

/* Sums of whole numbers are exact in float32, and are then rounded once. The stand-in refuses three
 * spatial axes in 16 bits, so those are widened. */
LOOP_TEST(sixteen_bit_floats_go_to_cudnn_as_they_are, 4) {
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT16 : IVYC_BFLOAT16;
    bool is_3d = row >= 2;
    ivyc_tensor *in[] = {
        whole_noise(is_3d ? IVYC_INTS(2, 3, 6, 5, 8) : IVYC_INTS(2, 6, 5, 8), dtype),
        whole_noise(is_3d ? IVYC_INTS(2, 3, 3, 8, 4) : IVYC_INTS(3, 3, 8, 4), dtype),
        whole_noise(is_3d ? IVYC_INTS(2, 2, 3, 3, 4) : IVYC_INTS(2, 3, 3, 4), dtype)};
    ivyc_tensor *wanted[3], *eager[3], *compiled[3];
    ASSERT_OK(there_and_back(in, wanted, &is_3d));
    for (int i = 0; i < 3; i++) in[i] = on_standin(in[i]);
    ASSERT_OK(there_and_back(in, eager, &is_3d));
    ck_assert_int_eq(standin_calls("cudnnConvolution"), 3);
    ck_assert_int_eq(standin_calls("ForwardAlgorithm") > 1, is_3d);
    ivyc_compiled *fn = ivyc_compile_fn(there_and_back, &is_3d, 3, 3);
    ASSERT_OK(ivyc_call(fn, in, compiled));
    for (int i = 0; i < 3; i++) {
        assert_matches(eager[i], wanted[i]);
        assert_matches(compiled[i], wanted[i]);
    }
    ivyc_compiled_free(fn);
}
