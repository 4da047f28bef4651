/* Loads compiled kernels, and launches them. */
#include <stdlib.h>

#include "backends/cuda/card.h"
#include "backends/cuda/compile.h"

enum { MOST_MEMORIES = MOST_PARAMETER_BYTES / sizeof(CUdeviceptr) };

ivyc_status cuda_build(struct device *device, const char *source, void **module) {
    void *image;
    TRY(compile_image(source, card_of(device)->architecture, &image));
    make_room(device);
    CUmodule loaded;
    ivyc_status status = DRIVER(cuModuleLoadData, &loaded, image);
    free(image);
    if (status == IVYC_OK) *module = loaded;
    return status;
}

ivyc_status cuda_find(UNUSED struct device *device, void *module, const char *name,
                      void **function) {
    CUfunction found;
    TRY(DRIVER(cuModuleGetFunction, &found, module, name));
    *function = found;
    return IVYC_OK;
}

/* These fail only in a context that is lost, which the next call reports. */
void cuda_unload(struct device *device, void *module) {
    if (api.cuStreamSynchronize(card_of(device)->queue) == CUDA_SUCCESS)
        (void)api.cuModuleUnload(module);
}

ivyc_status cuda_launch(struct device *device, const struct launch *launch) {
    if (launch->num_memories > MOST_MEMORIES)
        return host->fail(IVYC_ERROR_BACKEND, "a kernel cannot take %d buffers",
                          launch->num_memories);
    void *arguments[MOST_MEMORIES + 1];
    for (int i = 0; i < launch->num_memories; i++) arguments[i] = (void *)&launch->memories[i];
    arguments[launch->num_memories] = (void *)launch->parameters;
    return DRIVER(cuLaunchKernel, launch->function, (unsigned)launch->groups, 1, 1, GROUP_SIZE, 1,
                  1, 0, stream_of(card_of(device)), arguments, NULL);
}
