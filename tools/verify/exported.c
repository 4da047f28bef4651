#include "tools/verify/exported.h"

#include "tools/verify/guards.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 100, ALIGNMENT = 64, MARGIN = 64, FILLER = 0xA5 };

/* What became of exporting one check. */
struct outcome {
    ivyc_status status;
    bool is_refused;
    struct traced_results results;
    char message[512];
};

static struct {
    const char *compiler;
    char folder[PATH_MAX - 512];
    struct check *checks;
    long count;
    long first, end, current; /* the places of the batch that is loaded, and of the running check */
    struct outcome outcomes[BATCH];
    void *library;
} state;

static void add_check(const struct check *check, const char *name, void *user) {
    (void)name, (void)user;
    if (state.checks) state.checks[state.count] = *check;
    state.count++;
}

bool exported_begin(const struct selection *selection, const char *compiler) {
    const char *temporary = getenv("TMPDIR");
    state.compiler = compiler;
    visit_checks(selection, add_check, NULL);
    if (!(state.checks = calloc((size_t)state.count + 1, sizeof *state.checks))) return false;
    state.count = 0;
    visit_checks(selection, add_check, NULL);
    (void)snprintf(state.folder, sizeof state.folder, "%s/ivyc-verify-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (mkdtemp(state.folder)) return true;
    free(state.checks);
    return false;
}

static void empty_folder(void) {
    DIR *folder = opendir(state.folder);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type != DT_DIR) (void)unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

void exported_end(void) {
    empty_folder();
    (void)rmdir(state.folder);
    free(state.checks);
}

/* A draw of no numbers leaves the stream where it was. */
static bool has_effects(struct check_run *run) {
    ivyc_random_state after;
    if (run_eagerly(run) != IVYC_OK || ivyc_get_random_state(&after) != IVYC_OK) return false;
    for (int i = 0; i < run->num_tensors; i++)
        if (run->is_variable[i]) return true;
    return after.position > 0 || run->num_results == 0 || ivyc_size(run->results[0]) == 0;
}

/* The wrapper gives every function one signature. */
static void write_wrapper(FILE *file, const char *name, const struct check_run *run) {
    ivyc_tensor *inputs[MOST_TENSORS];
    int count = list_inputs(run, inputs) + run->num_results;
    fprintf(file, "#include \"%s.c\"\nLINKAGE int run_%s(void **p, void *workspace) {\n", name,
            name);
    fprintf(file, "    (void)p;\n    return %s(", name);
    for (int i = 0; i < count; i++) fprintf(file, "any(p[%d]), ", i);
    fprintf(file, "workspace);\n}\nLINKAGE size_t bytes_%s(void) {\n", name);
    fprintf(file, "    return F%s_WORKSPACE_BYTES;\n}\n", name + 1);
}

static void export_check(long place, FILE *wrappers) {
    const struct check *check = &state.checks[place];
    struct outcome *outcome = &state.outcomes[place - state.first];
    struct check_run run = {.check = check, .backend = GUARDED_BACKEND};
    char name[32];
    (void)snprintf(name, sizeof name, "f%ld", place);
    ivyc_scope scope = ivyc_scope_begin();
    *outcome = (struct outcome){.status = build_arguments(&run)};
    if (outcome->status == IVYC_OK)
        outcome->status = export_function(&run, state.folder, name, &outcome->results);
    (void)snprintf(outcome->message, sizeof outcome->message, "%s", ivyc_last_error());
    if (outcome->status == IVYC_OK && !run.has_no_gradient) write_wrapper(wrappers, name, &run);
    outcome->is_refused = outcome->status == IVYC_ERROR_UNSUPPORTED &&
                          strstr(outcome->message, "cannot be exported") &&
                          (strstr(outcome->message, "ivyc_external") || has_effects(&run));
    if (ivyc_synchronize() != IVYC_OK) ivyc_clear_error(); /* the check itself will meet it */
    arguments_free(&run.arguments);
    ivyc_scope_end(scope);
}

static bool compile(const char *source, const char *library) {
    char *script;
    if (asprintf(&script, "%s -shared -fPIC -o \"$1\" \"$2\" -lm", state.compiler) < 0)
        return false;
    char *const arguments[] = {"sh", "-c", script, "sh", (char *)library, (char *)source, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ) == 0)
        (void)waitpid(child, &status, 0);
    free(script);
    return status == 0;
}

/* C++ does not convert a void * by itself. */
static const char wrappers_start[] =
    "#ifdef __cplusplus\n#define LINKAGE extern \"C\"\n"
    "struct any {\n    void *p;\n    any(void *q) : p(q) {}\n"
    "    template <class T> operator T *() const { return (T *)p; }\n};\n"
    "#else\n#define LINKAGE\n#define any(p) p\n#endif\n"
    "LINKAGE int has_checks(void) { return 1; }\n";

