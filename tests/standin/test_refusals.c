/* Convolutions that the stand-in cuDNN refuses, under IVYC_STRICT=2. */
#include "tests/standin/compare.h"

SUITE_SWITCH("IVYC_STRICT=2");

/* The stand-in offers five groups with channels first, and then refuses to run them. */
LOOP_TEST(channels_last_come_first_only_with_tf32, 2) {
    ASSERT_OK(ivyc_set_backend(row ? "cuda:tf32" : "cuda"));
    ivyc_tensor *x = counting(IVYC_INTS(1, 1, 2, 5), IVYC_FLOAT32),
                *filters = ivyc_ones(IVYC_INTS(1, 2, 1, 5), IVYC_FLOAT32);
    for (int call = 1; call <= 2; call++) {
        ASSERT_VALUES(ivyc_conv2d(x, filters, IVYC_CONV(.groups = 5)), 5, 7, 9, 11, 13);
        ck_assert_int_eq(standin_calls("cudnnConvolutionForward"), call + !row);
    }
}

/* With seven groups, it has no deterministic backward pass. */
TEST(a_refusal_in_both_layouts_is_an_error) {
    ivyc_tensor *y = on_standin(noise(IVYC_INTS(1, 2, 2, 7), IVYC_FLOAT32)),
                *filters = on_standin(noise(IVYC_INTS(2, 2, 1, 7), IVYC_FLOAT32));
    ASSERT_NULL(ivyc_conv2d_transpose(y, filters, IVYC_CONV(.groups = 7)), IVYC_ERROR_BACKEND,
                "cuDNN refuses conv_input");
}
