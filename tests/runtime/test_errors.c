/* How errors are recorded, and that each kind of bad argument is named. */
#include "tests/support.h"

#include <pthread.h>

#define MATMUL_MESSAGE "matmul: shapes (2, 3) and (4, 5) do not match on the inner axis"

static ivyc_tensor *ones(int64_t rows, int64_t columns) {
    return ivyc_ones(IVYC_INTS(rows, columns), IVYC_FLOAT32);
}

static ivyc_tensor *bad_product(void) { return ivyc_matmul(ones(2, 3), ones(4, 5)); }

TEST(an_error_lasts_until_cleared) {
    ck_assert_str_eq(ivyc_last_error(), "");
    ASSERT_NULL(bad_product(), IVYC_ERROR_SHAPE, "");
    ASSERT_VALUES(ones(1, 1), 1);
    ck_assert_str_eq(ivyc_last_error(), MATMUL_MESSAGE);
    ivyc_clear_error();
    ck_assert_int_eq(ivyc_last_status(), IVYC_OK);
    ck_assert_str_eq(ivyc_last_error(), "");
}

TEST(null_in_gives_null_out_and_keeps_the_message) {
    ivyc_tensor *x = ones(2, 2), *none = bad_product(), *pair[] = {x, none};
    ivyc_tensor *results[] = {
        ivyc_reduce_sum(ivyc_tanh(ivyc_add(x, none)), IVYC_ALL_AXES, false),
        ivyc_cast(none, IVYC_INT32),
        ivyc_zeros(ivyc_shape(none), IVYC_FLOAT32),
        ivyc_reshape(x, ivyc_shape(none)),
        ivyc_full(IVYC_INTS(2), none, IVYC_FLOAT32),
        ivyc_slice(none, ":"),
        ivyc_set_slice(x, none, ":"),
        ivyc_concatenate(pair, 2, 0),
        ivyc_stack(pair, 2, 0),
        ivyc_clip(x, none, IVYC_NONE),
        ivyc_where(none, x, x),
        ivyc_linear(x, x, none),
        ivyc_conv1d(none, x, NULL),
        ivyc_gather_nd(x, none),
        ivyc_bilinear_resample(x, none),
        ivyc_to_backend(none, "ref"),
        ivyc_variable(none),
        ivyc_constant(none),
        ivyc_escape(none),
        ivyc_keep(none),
    };
    for (int i = 0; i < COUNT(results); i++) ck_assert_msg(!results[i], "call %d succeeded", i);
    float out;
    ck_assert_int_eq(ivyc_to_host(none, &out, sizeof out, IVYC_FLOAT32), IVYC_ERROR_SHAPE);
    ck_assert_int_eq(ivyc_unstack(none, 0, pair, 2), IVYC_ERROR_SHAPE);
    ck_assert_ptr_null(pair[0]);
    ck_assert(isnan(ivyc_item(none)));
    ck_assert_int_eq(ivyc_dim(none, 0), -1);
    ck_assert_int_eq(ivyc_size(none), -1);
    ck_assert_int_eq(ivyc_get_num_dims(none), -1);
    ck_assert_int_eq(ivyc_get_dtype(none), 0);
    ck_assert_ptr_null(ivyc_get_device(none));
    ivyc_free(none);
    ck_assert_str_eq(ivyc_last_error(), MATMUL_MESSAGE);
}

TEST(null_or_none_with_no_earlier_error_is_named) {
    ASSERT_NULL(ivyc_exp(NULL), IVYC_ERROR_ARGUMENT, "exp: a tensor argument is NULL");
    ASSERT_NULL(ivyc_add(ones(1, 1), IVYC_NONE), IVYC_ERROR_ARGUMENT, "add: IVYC_NONE");
    ASSERT_NULL(ivyc_stack(NULL, 2, 0), IVYC_ERROR_ARGUMENT, "stack: the list of tensors is NULL");
}

TEST(a_composite_function_reports_under_its_own_name) {
    ASSERT_NULL(ivyc_allclose(ones(2, 3), ones(2, 4), 0, 0), IVYC_ERROR_SHAPE, "allclose: shapes");
    ASSERT_NULL(ivyc_reduce_std(ones(2, 3), IVYC_INTS(2), false, 0), IVYC_ERROR_SHAPE,
                "reduce_std: axis 2");
}

TEST(fail_records_and_may_quote_the_last_message) {
    ASSERT_FAILS(ivyc_fail(IVYC_ERROR_IO, "row %d", 7), IVYC_ERROR_IO, "row 7");
    ck_assert_int_eq(ivyc_fail(IVYC_OK, "reading: %s", ivyc_last_error()), IVYC_ERROR_ARGUMENT);
    ck_assert_str_eq(ivyc_last_error(), "reading: row 7");
}

static void *fail_on_a_thread(void *started_clean) {
    *(bool *)started_clean = ivyc_last_status() == IVYC_OK;
    ivyc_fail(IVYC_ERROR_IO, "the other thread's");
    return NULL;
}

