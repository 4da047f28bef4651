/* The threads that slots and generated kernels share their work among. OpenBLAS has others, and
 * each set spins for a while after its work, which slows the other. So ours do nearly all. */
#include "backends/openblas/blas_gate.h"
#include "backends/openblas/openblas.h"

#include <cblas.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 1024 };

#ifdef _OPENMP
#include <omp.h>

/* A child inherits libgomp's record of its threads but not the threads, and would wait for them. */
static void stop_threads_for_fork(void) { omp_pause_resource_all(omp_pause_soft); }
#endif

/* ThreadSanitizer cannot see libgomp start and join its threads, so it is told. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define UNWATCHED __attribute__((no_sanitize("thread")))
#define HAPPENS_BEFORE(event) __tsan_release(event)
#define HAPPENS_AFTER(event) __tsan_acquire(event)
#else
#define UNWATCHED
#define HAPPENS_BEFORE(event) (void)(event)
#define HAPPENS_AFTER(event) (void)(event)
#endif

/* With this TLS model the C library allocates no memory for the variable, and so never frees any
 * from another thread. */
static _Thread_local bool is_sharing __attribute__((tls_model("initial-exec")));

/* In a virtual machine, Linux often wakes a thread on the core of the thread that woke it, even if
 * another core is idle, and takes milliseconds to move it. */
static void leave_core(int core) {
    cpu_set_t allowed, others;
    if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(core, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

/* Each part is computed in the caller's floating-point mode. A thread would otherwise keep the one
 * that it was born in, and results would depend on how the work was cut. */
UNWATCHED void in_parallel(int parts, void (*work)(void *user, int part), void *user) {
    /* OpenMP would allocate, and call the system, even for a team of one. */
    if (parts == 1) {
        bool was_sharing = is_sharing;
        is_sharing = true;
        work(user, 0);
        is_sharing = was_sharing;
        return;
    }
    int callers_core = sched_getcpu();
    pthread_t caller = pthread_self();
    femode_t callers_mode;
    fegetmode(&callers_mode);
    char start, end;
    HAPPENS_BEFORE(&start);
#pragma omp parallel for num_threads(parts) schedule(static, 1)
    for (int part = 0; part < parts; part++) {
        HAPPENS_AFTER(&start);
        bool is_helper = !pthread_equal(pthread_self(), caller);
        femode_t own_mode;
        if (is_helper) {
            leave_core(callers_core);
            fegetmode(&own_mode);
            fesetmode(&callers_mode);
        }
        is_sharing = true;
        work(user, part);
        is_sharing = false;
        if (is_helper) fesetmode(&own_mode);
        HAPPENS_BEFORE(&end);
    }
    HAPPENS_AFTER(&end);
}

/* OpenBLAS's threads spin for 2^26 ticks after their work. Ours would queue behind them. */
enum { BLAS_SPIN_NANOSECONDS = 25000000, WORTH_QUEUEING_NANOSECONDS = 1000000 };
static _Atomic int64_t blas_spins_until;

static int64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void note_blas_threads_ran(void) { blas_spins_until = nanoseconds_now() + BLAS_SPIN_NANOSECONDS; }

struct stretches {
    int64_t count, length;
    stretch_work *work;
    void *user;
    _Atomic ivyc_status status;
};

static void run_stretch(void *user, int part) {
    struct stretches *all = user;
    int64_t first = part * all->length;
    ivyc_status status = all->work(all->user, first, smaller(first + all->length, all->count));
    if (status != IVYC_OK) all->status = status;
}

ivyc_status share_widely(int64_t count, double nanoseconds, int64_t grain, stretch_work *work,
                         void *user) {
    double worth = (double)count * nanoseconds / NANOSECONDS_FOR_A_THREAD;
    int64_t parts = worth < compiler.threads ? (int64_t)worth : compiler.threads,
            length = ((count + parts - 1) / parts + grain - 1) / grain * grain;
    if (is_sharing || length >= count ||
        ((double)count * nanoseconds < WORTH_QUEUEING_NANOSECONDS &&
         nanoseconds_now() < blas_spins_until))
        return work(user, 0, count);
    struct stretches all = {count, length, work, user, IVYC_OK};
    in_parallel((int)((count + length - 1) / length), run_stretch, &all);
    /* The cause was recorded on another thread. */
    return all.status == IVYC_ERROR_MEMORY ? host->fail(all.status, "out of memory") : all.status;
}

static struct {
    pthread_mutex_t lock;
    int holders, usual;
} blas = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_blas(void) { pthread_mutex_lock(&blas.lock); }
static void unlock_blas(void) { pthread_mutex_unlock(&blas.lock); }

void hold_blas_threads(void) {
    if (compiler.threads == 1) return;
    lock_blas();
    if (blas.holders++ == 0) {
        blas.usual = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    unlock_blas();
}

void release_blas_threads(void) {
    if (compiler.threads == 1) return;
    lock_blas();
    if (--blas.holders == 0) openblas_set_num_threads(blas.usual);
    unlock_blas();
}

static void prepare_for_forks(void) {
#ifdef _OPENMP
    pthread_atfork(stop_threads_for_fork, NULL, NULL);
#endif
    pthread_atfork(lock_blas, unlock_blas, unlock_blas);
    open_blas_gate();
}

int start_threads(void) {
    cpu_set_t allowed;
    long count;
    const char *asked = secure_getenv("IVYC_NUM_THREADS");
    if (asked && *asked) {
        char *end;
        count = strtol(asked, &end, 10);
        if (*end || count < 1 || count > MOST_THREADS) {
            host->fail(IVYC_ERROR_BACKEND,
                       "IVYC_NUM_THREADS is '%s'; it must be a whole number from 1 to %d", asked,
                       MOST_THREADS);
            return 0;
        }
        openblas_set_num_threads((int)count);
    } else {
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    }
    /* A backend whose loading ran out of memory is opened again. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    return (int)count;
}
