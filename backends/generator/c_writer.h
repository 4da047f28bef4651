/* The state of writing one kernel's loops in C. */
#ifndef BACKENDS_C_WRITER_H
#define BACKENDS_C_WRITER_H

#include "backends/generator/generator.h"

struct c_writer {
    FILE *out;
    const struct kernel *kernel;
    int outer; /* the loops before this one are open already, and this one has the call's bounds */
    int vector_bytes;
    bool has_fma;
    int axis, lanes;       /* the axis that runs in blocks */
    ivyc_dtype mask_dtype; /* as wide as a lane */
    bool overlaps;         /* whether its last block may repeat points */
    int across;            /* an axis whose loop is inside each strip of blocks, or -1 */
    int depth;
    unsigned open; /* the loops that have been opened, as bits */
    unsigned varies[KERNEL_TERMS];
    bool written[KERNEL_TERMS];
    /* With several stages, each runs over a strip of blocks, and values pass through arrays. */
    int stages[KERNEL_TERMS], num_stages, stage, strip_blocks;
    bool passed_on[KERNEL_TERMS];
};

static inline void indent(const struct c_writer *w) { fprintf(w->out, "%*s", 4 * w->depth, ""); }

void line(const struct c_writer *w, const char *format, ...) IVYC_PRINTF(2, 3);

static inline void close_block(struct c_writer *w) {
    w->depth--;
    line(w, "}");
}

static inline bool is_reduced(const struct c_writer *w, int axis) {
    return w->kernel->reduced >> axis & 1;
}

/* The shortest stretch of an axis that one call may cover. */
static inline int64_t run_length(const struct c_writer *w, int axis) {
    return axis == w->outer ? w->kernel->least_rows : w->kernel->shape[axis];
}

/* The text of a loop's bounds. */
struct bounds {
    const char *first;
    char end[24];
};

struct bounds bounds_of(const struct c_writer *w, int axis);

/* Whether a load skips through memory along the lanes. */
static inline bool is_gathered(const struct c_writer *w, const struct kernel_term *term) {
    int64_t stride = term->access.strides[w->axis];
    return term->kind == TERM_LOAD && (stride < -1 || stride > 1) && w->lanes > 1;
}

/* The same for a store that is made at each point. */
static inline bool is_scattered(const struct c_writer *w, const struct kernel_store *store) {
    int64_t stride = store->access.strides[w->axis];
    return store->fold == NO_FOLD && (stride < -1 || stride > 1) && w->lanes > 1;
}

/* Whether the present stage has a term among its operands or its stores. */
bool stage_reads(const struct c_writer *w, int number);

/* In place, no point may be stored before all have been loaded. */
static inline int stage_of_store(const struct c_writer *w, const struct kernel_store *store) {
    int stage = w->stages[store->term];
    return stage < 0 || w->kernel->in_place ? w->num_stages - 1 : stage;
}

static inline void name_point(const struct c_writer *w) {
    line(w, "const i64 i%d = start + lane;", w->axis);
}

/* Opens a loop over `count` lanes, or with NULL over all of them. */
void open_lanes(struct c_writer *w, bool vector, const char *count);

/* Writes a line of `before`, a store's element, and `after`. */
void write_element(const struct c_writer *w, int store, const char *before, const char *after);

#endif
