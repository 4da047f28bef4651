/* The state of writing one kernel's loops in C. */
#ifndef BACKENDS_C_LOOPS_H
#define BACKENDS_C_LOOPS_H

#include "backends/generator/generator.h"

struct loops {
    FILE *out;
    const struct kernel *kernel;
    const struct wrapped *wrapped;
    int axis, lanes;       /* the axis that runs in blocks */
    ivyc_dtype mask_dtype; /* as wide as a lane */
    bool overlaps;         /* whether its last block may repeat points */
    int depth;
    unsigned open; /* the loops that have been opened, as bits */
    unsigned varies[KERNEL_TERMS];
    bool written[KERNEL_TERMS];
    /* With several stages, each runs over a strip of blocks, and values pass through arrays. */
    int stages[KERNEL_TERMS], num_stages, stage, strip_blocks;
    bool passed_on[KERNEL_TERMS];
};

static inline void indent(const struct loops *loops) {
    fprintf(loops->out, "%*s", 4 * loops->depth, "");
}

void line(const struct loops *loops, const char *format, ...) IVYC_PRINTF(2, 3);

static inline void close_block(struct loops *loops) {
    loops->depth--;
    line(loops, "}");
}

static inline bool is_reduced(const struct loops *loops, int axis) {
    return loops->kernel->reduced >> axis & 1;
}

/* The shortest stretch of an axis that one call may cover. */
static inline int64_t run_length(const struct kernel *kernel, int axis) {
    return axis == 0 ? kernel->least_rows : kernel->shape[axis];
}

/* Whether a load skips through memory along the lanes. */
static inline bool is_gathered(const struct loops *loops, const struct kernel_term *term) {
    int64_t stride = term->access.strides[loops->axis];
    return term->kind == TERM_LOAD && !loops->wrapped->repeats[term - loops->kernel->terms] &&
           (stride < -1 || stride > 1) && loops->lanes > 1;
}

/* In place, no point may be stored before all have been loaded. */
static inline int stage_of_store(const struct loops *loops, const struct kernel_store *store) {
    int stage = loops->stages[store->term];
    return stage < 0 || loops->kernel->in_place ? loops->num_stages - 1 : stage;
}

static inline void name_point(const struct loops *loops) {
    line(loops, "const i64 i%d = start + lane;", loops->axis);
}

/* Opens a loop over `count` lanes, or with NULL over all of them. */
void open_lanes(struct loops *loops, bool vector, const char *count);

/* Writes a line of `before`, a store's element, and `after`. */
void write_element(const struct loops *loops, int store, const char *before, const char *after);

/* Sets the axis that runs in blocks, and how wide they are. */
void choose_lanes(struct loops *loops, int vector_bytes);

/* Before the reduced loops, at each point, and after them. */
void start_folds(struct loops *loops);
void write_stores(const struct loops *loops);
void finish_folds(struct loops *loops);

#endif
