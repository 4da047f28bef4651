#include "backends/openblas/openblas.h"

#include <cblas.h>
#include <stdio.h>

static const ivyc_general_slots general = {
    .size = sizeof general,
    .copy = openblas_copy,
    .elementwise = openblas_elementwise,
    .reduce = openblas_reduce,
    .matmul = openblas_matmul,
    .iota = cpu_iota,
    .concatenate = openblas_concatenate,
    .gather = openblas_gather,
    .scatter = openblas_scatter,
    .scan = openblas_scan,
    .arg_reduce = openblas_arg_reduce,
    .sort = openblas_sort,
    .sort_values = openblas_sort_values,
    .sort_places = openblas_sort_places,
    .top_k = openblas_top_k,
    .indices_where = openblas_indices_where,
    .search_sorted = openblas_search_sorted,
    .one_hot = openblas_one_hot,
    .ramp = openblas_ramp,
    .moments = openblas_moments,
    .cross = openblas_cross,
    .mean = openblas_mean,
};

static const ivyc_image_slots image = {
    .size = sizeof image,
    .bilinear_resample = openblas_bilinear_resample,
    .resize = openblas_resize,
};

static const ivyc_layers_slots layers = {
    .size = sizeof layers,
    .conv = openblas_conv,
    .conv_input = openblas_conv_input,
    .conv_filters = openblas_conv_filters,
    .activation = openblas_elementwise,
    .max_pool = openblas_max_pool,
    .softmax = openblas_softmax,
    .layer_norm = openblas_layer_norm,
    .standardise = openblas_standardise,
    .attention = openblas_attention,
    .masked_attention = openblas_masked_attention,
};

static const ivyc_gradients_slots gradients = {
    .size = sizeof gradients,
    .descend = openblas_descend,
    .adam = openblas_adam,
};

static const ivyc_random_slots random_slots = {
    .size = sizeof random_slots,
    .uniform = openblas_uniform,
    .integers = openblas_uniform,
    .box_muller = openblas_box_muller,
};

static char details[256];

static const ivyc_backend backend = {
    .abi_version = IVYC_ABI_VERSION,
    .size = sizeof backend,
    .name = "openblas",
    .device = "cpu",
    .details = details,
    .general = &general,
    .linalg = &openblas_linalg,
    .image = &image,
    .layers = &layers,
    .gradients = &gradients,
    .random = &random_slots,
    .extension = openblas_extension,
};

const ivyc_backend *ivyc_backend_open(const ivyc_host *given_host, const char *option) {
    if (*option) {
        given_host->fail(IVYC_ERROR_BACKEND, "it takes no option, but was given '%s'", option);
        return NULL;
    }
    host = given_host;
    if (!choose_loops() || !(compiler.threads = start_threads())) return NULL;
#ifdef HAVE_LIBMVEC
    const char *math = "libmvec";
#else
    const char *math = "scalar libm";
#endif
    (void)snprintf(details, sizeof details, "BLAS kernel %s, %s loops, %s, %d thread(s)",
                   openblas_get_corename(), loops.name, math, compiler.threads);
    return &backend;
}
