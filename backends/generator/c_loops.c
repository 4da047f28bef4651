/* The loops of one kernel in C, in a form that a compiler is sure to vectorise.
 *
 * One axis runs in blocks of a fixed number of lanes. The last block is moved back to end with the
 * axis, so it repeats some points. That needs no mask and no scalar tail, and so every element is
 * rounded by the same instructions. */
#include "backends/generator/generator.h"

#include <inttypes.h>
#include <stdarg.h>

enum { HEAVY_TERMS = 24, MOST_FOLDING_LANES = 32, MOST_COLUMNS = 256 };

struct loops {
    FILE *out;
    const struct kernel *kernel;
    int axis, lanes; /* the axis that runs in blocks */
    bool overlaps;   /* whether its last block may repeat points */
    int depth;
    unsigned open; /* the loops that have been opened, as bits */
    unsigned varies[KERNEL_BUFFERS];
    bool written[KERNEL_BUFFERS];
};

static void indent(const struct loops *loops) { fprintf(loops->out, "%*s", 4 * loops->depth, ""); }

IVYC_PRINTF(2, 3) static void line(const struct loops *loops, const char *format, ...) {
    va_list values;
    va_start(values, format);
    indent(loops);
    vfprintf(loops->out, format, values);
    fputc('\n', loops->out);
    va_end(values);
}

static void close_block(struct loops *loops) {
    loops->depth--;
    line(loops, "}");
}

static bool is_reduced(const struct loops *loops, int axis) {
    return loops->kernel->reduced >> axis & 1;
}

/* The shortest stretch of an axis that one call may cover. */
static int64_t run_length(const struct kernel *kernel, int axis) {
    return axis == 0 ? kernel->least_rows : kernel->shape[axis];
}

/* The last axis, unless it is too short to fill the vectors and another is long enough. */
static int choose_axis(const struct kernel *kernel, int widest_lanes) {
    int last = kernel->rank - 1,
        enough = kernel->reduced >> last & 1 ? 2 * widest_lanes : widest_lanes;
    for (int axis = last; axis >= 0; axis--)
        if (run_length(kernel, axis) >= (axis == last ? enough : 2 * widest_lanes)) return axis;
    return last;
}

/* Whether a load skips through memory along the lanes. */
static bool is_gathered(const struct loops *loops, const struct kernel_term *term) {
    int64_t stride = term->access.strides[loops->axis];
    return term->kind == TERM_LOAD && (stride < -1 || stride > 1) && loops->lanes > 1;
}

