/* A backend as if built against an older header: its table ends after the general group, and that
 * group after `elementwise`. Past those ends lie slots that the core must never call. */
#include <ivyc/backend.h>
#include <stdlib.h>

/* Fills the result of a float32 neg with 42, so that a test can tell that the slot ran. */
static ivyc_status mark(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                        const ivyc_settings *settings) {
    (void)context, (void)in;
    if (settings->op != IVYC_OP_NEG || out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    for (int64_t i = 0; i < out[0]->count; i++) ((float *)ivyc_view_data(out[0]))[i] = 42;
    return IVYC_OK;
}

static ivyc_status past_the_end(void *context, const ivyc_view *const *in,
                                const ivyc_view *const *out, const ivyc_settings *settings) {
    (void)context, (void)in, (void)out, (void)settings;
    abort();
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = offsetof(ivyc_general_slots, reduce),
                                               .elementwise = mark,
                                               .reduce = past_the_end,
                                               .matmul = past_the_end};
    static const ivyc_linalg_slots linalg = {.size = sizeof linalg, .skew_symmetric = past_the_end};
    static const ivyc_backend backend = {.abi_version = IVYC_ABI_VERSION,
                                         .size = offsetof(ivyc_backend, linalg),
                                         .name = "old",
                                         .device = "cpu",
                                         .general = &general,
                                         .linalg = &linalg};
    (void)host, (void)option;
    return &backend;
}
