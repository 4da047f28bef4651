/* Runs in place of test_safetensors. */
#include "tests/files/samples.h"

TEST(safetensors_functions_say_what_is_missing) {
    const char *path = fixture("all", "safetensors");
    ASSERT_NULL(ivyc_open_safetensors(path), IVYC_ERROR_UNSUPPORTED, "without Jansson");
    ASSERT_NULL(ivyc_load_safetensors(path, "bool"), IVYC_ERROR_UNSUPPORTED, "without Jansson");
    ASSERT_NULL(ivyc_open_archive(fixture("model.safetensors.index", "json")),
                IVYC_ERROR_UNSUPPORTED, "libjansson-dev");
    ASSERT_FAILS(ivyc_save_safetensors(scratch_path("saved"), NULL, NULL, 0),
                 IVYC_ERROR_UNSUPPORTED, "without Jansson");
}
