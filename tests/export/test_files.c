/* What ivyc_export refuses, and the files that it leaves. */
#include "tests/faults/sweep.h"
#include "tests/transforms/helpers.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* clang-format off */
FORMULA(sine, ivyc_sin(in[0]))
FORMULA(with_noise, ivyc_add(in[0], ivyc_random_uniform(0, 1, IVYC_RANK0, IVYC_FLOAT64)))
FORMULA(with_outsider, ivyc_add(in[0], user))
FORMULA(is_small, is_below(sum_of(in[0]), 40))
/* clang-format on */

/* It asserts nothing, since Check needs memory and a file for that. */
CALLBACK(layer) {
    static const double weights[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    ivyc_tensor *matrix = ivyc_array(weights, sizeof weights, IVYC_INTS(3, 3), IVYC_FLOAT64);
    out[0] = ivyc_tanh(ivyc_add(ivyc_matmul(in[0], matrix), ivyc_slice(matrix, "0")));
    return IVYC_OK;
}

CALLBACK(assign) { return ivyc_assign(user ? user : in[0], out[0] = plus(in[0], 1)); }
CALLBACK(external) { return ivyc_external(FN(sine, 1, 1), in, in, out); }
CALLBACK(repeat) { return ivyc_scan(*(ivyc_function *)user, in, 1, out, IVYC_SCAN(.length = 3)); }

CALLBACK(layers) {
    return ivyc_scan(FN(layer, 1, 1), in, 1, out, IVYC_SCAN(.length = *(int64_t *)user));
}

CALLBACK(settle) {
    return ivyc_while_loop(FN(is_small, 1, 1), FN(sine, 1, 1), in, *(int64_t *)user, out);
}

static ivyc_status export_to(const char *folder, const char *name, ivyc_function f,
                             ivyc_tensor *x) {
    ivyc_compiled *fn = ivyc_compile_fn(f.fn, f.user, f.num_inputs, f.num_outputs);
    ivyc_status status = ivyc_export(fn, &x, folder, name, IVYC_EXPORT(.casadi = true));
    ivyc_compiled_free(fn);
    return status;
}

static ivyc_status export(ivyc_function f, ivyc_tensor *x) {
    return export_to(scratch_path(""), "model", f, x);
}

CALLBACK(export_inside) { return export(FN(sine, 1, 1), out[0] = in[0]); }

static void write_old_files(void) {
    write_text(scratch_path("model.c"), "old source");
    write_text(scratch_path("model.h"), "old header");
}

static int count_files(void) {
    DIR *folder = opendir(scratch_path(""));
    int count = 0;
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    if (folder) closedir(folder);
    return count;
}

static void assert_old_files(void) {
    ck_assert_str_eq(read_text(scratch_path("model.c")), "old source");
    ck_assert_str_eq(read_text(scratch_path("model.h")), "old header");
    ck_assert_int_eq(count_files(), 2);
}

TEST(effects_are_refused_by_name) {
    ivyc_tensor *x = REALS(1, 2), *variable = ivyc_variable(x);
    ivyc_function refused[] = {IVYC_FUNCTION(assign, variable, 1, 1), FN(with_noise, 1, 1),
                               FN(external, 1, 1)};
    const char *texts[] = {"ivyc_assign", "random draw", "ivyc_external"};
    write_old_files();
    for (int i = 0; i < COUNT(refused); i++) {
        ASSERT_FAILS(export(refused[i], x), IVYC_ERROR_UNSUPPORTED, texts[i]);
        ASSERT_FAILS(export(IVYC_FUNCTION(repeat, &refused[i], 1, 1), x), IVYC_ERROR_UNSUPPORTED,
                     texts[i]);
    }
    ASSERT_FAILS(export(FN(assign, 1, 1), variable), IVYC_ERROR_UNSUPPORTED, "ivyc_assign");
    ASSERT_VALUES(variable, 1, 2);
    assert_old_files();
    ivyc_free(variable);
}

TEST(bad_arguments_are_refused) {
    ivyc_tensor *x = REALS(1, 2);
    ivyc_function f = FN(sine, 1, 1);
    write_old_files();
    ASSERT_FAILS(ivyc_export(NULL, &x, ".", "model", NULL), IVYC_ERROR_ARGUMENT, "is NULL");
    ASSERT_FAILS(export(f, NULL), IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_FAILS(export_to(NULL, "model", f, x), IVYC_ERROR_ARGUMENT, "folder is NULL");
    ASSERT_FAILS(export_to("", "model", f, x), IVYC_ERROR_ARGUMENT, "folder is \"\"");
    ASSERT_FAILS(export_to(scratch_path("none"), "model", f, x), IVYC_ERROR_IO, "none/model.h");
    ASSERT_FAILS(export(IVYC_FUNCTION(with_outsider, x, 1, 1), x), IVYC_ERROR_ARGUMENT, "outside");
    ASSERT_FAILS(export(FN(export_inside, 1, 1), x), IVYC_ERROR_ARGUMENT, "inside a compiled");
    ivyc_function endless = IVYC_FUNCTION(settle, &(int64_t){INT64_MAX}, 1, 1);
    ASSERT_FAILS(export(with_slopes(&endless), ivyc_zeros(IVYC_INTS(100000), IVYC_FLOAT64)),
                 IVYC_ERROR_MEMORY, "most_steps");

    static const char *const names[][2] = {{NULL, "NULL"},
                                           {"", "identifier"},
                                           {"2d", "identifier"},
                                           {"../up", "identifier"},
                                           {"a*/b", "identifier"},
                                           {"%s", "identifier"},
                                           {"double", "keyword"},
                                           {"class", "keyword"},
                                           {"sin", "libm"},
                                           {"erfcf", "libm"},
                                           {"y1", "libm"},
                                           {"memcpy", "libm"},
                                           {"signbit", "libm"},
                                           {"main", "libm"},
                                           {"math", "libm"},
                                           {"int32_t", "libm"},
                                           {"M_PI", "libm"},
                                           {"UINT8_MAX", "libm"},
                                           {"__x", "starting with a letter"}};
    for (int i = 0; i < COUNT(names); i++)
        ASSERT_FAILS(export_to(scratch_path(""), names[i][0], f, x), IVYC_ERROR_ARGUMENT,
                     names[i][1]);
    assert_old_files();
}

/* Each file needs only libm and <string.h>, and has no data that can be written. */
TEST(any_other_name_builds_alone) {
    static const char *const names[] = {"work", "in0",           "i64",      "kernel0",
                                        "T",    "matmul_double", "EXPORTED", "integrate"};
    for (int i = 0; i < COUNT(names); i++)
        ASSERT_OK(export_to(scratch_path(""), names[i], FN(layer, 1, 1), REALS(1, 2, 3)));
    setenv("FOLDER", scratch_path(""), 1);
    ck_assert_int_eq(
        system("cd \"$FOLDER\" && cc -std=c99 -Wall -Wextra -pedantic -Werror -fno-stack-protector "
               "-c *.c && nm *.o >symbols && grep -q ' T i64$' symbols && "
               "! grep ' [BbCDdU] ' symbols | grep -v ' U \\(tanh\\|memcpy\\|memset\\)$'"),
        0);
}

TEST(a_failure_to_write_leaves_both_files) {
    ivyc_tensor *x = REALS(1, 2, 3);
    write_old_files();
    const char *folder = scratch_path("");
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    /* The header fits within the second limit, and the source does not. */
    for (int i = 0; i < 2; i++) {
        int refused = setrlimit(RLIMIT_FSIZE, &(struct rlimit){i ? 2500 : 100, before.rlim_max});
        ivyc_status status = export_to(folder, "model", FN(layer, 1, 1), x);
        refused |= setrlimit(RLIMIT_FSIZE, &before);
        ck_assert_int_eq(refused, 0);
        ck_assert_int_eq(status, IVYC_ERROR_IO);
        ASSERT_ERROR(IVYC_ERROR_IO, i ? "model.c" : "model.h");
        assert_old_files();
    }
    ck_assert_int_eq(remove(scratch_path("model.h")), 0);
    ck_assert_int_eq(mkdir(scratch_path("model.h"), 0700), 0);
    ASSERT_FAILS(export(FN(layer, 1, 1), x), IVYC_ERROR_IO, "not a regular file");
    ck_assert_str_eq(read_text(scratch_path("model.c")), "old source");
}

static double workspace_bytes(void) {
    const char *line = strstr(read_text(scratch_path("model.h")), "MODEL_WORKSPACE_BYTES ");
    ck_assert_ptr_nonnull(line);
    return strtod(strchr(line, ' '), NULL);
}

static double source_bytes(int64_t steps, int64_t batch) {
    ivyc_function loop = IVYC_FUNCTION(layers, &steps, 1, 1), slopes = with_slopes(&loop);
    ASSERT_OK(export(batched(&slopes), ivyc_zeros(IVYC_INTS(batch, 3), IVYC_FLOAT64)));
    return (double)strlen(read_text(scratch_path("model.c")));
}

/* Only the digits of the lengths make the source longer. */
TEST(size_does_not_follow_a_loop_or_a_batch) {
    double small = source_bytes(100, 30);
    ck_assert_double_lt(source_bytes(1000000, 30), 1.05 * small);
    ck_assert_double_lt(source_bytes(100, 300), 1.05 * small);
    ck_assert_double_lt(source_bytes(100, 30000), 1.05 * small);

    /* Each step keeps its state, and nothing else that is worth keeping. */
    ivyc_function loop = IVYC_FUNCTION(settle, &(int64_t){1000000}, 1, 1);
    ASSERT_OK(export(with_slopes(&loop), ivyc_zeros(IVYC_INTS(100), IVYC_FLOAT64)));
    ck_assert_double_lt(workspace_bytes(), 2.1 * 1000 * sizeof(double[100]));
}

struct attempt {
    ivyc_compiled *fn;
    ivyc_tensor *x;
    const char *folder, *paths[2];
};

static void restore_files(void *user) {
    const struct attempt *attempt = user;
    for (int i = 0; i < 2; i++) write_text(attempt->paths[i], "old");
}

static ivyc_status export_attempt(void *user) {
    struct attempt *attempt = user;
    return ivyc_export(attempt->fn, &attempt->x, attempt->folder, "model",
                       IVYC_EXPORT(.casadi = true));
}

static void see_files(void *user, bool acted) {
    const struct attempt *attempt = user;
    static char text[1 << 16];
    for (int i = 0; i < 2; i++) {
        FILE *file = fopen(attempt->paths[i], "r");
        ck_assert_ptr_nonnull(file);
        size_t length = fread(text, 1, sizeof text, file);
        ck_assert_int_eq(length > strlen("old"), acted);
        see_bytes(text, length);
        (void)fclose(file);
    }
}

TEST(a_shortage_of_memory_loses_nothing) {
    test_backend = "ref";
    use_backend(UNPOOLED);
    ivyc_function loop = IVYC_FUNCTION(layers, &(int64_t){9}, 1, 1), f = with_slopes(&loop);
    struct attempt attempt = {ivyc_compile_fn(f.fn, f.user, 1, 2),
                              REALS(1, 2, 3),
                              scratch_path(""),
                              {scratch_path("model.c"), scratch_path("model.h")}};
    ASSERT_SURVIVES("export", .prepare = restore_files, .act = export_attempt, .observe = see_files,
                    .user = &attempt, .also_for_memory = IVYC_ERROR_IO, .uses_system = true,
                    .stride = 61);
    ivyc_compiled_free(attempt.fn);
}
