#include "backends/device/device.h"
#include "backends/device/slices.h"

#include "backends/device/kernels/tridiagonal.h"

EMBED(tridiagonal_kernels, "backends/device/kernels/tridiagonal.h");

DEVICE_SLOT(device_solve_tridiagonal) {
    const ivyc_view *solutions = out[0];
    int last = solutions->rank - 1;
    struct tridiagonal p = {.unknowns = solutions->shape[last],
                            .solutions_start = solutions->offset};
    layout_over(&p.systems, in, 4, (1U << last) - 1);
    for (int i = 0; i < 4; i++) p.steps[i] = in[i]->strides[last];

    int64_t bytes_each = 2 * p.unknowns * solutions->item_size;
    int64_t length = slice_length(p.systems.count, bytes_each);
    struct buffer *work;
    TRY(scratch(device, (size_t)(length * bytes_each), &work));
    for (; p.first < p.systems.count; p.first += length) {
        p.count = lesser(length, p.systems.count - p.first);
        TRY(LAUNCH(device, tridiagonal_kernels, solve_tridiagonal, solutions->dtype, p.count,
                   BUFFERS(in[0]->buffer, in[1]->buffer, in[2]->buffer, in[3]->buffer,
                           solutions->buffer, work),
                   p));
    }
    return IVYC_OK;
}
