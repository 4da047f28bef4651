/* Gather and scatter. A scatter sorts its updates by cell and then scans them, since atomics would
 * add them in another order each time. */
#include "backends/device/scans.h"

#include "backends/device/kernels/indexing.h"
#include "backends/device/kernels/radix_sort.h"
#include "backends/device/kernels/scans/segments.h"
#include "backends/device/kernels/targets.h"

#define TARGETS_TEXT FILE_TEXT("backends/device/kernels/targets.h")
EMBED_TEXTS(indexing_kernels, TARGETS_TEXT FILE_TEXT("backends/device/kernels/indexing.h"));
EMBED_TEXTS(radix_kernels, TARGETS_TEXT FILE_TEXT("backends/device/kernels/radix_sort.h"));
EMBED_SCAN(segment_kernels, TARGETS_TEXT SCAN_TEXT("sums.h") SCAN_TEXT("segments.h"));

_Static_assert(IVYC_SUM == 0 && IVYC_MIN == 1 && IVYC_MAX == 2, "as segments.h has them");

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

/* Sorts targets whose cells are below `cells`. They end in another buffer, or in the same. */
static ivyc_status sort_targets(struct device *device, struct buffer **targets, int64_t count,
                                int64_t cells) {
    int64_t threads = divide_up(count, TARGETS_EACH);
    struct radix_pass p = {.count = count, .tiles = divide_up(threads, device->group_size)};
    struct buffer *spare;
    struct own_view counts;
    TRY(scratch(device, (size_t)count * sizeof(struct target), &spare));
    TRY(scratch_view(device, &counts, IVYC_INT64, 1, (int64_t[]){DIGITS * p.tiles}));
    const ivyc_view *in_place[] = {&counts.view};
    for (int scratch_used = device->shared->scratch_used; cells >> p.shift && count > 1;
         p.shift += DIGIT_BITS) {
        for (p.counts_only = p.tiles > 1; p.counts_only >= 0; p.counts_only--) {
            TRY(LAUNCH(device, radix_kernels, sort_by_digit, IVYC_INT64, threads,
                       BUFFERS(*targets, counts.view.buffer, spare), p));
            if (p.counts_only)
                TRY(device_scan(device, in_place, in_place, &(ivyc_settings){.op = IVYC_OP_ADD}));
        }
        device->shared->scratch_used = scratch_used;
        struct buffer *sorted = spare;
        spare = *targets;
        *targets = sorted;
    }
    return IVYC_OK;
}

/* `amends` keeps the output's values, and else it starts as zeros. */
static ivyc_status scatter(struct device *device, const ivyc_view *const *in,
                           const ivyc_view *const *out, const ivyc_settings *settings,
                           bool amends) {
    const ivyc_view *indices = in[1], *y = out[0];
    struct own_view updates;
    struct buffer *targets;
    TRY(dense_view(device, &updates, in[0]));
    struct lines lines = lines_of(&updates.view, settings->axis);
    int64_t cells = y->count / (lines.outer * lines.inner);

    struct selection rows = {.layout = {.count = 1, .starts = {0, indices->offset}}};
    layout_add(&rows.layout, lines.length, (int64_t[LAYOUT_OPERANDS]){0, indices->strides[0]});
    TRY(finish_selection(device, &rows, y, indices, settings->axis, lines.inner));
    TRY(scratch(device, (size_t)lines.length * sizeof(struct target), &targets));
    TRY(LAUNCH(device, indexing_kernels, find_targets, IVYC_INT64, lines.length,
               BUFFERS(indices->buffer, targets, device->shared->fault_log.records), rows));
    TRY(sort_targets(device, &targets, lines.length, cells));

    if (!amends) TRY(fill_with_zeros(device, y));
    if (settings->op != IVYC_REPLACE)
        return run_scan(
            device, segment_kernels, &updates.view, &(ivyc_view){.buffer = targets}, y,
            (struct scanning){
                .lines = lines, .cells = cells, .combine = settings->op, .amends = amends});
    struct scattering p = {lines, cells, updates.view.offset, y->offset};
    return LAUNCH(device, indexing_kernels, replace_cells, dtype_of_size(y->item_size),
                  updates.view.count, BUFFERS(updates.view.buffer, targets, y->buffer), p);
}

DEVICE_SLOT(device_scatter) { return scatter(device, in, out, settings, false); }

DEVICE_SLOT(device_scatter_into) { return scatter(device, in, out, settings, true); }
