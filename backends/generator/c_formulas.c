/* Formulas in C. Without a batch, a formula is straight-line code on scalars. With one, the terms
 * that vary along it are the compiler's vectors, named vn, and each lane is one point. They are
 * written out, since a compiler takes many times as long to vectorise so long a loop by itself. */
#include "backends/generator/c_steps.h"
#include "backends/generator/formulas.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TERMS_IN_A_BLOCK = 256 };

struct writer {
    FILE *out;
    const struct kernel *kernel;
    int lanes;
    ivyc_dtype mask; /* a vector of bools has lanes of this type, which are 0 or -1 */
    unsigned *varies;
    struct store_lists stores;
};

static bool is_loop(const struct writer *w) { return w->kernel->kind == KERNEL_LOOP; }

static const char *lane_type(const struct writer *w, ivyc_dtype dtype) {
    return memory_type(dtype == IVYC_BOOL ? w->mask : dtype);
}

/* The integer type of a type's width. */
static const char *bits_type(const struct writer *w, ivyc_dtype dtype) {
    return lane_type(w, dtype == IVYC_FLOAT32   ? IVYC_INT32
                        : dtype == IVYC_FLOAT64 ? IVYC_INT64
                                                : dtype);
}

/* A term as a vector. Subtracting zeros spreads a scalar over the lanes, and keeps a zero's sign.
 */
static void write_vector(const struct writer *w, int number) {
    ivyc_dtype dtype = w->kernel->terms[number].dtype;
    if (w->varies[number])
        fprintf(w->out, "v%d", number);
    else if (dtype == IVYC_BOOL)
        fprintf(w->out, "((v%s){0} - (%s)t%d)", lane_type(w, dtype), lane_type(w, dtype), number);
    else
        fprintf(w->out, "(t%d - (v%s){0})", number, lane_type(w, dtype));
}

/* Writes the text with each of A, B and C replaced by that operand as a vector, T by the result's
 * vector type and I by the integer vector of the same width. */
static void write_pattern(const struct writer *w, const struct kernel_term *term,
                          const char *text) {
    for (; *text; text++) {
        if (*text >= 'A' && *text <= 'C')
            write_vector(w, term->operands[*text - 'A']);
        else if (*text == 'T' || *text == 'I')
            fprintf(w->out, "v%s", (*text == 'T' ? lane_type : bits_type)(w, term->dtype));
        else
            fputc(*text, w->out);
    }
}

/* The common operations, in the operators that vectors have. NULL for the others. */
static const char *pattern_of(const struct writer *w, const struct kernel_term *term) {
    static const char *const patterns[IVYC_OP_COUNT] = {
        [IVYC_OP_ADD] = "A + B",
        [IVYC_OP_SUB] = "A - B",
        [IVYC_OP_MUL] = "A * B",
        [IVYC_OP_DIV] = "A / B",
        [IVYC_OP_NEG] = "-A",
        [IVYC_OP_ABS] = "(T)((I)A & ~(I)-(T){0})",
        [IVYC_OP_EQUAL] = "__builtin_convertvector(A == B, T)",
        [IVYC_OP_LESS] = "__builtin_convertvector(A < B, T)",
        [IVYC_OP_LESS_EQUAL] = "__builtin_convertvector(A <= B, T)",
        [IVYC_OP_GREATER] = "__builtin_convertvector(A > B, T)",
        [IVYC_OP_GREATER_EQUAL] = "__builtin_convertvector(A >= B, T)",
        [IVYC_OP_ISNAN] = "__builtin_convertvector(A != A, T)",
        [IVYC_OP_WHERE] = "(T)((I)C ^ (((I)B ^ (I)C) & __builtin_convertvector(A, I)))",
        [IVYC_OP_LOGICAL_AND] = "A & B",
        [IVYC_OP_LOGICAL_OR] = "A | B",
        [IVYC_OP_LOGICAL_NOT] = "~A"};
    ivyc_dtype dtype = w->kernel->terms[term->operands[term->num_operands - 1]].dtype;
    if (term->kind == TERM_CAST)
        return is_float(dtype) && is_float(term->dtype) ? "__builtin_convertvector(A, T)" : NULL;
    bool takes_any = term->op == IVYC_OP_WHERE || term->op == IVYC_OP_LOGICAL_AND ||
                     term->op == IVYC_OP_LOGICAL_OR || term->op == IVYC_OP_LOGICAL_NOT;
    return takes_any || is_float(dtype) ? patterns[term->op] : NULL;
}

