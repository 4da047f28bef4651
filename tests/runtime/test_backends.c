/* Finding, loading and mixing backends. */
#include "tests/support.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASSERT_DOES_NOT_LOAD(name, text)                                                           \
    ASSERT_FAILS(ivyc_set_backend(name), IVYC_ERROR_BACKEND, text)

static const char *plugin_path(const char *name) {
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/libivyc_%s.so", plugin_folder, name);
    return path;
}

/* An array needs no slot, so this works even where ref is out of reach. */
static const char *current(void) {
    return ivyc_get_backend(ivyc_array("", 1, IVYC_RANK0, IVYC_UINT8));
}

TEST(the_default_is_openblas_where_that_is_built) {
    ck_assert_str_eq(current(), strcmp(test_backends[1], "openblas") == 0 ? "openblas" : "ref");
}

TEST(the_variable_takes_a_path_and_null_goes_back_to_it) {
    setenv("IVYC_BACKEND", plugin_path("old"), 1);
    ck_assert_str_eq(current(), "old");
    ASSERT_OK(ivyc_set_backend("ref"));
    ck_assert_str_eq(current(), "ref");
    ASSERT_OK(ivyc_set_backend(NULL));
    ck_assert_str_eq(current(), "old");
}

TEST(an_unknown_backend_names_the_paths_tried_and_changes_nothing) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ASSERT_DOES_NOT_LOAD("absent", "set_backend: there is no backend 'absent'");
    ASSERT_ERROR(IVYC_ERROR_BACKEND, plugin_path("absent"));
    ck_assert_str_eq(current(), "ref");
}

TEST(an_unknown_backend_lists_the_installed_ones) {
    ck_assert_int_eq(symlink(plugin_path("old"), scratch_path("libivyc_first.so")), 0);
    ck_assert_int_eq(symlink(plugin_path("old"), scratch_path("libivyc_second.so")), 0);
    setenv("IVYC_BACKEND_PATH", scratch_path(""), 1);
    ASSERT_DOES_NOT_LOAD("Third:fast", "no backend 'Third' (installed: first, second, ");
    ASSERT_ERROR(IVYC_ERROR_BACKEND, ", ref");
}

/* Tensors of two backends cannot be added, so a sum shows that two names gave the same one. */
TEST(a_name_may_be_in_any_case) {
    setenv("IVYC_BACKEND", "REF", 1);
    ck_assert_str_eq(current(), "ref");
    ivyc_tensor *x = VECTOR(1);
    ASSERT_VALUES(ivyc_add(x, ivyc_to_backend(x, "ref")), 2);
    ASSERT_OK(ivyc_set_backend("Spin:7"));
    ASSERT_VALUES(ivyc_add(VECTOR(2), ivyc_to_backend(x, "spin:7")), 3);
    ASSERT_NULL(ivyc_add(VECTOR(2), ivyc_to_backend(x, "SPIN:8")), IVYC_ERROR_BACKEND, "'spin'");
    ASSERT_DOES_NOT_LOAD("SPIN:Soon", "'Soon' is not a number");
}

TEST(the_exact_spelling_comes_before_another_case) {
    ck_assert_int_eq(symlink(plugin_path("old"), scratch_path("libivyc_Ref.so")), 0);
    setenv("IVYC_BACKEND_PATH", scratch_path(""), 1);
    ASSERT_OK(ivyc_set_backend("ref"));
    ck_assert_str_eq(current(), "ref");
    ASSERT_OK(ivyc_set_backend("Ref"));
    ck_assert_str_eq(current(), "old");
}

TEST(a_backend_that_was_asked_for_has_no_substitute) {
    setenv("IVYC_BACKEND", "absent", 1);
    for (int attempt = 0; attempt < 2; attempt++)
        ASSERT_NULL(ivyc_ones(IVYC_INTS(2), IVYC_FLOAT32), IVYC_ERROR_BACKEND, "backend 'absent'");
}

TEST(files_that_are_no_plugins) {
    const char *path = scratch_path("libivyc_text.so");
    ASSERT_DOES_NOT_LOAD(path, "No such file");
    write_text(path, "This is text, and long enough to be taken for the header of a library file.");
    ASSERT_DOES_NOT_LOAD(path, "ELF");
    ASSERT_ERROR(IVYC_ERROR_BACKEND, path);
    ASSERT_DOES_NOT_LOAD(plugin_folder, "it is not a file");
    ASSERT_DOES_NOT_LOAD("stranger", "it is not a plugin, for it lacks ivyc_backend_open");
}

TEST(flawed_plugins) {
    ASSERT_DOES_NOT_LOAD("flawed", "it has ABI version 999, and this libivyc needs 1");
    ASSERT_ERROR(IVYC_ERROR_BACKEND, plugin_path("flawed"));
    ASSERT_DOES_NOT_LOAD("flawed:refuses", ".so: no card was found");
    ASSERT_DOES_NOT_LOAD("flawed:silent", "it gave no table");
    ASSERT_DOES_NOT_LOAD("flawed:tiny", "a size of only 16");
    ASSERT_DOES_NOT_LOAD("flawed:nameless", "lacks a name");
    ASSERT_DOES_NOT_LOAD("flawed:some_memory", "only 1 of the 5 memory functions");
    ASSERT_DOES_NOT_LOAD("ref:fast", "takes no option");
}

TEST(a_slot_that_fails_silently_is_named) {
    ASSERT_OK(ivyc_set_backend("flawed:slot"));
    ASSERT_NULL(ivyc_matmul(VECTOR(1, 2), VECTOR(3, 4)), IVYC_ERROR_BACKEND,
                "matmul: general.matmul of backend 'flawed' failed");
}

