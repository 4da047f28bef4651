/* The workloads that are one call or two on a float64 array: conversions of rotations, and a
 * Fourier transform with its inverse. */
#include "bench/runner/function_job.h"

static void draw_quaternions(ivyc_tensor **inputs, int64_t count) {
    inputs[0] = ivyc_random_normal(0, 1, IVYC_INTS(count, 4), IVYC_FLOAT64);
}

static void draw_vectors(ivyc_tensor **inputs, int64_t count) {
    inputs[0] = ivyc_random_normal(0, 1, IVYC_INTS(count, 3), IVYC_FLOAT64);
}

static void draw_matrices(ivyc_tensor **inputs, int64_t count) {
    draw_quaternions(inputs, count);
    inputs[0] = ivyc_quaternion_to_matrix(inputs[0]);
}

static void draw_field(ivyc_tensor **inputs, int64_t side) {
    inputs[0] = ivyc_random_normal(0, 1, IVYC_INTS(side, side), IVYC_FLOAT64);
}

#define WORKLOAD(name, kind, expression)                                                           \
    static ivyc_status name(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {       \
        (void)user;                                                                                \
        const ivyc_tensor *x = inputs[0];                                                          \
        return (outputs[0] = (expression)) ? IVYC_OK : ivyc_last_status();                         \
    }                                                                                              \
    const struct function_workload name##_workload = {                                             \
        {name, NAMES("y"), 1, 1}, NAMES("x"), draw_##kind};

#define CONVERSION(name, kind, ...) WORKLOAD(name, kind, ivyc_##name(__VA_ARGS__))
EACH_CONVERSION(CONVERSION)

WORKLOAD(fft2, field, ivyc_irfft(ivyc_rfft(x, IVYC_ALL_AXES), IVYC_ALL_AXES, ivyc_dim(x, 1)))
