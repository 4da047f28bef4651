/* A case or two of each family of functions, worked by hand. */
#include "tests/support.h"

#define INDICES(shape, ...) TENSOR(IVYC_INT64, shape, __VA_ARGS__)

BACKEND_TEST(creation) {
    ASSERT_VALUES(ivyc_full(IVYC_INTS(2, 2), VECTOR(1.5, 2.5), IVYC_INT32), 1, 2, 1, 2);
    ASSERT_VALUES(ivyc_arange(5, 0, -2, IVYC_INT64), 5, 3, 1);
    ASSERT_VALUES(ivyc_arange(0.5, 3, 0.75, IVYC_FLOAT32), 0.5, 1.25, 2, 2.75);
    ASSERT_SHAPE(ivyc_arange(1, 1, 1, IVYC_FLOAT32), IVYC_INTS(0));
    ASSERT_VALUES(ivyc_linspace(VECTOR(0, 10), ivyc_scalar(2), 3, -1, IVYC_FLOAT32), 0, 1, 2, 10, 6,
                  2);
    ASSERT_VALUES(ivyc_identity(2, IVYC_INTS(2), IVYC_FLOAT64), 1, 0, 0, 1, 1, 0, 0, 1);
    ASSERT_SAME_BITS(ivyc_one_hot(INDICES(IVYC_INTS(2), 1, -1), 3),
                     F32(IVYC_INTS(2, 3), 0, 1, 0, 0, 0, 1));
}

BACKEND_TEST(views) {
    ivyc_tensor *x = counting(IVYC_INTS(2, 3), IVYC_INT32), *columns[3];
    ASSERT_VALUES(ivyc_transpose(x, IVYC_ALL_AXES), 0, 3, 1, 4, 2, 5);
    ASSERT_VALUES(ivyc_flip(x, IVYC_INTS(-1)), 2, 1, 0, 5, 4, 3);
    ASSERT_SHAPE(ivyc_expand_dims(x, -2), IVYC_INTS(2, 1, 3));
    ASSERT_SHAPE(ivyc_squeeze(ivyc_slice(x, "None, :1"), IVYC_ALL_AXES), IVYC_INTS(3));
    ASSERT_SHAPE(ivyc_slice(x, "None, ..., %d:, None", 1), IVYC_INTS(1, 2, 2, 1));
    ASSERT_VALUES(ivyc_slice(x, "-1, ::-9223372036854775807"), 5);
    ASSERT_OK(ivyc_unstack(x, 1, columns, 3));
    ASSERT_VALUES(columns[2], 2, 5);
    ASSERT_SAME_BITS(ivyc_stack(columns, 3, -1), x);
}

BACKEND_TEST(joining_and_padding) {
    ivyc_tensor *pieces[] = {F32(IVYC_INTS(2, 1), 8, 9), ivyc_ones(IVYC_INTS(2, 0), IVYC_BOOL),
                             counting(IVYC_INTS(2, 2), IVYC_INT32)};
    ASSERT_SAME_BITS(ivyc_concatenate(pieces, 3, 1), F32(IVYC_INTS(2, 3), 8, 0, 1, 9, 2, 3));
    ASSERT_VALUES(ivyc_zero_pad(pieces[0], IVYC_INTS(1, 0, 0, 1)), 0, 0, 8, 0, 9, 0);
    ASSERT_VALUES(ivyc_constant_pad(VECTOR(1), IVYC_INTS(2, 1), ivyc_scalar(7)), 7, 7, 1, 7);
}

BACKEND_TEST(arithmetic) {
    for (ivyc_dtype dtype = IVYC_INT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *a = VECTOR_OF(dtype, 7, -7, 7, -7), *b = VECTOR_OF(dtype, 2, 2, -2, -2);
        ASSERT_VALUES(ivyc_sub(a, b), 5, -9, 9, -5);
        ASSERT_VALUES(ivyc_div(a, b), 3.5, -3.5, -3.5, 3.5);
        ASSERT_VALUES(ivyc_floor_div(a, b), 3, -4, -4, 3);
        ASSERT_VALUES(ivyc_floormod(a, b), 1, 1, -1, -1);
        ASSERT_VALUES(ivyc_pow(b, ivyc_scalar_int(3)), 8, 8, -8, -8);
        ASSERT_VALUES(ivyc_sign(a), 1, -1, 1, -1);
    }
    ivyc_tensor *halves = VECTOR(0.5, 1.5, -2.5);
    ASSERT_VALUES(ivyc_round(halves), 0, 2, -2);
    ASSERT_VALUES(ivyc_floor(halves), 0, 1, -3);
    ASSERT_VALUES(ivyc_ceil(halves), 1, 2, -2);
}

