#include "examples/ordering_overlap.h"

#include <math.h>
#include <time.h>

enum { LENGTH = 1 << 20, TRIES = 8 };

/* A running sum leaves other cores idle, and two are never fused into one loop. Any time that they
 * save together is therefore overlap. */
static ivyc_status one_branch(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_cumsum(inputs[0], 0);
    return IVYC_OK;
}

static ivyc_status two_branches(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    ivyc_status status = one_branch(inputs, outputs, user);
    return status == IVYC_OK ? one_branch(inputs + 1, outputs + 1, user) : status;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Runs both inputs through a function of `width` branches, and lowers *best if that was faster. */
static ivyc_status try_once(ivyc_compiled *fn, int width, ivyc_tensor *const *inputs,
                            double *best) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *outputs[2];
    ivyc_status status = IVYC_OK;
    double start = now();
    for (int i = 0; i < 2 && status == IVYC_OK; i += width)
        status = ivyc_call(fn, inputs + i, outputs + i);
    if (status == IVYC_OK) status = ivyc_synchronize();
    *best = fmin(*best, now() - start);
    ivyc_scope_end(scope);
    return status;
}

ivyc_status measure_overlap(struct overlap *times) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *inputs[2];
    for (int i = 0; i < 2; i++)
        inputs[i] = ivyc_random_uniform(0, 1, IVYC_INTS(LENGTH), IVYC_FLOAT32);
    ivyc_compiled *one = ivyc_compile_fn(one_branch, NULL, 1, 1);
    ivyc_compiled *two = ivyc_compile_fn(two_branches, NULL, 2, 2);
    *times = (struct overlap){INFINITY, INFINITY};
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < TRIES && status == IVYC_OK; i++) {
        status = try_once(one, 1, inputs, &times->apart);
        if (status == IVYC_OK) status = try_once(two, 2, inputs, &times->together);
    }
    ivyc_compiled_free(one);
    ivyc_compiled_free(two);
    ivyc_scope_end(scope);
    return status;
}
