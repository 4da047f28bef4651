/* Optional slots that do in one pass what their composed forms do in many. */
#include "backends/openblas/openblas.h"

#include <tgmath.h>

#define T float
#define TYPED(name) name##_f32
#include "backends/openblas/fused_typed.h"
#define T double
#define TYPED(name) name##_f64
#include "backends/openblas/fused_typed.h"

#define BY_TYPE(name) (out[0]->dtype == IVYC_FLOAT32 ? name##_f32 : name##_f64)

SLOT(openblas_skew_symmetric) {
    void *scratch;
    const void *vectors = dense_data(in[0], &scratch);
    if (!vectors) return IVYC_ERROR_MEMORY;
    BY_TYPE(skew_symmetric)(vectors, ivyc_view_data(out[0]), in[0]->count / 3);
    host->release(scratch);
    return IVYC_OK;
}

SLOT(openblas_bilinear_resample) {
    BY_TYPE(bilinear_resample)(in[0], in[1], ivyc_view_data(out[0]));
    return IVYC_OK;
}

SLOT(openblas_descend) {
    BY_TYPE(descend)
    (ivyc_view_data(out[0]), ivyc_view_data(in[1]), ivyc_view_data(in[2]), out[0]->count);
    return IVYC_OK;
}

SLOT(openblas_adam) {
    BY_TYPE(adam)
    (ivyc_view_data(out[0]), ivyc_view_data(out[1]), ivyc_view_data(out[2]), ivyc_view_data(in[3]),
     ivyc_view_data(in[4]), out[0]->count);
    return IVYC_OK;
}
