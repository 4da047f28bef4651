/* Moving elements between layouts. */
#include "backends/openblas/openblas.h"

#include <stdlib.h>
#include <string.h>

enum { SHORT_ROW = 8, TILE = 32, LONG_TILE = 512 };
enum { LONGEST_INLINE_BYTES = 512 }; /* of a row that is not worth a call of memcpy */

#define COPY_RUN(T)                                                                                \
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < n; i++)((T *)to)[i * to_step] =                \
        ((const T *)from)[i * from_step];

static void fill(int item_size, void *to, const void *value, int64_t n) {
    static const uint64_t zero;
    if (n >= LONG_TILE && memcmp(value, &zero, (size_t)item_size) == 0)
        memset(to, 0, (size_t)(n * item_size));
    else
        loops.moves->spread[item_size](to, value, 0, 1, n);
}

void copy_run(int item_size, void *to, int64_t to_step, const void *from, int64_t from_step,
              int64_t n) {
    if (to_step == 1 && from_step == 1 && n > SHORT_ROW) {
        memcpy(to, from, (size_t)(n * item_size));
    } else if (to_step == 1 && from_step == 0 && n > SHORT_ROW) {
        fill(item_size, to, from, n);
    } else if (item_size == 4) {
        COPY_RUN(uint32_t)
    } else if (item_size == 8) {
        COPY_RUN(uint64_t)
    } else if (item_size == 1) {
        COPY_RUN(uint8_t)
    } else {
        COPY_RUN(uint16_t)
    }
}

/* Lines of `along`, side by side in `across`. */
static void copy_tile(int size, char *to, const char *from, struct walk_axis along,
                      struct walk_axis across) {
    bool transposes = size == sizeof(uint32_t) && along.steps[1] == 1 && across.steps[0] == 1;
    int64_t lines = transposes ? across.length / 4 * 4 : 0, length = along.length / 4 * 4;
    if (lines > 0)
        loops.moves->transpose_words((uint32_t *)to, across.steps[1], (const uint32_t *)from,
                                     along.steps[0], lines, length);
    for (int64_t line = length == along.length ? lines : 0; line < across.length; line++) {
        int64_t start = line < lines ? length : 0;
        copy_run(size, to + (start * along.steps[1] + line * across.steps[1]) * size,
                 along.steps[1], from + (start * along.steps[0] + line * across.steps[0]) * size,
                 along.steps[0], along.length - start);
    }
}

/* A processor does not foresee the steps from one tile of a transpose to the next. */
static void prefetch_runs(const char *first, int64_t step, int64_t count, int64_t bytes) {
    for (int64_t run = 0; run < count; run++)
        for (int64_t at = 0; at < bytes + LINE_BYTES - 1; at += LINE_BYTES)
            __builtin_prefetch(first + run * step + smaller(at, bytes - 1));
}

/* Two axes in tiles that stay in the cache, with the inner loop along `along`. */
static void copy_tiles(int size, char *to, const char *from, struct walk_axis along,
                       struct walk_axis across) {
    int64_t length = across.length <= SHORT_ROW ? LONG_TILE : TILE;
    struct walk_axis some = along, band = across;
    for (int64_t line = 0; line < across.length; line += TILE) {
        band.length = smaller(TILE, across.length - line);
        for (int64_t start = 0; start < along.length; start += length) {
            some.length = smaller(length, along.length - start);
            int64_t next = start + length, ahead = smaller(length, along.length - next);
            if (length == TILE && ahead > 0 && across.steps[0] == 1 && along.steps[1] == 1) {
                prefetch_runs(from + (next * along.steps[0] + line) * size, along.steps[0] * size,
                              ahead, band.length * size);
                prefetch_runs(to + (next + line * across.steps[1]) * size, across.steps[1] * size,
                              band.length, ahead * size);
            }
            copy_tile(size, to + (start * along.steps[1] + line * across.steps[1]) * size,
                      from + (start * along.steps[0] + line * across.steps[0]) * size, some, band);
        }
    }
}

/* The axis to tile the row with, or -1: a long one beside a short row, or the one that the source
 * is adjacent along if the row is not. */
static int partner_axis(const struct walk *walk, struct walk_axis row) {
    int best = -1;
    for (int axis = 0; axis < walk->rank; axis++) {
        const struct walk_axis *other = &walk->axes[axis];
        if (row.length <= SHORT_ROW
                ? other->length > (best < 0 ? row.length : walk->axes[best].length)
                : llabs(row.steps[0]) > 1 && llabs(other->steps[0]) == 1)
            best = axis;
    }
    return best;
}

