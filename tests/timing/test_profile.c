/* Profiles of a program, through the API. */
#include "tests/timing/helpers.h"

#include <errno.h>
#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void start(void) { ASSERT_OK(ivyc_time_start(scratch_path("my logs"))); }

static glob_t find_logs(const char *name) {
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/runs/*/%s", scratch_path("my logs"), name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    return found;
}

static int count_logs(const char *name) {
    glob_t found = find_logs(name);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

static const char *log_of(const char *name) {
    glob_t found = find_logs(name);
    ck_assert_msg(found.gl_pathc == 1, "%zu logs match %s", found.gl_pathc, name);
    const char *text = read_text(found.gl_pathv[0]);
    globfree(&found);
    return text;
}

/* Over every section of every run. */
static long sum_of_key(const char *name, const char *key) {
    glob_t found = find_logs(name);
    long sum = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        for (const char *at = read_text(found.gl_pathv[i]); (at = strchr(at, '\n'));)
            if (strncmp(++at, key, strlen(key)) == 0) sum += strtol(at + strlen(key), NULL, 10);
    globfree(&found);
    return sum;
}

static ivyc_tensor *ones(int64_t count) { return ivyc_ones(IVYC_INTS(count), IVYC_FLOAT32); }

static void add_repeatedly(const ivyc_tensor *x, int times) {
    for (int i = 0; i < times; i++) ivyc_free(ivyc_add(x, x));
}

TEST(totals_are_exact_on_a_simulated_clock) {
    ASSERT_OK(ivyc_set_backend("spin:simulated:1000"));
    start_simulated_time();
    ivyc_private_profile_clock(read_clock);
    ivyc_tensor *x = ones(10), *whole = ivyc_ones(IVYC_INTS(10), IVYC_INT32);
    start();
    add_repeatedly(x, 100000);
    for (int i = 0; i < 7; i++) ivyc_add(x, whole);
    ASSERT_OK(ivyc_time_stop());
    ivyc_add(x, x);
    const char *log = log_of("10/math/add.txt");
    ASSERT_HOLDS(log, "<backend 'spin'>\nformat: 1\nprobe: 0.000000020000\nbatch: 1\nthread: 0\n");
    ASSERT_HOLDS(log, "\ncalls: 100007\ntotal: 0.%09d\ntotal_backend: 0.%09d\n",
                 100007 * (1000 + 3 * PROBE) + 7 * 2 * PROBE, 100007 * (1000 + PROBE));
    ASSERT_HOLDS(log,
                 "\ntotal_adaptation: 0.%09d\nintervals: %d\nbackend_intervals: 100007\n"
                 "adaptation_intervals: 7\ncause.cast.count: 7\n",
                 7 * PROBE, 3 * 100007 + 14);
    ASSERT_HOLDS(log_of("run.txt"), "\nfinished: 1\n");
}

TEST(a_call_is_logged_under_its_largest_operand_or_else_its_result) {
    ivyc_tensor *small = ones(9), *large = ones(999),
                *column = ivyc_reshape(large, IVYC_INTS(-1, 1));
    ivyc_to_backend(small, "ref"); /* or its loading would have a log too */
    start();
    ivyc_exp(small);
    ivyc_exp(ones(1000));
    ivyc_mul(column, small);
    ivyc_relu(ones(0));
    ivyc_neg(ivyc_scalar(1));
    ivyc_reduce_std(large, IVYC_ALL_AXES, false, 0);
    ck_assert_ptr_null(ivyc_matmul(small, large));
    ck_assert_ptr_null(ivyc_tanh(NULL));
    ASSERT_OK(ivyc_time_stop());
    static const char *const logs[] = {
        "1/math/exp",         "1000/math/exp",      "1000/general/ones",        "1/general/ones",
        "100/math/mul",       "1/activations/relu", "1/general/scalar",         "1/math/neg",
        "100/general/matmul", "1/math/tanh",        "100/reductions/reduce_std"};
    for (int i = 0; i < COUNT(logs); i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "%s.txt", logs[i]);
        ASSERT_HOLDS(log_of(name), "\ncalls: 1\n");
    }
    ck_assert_int_eq(count_logs("*/*/*"), COUNT(logs));
    ASSERT_HOLDS(log_of("1/math/neg.txt"), "<backend 'none'>");
}

