/* Bilinear sampling of images at given points. */
#include "backends/openblas/openblas.h"

#include <tgmath.h>

struct resampling {
    const ivyc_view *images, *points;
    void *samples;
};

#define T float
#define TYPED(name) name##_f32
#include "backends/openblas/resample_typed.h"
#define T double
#define TYPED(name) name##_f64
#include "backends/openblas/resample_typed.h"

SLOT(openblas_bilinear_resample) {
    return share(in[1]->count / 2, 8 + (double)in[0]->shape[3], 16,
                 out[0]->dtype == IVYC_FLOAT32 ? resample_f32 : resample_f64,
                 &(struct resampling){in[0], in[1], ivyc_view_data(out[0])});
}
