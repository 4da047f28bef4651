/* The stand-in driver's modules. Their kernels run as OpenCL on a CPU, with the text and options of
 * the opencl backend, so that the two share PoCL's cache. */
#include "tests/standin/standin.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backends/device/device.h"

EMBED(opencl_dialect, "backends/opencl/dialect.h");

enum { MOST_PLATFORMS = 16, PARAMETER_BYTES = 4096, MOST_POINTERS = PARAMETER_BYTES / 8 };

static struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} cpu;

struct CUmod_st {
    struct object object;
    cl_program program;
    CUfunction functions;
};

struct CUfunc_st {
    CUfunction next;
    CUmodule module;
    cl_kernel kernel;
    cl_uint num_pointers;
    size_t struct_bytes;
};

struct kernel_launch {
    CUfunction function;
    size_t threads, block;
    char by_value[PARAMETER_BYTES];
    CUdeviceptr pointers[MOST_POINTERS];
};

static void open_cpu(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !cpu.device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &cpu.device, NULL);
    if (!cpu.device) misuse("the stand-in needs PoCL (Debian: pocl-opencl-icd)");
    cpu.context = clCreateContext(NULL, 1, &cpu.device, NULL, NULL, NULL);
    cpu.queue = clCreateCommandQueue(cpu.context, cpu.device, 0, NULL);
    REQUIRE(cpu.queue);
}

/* PTX runs on any later card, and a cubin only within its major version. */
static bool suits_card(const char *image) {
    int target = (int)strtol(image + strcspn(image, "0123456789"), NULL, 10);
    return target <= card_capability &&
           (strncmp(image, "compute_", 8) == 0 || target / 10 == card_capability / 10);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER();
    static const char marker[] = "/* end of dialect */\n";
    const char *end_of_dialect = strstr(image, marker);
    REQUIRE(end_of_dialect && suits_card(image));
    require_no_strict_capture();
    if (!cpu.queue) open_cpu();
    const char *texts[] = {opencl_dialect, end_of_dialect + strlen(marker)};
    cl_program program = clCreateProgramWithSource(cpu.context, 2, texts, NULL, NULL);
    if (clBuildProgram(program, 1, &cpu.device,
                       "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt", NULL, NULL)) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, cpu.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        misuse(log);
    }
    *module = new_object(sizeof **module);
    (*module)->program = program;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER();
    require_usable(module);
    cl_kernel kernel = clCreateKernel(module->program, name, NULL);
    cl_uint count;
    if (!kernel || clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL))
        return CUDA_ERROR_NOT_FOUND;
    /* OpenCL does not tell a struct's size. A driver that checks it takes only the right one. */
    static const char zeros[PARAMETER_BYTES];
    size_t bytes = PARAMETER_BYTES;
    while (bytes > 0 && clSetKernelArg(kernel, count - 1, bytes, zeros) != CL_SUCCESS) bytes--;
    REQUIRE(bytes > 0 && count <= MOST_POINTERS);
    struct CUfunc_st found = {module->functions, module, kernel, count - 1, bytes};
    *function = module->functions = duplicate(&found, sizeof found);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER();
    require_usable(module);
    require_no_strict_capture();
    for (CUfunction function = module->functions; function; function = function->next)
        clReleaseKernel(function->kernel);
    clReleaseProgram(module->program);
    module->object.destroyed = true;
    return CUDA_SUCCESS;
}

/* It relies on a CPU's driver working on the host's memory in place. */
static void run_kernel(const void *arguments) {
    const struct kernel_launch *launch = arguments;
    CUfunction function = launch->function;
    require_usable(function->module);
    cl_mem buffers[MOST_POINTERS];
    cl_uint count = function->num_pointers;
    for (cl_uint i = 0; i < count; i++) {
        size_t bytes = 0;
        void *start = launch->pointers[i] ? reach_allocation(launch->pointers[i], &bytes) : NULL;
        buffers[i] =
            start ? clCreateBuffer(cpu.context, CL_MEM_USE_HOST_PTR, bytes, start, NULL) : NULL;
        REQUIRE(!clSetKernelArg(function->kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    REQUIRE(!clSetKernelArg(function->kernel, count, function->struct_bytes, launch->by_value));
    REQUIRE(!clEnqueueNDRangeKernel(cpu.queue, function->kernel, 1, NULL, &launch->threads,
                                    &launch->block, 0, NULL, NULL));
    REQUIRE(!clFinish(cpu.queue));
    for (cl_uint i = 0; i < count; i++)
        if (buffers[i]) clReleaseMemObject(buffers[i]);
}

/* The struct may be shorter than this, so the system reads it, and stops at a page that faults. */
static void copy_what_is_readable(void *to, char *from, size_t bytes) {
    size_t page = (size_t)getpagesize(), first = page - (uintptr_t)from % page;
    if (first > bytes) first = bytes;
    struct iovec parts[] = {{from, first}, {from + first, bytes - first}};
    REQUIRE(process_vm_readv(getpid(), &(struct iovec){to, bytes}, 1, parts, 2, 0) > 0);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    ENTER();
    require_usable(function->module);
    REQUIRE(grid_x >= 1 && grid_x <= INT32_MAX && block_x >= 1 && block_x <= 1024);
    REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !shared_bytes && !extra);
    struct kernel_launch launch = {function, (size_t)grid_x * block_x, block_x, {0}, {0}};
    cl_uint count = function->num_pointers;
    for (cl_uint i = 0; i < count; i++)
        memcpy(&launch.pointers[i], parameters[i], sizeof(CUdeviceptr));
    copy_what_is_readable(launch.by_value, parameters[count], function->struct_bytes);
    submit(stream, run_kernel, &launch,
           offsetof(struct kernel_launch, pointers) + count * sizeof(CUdeviceptr));
    return CUDA_SUCCESS;
}
