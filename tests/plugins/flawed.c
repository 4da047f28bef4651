/* A backend with the flaw that its option names. With no option, it is of another ABI. */
#include <ivyc/backend.h>
#include <string.h>

static ivyc_status fail_silently(void *context, const ivyc_view *const *in,
                                 const ivyc_view *const *out, const ivyc_settings *settings) {
    (void)context, (void)in, (void)out, (void)settings;
    return IVYC_ERROR_BACKEND;
}

static ivyc_status synchronize(void *context) {
    (void)context;
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = sizeof general, .matmul = fail_silently};
    static ivyc_backend backend;
    backend = (ivyc_backend){.abi_version = *option ? IVYC_ABI_VERSION : 999,
                             .size = strcmp(option, "tiny") == 0 ? 16 : sizeof backend,
                             .name = strcmp(option, "nameless") == 0 ? NULL : "flawed",
                             .device = "cpu",
                             .general = &general};
    if (strcmp(option, "some_memory") == 0) backend.synchronize = synchronize;
    if (strcmp(option, "refuses") == 0) host->fail(IVYC_ERROR_BACKEND, "no card was found");
    return strcmp(option, "refuses") == 0 || strcmp(option, "silent") == 0 ? NULL : &backend;
}
