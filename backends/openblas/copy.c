/* Moving elements between layouts. */
#include "backends/openblas/openblas.h"

#include <stdlib.h>
#include <string.h>

enum { SHORT_ROW = 8, TILE = 32, LONG_TILE = 512 };

#define COPY_RUN(T)                                                                                \
    if (from_step == 0 && to_step == 1) {                                                          \
        T value = *(const T *)from;                                                                \
        for (int64_t i = 0; i < n; i++) ((T *)to)[i] = value;                                      \
    } else {                                                                                       \
        for (int64_t i = 0; i < n; i++) ((T *)to)[i * to_step] = ((const T *)from)[i * from_step]; \
    }

void copy_run(int item_size, void *to, int64_t to_step, const void *from, int64_t from_step,
              int64_t n) {
    if (to_step == 1 && from_step == 1 && n > SHORT_ROW) {
        memcpy(to, from, (size_t)(n * item_size));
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

/* Two axes in tiles that stay in the cache, with the inner loop along `along`. */
static void copy_tiles(int size, char *to, const char *from, struct walk_axis along,
                       struct walk_axis across) {
    int64_t length = across.length <= SHORT_ROW ? LONG_TILE : TILE;
    for (int64_t band = 0; band < across.length; band += TILE)
        for (int64_t start = 0; start < along.length; start += length)
            for (int64_t line = band; line < smaller(band + TILE, across.length); line++)
                copy_run(size, to + (start * along.steps[1] + line * across.steps[1]) * size,
                         along.steps[1],
                         from + (start * along.steps[0] + line * across.steps[0]) * size,
                         along.steps[0], smaller(length, along.length - start));
}

/* The axis to tile the row with, or -1: a long one beside a short row, or the one that the source
 * is adjacent along if the row is not. */
static int partner_axis(const struct walk *walk, struct walk_axis row) {
    int best = -1;
    for (int axis = 0; axis < walk->rank; axis++) {
        const struct walk_axis *other = &walk->axes[axis];
        if (row.length <= SHORT_ROW
                ? other->length > (best < 0 ? row.length : walk->axes[best].length)
                : llabs(row.steps[0]) > SHORT_ROW && llabs(other->steps[0]) == 1)
            best = axis;
    }
    return best;
}

static void copy_same_type(const ivyc_view *from, const ivyc_view *to) {
    int size = to->item_size;
    if (from->dense && to->dense) {
        memcpy(ivyc_view_data(to), ivyc_view_data(from), (size_t)(to->count * size));
        return;
    }
    struct walk walk;
    walk_over(&walk, VIEWS(from, to), ALL_AXES);
    struct walk_axis row = walk_take_row(&walk);
    int partner = partner_axis(&walk, row);
    struct walk_axis other = partner < 0 ? row : walk_take(&walk, partner);
    do {
        char *target = element_at(to, walk.at[1]), *source = element_at(from, walk.at[0]);
        if (partner < 0)
            copy_run(size, target, row.steps[1], source, row.steps[0], row.length);
        else if (row.length <= SHORT_ROW)
            copy_tiles(size, target, source, other, row);
        else
            copy_tiles(size, target, source, row, other);
    } while (walk_next(&walk));
}

SLOT(openblas_copy) {
    const ivyc_view *from = in[0], *to = out[0];
    if (from->dtype == to->dtype)
        copy_same_type(from, to);
    else if (to->dense && from->dtype <= IVYC_FLOAT64 && to->dtype <= IVYC_FLOAT64)
        run_elementwise(loops.elementwise->casts[from->dtype][to->dtype], false, in, 1, to);
    else
        return IVYC_ERROR_UNSUPPORTED;
    return IVYC_OK;
}

SLOT(openblas_concatenate) { return concatenate_by(openblas_copy, in, out[0], settings); }

const void *dense_data(const ivyc_view *view, void **scratch) {
    *scratch = NULL;
    if (view->dense) return ivyc_view_data(view);
    if (!(*scratch = host->allocate((size_t)(view->count * view->item_size)))) return NULL;
    int64_t strides[MAX_RANK];
    ivyc_view copy = dense_like(view, view->dtype, view->item_size, *scratch, strides);
    copy_same_type(view, &copy);
    return *scratch;
}
