/* Memory and the queue. */
#include "backends/opencl/opencl.h"

ivyc_status check_call(cl_int code, const char *call) {
    if (code == CL_SUCCESS) return IVYC_OK;
    bool no_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    host->fail(no_memory ? IVYC_ERROR_MEMORY : IVYC_ERROR_BACKEND, "%s %s, with OpenCL error %d",
               call, no_memory ? "ran out of memory" : "failed", code);
    return no_memory ? IVYC_ERROR_MEMORY : IVYC_ERROR_BACKEND;
}

/* glibc's hook for a thread's end. Unlike atexit's, it runs before every static destructor. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);
/* NOLINTEND(bugprone-reserved-identifier) */

static void drain_queue(void *device) {
    if (!is_forked()) clFinish(opencl_of(device)->queue);
}

/* PoCL compiles a queued kernel on a thread of its own, and crashes if the program exits meanwhile.
 */
static ivyc_status enter(struct device *device) {
    static _Thread_local uint64_t draining; /* devices, by their numbers */
    uint64_t own = UINT64_C(1) << opencl_of(device)->number;
    if (!opencl_of(device)->is_open) return IVYC_OK;
    if (!(draining & own)) __cxa_thread_atexit_impl(drain_queue, device, &__dso_handle);
    draining |= own;
    return IVYC_OK;
}
static void leave(UNUSED struct device *device) {}

/* A driver may put off finding the memory until its first use, which could be half way through an
 * update. Moving it to the device makes it look now. */
static void *allocate(struct device *device, size_t bytes) {
    struct opencl *opencl = opencl_of(device);
    cl_mem memory = clCreateBuffer(opencl->context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    if (!memory || clEnqueueMigrateMemObjects(opencl->queue, 1, &memory,
                                              CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL,
                                              NULL) == CL_SUCCESS)
        return memory;
    clReleaseMemObject(memory);
    return NULL;
}

static void release(UNUSED struct device *device, void *memory) { clReleaseMemObject(memory); }

static ivyc_status finish(struct device *device) { return CL(clFinish, opencl_of(device)->queue); }

const struct driver opencl_driver = {
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .release = release,
    .open_stage = opencl_open_stage,
    .close_stage = opencl_close_stage,
    .send = opencl_send,
    .fetch = opencl_fetch,
    .await = opencl_await,
    .finish = finish,
    .build = opencl_build,
    .find = opencl_find,
    .unload = opencl_unload,
    .launch = opencl_launch,
    .gemm = opencl_gemm,
    .start_graph = opencl_start_graph,
    .end_graph = opencl_end_graph,
    .run_graph = opencl_run_graph,
    .free_graph = opencl_free_graph,
};
