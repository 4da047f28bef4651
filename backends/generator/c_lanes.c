/* Which axis of a kernel fills the vectors, and how many lanes at a time. */
#include "backends/generator/c_steps.h"

#include <stdlib.h>

enum { HEAVY_TERMS = 24, FEW_GATHERS = 2, MOST_FOLDING_LANES = 32, MOST_COLUMNS = 256 };

/* The first cache holds a line for each of this many points. */
enum { MOST_CACHED_POINTS = 512 };

/* The last axis, unless it is too short to fill the vectors and another is long enough. */
static int choose_axis(const struct c_writer *w, int widest_lanes) {
    const struct kernel *kernel = w->kernel;
    int last = kernel->rank - 1,
        enough = kernel->reduced >> last & 1 ? 2 * widest_lanes : widest_lanes;
    for (int axis = last; axis >= w->outer; axis--)
        if (run_length(w, axis) >= (axis == last ? enough : 2 * widest_lanes)) return axis;
    return last;
}

/* Whether the last block repeats few points. Axis 0 is shared out, so its length is only a bound.
 */
static bool repeats_little(const struct c_writer *w, int64_t length, int64_t lanes) {
    int64_t repeated = (lanes - length % lanes) % lanes;
    return repeated == 0 || 8 * lanes <= length ||
           (w->axis > w->outer && !w->kernel->reduced && 16 * repeated <= length);
}

int widest_varying(const struct kernel *kernel, const unsigned *varies) {
    int widest = 1;
    for (int i = 0; i < kernel->num_terms; i++)
        if (varies[i] && dtype_bytes(kernel->terms[i].dtype) > widest)
            widest = dtype_bytes(kernel->terms[i].dtype);
    return widest;
}

void choose_lanes(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    int vector_bytes = w->vector_bytes, widest = widest_varying(kernel, w->varies), narrowest = 8,
        varying = 0;
    w->axis = choose_axis(w, vector_bytes / widest);
    w->lanes = 2;
    int gathers = 0;
    for (int i = 0; i < kernel->num_terms; i++) {
        const struct kernel_term *term = &kernel->terms[i];
        if (!(w->varies[i] >> w->axis & 1)) continue;
        /* A bool that is only computed lives in a mask as wide as what was compared. */
        if ((term->dtype != IVYC_BOOL || term->kind == TERM_LOAD) &&
            dtype_bytes(term->dtype) < narrowest)
            narrowest = dtype_bytes(term->dtype);
        gathers += is_gathered(w, term);
        varying++;
    }
    for (int i = 0; i < kernel->num_stores; i++) {
        if (dtype_bytes(kernel->stores[i].dtype) < narrowest)
            narrowest = dtype_bytes(kernel->stores[i].dtype);
        gathers += is_scattered(w, &kernel->stores[i]);
    }

    /* A gather, or a scatter, is written out lane by lane. A vector of bytes has so many lanes that
     * a few gathers take seconds to compile. */
    if (gathers > FEW_GATHERS && narrowest < widest / 2) narrowest = widest / 2;

    /* Wider blocks cut the loop's own cost, break a fold's chain of additions, and let a fold over
     * rows read whole cache lines. They must not make the last block repeat much. */
    int full = vector_bytes / narrowest,
        most = gathers || varying > HEAVY_TERMS ? full : (w->axis == w->outer ? 4 : 8) * full;
    if (kernel->reduced && !gathers)
        most = is_reduced(w, w->axis) ? MOST_FOLDING_LANES : MOST_COLUMNS;
    int64_t length = run_length(w, w->axis);
    int lanes = 1;
    while (2 * (int64_t)lanes <= length &&
           (lanes < full || (lanes < most && repeats_little(w, length, 2 * (int64_t)lanes))))
        lanes *= 2;
    w->lanes = lanes;
    w->mask_dtype = narrowest == 8 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    w->overlaps =
        lanes > 1 && (kernel->shape[w->axis] % lanes != 0 || length != kernel->shape[w->axis]);
}

static bool lies_across(const struct c_writer *w, int axis, const struct access *access,
                        ivyc_dtype dtype) {
    int64_t stride = llabs(access->strides[axis]);
    return stride > 0 && stride * dtype_bytes(dtype) < LINE_BYTES &&
           stride < llabs(access->strides[w->axis]);
}

int axis_across_lanes(const struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    if (kernel_folds(kernel) || w->lanes == 1) return -1;
    /* A draw supplies its numbers in the order of the loops. */
    for (int i = 0; i < kernel->num_terms; i++)
        if (kernel->terms[i].kind == TERM_DRAW) return -1;
    int best = -1, most = 0;
    int64_t points_inside = kernel->shape[w->axis];
    for (int axis = kernel->rank - 1; axis >= w->outer; axis--) {
        if (axis == w->axis || kernel->shape[axis] == 1) continue;
        int count = 0;
        for (const struct kernel_term *term = kernel->terms;
             term < kernel->terms + kernel->num_terms; term++)
            count += term->kind == TERM_LOAD && lies_across(w, axis, &term->access, term->dtype);
        for (int i = 0; i < kernel->num_stores; i++)
            count += lies_across(w, axis, &kernel->stores[i].access, kernel->stores[i].dtype);
        if (count > most && points_inside > MOST_CACHED_POINTS) best = axis, most = count;
        points_inside *= kernel->shape[axis];
    }
    return best;
}
