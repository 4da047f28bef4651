/* The table of workloads. */
#include "bench/runner/job.h"
#include "bench/workloads/ocean.h"

static const int64_t ocean_sizes[] = {4096, 16384, 65536, 262144, 1048576, 4194304, 0};
static const int64_t matrix_sides[] = {256, 1024, 4096, 0}, batches[] = {1, 16, 256, 0};

const struct workload workloads[] = {
    {"eos", "seawater's equation of state", ocean_sizes, prepare_ocean_job, &eos_kernel},
    {"isoneutral", "mixing along density surfaces", ocean_sizes, prepare_ocean_job,
     &isoneutral_kernel},
    {"tke", "a step of turbulent kinetic energy", ocean_sizes, prepare_ocean_job, &tke_kernel},
    {"matmul", "a product of square matrices; the size is their side", matrix_sides,
     prepare_matmul_job, NULL},
    {"conv2d", "ResNet-18's 3x3 layers; the size is the batch", batches, prepare_conv2d_job, NULL},
    {0},
};
