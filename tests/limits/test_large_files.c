/* Safetensors files and checkpoints of many tensors, and at the limit of the header. */
#include "tests/limits/helpers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_LIMIT = 100000000 };

TEST(many_parameters_in_a_checkpoint) {
    use_ref_under_cap();
    enum { MANY = SANITIZED ? 2000 : 20000 };
    ivyc_params *lists[] = {ivyc_params_new(), ivyc_params_new()};
    char name[32];
    for (int i = 0; i < MANY; i++) {
        (void)snprintf(name, sizeof name, "layer.%d", i);
        ivyc_params_add(lists[i % 2], name, ivyc_scalar(i));
    }
    const char *path = scratch_path("many.safetensors");
    ASSERT_OK(ivyc_save_checkpoint(path, lists, 2));
    ivyc_tensor *const *odd = ivyc_params_list(lists[1]);
    ASSERT_OK(ivyc_gradient_descent_update(odd, odd, MANY / 2, ivyc_scalar(1)));
    ASSERT_VALUES(ivyc_params_get(lists[1], name), 0);
    ASSERT_OK(ivyc_load_checkpoint(path, lists, 2));
    int right = 0;
    for (int i = 0; i < MANY; i++) {
        (void)snprintf(name, sizeof name, "layer.%d", i);
        right += ivyc_item(ivyc_params_get(lists[i % 2], name)) == i;
    }
    ck_assert_int_eq(right, MANY);

    ck_assert(ivyc_params_add(lists[0], "layer.777", ivyc_scalar(0)));
    ASSERT_FAILS(ivyc_save_checkpoint(path, lists, 2), IVYC_ERROR_ARGUMENT, "named 'layer.777'");
    ASSERT_NULL(ivyc_params_add(lists[1], "layer.777", ivyc_scalar(0)), IVYC_ERROR_ARGUMENT,
                "already");
    ivyc_params_free(lists[0]);
    ivyc_params_free(lists[1]);
}

/* The header goes on as zeros, which take no room on the disk. */
static const char *file_with_header_of(int64_t length) {
    const char *path = scratch_path("x.safetensors");
    FILE *file = fopen(path, "wb");
    ck_assert(file);
    for (int i = 0; i < 8; i++) (void)fputc((int)(length >> 8 * i & 255), file);
    ck_assert(fclose(file) == 0 && truncate(path, 8 + length) == 0);
    return path;
}

TEST(a_header_is_read_only_up_to_the_limit) {
    use_ref_under_cap();
    ASSERT_NULL(ivyc_open_safetensors(file_with_header_of(HEADER_LIMIT)), IVYC_ERROR_IO,
                "bad JSON");
    ASSERT_NULL(ivyc_open_safetensors(file_with_header_of(HEADER_LIMIT + 1)), IVYC_ERROR_IO,
                "limit of 100000000");
    ASSERT_NULL(ivyc_open_safetensors(file_with_header_of(INT64_C(3) << 30)), IVYC_ERROR_IO,
                "limit of 100000000");
}
