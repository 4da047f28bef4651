/* A function that has been exported, built by $CC or cc, and loaded. */
#ifndef BENCH_EXPORTED_H
#define BENCH_EXPORTED_H

#include "bench/runner/function_job.h"

struct exported {
    void *library, *workspace;
    int (*run)(void *const *arrays, void *workspace);
    void *arrays[2 * MOST_JOB_ARRAYS]; /* the inputs, and then the outputs */
};

/* Fills a zeroed struct, which must be freed either way. `tensors` has the inputs, and then tensors
 * like the outputs. */
ivyc_status exported_load(struct exported *exported, ivyc_compiled *fn, ivyc_tensor *const *tensors,
                          int count);
void exported_free(struct exported *exported);

static inline size_t tensor_bytes(const ivyc_tensor *x) {
    return (size_t)ivyc_size(x) * ivyc_dtype_size(ivyc_get_dtype(x));
}

#endif
