/* A nest for a GPU. Without a fold, a thread computes one pack of points. With one, threads take
 * their shares as backends/device/kernels/common.h says, fold their own packs, and then fold
 * together. */
#include "backends/generator/generator.h"

#include <inttypes.h>
#include <stdlib.h>

struct device_writer {
    FILE *out;
    const struct kernel *kernel;
    const struct device_target *target;
    int pack_loop, width;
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

/* Packs lie along the last reduced loop or, if there is none, along the last loop. */
static int find_pack_loop(const struct kernel *kernel) {
    return kernel->reduced ? 31 - __builtin_clz(kernel->reduced) : kernel->rank - 1;
}

/* A long kernel has enough loads in flight as it is, and wide packs would use up its registers. */
static int choose_width(const struct kernel *kernel) {
    enum { MOST_PACKED_BYTES = 128, MOST_UNROLLED_TERMS = 256 };
    if (kernel_folds(kernel) && !kernel->reduced) return 1;
    int loop = find_pack_loop(kernel), largest = 1, bytes = 0;
    for (int i = -kernel->num_stores; i < kernel->num_terms; i++) {
        const struct access *access = i < 0 ? &kernel->stores[~i].access : &kernel->terms[i].access;
        if (access->strides[loop] == 0 || (i >= 0 && kernel->terms[i].kind != TERM_LOAD)) continue;
        int size = dtype_bytes(i < 0 ? kernel->stores[~i].dtype : kernel->terms[i].dtype);
        if (size > largest) largest = size;
        bytes += size;
    }
    int width = pack_width(largest);
    while (width > 1 && (width / 2 >= kernel->shape[loop] || width * bytes > MOST_PACKED_BYTES ||
                         width * kernel->num_terms > MOST_UNROLLED_TERMS))
        width /= 2;
    return width;
}

static int64_t length_in_packs(const struct kernel *kernel, int loop, int width) {
    return loop == find_pack_loop(kernel) ? (kernel->shape[loop] + width - 1) / width
                                          : kernel->shape[loop];
}

void count_device_points(const struct kernel *kernel, int64_t *kept, int64_t *reduced) {
    *kept = *reduced = 1;
    int width = kernel->kind == KERNEL_NEST ? choose_width(kernel) : 1;
    for (int loop = 0; loop < kernel->rank; loop++)
        *(kernel->reduced >> loop & 1 ? reduced : kept) *= length_in_packs(kernel, loop, width);
}

/* Declares the indices of the kept or the reduced loops, at the start of the pack with this number.
 */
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
    for (int loop = KERNEL_RANK - 1; loop >= 0; loop--) {
        if (loop >= kernel->rank || (kernel->reduced >> loop & 1) != reduced) continue;
        int64_t length = length_in_packs(kernel, loop, w->width);
        fprintf(w->out, "const %s i%d = (u%d)%s / %" PRId64 "u %% %" PRId64 "u * %d;\n",
                bits == 32 ? "int" : "i64", loop, bits, point, inner, length,
                loop == w->pack_loop ? w->width : 1);
        inner *= length;
    }
}

