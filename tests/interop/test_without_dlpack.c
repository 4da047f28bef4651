/* A build without dlpack.h says so. */
#include "tests/support.h"

TEST(both_directions_are_refused) {
    ck_assert_ptr_null(ivyc_to_dlpack(VECTOR(1)));
    ASSERT_ERROR(IVYC_ERROR_UNSUPPORTED, "to_dlpack: this libivyc was built without dlpack.h");
    ASSERT_NULL(ivyc_from_dlpack(NULL), IVYC_ERROR_UNSUPPORTED, "built without dlpack.h");
    ASSERT_NULL(ivyc_from_dlpack_versioned(NULL), IVYC_ERROR_UNSUPPORTED, "libdlpack-dev");
    ASSERT_NULL(ivyc_to_dlpack_versioned(VECTOR(1), true), IVYC_ERROR_UNSUPPORTED, "libdlpack-dev");
}
