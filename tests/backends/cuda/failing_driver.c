/* A libcuda.so.1 that gets no further than counting its cards. DRIVER_VERSION, DRIVER_INIT and
 * DRIVER_CARDS in the environment give its answers. */
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/api.h"

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* The functions that have an answer take one argument. The rest do not look at theirs. */
static CUresult answer(const char *function, int *result) {
    if (strcmp(function, "cuInit") == 0) return (CUresult)setting("DRIVER_INIT", CUDA_SUCCESS);
    if (strcmp(function, "cuDriverGetVersion") == 0)
        *result = setting("DRIVER_VERSION", CUDA_VERSION);
    else if (strcmp(function, "cuDeviceGetCount") == 0)
        *result = setting("DRIVER_CARDS", 0);
    else
        return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

#define QUOTED(name) #name
#define DEFINE_FUNCTION(name)                                                                      \
    IVYC_API CUresult failing_##name(int *result) __asm__(QUOTED(name));                           \
    CUresult failing_##name(int *result) { return answer(#name, result); }
DRIVER_FUNCTIONS(DEFINE_FUNCTION)
