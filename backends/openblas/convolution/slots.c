/* The convolution slots, which choose a method. */
#include "backends/openblas/convolution/methods.h"

static ivyc_status run_method(struct convolution *conv) {
    ivyc_status status = conv->in_group == 1 && conv->out_group == 1 ? convolve_depthwise(conv)
                         : conv->result == FILTERS ? find_filters_by_products(conv)
                                                   : convolve_by_products(conv);
    return status == IVYC_OK && conv->needs_padding ? multiply_padding(conv) : status;
}

static bool meets_padding(const struct convolution *conv) {
    for (int axis = 0; axis < 3; axis++)
        if (conv->window->pads[axis] > 0 ||
            window_cell(conv->window, axis, conv->views[Y]->shape[axis + 1] - 1,
                        conv->views[FILTERS]->shape[axis] - 1, conv->views[X]->shape[axis + 1]) < 0)
            return true;
    return false;
}

static ivyc_status convolve(const ivyc_view *x, const ivyc_view *filters, const ivyc_view *y,
                            enum role result, const ivyc_settings *window) {
    struct convolution conv = {.views = {x, filters, y},
                               .result = result,
                               .window = window,
                               .loops = loops.windows[y->dtype],
                               .item_size = y->item_size,
                               .taps = filters->shape[0] * filters->shape[1] * filters->shape[2],
                               .in_group = filters->shape[3],
                               .out_group = filters->shape[4] / window->groups};
    conv.has_padding = meets_padding(&conv);
    void *scratch[3];
    bool packed = true;
    for (int role = X; role <= Y; role++)
        packed &= (conv.data[role] = (char *)dense_data(conv.views[role], &scratch[role])) != NULL;
    ivyc_status status = packed ? run_method(&conv) : IVYC_ERROR_MEMORY;
    for (int role = X; role <= Y; role++) host->release(scratch[role]);
    return status;
}

SLOT(openblas_conv) { return convolve(in[0], in[1], out[0], Y, settings); }
SLOT(openblas_conv_input) { return convolve(out[0], in[1], in[0], X, settings); }
SLOT(openblas_conv_filters) { return convolve(in[0], out[0], in[1], FILTERS, settings); }
