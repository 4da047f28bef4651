/* Slots that look for places: of true elements, and of numbers among sorted ones. */
#include "backends/openblas/openblas.h"

#include <string.h>

/* Writes the places of a row's true elements `step` apart, and counts them. Every place is written
 * and only a true one kept, so it stops at `most`. */
static inline int64_t list_true(int64_t *places, int64_t step, int64_t most, const uint8_t *row,
                                int64_t n) {
    int64_t count = 0, i = 0;
    for (; i + 8 <= n && count + 8 <= most; i += 8) {
        uint64_t eight;
        memcpy(&eight, row + i, sizeof eight);
        if (eight == 0) continue;
#pragma GCC unroll 8
        for (int64_t j = 0; j < 8; j++) {
            places[count * step] = i + j;
            count += row[i + j] & 1;
        }
    }
    for (; i < n && count < most; i++) {
        places[count * step] = i;
        count += row[i] & 1;
    }
    return count;
}

SLOT(openblas_indices_where) {
    const ivyc_view *x = in[0];
    void *scratch;
    const uint8_t *row = dense_data(x, &scratch);
    if (!row) return IVYC_ERROR_MEMORY;
    int last = x->rank - 1;
    int64_t *to = ivyc_view_data(out[0]), left = out[0]->shape[0], n = x->shape[last];
    if (last == 0) left -= list_true(to, 1, left, row, n);
    int64_t index[MAX_RANK] = {0};
    for (const uint8_t *end = row + x->count; left > 0 && row < end; row += n) {
        int64_t count = list_true(to + last, x->rank, left, row, n);
        for (int axis = 0; axis < last; axis++)
            for (int64_t i = 0; i < count; i++) to[i * x->rank + axis] = index[axis];
        to += count * x->rank;
        left -= count;
        for (int axis = last - 1; axis >= 0 && ++index[axis] == x->shape[axis]; axis--)
            index[axis] = 0;
    }
    host->release(scratch);
    return IVYC_OK;
}

struct search {
    const double *sorted, *targets;
    int64_t *counts, n, targets_in_row;
};

/* Bisects for several targets in step, so that their loads overlap and nothing branches. */
static inline void bisect(const double *sorted, int64_t n, const double *targets, int64_t *counts,
                          int width) {
    int64_t passed[8] = {0};
    for (; n > 1; n -= n / 2) {
#pragma GCC unroll 8
        for (int i = 0; i < width; i++) {
            int64_t further = passed[i] + n / 2;
            passed[i] = sorted[further - 1] <= targets[i] ? further : passed[i];
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < width; i++) counts[i] = passed[i] + (sorted[passed[i]] <= targets[i]);
}

static ivyc_status search_stretch(void *user, int64_t first, int64_t end) {
    const struct search *all = user;
    for (int64_t row = first / all->targets_in_row; first < end; row++) {
        const double *sorted = all->sorted + row * all->n;
        int64_t stop = smaller(end, (row + 1) * all->targets_in_row);
        for (; first + 8 <= stop; first += 8)
            bisect(sorted, all->n, all->targets + first, all->counts + first, 8);
        for (; first < stop; first++)
            bisect(sorted, all->n, all->targets + first, all->counts + first, 1);
    }
    return IVYC_OK;
}

SLOT(openblas_search_sorted) {
    if (in[0]->dtype != IVYC_FLOAT64 || !in[0]->dense || !in[1]->dense)
        return IVYC_ERROR_UNSUPPORTED;
    int last = in[0]->rank - 1;
    struct search all = {ivyc_view_data(in[0]), ivyc_view_data(in[1]), ivyc_view_data(out[0]),
                         in[0]->shape[last], in[1]->shape[last]};
    return share(out[0]->count, 4, 8, search_stretch, &all);
}
