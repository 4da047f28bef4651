/* NVIDIA's driver, which is loaded at run time so that its absence can be explained. */
#ifndef BACKENDS_CUDA_API_H
#define BACKENDS_CUDA_API_H

#include <cuda.h>
#include <ivyc/types.h>

/* cuda.h renames many of these to their current versions, such as cuMemAlloc_v2. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxSynchronize)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetName)                                                                             \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDriverGetVersion)                                                                          \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuInit)                                                                                      \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemFreeHost)                                                                               \
    X(cuMemGetInfo)                                                                                \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamEndCapture)                                                                          \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)

extern struct driver_api {
#define DECLARE_FUNCTION(name) __typeof__(name) *name;
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
    int version; /* the newest CUDA that it runs, as CUDA_VERSION is written */
    int num_cards;
} api;

/* Fills `api`, or says whether the driver, a newer driver or a card is missing. */
ivyc_status start_driver(void);

#endif
