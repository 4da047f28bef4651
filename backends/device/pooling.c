/* Max pooling. It is never the vendor's, which would not say where each maximum came from. */
#include "backends/device/device.h"

#include "backends/device/kernels/pooling.h"

#include <string.h>

EMBED(pooling_kernels, "backends/device/kernels/pooling.h");

DEVICE_SLOT(device_max_pool) {
    const ivyc_view *x = in[0], *values = out[0], *places = out[1];
    struct pooling p = {.count = values->count,
                        .x_start = x->offset,
                        .values_start = values->offset,
                        .places_start = places->offset};
    memcpy(p.x_shape, x->shape, sizeof p.x_shape);
    memcpy(p.x_strides, x->strides, sizeof p.x_strides);
    memcpy(p.out_shape, values->shape, sizeof p.out_shape);
    memcpy(p.taps, settings->kernel, sizeof p.taps);
    memcpy(p.strides, settings->strides, sizeof p.strides);
    memcpy(p.dilations, settings->dilations, sizeof p.dilations);
    memcpy(p.pads, settings->pads, sizeof p.pads);
    return LAUNCH(device, pooling_kernels, max_pool, x->dtype, p.count,
                  BUFFERS(x->buffer, values->buffer, places->buffer), p);
}
