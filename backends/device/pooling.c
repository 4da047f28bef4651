/* Max pooling. It is never the vendor's, which would not say where each maximum came from. */
#include "backends/device/device.h"

#include "backends/device/kernels/pooling.h"

#include <string.h>

EMBED(pooling_kernels, "backends/device/kernels/pooling.h");

static struct pooling describe(const ivyc_view *x, const ivyc_view *values, const ivyc_view *places,
                               const ivyc_settings *settings) {
    struct pooling p = {
        .x_start = x->offset, .values_start = values->offset, .places_start = places->offset};
    memcpy(p.x_shape, x->shape, sizeof p.x_shape);
    memcpy(p.x_strides, x->strides, sizeof p.x_strides);
    memcpy(p.out_shape, values->shape, sizeof p.out_shape);
    memcpy(p.taps, settings->kernel, sizeof p.taps);
    memcpy(p.strides, settings->strides, sizeof p.strides);
    memcpy(p.dilations, settings->dilations, sizeof p.dilations);
    memcpy(p.pads, settings->pads, sizeof p.pads);
    return p;
}

DEVICE_SLOT(device_max_pool) {
    const ivyc_view *x = in[0], *values = out[0], *places = out[1];
    struct pooling p = describe(x, values, places, settings);
    p.count = values->count;
    return LAUNCH(device, pooling_kernels, max_pool, x->dtype, p.count,
                  BUFFERS(x->buffer, values->buffer, places->buffer), p);
}

DEVICE_SLOT(device_max_pool_gradient) {
    const ivyc_view *x = out[0];
    struct own_view cotangents, places;
    TRY(dense_view(device, &cotangents, in[0]));
    TRY(dense_view(device, &places, in[1]));
    struct pooling p = describe(x, &cotangents.view, &places.view, settings);
    p.count = x->count;
    return LAUNCH(device, pooling_kernels, max_pool_gradient, x->dtype, p.count,
                  BUFFERS(cotangents.view.buffer, places.view.buffer, x->buffer), p);
}
