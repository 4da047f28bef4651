/* Slots that look for places: of true elements, and of numbers among sorted ones. Interpolation
 * follows such a search. */
#include "backends/openblas/openblas.h"

#include <math.h>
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
    const void *sorted, *targets;
    int64_t *counts, n, targets_in_row;
    bool counts_ties;
};

/* Bisects for several targets in step, so that their loads overlap and nothing branches. Any NaN
 * among the sorted numbers is at their end, where it compares as larger than a target. */
#define SEARCHING(T)                                                                               \
    static inline void bisect_##T(const T *sorted, int64_t n, const T *targets, int64_t *counts,   \
                                  int width, bool ties) {                                          \
        int64_t passed[8] = {0};                                                                   \
        for (int64_t rest = n; rest > 0; rest = rest == 1 ? 0 : rest - rest / 2) {                 \
            int64_t step = rest == 1 ? 1 : rest / 2;                                               \
            _Pragma("GCC unroll 8") for (int i = 0; i < width; i++) {                              \
                T entry = sorted[passed[i] + step - 1];                                            \
                passed[i] += -(int64_t)(ties ? entry <= targets[i] : entry < targets[i]) & step;   \
            }                                                                                      \
        }                                                                                          \
        for (int i = 0; i < width; i++) {                                                          \
            counts[i] = isnan((double)targets[i]) ? n : passed[i];                                 \
            for (int64_t low = 0; !ties && isnan((double)targets[i]) && low < counts[i];) {        \
                int64_t middle = (low + counts[i]) / 2;                                            \
                if (isnan((double)sorted[middle]))                                                 \
                    counts[i] = middle;                                                            \
                else                                                                               \
                    low = middle + 1;                                                              \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static ivyc_status search_##T(void *user, int64_t first, int64_t end) {                        \
        const struct search *all = user;                                                           \
        const T *targets = all->targets;                                                           \
        for (int64_t row = first / all->targets_in_row; first < end; row++) {                      \
            const T *sorted = (const T *)all->sorted + row * all->n;                               \
            int64_t stop = smaller(end, (row + 1) * all->targets_in_row);                          \
            for (; first + 8 <= stop && all->counts_ties; first += 8)                              \
                bisect_##T(sorted, all->n, targets + first, all->counts + first, 8, true);         \
            for (; first + 8 <= stop; first += 8)                                                  \
                bisect_##T(sorted, all->n, targets + first, all->counts + first, 8, false);        \
            for (; first < stop; first++)                                                          \
                bisect_##T(sorted, all->n, targets + first, all->counts + first, 1,                \
                           all->counts_ties);                                                      \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
SEARCHING(uint8_t)
SEARCHING(int32_t)
SEARCHING(int64_t)
SEARCHING(float)
SEARCHING(double)

SLOT(openblas_search) {
    static stretch_work *const searches[DTYPE_LIMIT] =
        BY_DTYPE(search_uint8_t, search_uint8_t, search_int32_t, search_int64_t, search_float,
                 search_double);
    int last = in[0]->rank - 1;
    void *scratch[2] = {NULL};
    struct search all = {dense_data(in[0], &scratch[0]),
                         dense_data(in[1], &scratch[1]),
                         ivyc_view_data(out[0]),
                         in[0]->shape[last],
                         in[1]->shape[last],
                         settings->op == IVYC_OP_LESS_EQUAL};
    ivyc_status status = all.sorted && all.targets
                             ? share(out[0]->count, 4, 8, searches[in[0]->dtype], &all)
                             : IVYC_ERROR_MEMORY;
    host->release(scratch[0]);
    host->release(scratch[1]);
    return status;
}

struct interpolation {
    const void *x, *xp, *fp;
    const int64_t *pieces;
    void *y;
    int64_t n, targets_in_row;
};

/* These are the steps of the core's composed form, and give its bits. */
#define INTERPOLATING(T)                                                                           \
    static ivyc_status interpolate_##T(void *user, int64_t first, int64_t end) {                   \
        const struct interpolation all = *(const struct interpolation *)user;                      \
        for (int64_t row = first / all.targets_in_row; first < end; row++) {                       \
            const T *xp = (const T *)all.xp + row * all.n, *fp = (const T *)all.fp + row * all.n;  \
            const T least = xp[0], most = xp[all.n - 1];                                           \
            for (int64_t stop = smaller(end, (row + 1) * all.targets_in_row); first < stop;        \
                 first++) {                                                                        \
                int64_t piece = all.pieces[first], left = piece - (piece > 0),                     \
                        right = piece - (piece == all.n);                                          \
                T held = ((const T *)all.x)[first];                                                \
                held = least > held || isnan(least) ? least : held;                                \
                held = most < held || isnan(most) ? most : held;                                   \
                T offset = held - xp[left], width = xp[right] - xp[left];                          \
                T slope = (fp[right] - fp[left]) / (width == 0 ? 1 : width);                       \
                if (!isfinite(slope) && (left == right || offset == 0 || isinf(fp[left])))         \
                    slope = 0;                                                                     \
                ((T *)all.y)[first] = fp[left] + slope * offset;                                   \
            }                                                                                      \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
INTERPOLATING(float)
INTERPOLATING(double)

SLOT(openblas_interpolate) {
    int last = in[0]->rank - 1;
    void *scratch[4] = {NULL};
    struct interpolation all = {dense_data(in[0], &scratch[0]),
                                dense_data(in[1], &scratch[1]),
                                dense_data(in[2], &scratch[2]),
                                dense_data(in[3], &scratch[3]),
                                ivyc_view_data(out[0]),
                                in[1]->shape[last],
                                in[0]->shape[last]};
    ivyc_status status =
        all.x && all.xp && all.fp && all.pieces
            ? share(out[0]->count, 3, 16,
                    in[0]->dtype == IVYC_FLOAT32 ? interpolate_float : interpolate_double, &all)
            : IVYC_ERROR_MEMORY;
    for (int i = 0; i < 4; i++) host->release(scratch[i]);
    return status;
}
