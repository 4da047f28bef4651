/* Gather and scatter. A scatter sorts its updates by cell, since atomics would add them in another
 * order each time. */
#include "backends/device/shared.h"

#include "backends/device/kernels/indexing.h"

EMBED(indexing_kernels, "backends/device/kernels/indexing.h");

_Static_assert(IVYC_SUM == 0 && IVYC_MIN == 1 && IVYC_MAX == 2, "as combine_updates has them");

/* Lists the indexed axes, with their strides in units of `unit` elements. */
static ivyc_status finish_selection(struct device *device, struct selection *p,
                                    const ivyc_view *indexed, const ivyc_view *indices, int axis,
                                    int64_t unit) {
    p->depth = indices->shape[1];
    for (int k = 0; k < p->depth; k++) {
        p->layout.shape[p->layout.rank + k] = indexed->shape[axis + k];
        p->layout.strides[p->layout.rank + k][0] = indexed->strides[axis + k] / unit;
        p->layout.strides[p->layout.rank + k][1] = k * indices->strides[1];
    }
    return reserve_fault_record(device, &p->record);
}

DEVICE_SLOT(device_gather) {
    const ivyc_view *x = in[0], *indices = in[1], *y = out[0];
    struct selection p;
    layout_begin(&p.layout, VIEWS(x, indices, y));
    for (int axis = 0; axis < y->rank; axis++) {
        int64_t strides[LAYOUT_OPERANDS] = {0, 0, y->strides[axis]};
        if (axis == settings->axis)
            strides[1] = indices->strides[0];
        else
            strides[0] = x->strides[axis < settings->axis ? axis : axis + x->rank - y->rank];
        layout_add(&p.layout, y->shape[axis], strides);
    }
    TRY(finish_selection(device, &p, x, indices, settings->axis, 1));
    return LAUNCH(device, indexing_kernels, gather, dtype_of_size(x->item_size), y->count,
                  BUFFERS(x->buffer, indices->buffer, y->buffer, device->shared->fault_log.records),
                  p);
}

/* `amends` keeps the output's values, and else it starts as zeros. */
static ivyc_status scatter(struct device *device, const ivyc_view *const *in,
                           const ivyc_view *const *out, const ivyc_settings *settings,
                           bool amends) {
    const ivyc_view *indices = in[1], *y = out[0];
    struct own_view updates, cells, sorted, places;
    TRY(dense_view(device, &updates, in[0]));
    TRY(scratch_view(device, &cells, IVYC_INT64, 1, indices->shape));
    TRY(scratch_view(device, &sorted, IVYC_INT64, 1, indices->shape));
    TRY(scratch_view(device, &places, IVYC_INT64, 1, indices->shape));
    struct lines lines = lines_of(&updates.view, settings->axis);

    struct selection rows = {.layout = {.count = 1, .starts = {0, indices->offset}}};
    layout_add(&rows.layout, lines.length, (int64_t[LAYOUT_OPERANDS]){0, indices->strides[0]});
    TRY(finish_selection(device, &rows, y, indices, settings->axis, lines.inner));
    TRY(LAUNCH(device, indexing_kernels, find_cells, IVYC_INT64, lines.length,
               BUFFERS(indices->buffer, cells.view.buffer, device->shared->fault_log.records),
               rows));
    TRY(device_sort(device, (const ivyc_view *[]){&cells.view},
                    (const ivyc_view *[]){&sorted.view, &places.view},
                    &(ivyc_settings){.op = IVYC_OP_MINIMUM}));

    if (!amends) TRY(fill_with_zeros(device, y));
    struct scattering p = {lines,        y->count / (lines.outer * lines.inner),
                           settings->op, updates.view.offset,
                           y->offset,    amends};
    struct buffer *const *buffers =
        (struct buffer *[]){updates.view.buffer, sorted.view.buffer, places.view.buffer, y->buffer};
    struct named_kernel kernel = {indexing_kernels, "combine_updates", y->dtype};
    if (settings->op == IVYC_REPLACE)
        kernel =
            (struct named_kernel){indexing_kernels, "replace_cells", dtype_of_size(y->item_size)};
    return launch(device, kernel, updates.view.count, buffers, 4, &p, sizeof p);
}

DEVICE_SLOT(device_scatter) { return scatter(device, in, out, settings, false); }

DEVICE_SLOT(device_scatter_into) { return scatter(device, in, out, settings, true); }