struct copying {
    const ivyc_view *from, *to;
    struct walk walk;
    int shared_axis;
};

static ivyc_status copy_stretch(void *user, int64_t first, int64_t end) {
    const struct copying *all = user;
    int size = all->to->item_size;
    struct walk walk;
    walk.views = 2;
    walk.rank = all->walk.rank;
    for (int axis = 0; axis < walk.rank; axis++) {
        walk.axes[axis] = all->walk.axes[axis];
        walk.index[axis] = 0;
    }
    walk.axes[all->shared_axis].length = end - first;
    for (int i = 0; i < WALK_VIEWS; i++)
        walk.at[i] = all->walk.at[i] + first * all->walk.axes[all->shared_axis].steps[i];

    struct walk_axis row = walk_take_row(&walk);
    if (row.steps[0] == 1 && row.steps[1] == 1 && walk.rank > 0 && row.length * size >= 16 &&
        row.length * size <= LONGEST_INLINE_BYTES) {
        struct walk_axis rows = walk_take_row(&walk);
        do
            loops.moves->copy_rows(element_at(all->to, walk.at[1]), rows.steps[1] * size,
                                   element_at(all->from, walk.at[0]), rows.steps[0] * size,
                                   rows.length, row.length * size);
        while (walk_next(&walk));
        return IVYC_OK;
    }
    int partner = partner_axis(&walk, row);
    struct walk_axis other = partner < 0 ? row : walk_take(&walk, partner);
    do {
        char *target = element_at(all->to, walk.at[1]), *source = element_at(all->from, walk.at[0]);
        if (partner < 0)
            copy_run(size, target, row.steps[1], source, row.steps[0], row.length);
        else if (row.length <= SHORT_ROW)
            copy_tiles(size, target, source, other, row);
        else
            copy_tiles(size, target, source, row, other);
    } while (walk_next(&walk));
    return IVYC_OK;
}

static void copy_same_type(const ivyc_view *from, const ivyc_view *to) {
    enum { NEVER_SHARED = 1 << 16, ENOUGH_TO_SHARE = 16 };
    if (to->count == 1 || (from->dense && to->dense && to->count < NEVER_SHARED)) {
        memcpy(ivyc_view_data(to), ivyc_view_data(from), (size_t)(to->count * to->item_size));
        return;
    }
    struct copying all;
    all.from = from;
    all.to = to;
    walk_over(&all.walk, VIEWS(from, to), ALL_AXES);
    /* The outermost axis that is long enough, or else the longest. */
    const struct walk_axis *axes = all.walk.axes;
    all.shared_axis = 0;
    for (int axis = 1; axis < all.walk.rank && axes[all.shared_axis].length < ENOUGH_TO_SHARE;
         axis++)
        if (axes[axis].length > axes[all.shared_axis].length) all.shared_axis = axis;
    int64_t length = axes[all.shared_axis].length;
    share(length, 0.03 * (double)(to->count * to->item_size) / (double)length,
          length > LONG_TILE ? TILE : 1, copy_stretch, &all);
}

SLOT(openblas_copy) {
    const ivyc_view *from = in[0], *to = out[0];
    if (from->dtype == to->dtype) {
        copy_same_type(from, to);
        return IVYC_OK;
    }
    elementwise_loop *cast = loops.casts[from->dtype][to->dtype];
    if (to->dense) {
        run_elementwise(cast, false, in, 1, to);
        return IVYC_OK;
    }
    int64_t strides[MAX_RANK];
    ivyc_view dense = dense_like(to, to->dtype, to->item_size,
                                 host->allocate((size_t)(to->count * to->item_size)), strides);
    if (!dense.buffer) return IVYC_ERROR_MEMORY;
    run_elementwise(cast, false, in, 1, &dense);
    copy_same_type(&dense, to);
    host->release(dense.buffer);
    return IVYC_OK;
}

SLOT(openblas_concatenate) { return concatenate_by(openblas_copy, in, out[0], settings); }

const void *dense_data(const ivyc_view *view, void **scratch) {
    *scratch = NULL;
    if (view->dense) return ivyc_view_data(view);
    if (!(*scratch = host->allocate((size_t)(view->count * view->item_size)))) return NULL;
    int64_t strides[MAX_RANK];
    ivyc_view copy = dense_like(view, view->dtype, view->item_size, *scratch, strides);
    bool timed = begin_layout_copy(view->count, true);
    copy_same_type(view, &copy);
    end_layout_copy(timed);
    return *scratch;
}
