/* A locale with another decimal point changes no kernel, log, file, message or printed tensor. */
#include "tests/compiler/helpers.h"

#include <glob.h>
#include <locale.h>
#include <regex.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The build defines this. The default is for linters. */
#ifndef SOURCE_FOLDER
#define SOURCE_FOLDER "."
#endif

static const struct {
    const char *name, *one_and_a_half;
    bool for_thread;
} locales[] = {{"comma", "1,5", false},
               {"comma", "1,5", true},
               {"pashto", "1\u066B5", false},
               {"pashto", "1\u066B5", true}};

static void assert_locale_holds(int row) {
    char text[8];
    (void)snprintf(text, sizeof text, "%g", 1.5);
    ck_assert_str_eq(text, locales[row].one_and_a_half);
    ck_assert_str_eq(setlocale(LC_ALL, NULL), locales[row].for_thread ? "C" : locales[row].name);
}

static void enter_locale(int row) {
    const char *folder = scratch_path("locales");
    const char *command[] = {"sh", SOURCE_FOLDER "/tests/threads/make_locales.sh", folder, NULL};
    pid_t child;
    int status;
    ck_assert_int_eq(posix_spawnp(&child, "sh", NULL, NULL, (char **)command, environ), 0);
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    setenv("LOCPATH", folder, 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, locales[row].name));
    if (locales[row].for_thread) {
        uselocale(duplocale(LC_GLOBAL_LOCALE));
        ck_assert_ptr_nonnull(setlocale(LC_ALL, "C"));
    }
    assert_locale_holds(row);
}

/* The library must have left it as it was. */
static void leave_locale(int row) {
    assert_locale_holds(row);
    if (locales[row].for_thread) freelocale(uselocale(LC_GLOBAL_LOCALE));
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "C"));
}

static void assert_matches(const char *text, const char *pattern) {
    regex_t compiled;
    ck_assert_int_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    ck_assert_msg(regexec(&compiled, text, 0, NULL, 0) == 0, "not %s:\n%.1000s", pattern, text);
    regfree(&compiled);
}

CALLBACK(with_fractions) {
    out[0] =
        ivyc_leaky_relu(ivyc_sub(ivyc_mul(in[0], ivyc_scalar(0.5)), ivyc_scalar(1234.5)), 0.25);
}

static ivyc_compiled *compile_and_check(void) {
    ivyc_compiled *fn = ivyc_compile_fn(with_fractions, NULL, 1, 1);
    ivyc_tensor *x = counting(IVYC_INTS(5000), IVYC_FLOAT32), *y;
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_VALUES(ivyc_slice(y, "::4999"), -308.625, 1265);
    return fn;
}

/* openblas and opencl stand for the generator's two targets; cuda has the source of opencl. */
LOOP_TEST(kernels_have_the_same_source, 2 * num_test_backends) {
    enter_locale(row % 2);
    ASSERT_OK(ivyc_set_backend(test_backend = test_backends[row / 2]));
    ivyc_compiled *abroad = compile_and_check();
    leave_locale(row % 2);
    ivyc_compiled *at_home = compile_and_check();
    if (is_on_gpu() || strcmp(test_backend, "openblas") == 0) {
        ASSERT_FINE(ivyc_compiled_fallback(abroad));
        ck_assert_str_eq(ivyc_compiled_source(abroad), ivyc_compiled_source(at_home));
    }
    ivyc_compiled_free(abroad);
    ivyc_compiled_free(at_home);
}

LOOP_TEST(messages_and_printed_tensors_have_points, COUNT(locales)) {
    enter_locale(row);
    ASSERT_NULL(ivyc_random_uniform(1234.5, 0.25, IVYC_INTS(1), IVYC_FLOAT32), IVYC_ERROR_ARGUMENT,
                "[1234.5, 0.25)");
    FILE *file = fopen(scratch_path("printed"), "w");
    ASSERT_OK(ivyc_fprint(file, VECTOR(1234.5)));
    ck_assert_int_eq(fclose(file), 0);
    ck_assert_str_eq(read_text(scratch_path("printed")), "float32 (1)\n[1234.5]\n");
    leave_locale(row);
}

LOOP_TEST(a_comma_still_parts_indices_and_lengths, COUNT(locales)) {
    enter_locale(row);
    ASSERT_OK(ivyc_save_npy(scratch_path("x.npy"), counting(IVYC_INTS(2, 1500), IVYC_FLOAT32)));
    ck_assert_ptr_nonnull(strstr(read_text(scratch_path("x.npy")) + 10, "'shape': (2, 1500)"));
    ASSERT_VALUES(ivyc_slice(ivyc_load_npy(scratch_path("x.npy")), "1,%d", 1234), 2734);
    leave_locale(row);
}

#ifdef HAVE_JANSSON
LOOP_TEST(a_safetensors_header_is_read_alike, COUNT(locales)) {
    static const char header[] =
        "{\"x\":{\"dtype\":\"U8\",\"shape\":[1.5],\"data_offsets\":[0,1]}}";
    const char *path = scratch_path("x.safetensors");
    FILE *file = fopen(path, "wb");
    ck_assert_int_eq(fwrite((const uint8_t[8]){sizeof header - 1}, 8, 1, file), 1);
    ck_assert(fwrite(header, sizeof header, 1, file) == 1 && fclose(file) == 0);
    ck_assert_ptr_null(ivyc_open_safetensors(path));
    ivyc_status status = ivyc_last_status();
    write_text(scratch_path("message"), ivyc_last_error());

    enter_locale(row);
    ASSERT_NULL(ivyc_open_safetensors(path), status, read_text(scratch_path("message")));
    ivyc_tensor *x = counting(IVYC_INTS(2, 1500), IVYC_FLOAT32);
    ASSERT_OK(ivyc_save_safetensors(path, (const char *[]){"x"}, &x, 1));
    ck_assert_ptr_nonnull(strstr(read_text(path) + 8, "\"shape\":[2,1500]"));
    ASSERT_SAME_BITS(ivyc_load_safetensors(path, "x"), x);
    leave_locale(row);
}
#endif

LOOP_TEST(logs_and_their_names_have_points, COUNT(locales)) {
    enter_locale(row);
    ivyc_events_close(ivyc_open_events(scratch_path("board")));
    ASSERT_OK(ivyc_time_start(scratch_path("logs")));
    ivyc_region_begin("region");
    ASSERT_VALUES(ivyc_neg(VECTOR(1)), -1);
    ASSERT_OK(ivyc_time_stop());
    leave_locale(row);

    glob_t found;
    ck_assert_int_eq(glob(scratch_path("board/*"), 0, NULL, &found), 0);
    assert_matches(found.gl_pathv[0], "/events\\.out\\.tfevents\\.[0-9]{10}\\.[0-9]{6}\\.");
    ck_assert_int_eq(glob(scratch_path("logs/runs/*/run.txt"), GLOB_APPEND, NULL, &found), 0);
    ck_assert_int_eq(glob(scratch_path("logs/runs/*/1/*/neg.txt"), GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 1; i < found.gl_pathc; i++) {
        const char *log = read_text(found.gl_pathv[i]);
        assert_matches(log, ": [0-9]+\\.[0-9]{9}\n");
        ck_assert_msg(!strpbrk(log, ",\u066B"), "%.1000s", log);
    }
    globfree(&found);
}
