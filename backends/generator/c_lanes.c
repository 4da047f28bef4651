/* Which axis of a kernel fills the vectors, and how many lanes at a time. */
#include "backends/generator/c_loops.h"

enum { HEAVY_TERMS = 24, MOST_FOLDING_LANES = 32, MOST_COLUMNS = 256 };

/* The last axis, unless it is too short to fill the vectors and another is long enough. */
static int choose_axis(const struct kernel *kernel, int widest_lanes) {
    int last = kernel->rank - 1,
        enough = kernel->reduced >> last & 1 ? 2 * widest_lanes : widest_lanes;
    for (int axis = last; axis >= 0; axis--)
        if (run_length(kernel, axis) >= (axis == last ? enough : 2 * widest_lanes)) return axis;
    return last;
}

void choose_lanes(struct loops *loops, int vector_bytes) {
    const struct kernel *kernel = loops->kernel;
    int widest = 1, narrowest = 8, varying = 0;
    for (int i = 0; i < kernel->num_terms; i++)
        if (loops->varies[i] && dtype_bytes(kernel->terms[i].dtype) > widest)
            widest = dtype_bytes(kernel->terms[i].dtype);
    loops->axis =
        loops->wrapped->period ? kernel->rank - 1 : choose_axis(kernel, vector_bytes / widest);
    loops->lanes = 2;
    bool gathers = false;
    for (int i = 0; i < kernel->num_terms; i++) {
        const struct kernel_term *term = &kernel->terms[i];
        if (!(loops->varies[i] >> loops->axis & 1)) continue;
        /* A bool that is only computed lives in a mask as wide as what was compared. */
        if ((term->dtype != IVYC_BOOL || term->kind == TERM_LOAD) &&
            dtype_bytes(term->dtype) < narrowest)
            narrowest = dtype_bytes(term->dtype);
        gathers |= is_gathered(loops, term);
        varying++;
    }
    for (int i = 0; i < kernel->num_stores; i++)
        if (dtype_bytes(kernel->stores[i].dtype) < narrowest)
            narrowest = dtype_bytes(kernel->stores[i].dtype);

    /* Wider blocks cut the loop's own cost, break a fold's chain of additions, and let a fold over
     * rows read whole cache lines. They must not make the last block repeat much. */
    int full = vector_bytes / narrowest, most = gathers || varying > HEAVY_TERMS ? full : 4 * full;
    if (kernel->reduced && !gathers)
        most = is_reduced(loops, loops->axis) ? MOST_FOLDING_LANES : MOST_COLUMNS;
    int64_t length = run_length(kernel, loops->axis);
    int lanes = 1;
    while (2 * (int64_t)lanes <= length &&
           (lanes < full || (lanes < most && (length % (2 * (int64_t)lanes) == 0 ||
                                              16 * (int64_t)lanes <= length))))
        lanes *= 2;
    loops->lanes = lanes;
    loops->mask_dtype = narrowest == 8 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    loops->overlaps = lanes > 1 && (kernel->shape[loops->axis] % lanes != 0 ||
                                    length != kernel->shape[loops->axis]);
}
