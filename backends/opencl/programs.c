/* Compiling kernels. Drivers keep their own caches of the results. */
#include "backends/opencl/opencl.h"

#include "backends/opencl/dialect.h"

#include <stdlib.h>

EMBED(opencl_dialect, "backends/opencl/dialect.h");

struct module {
    cl_program program;
    cl_kernel *kernels;
    size_t count;
};

static ivyc_status explain_build(const struct opencl *opencl, cl_program program, cl_int code) {
    size_t bytes = 0;
    if (code != CL_BUILD_PROGRAM_FAILURE) return check_call(code, "clBuildProgram");
    TRY(CL(clGetProgramBuildInfo, program, opencl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes));
    char *log = calloc(bytes + 1, 1);
    if (log) clGetProgramBuildInfo(program, opencl->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    host->fail(IVYC_ERROR_BACKEND, "the device's compiler refused a kernel: %s", log ? log : "");
    free(log);
    return IVYC_ERROR_BACKEND;
}

ivyc_status opencl_build(struct device *device, const char *source, void **module) {
    const struct opencl *opencl = opencl_of(device);
    cl_int code;
    cl_program program = clCreateProgramWithSource(
        opencl->context, 2, (const char *[]){opencl_dialect, source}, NULL, &code);
    TRY(check_call(code, "clCreateProgramWithSource"));
    code = clBuildProgram(program, 1, &opencl->id, opencl->build_options, NULL, NULL);
    struct module *built = code == CL_SUCCESS ? calloc(1, sizeof *built) : NULL;
    if (built) {
        built->program = program;
        *module = built;
        return IVYC_OK;
    }
    ivyc_status status = explain_build(opencl, program, code ? code : CL_OUT_OF_HOST_MEMORY);
    clReleaseProgram(program);
    return status;
}

ivyc_status opencl_find(UNUSED struct device *device, void *module, const char *name,
                        void **function) {
    struct module *built = module;
    cl_kernel *kernels = reallocarray(built->kernels, built->count + 1, sizeof(cl_kernel));
    cl_int code = CL_OUT_OF_HOST_MEMORY;
    if (kernels) {
        built->kernels = kernels;
        *function = kernels[built->count] = clCreateKernel(built->program, name, &code);
    }
    built->count += code == CL_SUCCESS;
    return check_call(code, "clCreateKernel");
}

void opencl_unload(UNUSED struct device *device, void *module) {
    struct module *built = module;
    for (size_t i = 0; i < built->count; i++) clReleaseKernel(built->kernels[i]);
    clReleaseProgram(built->program);
    free(built->kernels);
    free(built);
}
