/* The three convolution slots: the vendor's where it has one, and else direct kernels. The core
 * widens 16-bit floats that the vendor does not take. */
#include "backends/device/device.h"

#include "backends/device/kernels/convolution.h"

#include <string.h>

EMBED(convolution_kernels, "backends/device/kernels/convolution.h");

static struct convolution_operand operand_of(const ivyc_view *view) {
    struct convolution_operand operand = {.start = view->offset};
    memcpy(operand.shape, view->shape, sizeof operand.shape);
    memcpy(operand.strides, view->strides, sizeof operand.strides);
    return operand;
}

static struct convolution describe(const ivyc_view *x, const ivyc_view *filters, const ivyc_view *y,
                                   const ivyc_view *result, const ivyc_settings *window) {
    struct convolution p = {.count = result->count,
                            .x = operand_of(x),
                            .filters = operand_of(filters),
                            .y = operand_of(y),
                            .outputs_per_group = y->shape[4] / window->groups,
                            .cells = y->count / y->shape[4]};
    memcpy(p.strides, window->strides, sizeof p.strides);
    memcpy(p.dilations, window->dilations, sizeof p.dilations);
    memcpy(p.pads, window->pads, sizeof p.pads);
    return p;
}

DEVICE_SLOT(device_conv) {
    ivyc_status status = ask_vendor(device->driver->conv, device, in, out, settings);
    if (status != IVYC_ERROR_UNSUPPORTED || is_half(out[0]->dtype)) return status;
    const ivyc_view *x = in[0], *filters = in[1], *y = out[0];
    struct convolution p = describe(x, filters, y, y, settings);
    return LAUNCH(device, convolution_kernels, convolve, y->dtype, p.count,
                  BUFFERS(x->buffer, filters->buffer, y->buffer), p);
}

DEVICE_SLOT(device_conv_input) {
    ivyc_status status = ask_vendor(device->driver->conv_input, device, in, out, settings);
    if (status != IVYC_ERROR_UNSUPPORTED || is_half(out[0]->dtype)) return status;
    const ivyc_view *y = in[0], *filters = in[1], *x = out[0];
    struct convolution p = describe(x, filters, y, x, settings);
    return LAUNCH(device, convolution_kernels, convolve_to_input, x->dtype, p.count,
                  BUFFERS(y->buffer, filters->buffer, x->buffer), p);
}

/* How many parts to sum separately. The number doubles until there is enough work for a large GPU,
 * or until adding up the parts would take longer than summing one. It depends only on the shape, so
 * that every device adds in the same order. */
static int64_t count_parts(int64_t cells, int64_t results) {
    enum { ENOUGH_THREADS = 1 << 17 };
    int64_t parts = 1;
    while (parts * results < ENOUGH_THREADS && 4 * parts * parts <= cells) parts *= 2;
    return parts;
}

DEVICE_SLOT(device_conv_filters) {
    ivyc_status status = ask_vendor(device->driver->conv_filters, device, in, out, settings);
    if (status != IVYC_ERROR_UNSUPPORTED || is_half(out[0]->dtype)) return status;
    const ivyc_view *x = in[0], *y = in[1], *filters = out[0];
    struct convolution p = describe(x, filters, y, filters, settings);
    p.parts = count_parts(p.cells, p.count);
    struct own_view sums;
    TRY(scratch_view(device, &sums, wide_dtype(device, x->dtype), 2,
                     (int64_t[]){p.parts, p.count}));
    TRY(LAUNCH(device, convolution_kernels, convolve_to_filter_parts, x->dtype, sums.view.count,
               BUFFERS(x->buffer, y->buffer, sums.view.buffer), p));
    return LAUNCH(device, convolution_kernels, add_filter_parts, x->dtype, p.count,
                  BUFFERS(sums.view.buffer, filters->buffer), p);
}
