/* The loops of one kernel in C, in a form that a compiler is sure to vectorise.
 *
 * One axis runs in blocks of a fixed number of lanes. The last block is moved back to end with the
 * axis, so it repeats some points. That needs no mask and no scalar tail, and so every element is
 * rounded by the same instructions. */
#include "backends/generator/c_steps.h"

/* What passes between stages must fit the first cache, and a small thread's stack. */
enum { MOST_STRIP_BLOCKS = 16, FEWEST_STRIP_BLOCKS = 2, MOST_STRIP_BYTES = 32 << 10 };

static void write_one_term(struct c_writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    if (w->written[number]) return;
    w->written[number] = true;
    if (w->stages[number] >= 0 && w->stages[number] < w->stage) {
        line(w, "const %s t%d = passed->t%d[lane];", value_type(term->dtype), number, number);
    } else if (term->kind == TERM_DRAW) {
        write_draw(w, number);
    } else if (is_gathered(w, term)) {
        line(w, "const %s t%d = g%d.lanes[lane];", value_type(term->dtype), number, number);
    } else {
        for (int i = 0; i < term->num_operands; i++) write_one_term(w, term->operands[i]);
        if (write_with_constant(w, number)) return;
        indent(w);
        write_term(w->out, w->kernel, number);
    }
}

/* Writes the terms that need no loop but those open. */
static void write_ready_terms(struct c_writer *w) {
    for (int number = 0; number < w->kernel->num_terms; number++)
        if (!(w->varies[number] & ~w->open)) write_one_term(w, number);
}

static void open_axis(struct c_writer *w, int axis) {
    struct bounds bounds = bounds_of(w, axis);
    line(w, "for (i64 i%d = %s; i%d < %s; i%d++) {", axis, bounds.first, axis, bounds.end, axis);
    w->depth++;
    w->open |= 1U << axis;
    write_ready_terms(w);
}

static bool runs_in_strips(const struct c_writer *w) { return w->num_stages > 1 || w->across >= 0; }

static void open_blocks(struct c_writer *w) {
    struct bounds bounds = bounds_of(w, w->axis);
    if (w->num_stages > 1) line(w, "passed = records;");
    if (runs_in_strips(w))
        line(w, "for (i64 block = strip; block < strip_end; block += %d%s) {", w->lanes,
             w->num_stages > 1 ? ", passed++" : "");
    else
        line(w, "for (i64 block = %s; block < %s; block += %d) {", bounds.first, bounds.end,
             w->lanes);
    w->depth++;
    if (w->overlaps)
        line(w, "const i64 start = block < %s - %d ? block : %s - %d;", bounds.end, w->lanes,
             bounds.end, w->lanes);
    else
        line(w, "const i64 start = block;");
}

/* In place, points that the last block repeats would be updated twice, so their results are set
 * aside before it and put back after. */
static void protect_repeats(struct c_writer *w, bool restoring) {
    const struct kernel *kernel = w->kernel;
    if (!kernel->in_place || !w->overlaps) return;
    for (int i = 0; i < kernel->num_stores && !restoring; i++)
        if (kernel->stores[i].fold == NO_FOLD)
            line(w, "%s done%d[%d];", memory_type(kernel->stores[i].dtype), i, w->lanes);
    open_lanes(w, false, "block - start");
    name_point(w);
    for (int i = 0; i < kernel->num_stores; i++) {
        char text[32];
        (void)snprintf(text, sizeof text, restoring ? " = done%d[lane]" : "done%d[lane] = ", i);
        if (kernel->stores[i].fold == NO_FOLD)
            write_element(w, i, restoring ? "" : text, restoring ? text : "");
    }
    close_block(w);
}

/* Opens the kept or the reduced loops, but for those of the strips, and gives how many. */
static int open_axes(struct c_writer *w, bool reduced) {
    int depth = w->depth;
    for (int axis = w->outer; axis < w->kernel->rank; axis++)
        if (is_reduced(w, axis) == reduced && axis != w->axis && axis != w->across)
            open_axis(w, axis);
    return w->depth - depth;
}

/* A bool is selected. As 1 or 0 it would be converted, through integers of another width. */
static void pass_on(const struct c_writer *w, int number) {
    line(w, "passed->t%d[lane] = t%d%s;", number, number,
         w->kernel->terms[number].dtype != IVYC_BOOL ? ""
         : w->mask_dtype == IVYC_FLOAT64             ? " ? 2.0 : 0.0"
                                                     : " ? 2.0f : 0.0f");
}

/* The present stage's work on one block. Loads wait for their first use, to keep few values live.
 */
