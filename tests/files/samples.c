#include "tests/files/samples.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef FIXTURE_FOLDER
#define FIXTURE_FOLDER "tests/files/fixtures"
#endif

ivyc_tensor *sample(ivyc_dtype dtype) {
    return TENSOR(dtype, IVYC_INTS(2, 3), 0, 1, 2, 3, 100, 127);
}

const char *fixture(const char *name, const char *suffix) {
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.%s", FIXTURE_FOLDER, name, suffix);
    return path;
}

void write_bytes(const char *path, const void *bytes, size_t count) {
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, count, file), count);
    ck_assert_int_eq(fclose(file), 0);
}

size_t size_of_file(const char *path) {
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    return (size_t)facts.st_size;
}

void assert_survives_damage(const char *original, ivyc_tensor *(*load)(const char *path)) {
    static const char replacements[] = {'\0', '\xFF', '9', '-', ',', '"', '\''};
    const char *path = scratch_path("damaged"), *whole = read_text(original);
    size_t size = size_of_file(original);
    char bytes[256];
    ck_assert_uint_le(size, sizeof bytes);
    for (size_t place = 0; place < size; place++) {
        write_bytes(path, whole, place);
        ASSERT_NULL(load(path), IVYC_ERROR_IO, "damaged: truncated");
        memcpy(bytes, whole, size);
        for (int i = 0; i < COUNT(replacements); i++) {
            bytes[place] = replacements[i];
            write_bytes(path, bytes, size);
            ivyc_clear_error();
            if (!load(path))
                ck_assert_msg(strstr(ivyc_last_error(), path), "%s", ivyc_last_error());
        }
    }
}

ivyc_status call_compiled(ivyc_fn callback, void *user, ivyc_tensor *input, ivyc_tensor **output) {
    ivyc_compiled *compiled = ivyc_compile_fn(callback, user, 1, 1);
    ivyc_status status = ivyc_call(compiled, &input, output);
    ivyc_compiled_free(compiled);
    return status;
}
