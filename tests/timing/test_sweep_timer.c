/* The with-time variant on a simulated clock, where every figure is known exactly. */
#include "tests/timing/helpers.h"

#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { DISPATCH = 50 }; /* nanoseconds of a call outside its slot */
enum { BATCH = 4, RECORDS = 5 };

static ivyc_timer *simulated_timer(void) {
    start_simulated_time();
    return ivyc_private_timer_new(read_clock);
}

static const char *finish(ivyc_timer *timer) {
    const char *path = scratch_path("logs/2/math/add.txt");
    ivyc_private_timer_attach(NULL);
    ASSERT_OK(ivyc_private_timer_write(timer, path));
    ivyc_private_timer_free(timer);
    return read_text(path);
}

static void add_a_batch(void *x) {
    for (int i = 0; i < BATCH; i++) {
        *simulated_time += DISPATCH;
        ivyc_add(x, x);
    }
}

static void leave_to_the_scope(void *unused) { (void)unused; }

static const char *analyse(void) {
    char program[PATH_MAX];
    (void)snprintf(program, sizeof program, "%s/ivyc-analyse", build_folder);
    const char *csv = scratch_path("figures.csv");
    char *arguments[] = {program, "--csv", (char *)csv, (char *)scratch_path("logs"), NULL};
    pid_t child;
    int status;
    ck_assert_int_eq(posix_spawn(&child, program, NULL, NULL, arguments, environ), 0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    return read_text(csv);
}

static const int spins[] = {0, 950, 1000000};

LOOP_TEST(the_spin_is_backend_time_and_dispatch_does_not_grow, COUNT(spins)) {
    int spin = spins[row];
    char name[64];
    (void)snprintf(name, sizeof name, "spin:simulated:%d", spin);
    ASSERT_OK(ivyc_set_backend(name));
    ivyc_tensor *x = VECTOR(1, 2);
    ivyc_timer *timer = simulated_timer();
    ivyc_private_timer_section(timer, "spin", BATCH);
    for (int i = 0; i < RECORDS; i++)
        ivyc_private_timer_record(timer, add_a_batch, leave_to_the_scope, x);

    const char *log = finish(timer);
    ASSERT_HOLDS(log, "<backend 'spin'>\nformat: 1\nprobe: 0.000000020000\nbatch: 4\ncalls: 20\n");
    ASSERT_HOLDS(log, "\ntotal: 0.%09d\n",
                 RECORDS * (BATCH * (spin + DISPATCH + 2 * PROBE) + PROBE));
    ASSERT_HOLDS(log, "\ntotal_backend: 0.%09d\n", RECORDS * BATCH * (spin + PROBE));
    ASSERT_HOLDS(log, "\ntotal_adaptation: 0.000000000\n");
    const char *csv = analyse();
    ASSERT_HOLDS(csv, "\n2,math,add,spin,%d.0,%d.0,0.0,%d.0,", spin + DISPATCH, spin, DISPATCH);
}

/* The log's stamp keys in order, each followed by a space. */
static const char *keys_of(const char *log) {
    static char keys[1024];
    int used = 0;
    for (const char *at = log; (at = strstr(at, "\nt")) && used < 1000; at++)
        if (at[4] == ':') used += snprintf(keys + used, 5, "%.3s ", at + 1);
    keys[used] = '\0';
    return keys;
}

static ivyc_timer *attached_timer(void) {
    ivyc_timer *timer = simulated_timer();
    ivyc_private_timer_section(timer, "any", 1);
    ivyc_private_timer_attach(timer);
    return timer;
}

TEST(a_cast_that_the_core_adds_is_adaptation) {
    ASSERT_OK(ivyc_set_backend("spin:simulated:1000"));
    ivyc_tensor *whole = VECTOR_OF(IVYC_INT32, 1, 2), *real = VECTOR(10, 20);
    ivyc_timer *timer = attached_timer();
    ivyc_tensor *sum = ivyc_add(whole, real);
    const char *log = finish(timer);
    ASSERT_VALUES(sum, 11, 22);
    ck_assert_str_eq(keys_of(log), "tb0 to0 to1 tb1 tb2 tb4 ");
    ASSERT_HOLDS(log, "total_backend: 0.000001020\ntotal_adaptation: 0.000000020\n");
}

TEST(a_cast_that_the_user_asks_for_is_backend_time) {
    ivyc_tensor *x = VECTOR(1, 2);
    ivyc_timer *timer = attached_timer();
    ivyc_cast(x, IVYC_INT32);
    ck_assert_str_eq(keys_of(finish(timer)), "tb0 tb1 tb2 tb4 ");
}

TEST(a_trip_through_the_host_is_adaptation) {
    ivyc_tensor *x = ivyc_to_backend(VECTOR(1, 2), "device");
    ivyc_timer *timer = attached_timer();
    ivyc_exp(x);
    ck_assert_str_eq(keys_of(finish(timer)), "tb0 to0 to1 tb1 tb2 to0 to1 tb4 ");
}

TEST(each_public_call_is_one_record_even_a_failed_or_composite_one) {
    ivyc_tensor *x = VECTOR(1, 2);
    ivyc_timer *timer = attached_timer();
    ivyc_reduce_std(x, IVYC_ALL_AXES, false, 0);
    ivyc_cumsum(x, 5);
    ivyc_private_timer_attach(NULL);
    ivyc_exp(x);
    const char *log = finish(timer);
    ASSERT_HOLDS(log, "\ncalls: 2\n");
    ASSERT_HOLDS(log, "\nend of analysis\n");
}

TEST(an_unwritable_log_folder_is_named) {
    ivyc_timer *timer = ivyc_private_timer_new(NULL);
    write_text(scratch_path("file"), "");
    ASSERT_FAILS(ivyc_private_timer_write(timer, scratch_path("file/logs/add.txt")), IVYC_ERROR_IO,
                 "file/logs: Not a directory");
    ASSERT_FAILS(ivyc_private_timer_write(timer, scratch_path("file/add.txt")), IVYC_ERROR_IO,
                 "file/add.txt: Not a directory");
    ivyc_private_timer_free(timer);
}

TEST(the_plugin_also_spins_on_the_real_clock) {
    ASSERT_OK(ivyc_set_backend("spin:2000000"));
    ivyc_tensor *x = VECTOR(1, 2, 3);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    ivyc_tensor *sum = ivyc_add(ivyc_slice(x, "::-1"), ivyc_scalar(10));
    clock_gettime(CLOCK_MONOTONIC, &end);
    ck_assert_int_ge((end.tv_sec - start.tv_sec) * SECOND + end.tv_nsec - start.tv_nsec, 2000000);
    ASSERT_VALUES(sum, 13, 12, 11);
}
