#include "bench/runner/exported.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The flags are those that bench/compare builds CasADi's C with. */
static const char build_script[] =
    "cd \"$1\" && ${CC:-cc} -O3 -march=native -shared -fPIC caller.c -lm -o model.so";

static const char *const files[] = {"model.c", "model.h", "caller.c", "model.so"};

struct path {
    char text[PATH_MAX + 16];
};

static struct path path_in(const char *folder, const char *name) {
    struct path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* It gives every function one signature. */
static bool write_caller(const char *folder, int count) {
    FILE *file = fopen(path_in(folder, "caller.c").text, "we");
    if (!file) return false;
    fputs("#include \"model.c\"\n"
          "const size_t workspace_bytes = MODEL_WORKSPACE_BYTES;\n"
          "int run(void *const *arrays, void *workspace) { return model(",
          file);
    for (int i = 0; i < count; i++) fprintf(file, "arrays[%d], ", i);
    fputs("workspace); }\n", file);
    return fclose(file) == 0;
}

static bool build(const char *folder) {
    char *const arguments[] = {"sh", "-c", (char *)build_script, "sh", (char *)folder, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ) == 0)
        (void)waitpid(child, &status, 0);
    return status == 0;
}

static ivyc_status load_library(struct exported *exported, ivyc_compiled *fn,
                                ivyc_tensor *const *inputs, int count) {
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/ivyc-bench-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) return ivyc_fail(IVYC_ERROR_IO, "cannot make %s", folder);
    ivyc_status status = ivyc_export(fn, inputs, folder, "model", NULL);
    if (status == IVYC_OK && write_caller(folder, count) && build(folder))
        exported->library = dlopen(path_in(folder, "model.so").text, RTLD_NOW);
    if (status == IVYC_OK && !exported->library)
        status = ivyc_fail(IVYC_ERROR_IO, "cannot build the exported C");
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        (void)unlink(path_in(folder, files[i]).text);
    (void)rmdir(folder);
    return status;
}

static void *aligned_block(size_t bytes) { return aligned_alloc(64, (bytes / 64 + 1) * 64); }

ivyc_status exported_load(struct exported *exported, ivyc_compiled *fn, ivyc_tensor *const *tensors,
                          int count) {
    ivyc_status status = load_library(exported, fn, tensors, count);
    if (status != IVYC_OK) return status;
    *(void **)&exported->run = dlsym(exported->library, "run");
    const size_t *workspace_bytes = dlsym(exported->library, "workspace_bytes");
    if (!(exported->workspace = aligned_block(*workspace_bytes)))
        return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    for (int i = 0; i < count && status == IVYC_OK; i++) {
        size_t bytes = tensor_bytes(tensors[i]);
        if (!(exported->arrays[i] = aligned_block(bytes)))
            return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
        status = ivyc_to_host(tensors[i], exported->arrays[i], bytes, ivyc_get_dtype(tensors[i]));
    }
    return status;
}

void exported_free(struct exported *exported) {
    for (int i = 0; i < 2 * MOST_JOB_ARRAYS; i++) free(exported->arrays[i]);
    free(exported->workspace);
    if (exported->library) dlclose(exported->library);
}
