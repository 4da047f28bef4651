/* Under `ulimit -f`, each file that the library writes gives an error, and the program lives on
 * with its signals as they were. */
#include "tests/support.h"

#include <signal.h>
#include <sys/resource.h>

static ivyc_status save_array(const char *path, ivyc_tensor *x) { return ivyc_save_npy(path, x); }

static ivyc_status log_event(const char *path, ivyc_tensor *x) {
    (void)x;
    ivyc_events *events = ivyc_open_events(path);
    ivyc_status status = events ? ivyc_events_scalar(events, "loss", 0, 1) : IVYC_OK;
    ivyc_events_close(events);
    return status;
}

static ivyc_status log_times(const char *path, ivyc_tensor *x) {
    ivyc_status status = ivyc_time_start(path);
    ivyc_neg(x);
    return status == IVYC_OK ? ivyc_time_stop() : status;
}

#ifdef HAVE_JANSSON
static ivyc_status save_named(const char *path, ivyc_tensor *x) {
    return ivyc_save_safetensors(path, (const char *[]){"x"}, &x, 1);
}
#endif

static ivyc_status (*const writers[])(const char *path, ivyc_tensor *x) = {
    save_array,
    log_event,
    log_times,
#ifdef HAVE_JANSSON
    save_named,
#endif
};

/* In the odd rows, the program has blocked the signal itself. */
LOOP_TEST(a_file_that_is_too_large_is_an_error, 2 * COUNT(writers)) {
    sigset_t signals;
    sigemptyset(&signals);
    if (row % 2) sigaddset(&signals, SIGXFSZ);
    ck_assert_int_eq(pthread_sigmask(SIG_SETMASK, &signals, NULL), 0);
    ck_assert(signal(SIGXFSZ, SIG_DFL) != SIG_ERR);
    const char *path = scratch_path("written");
    ivyc_tensor *x = counting(IVYC_INTS(10000), IVYC_FLOAT32);
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);

    /* Check's assertions write to a file, so there are none under the limit. */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, usual.rlim_max});
    ivyc_status status = writers[row / 2](path, x);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_int_eq(status, IVYC_ERROR_IO);
    ASSERT_ERROR(IVYC_ERROR_IO, "File too large");

    ck_assert(pthread_sigmask(SIG_BLOCK, NULL, &signals) == 0 &&
              sigismember(&signals, SIGXFSZ) == row % 2);
    ck_assert(sigpending(&signals) == 0 && !sigismember(&signals, SIGXFSZ));
    ck_assert(signal(SIGXFSZ, SIG_DFL) == SIG_DFL);
}
