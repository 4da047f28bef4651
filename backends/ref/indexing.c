/* Making and using indices. Gather and scatter visit the same pairs of elements. */
#include "backends/ref/ref.h"

#include <string.h>

/* `indexed` is the tensor that the indices select from. `listed` has an entry for each index. */
struct pair {
    const ivyc_view *indexed, *listed;
    int64_t in_indexed, in_listed;
    int combine;
};

static void visit_pairs(struct pair pair, const int64_t *offsets, int axis,
                        void (*visit)(const struct pair *pair)) {
    struct walk before, after;
    walk_around_indexed(&before, pair.indexed, pair.listed, axis, false);
    walk_around_indexed(&after, pair.indexed, pair.listed, axis, true);
    do {
        for (int64_t m = 0; m < pair.listed->shape[axis]; m++) {
            do {
                pair.in_indexed = pair.indexed->offset + before.at[0] + offsets[m] + after.at[0];
                pair.in_listed = pair.listed->offset + before.at[1] +
                                 m * pair.listed->strides[axis] + after.at[1];
                visit(&pair);
            } while (walk_next(&after));
        }
    } while (walk_next(&before));
}

static void fetch(const struct pair *pair) {
    memcpy(element_at(pair->listed, pair->in_listed), element_at(pair->indexed, pair->in_indexed),
           (size_t)pair->listed->item_size);
}

static void replace(const struct pair *pair) {
    memcpy(element_at(pair->indexed, pair->in_indexed), element_at(pair->listed, pair->in_listed),
           (size_t)pair->listed->item_size);
}

static void combine(const struct pair *pair) {
    int op = pair->combine == IVYC_SUM   ? IVYC_OP_ADD
             : pair->combine == IVYC_MIN ? IVYC_OP_MINIMUM
                                         : IVYC_OP_MAXIMUM;
    const ivyc_view *cells = pair->indexed, *updates = pair->listed;
    int64_t cell = pair->in_indexed, update = pair->in_listed;
    if (is_real(cells))
        store_real(cells, cell,
                   operate_on_reals(op, load_real(cells, cell), load_real(updates, update), 0));
    else
        store_whole(cells, cell,
                    operate_on_wholes(op, load_whole(cells, cell), load_whole(updates, update), 0));
}

SLOT(ref_gather) {
    int64_t *offsets;
    ivyc_status status = index_offsets(in[1], in[0], settings->axis, &offsets);
    if (status != IVYC_OK) return status;
    visit_pairs((struct pair){.indexed = in[0], .listed = out[0]}, offsets, settings->axis, fetch);
    host->release(offsets);
    return IVYC_OK;
}

SLOT(ref_scatter) {
    if (settings->op == IVYC_SUM && out[0]->dtype == IVYC_FLOAT32)
        return scatter_widely(ref_copy, ref_scatter, in, out[0], settings);
    int64_t *offsets;
    ivyc_status status = index_offsets(in[1], out[0], settings->axis, &offsets);
    if (status != IVYC_OK) return status;
    memset(ivyc_view_data(out[0]), 0, (size_t)out[0]->count * (size_t)out[0]->item_size);
    struct pair pair = {.indexed = out[0], .listed = in[0], .combine = settings->op};
    /* A minimum or maximum starts from one of its own updates, not from the zero. */
    if (pair.combine != IVYC_SUM) visit_pairs(pair, offsets, settings->axis, replace);
    if (pair.combine != IVYC_REPLACE) visit_pairs(pair, offsets, settings->axis, combine);
    host->release(offsets);
    return IVYC_OK;
}

SLOT(ref_scatter_into) {
    int64_t *offsets;
    ivyc_status status = index_offsets(in[1], out[0], settings->axis, &offsets);
    if (status != IVYC_OK) return status;
    visit_pairs((struct pair){.indexed = out[0], .listed = in[0], .combine = settings->op}, offsets,
                settings->axis, settings->op == IVYC_REPLACE ? replace : combine);
    host->release(offsets);
    return IVYC_OK;
}

SLOT(ref_iota) { return cpu_iota(context, in, out, settings); }
