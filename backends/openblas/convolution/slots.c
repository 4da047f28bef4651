/* The convolution slots, which choose a method. */
#include "backends/openblas/convolution/methods.h"

static ivyc_status run_method(struct convolution *conv) {
    bool is_depthwise = conv->in_group == 1 && conv->out_group == 1;
    if (!is_depthwise && conv->result != FILTERS) return convolve_by_products(conv);
    if (!read_filters(conv)) return IVYC_ERROR_MEMORY;
    return (is_depthwise ? convolve_depthwise : find_filters_by_products)(conv);
}

static ivyc_status run_directly(struct convolution *conv) {
    ivyc_status status = run_method(conv);
    if (status == IVYC_OK && conv->needs_padding)
        status = read_filters(conv) ? multiply_padding(conv) : IVYC_ERROR_MEMORY;
    if (status == IVYC_OK && conv->ending) end_whole_layer(conv->ending, conv->views[Y]);
    return status;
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
                            enum role result, const ivyc_settings *window,
                            const struct ending *ending) {
    struct convolution conv = {.views = {x, filters, y},
                               .result = result,
                               .window = window,
                               .ending = ending,
                               .loops = loops.windows[y->dtype],
                               .item_size = y->item_size,
                               .taps = filters->shape[0] * filters->shape[1] * filters->shape[2],
                               .in_group = filters->shape[3],
                               .out_group = filters->shape[4] / window->groups};
    conv.has_padding = meets_padding(&conv);
    void *x_scratch, *y_scratch;
    conv.data[X] = (char *)dense_data(x, &x_scratch);
    conv.data[Y] = (char *)dense_data(y, &y_scratch);
    ivyc_status status = conv.data[X] && conv.data[Y] ? IVYC_ERROR_UNSUPPORTED : IVYC_ERROR_MEMORY;
    if (status == IVYC_ERROR_UNSUPPORTED && ending && window->op & IVYC_FAST_MATH)
        status = convolve_by_winograd(&conv);
    if (status == IVYC_ERROR_UNSUPPORTED) status = run_directly(&conv);
    host->release(x_scratch);
    host->release(y_scratch);
    host->release(conv.filter_scratch);
    return status;
}

SLOT(openblas_conv) { return convolve(in[0], in[1], out[0], Y, settings, NULL); }
SLOT(openblas_conv_input) { return convolve(out[0], in[1], in[0], X, settings, NULL); }
SLOT(openblas_conv_filters) { return convolve(in[0], out[0], in[1], FILTERS, settings, NULL); }

SLOT(openblas_conv_layer) {
    struct layer_end end;
    ivyc_status status = read_layer_end(&end, in, 2, settings)
                             ? convolve(in[0], in[1], out[0], Y, settings, &end.ending)
                             : IVYC_ERROR_MEMORY;
    release_layer_end(&end);
    return status;
}
