#include "backends/device/device.h"

#include "backends/device/kernels/skew_symmetric.h"

EMBED(skew_symmetric_kernels, "backends/device/kernels/skew_symmetric.h");

DEVICE_SLOT(device_skew_symmetric) {
    const ivyc_view *vectors = in[0], *matrices = out[0];
    int last = vectors->rank - 1;
    struct skewing p = {.vector_step = vectors->strides[last], .matrices_start = matrices->offset};
    layout_over(&p.vectors, VIEWS(vectors), (1U << last) - 1);
    return LAUNCH(device, skew_symmetric_kernels, skew_symmetric, matrices->dtype, matrices->count,
                  BUFFERS(vectors->buffer, matrices->buffer), p);
}