TEST(each_thread_has_its_own_error) {
    ASSERT_NULL(bad_product(), IVYC_ERROR_SHAPE, "");
    pthread_t thread;
    bool started_clean = false;
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_on_a_thread, &started_clean), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert(started_clean);
    ASSERT_ERROR(IVYC_ERROR_SHAPE, MATMUL_MESSAGE);
}

BACKEND_TEST(mismatched_shapes) {
    ivyc_tensor *x = ones(2, 3), *y = ones(4, 5), *pair[] = {x, y};
    ASSERT_NULL(ivyc_add(x, y), IVYC_ERROR_SHAPE, "add: shapes (2, 3) and (4, 5) do not broadcast");
    ASSERT_NULL(ivyc_reshape(x, IVYC_INTS(4, -1)), IVYC_ERROR_SHAPE,
                "(2, 3) cannot become (4, -1)");
    ASSERT_NULL(ivyc_broadcast_to(x, IVYC_INTS(3)), IVYC_ERROR_SHAPE, "(2, 3) does not broadcast");
    ASSERT_NULL(ivyc_concatenate(pair, 2, 0), IVYC_ERROR_SHAPE, "(2, 3) and (4, 5)");
    ASSERT_NULL(ivyc_stack(pair, 2, 0), IVYC_ERROR_SHAPE, "(2, 3) and (4, 5)");
    ASSERT_NULL(ivyc_set_slice(x, y, "0"), IVYC_ERROR_SHAPE, "(4, 5)");
    ASSERT_NULL(ivyc_linear(x, y, IVYC_NONE), IVYC_ERROR_SHAPE, "x (2, 3) and weight (4, 5)");
    ASSERT_NULL(ivyc_vector_to_skew_symmetric_matrix(y), IVYC_ERROR_SHAPE, "(4, 5)");
    ASSERT_NULL(ivyc_conv3d_transpose(x, y, NULL), IVYC_ERROR_SHAPE, "conv3d_transpose: ");
    ASSERT_FAILS(ivyc_unstack(y, 0, pair, 2), IVYC_ERROR_SHAPE, "gives 4 pieces, not 2");
    ck_assert(isnan(ivyc_item(x)));
    ASSERT_ERROR(IVYC_ERROR_SHAPE, "item: the tensor has shape (2, 3)");
}

BACKEND_TEST(bad_buffers) {
    float data[5] = {0};
    ASSERT_NULL(ivyc_array(data, sizeof data, IVYC_INTS(2, 3), IVYC_FLOAT32), IVYC_ERROR_SHAPE,
                "takes 24 bytes, but the buffer has 20");
    ASSERT_FAILS(ivyc_to_host(ones(2, 3), data, sizeof data, IVYC_FLOAT32), IVYC_ERROR_SHAPE,
                 "takes 24 bytes, but the buffer has 20");
    ASSERT_NULL(ivyc_array(NULL, 4, IVYC_RANK0, IVYC_FLOAT32), IVYC_ERROR_ARGUMENT, "is NULL");
    ASSERT_NULL(ivyc_array(data, 4, IVYC_RANK0, 99), IVYC_ERROR_DTYPE, "99 is not an element type");
}

BACKEND_TEST(bad_axes) {
    ivyc_tensor *x = ones(2, 3);
    ASSERT_NULL(ivyc_cumsum(x, 2), IVYC_ERROR_SHAPE, "cumsum: axis 2 is out of range for rank 2");
    ASSERT_NULL(ivyc_swapaxes(x, 0, -3), IVYC_ERROR_SHAPE, "axis -3 is out of range");
    ASSERT_NULL(ivyc_expand_dims(x, INT32_MIN), IVYC_ERROR_SHAPE, "axis -2147483648");
    ASSERT_NULL(ivyc_flip(x, IVYC_INTS(INT64_C(1) << 32)), IVYC_ERROR_SHAPE, "axis 4294967296");
    ASSERT_NULL(ivyc_reduce_sum(x, IVYC_INTS(1, -1), false), IVYC_ERROR_SHAPE, "1 is repeated");
    ASSERT_NULL(ivyc_transpose(x, IVYC_INTS(0)), IVYC_ERROR_SHAPE, "do not list every axis");
    ASSERT_NULL(ivyc_squeeze(x, IVYC_INTS(0)), IVYC_ERROR_SHAPE, "does not have length 1");
    ASSERT_NULL(ivyc_reduce_max(ones(0, 3), IVYC_INTS(0), false), IVYC_ERROR_SHAPE, "empty axis");
}

BACKEND_TEST(bad_indices) {
    const int64_t bad[] = {3, -4, INT64_MAX, INT64_MIN};
    const char *const named[] = {"index 3 ", "index -4 ", "index 9223372036854775807 ",
                                 "index -9223372036854775808 "};
    ivyc_tensor *x = VECTOR(1, 2, 3);
    for (int i = 0; i < COUNT(bad); i++) {
        ivyc_tensor *index = ivyc_array(&bad[i], sizeof *bad, IVYC_INTS(1, 1), IVYC_INT64);
        ASSERT_NULL(ivyc_gather_nd(x, index), IVYC_ERROR_INDEX, named[i]);
        ASSERT_NULL(ivyc_scatter_nd(index, VECTOR(1), IVYC_INTS(3), IVYC_SUM), IVYC_ERROR_INDEX,
                    named[i]);
        ASSERT_NULL(ivyc_one_hot(index, 3), IVYC_ERROR_INDEX, named[i]);
    }
    ASSERT_NULL(ivyc_gather_nd(x, VECTOR(0)), IVYC_ERROR_DTYPE, "the indices are float32");
    ASSERT_NULL(ivyc_gather_nd(ones(0, 2), VECTOR_OF(IVYC_INT64, 0)), IVYC_ERROR_INDEX, "range");
}