/* Any other operation is a short loop over its scalar form, which the compiler vectorises. */
static void write_by_lanes(const struct writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    fprintf(w->out, "    LANES(%s) r%d;\n    {\n", lane_type(w, term->dtype), number);
    for (int in_loop = 0; in_loop < 2; in_loop++) {
        if (in_loop)
            fprintf(w->out, "#pragma omp simd\n        for (int lane = 0; lane < %d; lane++) {\n",
                    w->lanes);
        for (int i = 0; i < term->num_operands; i++) {
            int k = term->operands[i];
            if (!w->varies[k] || (i > 0 && k == term->operands[0]) ||
                (i > 1 && k == term->operands[1]))
                continue;
            if (in_loop)
                fprintf(w->out, "            const %s t%d = a%d.lanes[lane];\n",
                        value_type(w->kernel->terms[k].dtype), k, k);
            else
                fprintf(w->out, "        const LANES(%s) a%d = {v%d};\n",
                        lane_type(w, w->kernel->terms[k].dtype), k, k);
        }
    }
    fputs("            ", w->out);
    write_term(w->out, w->kernel, number);
    fprintf(w->out, "            r%d.lanes[lane] = %st%d;\n        }\n    }\n", number,
            term->dtype == IVYC_BOOL ? "-" : "", number);
    fprintf(w->out, "    const v%s v%d = r%d.all;\n", lane_type(w, term->dtype), number, number);
}

/* Buffer n is bn, which points at the block's first point. */
static void write_place(const struct writer *w, const struct access *access, int lane,
                        bool is_load) {
    if (is_loop(w) && is_load && access->strides[0] > 1 && !is_carried(w->kernel, access->buffer))
        fprintf(w->out, "b%d[%" PRId64 " + %d * point%d]", access->buffer, access->offset, lane,
                access->buffer);
    else
        fprintf(w->out, "b%d[%" PRId64 "]", access->buffer,
                access->offset + lane * access->strides[0]);
}

static bool is_vector(const struct writer *w, const struct access *access) {
    return w->lanes > 1 && access->strides[0] != 0;
}

static void write_load(const struct writer *w, const struct access *access, ivyc_dtype dtype) {
    if (!is_vector(w, access)) {
        write_place(w, access, 0, true);
        return;
    }
    fprintf(w->out, "(v%s){", lane_type(w, dtype));
    for (int lane = 0; lane < w->lanes; lane++) {
        fprintf(w->out, "%s%s", lane ? ", " : "", dtype == IVYC_BOOL ? "-" : "");
        write_place(w, access, lane, true);
    }
    fputs("}", w->out);
}

/* Stores the variable that has this letter and number. */
static void write_store(const struct writer *w, const struct kernel_store *store, char letter,
                        int number, bool has_lanes) {
    fputs("   ", w->out);
    for (int lane = 0; lane < (is_vector(w, &store->access) ? w->lanes : 1); lane++) {
        fputs(" ", w->out);
        write_place(w, &store->access, lane, false);
        fprintf(w->out, " = %c%d", letter, number);
        if (has_lanes) fprintf(w->out, store->dtype == IVYC_BOOL ? "[%d] & 1" : "[%d]", lane);
        fputs(";", w->out);
    }
    fputs("\n", w->out);
}

static void declare(const struct writer *w, ivyc_dtype dtype, bool has_lanes, char letter,
                    int number) {
    fprintf(w->out, "    %s%s%s %c%d = ", letter == 's' ? "" : "const ", has_lanes ? "v" : "",
            has_lanes ? lane_type(w, dtype) : value_type(dtype), letter, number);
}

static void write_one_term(const struct writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    if (term->kind == TERM_LOAD) {
        declare(w, term->dtype, w->varies[number], w->varies[number] ? 'v' : 't', number);
        if (is_carried(w->kernel, term->access.buffer))
            fprintf(w->out, "s%d", state_of(w->kernel, &term->access));
        else
            write_load(w, &term->access, term->dtype);
        fputs(";\n", w->out);
    } else if (!w->varies[number]) {
        fputs("    ", w->out);
        write_term(w->out, w->kernel, number);
    } else if (pattern_of(w, term)) {
        declare(w, term->dtype, true, 'v', number);
        write_pattern(w, term, pattern_of(w, term));
        fputs(";\n", w->out);
    } else {
        write_by_lanes(w, number);
    }
}

static void write_checks(const struct writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int lane = 0; lane < w->lanes; lane++) {
        for (int i = 0; i < kernel->num_checks; i++) {
            int check = kernel->checks[i].term;
            if (w->varies[check])
                fprintf(w->out, "    if (v%d[%d])", check, lane);
            else
                fprintf(w->out, "    if (t%d)", check);
            fprintf(w->out, " { control->fault = (start + %d) * %d + %d; return; }\n", lane,
                    kernel->num_checks, i);
        }
    }
}

static void write_step(const struct writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        write_one_term(w, number);
        /* gcc takes time in the square of a block's length. This ends one, and makes no code. */
        if (number % TERMS_IN_A_BLOCK == TERMS_IN_A_BLOCK - 1)
            fprintf(w->out, "    __asm__ goto(\"\" : : : : part%d); part%d:;\n", number, number);
        for (int i = w->stores.first[number]; i >= 0; i = w->stores.next[i])
            if (!is_carried(w->kernel, kernel->stores[i].access.buffer))
                write_store(w, &kernel->stores[i], w->varies[number] ? 'v' : 't', number,
                            w->varies[number]);
    }
    write_checks(w);
}

