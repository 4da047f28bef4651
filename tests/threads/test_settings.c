/* The library leaves the host's signals and floating-point mode as it found them. */
#include "tests/compiler/helpers.h"

#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

/* The build defines this. The default is for linters. */
#ifndef SOURCE_FOLDER
#define SOURCE_FOLDER "."
#endif

struct settings {
    struct sigaction actions[NSIG];
    sigset_t mask;
    stack_t stack;
    int rounding, traps;
    unsigned vector_mode; /* which has flush-to-zero */
};

static void read_settings(struct settings *now) {
    *now = (struct settings){.rounding = fegetround(), .traps = fegetexcept()};
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &now->actions[number]);
    ck_assert_int_eq(pthread_sigmask(SIG_BLOCK, NULL, &now->mask), 0);
    ck_assert_int_eq(sigaltstack(NULL, &now->stack), 0);
#ifdef __SSE__
    now->vector_mode = _mm_getcsr() & ~(unsigned)_MM_EXCEPT_MASK;
#endif
}

static void assert_unchanged(const struct settings *before) {
    const int flags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_NODEFER | SA_ONSTACK | SA_RESETHAND |
                      SA_RESTART | SA_SIGINFO;
    struct settings now;
    read_settings(&now);
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *found = &now.actions[number], *expected = &before->actions[number];
        ck_assert_msg(found->sa_handler == expected->sa_handler &&
                          (found->sa_flags & flags) == (expected->sa_flags & flags),
                      "[%s] the action for signal %d changed", test_backend, number);
        ck_assert_int_eq(sigismember(&now.mask, number), sigismember(&before->mask, number));
    }
    ck_assert_ptr_eq(now.stack.ss_sp, before->stack.ss_sp);
    ck_assert_int_eq(now.rounding, before->rounding);
    ck_assert_int_eq(now.traps, before->traps);
    ck_assert_uint_eq(now.vector_mode, before->vector_mode);
}

static void do_nothing(int number) { (void)number; }

static void choose_unusual_settings(void) {
    static const int handled[] = {SIGINT, SIGUSR1, SIGCHLD, SIGBUS};
    for (int i = 0; i < COUNT(handled); i++)
        ck_assert_int_eq(sigaction(handled[i], &(struct sigaction){.sa_handler = do_nothing}, NULL),
                         0);
    ck_assert(signal(SIGHUP, SIG_IGN) != SIG_ERR);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    ck_assert_int_eq(pthread_sigmask(SIG_BLOCK, &blocked, NULL), 0);
    ck_assert_int_eq(fesetround(FE_UPWARD), 0);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
#ifdef __SSE__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
}

CALLBACK(doubling) { out[0] = ivyc_add(in[0], in[0]); }

enum { SHARED_LENGTH = 1 << 19 }; /* enough for openblas to use two threads */

static ivyc_tensor *filled(int64_t length, float value) {
    float *values = malloc((size_t)length * sizeof *values);
    for (int64_t i = 0; i < length; i++) values[i] = value;
    ivyc_tensor *x =
        ivyc_array(values, (size_t)length * sizeof *values, IVYC_INTS(length), IVYC_FLOAT32);
    free(values);
    return x;
}

static void assert_all_equal(const ivyc_tensor *x, double expected) {
    double *values = values_of(x);
    int64_t right = 0, count = ivyc_size(x);
    while (right < count && values[right] == expected) right++;
    ck_assert_msg(right == count, "element %ld is %a, not %a", (long)right, values[right],
                  expected);
    free(values);
}

LOOP_TEST(every_backend_and_its_kernels_leave_them_alone, 2 * num_test_backends) {
    setenv("IVYC_NUM_THREADS", "2", 1);
    if (row % 2) choose_unusual_settings();
    struct settings before;
    read_settings(&before);
    ASSERT_OK(ivyc_time_start(scratch_path("logs")));
    ASSERT_OK(ivyc_set_backend(test_backend = test_backends[row / 2]));
    assert_unchanged(&before);
    ivyc_tensor *x = filled(SHARED_LENGTH, 1.5F), *y;
    assert_all_equal(ivyc_add(x, x), 3);
    assert_unchanged(&before);
    ivyc_compiled *fn = ivyc_compile_fn(doubling, NULL, 1, 1);
    ASSERT_OK(ivyc_call(fn, &x, &y));
    assert_all_equal(y, 3);
    ivyc_compiled_free(fn);
    ASSERT_OK(ivyc_save_npy(scratch_path("y.npy"), y));
    ASSERT_OK(ivyc_time_stop());
    assert_unchanged(&before);
}

