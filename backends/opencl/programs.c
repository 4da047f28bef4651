/* Compiling kernels, through the disk cache. */
#include "backends/opencl/opencl.h"

#include "backends/jit/cache.h"
#include "backends/opencl/dialect.h"

#include <stdio.h>
#include <stdlib.h>

EMBED(opencl_dialect, "backends/opencl/dialect.h");

struct built_program {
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

/* NULL if the cache has none, or the driver no longer takes it. */
static cl_program load_binary(const struct opencl *opencl, jit_bytes key) {
    size_t size;
    unsigned char *binary = cache_fetch(key, &size);
    cl_program program =
        binary ? clCreateProgramWithBinary(opencl->context, 1, &opencl->id, &size,
                                           (const unsigned char *[]){binary}, NULL, NULL)
               : NULL;
    free(binary);
    if (!program ||
        clBuildProgram(program, 1, &opencl->id, opencl->build_options, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static void keep_binary(cl_program program, jit_bytes key) {
    size_t size = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS ||
        size == 0)
        return;
    void *binary = malloc(size);
    if (binary &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        cache_keep(key, (jit_bytes){binary, size});
    free(binary);
}

static ivyc_status compile(const struct opencl *opencl, const char *source, jit_bytes key,
                           cl_program *program) {
    cl_int code;
    *program = clCreateProgramWithSource(opencl->context, 2,
                                         (const char *[]){opencl_dialect, source}, NULL, &code);
    TRY(check_call(code, "clCreateProgramWithSource"));
    code = clBuildProgram(*program, 1, &opencl->id, opencl->build_options, NULL, NULL);
    if (code != CL_SUCCESS) return explain_build(opencl, *program, code);
    keep_binary(*program, key);
    return IVYC_OK;
}

ivyc_status opencl_build(struct device *device, const char *source, void **module) {
    const struct opencl *opencl = opencl_of(device);
    struct built_program *built = calloc(1, sizeof *built);
    char *text;
    int length = built ? asprintf(&text, "%s\n%s\n%s%s", opencl->compiler, opencl->build_options,
                                  opencl_dialect, source)
                       : -1;
    if (length < 0) {
        free(built);
        return host->fail(IVYC_ERROR_MEMORY, "out of memory for a kernel");
    }
    jit_bytes key = {text, (size_t)length};
    built->program = load_binary(opencl, key);
    ivyc_status status = built->program ? IVYC_OK : compile(opencl, source, key, &built->program);
    free(text);
    if (status == IVYC_OK)
        *module = built;
    else
        opencl_unload(device, built);
    return status;
}

ivyc_status opencl_find(UNUSED struct device *device, void *module, const char *name,
                        void **function) {
    struct built_program *built = module;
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
    struct built_program *built = module;
    for (size_t i = 0; i < built->count; i++) clReleaseKernel(built->kernels[i]);
    if (built->program) clReleaseProgram(built->program);
    free(built->kernels);
    free(built);
}
