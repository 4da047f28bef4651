/* A kernel's stores in C. A fold keeps an accumulator in each lane. */
#include "backends/generator/c_steps.h"

/* A float64 sum has no wider type to work in, so it carries what each addition loses. */
static bool is_compensated(const struct kernel_store *store) {
    return store->fold == IVYC_OP_ADD && store->dtype == IVYC_FLOAT64 && !store->rough;
}

void start_folds(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD)
            line(w, "%s fold%d[%d], lost%d[%d];", memory_type(fold_dtype(&kernel->stores[i], true)),
                 i, w->lanes, i, w->lanes);
    open_lanes(w, true, NULL);
    for (int i = 0; i < kernel->num_stores; i++) {
        if (kernel->stores[i].fold != NO_FOLD)
            line(w, "fold%d[lane] = %s;", i, fold_identity(&kernel->stores[i]));
        if (is_compensated(&kernel->stores[i])) line(w, "lost%d[lane] = 0;", i);
    }
    close_block(w);
}

/* Folds the variable called next<store> into one lane. */
static void fold_into(const struct c_writer *w, int i, const char *lane) {
    const struct kernel_store *store = &w->kernel->stores[i];
    if (is_compensated(store)) {
        line(w, "const double sum%d = fold%d[%s] + next%d, taken%d = sum%d - fold%d[%s];", i, i,
             lane, i, i, i, i, lane);
        line(w, "lost%d[%s] += (fold%d[%s] - (sum%d - taken%d)) + (next%d - taken%d);", i, lane, i,
             lane, i, i, i, i);
        line(w, "fold%d[%s] = sum%d;", i, lane, i);
        return;
    }
    indent(w);
    fprintf(w->out, "fold%d[%s] = ", i, lane);
    write_operation_name(w->out, store->fold, fold_dtype(store, true));
    fprintf(w->out, "(fold%d[%s], next%d);\n", i, lane, i);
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
        fold_into(w, i, "lane");
    }
}

void finish_folds(struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    bool across_lanes = is_reduced(w, w->axis);
    for (int width = w->lanes / 2; width > 0 && across_lanes; width /= 2) {
        char count[16];
        (void)snprintf(count, sizeof count, "%d", width);
        open_lanes(w, width > 1, count);
        for (int i = 0; i < kernel->num_stores; i++) {
            if (kernel->stores[i].fold == NO_FOLD) continue;
            line(w, "const %s next%d = fold%d[lane + %d];",
                 value_type(fold_dtype(&kernel->stores[i], true)), i, i, width);
            if (is_compensated(&kernel->stores[i]))
                line(w, "lost%d[lane] += lost%d[lane + %d];", i, i, width);
            fold_into(w, i, "lane");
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
        if (is_compensated(&kernel->stores[i]))
            (void)snprintf(text, sizeof text,
                           " = fold%d[lane] + (lost%d[lane] == lost%d[lane] ? lost%d[lane] : 0)", i,
                           i, i, i);
        else
            (void)snprintf(text, sizeof text, " = fold%d[lane]", i);
        if (kernel->stores[i].fold != NO_FOLD) write_element(w, i, "", text);
    }
    close_block(w);
}