TEST(a_plugin_cannot_change_the_mode_as_it_loads) {
    char *path;
    ck_assert_int_gt(asprintf(&path, "%s/tests/threads/.libs/libmeddler.so", build_folder), 0);
    ASSERT_FAILS(ivyc_set_backend(path), IVYC_ERROR_BACKEND, "lacks ivyc_backend_open");
    ck_assert_int_eq(fegetround(), FE_TONEAREST);
    free(path);
}

#ifdef WITH_OPENCL
TEST(pocl_is_refused_where_it_would_abort) {
    ck_assert(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    setenv("POCL_CACHE_DIR", scratch_path("pocl"), 1);
    if (ivyc_set_backend(test_backend = "opencl") == IVYC_OK)
        ASSERT_VALUES(ivyc_neg(VECTOR(1)), -1);
    else
        ASSERT_ERROR(IVYC_ERROR_BACKEND, "ignores SIGCHLD");
}

TEST(pocl_is_refused_where_its_files_would_be_too_large) {
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}), 0);
    setenv("POCL_CACHE_DIR", scratch_path("pocl"), 1);
    setenv("IVYC_CACHE_DIR", scratch_path("cache"), 1);
    if (ivyc_set_backend(test_backend = "opencl") == IVYC_OK)
        ASSERT_VALUES(ivyc_neg(VECTOR(1)), -1);
    else
        ASSERT_ERROR(IVYC_ERROR_BACKEND, "ulimit -f allows 100000 bytes");
}
#endif

#ifdef WITH_OPENBLAS
TEST(nor_can_a_generated_kernel) {
    const char *wrapper = scratch_path("cc");
    write_text(wrapper, "#!/bin/sh\nexec cc '" SOURCE_FOLDER "/tests/threads/meddler.c' \"$@\"\n");
    ck_assert_int_eq(chmod(wrapper, 0700), 0);
    setenv("IVYC_CC", wrapper, 1);
    setenv("IVYC_CACHE_DIR", scratch_path("cache"), 1);
    use_openblas();
    ivyc_tensor *y;
    run_once(doubling, VECTOR(1), &y, 1);
    ck_assert_int_eq(fegetround(), FE_TONEAREST);
}

CALLBACK(nudging) { out[0] = ivyc_add(in[0], ivyc_scalar(0x1p-30)); }

/* The threads are born in one mode, and then work in the other. */
LOOP_TEST(shared_work_is_all_in_the_callers_present_mode, 2) {
    setenv("IVYC_NUM_THREADS", "2", 1);
    use_openblas();
    ivyc_tensor *x = filled(4 * (int64_t)SHARED_LENGTH, 1), *y;
    for (int turn = row; turn < row + 2; turn++) {
        ck_assert_int_eq(fesetround(turn % 2 ? FE_UPWARD : FE_TONEAREST), 0);
        double expected = turn % 2 ? 1 + 0x1p-23 : 1;
        assert_all_equal(ivyc_add(x, ivyc_scalar(0x1p-30)), expected);
        run_once(nudging, x, &y, 1);
        assert_all_equal(y, expected);
    }
}

/* A product this large goes to the threads of OpenBLAS, which start as it loads. */
TEST(the_mode_at_the_first_load_does_not_outlast_it) {
    setenv("IVYC_NUM_THREADS", "2", 1);
    ck_assert_int_eq(fesetround(FE_UPWARD), 0);
    use_openblas();
    ck_assert_int_eq(fesetround(FE_TONEAREST), 0);
    ivyc_tensor *nudges = ivyc_reshape(filled(1000000, 0x1p-40F), IVYC_INTS(1000, 1000));
    assert_all_equal(ivyc_matmul(ivyc_set_slice(ivyc_set_slice(nudges, ivyc_scalar(0), ":, 2:"),
                                                ivyc_scalar(1), ":, 0"),
                                 ivyc_ones_like(nudges)),
                     1);
}
#endif
