/* Evenly spaced float32 values. */
#include "backends/openblas/openblas.h"

struct ramp {
    float *y;
    double start, step;
};

static ivyc_status ramp_stretch(void *user, int64_t first, int64_t end) {
    const struct ramp *ramp = user;
    loops.ramp(ramp->y, first, end, ramp->start, ramp->step);
    return IVYC_OK;
}

SLOT(openblas_ramp) {
    if (out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    const double *numbers = ivyc_view_data(in[0]);
    struct ramp ramp = {ivyc_view_data(out[0]), numbers[0], numbers[1]};
    ivyc_status status = share(out[0]->count, 0.2, 16, ramp_stretch, &ramp);
    ramp.y[out[0]->count - 1] = (float)numbers[2];
    return status;
}
