/* The loops of one kernel in C, in a form that a compiler is sure to vectorise.
 *
 * One axis runs in blocks of a fixed number of lanes. The last block is moved back to end with the
 * axis, so it repeats some points. That needs no mask and no scalar tail, and so every element is
 * rounded by the same instructions. */
#include "backends/generator/c_loops.h"

#include <inttypes.h>
#include <stdarg.h>

/* What passes between stages must fit the first cache, and a small thread's stack. */
enum { MOST_STRIP_BLOCKS = 8, FEWEST_STRIP_BLOCKS = 2, MOST_STRIP_BYTES = 32 << 10 };

void line(const struct loops *loops, const char *format, ...) {
    va_list values;
    va_start(values, format);
    indent(loops);
    vfprintf(loops->out, format, values);
    fputc('\n', loops->out);
    va_end(values);
}

void open_lanes(struct loops *loops, bool vector, const char *count) {
    if (vector && loops->lanes > 1) line(loops, "#pragma omp simd");
    if (count)
        line(loops, "for (i64 lane = 0; lane < %s; lane++) {", count);
    else
        line(loops, "for (i64 lane = 0; lane < %d; lane++) {", loops->lanes);
    loops->depth++;
}

void write_element(const struct loops *loops, int store, const char *before, const char *after) {
    const struct access *access = &loops->kernel->stores[store].access;
    indent(loops);
    fprintf(loops->out, "%sb%d[", before, access->buffer);
    write_index(loops->out, loops->kernel, access);
    fprintf(loops->out, "]%s;\n", after);
}

static void declare_buffers(const struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    for (int buffer = 0; buffer < kernel->num_buffers; buffer++) {
        ivyc_dtype dtype = IVYC_BOOL;
        for (int i = 0; i < kernel->num_terms; i++)
            if (kernel->terms[i].kind == TERM_LOAD && kernel->terms[i].access.buffer == buffer)
                dtype = kernel->terms[i].dtype;
        for (int i = 0; i < kernel->num_stores; i++)
            if (kernel->stores[i].access.buffer == buffer) dtype = kernel->stores[i].dtype;
        line(loops, "%s *const b%d = (%s *)buffers[%d];", memory_type(dtype), buffer,
             memory_type(dtype), buffer);
    }
}

/* Copies each row that repeats, running on far enough for a block to start anywhere in it. */
static void repeat_rows(const struct loops *loops) {
    int64_t period = loops->wrapped->period, length = period + loops->lanes;
    if (period && loops->axis == 0)
        line(loops, "first *= %" PRId64 ", end *= %" PRId64 ";", period, period);
    for (int number = 0; number < loops->kernel->num_terms; number++) {
        const struct kernel_term *term = &loops->kernel->terms[number];
        if (!loops->wrapped->repeats[number]) continue;
        line(loops, "%s repeated%d[%" PRId64 "];", memory_type(term->dtype), number, length);
        line(loops,
             "for (u64 i = 0; i < %" PRId64 "; i++) repeated%d[i] = b%d[%" PRId64
             " + (i64)(i %% %" PRId64 ") * %" PRId64 "];",
             length, number, term->access.buffer, term->access.offset, period,
             term->access.strides[loops->axis]);
    }
}

static void write_one_term(struct loops *loops, int number) {
    const struct kernel_term *term = &loops->kernel->terms[number];
    if (loops->written[number]) return;
    loops->written[number] = true;
    if (loops->stages[number] >= 0 && loops->stages[number] < loops->stage) {
        line(loops, "const %s t%d = passed->t%d[lane];", value_type(term->dtype), number, number);
    } else if (loops->wrapped->repeats[number]) {
        line(loops, "const %s t%d = repeated%d[phase + lane];", value_type(term->dtype), number,
             number);
    } else if (is_gathered(loops, term)) {
        line(loops, "const %s t%d = g%d.lanes[lane];", value_type(term->dtype), number, number);
    } else {
        for (int i = 0; i < term->num_operands; i++) write_one_term(loops, term->operands[i]);
        indent(loops);
        write_term(loops->out, loops->kernel, number);
    }
}

/* Writes the terms that need no loop but those open. */
static void write_ready_terms(struct loops *loops) {
    for (int number = 0; number < loops->kernel->num_terms; number++)
        if (!(loops->varies[number] & ~loops->open)) write_one_term(loops, number);
}

/* The text of a loop's bounds. */
struct bounds {
    const char *first;
    char end[24];
};

static struct bounds bounds_of(const struct loops *loops, int axis) {
    struct bounds bounds = {"first", "end"};
    if (run_length(loops->kernel, axis) < loops->kernel->shape[axis]) return bounds;
    bounds.first = "0";
    (void)snprintf(bounds.end, sizeof bounds.end, "%" PRId64, loops->kernel->shape[axis]);
    return bounds;
}