TEST(nothing_loads_from_the_current_folder) {
    const char *const lists[] = {"", ".", ":", "/nowhere::"};
    ck_assert_int_eq(chdir(plugin_folder), 0);
    for (int i = 0; i < COUNT(lists); i++) {
        setenv("IVYC_BACKEND_PATH", lists[i], 1);
        ASSERT_DOES_NOT_LOAD("old", "there is no backend 'old'");
    }
    ASSERT_DOES_NOT_LOAD("./libivyc_old.so", "neither a backend's name nor an absolute path");
    ASSERT_DOES_NOT_LOAD("libivyc_old.so", "neither a backend's name nor an absolute path");
}

TEST(the_search_path_comes_before_the_library_folder) {
    ck_assert_int_eq(symlink(plugin_path("old"), scratch_path("libivyc_ref.so")), 0);
    setenv("IVYC_BACKEND_PATH", scratch_path(""), 1);
    ASSERT_OK(ivyc_set_backend("ref"));
    ck_assert_str_eq(current(), "old");
}

TEST(an_older_table_is_read_only_to_its_end) {
    ASSERT_OK(ivyc_set_backend("old"));
    ivyc_tensor *x = VECTOR(1, 2, 3);
    ASSERT_VALUES(ivyc_neg(x), 42, 42, 42);
    ASSERT_VALUES(ivyc_square(x), 1, 4, 9);
    ASSERT_VALUES(ivyc_reduce_sum(x, IVYC_ALL_AXES, false), 6);
    ASSERT_VALUES(ivyc_matmul(x, x), 14);
    ASSERT_VALUES(ivyc_vector_to_skew_symmetric_matrix(ivyc_cast(x, IVYC_FLOAT64)), 0, -3, 2, 3, 0,
                  -1, -2, 1, 0);
}

TEST(calls_follow_their_operands_and_mixing_names_both) {
    ASSERT_OK(ivyc_set_backend("device"));
    ivyc_tensor *far = VECTOR(1, 2);
    ASSERT_OK(ivyc_synchronize());
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *near = VECTOR(10, 20), *pair[] = {far, near};
    ck_assert_str_eq(ivyc_get_device(ivyc_exp(far)), "pretend:0");
    ck_assert_str_eq(ivyc_get_backend(ivyc_ones_like(far)), "device");
    const char *both = "'device' (pretend:0) and 'ref' (cpu)";
    ASSERT_NULL(ivyc_add(far, near), IVYC_ERROR_BACKEND, both);
    ASSERT_NULL(ivyc_matmul(far, near), IVYC_ERROR_BACKEND, both);
    ASSERT_NULL(ivyc_concatenate(pair, 2, 0), IVYC_ERROR_BACKEND, both);
    ASSERT_NULL(ivyc_set_slice(far, near, ":"), IVYC_ERROR_BACKEND, both);
    ASSERT_VALUES(ivyc_add(ivyc_to_backend(ivyc_slice(far, "::-1"), "ref"), near), 12, 21);
    ASSERT_VALUES(ivyc_add(far, ivyc_to_backend(near, "device")), 11, 22);
}

TEST(a_name_and_its_path_are_one_backend) {
    ivyc_tensor *x = VECTOR(1);
    ASSERT_VALUES(ivyc_add(ivyc_to_backend(x, "old"), ivyc_to_backend(x, plugin_path("old"))), 2);
}

static void *name_the_backend(void *unused) {
    (void)unused;
    ivyc_scope scope = ivyc_scope_begin();
    const char *name = current();
    ivyc_scope_end(scope);
    return (void *)name;
}

TEST(the_choice_is_for_the_calling_thread) {
    setenv("IVYC_BACKEND", "ref", 1);
    ASSERT_OK(ivyc_set_backend("device"));
    pthread_t thread;
    void *name;
    ck_assert_int_eq(pthread_create(&thread, NULL, name_the_backend, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, &name), 0);
    ck_assert_str_eq(name, "ref");
}

struct sighting {
    const char *name;
    int count;
    char path[PATH_MAX];
};

static void note_sighting(const char *name, const char *path, void *user) {
    struct sighting *sighting = user;
    if (strcmp(name, sighting->name) != 0) return;
    sighting->count++;
    (void)snprintf(sighting->path, sizeof sighting->path, "%s", path);
}

static void assert_found_once(const char *name, const char *path) {
    struct sighting sighting = {.name = name};
    ASSERT_OK(ivyc_find_backends(note_sighting, &sighting));
    ck_assert_int_eq(sighting.count, 1);
    ck_assert_str_eq(sighting.path, path);
}

TEST(each_backend_is_found_once_where_its_name_leads_and_is_not_loaded) {
    const char *shadow = scratch_path("libivyc_ref.so");
    write_text(shadow, "no library");
    char folders[3 * PATH_MAX];
    (void)snprintf(folders, sizeof folders, "%s:/absent:%.*s:%s", plugin_folder,
                   (int)(strrchr(shadow, '/') - shadow), shadow, plugin_folder);
    setenv("IVYC_BACKEND_PATH", folders, 1);
    assert_found_once("ref", shadow);
    assert_found_once("old", plugin_path("old"));
    ck_assert_int_eq(ivyc_last_status(), IVYC_OK);
    ASSERT_FAILS(ivyc_find_backends(NULL, NULL), IVYC_ERROR_ARGUMENT,
                 "find_backends: the callback is NULL");
}
