/* The table of workloads. */
#include "bench/runner/job.h"
#include "bench/workloads/ocean.h"

static const int64_t ocean_sizes[] = {4096, 16384, 65536, 262144, 1048576, 4194304, 0};

const struct workload workloads[] = {
    {"eos", "seawater's equation of state", ocean_sizes, prepare_ocean_job, &eos_kernel},
    {"isoneutral", "mixing along density surfaces", ocean_sizes, prepare_ocean_job,
     &isoneutral_kernel},
    {"tke", "a step of turbulent kinetic energy", ocean_sizes, prepare_ocean_job, &tke_kernel},
    {0},
};