TEST(adaptation_is_split_by_its_cause) {
    ivyc_tensor *x = counting(IVYC_INTS(2, 2), IVYC_FLOAT32), *far = ivyc_to_backend(x, "device"),
                *turned = ivyc_swapaxes(x, 0, 1), *two = ivyc_scalar(2);
    start();
    ivyc_reshape(turned, IVYC_INTS(4));
    ivyc_exp(far);
    ivyc_mul(x, two);
    ASSERT_OK(ivyc_time_stop());
    ASSERT_HOLDS(log_of("1/general/reshape.txt"), "\ncause.copy.count: 1\n");
    ASSERT_HOLDS(log_of("1/math/exp.txt"), "\ncause.host.count: 2\n");
    ASSERT_HOLDS(log_of("1/math/exp.txt"), "\non_host.count: 1\n");
    ck_assert_ptr_null(strstr(log_of("1/math/mul.txt"), "on_host"));
    ASSERT_HOLDS(log_of("1/math/mul.txt"), "\ncause.scalar.count: 1\n");
}

static ivyc_status layer(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_sin(ivyc_matmul(ivyc_exp(in[0]), in[0]));
    return IVYC_OK;
}

/* Here and below, the matrices are too large for their products to be generated. */
BACKEND_TEST(a_compiled_function_shows_its_trace_its_compile_and_each_step) {
    ivyc_tensor *xs[] = {counting(IVYC_INTS(70, 70), IVYC_FLOAT32),
                         counting(IVYC_INTS(80, 80), IVYC_FLOAT32)},
                *y;
    ivyc_compiled *fn = ivyc_compile_fn(layer, NULL, 1, 1);
    start();
    for (int i = 0; i < 9; i++) ASSERT_OK(ivyc_call(fn, &xs[i % 2], &y));
    ASSERT_OK(ivyc_time_stop());
    const char *log = log_of("1000/general/call.txt");
    ck_assert_int_eq(count_logs("*/*/*"), 1);
    ASSERT_HOLDS(log, "\ncompiled: 1\ncalls: 9\n");
    ASSERT_HOLDS(log, "\npart.trace.calls: 2\n");
    ASSERT_HOLDS(log, "\npart.compile.calls: 2\n");
    static const char *const steps[] = {
        "step.kernel.70x70.calls: 10", "step.matmul.70x70.70x70.calls: 5",
        "step.kernel.80x80.calls: 8", "step.matmul.80x80.80x80.calls: 4"};
    const char *reason = ivyc_compiled_fallback(fn);
    for (int i = 0; i < COUNT(steps); i++)
        ASSERT_HOLDS(log, "\npart.%s\n", reason ? "replay.calls: 9" : steps[i]);
    ASSERT_HOLDS(log_of("run.txt"), "<compiled 'test_profile+0x");
    if (reason) ASSERT_HOLDS(log_of("run.txt"), "\nnumber: 1\nreplays_because: %s\n", reason);
    ck_assert_int_eq(strstr(log_of("run.txt"), "replays_because") != NULL, reason != NULL);
    ivyc_compiled_free(fn);
}

static ivyc_status many_layers(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    out[0] = in[0];
    for (int i = 0; i < *(int *)user; i++) out[0] = ivyc_sin(ivyc_matmul(out[0], in[1]));
    return IVYC_OK;
}

BACKEND_TEST(hundreds_of_steps_are_totalled_by_kind_and_shape) {
    int layers = 300;
    ivyc_tensor *xs[] = {counting(IVYC_INTS(2, 70), IVYC_FLOAT32),
                         counting(IVYC_INTS(70, 70), IVYC_FLOAT32)},
                *y;
    ivyc_compiled *fn = ivyc_compile_fn(many_layers, &layers, 2, 1);
    start();
    ASSERT_OK(ivyc_call(fn, xs, &y));
    ASSERT_OK(ivyc_time_stop());
    const char *log = log_of("1000/general/call.txt");
    static const char *const steps[] = {"step.matmul.2x70.70x70.calls: 300",
                                        "step.kernel.2x70.calls: 300"};
    for (int i = 0; i < COUNT(steps); i++)
        ASSERT_HOLDS(log, "\npart.%s\n", ivyc_compiled_fallback(fn) ? "replay.calls: 1" : steps[i]);
    ck_assert_ptr_null(strstr(log, "other"));
    ivyc_compiled_free(fn);
}