static void write_block(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    bool last = w->stage == w->num_stages - 1;
    if (last) protect_repeats(w, false);
    prefetch_lanes(w);
    gather_lanes(w);
    renew_supplies(w);
    declare_scattered(w);
    open_lanes(w, true, NULL);
    name_point(w);
    for (int number = 0; number < kernel->num_terms; number++)
        if (w->varies[number] >> w->axis & 1) w->written[number] = false;
    for (int number = 0; number < kernel->num_terms; number++) {
        if (w->stages[number] != w->stage) continue;
        write_one_term(w, number);
        if (w->passed_on[number]) pass_on(w, number);
    }
    for (int i = 0; i < kernel->num_stores; i++)
        if (stage_of_store(w, &kernel->stores[i]) == w->stage)
            write_one_term(w, kernel->stores[i].term);
    write_stores(w);
    close_block(w);
    scatter_lanes(w);
    count_terms(w);
    if (last) protect_repeats(w, true);
}

/* A bool passes as a number of the lanes' own width, since bytes would not vectorise. */
static ivyc_dtype passed_dtype(const struct c_writer *w, int number) {
    ivyc_dtype dtype = w->kernel->terms[number].dtype;
    return dtype == IVYC_BOOL ? w->mask_dtype : dtype;
}

static void plan_stages(struct c_writer *w, bool has_strips) {
    const struct kernel *kernel = w->kernel;
    w->num_stages = assign_stages(kernel, w->varies, w->axis, w->vector_bytes, w->stages);
    int record_bytes = 1;
    for (w->stage = 1; w->stage < w->num_stages; w->stage++) {
        for (int number = 0; number < kernel->num_terms; number++) {
            if (w->passed_on[number] || w->stages[number] < 0 || w->stages[number] >= w->stage ||
                !stage_reads(w, number))
                continue;
            w->passed_on[number] = true;
            record_bytes += w->lanes * dtype_bytes(passed_dtype(w, number));
        }
    }
    w->stage = 0;
    w->strip_blocks = MOST_STRIP_BYTES / record_bytes < MOST_STRIP_BLOCKS
                          ? MOST_STRIP_BYTES / record_bytes
                          : MOST_STRIP_BLOCKS;
    if (has_strips && w->lanes > 1 && w->strip_blocks >= FEWEST_STRIP_BLOCKS &&
        kernel->shape[w->axis] >= FEWEST_STRIP_BLOCKS * (int64_t)w->lanes) {
        /* The strips are made alike, so that the last is not short. */
        int64_t blocks = (kernel->shape[w->axis] - 1) / w->lanes + 1,
                strips = (blocks - 1) / w->strip_blocks + 1;
        w->strip_blocks = (int)((blocks - 1) / strips + 1);
        return;
    }
    w->num_stages = 1;
    w->strip_blocks = MOST_STRIP_BLOCKS;
    for (int number = 0; number < kernel->num_terms; number++) {
        w->passed_on[number] = false;
        if (w->stages[number] > 0) w->stages[number] = 0;
    }
}

static void open_strips(struct c_writer *w) {
    struct bounds bounds = bounds_of(w, w->axis);
    int width = w->strip_blocks * w->lanes;
    line(w, "for (i64 strip = %s; strip < %s; strip += %d) {", bounds.first, bounds.end, width);
    w->depth++;
    line(w, "const i64 strip_end = strip + %d < %s ? strip + %d : %s;", width, bounds.end, width,
         bounds.end);
    if (w->across >= 0) open_axis(w, w->across);
}

/* One record for each block, so that a single register addresses all that passes. */
static void declare_records(const struct c_writer *w) {
    line(w, "struct {");
    for (int number = 0; number < w->kernel->num_terms; number++) {
        if (w->passed_on[number])
            line(w, "    %s t%d[%d];", memory_type(passed_dtype(w, number)), number, w->lanes);
    }
    line(w, "} __attribute__((aligned(64))) records[%d], *passed;", w->strip_blocks);
}

static void write_blocks(struct c_writer *w) {
    int depth = w->depth;
    if (runs_in_strips(w)) open_strips(w);
    if (w->num_stages > 1) declare_records(w);
    for (w->stage = 0; w->stage < w->num_stages; w->stage++) {
        open_blocks(w);
        write_block(w);
        close_block(w);
    }
    while (w->depth > depth) close_block(w);
}

void write_c_loops(const struct c_writer *around, const struct kernel *kernel, int outer) {
    struct c_writer w = {.out = around->out,
                         .kernel = kernel,
                         .outer = outer,
                         .vector_bytes = around->vector_bytes,
                         .has_fma = around->has_fma,
                         .depth = around->depth,
                         .open = (1U << outer) - 1};
    find_variation(kernel, w.varies);
    choose_lanes(&w);
    w.across = axis_across_lanes(&w);
    /* Folds down columns keep one block open over all the rows, so they have no strips. */
    bool folds = kernel_folds(kernel), by_columns = folds && !is_reduced(&w, w.axis);
    plan_stages(&w, !by_columns);
    declare_supplies(&w);
    write_ready_terms(&w);

    int kept = open_axes(&w, false);
    if (by_columns) open_blocks(&w);
    if (folds) start_folds(&w);
    int reduced = open_axes(&w, true);
    (by_columns ? write_block : write_blocks)(&w);
    while (reduced-- > 0) close_block(&w);
    if (folds) finish_folds(&w);
    for (kept += by_columns; kept > 0; kept--) close_block(&w);
}
