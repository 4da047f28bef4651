/* Searching and interpolating among ties, infinities and NaN. NumPy gave the values. */
#include "tests/support.h"

BACKEND_TEST(nan_is_the_largest) {
    ivyc_tensor *sorted = VECTOR(-INFINITY, 1, 1, 2, INFINITY, NAN, NAN),
                *values = VECTOR(NAN, INFINITY, 1, -INFINITY, 1.5, 2, 0, 3, NAN);
    ASSERT_VALUES(ivyc_searchsorted(sorted, values, false), 5, 4, 1, 0, 3, 3, 1, 4, 5);
    ASSERT_VALUES(ivyc_searchsorted(sorted, values, true), 7, 5, 3, 1, 3, 4, 1, 4, 7);
}

BACKEND_TEST(a_search_counts_what_comes_before) {
    for (int n = 1; n < 20; n++) {
        ivyc_tensor *sorted = ivyc_sort(random_tensor(IVYC_INTS(n), 0, 9, IVYC_INT32), 0),
                    *values = counting(IVYC_INTS(11, 1), IVYC_INT32);
        ASSERT_SAME_BITS(ivyc_searchsorted(sorted, values, n % 2),
                         ivyc_reduce_sum((n % 2 ? ivyc_less_equal : ivyc_less)(sorted, values),
                                         IVYC_INTS(1), true));
    }
}

BACKEND_TEST(interpolation_keeps_a_points_own_value) {
    ivyc_tensor *x = VECTOR(-INFINITY, 0, 0.5, 1, 1.5, 2, 2.5, 3, INFINITY, NAN),
                *xp = VECTOR(0, 1, 1, 2, 3);
    ASSERT_VALUES(ivyc_interp(x, xp, VECTOR(2, 4, 10, 20, NAN)), 2, 2, 3, 10, 15, 20, NAN, NAN, NAN,
                  NAN);
    ASSERT_VALUES(ivyc_interp(x, xp, VECTOR(INFINITY, 4, 10, 20, 30)), INFINITY, INFINITY, INFINITY,
                  10, 15, 20, 25, 30, 30, NAN);
    ASSERT_VALUES(ivyc_interp(x, xp, VECTOR(2, NAN, 10, INFINITY, INFINITY)), 2, 2, NAN, 10,
                  INFINITY, INFINITY, INFINITY, INFINITY, INFINITY, NAN);
}

BACKEND_TEST(integer_times_keep_their_last_digits) {
    ivyc_tensor *times = VECTOR_OF(IVYC_INT64, 1700000000, 1700000001, 1700000004);
    ASSERT_VALUES(ivyc_searchsorted(times, ivyc_scalar(1700000001.5), false), 2);
    ivyc_tensor *between =
        ivyc_interp(VECTOR_OF(IVYC_INT64, 1700000002), times, VECTOR_OF(IVYC_FLOAT32, 0, 3, 9));
    ASSERT_VALUES(between, 5);
    ASSERT_DTYPE(between, IVYC_FLOAT32);
}
