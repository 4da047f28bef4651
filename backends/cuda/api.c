#include "backends/cuda/api.h"

#include <dlfcn.h>
#include <pthread.h>

#include "backends/cuda/errors.h"
#include "backends/device/device.h"

#define QUOTED(name) #name

struct driver_api api;

/* Gives the name of one that is missing, or NULL. */
static const char *find_functions(void *library) {
    static const struct {
        const char *name;
        void **address;
    } functions[] = {
#define LIST_FUNCTION(name) {QUOTED(name), (void **)&api.name},
        DRIVER_FUNCTIONS(LIST_FUNCTION)
#undef LIST_FUNCTION
    };
    const char *missing = NULL;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (!(*functions[i].address = dlsym(library, functions[i].name)))
            missing = functions[i].name;
    return missing;
}

/* A driver runs any toolkit of its own major version. */
static ivyc_status check_version(void) {
    CUresult result = api.cuDriverGetVersion(&api.version);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return host->fail(IVYC_ERROR_BACKEND,
                          "there is no NVIDIA driver: libcuda.so.1 is only the toolkit's stub");
    TRY(check_driver(result, "cuDriverGetVersion"));
    if (api.version / 1000 >= CUDA_VERSION / 1000) return IVYC_OK;
    return host->fail(IVYC_ERROR_BACKEND,
                      "the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs %d.0",
                      api.version / 1000, api.version % 1000 / 10, CUDA_VERSION / 1000);
}

static ivyc_status count_cards(void) {
    CUresult result = api.cuInit(0);
    if (result != CUDA_ERROR_NO_DEVICE) {
        TRY(check_driver(result, "cuInit"));
        TRY(DRIVER(cuDeviceGetCount, &api.num_cards));
    }
    if (api.num_cards > 0) return IVYC_OK;
    return host->fail(IVYC_ERROR_BACKEND, "there is no NVIDIA card: the driver is installed, but "
                                          "finds none (CUDA_VISIBLE_DEVICES can hide them)");
}

static ivyc_status load_driver(void) {
    /* It is never closed, since it starts threads. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return host->fail(IVYC_ERROR_BACKEND, "there is no NVIDIA driver: %s", dlerror());
    const char *missing = find_functions(library);
    if (api.cuDriverGetVersion) TRY(check_version());
    if (missing)
        return host->fail(IVYC_ERROR_BACKEND, "the NVIDIA driver is too old: it lacks %s", missing);
    return count_cards();
}

ivyc_status start_driver(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    ivyc_status status = api.num_cards > 0 ? IVYC_OK : load_driver();
    pthread_mutex_unlock(&lock);
    return status;
}
