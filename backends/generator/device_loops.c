/* A kernel for a GPU. Without a fold, a thread computes one point. With one, threads take their
 * shares as backends/device/kernels/common.h says, fold their own points, and then fold together.
 */
#include "backends/generator/generator.h"

#include <inttypes.h>
#include <stdlib.h>

struct device_writer {
    FILE *out;
    const struct kernel *kernel;
    const struct device_target *target;
};

#define EACH_FOLD(writer, i, store)                                                                \
    for (int i = 0; i < (writer)->kernel->num_stores; i++)                                         \
        for (const struct kernel_store *store = &(writer)->kernel->stores[i];                      \
             store && store->fold != NO_FOLD; store = NULL)

static ivyc_dtype accumulator(const struct device_writer *w, const struct kernel_store *store) {
    return fold_dtype(store, w->target->has_float64);
}

/* A sum with no wider type to work in carries what each addition loses. */
static bool is_compensated(const struct device_writer *w, const struct kernel_store *store) {
    return store->fold == IVYC_OP_ADD && computes_in_float(store->dtype) && !store->rough &&
           accumulator(w, store) == store->dtype;
}

static bool fits_32_bits(const struct kernel *kernel, const struct access *access) {
    int64_t reach = llabs(access->offset);
    for (int loop = 0; loop < kernel->rank; loop++)
        reach += llabs(access->strides[loop]) * (kernel->shape[loop] - 1);
    return reach <= INT32_MAX;
}

/* Index arithmetic is much of a kernel's work, and is far cheaper in 32 bits. */
static bool has_narrow_indices(const struct kernel *kernel) {
    int64_t points = 1;
    for (int loop = 0; loop < kernel->rank; loop++) points *= kernel->shape[loop];
    bool narrow = points <= INT32_MAX;
    for (int i = 0; i < kernel->num_terms; i++)
        if (kernel->terms[i].kind == TERM_LOAD || kernel->terms[i].kind == TERM_INDEX)
            narrow &= fits_32_bits(kernel, &kernel->terms[i].access);
    for (int i = 0; i < kernel->num_stores; i++)
        narrow &= fits_32_bits(kernel, &kernel->stores[i].access);
    return narrow;
}

/* Declares the indices of the kept or the reduced loops, at the point with this number. */
static void write_indices(const struct device_writer *w, bool reduced, const char *point) {
    const struct kernel *kernel = w->kernel;
    if (w->target->any_layout) {
        const char *at = reduced ? "at" : "kept";
        fprintf(w->out, "i64 %s[LAYOUT_OPERANDS];\n", at);
        fprintf(w->out,
                reduced ? "locate_reduced(&p, kept, %s, at);\n" : "locate_kept(&p, %s, kept);\n",
                point);
        for (int i = 0; i < kernel->rank; i++)
            fprintf(w->out, "const i64 i%d = %s[%d];\n", i, at, i);
        return;
    }
    int bits = has_narrow_indices(kernel) ? 32 : 64;
    int64_t inner = 1;
    for (int loop = kernel->rank - 1; loop >= 0; loop--) {
        if ((kernel->reduced >> loop & 1) != reduced) continue;
        fprintf(w->out, "const %s i%d = (u%d)%s / %" PRId64 "u %% %" PRId64 "u;\n",
                bits == 32 ? "int" : "i64", loop, bits, point, inner, kernel->shape[loop]);
        inner *= kernel->shape[loop];
    }
}

static void write_store(const struct device_writer *w, const struct kernel_store *store) {
    fprintf(w->out, "b%d[", store->access.buffer);
    write_index(w->out, w->kernel, &store->access);
    fprintf(w->out, "] = (%s)", memory_type(store->dtype));
}

static void write_point(const struct device_writer *w) {
    for (int i = 0; i < w->kernel->num_terms; i++) write_term(w->out, w->kernel, i);
    for (int i = 0; i < w->kernel->num_stores; i++) {
        const struct kernel_store *store = &w->kernel->stores[i];
        if (store->fold != NO_FOLD) continue;
        write_store(w, store);
        fprintf(w->out, "t%d;\n", store->term);
    }
}

