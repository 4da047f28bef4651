/* What the runner needs of a workload. To add one, write its `prepare` and give it a row in
 * workloads.c. Failures are reported as libivyc's are, through ivyc_last_error. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include <ivyc/ivyc.h>
#include <stdlib.h>

struct job_settings {
    int64_t size;
    bool compiled, fast_math, exported;
    const char *inputs; /* a file or folder of arrays that takes the place of `size`, or NULL */
};

/* A workload made ready on the current backend. It starts a larger struct of the workload's own. */
struct job {
    /* The work that is timed. Its results go to the caller's scope, and need not be finished. */
    ivyc_status (*call)(struct job *job);
    /* Saves the latest call's results, while their scope is open. */
    ivyc_status (*save)(const struct job *job, const char *path);
    void (*free)(struct job *job);
    size_t bytes;     /* of the latest call's inputs and outputs */
    int64_t examples; /* that a call trains on, or 0 */
};

/* Memory for the larger struct, which is released with free. NULL on failure. */
static inline void *allocate_job(size_t bytes) {
    void *job = malloc(bytes);
    if (!job) ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    return job;
}

struct workload {
    const char *name, *summary;
    const int64_t *default_sizes; /* ends with 0 */
    /* The job's tensors go to the caller's scope, which must outlast it. NULL on failure. */
    struct job *(*prepare)(const void *definition, const struct job_settings *settings);
    const void *definition;
};

/* Ends with a row that has no name. */
extern const struct workload workloads[];

/* `prepare` for a definition that is a struct ocean_kernel. */
struct job *prepare_ocean_job(const void *definition, const struct job_settings *settings);

/* `prepare` for a definition that is one of these. */
struct job *prepare_function_job(const void *definition, const struct job_settings *settings);
extern const struct function_workload matmul_workload, stream_workload, conv2d_workload,
    conv2d_gradients_workload, linearise_workload, riccati_workload, mppi_workload,
    mppi_drawn_workload, arm_workload, wave_workload, fft2_workload;

/* The same, with the inputs cast to bfloat16 beforehand. */
struct job *prepare_bfloat16_job(const void *definition, const struct job_settings *settings);

/* X(function, its operand, its arguments...) */
#define EACH_CONVERSION(X)                                                                         \
    X(quaternion_to_matrix, quaternions, x)                                                        \
    X(matrix_to_quaternion, matrices, x)                                                           \
    X(rotation_vector_to_quaternion, vectors, x)                                                   \
    X(quaternion_to_rotation_vector, quaternions, x)                                               \
    X(rotation_vector_to_matrix, vectors, x)                                                       \
    X(matrix_to_rotation_vector, matrices, x)                                                      \
    X(euler_to_matrix, vectors, x, "ZYX")                                                          \
    X(matrix_to_euler, matrices, x, "ZYX")
#define DECLARE_CONVERSION(name, ...) extern const struct function_workload name##_workload;
EACH_CONVERSION(DECLARE_CONVERSION)

/* The definition is a bool, which says whether the network computes in bfloat16. The size is the
 * batch of images. */
struct job *prepare_cnn_job(const void *is_narrow, const struct job_settings *settings);

/* These take no definition. The size is the number of problems, the rows of a batch, and the number
 * of steps.
 */
struct job *prepare_minimise_job(const void *definition, const struct job_settings *settings);
struct job *prepare_regression_job(const void *definition, const struct job_settings *settings);
struct job *prepare_ordering_job(const void *definition, const struct job_settings *settings);

/* These need a folder of inputs that holds the model too. The second's definition is a bool, which
 * says whether to train. */
struct job *prepare_decode_job(const void *definition, const struct job_settings *settings);
struct job *prepare_onnx_job(const void *trains, const struct job_settings *settings);

#endif