TEST(a_compiled_function_is_logged_under_its_name_as_text) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *x = counting(IVYC_INTS(2, 2), IVYC_FLOAT32), *y;
    ivyc_compiled *first = ivyc_compile_fn(layer, NULL, 1, 1),
                  *second = ivyc_compile_fn(layer, NULL, 1, 1);
    char name[301] = "../it's\n<%s>";
    ivyc_compiled_set_name(NULL, name);
    ivyc_compiled_set_name(first, name);
    memset(name, 'x', sizeof name - 1);
    ivyc_compiled_set_name(second, name);
    ivyc_compiled_set_eager(second, true);
    start();
    for (int i = 0; i < 5; i++) ASSERT_OK(ivyc_call(i % 2 ? second : first, &x, &y));
    ivyc_compiled_set_name(first, NULL);
    ASSERT_OK(ivyc_call(first, &x, &y));
    ivyc_compiled_free(first);
    ivyc_compiled_free(second);
    ASSERT_OK(ivyc_time_stop());
    const char *names = log_of("run.txt");
    ASSERT_HOLDS(names, "<compiled '../it's?<%%s>'>\nnumber: 1\n"
                        "replays_because: backend 'ref' generates no kernels\n");
    ASSERT_HOLDS(names, "<compiled '%.200s'>\nnumber: 2\n<compiled 'test_profile+0x", name);
    for (int number = 1; number <= 3; number++)
        ASSERT_HOLDS(log_of("1/general/call.txt"), "\ncompiled: %d\ncalls: %d\n", number,
                     4 - number);
}

/* On the simulated clock a load lasts for one reading. */
TEST(loading_a_backend_is_a_call_of_its_own) {
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_tensor *x = ones(1);
    start_simulated_time();
    ivyc_private_profile_clock(read_clock);
    start();
    ck_assert_ptr_nonnull(ivyc_to_backend(x, "old"));
    ASSERT_OK(ivyc_set_backend("old"));
    ASSERT_OK(ivyc_set_backend("spin:1"));
    ASSERT_OK(ivyc_time_stop());
    const char *log = log_of("1/general/load_backend.txt");
    ASSERT_HOLDS(log, "<backend 'old'>");
    ASSERT_HOLDS(log, "<backend 'spin'>");
    ASSERT_HOLDS(log, "\ncalls: 1\ntotal: 0.%09d\ntotal_backend: 0.%09d\n", PROBE, PROBE);
    ck_assert_int_eq(sum_of_key("1/general/load_backend.txt", "calls: "), 2);
    /* Each call lasts for one reading, and the one that loads for two more, less the load. */
    ASSERT_HOLDS(log_of("1/general/set_backend.txt"), "\ncalls: 2\ntotal: 0.%09d\n", 3 * PROBE);
}

TEST(work_that_fell_back_to_ref_is_totalled_by_slot) {
    ASSERT_OK(ivyc_set_backend("spin:0"));
    ivyc_tensor *x = ones(2), *on_ref = ivyc_to_backend(ones(10), "ref"),
                *far = ivyc_to_backend(ones(100), "device"), *two = ivyc_scalar(2);
    start();
    ivyc_add(x, x);
    for (int i = 0; i < 3; i++) ivyc_matmul(x, x);
    ivyc_matmul(on_ref, on_ref);
    ivyc_exp(x);
    ivyc_exp(far);
    ivyc_neg(two);
    ASSERT_OK(ivyc_time_stop());
    ASSERT_HOLDS(log_of("1/general/matmul.txt"), "\non_ref.matmul.calls: 3\n");
    ASSERT_HOLDS(log_of("1/math/exp.txt"), "\non_ref.elementwise.calls: 1\n");
    ASSERT_HOLDS(log_of("100/math/exp.txt"), "\non_ref.elementwise.calls: 1\n");
    static const char *const own[] = {"1/math/add.txt", "10/general/matmul.txt", "1/math/neg.txt"};
    for (int i = 0; i < COUNT(own); i++) ck_assert_ptr_null(strstr(log_of(own[i]), "on_ref"));
}

