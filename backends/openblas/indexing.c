/* Gather and scatter. */
#include "backends/openblas/openblas.h"

#include <string.h>

enum { FEW_UPDATES = 128 };

/* For each of `count` indices, one row of `indexed` and one of `listed`. Steps are in that order.
 */
struct rows {
    const int64_t *offsets;
    int64_t count, listed_step;
    struct walk_axis row;
};

typedef void row_work(void *indexed, void *listed, const struct rows *rows);

#define ROW_WORK(name, T, statement)                                                               \
    static void name(void *indexed, void *listed, const struct rows *rows) {                       \
        const int64_t *offsets = rows->offsets;                                                    \
        int64_t count = rows->count, listed_step = rows->listed_step;                              \
        struct walk_axis row = rows->row;                                                          \
        for (int64_t m = 0; m < count && row.length == 1; m++) {                                   \
            T *cell = (T *)indexed + offsets[m], *entry = (T *)listed + m * listed_step;           \
            statement;                                                                             \
        }                                                                                          \
        for (int64_t m = 0; m < count && row.length > 1; m++) {                                    \
            for (int64_t i = 0; i < row.length; i++) {                                             \
                T *cell = (T *)indexed + offsets[m] + i * row.steps[0],                            \
                  *entry = (T *)listed + m * listed_step + i * row.steps[1];                       \
                statement;                                                                         \
            }                                                                                      \
        }                                                                                          \
    }
ROW_WORK(fetch_1, uint8_t, *entry = *cell)
ROW_WORK(fetch_2, uint16_t, *entry = *cell)
ROW_WORK(fetch_4, uint32_t, *entry = *cell)
ROW_WORK(fetch_8, uint64_t, *entry = *cell)
ROW_WORK(replace_1, uint8_t, *cell = *entry)
ROW_WORK(replace_4, uint32_t, *cell = *entry)
ROW_WORK(replace_8, uint64_t, *cell = *entry)
ROW_WORK(add_i32, uint32_t, *cell += *entry)
ROW_WORK(add_i64, uint64_t, *cell += *entry)
ROW_WORK(add_f32, float, *cell += *entry)
ROW_WORK(add_f64, double, *cell += *entry)

static ivyc_status work_on_rows(row_work *work, const ivyc_view *indexed, const ivyc_view *listed,
                                const ivyc_view *indices, int axis) {
    int64_t *offsets;
    ivyc_status status = index_offsets(indices, indexed, axis, &offsets);
    if (status != IVYC_OK) return status;
    struct walk before, after;
    walk_around_indexed(&before, indexed, listed, axis, false);
    walk_around_indexed(&after, indexed, listed, axis, true);
    struct rows rows = {offsets, listed->shape[axis], listed->strides[axis], walk_take_row(&after)};
    do {
        do {
            work(element_at(indexed, indexed->offset + before.at[0] + after.at[0]),
                 element_at(listed, listed->offset + before.at[1] + after.at[1]), &rows);
        } while (walk_next(&after));
    } while (walk_next(&before));
    host->release(offsets);
    return IVYC_OK;
}

SLOT(openblas_gather) {
    static row_work *const by_size[] = {[1] = fetch_1, [2] = fetch_2, [4] = fetch_4, [8] = fetch_8};
    return work_on_rows(by_size[in[0]->item_size], in[0], out[0], in[1], settings->axis);
}

SLOT(openblas_scatter) {
    static row_work *const replacing[] = {[1] = replace_1, [4] = replace_4, [8] = replace_8};
    static row_work *const adding[] = {[IVYC_INT32] = add_i32, add_i64, add_f32, add_f64};
    const ivyc_view *cells = out[0];
    /* So few updates cannot lose many digits, and an embedding's gradient is large to widen. */
    if (settings->op == IVYC_SUM && cells->dtype == IVYC_FLOAT32 && in[1]->shape[0] > FEW_UPDATES)
        return scatter_widely(openblas_copy, openblas_scatter, in, cells, settings);
    row_work *work = settings->op == IVYC_REPLACE ? replacing[cells->item_size]
                     : settings->op == IVYC_SUM   ? adding[cells->dtype]
                                                  : NULL;
    if (!work) return IVYC_ERROR_UNSUPPORTED;
    memset(ivyc_view_data(cells), 0, (size_t)(cells->count * cells->item_size));
    return work_on_rows(work, cells, in[0], in[1], settings->axis);
}
