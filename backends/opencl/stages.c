/* Transfers. OpenCL has no call that pins memory, but drivers pin a host buffer that is mapped. */
#include "backends/opencl/opencl.h"

#include <stdlib.h>

struct mapped_stage {
    struct stage stage;
    cl_mem memory;
    cl_event copied; /* by its last transfer, or NULL */
};

struct stage *opencl_open_stage(struct device *device) {
    struct opencl *opencl = opencl_of(device);
    struct mapped_stage *own = calloc(1, sizeof *own);
    if (!own) return NULL;
    own->memory = clCreateBuffer(opencl->context, CL_MEM_ALLOC_HOST_PTR, STAGE_BYTES, NULL, NULL);
    if (own->memory)
        own->stage.bytes =
            clEnqueueMapBuffer(opencl->queue, own->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               STAGE_BYTES, 0, NULL, NULL, NULL);
    if (own->stage.bytes) return &own->stage;
    opencl_close_stage(device, &own->stage);
    return NULL;
}

/* Gives the place for the event of the stage's next transfer. */
static cl_event *renew_event(struct stage *stage) {
    cl_event *event = &((struct mapped_stage *)stage)->copied;
    if (*event) clReleaseEvent(*event);
    *event = NULL;
    return event;
}

void opencl_close_stage(struct device *device, struct stage *stage) {
    cl_mem memory = ((struct mapped_stage *)stage)->memory;
    renew_event(stage);
    if (stage->bytes)
        clEnqueueUnmapMemObject(opencl_of(device)->queue, memory, stage->bytes, 0, NULL, NULL);
    if (memory) clReleaseMemObject(memory);
    free(stage);
}

ivyc_status opencl_send(struct device *device, struct stage *stage, void *memory, size_t offset,
                        size_t bytes) {
    TRY(CL(clEnqueueWriteBuffer, opencl_of(device)->queue, memory, CL_FALSE, offset, bytes,
           stage->bytes, 0, NULL, renew_event(stage)));
    return CL(clFlush, opencl_of(device)->queue);
}

ivyc_status opencl_fetch(struct device *device, struct stage *stage, void *memory, size_t offset,
                         size_t bytes) {
    TRY(CL(clEnqueueReadBuffer, opencl_of(device)->queue, memory, CL_FALSE, offset, bytes,
           stage->bytes, 0, NULL, renew_event(stage)));
    return CL(clFlush, opencl_of(device)->queue);
}

ivyc_status opencl_await(UNUSED struct device *device, struct stage *stage) {
    const cl_event *event = &((struct mapped_stage *)stage)->copied;
    return *event ? CL(clWaitForEvents, 1, event) : IVYC_OK;
}