/* ref reads every operand where it lies, so only a build with openblas has a row. */
LOOP_TEST(layout_copies_inside_a_slot_are_adaptation, strcmp(test_backends[1], "openblas") == 0) {
    ASSERT_OK(ivyc_set_backend("openblas"));
    ivyc_tensor *dense = counting(IVYC_INTS(32, 32), IVYC_FLOAT32), *bias = ones(200),
                *rows = counting(IVYC_INTS(5, 200), IVYC_FLOAT32),
                *strided = ivyc_slice(counting(IVYC_INTS(64, 64), IVYC_FLOAT32), "::2, ::2");
    /* A product with so few columns goes to BLAS. */
    ivyc_tensor *narrow = counting(IVYC_INTS(32, 3), IVYC_FLOAT32);
    start();
    ivyc_matmul(strided, narrow);
    ivyc_matmul(ivyc_swapaxes(dense, 0, 1), narrow);
    ivyc_add(strided, dense);
    ivyc_mul(rows, bias);
    ivyc_det(dense);
    ASSERT_OK(ivyc_time_stop());
    ASSERT_HOLDS(log_of("1000/general/matmul.txt"),
                 "\nbackend_intervals: 3\nadaptation_intervals: 1\ncause.copy.count: 1\n");
    ASSERT_HOLDS(log_of("1000/math/add.txt"), "\ncause.copy.count: 1\n");
    ASSERT_HOLDS(log_of("1000/linalg/det.txt"), "\ncause.layout.count: 1\n");
    ASSERT_HOLDS(log_of("1000/math/mul.txt"), "\nadaptation_intervals: 0\n");
}

enum { CHAIN = 5000 };

static ivyc_tensor *long_chain(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *x = xs[0];
    for (int i = 0; i < CHAIN; i++) x = ivyc_sin(x);
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

TEST(a_gradient_is_one_call_with_parts_even_when_too_long_to_keep) {
    ivyc_tensor *x = ones(3), *slope;
    start();
    for (int i = 0; i < 2; i++)
        ASSERT_OK(ivyc_execute_with_gradients(long_chain, NULL, &x, 1, NULL, &slope));
    ASSERT_OK(ivyc_time_stop());
    const char *log = log_of("1/gradients/execute_with_gradients.txt");
    ck_assert_int_eq(count_logs("*/*/*"), 1);
    ASSERT_HOLDS(log, "\ncalls: 2\n");
    ASSERT_HOLDS(log, "\npart.forward.sin.calls: %d\n", 2 * CHAIN);
    ASSERT_HOLDS(log, "\npart.forward.sin.intervals: %d\n", 2 * CHAIN * 3);
    ASSERT_HOLDS(log, "\npart.backward.sin.calls: %d\n", 2 * CHAIN);
    ASSERT_HOLDS(log, "\npart.forward.reduce_sum.calls: 2\n");
    ck_assert_ptr_null(strstr(log, "tb0"));
}

static size_t heap_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST(ten_times_the_calls_take_no_more_memory_or_disk) {
    enum { CALLS = SANITIZED ? 100000 : 1000000, MORE_DIGITS = 16 };
    ivyc_tensor *x = ones(1);
    start();
    add_repeatedly(x, CALLS);
    ASSERT_OK(ivyc_time_flush());
    size_t disk = strlen(log_of("1/math/add.txt")), memory = heap_in_use();
    add_repeatedly(x, 9 * CALLS);
    ck_assert_uint_le(heap_in_use(), memory + 4096);
    ASSERT_HOLDS(log_of("run.txt"), "\nfinished: 0\n");
    ASSERT_OK(ivyc_time_stop());
    ck_assert_uint_le(strlen(log_of("1/math/add.txt")), disk + MORE_DIGITS);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 10L * CALLS);
}

static void *add_in_a_region(void *x) {
    ivyc_region_begin("worker");
    add_repeatedly(x, 20000);
    return NULL;
}

TEST(threads_lose_no_call_while_another_flushes) {
    enum { THREADS = 4, WAVES = 3 };
    ivyc_tensor *x = ones(1);
    start();
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, add_in_a_region, x), 0);
        ASSERT_OK(ivyc_time_flush());
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
    ASSERT_OK(ivyc_time_stop());
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 20000L * THREADS * WAVES);
    ck_assert_int_le(sum_of_key("1/math/add.txt", "batch: "), THREADS);
    ck_assert_int_eq(sum_of_key("run.txt", "calls: "), (long)THREADS * WAVES);
}

TEST(a_forked_child_logs_only_its_own_calls) {
    ivyc_tensor *x = ones(1);
    start();
    ivyc_region_begin("outer");
    add_repeatedly(x, 1000);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            add_repeatedly(x, 10);
            _exit(ivyc_time_flush());
        }
        int status = -1;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
    }
    add_repeatedly(x, 100);
    ASSERT_OK(ivyc_time_stop());
    ck_assert_int_eq(count_logs("1/math/add.txt"), 4);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 1130);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "region: "), 4);
    ck_assert_int_eq(sum_of_key("run.txt", "number: "), 4);
}