static void choose_lanes(struct loops *loops, int vector_bytes) {
    const struct kernel *kernel = loops->kernel;
    int widest = 1, narrowest = 8, varying = 0;
    for (int i = 0; i < kernel->num_terms; i++)
        if (loops->varies[i] && dtype_bytes(kernel->terms[i].dtype) > widest)
            widest = dtype_bytes(kernel->terms[i].dtype);
    loops->axis = choose_axis(kernel, vector_bytes / widest);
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
    loops->overlaps = lanes > 1 && (kernel->shape[loops->axis] % lanes != 0 ||
                                    length != kernel->shape[loops->axis]);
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

static void write_one_term(struct loops *loops, int number) {
    const struct kernel_term *term = &loops->kernel->terms[number];
    if (loops->written[number]) return;
    loops->written[number] = true;
    for (int i = 0; i < term->num_operands; i++) write_one_term(loops, term->operands[i]);
    if (is_gathered(loops, term)) {
        line(loops, "const %s t%d = g%d.lanes[lane];", value_type(term->dtype), number, number);
        return;
    }
    indent(loops);
    write_term(loops->out, loops->kernel, number);
}

/* Writes the terms that need no loop but those open. In the lanes, loads wait until their first
 * use, to keep few values live. */
static void write_ready_terms(struct loops *loops) {
    bool in_lanes = loops->open >> loops->axis & 1;
    for (int number = 0; number < loops->kernel->num_terms; number++)
        if (!(loops->varies[number] & ~loops->open) &&
            !(in_lanes && loops->kernel->terms[number].kind == TERM_LOAD))
            write_one_term(loops, number);
    for (int i = 0; i < loops->kernel->num_stores && in_lanes; i++)
        write_one_term(loops, loops->kernel->stores[i].term);
}

static void open_axis(struct loops *loops, int axis) {
    char end[24] = "end";
    const char *first =
        axis == 0 && run_length(loops->kernel, 0) < loops->kernel->shape[0] ? "first" : "0";
    if (*first == '0') (void)snprintf(end, sizeof end, "%" PRId64, loops->kernel->shape[axis]);
    if (axis != loops->axis) {
        line(loops, "for (i64 i%d = %s; i%d < %s; i%d++) {", axis, first, axis, end, axis);
        loops->depth++;
        loops->open |= 1U << axis;
        write_ready_terms(loops);
        return;
    }
    line(loops, "for (i64 block = %s; block < %s; block += %d) {", first, end, loops->lanes);
    loops->depth++;
    if (loops->overlaps)
        line(loops, "const i64 start = block < %s - %d ? block : %s - %d;", end, loops->lanes, end,
             loops->lanes);
    else
        line(loops, "const i64 start = block;");
}

static void open_lanes(struct loops *loops, bool vector, const char *count) {
    if (vector && loops->lanes > 1) line(loops, "#pragma omp simd");
    if (count)
        line(loops, "for (i64 lane = 0; lane < %s; lane++) {", count);
    else
        line(loops, "for (i64 lane = 0; lane < %d; lane++) {", loops->lanes);
    loops->depth++;
}

static void name_point(const struct loops *loops) {
    line(loops, "const i64 i%d = start + lane;", loops->axis);
}

/* Compilers will not vectorise a short loop whose loads have gaps, so those are packed beforehand.
 */
static void gather_lanes(const struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        if (!is_gathered(loops, term)) continue;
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

/* Writes a line of `before`, a store's element, and `after`. */
static void write_element(const struct loops *loops, int store, const char *before,
                          const char *after) {
    const struct access *access = &loops->kernel->stores[store].access;
    indent(loops);
    fprintf(loops->out, "%sb%d[", before, access->buffer);
    write_index(loops->out, loops->kernel, access);
    fprintf(loops->out, "]%s;\n", after);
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

static const char *identity_of(const struct kernel_store *store) {
    static const char *const largest[] = {[IVYC_BOOL] = "1",     "255",      "2147483647",
                                          "9223372036854775807", "INFINITY", "INFINITY"};
    static const char *const smallest[] = {[IVYC_BOOL] = "0", "0",
                                           "-2147483647 - 1", "-9223372036854775807 - 1",
                                           "-INFINITY",       "-INFINITY"};
    if (store->fold == IVYC_OP_ADD || store->fold == IVYC_OP_MUL)
        return store->fold == IVYC_OP_ADD ? "0" : "1";
    return (store->fold == IVYC_OP_MINIMUM ? largest : smallest)[store->dtype];
}

/* A float64 sum has no wider type to work in, so it carries what each addition loses. */
static bool is_compensated(const struct kernel_store *store) {
    return store->fold == IVYC_OP_ADD && store->dtype == IVYC_FLOAT64;
}

static void start_folds(struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD)
            line(loops, "%s fold%d[%d], lost%d[%d];", memory_type(fold_dtype(&kernel->stores[i])),
                 i, loops->lanes, i, loops->lanes);
    open_lanes(loops, true, NULL);
    for (int i = 0; i < kernel->num_stores; i++) {
        if (kernel->stores[i].fold != NO_FOLD)
            line(loops, "fold%d[lane] = %s;", i, identity_of(&kernel->stores[i]));
        if (is_compensated(&kernel->stores[i])) line(loops, "lost%d[lane] = 0;", i);
    }
    close_block(loops);
}

/* Folds the variable called next<store> into one lane. */
static void fold_into(const struct loops *loops, int i, const char *lane) {
    const struct kernel_store *store = &loops->kernel->stores[i];
    if (is_compensated(store)) {
        line(loops, "const double sum%d = fold%d[%s] + next%d, taken%d = sum%d - fold%d[%s];", i, i,
             lane, i, i, i, i, lane);
        line(loops, "lost%d[%s] += (fold%d[%s] - (sum%d - taken%d)) + (next%d - taken%d);", i, lane,
             i, lane, i, i, i, i);
        line(loops, "fold%d[%s] = sum%d;", i, lane, i);
        return;
    }
    indent(loops);
    fprintf(loops->out, "fold%d[%s] = ", i, lane);
    write_operation_name(loops->out, store->fold, fold_dtype(store));
    fprintf(loops->out, "(fold%d[%s], next%d);\n", i, lane, i);
}

static void write_stores(const struct loops *loops) {
    for (int i = 0; i < loops->kernel->num_stores; i++) {
        const struct kernel_store *store = &loops->kernel->stores[i];
        const char *type = value_type(fold_dtype(store));
        char text[24];
        (void)snprintf(text, sizeof text, " = t%d", store->term);
        if (store->fold == NO_FOLD) {
            write_element(loops, i, "", text);
            continue;
        }
        if (loops->overlaps && is_reduced(loops, loops->axis))
            line(loops, "const %s next%d = lane < block - start ? (%s)(%s) : (%s)t%d;", type, i,
                 type, identity_of(store), type, store->term);
        else
            line(loops, "const %s next%d%s;", type, i, text);
        fold_into(loops, i, "lane");
    }
}

static void finish_folds(struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    bool across_lanes = is_reduced(loops, loops->axis);
    for (int width = loops->lanes / 2; width > 0 && across_lanes; width /= 2) {
        char count[16];
        (void)snprintf(count, sizeof count, "%d", width);
        open_lanes(loops, width > 1, count);
        for (int i = 0; i < kernel->num_stores; i++) {
            if (kernel->stores[i].fold == NO_FOLD) continue;
            line(loops, "const %s next%d = fold%d[lane + %d];",
                 value_type(fold_dtype(&kernel->stores[i])), i, i, width);
            if (is_compensated(&kernel->stores[i]))
                line(loops, "lost%d[lane] += lost%d[lane + %d];", i, i, width);
            fold_into(loops, i, "lane");
        }
        close_block(loops);
    }
    open_lanes(loops, !across_lanes, across_lanes ? "1" : NULL);
    if (!across_lanes) name_point(loops);
    for (int i = 0; i < kernel->num_stores; i++) {
        /* Once a sum is infinite, what it lost is NaN and means nothing. */
        char text[128];
        if (is_compensated(&kernel->stores[i]))
            (void)snprintf(text, sizeof text,
                           " = fold%d[lane] + (lost%d[lane] == lost%d[lane] ? lost%d[lane] : 0)", i,
                           i, i, i);
        else
            (void)snprintf(text, sizeof text, " = fold%d[lane]", i);
        if (kernel->stores[i].fold != NO_FOLD) write_element(loops, i, "", text);
    }
    close_block(loops);
}

/* Opens the kept or the reduced loops, that of the blocks last, and gives how many. */
static int open_axes(struct loops *loops, bool reduced) {
    int depth = loops->depth;
    for (int axis = 0; axis < loops->kernel->rank; axis++)
        if (is_reduced(loops, axis) == reduced && axis != loops->axis) open_axis(loops, axis);
    if (is_reduced(loops, loops->axis) == reduced) open_axis(loops, loops->axis);
    return loops->depth - depth;
}

static bool has_fold(const struct kernel *kernel) {
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD) return true;
    return false;
}

void write_c_body(FILE *out, const struct kernel *kernel, const struct c_target *target) {
    struct loops loops = {.out = out, .kernel = kernel, .depth = 1};
    find_variation(kernel, loops.varies);
    choose_lanes(&loops, target->vector_bytes);
    declare_buffers(&loops);
    write_ready_terms(&loops);

    int kept = open_axes(&loops, false);
    if (has_fold(kernel)) start_folds(&loops);
    int reduced = open_axes(&loops, true);
    protect_repeats(&loops, false);
    gather_lanes(&loops);
    open_lanes(&loops, true, NULL);
    name_point(&loops);
    loops.open = ~0U;
    write_ready_terms(&loops);
    write_stores(&loops);
    close_block(&loops);
    protect_repeats(&loops, true);
    while (reduced-- > 0) close_block(&loops);
    if (has_fold(kernel)) finish_folds(&loops);
    while (kept-- > 0) close_block(&loops);
}
