/* Softmax and the normalisations. Each sums up a row and then rewrites it, while it is in the
 * cache.
 */
#include "backends/device/shared.h"

#include "backends/device/kernels/rows/norms.h"
#include "backends/device/kernels/rows/rows.h"
#include "backends/device/kernels/rows/softmax.h"
#include "backends/device/kernels/rows/sweep.h"

#define ROWS_TEXT(file) FILE_TEXT("backends/device/kernels/rows/" file)
EMBED_TEXTS(softmax_kernels, ROWS_TEXT("rows.h") ROWS_TEXT("softmax.h") ROWS_TEXT("sweep.h"));
EMBED_TEXTS(norm_kernels, ROWS_TEXT("rows.h") ROWS_TEXT("norms.h") ROWS_TEXT("sweep.h"));

enum { INPUTS = 4, OUTPUT = INPUTS, PARTS, ROW_BUFFERS };

/* Every group of the finishing launch merges all its row's parts, so they must be few. */
enum { MOST_PARTS_A_LANE = 32 };

/* Gives x densely, and each other input as one line. Those that are NULL are not read. */
static ivyc_status bind_operands(struct device *device, const ivyc_view *const in[INPUTS],
                                 const ivyc_view *y, struct rows *p, struct buffer **buffers) {
    struct own_view own;
    TRY(dense_view(device, &own, in[0]));
    p->from = own.view.offset;
    p->to = y->offset;
    for (int i = 0; i < INPUTS; i++) buffers[i] = own.view.buffer;
    buffers[OUTPUT] = y->buffer;
    for (int i = 1; i < INPUTS; i++) {
        if (!in[i]) continue;
        struct layout line;
        layout_over(&line, &in[i], 1, ~0U);
        own_view(&own, in[i]);
        if (line.rank > 1) TRY(dense_view(device, &own, in[i]));
        p->starts[i - 1] = own.view.offset;
        p->steps[i - 1] = line.rank > 1 ? 1 : line.strides[0][0];
        buffers[i] = own.view.buffer;
    }
    return IVYC_OK;
}

static int64_t packs_in_row(const struct rows *p, const ivyc_view *x) {
    return p->cells * divide_up(p->width, pack_width(x->item_size));
}

/* `p` has the work and the lengths. */
static ivyc_status sweep(struct device *device, const ivyc_view *const in[INPUTS],
                         const ivyc_view *y, struct rows p) {
    enum { SECTOR_BYTES = 32 };
    struct buffer *buffers[ROW_BUFFERS];
    TRY(bind_operands(device, in, y, &p, buffers));
    if (p.groups == 1 && p.work == MOMENTS) p.width *= p.cells, p.cells = 1;
    p.fold = plan_fold(device, in[0]->count / (p.cells * p.width), packs_in_row(&p, in[0]),
                       p.groups == 1 || p.width * in[0]->item_size >= SECTOR_BYTES);
    p.fold.splits = lesser(p.fold.splits, MOST_PARTS_A_LANE * p.fold.lanes);
    TRY(scratch(device, (size_t)p.fold.part_room * MOST_SUMMARY_BYTES, &buffers[PARTS]));
    struct named_kernel kernel = {p.work <= LOG_SOFTMAX ? softmax_kernels : norm_kernels,
                                  "sweep_rows", in[0]->dtype};
    for (; p.fold.finishing <= (p.fold.splits > 1); p.fold.finishing++)
        TRY(launch(device, kernel, threads_of_fold(device, &p.fold), buffers, ROW_BUFFERS, &p,
                   sizeof p));
    return IVYC_OK;
}

static struct rows whole_rows(enum row_work work, int64_t width) {
    return (struct rows){.work = work, .cells = 1, .groups = 1, .width = width};
}

DEVICE_SLOT(device_softmax) {
    ivyc_status status = ask_vendor(device->driver->softmax, device, in, out, settings);
    if (status != IVYC_ERROR_UNSUPPORTED) return status;
    return sweep(device, (const ivyc_view *[INPUTS]){in[0]}, out[0],
                 whole_rows(settings->op == IVYC_OP_LOG ? LOG_SOFTMAX : SOFTMAX,
                            in[0]->shape[in[0]->rank - 1]));
}

DEVICE_SLOT(device_layer_norm) {
    return sweep(device, in, out[0], whole_rows(CENTRED_NORM, in[1]->count));
}

DEVICE_SLOT(device_rms_norm) {
    return sweep(device, (const ivyc_view *[]){in[0], in[1], NULL, in[2]}, out[0],
                 whole_rows(RMS_NORM, in[1]->count));
}

DEVICE_SLOT(device_group_norm) {
    return sweep(device, in, out[0],
                 (struct rows){.work = CENTRED_NORM,
                               .cells = in[0]->shape[1],
                               .groups = settings->groups,
                               .width = in[0]->shape[2] / settings->groups});
}

/* The core asks only for those of a type that the device can widen. */
DEVICE_SLOT(device_moments) {
    if (wide_dtype(device, in[0]->dtype) == in[0]->dtype) return IVYC_ERROR_UNSUPPORTED;
    return sweep(
        device, (const ivyc_view *[INPUTS]){in[0]}, out[0],
        (struct rows){
            .work = MOMENTS, .cells = in[0]->shape[1], .groups = in[0]->shape[2], .width = 1});
}

DEVICE_SLOT(device_standardise) {
    struct rows p = {.cells = in[0]->count / in[1]->count, .groups = 1, .width = in[1]->count};
    p.fold.kept = packs_in_row(&p, in[0]);
    struct buffer *buffers[ROW_BUFFERS];
    TRY(bind_operands(device, in, out[0], &p, buffers));
    return launch(device, (struct named_kernel){norm_kernels, "standardise", in[0]->dtype},
                  p.fold.kept, buffers, OUTPUT + 1, &p, sizeof p);
}
