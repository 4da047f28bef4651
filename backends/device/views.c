/* Views of scratch memory, and the layouts that kernels walk views by. */
#include "backends/device/shared.h"

#include <string.h>

void refresh_view(struct own_view *own) {
    ivyc_view *view = &own->view;
    view->shape = own->shape;
    view->strides = own->strides;
    view->count = 1;
    view->dense = true;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (own->shape[axis] != 1 && own->strides[axis] != view->count) view->dense = false;
        view->count *= own->shape[axis];
    }
}

void own_view(struct own_view *own, const ivyc_view *x) {
    own->view = *x;
    for (int axis = 0; axis < x->rank; axis++) {
        own->shape[axis] = x->shape[axis];
        own->strides[axis] = x->strides[axis];
    }
    refresh_view(own);
}

ivyc_status scratch_view(struct device *device, struct own_view *own, ivyc_dtype dtype, int rank,
                         const int64_t *shape) {
    own->view = (ivyc_view){.rank = rank, .dtype = dtype, .item_size = dtype_bytes(dtype)};
    int64_t count = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        own->strides[axis] = count;
        count *= own->shape[axis] = shape[axis];
    }
    refresh_view(own);
    struct buffer *buffer;
    ivyc_status status = scratch(device, (size_t)count * (size_t)own->view.item_size, &buffer);
    own->view.buffer = buffer;
    return status;
}

ivyc_status dense_view(struct device *device, struct own_view *own, const ivyc_view *x) {
    own_view(own, x);
    if (own->view.dense) return IVYC_OK;
    TRY(scratch_view(device, own, x->dtype, x->rank, x->shape));
    return copy_view(device, x, &own->view);
}

void layout_begin(struct layout *layout, const ivyc_view *const *views, int count) {
    *layout = (struct layout){.count = 1};
    for (int i = 0; i < count; i++) layout->starts[i] = views[i]->offset;
}

void layout_add(struct layout *layout, int64_t length, const int64_t strides[LAYOUT_OPERANDS]) {
    if (length == 1) return;
    layout->count *= length;
    bool merges = layout->rank > 0;
    for (int i = 0; i < LAYOUT_OPERANDS && merges; i++)
        merges = layout->strides[layout->rank - 1][i] == strides[i] * length;
    if (merges) length *= layout->shape[--layout->rank];
    layout->shape[layout->rank] = length;
    memcpy(layout->strides[layout->rank++], strides, sizeof *layout->strides);
}

void layout_over(struct layout *layout, const ivyc_view *const *views, int count, unsigned axes) {
    layout_begin(layout, views, count);
    for (int axis = 0; axis < views[0]->rank; axis++) {
        if (!(axes >> axis & 1)) continue;
        int64_t strides[LAYOUT_OPERANDS] = {0};
        for (int i = 0; i < count; i++) strides[i] = views[i]->strides[axis];
        layout_add(layout, views[0]->shape[axis], strides);
    }
}
