/* Making and using indices: gather, scatter, one_hot and iota. */
#include "backends/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_UPDATES = 128, CELLS_WORTH_A_SORT = 256 };

/* For each of `count` indices, one row of `indexed` and one of `listed`. Steps are in that order.
 */
struct indexed_rows {
    const int64_t *offsets;
    int64_t count, listed_step;
    struct walk_axis row;
    const int64_t *order; /* for sum_sorted_rows: the indices' places, by their offsets */
};

typedef void row_work(void *indexed, void *listed, const struct indexed_rows *rows);

#define ROW_WORK(name, T, statement)                                                               \
    static void name(void *indexed, void *listed, const struct indexed_rows *rows) {               \
        const int64_t *offsets = rows->offsets;                                                    \
        int64_t count = rows->count, listed_step = rows->listed_step;                              \
        struct walk_axis row = rows->row;                                                          \
        for (int64_t m = 0; m < count && row.length == 1; m++) {                                   \
            T *cell = (T *)indexed + offsets[m], *entry = (T *)listed + m * listed_step;           \
            statement;                                                                             \
        }                                                                                          \
        for (int64_t m = 0; m < count && row.length > 1; m++) {                                    \
            T *cells = (T *)indexed + offsets[m], *entries = (T *)listed + m * listed_step;        \
            if (row.steps[0] == 1 && row.steps[1] == 1) {                                          \
                _Pragma("omp simd") for (int64_t i = 0; i < row.length; i++) {                     \
                    T *cell = cells + i, *entry = entries + i;                                     \
                    statement;                                                                     \
                }                                                                                  \
                continue;                                                                          \
            }                                                                                      \
            for (int64_t i = 0; i < row.length; i++) {                                             \
                T *cell = cells + i * row.steps[0], *entry = entries + i * row.steps[1];           \
                statement;                                                                         \
            }                                                                                      \
        }                                                                                          \
    }
ROW_WORK(fetch_1, uint8_t, *entry = *cell)
ROW_WORK(fetch_2, uint16_t, *entry = *cell)
ROW_WORK(fetch_4, uint32_t, *entry = *cell)
ROW_WORK(fetch_8, uint64_t, *entry = *cell)
ROW_WORK(replace_1, uint8_t, *cell = *entry)
ROW_WORK(replace_2, uint16_t, *cell = *entry)
ROW_WORK(replace_4, uint32_t, *cell = *entry)
ROW_WORK(replace_8, uint64_t, *cell = *entry)
ROW_WORK(add_u8, uint8_t, *cell += *entry)
ROW_WORK(add_i32, uint32_t, *cell += *entry)
ROW_WORK(add_i64, uint64_t, *cell += *entry)
ROW_WORK(add_f32, float, *cell += *entry)
ROW_WORK(add_f64, double, *cell += *entry)

