/* A job that calls one ivyc_fn, eager, compiled or exported, on the same inputs each time. */
#ifndef BENCH_FUNCTION_JOB_H
#define BENCH_FUNCTION_JOB_H

#include "bench/runner/job.h"

enum { MOST_JOB_ARRAYS = 24, INPUT_SEED = 17 };

#define NAMES(...) ((const char *const[]){__VA_ARGS__})

struct job_function {
    ivyc_fn fn; /* takes no user data */
    const char *const *output_names;
    int num_inputs, num_outputs;
};

/* Waits until the inputs are ready, so that making them is never timed. NULL on failure. */
struct job *new_function_job(struct job_function function, ivyc_tensor *const *inputs,
                             const struct job_settings *settings);

/* A function, and where its inputs come from. */
struct function_workload {
    struct job_function function;
    const char *const *input_names;
    /* Makes the inputs for a size. They start as NULL, and on failure one is left so. */
    void (*draw)(ivyc_tensor **inputs, int64_t size);
};

#endif
