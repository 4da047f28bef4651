/* What happens once in a process or thread, short of memory. Each attempt has a process. */
#include "tests/faults/allocator.h"
#include "tests/faults/sweep.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAS_REFUSED = 10, HAD_ENOUGH };

/* Gives whether anything was refused. Check's assertions reach it from a child too. */
typedef bool attempt(int nth, enum shortage shortage);

static void sweep_in_children(attempt *run) {
    for (int nth = 1;; nth++)
        for (enum shortage shortage = BRIEF; shortage < SHORTAGES; shortage++) {
            pid_t child = check_fork();
            if (child == 0) _exit(run(nth, shortage) ? WAS_REFUSED : HAD_ENOUGH);
            int status;
            ck_assert_int_eq(waitpid(child, &status, 0), child);
            if (status == W_EXITCODE(HAD_ENOUGH, 0)) {
                ck_assert_int_gt(nth, 1);
                return;
            }
            ck_assert_msg(status == W_EXITCODE(WAS_REFUSED, 0),
                          "[%s] allocation %d, shortage %d: wait status %#x", test_backend, nth,
                          shortage, status);
        }
}

static void assert_works(void) {
    ivyc_tensor *y = ivyc_matmul(F32(IVYC_INTS(1, 2), 1, 2), F32(IVYC_INTS(2, 1), 3, 4));
    ASSERT_VALUES(y, 11);
    ck_assert_str_eq(ivyc_get_backend(y), test_backend);
}

static bool load_backend(int nth, enum shortage shortage) {
    uint64_t mark = mark_blocks();
    begin_shortage(nth, shortage);
    ivyc_status status = ivyc_set_backend(test_backend);
    bool refused = end_shortage();
    if (status != IVYC_OK) {
        ck_assert_msg(refused && (status == IVYC_ERROR_MEMORY || status == IVYC_ERROR_BACKEND) &&
                          *ivyc_last_error(),
                      "status %d: %s", status, ivyc_last_error());
        while (dlerror()) continue;
        /* A plugin stays mapped, and OpenBLAS's libraries keep what they took as they started. */
        if (strcmp(test_backend, "openblas") != 0)
            ck_assert_int_lt(block_held(mark, mark_blocks()), 0);
        ASSERT_OK(ivyc_set_backend(test_backend));
    }
    assert_works();
    return refused;
}

SWEEP_TEST(loading_a_backend_survives, 1) {
    /* OpenBLAS ends the process if it cannot start a thread. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("IVYC_NUM_THREADS", "1", 1);
    ivyc_fail(IVYC_ERROR_ARGUMENT, "this makes the thread's buffer for messages");
    sweep_in_children(load_backend);
}

struct first_call {
    int nth;
    enum shortage shortage;
    bool refused;
};

static void *make_first_call(void *user) {
    struct first_call *call = user;
    begin_shortage(call->nth, call->shortage);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x =
        ivyc_set_backend(test_backend) == IVYC_OK ? ivyc_ones(IVYC_INTS(2), IVYC_FLOAT32) : NULL;
    call->refused = end_shortage();
    if (x)
        ASSERT_VALUES(x, 1, 1);
    else
        ASSERT_ERROR(IVYC_ERROR_MEMORY, "out of");
    assert_works();
    ivyc_scope_end(scope);
    return NULL;
}

static bool start_thread(int nth, enum shortage shortage) {
    struct first_call call = {nth, shortage, false};
    pthread_t thread;
    uint64_t mark = mark_blocks();
    ck_assert_int_eq(pthread_create(&thread, NULL, make_first_call, &call), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_int_lt(block_held(mark, mark_blocks()), 0);
    return call.refused;
}

SWEEP_TEST(a_threads_first_call_survives, 1) {
    use_backend(POOLED);
    /* A device's buffers go to the pool, which outlasts the thread. */
    ivyc_set_pool_limit(0);
    sweep_in_children(start_thread);
}

static bool profile(int nth, enum shortage shortage) {
    const char *folder = scratch_path("logs");
    ivyc_tensor *x = VECTOR(1, 2);
    begin_shortage(nth, shortage);
    ivyc_status started = ivyc_time_start(folder);
    ivyc_region_begin("a region");
    ivyc_tensor *y = ivyc_reduce_sum(ivyc_add(x, x), IVYC_ALL_AXES, false);
    ivyc_region_end();
    ivyc_status stopped = ivyc_time_stop();
    bool refused = end_shortage();
    if (y) ASSERT_VALUES(y, 6);
    if (!y || started != IVYC_OK || stopped != IVYC_OK)
        ck_assert_msg(refused && strstr(ivyc_last_error(), "memory"), "%s", ivyc_last_error());
    ASSERT_OK(ivyc_time_start(folder));
    assert_works();
    ASSERT_OK(ivyc_time_stop());
    return refused;
}

TEST(a_profile_survives) {
    test_backend = "ref";
    use_backend(UNPOOLED);
    sweep_in_children(profile);
}
