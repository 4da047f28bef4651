/* A host that opens and closes libivyc. It must not link the library, so it does without
 * tests/support.h. */
#include "tests/threads/footprint.h"

#include <dlfcn.h>
#include <ivyc/ivyc.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>

/* The build defines this. The default is for linters. */
#ifndef LIBRARY
#define LIBRARY "libivyc.so"
#endif

enum { THREADS = 8 };

#define CALL(function, ...)                                                                        \
    (__extension__(__typeof__(&function)) dlsym(library, #function))(__VA_ARGS__)

/* Leaves the thread with spare memory and a message, and if asked with a scope. */
static void open_use_and_close(bool ends_scope) {
    /* The loader's own lock already makes each thread wait for the constructors, unseen by TSan. */
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&opening);
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    pthread_mutex_unlock(&opening);
    ck_assert_msg(library, "%s", dlerror());
    ivyc_scope scope = CALL(ivyc_scope_begin, );
    ivyc_tensor *x = CALL(ivyc_arange, 0, 2000, 1, IVYC_FLOAT32);
    ck_assert(CALL(ivyc_item, CALL(ivyc_reduce_sum, x, IVYC_ALL_AXES, false)) == 1999000);
    ck_assert(isnan(CALL(ivyc_item, x)) && CALL(ivyc_last_status, ) == IVYC_ERROR_SHAPE);
    if (ends_scope) CALL(ivyc_scope_end, scope);
    ck_assert_int_eq(dlclose(library), 0);
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    ck_assert_ptr_nonnull(maps);
    int count = 0;
    for (int letter; (letter = getc(maps)) != EOF;) count += letter == '\n';
    ck_assert_int_eq(fclose(maps), 0);
    return count;
}

/* More often than a process has keys for thread-specific data. */
START_TEST(opening_and_closing_costs_nothing_the_second_time) {
    enum { TIMES = PTHREAD_KEYS_MAX + 1 };
    ck_assert_ptr_null(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
    for (int i = 0; i < 2; i++) open_use_and_close(true);
    int mappings = count_mappings();
    struct footprint before = footprint_once_down_to(INT_MAX);
    for (int i = 0; i < TIMES; i++) open_use_and_close(true);
    struct footprint after = footprint_once_down_to(INT_MAX);
    ck_assert_int_eq(after.threads, before.threads);
    ck_assert_int_eq(after.files, before.files);
    ck_assert_uint_lt(after.heap_bytes, before.heap_bytes + TIMES);
    ck_assert_int_lt(count_mappings(), mappings + TIMES / 32); /* a sanitizer's heap adds a few */
}
END_TEST

static void *use_and_outlive(void *all) {
    pthread_barrier_wait(all);
    for (int i = 0; i < 10; i++) open_use_and_close(i % 2);
    pthread_barrier_wait(all);
    return NULL;
}

/* They are older than the first dlopen, and their clean-up runs after the last dlclose. */
START_TEST(threads_outlive_the_library) {
    pthread_t threads[THREADS];
    pthread_barrier_t all;
    ck_assert_int_eq(pthread_barrier_init(&all, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use_and_outlive, &all), 0);
    for (int i = 0; i < THREADS; i++) ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
    /* The library's handlers for a fork must still be there, or be gone altogether. */
    pid_t child = fork();
    if (child == 0) _exit(0);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

int main(void) {
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, 120);
    tcase_add_test(all, opening_and_closing_costs_nothing_the_second_time);
    tcase_add_test(all, threads_outlive_the_library);
    Suite *suite = suite_create("test_unloading");
    suite_add_tcase(suite, all);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
