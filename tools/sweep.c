#include "tools/sweep.h"

#include <stdio.h>
#include <time.h>

enum { RECORDS = 5, WARM_UP_CALLS = 5, LARGEST_BATCH = 16, BATCH_NANOSECONDS = 2000 };
enum { LONG_CALL_NANOSECONDS = 500000, YARDSTICK_LINES = 32 };

struct timed_calls {
    const struct function *function;
    struct arguments arguments;
    int size;
    ivyc_tensor *results[LARGEST_BATCH][MOST_RESULTS];
    int counts[LARGEST_BATCH];
    bool failed;
};

static void run_batch(void *user) {
    struct timed_calls *batch = user;
    for (int i = 0; i < batch->size; i++)
        batch->counts[i] = batch->function->run(&batch->arguments, batch->results[i]);
}

static void free_results(void *user) {
    struct timed_calls *batch = user;
    for (int i = 0; i < batch->size; i++) {
        batch->failed |= batch->counts[i] < 0;
        for (int j = 0; j < batch->counts[i]; j++) ivyc_free(batch->results[i][j]);
    }
}

/* Warms up, and makes the batch long enough for the clock to measure. */
static void choose_batch_size(struct timed_calls *batch) {
    int64_t shortest = INT64_MAX;
    batch->size = 1;
    for (int i = 0; i < WARM_UP_CALLS && !batch->failed; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        run_batch(batch);
        clock_gettime(CLOCK_MONOTONIC, &end);
        free_results(batch);
        int64_t taken =
            (end.tv_sec - start.tv_sec) * INT64_C(1000000000) + end.tv_nsec - start.tv_nsec;
        if (taken < shortest) shortest = taken;
        /* One call may be long only for being the first, but two are warm-up enough. */
        if (i > 0 && shortest > LONG_CALL_NANOSECONDS) return;
    }
    while (batch->size < LARGEST_BATCH && batch->size * shortest < BATCH_NANOSECONDS)
        batch->size *= 2;
    run_batch(batch);
    free_results(batch);
}

/* The work is the C library's, so that no change to libivyc or to its flags can move it. */
static void run_yardstick(void *unused) {
    (void)unused;
    char line[64];
    for (int i = 0; i < YARDSTICK_LINES; i++)
        (void)snprintf(line, sizeof line, "%d %5x %s", i * 7919, (unsigned)i, "yardstick");
}

static void do_nothing(void *unused) { (void)unused; }

ivyc_timer *sweep_yardstick_new(void) {
    ivyc_timer *yardstick = ivyc_private_timer_new(NULL);
    if (yardstick) ivyc_private_timer_section(yardstick, "yardstick", 1);
    return yardstick;
}

ivyc_status sweep_function(ivyc_timer *timer, ivyc_timer *yardstick,
                           const struct function *function, const char *backend, int64_t dim) {
    ivyc_status status = ivyc_set_backend(backend);
    if (status != IVYC_OK) return status;
    struct timed_calls batch = {.function = function};
    ivyc_dtype dtype = function->types & TYPE(FLOAT32) ? IVYC_FLOAT32 : IVYC_INT64;
    batch.failed = arguments_build(&batch.arguments, function->sweep, dtype, DENSE, dim) != IVYC_OK;
    if (!batch.failed) choose_batch_size(&batch);
    /* A path is logged under the name that its plugin gives itself. */
    if (!batch.failed)
        ivyc_private_timer_section(
            timer, backend[0] == '/' ? ivyc_private_backend(backend)->name : backend, batch.size);
    ivyc_private_timer_record(yardstick, run_yardstick, do_nothing, NULL);
    for (int i = 0; i < RECORDS && !batch.failed; i++)
        ivyc_private_timer_record(timer, run_batch, free_results, &batch);
    ivyc_private_timer_record(yardstick, run_yardstick, do_nothing, NULL);
    arguments_free(&batch.arguments);
    return batch.failed ? ivyc_last_status() : IVYC_OK;
}
