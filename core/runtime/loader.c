#include "core/runtime/loader.h"

#include "core/runtime/call.h"
#include "core/runtime/elf.h"
#include "core/runtime/search.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NAME_BYTES = 64 };
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static const ivyc_host host = {.abi_version = IVYC_ABI_VERSION,
                               .size = sizeof host,
                               .allocate = scratch_allocate,
                               .release = scratch_release,
                               .fail = host_fail,
                               .trim = ivyc_pool_trim,
                               .layout_copy_begin = layout_copy_begin,
                               .layout_copy_end = layout_copy_end,
                               .kept_form = kept_form,
                               .vendor_refused = vendor_refused};

/* A name or path that has been asked for. Several may lead to one backend. */
struct loaded {
    struct loaded *next;
    struct backend *backend;
    void *library;
    const char *option;
    char request[];
};

static struct loaded *_Atomic all_loaded;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static void lock_loading(void) { pthread_mutex_lock(&loading); }
static void unlock_loading(void) { pthread_mutex_unlock(&loading); }

__attribute__((constructor)) static void keep_loader_whole_across_fork(void) {
    pthread_atfork(lock_loading, unlock_loading, unlock_loading);
}

static struct backend *already_loaded(const char *request) {
    for (const struct loaded *loaded = all_loaded; loaded; loaded = loaded->next)
        if (strcmp(loaded->request, request) == 0) return loaded->backend;
    return NULL;
}

#define CANNOT_LOAD(path, reason, ...)                                                             \
    FAIL_NULL(IVYC_ERROR_BACKEND, "cannot load the backend %s: " reason, path, __VA_ARGS__)

static void *open_library(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0) return CANNOT_LOAD(path, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode)) return CANNOT_LOAD(path, "%s", "it is not a file");
    if (elf_is_cut_short(path, (size_t)file.st_size))
        return CANNOT_LOAD(path, "%s", "the file is cut short");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? library : CANNOT_LOAD(path, "%s", dlerror());
}

static const ivyc_backend *open_plugin(void *library, const char *path, const char *option) {
    const ivyc_backend *(*open)(const ivyc_host *, const char *);
    *(void **)&open = dlsym(library, "ivyc_backend_open");
    if (!open) return CANNOT_LOAD(path, "%s", "it is not a plugin, for it lacks ivyc_backend_open");

    unsigned failures = this_thread.failures;
    int call_depth = this_thread.call_depth;
    this_thread.call_depth = 0; /* so that the plugin's message comes without a prefix */
    const ivyc_backend *plugin = open(&host, option);
    this_thread.call_depth = call_depth;
    if (!plugin)
        return CANNOT_LOAD(
            path, "%s", this_thread.failures == failures ? "it gave no table" : ivyc_last_error());

    if (plugin->abi_version != IVYC_ABI_VERSION)
        return CANNOT_LOAD(path, "it has ABI version %u, and this libivyc needs %d",
                           plugin->abi_version, IVYC_ABI_VERSION);
    if (plugin->size < offsetof(ivyc_backend, general))
        return CANNOT_LOAD(path, "its table has a size of only %zu", plugin->size);
    if (!plugin->name || !plugin->device)
        return CANNOT_LOAD(path, "%s", "its table lacks a name or a device");
    int memory_functions = !!plugin->allocate + !!plugin->release + !!plugin->upload +
                           !!plugin->download + !!plugin->synchronize;
    if (memory_functions % 5 != 0)
        return CANNOT_LOAD(path, "it has only %d of the 5 memory functions", memory_functions);
    return plugin;
}

static struct backend *open_backend(void *library, const char *path, const char *option) {
    for (const struct loaded *loaded = all_loaded; loaded; loaded = loaded->next)
        if (loaded->library == library && strcmp(loaded->option, option) == 0)
            return loaded->backend;
    const ivyc_backend *plugin = open_plugin(library, path, option);
    for (const struct loaded *loaded = all_loaded; loaded && plugin; loaded = loaded->next)
        if (loaded->library && loaded->backend->table == plugin) return loaded->backend;
    struct backend *backend = plugin ? allocate_items(1, sizeof *backend + strlen(path) + 1) : NULL;
    if (!backend) return NULL;
    memcpy(&backend->plugin, plugin, plugin->size < sizeof *plugin ? plugin->size : sizeof *plugin);
    backend->table = plugin;
    backend->path = memcpy(backend + 1, path, strlen(path) + 1);
    backend_fill_tables(backend);
    return backend;
}

