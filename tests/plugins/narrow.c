/* A backend that computes in float32 alone. Its slots abort on any other type, and write 42 so that
 * a test can tell that they ran. */
#include <ivyc/backend.h>
#include <stdlib.h>

static ivyc_status mark(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                        const ivyc_settings *settings) {
    (void)context, (void)settings;
    if (in[0]->dtype != IVYC_FLOAT32 || out[0]->dtype != IVYC_FLOAT32) abort();
    for (int64_t i = 0; i < out[0]->count; i++) ((float *)ivyc_view_data(out[0]))[i] = 42;
    return IVYC_OK;
}

static ivyc_status gather_sevens(void *context, const ivyc_view *const *in,
                                 const ivyc_view *const *out, const ivyc_settings *settings) {
    (void)context, (void)in, (void)settings;
    if (out[0]->dtype != IVYC_INT32) return IVYC_ERROR_UNSUPPORTED;
    for (int64_t i = 0; i < out[0]->count; i++) ((int32_t *)ivyc_view_data(out[0]))[i] = 7;
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {
        .size = sizeof general, .elementwise = mark, .gather = gather_sevens, .cross = mark};
    static const ivyc_gradients_slots gradients = {.size = sizeof gradients, .descend = mark};
    static const ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                         .size = sizeof backend,
                                         .name = "narrow",
                                         .device = "cpu",
                                         .general = &general,
                                         .gradients = &gradients,
                                         .compute_dtypes = IVYC_DTYPE_BIT(IVYC_FLOAT32)};
    (void)host, (void)option;
    return &backend;
}
