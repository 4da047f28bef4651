/* The three convolution slots. The convolution is a sum of products x * filter -> y, and each slot
 * runs over the same triples of elements, adding the product of two to the third. */
#include "backends/ref/ref.h"

#include <string.h>

enum role { X, FILTERS, Y };

struct convolution {
    const ivyc_view *views[3];
    enum role result;
    double *sums; /* the result, before it is rounded */
    const ivyc_settings *window;
};

/* All the products between the channels of one cell of x and one of y, through one tap. A cell
 * in the padding is zeros, which an infinity turns into NaN. */
static void add_products(const struct convolution *conv, const int64_t cells[3], bool inside) {
    const ivyc_view *x = conv->views[X], *filters = conv->views[FILTERS], *y = conv->views[Y];
    int64_t in_group = filters->shape[3], out_group = y->shape[4] / conv->window->groups;

    for (int64_t out = 0; out < y->shape[4]; out++) {
        for (int64_t in = 0; in < in_group; in++) {
            int64_t at[] = {
                [X] = cells[X] + (out / out_group * in_group + in) * x->strides[4],
                [FILTERS] = cells[FILTERS] + in * filters->strides[3] + out * filters->strides[4],
                [Y] = cells[Y] + out * y->strides[4],
            };
            double product = 1;
            for (enum role role = X; role <= Y; role++)
                if (role != conv->result)
                    product *= role == X && !inside ? 0 : load_real(conv->views[role], at[role]);
            conv->sums[at[conv->result] - conv->views[conv->result]->offset] += product;
        }
    }
}

static void add_window(const struct convolution *conv, int64_t image, const int64_t place[3]) {
    const ivyc_view *x = conv->views[X], *filters = conv->views[FILTERS], *y = conv->views[Y];
    int64_t tap[3] = {0};
    do {
        int64_t cells[] = {[X] = x->offset + image * x->strides[0],
                           [FILTERS] = filters->offset,
                           [Y] = y->offset + image * y->strides[0]};
        bool inside = true;
        for (int axis = 0; axis < 3; axis++) {
            int64_t met =
                window_cell(conv->window, axis, place[axis], tap[axis], x->shape[axis + 1]);
            inside &= met >= 0;
            cells[X] += met * x->strides[axis + 1];
            cells[FILTERS] += tap[axis] * filters->strides[axis];
            cells[Y] += place[axis] * y->strides[axis + 1];
        }
        if (inside || conv->result != X) add_products(conv, cells, inside);
    } while (next_place(tap, filters->shape));
}

static ivyc_status convolve(struct convolution conv) {
    const ivyc_view *result = conv.views[conv.result], *y = conv.views[Y];
    conv.sums = host->allocate((size_t)result->count * sizeof(double));
    if (!conv.sums) return IVYC_ERROR_MEMORY;
    memset(conv.sums, 0, (size_t)result->count * sizeof(double));
    for (int64_t image = 0; image < y->shape[0]; image++) {
        int64_t place[3] = {0};
        do {
            add_window(&conv, image, place);
        } while (next_place(place, y->shape + 1));
    }
    for (int64_t i = 0; i < result->count; i++)
        store_real(result, result->offset + i, conv.sums[i]);
    host->release(conv.sums);
    return IVYC_OK;
}

SLOT(ref_conv) { return convolve((struct convolution){{in[0], in[1], out[0]}, Y, NULL, settings}); }

SLOT(ref_conv_input) {
    return convolve((struct convolution){{out[0], in[1], in[0]}, X, NULL, settings});
}

SLOT(ref_conv_filters) {
    return convolve((struct convolution){{in[0], out[0], in[1]}, FILTERS, NULL, settings});
}