static void open_axis(struct loops *loops, int axis) {
    struct bounds bounds = bounds_of(loops, axis);
    line(loops, "for (i64 i%d = %s; i%d < %s; i%d++) {", axis, bounds.first, axis, bounds.end,
         axis);
    loops->depth++;
    loops->open |= 1U << axis;
    write_ready_terms(loops);
}

static void open_blocks(struct loops *loops) {
    struct bounds bounds = bounds_of(loops, loops->axis);
    if (loops->num_stages > 1) line(loops, "passed = records;");
    if (loops->num_stages > 1)
        line(loops, "for (i64 block = strip; block < strip_end; block += %d, passed++) {",
             loops->lanes);
    else
        line(loops, "for (i64 block = %s; block < %s; block += %d) {", bounds.first, bounds.end,
             loops->lanes);
    loops->depth++;
    if (loops->overlaps)
        line(loops, "const i64 start = block < %s - %d ? block : %s - %d;", bounds.end,
             loops->lanes, bounds.end, loops->lanes);
    else
        line(loops, "const i64 start = block;");
    if (loops->wrapped->period)
        line(loops, "const i64 phase = (u64)start %% %" PRId64 ";", loops->wrapped->period);
}

/* Whether the present stage has a term among its operands or its stores. */
static bool stage_reads(const struct loops *loops, int number) {
    const struct kernel *kernel = loops->kernel;
    for (int user = number + 1; user < kernel->num_terms; user++)
        for (int i = 0; i < kernel->terms[user].num_operands && loops->stages[user] == loops->stage;
             i++)
            if (kernel->terms[user].operands[i] == number) return true;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].term == number &&
            stage_of_store(loops, &kernel->stores[i]) == loops->stage)
            return true;
    return false;
}

/* Compilers will not vectorise a short loop whose loads have gaps, so those are packed beforehand.
 */
static void gather_lanes(const struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        if (!is_gathered(loops, term) || !stage_reads(loops, number)) continue;
        const char *type = memory_type(term->dtype);
        int64_t stride = term->access.strides[loops->axis];
        struct access across = term->access;
        across.strides[loops->axis] = 0;
        indent(loops);
        fprintf(loops->out, "const %s *const p%d = b%d + (start * %" PRId64 " + ", type, number,
                across.buffer, stride);
        write_index(loops->out, kernel, &across);
        fputs(");\n", loops->out);
        indent(loops);
        fprintf(loops->out,
                "const union { %s __attribute__((vector_size(%d))) all; %s lanes[%d]; } g%d = {{",
                type, loops->lanes * dtype_bytes(term->dtype), type, loops->lanes, number);
        for (int lane = 0; lane < loops->lanes; lane++)
            fprintf(loops->out, "%sp%d[%" PRId64 "]", lane ? ", " : "", number, lane * stride);
        fputs("}};\n", loops->out);
    }
}

/* In place, points that the last block repeats would be updated twice, so their results are set
 * aside before it and put back after. */
static void protect_repeats(struct loops *loops, bool restoring) {
    const struct kernel *kernel = loops->kernel;
    if (!kernel->in_place || !loops->overlaps) return;
    for (int i = 0; i < kernel->num_stores && !restoring; i++)
        if (kernel->stores[i].fold == NO_FOLD)
            line(loops, "%s done%d[%d];", memory_type(kernel->stores[i].dtype), i, loops->lanes);
    open_lanes(loops, false, "block - start");
    name_point(loops);
    for (int i = 0; i < kernel->num_stores; i++) {
        char text[32];
        (void)snprintf(text, sizeof text, restoring ? " = done%d[lane]" : "done%d[lane] = ", i);
        if (kernel->stores[i].fold == NO_FOLD)
            write_element(loops, i, restoring ? "" : text, restoring ? text : "");
    }
    close_block(loops);
}

/* Opens the kept or the reduced loops, but for that of the blocks, and gives how many. */
static int open_axes(struct loops *loops, bool reduced) {
    int depth = loops->depth;
    for (int axis = 0; axis < loops->kernel->rank; axis++)
        if (is_reduced(loops, axis) == reduced && axis != loops->axis) open_axis(loops, axis);
    return loops->depth - depth;
}

/* The present stage's work on one block. Loads wait for their first use, to keep few values live.
 */