#define EXTREME_WORK(suffix, T, is_nan)                                                            \
    ROW_WORK(lower_##suffix, T, *cell = *entry < *cell || (is_nan) ? *entry : *cell)               \
    ROW_WORK(raise_##suffix, T, *cell = *entry > *cell || (is_nan) ? *entry : *cell)
EXTREME_WORK(u8, uint8_t, false)
EXTREME_WORK(i32, int32_t, false)
EXTREME_WORK(i64, int64_t, false)
EXTREME_WORK(f32, float, isnan(*entry))
EXTREME_WORK(f64, double, isnan(*entry))

/* Sets each indexed row of float32 to the sum of its updates, taken in float64. */
static void sum_sorted_rows(void *indexed, void *listed, const struct indexed_rows *rows) {
    enum { STRETCH = 256 };
    struct walk_axis row = rows->row;
    for (int64_t first = 0, end = 0; first < rows->count; first = end) {
        int64_t offset = rows->offsets[rows->order[first]];
        while (end < rows->count && rows->offsets[rows->order[end]] == offset) end++;
        for (int64_t start = 0; start < row.length; start += STRETCH) {
            int64_t length = smaller(STRETCH, row.length - start);
            double sums[STRETCH];
            memset(sums, 0, (size_t)length * sizeof *sums);
            for (int64_t m = first; m < end; m++) {
                const float *entries = (float *)listed + rows->order[m] * rows->listed_step;
                for (int64_t i = 0; i < length; i++) sums[i] += entries[(start + i) * row.steps[1]];
            }
            for (int64_t i = 0; i < length; i++)
                ((float *)indexed)[offset + (start + i) * row.steps[0]] = (float)sums[i];
        }
    }
}

struct indexing {
    row_work *work;
    const ivyc_view *indexed, *listed;
    int axis;
    int64_t *offsets, *order;
};

static ivyc_status work_on_rows(void *user, int64_t first, int64_t end) {
    const struct indexing *all = user;
    const ivyc_view *indexed = all->indexed, *listed = all->listed;
    struct walk before, after;
    walk_around_indexed(&before, indexed, listed, all->axis, false);
    walk_around_indexed(&after, indexed, listed, all->axis, true);
    struct indexed_rows rows = {all->offsets + first, end - first, listed->strides[all->axis],
                                walk_take_row(&after), all->order};
    int64_t start = listed->offset + first * rows.listed_step;
    do {
        do {
            all->work(element_at(indexed, indexed->offset + before.at[0] + after.at[0]),
                      element_at(listed, start + before.at[1] + after.at[1]), &rows);
        } while (walk_next(&after));
    } while (walk_next(&before));
    return IVYC_OK;
}

/* The usual simple case: single elements of a vector, with adjacent indices and entries. It checks
 * each index as it goes, and needs no list of offsets. */
struct elements {
    void *indexed, *listed;
    const int64_t *indices;
    int64_t length;
};

#define ELEMENT_WORK(name, Cell, Entry, statement)                                                 \
    static ivyc_status name(void *user, int64_t first, int64_t end) {                              \
        struct elements all = *(const struct elements *)user;                                      \
        uint64_t length = (uint64_t)all.length;                                                    \
        _Pragma("GCC unroll 4") for (int64_t m = first; m < end; m++) {                            \
            uint64_t place = (uint64_t)all.indices[m];                                             \
            if (__builtin_expect(place >= length, 0) && (place += length) >= length)               \
                return IVYC_ERROR_INDEX;                                                           \
            Cell *cell = (Cell *)all.indexed + place;                                              \
            Entry *entry = (Entry *)all.listed + m;                                                \
            statement;                                                                             \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
ELEMENT_WORK(fetch_elements_1, uint8_t, uint8_t, *entry = *cell)
ELEMENT_WORK(fetch_elements_2, uint16_t, uint16_t, *entry = *cell)
ELEMENT_WORK(fetch_elements_4, uint32_t, uint32_t, *entry = *cell)
ELEMENT_WORK(fetch_elements_8, uint64_t, uint64_t, *entry = *cell)
ELEMENT_WORK(add_elements_widely, double, float, *cell += *entry)

static bool is_on_elements(const ivyc_view *indexed, const ivyc_view *listed,
                           const ivyc_view *indices) {
    return indexed->rank == 1 && indexed->dense && listed->dense && indices->dense;
}

/* Names the first index that is out of range, given that there is one. */
static ivyc_status refuse_indices(const int64_t *indices, int64_t length) {
    while (*indices >= -length && *indices < length) indices++;
    return refuse_index(*indices, length);
}

static ivyc_status sum_elements_widely(const ivyc_view *cells, const ivyc_view *updates,
                                       const ivyc_view *indices) {
    size_t bytes = (size_t)cells->count * sizeof(double);
    double *sums = host->allocate(bytes);
    if (!sums) return IVYC_ERROR_MEMORY;
    memset(sums, 0, bytes);
    struct elements all = {sums, ivyc_view_data(updates), ivyc_view_data(indices), cells->count};
    ivyc_status status = add_elements_widely(&all, 0, updates->count);
    loops.casts[IVYC_FLOAT64][IVYC_FLOAT32](cells->count, ivyc_view_data(cells), sums, NULL, NULL);
    host->release(sums);
    return status == IVYC_OK ? status : refuse_indices(all.indices, all.length);
}

SLOT(openblas_gather) {
    if (is_on_elements(in[0], out[0], in[1])) {
        static stretch_work *const fetching[] = {[1] = fetch_elements_1,
                                                 [2] = fetch_elements_2,
                                                 [4] = fetch_elements_4,
                                                 [8] = fetch_elements_8};
        struct elements all = {ivyc_view_data(in[0]), ivyc_view_data(out[0]), ivyc_view_data(in[1]),
                               in[0]->count};
        ivyc_status status = share(out[0]->count, 1, 64, fetching[in[0]->item_size], &all);
        return status == IVYC_OK ? status : refuse_indices(all.indices, all.length);
    }
    static row_work *const by_size[] = {[1] = fetch_1, [2] = fetch_2, [4] = fetch_4, [8] = fetch_8};
    struct indexing all = {by_size[in[0]->item_size], in[0], out[0], settings->axis, NULL, NULL};
    ivyc_status status = index_offsets(in[1], in[0], all.axis, &all.offsets);
    if (status != IVYC_OK) return status;
    int64_t count = in[1]->shape[0];
    share(count, 1 + 0.2 * (double)out[0]->count / (double)count, 16, work_on_rows, &all);
    host->release(all.offsets);
    return IVYC_OK;
}

static row_work *const replacing[] = {
    [1] = replace_1, [2] = replace_2, [4] = replace_4, [8] = replace_8};

SLOT(openblas_scatter_into) {
    row_work *adding = out[0]->dtype == IVYC_FLOAT32 ? add_f32 : add_f64;
    struct indexing all = {settings->op == IVYC_SUM ? adding : replacing[out[0]->item_size],
                           out[0],
                           in[0],
                           settings->axis,
                           NULL,
                           NULL};
    ivyc_status status = index_offsets(in[1], out[0], all.axis, &all.offsets);
    if (status != IVYC_OK) return status;
    work_on_rows(&all, 0, in[1]->shape[0]);
    host->release(all.offsets);
    return IVYC_OK;
}

static int by_offset(const void *first, const void *second, void *offsets) {
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second,
            gap = ((const int64_t *)offsets)[a] - ((const int64_t *)offsets)[b];
    return (gap ? gap : a - b) > 0 ? 1 : -1;
}

static ivyc_status sum_in_order(struct indexing *all, int64_t count) {
    if (!(all->order = host->allocate((size_t)count * sizeof *all->order)))
        return IVYC_ERROR_MEMORY;
    for (int64_t m = 0; m < count; m++) all->order[m] = m;
    qsort_r(all->order, (size_t)count, sizeof *all->order, by_offset, all->offsets);
    all->work = sum_sorted_rows;
    work_on_rows(all, 0, count);
    host->release(all->order);
    return IVYC_OK;
}

SLOT(openblas_scatter) {
    static row_work *const combining[][DTYPE_LIMIT] = {
        [IVYC_SUM] = BY_DTYPE(raise_u8, add_u8, add_i32, add_i64, add_f32, add_f64),
        [IVYC_MIN] = BY_DTYPE(lower_u8, lower_u8, lower_i32, lower_i64, lower_f32, lower_f64),
        [IVYC_MAX] = BY_DTYPE(raise_u8, raise_u8, raise_i32, raise_i64, raise_f32, raise_f64)};
    const ivyc_view *cells = out[0];
    /* A sum of many updates is taken in float64. A large output, such as an embedding's gradient,
     * is not worth a float64 copy, so its updates are sorted. */
    int64_t count = in[1]->shape[0];
    bool is_wide = settings->op == IVYC_SUM && cells->dtype == IVYC_FLOAT32 && count > FEW_UPDATES;
    if (is_wide && cells->count / CELLS_WORTH_A_SORT < count + in[0]->count / CELLS_WORTH_A_SORT)
        return is_on_elements(cells, in[0], in[1])
                   ? sum_elements_widely(cells, in[0], in[1])
                   : scatter_widely(openblas_copy, openblas_scatter, in, cells, settings);
    struct indexing all = {NULL, cells, in[0], settings->axis, NULL, NULL};
    ivyc_status status = index_offsets(in[1], cells, all.axis, &all.offsets);
    if (status != IVYC_OK) return status;
    memset(ivyc_view_data(cells), 0, (size_t)(cells->count * cells->item_size));
    /* A minimum or maximum starts from one of its own updates, not from the zero. */
    if (settings->op != IVYC_SUM) {
        all.work = replacing[cells->item_size];
        work_on_rows(&all, 0, in[1]->shape[0]);
    }
    if (is_wide) {
        status = sum_in_order(&all, count);
    } else if (settings->op != IVYC_REPLACE) {
        all.work = combining[settings->op][cells->dtype];
        work_on_rows(&all, 0, in[1]->shape[0]);
    }
    host->release(all.offsets);
    return status;
}

static ivyc_status fill_hot_rows(void *user, int64_t first, int64_t end) {
    const struct elements *all = user;
    float *rows = all->listed;
    memset(rows + first * all->length, 0, (size_t)((end - first) * all->length) * sizeof *rows);
    for (int64_t m = first; m < end; m++) {
        int64_t index = all->indices[m], place = index < 0 ? index + all->length : index;
        if (place < 0 || place >= all->length) return IVYC_ERROR_INDEX;
        rows[m * all->length + place] = 1;
    }
    return IVYC_OK;
}

SLOT(openblas_one_hot) {
    void *scratch;
    struct elements all = {NULL, ivyc_view_data(out[0]), dense_data(in[0], &scratch),
                           out[0]->shape[out[0]->rank - 1]};
    if (!all.indices) return IVYC_ERROR_MEMORY;
    ivyc_status status = share(in[0]->count, 1 + 0.1 * (double)all.length, 1, fill_hot_rows, &all);
    if (status != IVYC_OK) status = refuse_indices(all.indices, all.length);
    host->release(scratch);
    return status;
}

SLOT(openblas_iota) { return cpu_iota(context, in, out, settings); }
