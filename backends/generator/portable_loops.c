/* The loops of one kernel in portable C. They are plain loops of fixed lengths, with the reduced
 * ones innermost, and it is left to the compiler to vectorise them. */
#include "backends/generator/portable.h"

#include <inttypes.h>

struct writer {
    FILE *out;
    const struct kernel *kernel;
    int depth;
    unsigned open; /* the loops that have been opened, as bits */
    unsigned varies[KERNEL_TERMS];
    bool written[KERNEL_TERMS];
};

static FILE *indented(const struct writer *w) {
    fprintf(w->out, "%*s", 4 * w->depth, "");
    return w->out;
}

static const char *qualifier(const struct kernel *kernel, int buffer) {
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].access.buffer == buffer) return "";
    return "const ";
}

static void declare_buffers(const struct writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int buffer = 0; buffer < kernel->num_buffers; buffer++)
        fprintf(w->out, "%s%schar *RESTRICT p%d", buffer ? ", " : "(", qualifier(kernel, buffer),
                buffer);
    fputs(") {\n", w->out);
    for (int buffer = 0; buffer < kernel->num_buffers; buffer++) {
        ivyc_dtype dtype = buffer_dtype(kernel, buffer);
        fprintf(indented(w), "%s%s *b%d = (%s%s *)p%d;\n", qualifier(kernel, buffer),
                memory_type(dtype), buffer, qualifier(kernel, buffer), memory_type(dtype), buffer);
    }
}

/* Writes the terms that need no loop but those open. */
static void write_ready_terms(struct writer *w) {
    for (int number = 0; number < w->kernel->num_terms; number++) {
        if (w->written[number] || w->varies[number] & ~w->open) continue;
        w->written[number] = true;
        write_term(indented(w), w->kernel, number);
    }
}

static void open_loops(struct writer *w, bool reduced) {
    for (int axis = 0; axis < w->kernel->rank; axis++) {
        if ((w->kernel->reduced >> axis & 1) != reduced) continue;
        fprintf(indented(w), "for (i64 i%d = 0; i%d < %" PRId64 "; i%d++) {\n", axis, axis,
                w->kernel->shape[axis], axis);
        w->depth++;
        w->open |= 1U << axis;
        write_ready_terms(w);
    }
}

static void close_loops(struct writer *w, int depth) {
    while (w->depth > depth) {
        w->depth--;
        fputs("}\n", indented(w));
    }
}

/* A float64 sum has no wider type to work in, so it carries what each addition loses. */
static bool is_compensated(const struct kernel_store *store) {
    return store->fold == IVYC_OP_ADD && store->dtype == IVYC_FLOAT64 && !store->rough;
}

static void begin_assignment(const struct writer *w, const struct kernel_store *store) {
    fprintf(indented(w), "b%d[", store->access.buffer);
    write_index(w->out, w->kernel, &store->access);
    fputs("] = ", w->out);
}

static void start_fold(const struct writer *w, const struct kernel_store *store, int i) {
    fprintf(indented(w), "%s fold%d = %s;\n", value_type(fold_dtype(store, true)), i,
            fold_identity(store));
    if (is_compensated(store)) fprintf(indented(w), "double lost%d = 0;\n", i);
}

static void write_store(const struct writer *w, const struct kernel_store *store, int i) {
    int term = store->term;
    if (store->fold == NO_FOLD) {
        begin_assignment(w, store);
        fprintf(w->out, "t%d;\n", term);
    } else if (is_compensated(store)) {
        fprintf(indented(w), "const double sum%d = fold%d + t%d, taken%d = sum%d - fold%d;\n", i, i,
                term, i, i, i);
        fprintf(indented(w), "lost%d += (fold%d - (sum%d - taken%d)) + (t%d - taken%d);\n", i, i, i,
                i, term, i);
        fprintf(indented(w), "fold%d = sum%d;\n", i, i);
    } else {
        fprintf(indented(w), "fold%d = ", i);
        write_operation_name(w->out, store->fold, fold_dtype(store, true));
        fprintf(w->out, "(fold%d, t%d);\n", i, term);
    }
}

static void finish_fold(const struct writer *w, const struct kernel_store *store, int i) {
    begin_assignment(w, store);
    /* Once a sum is infinite, what it lost is NaN and means nothing. */
    if (is_compensated(store))
        fprintf(w->out, "fold%d + (lost%d == lost%d ? lost%d : 0);\n", i, i, i, i);
    else
        fprintf(w->out, "(%s)fold%d;\n", memory_type(store->dtype), i);
}

/* A formula's terms are in the order in which its stores, and then its checks, need them. */
static void write_formula(struct writer *w) {
    const struct kernel *kernel = w->kernel;
    fprintf(indented(w), "for (i64 i0 = 0; i0 < %" PRId64 "; i0++) {\n", kernel->shape[0]);
    w->depth++;
    for (int i = 0, written = 0; i < kernel->num_stores + kernel->num_checks; i++) {
        bool is_store = i < kernel->num_stores;
        int term = is_store ? kernel->stores[i].term : kernel->checks[i - kernel->num_stores].term;
        while (written <= term) write_term(indented(w), kernel, written++);
        if (is_store)
            write_store(w, &kernel->stores[i], i);
        else
            fprintf(indented(w), "if (t%d) return %d;\n", term, IVYC_ERROR_NUMERICAL);
    }
    close_loops(w, 1);
    if (kernel->num_checks > 0) fputs("return 0;\n", indented(w));
    close_loops(w, 0);
}

void write_portable_kernel(FILE *out, const struct kernel *kernel) {
    struct writer w = {.out = out, .kernel = kernel, .depth = 1};
    const struct kernel_store *stores = kernel->stores;
    declare_buffers(&w);
    if (kernel->kind == KERNEL_FORMULA) {
        write_formula(&w);
        return;
    }
    find_variation(kernel, w.varies);
    write_ready_terms(&w);
    open_loops(&w, false);
    int kept_depth = w.depth;
    for (int i = 0; i < kernel->num_stores; i++)
        if (stores[i].fold != NO_FOLD) start_fold(&w, &stores[i], i);
    open_loops(&w, true);
    for (int i = 0; i < kernel->num_stores; i++) write_store(&w, &stores[i], i);
    close_loops(&w, kept_depth);
    for (int i = 0; i < kernel->num_stores; i++)
        if (stores[i].fold != NO_FOLD) finish_fold(&w, &stores[i], i);
    close_loops(&w, 0);
}
