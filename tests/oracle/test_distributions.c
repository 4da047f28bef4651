/* Draws from fixed seeds have the right distributions, within five standard deviations. */
#include "tests/support.h"

enum { DRAWS = 20000 };

static void assert_share(const ivyc_tensor *happened, double chance) {
    double share = ivyc_item(ivyc_reduce_mean(happened, IVYC_ALL_AXES, false));
    double bound = 5 * sqrt(chance * (1 - chance) / (double)ivyc_size(happened));
    ck_assert_msg(fabs(share - chance) <= bound, "[%s] a share of %g, not %g", test_backend, share,
                  chance);
}

static ivyc_tensor *is(const ivyc_tensor *x, int64_t value) {
    return ivyc_equal(x, ivyc_scalar_int(value));
}

BACKEND_LOOP_TEST(normal_values_follow_the_bell_curve, 2) {
    ivyc_seed(1);
    ivyc_tensor *x = ivyc_random_normal(3, 2, IVYC_INTS(2, DRAWS), IVYC_FLOAT32 + row);
    for (int z = -3; z <= 3; z++)
        assert_share(ivyc_less(x, ivyc_scalar(3 + 2 * z)), erfc(-z / sqrt(2)) / 2);
    /* The two halves come from the same uniform numbers, and must still be independent. */
    ivyc_tensor *high = ivyc_greater(x, ivyc_scalar(5));
    assert_share(ivyc_reduce_all(high, IVYC_INTS(0), false), pow(erfc(1 / sqrt(2)) / 2, 2));
}

BACKEND_TEST(integers_have_no_bias) {
    ivyc_seed(2);
    ivyc_tensor *x = ivyc_randint(-3, 4, IVYC_INTS(DRAWS), IVYC_INT32);
    for (int i = -4; i <= 4; i++) assert_share(is(x, i), i >= -3 && i < 4 ? 1.0 / 7 : 0);
    /* Short spans are drawn as int32s, as far as that type goes. */
    const int64_t lows[] = {INT64_C(-1) + INT32_MIN, INT32_MIN, INT32_MAX - 2, INT32_MAX};
    for (int i = 0; i < COUNT(lows); i++) {
        x = ivyc_randint(lows[i], lows[i] + 2, IVYC_INTS(DRAWS), IVYC_INT64);
        for (int offset = 0; offset < 2; offset++)
            assert_share(ivyc_equal(x, ivyc_scalar_int(lows[i] + offset)), 0.5);
    }
    /* Taking 64 bits modulo this span would favour its first third. */
    const int64_t third = INT64_C(1) << 62;
    x = ivyc_randint(INT64_MIN, third, IVYC_INTS(DRAWS), IVYC_INT64);
    assert_share(ivyc_less(x, ivyc_scalar_int(-third)), 1.0 / 3);
}

BACKEND_TEST(every_order_is_as_likely) {
    enum { SHUFFLES = 3000 };
    static ivyc_tensor *orders[SHUFFLES];
    ivyc_tensor *x = VECTOR(1, 2, 3);
    ivyc_seed(3);
    for (int i = 0; i < SHUFFLES; i++) orders[i] = ivyc_shuffle(x);
    ivyc_tensor *codes = ivyc_matmul(ivyc_stack(orders, SHUFFLES, 0), VECTOR(100, 10, 1));
    const int all[] = {123, 132, 213, 231, 312, 321};
    for (int i = 0; i < COUNT(all); i++) assert_share(is(codes, all[i]), 1.0 / 6);
}

BACKEND_LOOP_TEST(classes_come_in_proportion_to_their_weights, 2) {
    const double chances[] = {0, 0.1, 0.6, 0, 0.3, 0};
    ivyc_tensor *weights = ivyc_broadcast_to(VECTOR(0, 1, 6, 0, 3, 0), IVYC_INTS(DRAWS, 6));
    ivyc_seed(4);
    ivyc_tensor *pairs = ivyc_multinomial(weights, 2, row);
    ivyc_tensor *codes = ivyc_matmul(pairs, VECTOR_OF(IVYC_INT64, 6, 1));
    for (int code = 0; code < 36; code++) {
        double first = chances[code / 6], second = chances[code % 6];
        if (!row) second = code / 6 == code % 6 ? 0 : second / (1 - first);
        assert_share(is(codes, code), first * second);
    }
}

BACKEND_TEST(dropout_keeps_the_mean_and_draws_afresh) {
    ivyc_tensor *x = ivyc_broadcast_to(VECTOR(3), IVYC_INTS(DRAWS));
    ivyc_seed(5);
    ivyc_tensor *y = ivyc_dropout(x, 0.25, true);
    assert_share(is(y, 0), 0.25);
    assert_share(ivyc_logical_or(is(y, 0), is(y, 4)), 1);
    assert_share(is(ivyc_add(y, ivyc_dropout(x, 0.25, true)), 0), 0.25 * 0.25);
}
