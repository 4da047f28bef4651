/* Random draws, with the same bits as on a CPU. */
#include "backends/device/shared.h"

#include "backends/device/kernels/random.h"

EMBED(random_kernels, "backends/device/kernels/random.h");

static ivyc_status draw_blocks(struct device *device, const char *kernel,
                               const ivyc_view *const *in, const ivyc_view *y, int per_block) {
    struct drawing p = {y->count, in[0]->offset, in[1]->offset, y->offset};
    return launch(device, (struct named_kernel){random_kernels, kernel, y->dtype},
                  divide_up(y->count, per_block), BUFFERS(in[0]->buffer, in[1]->buffer, y->buffer),
                  &p, sizeof p);
}

DEVICE_SLOT(device_uniform) {
    return draw_blocks(device, "draw", in, out[0], out[0]->dtype == IVYC_FLOAT32 ? 4 : 2);
}

DEVICE_SLOT(device_integers) {
    bool wide = out[0]->dtype == IVYC_INT64;
    return draw_blocks(device, wide ? "draw" : "draw_narrow", in, out[0], wide ? 1 : 2);
}
