/* Choosing a device, and learning what it can do. */
#include "backends/opencl/opencl.h"
#include "backends/opencl/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, LARGEST_GROUP = 256 };

/* GPUs come first. A platform that fails is passed over, so that it cannot hide the others. */
static ivyc_status list_devices(cl_device_id *devices, cl_uint *count) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint num_platforms = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &num_platforms) != CL_SUCCESS ||
        num_platforms == 0)
        return host->fail(IVYC_ERROR_BACKEND, "no OpenCL driver is installed (for a CPU, Debian "
                                              "has pocl-opencl-icd)");
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                    CL_DEVICE_TYPE_CPU};
    for (size_t type = 0; type < sizeof types / sizeof *types; type++) {
        for (cl_uint i = 0; i < num_platforms && i < MOST_PLATFORMS && *count < MOST_DEVICES; i++) {
            cl_uint found = 0, room = MOST_DEVICES - *count;
            if (clGetDeviceIDs(platforms[i], types[type], room, devices + *count, &found) ==
                CL_SUCCESS)
                *count += found < room ? found : room;
        }
    }
    return IVYC_OK;
}

static ivyc_status choose_device(struct opencl *opencl, const char *option) {
    size_t digits = strspn(option, "0123456789");
    if (option[digits])
        return host->fail(IVYC_ERROR_BACKEND, "its option is a device's number, not '%s'", option);
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    TRY(list_devices(devices, &count));
    unsigned long number = strtoul(option, NULL, 10);
    if (number >= count)
        return host->fail(IVYC_ERROR_BACKEND,
                          "there is no OpenCL device %s; the drivers have %u, numbered from 0",
                          digits ? option : "0", count);
    opencl->id = devices[opencl->number = (int)number];
    (void)snprintf(opencl->device.place, sizeof opencl->device.place, "opencl:%lu", number);
    return IVYC_OK;
}

#define ASK(what, answer) CL(clGetDeviceInfo, opencl->id, what, sizeof(answer), &(answer), NULL)

static ivyc_status describe_device(struct opencl *opencl) {
    struct device *device = &opencl->device;
    char name[256], version[512], platform_version[512], driver_version[512];
    size_t largest_group;
    cl_device_fp_config single, wide;
    TRY(ASK(CL_DEVICE_NAME, name));
    TRY(ASK(CL_DEVICE_OPENCL_C_VERSION, version));
    if (strcmp(version, "OpenCL C 1.2") < 0)
        return host->fail(IVYC_ERROR_BACKEND, "%s has only %s, and 1.2 is needed", name, version);
    TRY(ASK(CL_DEVICE_VERSION, platform_version));
    TRY(check_driver_can_compile(platform_version));
    TRY(ASK(CL_DRIVER_VERSION, driver_version));
    (void)snprintf(opencl->compiler, sizeof opencl->compiler, "%s\n%s\n%s", name, platform_version,
                   driver_version);
    TRY(ASK(CL_DEVICE_MAX_WORK_GROUP_SIZE, largest_group));
    TRY(ASK(CL_DEVICE_MAX_PARAMETER_SIZE, device->most_parameter_bytes));
    TRY(ASK(CL_DEVICE_SINGLE_FP_CONFIG, single));
    TRY(ASK(CL_DEVICE_DOUBLE_FP_CONFIG, wide));
    device->has_float64 = wide != 0;
    for (device->group_size = LARGEST_GROUP; (size_t)device->group_size > largest_group;)
        device->group_size /= 2;
    opencl->build_options = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                                ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                : "-cl-std=CL1.2 -w";
    (void)snprintf(device->details, sizeof device->details, "%s, CLBlast%s%s", name,
                   device->has_float64 ? "" : ", no float64",
                   single & CL_FP_DENORM ? "" : ", float32 subnormals are 0");
    return IVYC_OK;
}

static ivyc_status open_queue(struct opencl *opencl) {
    cl_int code;
    opencl->context = clCreateContext(NULL, 1, &opencl->id, NULL, NULL, &code);
    TRY(check_call(code, "clCreateContext"));
    opencl->queue = clCreateCommandQueue(opencl->context, opencl->id, 0, &code);
    return check_call(code, "clCreateCommandQueue");
}

static const ivyc_backend *open_device(const char *option) {
    struct opencl *opencl = calloc(1, sizeof *opencl);
    if (!opencl) {
        host->fail(IVYC_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    opencl->device.driver = &opencl_driver;
    opencl->device.name = "opencl";
    const ivyc_backend *table = NULL;
    if (choose_device(opencl, option) == IVYC_OK && describe_device(opencl) == IVYC_OK &&
        !(table = opened_already(&opencl->device)) && open_queue(opencl) == IVYC_OK)
        table = device_open(&opencl->device);
    if ((opencl->is_open = table && table->context == opencl)) return table;
    if (opencl->queue) clReleaseCommandQueue(opencl->queue);
    if (opencl->context) clReleaseContext(opencl->context);
    free(opencl);
    return table;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    host = given_host;
    if (!check_not_forked()) return NULL;
    struct signals hosts = {0};
    save_signals(&hosts);
    const ivyc_backend *table = open_device(option);
    restore_signals(&hosts);
    return table;
}
