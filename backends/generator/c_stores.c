/* A kernel's stores in C. A fold keeps an accumulator in each lane. */
#include "backends/generator/c_loops.h"

/* A float64 sum has no wider type to work in, so it carries what each addition loses. */
static bool is_compensated(const struct kernel_store *store) {
    return store->fold == IVYC_OP_ADD && store->dtype == IVYC_FLOAT64 && !store->rough;
}

void start_folds(struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold != NO_FOLD)
            line(loops, "%s fold%d[%d], lost%d[%d];",
                 memory_type(fold_dtype(&kernel->stores[i], true)), i, loops->lanes, i,
                 loops->lanes);
    open_lanes(loops, true, NULL);
    for (int i = 0; i < kernel->num_stores; i++) {
        if (kernel->stores[i].fold != NO_FOLD)
            line(loops, "fold%d[lane] = %s;", i, fold_identity(&kernel->stores[i]));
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
    write_operation_name(loops->out, store->fold, fold_dtype(store, true));
    fprintf(loops->out, "(fold%d[%s], next%d);\n", i, lane, i);
}

void write_stores(const struct loops *loops) {
    for (int i = 0; i < loops->kernel->num_stores; i++) {
        const struct kernel_store *store = &loops->kernel->stores[i];
        if (stage_of_store(loops, store) != loops->stage) continue;
        const char *type = value_type(fold_dtype(store, true));
        char text[24];
        (void)snprintf(text, sizeof text, " = t%d", store->term);
        if (store->fold == NO_FOLD) {
            write_element(loops, i, "", text);
            continue;
        }
        if (loops->overlaps && is_reduced(loops, loops->axis))
            line(loops, "const %s next%d = lane < block - start ? (%s)(%s) : (%s)t%d;", type, i,
                 type, fold_identity(store), type, store->term);
        else
            line(loops, "const %s next%d%s;", type, i, text);
        fold_into(loops, i, "lane");
    }
}

void finish_folds(struct loops *loops) {
    const struct kernel *kernel = loops->kernel;
    bool across_lanes = is_reduced(loops, loops->axis);
    for (int width = loops->lanes / 2; width > 0 && across_lanes; width /= 2) {
        char count[16];
        (void)snprintf(count, sizeof count, "%d", width);
        open_lanes(loops, width > 1, count);
        for (int i = 0; i < kernel->num_stores; i++) {
            if (kernel->stores[i].fold == NO_FOLD) continue;
            line(loops, "const %s next%d = fold%d[lane + %d];",
                 value_type(fold_dtype(&kernel->stores[i], true)), i, i, width);
            if (is_compensated(&kernel->stores[i]))
                line(loops, "lost%d[lane] += lost%d[lane + %d];", i, i, width);
            fold_into(loops, i, "lane");
        }
        close_block(loops);
    }
    open_lanes(loops, !across_lanes, across_lanes ? "1" : NULL);
    if (!across_lanes) name_point(loops);
    /* In place, a point that the last block repeats has folded values that were already updated. */
    if (!across_lanes && kernel->in_place && loops->overlaps)
        line(loops, "if (lane < block - start) continue;");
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
