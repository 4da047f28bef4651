#include "backends/ref/ref.h"

/* The optional slots stay empty: their composed forms in the core are their meaning. */
static const ivyc_general_slots general = {
    .size = sizeof general,
    .copy = ref_copy,
    .elementwise = ref_elementwise,
    .reduce = ref_reduce,
    .matmul = ref_matmul,
    .iota = cpu_iota,
    .concatenate = ref_concatenate,
    .gather = ref_gather,
    .scatter = ref_scatter,
    .scan = ref_scan,
    .recurrence = ref_recurrence,
    .arg_reduce = ref_arg_reduce,
    .sort = ref_sort,
};

static const ivyc_layers_slots layers = {
    .size = sizeof layers,
    .conv = ref_conv,
    .conv_input = ref_conv_input,
    .conv_filters = ref_conv_filters,
    .activation = ref_elementwise,
    .max_pool = ref_max_pool,
};

static const ivyc_random_slots random_slots = {
    .size = sizeof random_slots,
    .uniform = ref_uniform,
    .integers = ref_integers,
};

static const ivyc_backend backend = {
    .abi_version = IVYC_ABI_VERSION,
    .size = sizeof backend,
    .name = "ref",
    .device = "cpu",
    .details = "plain C, no BLAS",
    .general = &general,
    .linalg = &ref_linalg,
    .layers = &layers,
    .random = &random_slots,
};

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    if (*option) {
        given_host->fail(IVYC_ERROR_BACKEND, "it takes no option, but was given '%s'", option);
        return NULL;
    }
    host = given_host;
    return &backend;
}