TEST(regions_nest_and_their_names_stay_text) {
    ivyc_tensor *x = ones(1);
    ivyc_region_begin("before the start");
    start();
    ivyc_region_end();
    for (int i = 0; i < 3; i++) {
        ivyc_region_begin("../../user's\n<epoch>");
        ivyc_region_begin(NULL);
        add_repeatedly(x, 2);
        ivyc_region_end();
        ivyc_region_end();
    }
    char wide[301] = "x";
    for (int i = 1; i + 1 < 300; i += 2) memcpy(wide + i, "é", 3);
    ivyc_region_begin(wide);
    ASSERT_OK(ivyc_time_stop());
    const char *log = log_of("run.txt");
    ASSERT_HOLDS(log, "<region '../../user's?<epoch>'>\nnumber: 1\nthread: 0\ncalls: 3\n");
    ASSERT_HOLDS(log, "<region ''>\nnumber: 2\nparent: 1\nthread: 0\ncalls: 3\n");
    ASSERT_HOLDS(log, "<region '%.199s'>\nnumber: 3\nthread: 0\ncalls: 1\n", wide);
    ASSERT_HOLDS(log_of("1/math/add.txt"), "\nregion: 2\ncalls: 6\n");
    ck_assert_int_eq(count_logs("*"), 2);
}

TEST(regions_past_the_limits_join_their_parents) {
    ivyc_tensor *x = ones(1);
    start();
    for (int i = 0; i < 100; i++) ivyc_region_begin("deep");
    add_repeatedly(x, 1);
    for (int i = 0; i < 100; i++) ivyc_region_end();
    for (int i = 0; i < 2000; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%d", i);
        ivyc_region_begin(name);
        add_repeatedly(x, 1);
        ivyc_region_end();
    }
    ASSERT_OK(ivyc_time_stop());
    ck_assert_int_eq(sum_of_key("run.txt", "calls: "), 1000);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 2001);
    ASSERT_HOLDS(log_of("1/math/add.txt"), "\nthread: 0\ncalls: %d\n", 2000 - (1000 - 32));
}

TEST(each_start_makes_a_run_and_a_bad_one_changes_nothing) {
    ivyc_tensor *x = ones(1);
    write_text(scratch_path("file"), "");
    for (int i = 0; i < 2; i++) {
        start();
        ASSERT_FAILS(ivyc_time_start(scratch_path("file/logs")), IVYC_ERROR_IO,
                     "time_start: cannot make");
        ASSERT_FAILS(ivyc_time_start(NULL), IVYC_ERROR_ARGUMENT, "no name");
        add_repeatedly(x, 5);
    }
    ASSERT_OK(ivyc_time_stop());
    ASSERT_OK(ivyc_time_stop());
    ASSERT_OK(ivyc_time_flush());
    ck_assert_int_eq(count_logs("1/math/add.txt"), 2);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 10);
}

TEST(a_long_run_is_written_on_the_way_and_a_failure_costs_one_warning) {
    start_simulated_time();
    ivyc_private_profile_clock(read_clock);
    ivyc_tensor *x = ones(1);
    start();
    *simulated_time += 6L * SECOND;
    add_repeatedly(x, 3);
    ck_assert_int_eq(sum_of_key("1/math/add.txt", "calls: "), 1);

    ck_assert_int_eq(rename(scratch_path("my logs"), scratch_path("moved")), 0);
    write_text(scratch_path("my logs"), "");
    ck_assert_ptr_nonnull(freopen(scratch_path("errors"), "w", stderr));
    ck_assert_ptr_null(ivyc_cumsum(x, 9));
    for (int i = 0; i < 3; i++) {
        *simulated_time += 6L * SECOND;
        errno = EDOM;
        ivyc_tensor *sum = ivyc_add(x, x);
        ck_assert_int_eq(errno, EDOM);
        ASSERT_VALUES(sum, 2);
    }
    ck_assert_ptr_nonnull(strstr(ivyc_last_error(), "cumsum: "));
    ASSERT_FAILS(ivyc_time_stop(), IVYC_ERROR_IO, "Not a directory");
    (void)fflush(stderr);
    const char *errors = read_text(scratch_path("errors"));
    ASSERT_HOLDS(errors, "libivyc: warning: the timing log is incomplete: cannot make");
    ck_assert_str_eq(strchr(errors, '\n'), "\n");
}
