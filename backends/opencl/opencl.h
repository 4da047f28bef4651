/* The opencl backend: the code of backends/device on any OpenCL 1.2 device. */
#ifndef BACKENDS_OPENCL_OPENCL_H
#define BACKENDS_OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include "backends/device/device.h"

#include <CL/cl.h>

struct opencl {
    struct device device;
    int number;   /* among the drivers' devices; under 64 */
    bool is_open; /* and so lasts for ever */
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    const char *build_options;
    char compiler[2048];         /* the device and its driver, for the cache's key */
    struct recording *recording; /* the graph that is being made, or NULL */
};

static inline struct opencl *opencl_of(struct device *device) { return (struct opencl *)device; }

/* IVYC_OK for CL_SUCCESS. Else it records that the call failed. */
ivyc_status check_call(cl_int code, const char *call);
#define CL(function, ...) check_call(function(__VA_ARGS__), #function)

extern const struct driver opencl_driver;

/* programs.c */
ivyc_status opencl_build(struct device *device, const char *source, void **module);
ivyc_status opencl_find(struct device *device, void *module, const char *name, void **function);
void opencl_unload(struct device *device, void *module);

/* commands.c. OpenCL 1.2 has no graphs, so one is a list of the commands to enqueue again. */
ivyc_status opencl_launch(struct device *device, const struct launch *launch);
ivyc_status opencl_gemm(struct device *device, const struct gemm *gemm);
ivyc_status opencl_start_graph(struct device *device);
void *opencl_end_graph(struct device *device);
ivyc_status opencl_run_graph(struct device *device, void *graph);
void opencl_free_graph(struct device *device, void *graph);

/* stages.c */
struct stage *opencl_open_stage(struct device *device);
void opencl_close_stage(struct device *device, struct stage *stage);
transfer opencl_send, opencl_fetch;
ivyc_status opencl_await(struct device *device, struct stage *stage);

/* products.c */
bool clblast_takes(const struct gemm *gemm);
ivyc_status clblast_gemm(struct opencl *opencl, const struct gemm *gemm);

#endif