bool exported_prepare(long place) {
    state.current = place;
    if (state.library && place < state.end) return true;
    if (state.library) dlclose(state.library);
    state.library = NULL;
    state.first = place;
    state.end = place + BATCH < state.count ? place + BATCH : state.count;
    empty_folder();

    char source[PATH_MAX], library[PATH_MAX];
    (void)snprintf(source, sizeof source, "%s/checks.c", state.folder);
    (void)snprintf(library, sizeof library, "%s/checks%ld.so", state.folder, place);
    FILE *wrappers = fopen(source, "we");
    if (!wrappers) return false;
    fputs(wrappers_start, wrappers);
    for (long i = state.first; i < state.end; i++) export_check(i, wrappers);
    (void)take_guard_fault();
    if (fclose(wrappers) != 0 || !compile(source, library)) return false;
    if (!(state.library = dlopen(library, RTLD_NOW))) fprintf(stderr, "%s\n", dlerror());
    return state.library != NULL;
}

bool exported_is_refused(void) { return state.outcomes[state.current - state.first].is_refused; }

/* Each array has a margin on both sides, which must come back as it was. */
struct array {
    unsigned char *memory;
    size_t bytes;
};

static void *make_array(struct array *array, size_t bytes) {
    size_t whole = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + MARGIN + MARGIN;
    *array = (struct array){aligned_alloc(ALIGNMENT, whole), bytes};
    if (array->memory) return (char *)memset(array->memory, FILLER, whole) + MARGIN;
    ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for an array");
    return NULL;
}

static bool has_margins(const struct array *array) {
    for (size_t i = 0; i < MARGIN; i++)
        if (array->memory[i] != FILLER || array->memory[MARGIN + array->bytes + i] != FILLER)
            return false;
    return true;
}

static size_t bytes_of(const ivyc_tensor *x) {
    return (size_t)ivyc_size(x) * ivyc_dtype_size(ivyc_get_dtype(x));
}

static ivyc_tensor *tensor_like(const ivyc_tensor *model, const void *data) {
    return ivyc_array(data, bytes_of(model), ivyc_shape(model), ivyc_get_dtype(model));
}

static void *symbol(const char *prefix) {
    char name[48];
    (void)snprintf(name, sizeof name, "%s_f%ld", prefix, state.current);
    return dlsym(state.library, name);
}

/* `models` are the inputs and then the results. The last array is the workspace. */
static ivyc_status call(struct check_run *run, ivyc_tensor **models, int num_inputs,
                        struct array *arrays) {
    int (*function)(void **operands, void *workspace) = symbol("run");
    size_t (*workspace_bytes)(void) = symbol("bytes");
    if (!function || !workspace_bytes)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "nothing was exported");
    int count = num_inputs + run->num_results;
    void *data[2 * MOST_TENSORS + 1];
    for (int i = 0; i <= count; i++) {
        if (!(data[i] =
                  make_array(&arrays[i], i < count ? bytes_of(models[i]) : workspace_bytes())) ||
            (i < num_inputs &&
             ivyc_to_host(models[i], data[i], arrays[i].bytes, ivyc_get_dtype(models[i]))))
            return ivyc_last_status();
    }
    int status = function(data, data[count]);
    for (int i = 0; i <= count; i++)
        if (!has_margins(&arrays[i]))
            return ivyc_fail(IVYC_ERROR_BACKEND, "it wrote outside its array %d", i);
    if (status != 0) return ivyc_fail((ivyc_status)status, "the exported function failed");
    for (int i = 0; i < count; i++) {
        ivyc_tensor *x = tensor_like(models[i], data[i]);
        if (!x) return ivyc_last_status();
        if (i >= num_inputs) run->results[i - num_inputs] = x;
        /* So that the check sees whether an input was changed. */
        for (int t = 0; i < num_inputs && t < run->num_tensors; t++)
            if (run->arguments.tensors[t] == models[i]) run->final_arguments[t] = x;
    }
    return IVYC_OK;
}

ivyc_status run_exported(struct check_run *run) {
    const struct outcome *outcome = &state.outcomes[state.current - state.first];
    if (outcome->status != IVYC_OK) return ivyc_fail(outcome->status, "%s", outcome->message);
    ivyc_tensor *models[2 * MOST_TENSORS];
    struct array arrays[2 * MOST_TENSORS + 1] = {0};
    int num_inputs = list_inputs(run, models);
    run->num_results = outcome->results.count;
    for (int i = 0; i < run->num_results; i++) {
        const struct traced_result *result = &outcome->results.list[i];
        if (!(models[num_inputs + i] =
                  ivyc_zeros((ivyc_ints){result->shape, result->rank}, result->dtype)))
            return ivyc_last_status();
    }
    ivyc_status status = ivyc_set_backend("ref");
    if (status == IVYC_OK) status = call(run, models, num_inputs, arrays);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i].memory);
    return status;
}
