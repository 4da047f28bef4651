/* Enqueueing kernels and products, or recording them for later. */
#include "backends/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

/* A launch, followed by its memories and parameters; or else a product. */
struct command {
    struct command *next;
    struct launch launch;
    struct gemm gemm;
    void *memories[];
};

struct recording {
    struct command *first, **end;
};

static ivyc_status record(struct opencl *opencl, struct launch launch, const struct gemm *gemm) {
    size_t memory_bytes = (size_t)launch.num_memories * sizeof(void *);
    struct command *command = calloc(1, sizeof *command + memory_bytes + launch.parameter_bytes);
    if (!command) return host->fail(IVYC_ERROR_MEMORY, "out of memory for a graph");
    if (gemm) {
        command->gemm = *gemm;
    } else {
        command->launch = launch;
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only a gemm has no launch */
        command->launch.memories = memcpy(command->memories, launch.memories, memory_bytes);
        command->launch.parameters = memcpy(command->memories + launch.num_memories,
                                            launch.parameters, launch.parameter_bytes);
    }
    *opencl->recording->end = command;
    opencl->recording->end = &command->next;
    return IVYC_OK;
}

ivyc_status opencl_launch(struct device *device, const struct launch *launch) {
    struct opencl *opencl = opencl_of(device);
    if (opencl->recording) return record(opencl, *launch, NULL);
    cl_uint count = (cl_uint)launch->num_memories;
    for (cl_uint i = 0; i < count; i++)
        TRY(CL(clSetKernelArg, launch->function, i, sizeof(cl_mem), &launch->memories[i]));
    TRY(CL(clSetKernelArg, launch->function, count, launch->parameter_bytes, launch->parameters));
    size_t group = (size_t)device->group_size, threads = (size_t)launch->groups * group;
    return CL(clEnqueueNDRangeKernel, opencl->queue, launch->function, 1, NULL, &threads, &group, 0,
              NULL, NULL);
}

ivyc_status opencl_gemm(struct device *device, const struct gemm *gemm) {
    struct opencl *opencl = opencl_of(device);
    if (!clblast_takes(gemm)) return IVYC_ERROR_UNSUPPORTED;
    return opencl->recording ? record(opencl, (struct launch){0}, gemm)
                             : clblast_gemm(opencl, gemm);
}

ivyc_status opencl_start_graph(struct device *device) {
    struct recording *recording = opencl_of(device)->recording = calloc(1, sizeof *recording);
    if (!recording) return host->fail(IVYC_ERROR_MEMORY, "out of memory for a graph");
    recording->end = &recording->first;
    return IVYC_OK;
}

void *opencl_end_graph(struct device *device) {
    struct recording *recording = opencl_of(device)->recording;
    opencl_of(device)->recording = NULL;
    return recording;
}

ivyc_status opencl_run_graph(struct device *device, void *graph) {
    for (const struct command *command = ((struct recording *)graph)->first; command;
         command = command->next)
        TRY(command->launch.function ? opencl_launch(device, &command->launch)
                                     : clblast_gemm(opencl_of(device), &command->gemm));
    return IVYC_OK;
}

void opencl_free_graph(UNUSED struct device *device, void *graph) {
    for (struct command *command = ((struct recording *)graph)->first, *next; command;
         command = next) {
        next = command->next;
        free(command);
    }
    free(graph);
}