BACKEND_TEST(logic_and_nan) {
    ivyc_tensor *a = VECTOR(0, 2, NAN, 1, INFINITY), *b = VECTOR(1, 2, 1, NAN, 0);
    ASSERT_VALUES(ivyc_minimum(a, b), 0, 2, NAN, NAN, 0);
    ASSERT_VALUES(ivyc_maximum(a, b), 1, 2, NAN, NAN, INFINITY);
    ASSERT_VALUES(ivyc_clip(a, ivyc_scalar(1), ivyc_scalar(3)), 1, 2, NAN, 1, 3);
    ASSERT_VALUES(ivyc_less_equal(a, b), 1, 1, 0, 0, 0);
    ASSERT_VALUES(ivyc_greater(a, b), 0, 0, 0, 0, 1);
    ASSERT_VALUES(ivyc_not_equal(a, b), 1, 0, 1, 1, 1);
    ASSERT_VALUES(ivyc_logical_and(a, b), 0, 1, 1, 1, 0);
    ASSERT_VALUES(ivyc_isfinite(a), 1, 1, 0, 1, 0);
    ASSERT_VALUES(ivyc_where(ivyc_isnan(a), ivyc_scalar(-1), b), 1, 2, -1, NAN, 0);
    ASSERT_VALUES(ivyc_allclose(VECTOR(100, INFINITY), VECTOR(101, INFINITY), 0.01, 0), 1);
    ASSERT_VALUES(ivyc_allclose(a, a, 1, 1), 0);
}

BACKEND_TEST(folds) {
    ivyc_tensor *x = F32(IVYC_INTS(2, 3), 1, 2, 6, 0, 4, 8);
    ASSERT_VALUES(ivyc_reduce_mean(x, IVYC_INTS(1), false), 3, 4);
    ASSERT_VALUES(ivyc_reduce_var(x, IVYC_INTS(1), false, 1), 7, 16);
    ASSERT_VALUES(ivyc_reduce_std(x, IVYC_INTS(0), false, 0), 0.5, 1, 1);
    ASSERT_VALUES(ivyc_reduce_all(x, IVYC_INTS(1), false), 1, 0);
    ASSERT_VALUES(ivyc_cumsum(x, 0), 1, 2, 6, 1, 6, 14);
    ASSERT_VALUES(ivyc_cumprod(x, -1), 1, 2, 12, 0, 0, 0);
    ivyc_tensor *empty = ivyc_slice(x, ":, :0");
    ASSERT_VALUES(ivyc_reduce_prod(empty, IVYC_INTS(1), false), 1, 1);
    ASSERT_VALUES(ivyc_reduce_mean(empty, IVYC_ALL_AXES, false), NAN);
    ASSERT_VALUES(ivyc_reduce_any(empty, IVYC_ALL_AXES, false), 0);
}

BACKEND_TEST(gather_and_scatter) {
    ivyc_tensor *x = counting(IVYC_INTS(3, 2), IVYC_FLOAT32);
    ASSERT_VALUES(ivyc_gather_nd(x, INDICES(IVYC_INTS(2, 1), -1, 0)), 4, 5, 0, 1);
    ASSERT_VALUES(ivyc_gather_nd(x, INDICES(IVYC_INTS(2, 2), 1, 1, 2, 0)), 3, 4);
    ivyc_tensor *places = INDICES(IVYC_INTS(3, 1), 1, 1, 0);
    ASSERT_VALUES(ivyc_scatter_nd(places, VECTOR(5, 7, 2), IVYC_INTS(3), IVYC_MIN), 2, 5, 0);
    ASSERT_VALUES(ivyc_scatter_nd(places, VECTOR(-5, -7, -2), IVYC_INTS(3), IVYC_MAX), -2, -5, 0);
}

BACKEND_TEST(products) {
    ivyc_tensor *weight = F32(IVYC_INTS(2, 3), 1, 0, -1, 2, 2, 2), *x = VECTOR(1, 2, 3);
    ASSERT_SAME_BITS(ivyc_linear(x, weight, VECTOR(10, 20)), VECTOR(8, 32));
    ASSERT_SAME_BITS(ivyc_matmul(weight, x), VECTOR(-2, 12));
    ASSERT_SAME_BITS(ivyc_matmul(VECTOR(1, 2), weight), VECTOR(5, 4, 3));
    ASSERT_VALUES(ivyc_vector_to_skew_symmetric_matrix(x), 0, -3, 2, 3, 0, -1, -2, 1, 0);
}

