/* A kernel's stores in C. A fold keeps an accumulator in each lane. */
#include "backends/generator/c_steps.h"

/* A float64 sum has no wider type to work in. So a long one adds only this many terms in a lane,
 * and then moves their sum into a total, beside which it keeps what each such addition loses. */
enum { PLAIN_TERMS = 32 };

static bool is_compensated(const struct c_writer *w, int i) {
    const struct kernel_store *store = &w->kernel->stores[i];
    double terms = is_reduced(w, w->axis) ? 1.0 / w->lanes : 1;
    for (int axis = 0; axis < w->kernel->rank; axis++)
        if (is_reduced(w, axis)) terms *= (double)w->kernel->shape[axis];
    return store->fold == IVYC_OP_ADD && store->dtype == IVYC_FLOAT64 && !store->rough &&
           terms > PLAIN_TERMS;
}

void start_folds(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int i = 0; i < kernel->num_stores; i++) {
        if (kernel->stores[i].fold != NO_FOLD)
            line(w, "%s fold%d[%d];", memory_type(fold_dtype(&kernel->stores[i], true)), i,
                 w->lanes);
        if (is_compensated(w, i))
            line(w, "double total%d[%d], lost%d[%d]; int terms%d = 0;", i, w->lanes, i, w->lanes,
                 i);
    }
    open_lanes(w, true, NULL);
    for (int i = 0; i < kernel->num_stores; i++) {
        if (kernel->stores[i].fold != NO_FOLD)
            line(w, "fold%d[lane] = %s;", i, fold_identity(&kernel->stores[i]));
        if (is_compensated(w, i)) line(w, "total%d[lane] = lost%d[lane] = 0;", i, i);
    }
    close_block(w);
}

/* These fold the variable called next<store> into a lane. */
static void fold_into(const struct c_writer *w, int i) {
    const struct kernel_store *store = &w->kernel->stores[i];
    indent(w);
    fprintf(w->out, "fold%d[lane] = ", i);
    write_operation_name(w->out, store->fold, fold_dtype(store, true));
    fprintf(w->out, "(fold%d[lane], next%d);\n", i, i);
}

static void add_to_total(const struct c_writer *w, int i) {
    line(w, "const double sum%d = total%d[lane] + next%d, taken%d = sum%d - total%d[lane];", i, i,
         i, i, i, i);
    line(w, "lost%d[lane] += (total%d[lane] - (sum%d - taken%d)) + (next%d - taken%d);", i, i, i, i,
         i, i);
    line(w, "total%d[lane] = sum%d;", i, i);
}

static void move_to_total(struct c_writer *w, int i) {
    open_lanes(w, true, NULL);
    line(w, "const double next%d = fold%d[lane];", i, i);
    add_to_total(w, i);
    line(w, "fold%d[lane] = 0;", i);
    close_block(w);
}

void count_terms(struct c_writer *w) {
    for (int i = 0; i < w->kernel->num_stores; i++) {
        if (!is_compensated(w, i) || stage_of_store(w, &w->kernel->stores[i]) != w->stage) continue;
        line(w, "if (__builtin_expect(++terms%d == %d, 0)) {", i, PLAIN_TERMS);
        w->depth++;
        line(w, "terms%d = 0;", i);
        move_to_total(w, i);
        close_block(w);
    }
}

void write_stores(const struct c_writer *w) {
    for (int i = 0; i < w->kernel->num_stores; i++) {
        const struct kernel_store *store = &w->kernel->stores[i];
        if (stage_of_store(w, store) != w->stage) continue;
        const char *type = value_type(fold_dtype(store, true));
        char text[24];
        (void)snprintf(text, sizeof text, " = t%d", store->term);
        if (is_scattered(w, store)) {
            line(w, "s%d.lanes[lane]%s;", i, text);
            continue;
        }
        if (store->fold == NO_FOLD) {
            write_element(w, i, "", text);
            continue;
        }
        if (w->overlaps && is_reduced(w, w->axis))
            line(w, "const %s next%d = lane < block - start ? (%s)(%s) : (%s)t%d;", type, i, type,
                 fold_identity(store), type, store->term);
        else
            line(w, "const %s next%d%s;", type, i, text);
        fold_into(w, i);
    }
}

void finish_folds(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    bool across_lanes = is_reduced(w, w->axis);
    for (int i = 0; i < kernel->num_stores; i++)
        if (is_compensated(w, i)) move_to_total(w, i);
    for (int width = w->lanes / 2; width > 0 && across_lanes; width /= 2) {
        char count[16];
        (void)snprintf(count, sizeof count, "%d", width);
        open_lanes(w, width > 1, count);
        for (int i = 0; i < kernel->num_stores; i++) {
            if (kernel->stores[i].fold == NO_FOLD) continue;
            line(w, "const %s next%d = %s%d[lane + %d];",
                 value_type(fold_dtype(&kernel->stores[i], true)), i,
                 is_compensated(w, i) ? "total" : "fold", i, width);
            if (is_compensated(w, i)) line(w, "lost%d[lane] += lost%d[lane + %d];", i, i, width);
            (is_compensated(w, i) ? add_to_total : fold_into)(w, i);
        }
        close_block(w);
    }
    open_lanes(w, !across_lanes, across_lanes ? "1" : NULL);
    if (!across_lanes) name_point(w);
    /* In place, a point that the last block repeats has folded values that were already updated. */
    if (!across_lanes && kernel->in_place && w->overlaps)
        line(w, "if (lane < block - start) continue;");
    for (int i = 0; i < kernel->num_stores; i++) {
        /* Once a sum is infinite, what it lost is NaN and means nothing. */
        char text[128];
        if (is_compensated(w, i))
            (void)snprintf(text, sizeof text,
                           " = total%d[lane] + (lost%d[lane] == lost%d[lane] ? lost%d[lane] : 0)",
                           i, i, i, i);
        else
            (void)snprintf(text, sizeof text, " = fold%d[lane]", i);
        if (kernel->stores[i].fold != NO_FOLD) write_element(w, i, "", text);
    }
    close_block(w);
}