static struct backend *load(const char *request) {
    struct search search;
    const char *path = request;
    size_t option_start = strlen(request);
    if (request[0] != '/') {
        size_t length = strspn(request, NAME_LETTERS);
        if (length == 0 || length >= NAME_BYTES || (request[length] && request[length] != ':'))
            return FAIL_NULL(IVYC_ERROR_BACKEND,
                             "'%.200s' is neither a backend's name nor an absolute path", request);
        char name[NAME_BYTES] = "";
        memcpy(name, request, length);
        if (!find_backend(name, &search)) return NULL;
        path = search.path;
        if (request[length]) option_start = length + 1;
    }

    struct loaded *loaded = allocate_items(1, sizeof *loaded + strlen(request) + 1);
    if (!loaded) return NULL;
    memcpy(loaded->request, request, strlen(request) + 1);
    loaded->option = loaded->request + option_start;
    /* Even a library that turns out to be of no use stays mapped: it may have started threads. */
    loaded->library = open_library(path);
    if (loaded->library) loaded->backend = open_backend(loaded->library, path, loaded->option);
    if (!loaded->backend) {
        free(loaded);
        return NULL;
    }
    loaded->next = all_loaded;
    all_loaded = loaded;
    return loaded->backend;
}

/* A library that was linked with -ffast-math turns on flush-to-zero as it loads. The threads that
 * one starts would keep the host's present mode for good. */
static struct backend *load_in_default_mode(const char *request) {
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    struct backend *backend = load(request);
    fesetenv(&hosts);
    return backend;
}

struct backend *backend_named(const char *name) {
    if (!name) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the backend's name is NULL");
    struct backend *backend = already_loaded(name);
    if (backend) return backend;
    int64_t since = is_timed() ? timing_load_begin(this_thread.timer) : 0;
    lock_loading();
    backend = already_loaded(name);
    if (!backend) backend = load_in_default_mode(name);
    unlock_loading();
    if (is_timed())
        timing_load_end(this_thread.timer, since, backend ? backend->plugin.name : NULL);
    return backend;
}

bool add_backend(const char *name, struct backend *backend) {
    struct loaded *loaded = allocate_items(1, sizeof *loaded + strlen(name) + 1);
    if (!loaded) return false;
    memcpy(loaded->request, name, strlen(name) + 1);
    loaded->option = "";
    loaded->backend = backend;
    lock_loading();
    loaded->next = all_loaded;
    all_loaded = loaded;
    unlock_loading();
    return true;
}

struct backend *reference_backend(void) {
    static struct backend *_Atomic reference;
    if (!reference) reference = backend_named("ref");
    return reference;
}

static struct backend *fastest_on_host(void) {
    static struct backend *_Atomic fastest;
    struct search search;
    if (!fastest) fastest = backend_named(search_backend("openblas", &search) ? "openblas" : "ref");
    return fastest;
}

static struct backend *default_backend(void) {
    static struct backend *_Atomic chosen;
    if (LIKELY(chosen)) return chosen;
    const char *name = secure_getenv("IVYC_BACKEND");
    struct backend *backend = name && *name ? backend_named(name) : fastest_on_host();
    if (backend) chosen = backend;
    return backend;
}

struct backend *current_backend(void) {
    return this_thread.backend ? this_thread.backend : default_backend();
}

struct backend *host_backend(void) {
    struct backend *backend = current_backend();
    return device_of(backend) ? fastest_on_host() : backend;
}

static ivyc_status set_backend(const char *name) {
    struct backend *backend = name ? backend_named(name) : default_backend();
    if (backend) this_thread.backend = name ? backend : NULL;
    return status_of(backend);
}

ivyc_status ivyc_set_backend(const char *name) { return STATUS_CALL0(set_backend(name)); }

static ivyc_status synchronize(const struct backend *backend) {
    if (!device_of(backend)) return status_of(backend);
    return backend->plugin.synchronize(backend->plugin.context);
}

ivyc_status ivyc_synchronize(void) { return STATUS_CALL0(synchronize(current_backend())); }
