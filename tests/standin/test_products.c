/* Products through the stand-in cuBLAS, and TF32. */
#include "tests/standin/compare.h"

SUITE_SWITCH("IVYC_STRICT=1");

/* An operand is made in this shape, sliced, and then perhaps transposed. */
struct operand {
    ivyc_ints shape;
    const char *slice;
    bool transposed;
};

static ivyc_status multiply(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct operand *operands = user;
    ivyc_tensor *views[2];
    for (int i = 0; i < 2; i++) {
        views[i] = ivyc_slice(in[i], "%s", operands[i].slice);
        if (operands[i].transposed) views[i] = ivyc_swapaxes(views[i], -1, -2);
    }
    out[0] = ivyc_matmul(views[0], views[1]);
    return IVYC_OK;
}

#define PLAIN(...)                                                                                 \
    { IVYC_INTS(__VA_ARGS__), "...", false }
#define TRANSPOSED(...)                                                                            \
    { IVYC_INTS(__VA_ARGS__), "...", true }

LOOP_TEST(products_agree_with_ref, 2) {
    const struct operand cases[][2] = {
        {PLAIN(13, 17), PLAIN(17, 19)},
        {TRANSPOSED(17, 13), PLAIN(17, 19)},
        {PLAIN(13, 17), TRANSPOSED(19, 17)},
        {TRANSPOSED(17, 13), TRANSPOSED(19, 17)},
        {PLAIN(17), PLAIN(17, 19)},
        {TRANSPOSED(17, 13), PLAIN(17)},
        {PLAIN(13, 1), PLAIN(1, 19)},
        {PLAIN(3, 13, 17), TRANSPOSED(3, 19, 17)},
        {PLAIN(3, 13, 17), PLAIN(17, 19)},
        {TRANSPOSED(3, 17, 13), PLAIN(17, 19)},
        {PLAIN(13, 17), PLAIN(3, 17, 19)},
        {PLAIN(2, 1, 13, 17), TRANSPOSED(3, 19, 17)},
        {{IVYC_INTS(15, 20), "2:, 3:", false}, {IVYC_INTS(20, 22), "1:, 5:", true}},
        {{IVYC_INTS(5, 13, 17), "::2", false}, {IVYC_INTS(3, 17, 19), "::-1", false}},
        {{IVYC_INTS(13, 34), "::-1, ::2", false}, {IVYC_INTS(17, 19), ":, 18:", false}},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        assert_agrees_with_ref(multiply, cases[i],
                               INPUTS(noise(cases[i][0].shape, dtype_of_row(row)),
                                      noise(cases[i][1].shape, dtype_of_row(row))));
        ck_assert_int_eq(standin_calls("gemm"), i + 1);
    }
    ASSERT_CALLED("gemmStridedBatched");
}

LOOP_TEST(tf32_is_off_unless_asked_for, 2) {
    ASSERT_OK(ivyc_set_backend(row ? "cuda:tf32" : "cuda"));
    const double past_ten_bits = 1 + 0x1p-14, expected = 16 * (row ? 1 : past_ten_bits);
    for (int wide = 0; wide < 2; wide++) {
        ivyc_dtype dtype = dtype_of_row(wide);
        ivyc_tensor *x = ivyc_full(IVYC_INTS(1, 4, 4, 16), ivyc_scalar(past_ten_bits), dtype),
                    *ones = ivyc_ones(IVYC_INTS(1, 1, 16, 16), dtype);
        ivyc_tensor *results[] = {ivyc_matmul(x, ones), ivyc_conv2d(x, ones, NULL),
                                  ivyc_conv2d_transpose(x, ones, NULL)};
        for (int i = 0; i < COUNT(results); i++)
            ASSERT_VALUES(ivyc_slice(results[i], "0, 0, 0, 0"),
                          wide ? 16 * past_ten_bits : expected);
    }
}

/* Small whole numbers have exact sums in float32, which are then rounded once. */
LOOP_TEST(products_of_halves_use_tensor_cores, 2) {
    ivyc_dtype dtype = row ? IVYC_BFLOAT16 : IVYC_FLOAT16;
    ivyc_tensor *results[2];
    for (int on_card = 0; on_card < 2; on_card++) {
        ASSERT_OK(ivyc_set_backend(on_card ? "cuda" : "ref"));
        ivyc_tensor *x =
            ivyc_floormod(counting(IVYC_INTS(2, 19, 70), IVYC_FLOAT32), ivyc_scalar(23));
        x = ivyc_cast(x, on_card ? dtype : IVYC_FLOAT32);
        results[on_card] = ivyc_cast(ivyc_matmul(x, ivyc_swapaxes(x, 1, 2)), dtype);
    }
    ASSERT_SAME_BITS(results[1], results[0]);
    ASSERT_CALLED("GemmStridedBatchedEx");
}