BACKEND_TEST(resampling) {
    ivyc_tensor *image = F32(IVYC_INTS(1, 2, 2, 1), 0, 10, 100, 110);
    ivyc_tensor *warp = F32(IVYC_INTS(1, 4, 2), 1, 0, 0.5, 0.25, -9, 9, 1e30, 0.5);
    ASSERT_SAME_BITS(ivyc_bilinear_resample(image, warp), F32(IVYC_INTS(1, 4, 1), 10, 30, 100, 60));
}

BACKEND_TEST(convolutions) {
    ivyc_tensor *x = F32(IVYC_INTS(1, 4, 1), 1, 2, 3, 4), *taps = F32(IVYC_INTS(2, 1, 1), 1, 10);
    ASSERT_VALUES(ivyc_conv1d(x, taps, NULL), 21, 32, 43);
    ASSERT_VALUES(ivyc_conv1d(x, taps, IVYC_CONV(.padding = IVYC_SAME)), 21, 32, 43, 4);
    ASSERT_VALUES(ivyc_conv1d(x, taps, IVYC_CONV(.dilations = IVYC_INTS(2))), 31, 42);
    ASSERT_VALUES(ivyc_conv1d(x, taps, IVYC_CONV(.strides = IVYC_INTS(2), .pads = IVYC_INTS(1))),
                  10, 32, 4);
    ASSERT_VALUES(ivyc_conv1d(ivyc_reshape(x, IVYC_INTS(1, 2, 2)), F32(IVYC_INTS(1, 1, 2), 1, 10),
                              IVYC_CONV(.groups = 2, .data_format = IVYC_CHANNELS_FIRST)),
                  1, 2, 30, 40);
    ASSERT_SAME_BITS(ivyc_conv3d_transpose(F32(IVYC_INTS(1, 2, 1, 1, 1), 1, 2),
                                           F32(IVYC_INTS(2, 1, 2, 1, 1), 1, 10, 100, 1000), NULL),
                     F32(IVYC_INTS(1, 3, 1, 2, 1), 1, 10, 102, 1020, 200, 2000));
}

BACKEND_LOOP_TEST(padding_is_zeros_even_beside_an_infinity, 2) {
    ivyc_tensor *filters =
        ivyc_broadcast_to(F32(IVYC_INTS(3, 1, 1), INFINITY, 1, 1), IVYC_INTS(3, 1, row + 1));
    ivyc_tensor *y = ivyc_conv1d(ivyc_ones(IVYC_INTS(1, 2, 1), IVYC_FLOAT32), filters,
                                 IVYC_CONV(.padding = IVYC_SAME));
    ASSERT_VALUES(ivyc_slice(y, "..., 0"), NAN, INFINITY);
}

BACKEND_TEST(scalars_join_tensors) {
    ivyc_tensor *c = VECTOR(1, 2), *zero = ivyc_scalar_int(0), *half = ivyc_scalar(0.5);
    ivyc_tensor *rows = ivyc_stack(IVYC_TENSORS(zero, c, half), -1);
    ASSERT_DTYPE(rows, IVYC_FLOAT32);
    ASSERT_VALUES(rows, 0, 1, 0.5, 0, 2, 0.5);
    ASSERT_VALUES(ivyc_concatenate(IVYC_TENSORS(half, rows), 0), 0.5, 0.5, 0.5, 0, 1, 0.5, 0, 2,
                  0.5);
    ASSERT_VALUES(ivyc_concatenate(IVYC_TENSORS(VECTOR_OF(IVYC_INT32, 3), half), -1), 3, 0.5);
    ASSERT_VALUES(ivyc_concatenate(IVYC_TENSORS(zero, half), 0), 0, 0.5);
}

BACKEND_TEST(a_logsumexp_and_an_rms_norm_stay_in_range) {
    ivyc_tensor *x = F32(IVYC_INTS(4, 2), -INFINITY, -INFINITY, INFINITY, 0, NAN, 0, -1e30, -1e30);
    ASSERT_CLOSE(ivyc_logsumexp(x, IVYC_INTS(1), false), 1e-6, -INFINITY, INFINITY, NAN, -1e30);
    x = F32(IVYC_INTS(2, 2), 1e30, -7e30, 1e-30, 7e-30);
    ASSERT_CLOSE(ivyc_rms_norm(x, IVYC_INTS(1), IVYC_NONE, 0), 1e-6, 0.2, -1.4, 0.2, 1.4);
}