static void write_block(struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    bool last = loops->stage == loops->num_stages - 1;
    if (last) protect_repeats(loops, false);
    gather_lanes(loops);
    open_lanes(loops, true, NULL);
    name_point(loops);
    for (int number = 0; number < kernel->num_terms; number++)
        if (loops->varies[number] >> loops->axis & 1) loops->written[number] = false;
    for (int number = 0; number < kernel->num_terms; number++) {
        if (loops->stages[number] != loops->stage) continue;
        write_one_term(loops, number);
        if (loops->passed_on[number]) line(loops, "passed->t%d[lane] = t%d;", number, number);
    }
    for (int i = 0; i < kernel->num_stores; i++)
        if (stage_of_store(loops, &kernel->stores[i]) == loops->stage)
            write_one_term(loops, kernel->stores[i].term);
    write_stores(loops);
    close_block(loops);
    if (last) protect_repeats(loops, true);
}

/* A bool passes as a number of the lanes' own width, since bytes would not vectorise. */
static ivyc_dtype passed_dtype(const struct loops *loops, int number) {
    ivyc_dtype dtype = loops->kernel->terms[number].dtype;
    return dtype == IVYC_BOOL ? loops->mask_dtype : dtype;
}

static void plan_stages(struct loops *loops, bool has_strips) {
    const struct kernel *kernel = loops->kernel;
    loops->num_stages = assign_stages(kernel, loops->varies, loops->axis, loops->stages);
    int record_bytes = 1;
    for (loops->stage = 1; loops->stage < loops->num_stages; loops->stage++) {
        for (int number = 0; number < kernel->num_terms; number++) {
            if (loops->passed_on[number] || loops->stages[number] < 0 ||
                loops->stages[number] >= loops->stage || !stage_reads(loops, number))
                continue;
            loops->passed_on[number] = true;
            record_bytes += loops->lanes * dtype_bytes(passed_dtype(loops, number));
        }
    }
    loops->stage = 0;
    loops->strip_blocks = MOST_STRIP_BYTES / record_bytes < MOST_STRIP_BLOCKS
                              ? MOST_STRIP_BYTES / record_bytes
                              : MOST_STRIP_BLOCKS;
    if (has_strips && loops->lanes > 1 && loops->strip_blocks >= FEWEST_STRIP_BLOCKS &&
        kernel->shape[loops->axis] >= FEWEST_STRIP_BLOCKS * (int64_t)loops->lanes)
        return;
    loops->num_stages = 1;
    for (int number = 0; number < kernel->num_terms; number++) {
        loops->passed_on[number] = false;
        if (loops->stages[number] > 0) loops->stages[number] = 0;
    }
}

static void open_strips(struct loops *loops) {
    struct bounds bounds = bounds_of(loops, loops->axis);
    int width = loops->strip_blocks * loops->lanes;
    line(loops, "for (i64 strip = %s; strip < %s; strip += %d) {", bounds.first, bounds.end, width);
    loops->depth++;
    line(loops, "const i64 strip_end = strip + %d < %s ? strip + %d : %s;", width, bounds.end,
         width, bounds.end);
    /* One record for each block, so that a single register addresses all that passes. */
    line(loops, "struct {");
    for (int number = 0; number < loops->kernel->num_terms; number++) {
        if (loops->passed_on[number])
            line(loops, "    %s t%d[%d];", memory_type(passed_dtype(loops, number)), number,
                 loops->lanes);
    }
    line(loops, "} __attribute__((aligned(64))) records[%d], *passed;", loops->strip_blocks);
}

static void write_blocks(struct loops *loops) {
    if (loops->num_stages > 1) open_strips(loops);
    for (loops->stage = 0; loops->stage < loops->num_stages; loops->stage++) {
        open_blocks(loops);
        write_block(loops);
        close_block(loops);
    }
    if (loops->num_stages > 1) close_block(loops);
}

static bool has_fold(const struct kernel *kernel) {
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD) return true;
    return false;
}

void write_c_body(FILE *out, const struct wrapped *wrapped, const struct c_target *target) {
    const struct kernel *kernel = &wrapped->kernel;
    struct loops loops = {.out = out, .kernel = kernel, .wrapped = wrapped, .depth = 1};
    find_variation(kernel, loops.varies);
    choose_lanes(&loops, target->vector_bytes);
    /* Folds down columns keep one block open over all the rows, so they have no strips. */
    bool folds = has_fold(kernel), by_columns = folds && !is_reduced(&loops, loops.axis);
    plan_stages(&loops, !by_columns);
    declare_buffers(&loops);
    repeat_rows(&loops);
    write_ready_terms(&loops);

    int kept = open_axes(&loops, false);
    if (by_columns) open_blocks(&loops);
    if (folds) start_folds(&loops);
    int reduced = open_axes(&loops, true);
    (by_columns ? write_block : write_blocks)(&loops);
    while (reduced-- > 0) close_block(&loops);
    if (folds) finish_folds(&loops);
    for (kept += by_columns; kept > 0; kept--) close_block(&loops);
}
