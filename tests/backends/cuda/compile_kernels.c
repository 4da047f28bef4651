/* compile_kernels DIR [ARCHITECTURE...] compiles each file in DIR as the cuda backend would, by
 * default for sm_80 and sm_90. It needs no card. With NO_SPILLS set, a file fails if a kernel
 * spills registers, or if it was in the cache and so that is not known. */
#include <dirent.h>
#include <dlfcn.h>
#include <elf.h>
#include <nvrtc.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/compile.h"
#include "backends/device/device.h"

enum { MOST_THREADS = 16 };

static _Thread_local char last_error[4096];

IVYC_PRINTF(2, 3) static ivyc_status record(ivyc_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

const ivyc_host *host = &(const ivyc_host){.fail = record};

static _Thread_local int spilled_bytes; /* by the last compilation, or -1 if it gave no report */

/* This takes the place of NVRTC's own, to have the assembler report what it has spilled. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    const char *longer[32] = {"--ptxas-options=-v"};
    for (int i = 0; i < count; i++) longer[i + 1] = options[i];
    __typeof__(&nvrtcCompileProgram) real = dlsym(RTLD_NEXT, "nvrtcCompileProgram");
    nvrtcResult result = real(program, count + 1, longer);
    size_t bytes = 0;
    nvrtcGetProgramLogSize(program, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (!log) return NVRTC_ERROR_OUT_OF_MEMORY;
    nvrtcGetProgramLog(program, log);
    static const char before[] = "bytes stack frame, ";
    for (const char *at = log; (at = strstr(at, before)); at++) {
        int stores = (int)strtol(at + strlen(before), NULL, 10);
        if (stores > spilled_bytes) spilled_bytes = stores;
    }
    free(log);
    return result;
}

struct work {
    const char *folder;
    struct dirent **files;
    int num_files, num_architectures;
    char **architectures;
    atomic_int next, passed, failed;
};

/* To be freed. */
static char *read_source(const char *folder, const char *name) {
    char *path, *source = NULL;
    if (asprintf(&path, "%s/%s", folder, name) < 0) return NULL;
    FILE *file = fopen(path, "re");
    free(path);
    if (!file) return NULL;
    size_t room = 0;
    bool was_read = getdelim(&source, &room, '\0', file) > 0;
    if (fclose(file) == 0 && was_read) return source;
    free(source);
    return NULL;
}

static ivyc_status compile_file(const char *folder, const char *name, int architecture) {
    char *source = read_source(folder, name);
    if (!source) return record(IVYC_ERROR_IO, "it is empty, or cannot be read");
    void *image;
    spilled_bytes = -1;
    ivyc_status status = compile_image(source, architecture, &image);
    free(source);
    if (status != IVYC_OK) return status;
    if (memcmp(image, ELFMAG, SELFMAG) != 0) printf("%s for sm_%d is PTX\n", name, architecture);
    free(image);
    if (getenv("NO_SPILLS") && spilled_bytes != 0)
        return record(IVYC_ERROR_BACKEND,
                      spilled_bytes < 0 ? "NVRTC gave no report (%d)" : "a kernel spills %d bytes",
                      spilled_bytes);
    return IVYC_OK;
}

static void *compile_files(void *argument) {
    struct work *work = argument;
    for (int job = work->next++; job < work->num_files * work->num_architectures;
         job = work->next++) {
        const char *name = work->files[job / work->num_architectures]->d_name;
        int architecture =
            (int)strtol(work->architectures[job % work->num_architectures], NULL, 10);
        if (compile_file(work->folder, name, architecture) == IVYC_OK) {
            work->passed++;
        } else {
            work->failed++;
            printf("FAILED: %s for sm_%d: %s\n", name, architecture, last_error);
        }
    }
    return NULL;
}

static void compile_on_every_core(struct work *work) {
    cpu_set_t cores;
    int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 0;
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < wanted && started < MOST_THREADS &&
           pthread_create(&threads[started], NULL, compile_files, work) == 0)
        started++;
    compile_files(work);
    while (started > 0) pthread_join(threads[--started], NULL);
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

int main(int argc, char **argv) {
    if (argc < 2) {
        (void)fputs("Usage: compile_kernels DIR [ARCHITECTURE...]\n", stderr);
        return 2;
    }
    char *usual[] = {"80", "90"};
    struct work work = {.folder = argv[1], .architectures = usual, .num_architectures = 2};
    if (argc > 2) {
        work.architectures = argv + 2;
        work.num_architectures = argc - 2;
    }
    work.num_files = scandir(work.folder, &work.files, is_visible, alphasort);
    if (work.num_files > 0) {
        compile_on_every_core(&work);
    } else {
        printf("FAILED: there are no kernels in %s\n", work.folder);
        work.failed++;
    }
    for (int i = 0; i < work.num_files; i++) free(work.files[i]);
    free(work.files);
    printf("%d passed, %d failed\n", work.passed, work.failed);
    return work.failed > 0;
}
