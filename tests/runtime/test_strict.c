/* IVYC_STRICT. Every other suite shows that, without it, a device's empty slots still work. */
#include "tests/support.h"

SUITE_SWITCH("IVYC_STRICT=1");

TEST(a_trip_through_the_host_is_refused) {
    const float data[] = {1, 2};
    float back[2] = {0};
    ASSERT_OK(ivyc_set_backend("device"));
    ivyc_tensor *x = ivyc_array(data, sizeof data, IVYC_INTS(2), IVYC_FLOAT32);
    ASSERT_NULL(ivyc_add(x, x), IVYC_ERROR_UNSUPPORTED,
                "add: backend 'device' does not do general.elementwise");
    ASSERT_ERROR(IVYC_ERROR_UNSUPPORTED, "IVYC_STRICT");
    ASSERT_OK(ivyc_to_host(x, back, sizeof back, IVYC_FLOAT32));
    ck_assert(back[0] == 1 && back[1] == 2);
}

TEST(a_host_backend_still_falls_back) {
    ASSERT_OK(ivyc_set_backend("old"));
    ASSERT_VALUES(ivyc_matmul(VECTOR(1, 2), VECTOR(3, 4)), 11);
}
