/* The table of workloads. */
#include "bench/runner/job.h"
#include "bench/workloads/ocean.h"

static const int64_t ocean_sizes[] = {4096, 16384, 65536, 262144, 1048576, 4194304, 0};
static const int64_t matrix_sides[] = {256, 1024, 4096, 0}, batches[] = {1, 16, 256, 0};
static const int64_t problems[] = {10, 0}, rows[] = {64, 0}, steps[] = {2000, 0};

const struct workload workloads[] = {
    {"minimise", "100 Adam steps on a scalar; the size is the number of problems", problems,
     prepare_minimise_job, NULL},
    {"regression", "2,000 steps of a linear model; the size is the batch", rows,
     prepare_regression_job, NULL},
    {"ordering", "two updates in a fixed order; the size is the number of steps", steps,
     prepare_ordering_job, NULL},
    {"eos", "seawater's equation of state", ocean_sizes, prepare_ocean_job, &eos_kernel},
    {"isoneutral", "mixing along density surfaces", ocean_sizes, prepare_ocean_job,
     &isoneutral_kernel},
    {"tke", "a step of turbulent kinetic energy", ocean_sizes, prepare_ocean_job, &tke_kernel},
    {"matmul", "a product of square matrices; the size is their side", matrix_sides,
     prepare_matmul_job, NULL},
    {"conv2d", "ResNet-18's 3x3 layers; the size is the batch", batches, prepare_conv2d_job, NULL},
    {"cnn", "a training step of the Fashion-MNIST network; the size is the batch", rows,
     prepare_cnn_job, NULL},
    {0},
};
