#include "backends/cuda/compile.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/dialect.h"
#include "backends/device/device.h"
#include "backends/jit/cache.h"
#include "backends/jit/text.h"

EMBED(dialect_text, "backends/cuda/dialect.h");

#define NVRTC(function, ...) check_nvrtc(function(__VA_ARGS__), #function)

enum { NUM_OPTIONS = 7 };

struct job {
    char *text;
    char target_option[48];
    const char *options[NUM_OPTIONS];
    bool as_ptx;
    void *image;
    size_t image_bytes;
};

static ivyc_status out_of_memory(void) {
    return host->fail(IVYC_ERROR_MEMORY, "out of memory to compile a kernel");
}

static ivyc_status check_nvrtc(nvrtcResult result, const char *call) {
    if (result == NVRTC_SUCCESS) return IVYC_OK;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return out_of_memory();
    return host->fail(IVYC_ERROR_BACKEND, "%s failed: %s", call, nvrtcGetErrorString(result));
}

/* NVRTC's version has no patch number, so its file's size and time stand for that. */
static struct {
    int major, minor;
    struct stat file;
} compiler;

/* NVRTC loads its builtins by name, and our run path does not reach that search. It takes a library
 * of that name which is already loaded. If this fails, its own search may still succeed. */
static void load_builtins_beside(const char *library) {
    const char *slash = strrchr(library, '/');
    if (!slash) return;
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
                          (int)(slash - library), library, compiler.major, compiler.minor);
    if (length < PATH_MAX && !dlopen(path, RTLD_LAZY | RTLD_LOCAL)) (void)dlerror();
}

static void find_compiler(void) {
    Dl_info library;
    if (nvrtcVersion(&compiler.major, &compiler.minor) != NVRTC_SUCCESS ||
        !dladdr((void *)nvrtcVersion, &library) || stat(library.dli_fname, &compiler.file) != 0)
        return;
    load_builtins_beside(library.dli_fname);
}

/* The newest that NVRTC knows and that the card can run. */
static ivyc_status choose_target(int architecture, int *target) {
    int count;
    TRY(NVRTC(nvrtcGetNumSupportedArchs, &count));
    int *known = calloc((size_t)count, sizeof *known);
    if (!known) return out_of_memory();
    ivyc_status status = NVRTC(nvrtcGetSupportedArchs, known);
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture && known[i] > *target) *target = known[i];
    free(known);
    if (status != IVYC_OK || *target > 0) return status;
    return host->fail(IVYC_ERROR_BACKEND, "the card, an sm_%d, is too old for NVRTC %d.%d",
                      architecture, compiler.major, compiler.minor);
}

static ivyc_status explain_failure(nvrtcProgram program, nvrtcResult result) {
    size_t bytes;
    TRY(NVRTC(nvrtcGetProgramLogSize, program, &bytes));
    char *log = calloc(bytes + 1, 1);
    if (!log) return out_of_memory();
    ivyc_status status = NVRTC(nvrtcGetProgramLog, program, log);
    if (status == IVYC_OK)
        status = host->fail(IVYC_ERROR_BACKEND, "NVRTC cannot compile a kernel: %s: %s",
                            nvrtcGetErrorString(result), log);
    free(log);
    return status;
}

static ivyc_status compile_program(struct job *job, nvrtcProgram program) {
    nvrtcResult result = nvrtcCompileProgram(program, NUM_OPTIONS, job->options);
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return out_of_memory();
    if (result != NVRTC_SUCCESS) return explain_failure(program, result);
    TRY(job->as_ptx ? NVRTC(nvrtcGetPTXSize, program, &job->image_bytes)
                    : NVRTC(nvrtcGetCUBINSize, program, &job->image_bytes));
    job->image = malloc(job->image_bytes);
    if (!job->image) return out_of_memory();
    return job->as_ptx ? NVRTC(nvrtcGetPTX, program, job->image)
                       : NVRTC(nvrtcGetCUBIN, program, job->image);
}

static ivyc_status run_compiler(struct job *job) {
    nvrtcProgram program;
    TRY(NVRTC(nvrtcCreateProgram, &program, job->text, "kernel.cu", 0, NULL, NULL));
    ivyc_status status = compile_program(job, program);
    nvrtcResult destroyed = nvrtcDestroyProgram(&program);
    return status == IVYC_OK ? check_nvrtc(destroyed, "nvrtcDestroyProgram") : status;
}

/* To be freed. NULL if memory ran out. */
static char *make_key(const struct job *job, size_t *size) {
    char *key = NULL;
    FILE *out = open_text(&key, size);
    if (!out) return NULL;
    (void)fprintf(out, "NVRTC %d.%d %lld %lld\n", compiler.major, compiler.minor,
                  (long long)compiler.file.st_size, (long long)compiler.file.st_mtime);
    for (int i = 0; i < NUM_OPTIONS; i++) (void)fprintf(out, "%s\n", job->options[i]);
    (void)fputs(job->text, out);
    return finish_text(out, &key);
}

static ivyc_status compile_through_cache(struct job *job) {
    size_t size;
    char *key = make_key(job, &size);
    if (!key) return out_of_memory();
    ivyc_status status = IVYC_OK;
    if (!(job->image = cache_fetch((jit_bytes){key, size}, &job->image_bytes)) &&
        (status = run_compiler(job)) == IVYC_OK)
        cache_keep((jit_bytes){key, size}, (jit_bytes){job->image, job->image_bytes});
    free(key);
    return status;
}

ivyc_status compile_image(const char *source, int architecture, void **image) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_compiler);
    int target = 0;
    TRY(choose_target(architecture, &target));

    struct job job = {.as_ptx = target != architecture,
                      .options = {job.target_option, "--std=c++17", "--fmad=false", "--ftz=false",
                                  "--prec-div=true", "--prec-sqrt=true", "--disable-warnings"}};
    (void)snprintf(job.target_option, sizeof job.target_option, "--gpu-architecture=%s_%d",
                   job.as_ptx ? "compute" : "sm", target);
    if (asprintf(&job.text, "%s/* end of dialect */\n%s", dialect_text, source) < 0)
        return out_of_memory();
    ivyc_status status = compile_through_cache(&job);
    free(job.text);
    if (status == IVYC_OK)
        *image = job.image;
    else
        free(job.image);
    return status;
}
