#include "backends/openblas/openblas.h"

#include <string.h>

/* `lines` is x at the output's shape, with a stride of 0 along the axis. */
struct taking {
    const ivyc_view *lines, *indices, *out;
    int64_t length, stride;
};

/* Gives the place in the row of the first index that is out of range, or else `count`. */
static inline int64_t take_row(const struct taking *all, char *to, const char *from,
                               const int64_t *indices, const struct walk_axis *row, int64_t count,
                               int64_t size) {
    int64_t length = all->length, stride = all->stride, step = row->steps[0],
            index_step = row->steps[1];
    int64_t i = 0;
    /* The usual case, along the last axis, until an index is negative or out of range. */
    if (stride == 1 && step == 0 && index_step == 1) {
        for (; i + 4 <= count; i += 4) {
            const uint64_t four[] = {(uint64_t)indices[i], (uint64_t)indices[i + 1],
                                     (uint64_t)indices[i + 2], (uint64_t)indices[i + 3]},
                           end = (uint64_t)length;
            if (four[0] >= end || four[1] >= end || four[2] >= end || four[3] >= end) break;
#pragma GCC unroll 4
            for (int j = 0; j < 4; j++)
                memcpy(to + (i + j) * size, from + four[j] * (uint64_t)size, (size_t)size);
        }
    }
    for (; i < count; i++) {
        int64_t index = indices[i * index_step];
        if (index < 0) index += length;
        if ((uint64_t)index >= (uint64_t)length) return i;
        memcpy(to + i * size, from + (i * step + index * stride) * size, (size_t)size);
    }
    return count;
}

/* Gives the first index that is out of range, or NULL. */
static const int64_t *take_range(const struct taking *all, int64_t first, int64_t end) {
    struct walk rows;
    walk_over(&rows, VIEWS(all->lines, all->indices), ALL_AXES);
    struct walk_axis row = walk_take_row(&rows);
    walk_skip(&rows, first / row.length);
    for (int64_t column = first % row.length, count; first < end;
         first += count, column = 0, walk_next(&rows)) {
        count = smaller(row.length - column, end - first);
        char *to = element_at(all->out, all->out->offset + first);
        const char *from = element_at(all->lines, rows.at[0] + column * row.steps[0]);
        const int64_t *indices =
            (const int64_t *)all->indices->buffer + rows.at[1] + column * row.steps[1];
        int size = all->out->item_size;
        int64_t taken = size == 4   ? take_row(all, to, from, indices, &row, count, 4)
                        : size == 8 ? take_row(all, to, from, indices, &row, count, 8)
                                    : take_row(all, to, from, indices, &row, count, size);
        if (taken < count) return indices + taken * row.steps[1];
    }
    return NULL;
}

static ivyc_status take_stretch(void *user, int64_t first, int64_t end) {
    return take_range(user, first, end) ? IVYC_ERROR_INDEX : IVYC_OK;
}

SLOT(openblas_take_along_axis) {
    int axis = settings->axis;
    int64_t strides[MAX_RANK];
    ivyc_view lines = *in[0];
    for (int i = 0; i < lines.rank; i++)
        strides[i] = i == axis || lines.shape[i] == 1 ? 0 : lines.strides[i];
    lines.shape = out[0]->shape;
    lines.strides = strides;
    struct taking all = {&lines, in[1], out[0], in[0]->shape[axis], in[0]->strides[axis]};
    if (share(out[0]->count, 1, 16, take_stretch, &all) == IVYC_OK) return IVYC_OK;
    return refuse_index(*take_range(&all, 0, out[0]->count), all.length);
}