static void write_store(const struct device_writer *w, const struct kernel_store *store) {
    fprintf(w->out, "b%d[", store->access.buffer);
    write_index(w->out, w->kernel, &store->access);
    fprintf(w->out, "] = (%s)", memory_type(store->dtype));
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

/* Whether the points of a pack differ in the element that they access. */
static bool is_packed(const struct device_writer *w, const struct access *access) {
    return w->width > 1 && (w->target->any_layout || access->strides[w->pack_loop] != 0);
}

/* The distance between those elements. */
static void write_step(const struct device_writer *w, const struct access *access) {
    if (w->target->any_layout)
        fprintf(w->out, "p.steps[%d]", access->buffer);
    else
        fprintf(w->out, "%" PRId64, access->strides[w->pack_loop]);
}

/* Term n is loaded into the pack xn, and store n is made from the pack yn. */
static void declare_pack(const struct device_writer *w, char letter, int n, ivyc_dtype dtype) {
    fprintf(w->out, "typedef PACK(%s, %d) pack_%c%d;\npack_%c%d %c%d;\n", memory_type(dtype),
            w->width, letter, n, letter, n, letter, n);
}

static void move_pack(const struct device_writer *w, char letter, int n,
                      const struct access *access) {
    fprintf(w->out, "%s_PACK(pack_%c%d, %c%d, b%d + (", letter == 'x' ? "LOAD" : "STORE", letter, n,
            letter, n, access->buffer);
    write_index(w->out, w->kernel, access);
    fputs("), ", w->out);
    write_step(w, access);
    fputs(", count);\n", w->out);
}

static void begin_pack(const struct device_writer *w, const char *point) {
    const struct kernel *kernel = w->kernel;
    int64_t length = kernel->shape[w->pack_loop];
    if (w->target->any_layout)
        fprintf(w->out, "const int count = count_items(&p, %s, %d);\n", point, w->width);
    else if (length % w->width == 0)
        fprintf(w->out, "const int count = %d;\n", w->width);
    else
        fprintf(w->out, "const int count = (int)lesser(%d, %" PRId64 " - i%d);\n", w->width, length,
                w->pack_loop);
    for (int i = 0; i < kernel->num_terms; i++) {
        const struct kernel_term *term = &kernel->terms[i];
        if (term->kind != TERM_LOAD || !is_packed(w, &term->access)) continue;
        declare_pack(w, 'x', i, term->dtype);
        move_pack(w, 'x', i, &term->access);
    }
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold == NO_FOLD) declare_pack(w, 'y', i, kernel->stores[i].dtype);
    fprintf(w->out, "FOR_EACH(item, %d) if (item < count) {\n", w->width);
}

static void write_item_term(const struct device_writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    if (!has_access(term) || !is_packed(w, &term->access)) {
        write_term(w->out, w->kernel, number);
    } else if (term->kind == TERM_LOAD) {
        fprintf(w->out, "const %s t%d = x%d.items[item];\n", value_type(term->dtype), number,
                number);
    } else {
        fprintf(w->out, "const %s t%d = ", value_type(term->dtype), number);
        write_index(w->out, w->kernel, &term->access);
        fputs(" + item * ", w->out);
        write_step(w, &term->access);
        fputs(";\n", w->out);
    }
}

/* Computes, stores and folds the points of the pack with this number. */
static void write_pack(const struct device_writer *w, const char *point) {
    const struct kernel *kernel = w->kernel;
    if (w->width > 1) begin_pack(w, point);
    for (int i = 0; i < kernel->num_terms; i++) write_item_term(w, i);
    for (int i = 0; i < kernel->num_stores; i++) {
        const struct kernel_store *store = &kernel->stores[i];
        if (store->fold != NO_FOLD)
            fprintf(w->out, "const %s next%d = ", value_type(accumulator(w, store)), i);
        else if (w->width > 1)
            fprintf(w->out, "y%d.items[item] = (%s)", i, memory_type(store->dtype));
        else
            write_store(w, store);
        fprintf(w->out, "t%d;\n", store->term);
    }
    write_accumulation(w);
    if (w->width == 1) return;
    fputs("}\n", w->out);
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].fold == NO_FOLD) move_pack(w, 'y', i, &kernel->stores[i].access);
}

static void write_own_folds(const struct device_writer *w) {
    static const char loop[] = "for (i64 r = share.first; r < share.end; r += share.step) {\n";
    fprintf(w->out, "if (!p.fold.finishing) %s", loop);
    write_indices(w, true, "r");
    write_pack(w, "r");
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
    if (kernel->kind != KERNEL_NEST) return write_device_formula(out, kernel);
    struct device_writer w = {out, kernel, target, find_pack_loop(kernel), 0};
    w.width = w.target->any_layout ? w.target->width : choose_width(kernel);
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
        write_pack(&w, "THREAD");
    }
    fputs("}\n", out);
    return true;
}