/* Folds each next<store> into its thread's total. */
static void write_accumulation(const struct device_writer *w) {
    EACH_FOLD(w, i, store) {
        if (is_compensated(w, store)) {
            fprintf(w->out, "ADD_EXACTLY(%s, fold%d, lost%d, next%d);\n", value_type(store->dtype),
                    i, i, i);
            continue;
        }
        fprintf(w->out, "fold%d = ", i);
        write_operation_name(w->out, store->fold, accumulator(w, store));
        fprintf(w->out, "(fold%d, next%d);\n", i, i);
    }
}

static void write_own_folds(const struct device_writer *w) {
    static const char loop[] = "for (i64 r = share.first; r < share.end; r += share.step) {\n";
    fprintf(w->out, "if (!p.fold.finishing) %s", loop);
    write_indices(w, true, "r");
    write_point(w);
    EACH_FOLD(w, i, store) {
        fprintf(w->out, "const %s next%d = t%d;\n", value_type(accumulator(w, store)), i,
                store->term);
    }
    write_accumulation(w);
    fprintf(w->out, "}\nif (p.fold.finishing) %s", loop);
    EACH_FOLD(w, i, store) {
        fprintf(w->out, "const %s next%d = parts%d[r * p.fold.kept + share.kept];\n",
                value_type(accumulator(w, store)), i, i);
    }
    write_accumulation(w);
    fputs("}\n", w->out);
}

static void write_shared_folds(const struct device_writer *w) {
    EACH_FOLD(w, i, store) {
        fprintf(w->out,
                is_compensated(w, store) ? "group%d[LANE] = WITH_LOST(fold%d, lost%d);\n"
                                         : "group%d[LANE] = fold%d;\n",
                i, i, i);
    }
    fputs("for (int width = (int)p.fold.lanes / 2; width > 0; width /= 2) {\nBARRIER();\n", w->out);
    EACH_FOLD(w, i, store) {
        fprintf(w->out, "if (share.lane < width) group%d[LANE] = ", i);
        write_operation_name(w->out, store->fold, accumulator(w, store));
        fprintf(w->out, "(group%d[LANE], group%d[LANE + width * share.spacing]);\n", i, i);
    }
    fputs("}\nif (share.writes) {\n", w->out);
    EACH_FOLD(w, i, store) {
        fprintf(w->out,
                "if (p.fold.splits > 1) parts%d[share.split * p.fold.kept + share.kept] = "
                "group%d[LANE];\nelse ",
                i, i);
        write_store(w, store);
        fprintf(w->out, "group%d[LANE];\n", i);
    }
    fputs("}\n", w->out);
}

static void write_folding(const struct device_writer *w) {
    EACH_FOLD(w, i, store) {
        const char *type = memory_type(accumulator(w, store));
        fprintf(w->out, "SHARED %s group%d[GROUP];\n", type, i);
        fprintf(w->out, "GLOBAL %s *parts%d = (GLOBAL %s *)(parts + %d * p.fold.part_room);\n",
                type, i, type, i);
        fprintf(w->out, "%s fold%d = %s, lost%d = 0;\n", type, i, fold_identity(store), i);
    }
    fputs("const struct fold_share share = share_of_fold(&p.fold);\n", w->out);
    write_indices(w, false, "share.kept");
    write_own_folds(w);
    write_shared_folds(w);
}

bool write_device_body(FILE *out, const struct kernel *kernel, const void *target) {
    const struct device_writer w = {out, kernel, target};
    bool folds = kernel_folds(kernel);
    fputs("(", out);
    for (int i = 0; i < kernel->num_buffers; i++) fprintf(out, "GLOBAL u8 *m%d, ", i);
    if (folds) fputs("GLOBAL i64 *parts, ", out);
    if (w.target->any_layout)
        fputs("PARAMETERS(struct any_layout)) {\n", out);
    else
        fprintf(out, "PARAMETERS(struct starts%d)) {\n", kernel->num_buffers);
    for (int i = 0; i < kernel->num_buffers; i++) {
        const char *type = memory_type(buffer_dtype(kernel, i));
        fprintf(out, "GLOBAL %s *b%d = (GLOBAL %s *)(m%d", type, i, type, i);
        fprintf(out, w.target->any_layout ? ");\n" : " + p.starts[%d]);\n", i);
    }
    if (folds) {
        write_folding(&w);
    } else {
        fputs("if (THREAD >= p.fold.kept) return;\n", out);
        write_indices(&w, false, "THREAD");
        write_point(&w);
    }
    fputs("}\n", out);
    return true;
}
