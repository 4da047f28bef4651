/* Random draws, with the same bits as on a CPU. */
#include "backends/device/shared.h"

#include "backends/device/kernels/random.h"

EMBED(random_kernels, "backends/device/kernels/random.h");

/* One state is just a single row. */
DEVICE_SLOT(device_draw_rows) {
    const ivyc_view *y = out[0];
    int per_block = y->dtype == IVYC_FLOAT32 ? 4 : y->dtype == IVYC_INT64 ? 1 : 2;
    int64_t rows = in[0]->count / 3, length = y->count / rows;
    struct drawing p = {rows,          length,        divide_up(length, per_block),
                        in[0]->offset, in[1]->offset, y->offset};
    const char *kernel = y->dtype == IVYC_INT32 ? "draw_narrow" : "draw";
    return launch(device, (struct named_kernel){random_kernels, kernel, y->dtype}, rows * p.blocks,
                  BUFFERS(in[0]->buffer, in[1]->buffer, y->buffer), &p, sizeof p);
}

DEVICE_SLOT(device_uniform) { return device_draw_rows(device, in, out, settings); }

DEVICE_SLOT(device_integers) { return device_draw_rows(device, in, out, settings); }
