/* Runs in place of test_npz. */
#include "tests/files/samples.h"

TEST(npz_functions_say_what_is_missing) {
    const char *path = fixture("stored", "npz"), *saved = scratch_path("saved");
    ASSERT_NULL(ivyc_open_npz(path), IVYC_ERROR_UNSUPPORTED, "libzip-dev");
    ASSERT_NULL(ivyc_load_npz(path, "bool"), IVYC_ERROR_UNSUPPORTED, "libzip-dev");
    ASSERT_NULL(ivyc_params_from_file(path), IVYC_ERROR_UNSUPPORTED, "libzip-dev");
    ASSERT_FAILS(ivyc_save_npz(saved, NULL, NULL, 0), IVYC_ERROR_UNSUPPORTED, "libzip-dev");
    ASSERT_FAILS(ivyc_save_npz_compressed(saved, NULL, NULL, 0), IVYC_ERROR_UNSUPPORTED,
                 "libzip-dev");
}
