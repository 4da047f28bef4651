/* The threads that generated kernels share their work among. */
#include "backends/openblas/openblas.h"

#include <cblas.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024 };

#ifdef _OPENMP
#include <omp.h>

/* A child inherits libgomp's record of its threads but not the threads, and would wait for them. */
static void stop_threads_for_fork(void) { omp_pause_resource_all(omp_pause_soft); }
#endif

void in_parallel(int parts, void (*work)(void *user, int part), void *user) {
#pragma omp parallel for num_threads(parts) schedule(static, 1)
    for (int part = 0; part < parts; part++) work(user, part);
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
#ifdef _OPENMP
    pthread_atfork(stop_threads_for_fork, NULL, NULL);
#endif
    return (int)count;
}
