/* The three attention slots. */
#include "backends/device/shared.h"

#include "backends/device/kernels/attention.h"

EMBED(attention_kernels, "backends/device/kernels/attention.h");

/* Each tile of the result's columns works the scores out again, so wider heads are left to the
 * vendor's products. */
enum { MOST_COLUMNS = 4 * TILE_COLUMNS, MOST_SPLITS = 256, LEAST_SPLIT_KEYS = 2 * TILE_COLUMNS };

static unsigned char format_of(const ivyc_view *x) {
    return x->dtype == IVYC_BOOL       ? AS_BOOL
           : x->dtype == IVYC_FLOAT16  ? AS_FLOAT16
           : x->dtype == IVYC_BFLOAT16 ? AS_BFLOAT16
                                       : AS_T;
}

/* The ends and the mask may each be NULL. */
static ivyc_status attend(struct device *device, const ivyc_view *const *in, const ivyc_view *ends,
                          const ivyc_view *mask, const ivyc_view *y, bool is_causal) {
    int rows = y->rank - 2, columns = y->rank - 1;
    if (device->group_size < ACROSS || y->shape[columns] > MOST_COLUMNS)
        return IVYC_ERROR_UNSUPPORTED;
    const ivyc_view *operands[] = {in[QUERY], in[KEY], in[VALUE], mask ? mask : in[QUERY]};
    struct attention p = {.queries = y->shape[rows],
                          .keys = in[KEY]->shape[rows],
                          .depth = in[KEY]->shape[columns],
                          .columns = y->shape[columns],
                          .is_causal = is_causal,
                          .has_ends = ends != NULL,
                          .to = y->offset};
    layout_over(&p.batch, operands, LAYOUT_OPERANDS, (1U << rows) - 1);
    for (int i = QUERY; i <= (mask ? MASK : VALUE); i++) {
        p.steps[i][0] = operands[i]->strides[rows];
        p.steps[i][1] = operands[i]->strides[columns];
        p.formats[i] = format_of(operands[i]);
    }
    struct own_view dense_ends;
    if (ends) TRY(dense_view(device, &dense_ends, ends));
    p.ends_start = ends ? dense_ends.view.offset : 0;

    p.query_tiles =
        divide_up(p.queries, (int64_t)device->group_size / ACROSS * pack_width(y->item_size));
    p.column_tiles = divide_up(p.columns, TILE_COLUMNS);
    int64_t groups = p.batch.count * p.query_tiles * p.column_tiles;
    p.splits = lesser(lesser(divide_up(ENOUGH_GROUPS / 4, groups), MOST_SPLITS),
                      divide_up(p.keys, LEAST_SPLIT_KEYS));
    int64_t part_cells = p.splits > 1 ? y->count / p.columns * p.splits * (p.columns + 2) : 0;
    struct buffer *parts;
    TRY(scratch(device, (size_t)(part_cells * y->item_size), &parts));
    TRY(LAUNCH(device, attention_kernels, attend, y->dtype, groups * p.splits * device->group_size,
               BUFFERS(in[QUERY]->buffer, in[KEY]->buffer, in[VALUE]->buffer,
                       operands[MASK]->buffer, ends ? dense_ends.view.buffer : parts, y->buffer,
                       parts),
               p));
    if (p.splits == 1) return IVYC_OK;
    return LAUNCH(device, attention_kernels, merge_attention, y->dtype, y->count,
                  BUFFERS(parts, y->buffer), p);
}

DEVICE_SLOT(device_attention) {
    return attend(device, in, NULL, NULL, out[0], settings->op == IVYC_ATTEND_CAUSAL);
}

DEVICE_SLOT(device_masked_attention) {
    return attend(device, in, NULL, in[3], out[0], settings->op == IVYC_ATTEND_CAUSAL);
}

DEVICE_SLOT(device_bounded_attention) {
    return attend(device, in, in[3], settings->inputs > 4 ? in[4] : NULL, out[0], false);
}
