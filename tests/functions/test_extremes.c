/* Results that an easy formula loses to rounding, overflow or wrapping. */
#include "tests/support.h"

static ivyc_tensor *gradient_of(ivyc_loss_fn fn, ivyc_tensor *x) {
    ivyc_tensor *slope;
    ASSERT_OK(ivyc_execute_with_gradients(fn, NULL, &x, 1, NULL, &slope));
    return slope;
}

#define LOSS(name, expression)                                                                     \
    static ivyc_tensor *name(ivyc_tensor *const *xs, void *user) {                                 \
        (void)user;                                                                                \
        return expression;                                                                         \
    }
LOSS(product, ivyc_reduce_prod(xs[0], IVYC_ALL_AXES, false))
LOSS(raised, ivyc_reduce_sum(ivyc_clip(VECTOR_OF(IVYC_INT32, 0, 1, 5), xs[0], IVYC_NONE),
                             IVYC_ALL_AXES, false))
LOSS(angle, ivyc_atan2(xs[0], VECTOR(0x1p-80)))

BACKEND_TEST(a_products_gradient_is_finite_where_a_column_overflows) {
    ASSERT_VALUES(
        ivyc_slice(gradient_of(product, ivyc_tile(VECTOR(2, 0.5), IVYC_INTS(200, 1))), "77"), 0.5,
        2);
}

BACKEND_TEST(a_float_bound_on_integers_has_a_gradient) {
    ASSERT_VALUES(gradient_of(raised, VECTOR(2.5)), 2);
}

BACKEND_TEST(an_angle_near_the_origin_keeps_its_slope) {
    ASSERT_VALUES(gradient_of(angle, VECTOR(0x1p-80)), 0x1p79);
}

BACKEND_TEST(many_updates_to_one_cell_keep_their_digits) {
    ivyc_tensor *indices = ivyc_zeros(IVYC_INTS(1000000), IVYC_INT64);
    ASSERT_CLOSE(ivyc_scatter_flat(indices, ivyc_scalar(0.1), 1, IVYC_SUM), 1e-6, 100000);
}

BACKEND_TEST(a_large_window_keeps_its_digits) {
    ivyc_tensor *x = ivyc_full(IVYC_INTS(1, 512, 512, 1), ivyc_scalar(0.1), IVYC_FLOAT32);
    ASSERT_CLOSE(ivyc_avg_pool(x, IVYC_INTS(512), NULL), 1e-7, 0.1);
}

BACKEND_TEST(a_deviation_neither_overflows_nor_vanishes) {
    ASSERT_VALUES(ivyc_reduce_std(VECTOR(0x1p70, -0x1p70), IVYC_ALL_AXES, false, 0), 0x1p70);
    ASSERT_VALUES(ivyc_reduce_std(VECTOR(0x1p-90, -0x1p-90), IVYC_ALL_AXES, false, 0), 0x1p-90);
}

BACKEND_TEST(a_float_bias_keeps_integers_from_wrapping) {
    ivyc_tensor *weight = TENSOR(IVYC_UINT8, IVYC_INTS(1, 2), 2, 2);
    ASSERT_VALUES(ivyc_linear(VECTOR_OF(IVYC_UINT8, 200, 200), weight, VECTOR(0)), 800);
}

BACKEND_TEST(large_integers_are_not_close_by_rounding) {
    ivyc_tensor *large = VECTOR_OF(IVYC_INT64, 0x1p60),
                *ends = VECTOR_OF(IVYC_INT64, -INFINITY, INFINITY);
    ASSERT_VALUES(ivyc_allclose(large, ivyc_add(large, ivyc_scalar_int(1)), 0, 0), 0);
    ASSERT_VALUES(ivyc_allclose(ends, ivyc_flip(ends, IVYC_ALL_AXES), 0, 2), 0);
}

BACKEND_TEST(a_query_with_no_finite_score_gives_zeros) {
    ivyc_tensor *one = F32(IVYC_INTS(1, 1), 1);
    ASSERT_VALUES(ivyc_scaled_dot_product_attention(one, F32(IVYC_INTS(1, 1), -INFINITY), one,
                                                    IVYC_NONE, NULL),
                  0);
}

BACKEND_TEST(what_would_give_a_wrong_number_is_refused) {
    ASSERT_NULL(ivyc_cross_entropy(ivyc_zeros(IVYC_INTS(1, 200), IVYC_FLOAT32),
                                   VECTOR_OF(IVYC_INT64, -100), IVYC_LOSS_MEAN),
                IVYC_ERROR_INDEX, "index");
    ASSERT_NULL(ivyc_arange(-3.5, 3, 1, IVYC_INT64), IVYC_ERROR_ARGUMENT, "-3.5");
    ASSERT_NULL(ivyc_gather(ivyc_zeros(IVYC_INTS(0, 3), IVYC_FLOAT32), VECTOR_OF(IVYC_INT64, 7), 1),
                IVYC_ERROR_INDEX, "index 7");
    ivyc_tensor *g = VECTOR(1), *state[] = {ivyc_variable(g), ivyc_variable(g), ivyc_variable(g),
                                            ivyc_variable(VECTOR_OF(IVYC_UINT8, 0))};
    ASSERT_FAILS(ivyc_adam_update(&state[0], &g, &state[1], &state[2], 1, state[3], g, NULL),
                 IVYC_ERROR_DTYPE, "wrap");
    for (int i = 0; i < COUNT(state); i++) ivyc_free(state[i]);
}
