#include "backends/device/device.h"

#include "backends/device/kernels/image.h"

#include <string.h>

EMBED(image_kernels, "backends/device/kernels/image.h");

DEVICE_SLOT(device_bilinear_resample) {
    const ivyc_view *images = in[0], *points = in[1], *samples = out[0];
    struct resampling p = {.count = samples->count,
                           .points_per_image = points->shape[1],
                           .images_start = images->offset,
                           .points_start = points->offset,
                           .samples_start = samples->offset};
    memcpy(p.images_shape, images->shape, sizeof p.images_shape);
    memcpy(p.images_strides, images->strides, sizeof p.images_strides);
    memcpy(p.points_strides, points->strides, sizeof p.points_strides);
    return LAUNCH(device, image_kernels, bilinear_resample, samples->dtype, p.count,
                  BUFFERS(images->buffer, points->buffer, samples->buffer), p);
}