/* Calls `write` for each store of a carried value. */
static void for_each_state(const struct writer *w,
                           void (*write)(const struct writer *, const struct kernel_store *, int)) {
    for (int i = 0; i < w->kernel->num_stores; i++)
        if (is_carried(w->kernel, w->kernel->stores[i].access.buffer))
            write(w, &w->kernel->stores[i], i);
}

static void start_state(const struct writer *w, const struct kernel_store *store, int number) {
    struct access first = store->access;
    first.buffer -= w->kernel->num_inputs;
    declare(w, store->dtype, is_vector(w, &first), 's', number);
    write_load(w, &first, store->dtype);
    fputs(";\n", w->out);
}

static void advance_state(const struct writer *w, const struct kernel_store *store, int number) {
    fprintf(w->out, "    s%d = ", number);
    if (is_vector(w, &store->access))
        write_vector(w, store->term);
    else
        fprintf(w->out, "t%d", store->term);
    fputs(";\n", w->out);
}

static void finish_state(const struct writer *w, const struct kernel_store *store, int number) {
    write_store(w, store, 's', number, is_vector(w, &store->access));
}

static void declare_buffers(const struct writer *w) {
    for (int b = 0; b < w->kernel->num_buffers; b++) {
        ivyc_dtype dtype;
        const struct access *access = access_to(w->kernel, b, &dtype);
        if (!access) continue;
        bool steps = is_loop(w) && !is_carried(w->kernel, b);
        if (steps) fprintf(w->out, "    const i64 step%d = control->strides[%d].step;\n", b, b);
        if (steps && b < w->kernel->num_inputs && access->strides[0] > 1)
            fprintf(w->out, "    const i64 point%d = control->strides[%d].point;\n", b, b);
        else
            fprintf(w->out, "    const i64 point%d = %" PRId64 ";\n", b, access->strides[0]);
        fprintf(w->out, "    %s *__restrict b%d = (%s *)buffers[%d] + start * point%d;\n",
                memory_type(dtype), b, memory_type(dtype), b, b);
    }
}

static void write_loop(const struct writer *w) {
    const struct kernel *kernel = w->kernel;
    for_each_state(w, start_state);
    fputs("    for (i64 step = 0, steps = control->steps, stops = control->stops; step < steps; "
          "step++) {\n",
          w->out);
    write_step(w);
    for_each_state(w, advance_state);
    for (int b = 0; b < kernel->num_buffers; b++) {
        ivyc_dtype dtype;
        if (!is_carried(w->kernel, b) && access_to(kernel, b, &dtype))
            fprintf(w->out, "    b%d += step%d;\n", b, b);
    }
    if (may_stop(kernel))
        fputs("    if (stops && !s0) control->steps = steps = step + 1;\n", w->out);
    fputs("    }\n", w->out);
    for_each_state(w, finish_state);
}

static void choose_vectors(struct writer *w, int vector_bytes) {
    const struct kernel *kernel = w->kernel;
    find_variation(kernel, w->varies);
    w->mask = IVYC_INT32;
    for (int number = 0; number < kernel->num_terms; number++)
        if (w->varies[number] && dtype_bytes(kernel->terms[number].dtype) == 8)
            w->mask = IVYC_INT64;
    w->lanes = 1;
    while (2 * w->lanes * dtype_bytes(w->mask) <= vector_bytes &&
           w->lanes <= kernel->least_rows / 2)
        w->lanes *= 2;
    for (int number = 0; number < kernel->num_terms && w->lanes == 1; number++)
        w->varies[number] = 0;
    static const ivyc_dtype dtypes[] = {IVYC_UINT8, IVYC_INT32, IVYC_INT64, IVYC_FLOAT32,
                                        IVYC_FLOAT64};
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes && w->lanes > 1; i++)
        fprintf(w->out, "    typedef %s v%s __attribute__((vector_size(%d)));\n",
                memory_type(dtypes[i]), memory_type(dtypes[i]), w->lanes * dtype_bytes(dtypes[i]));
}

bool write_c_formula(FILE *out, const struct kernel *kernel, const struct c_target *target) {
    size_t terms = (size_t)kernel->num_terms;
    int *memory = malloc((2 * terms + (size_t)kernel->num_stores + 1) * sizeof(int));
    if (!memory) return false;
    struct writer w = {.out = out,
                       .kernel = kernel,
                       .varies = (unsigned *)memory,
                       .stores = list_stores(kernel, memory + terms)};
    choose_vectors(&w, target->vector_bytes);
    fprintf(out, "    struct control *const control = (struct control *)buffers[%d];\n",
            kernel->num_buffers);
    /* The last block moves back to end with the batch, as in a nest. */
    if (kernel->shape[0] == 1)
        fputs("    {\n    const i64 start = 0;\n", out);
    else
        fprintf(out,
                "    for (i64 block = first; block < end; block += %d) {\n"
                "    const i64 start = block < end - %d ? block : end - %d;\n",
                w.lanes, w.lanes, w.lanes);
    declare_buffers(&w);
    (is_loop(&w) ? write_loop : write_step)(&w);
    fputs("    }\n", out);
    free(memory);
    return true;
}