TEST(bad_slice_text) {
    const char *const unreadable[] = {"a", "1 2", "1:2:3:4", ",", "0,,1", "..", "1.5", "-", "none"};
    ivyc_tensor *x = ones(2, 3);
    for (int i = 0; i < COUNT(unreadable); i++) {
        ASSERT_NULL(ivyc_slice(x, "%s", unreadable[i]), IVYC_ERROR_ARGUMENT, "slice: cannot read");
        ASSERT_ERROR(IVYC_ERROR_ARGUMENT, unreadable[i]);
    }
    ASSERT_NULL(ivyc_slice(x, "::0"), IVYC_ERROR_ARGUMENT, "\"::0\" has a step of 0");
    ASSERT_NULL(ivyc_slice(x, "..., ..."), IVYC_ERROR_ARGUMENT, "more than one ellipsis");
    ASSERT_NULL(ivyc_slice(x, "0, 0, 0"), IVYC_ERROR_INDEX, "too many indices for shape (2, 3)");
    ASSERT_NULL(ivyc_slice(x, ":, %d", -4), IVYC_ERROR_INDEX, "-4 is out of range for axis 1");
    ASSERT_NULL(ivyc_slice(x, "%9000d", 0), IVYC_ERROR_ARGUMENT, "longer than");
}

BACKEND_TEST(sizes_that_overflow) {
    const int64_t big = INT64_C(1) << 32;
    ivyc_tensor *one = ones(1, 1), *tall = ivyc_broadcast_to(one, IVYC_INTS(big, 1));
    ivyc_tensor *wide = ivyc_transpose(tall, IVYC_ALL_AXES);
    ASSERT_NULL(ones(big, big), IVYC_ERROR_SHAPE, "(4294967296, 4294967296) overflows");
    ASSERT_NULL(ivyc_add(tall, wide), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_matmul(tall, wide), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_identity(big, IVYC_RANK0, IVYC_FLOAT32), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_arange(0, 1e30, 1, IVYC_FLOAT32), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_zero_pad(one, IVYC_INTS(INT64_MAX, 1, 0, 0)), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_NULL(ivyc_reshape(one, IVYC_INTS(big, big, -1)), IVYC_ERROR_SHAPE, "4294967296");
    ASSERT_NULL(ones(2, -3), IVYC_ERROR_SHAPE, "negative length");
    ivyc_tensor *full =
        ivyc_reshape(one, IVYC_INTS(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1));
    ASSERT_NULL(ivyc_expand_dims(full, 0), IVYC_ERROR_SHAPE, "rank 17 is over the limit of 16");
    ASSERT_NULL(ivyc_slice(full, "None"), IVYC_ERROR_SHAPE, "rank 17 is over the limit of 16");
}

BACKEND_TEST(running_out_of_memory_is_recoverable) {
    ivyc_tensor *vast = ivyc_broadcast_to(VECTOR(1), IVYC_INTS(INT64_C(1) << 58));
    ASSERT_NULL(ivyc_exp(vast), IVYC_ERROR_MEMORY, "memory for 1152921504606846976 bytes");
    ASSERT_VALUES(ones(1, 2), 1, 1);
}

TEST(infinite_settings_are_refused) {
    ivyc_tensor *x = ones(2, 2);
    ASSERT_NULL(ivyc_layer_norm(x, IVYC_INTS(1), IVYC_NONE, IVYC_NONE, INFINITY),
                IVYC_ERROR_ARGUMENT, "epsilon is inf");
    ASSERT_NULL(ivyc_batch_norm(x, IVYC_NONE, IVYC_NONE, IVYC_NONE, IVYC_NONE, true,
                                IVYC_BATCH_NORM(.epsilon = INFINITY)),
                IVYC_ERROR_ARGUMENT, "epsilon is inf");
    ASSERT_NULL(
        ivyc_scaled_dot_product_attention(x, x, x, IVYC_NONE, IVYC_ATTENTION(.scale = -INFINITY)),
        IVYC_ERROR_ARGUMENT, "the scale is -inf");
    ASSERT_NULL(ivyc_random_normal(0, INFINITY, IVYC_INTS(2), IVYC_FLOAT32), IVYC_ERROR_ARGUMENT,
                "the deviation is inf");
    ASSERT_NULL(ivyc_random_normal(INFINITY, 1, IVYC_INTS(2), IVYC_FLOAT32), IVYC_ERROR_ARGUMENT,
                "the mean is inf");
}
