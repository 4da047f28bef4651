#include "backends/cpu/halves.h"
#include "backends/generator/generator.h"

#include <inttypes.h>
#include <string.h>

/* How each type, and its extremes, are spelled in a kernel. A type that is only stored is held as
 * an unsigned integer of its size. */
static const struct {
    const char *value, *wrapping, *least, *most;
} types[DTYPE_LIMIT] = {
    [IVYC_BOOL] = {"bool", "u32", "0", "1"},
    [IVYC_UINT8] = {"u8", "u32", "0", "255"},
    [IVYC_INT32] = {"i32", "u32", "(-2147483647 - 1)", "2147483647"},
    [IVYC_INT64] = {"i64", "u64", "(-9223372036854775807 - 1)", "9223372036854775807"},
    [IVYC_FLOAT32] = {"float", "u32", "-INFINITY", "INFINITY"},
    [IVYC_FLOAT64] = {"double", "u64", "-INFINITY", "INFINITY"},
    [IVYC_INT8] = {"signed char", "u32", "-128", "127"},
    [IVYC_INT16] = {"short", "u32", "-32768", "32767"},
    [IVYC_UINT16] = {"u16", "u32", "0", "65535"},
    [IVYC_UINT32] = {"u32", "u32", "0", "4294967295u"},
    [IVYC_UINT64] = {"u64", "u64", "0", "18446744073709551615u"},
};

const char *value_type(ivyc_dtype dtype) {
    static const char *const by_size[] = {[1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64"};
    return computes(dtype) ? types[dtype].value : by_size[dtype_bytes(dtype)];
}

const char *memory_type(ivyc_dtype dtype) { return dtype == IVYC_BOOL ? "u8" : value_type(dtype); }

static const struct {
    const char *name, *typing, *real, *whole;
    int operands;
} operations[] = {
#define IVYC_OPERATION(code, NAME, name, operands, typing, real, whole)                            \
    [code] = {#name, #typing, #real, #whole, operands},
#include <ivyc/operations.h>
};

static const char *body_of(ivyc_operation op, ivyc_dtype dtype) {
    return computes_in_float(dtype) ? operations[op].real : operations[op].whole;
}

/* The type that decides which form of its operation a term uses. */
static ivyc_dtype operand_dtype(const struct kernel *kernel, const struct kernel_term *term) {
    return kernel->terms[term->operands[term->num_operands - 1]].dtype;
}

ivyc_dtype fold_dtype(const struct kernel_store *store, bool has_float64) {
    bool accumulates = store->fold == IVYC_OP_ADD || store->fold == IVYC_OP_MUL;
    /* gcc has no vector minimum or maximum of bools. A sum of bools must stay a logical or. */
    if (store->dtype == IVYC_BOOL && !accumulates) return IVYC_UINT8;
    return has_float64 && accumulates && is_float(store->dtype)
               ? dtype_facts[store->dtype].accumulator
               : store->dtype;
}

const char *fold_identity(const struct kernel_store *store) {
    if (store->fold == IVYC_OP_ADD || store->fold == IVYC_OP_MUL)
        return store->fold == IVYC_OP_ADD ? "0" : "1";
    return store->fold == IVYC_OP_MINIMUM ? types[store->dtype].most : types[store->dtype].least;
}

/* For each operation, the types that it is used on, as bits. */
static void find_used(const struct kernel *kernels, int count, bool has_float64,
                      unsigned used[IVYC_OP_COUNT]) {
    memset(used, 0, IVYC_OP_COUNT * sizeof *used);
    for (const struct kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        for (const struct kernel_term *term = kernel->terms;
             term < kernel->terms + kernel->num_terms; term++)
            if (term->kind == TERM_OPERATION) used[term->op] |= 1U << operand_dtype(kernel, term);
        for (const struct kernel_store *store = kernel->stores;
             store < kernel->stores + kernel->num_stores; store++)
            if (store->fold != NO_FOLD) used[store->fold] |= 1U << fold_dtype(store, has_float64);
    }
}

bool kernels_mention(const struct kernel *kernels, int count, const char *name) {
    unsigned used[IVYC_OP_COUNT];
    find_used(kernels, count, true, used);
    size_t length = strlen(name);
    for (int op = 0; op < IVYC_OP_COUNT; op++) {
        if (!(used[op] & (1U << IVYC_FLOAT32 | 1U << IVYC_FLOAT64))) continue;
        for (const char *at = operations[op].real; (at = strstr(at, name)); at++)
            if (at[length] == '(' && (at[-1] < 'a' || at[-1] > 'z')) return true;
    }
    return false;
}

void write_operation_name(FILE *out, ivyc_operation op, ivyc_dtype dtype) {
    fprintf(out, "%s_of_%s", operations[op].name, types[dtype].value);
}

void write_operation(FILE *out, ivyc_operation op, ivyc_dtype dtype) {
    const char *type = types[dtype].value, *body = body_of(op, dtype);
    fprintf(out, "INLINE %s ", strcmp(operations[op].typing, "TEST") == 0 ? "bool" : type);
    write_operation_name(out, op, dtype);
    for (int i = 0; i < operations[op].operands; i++)
        fprintf(out, "%s%s %c", i ? ", " : "(", i == 0 && op == IVYC_OP_WHERE ? "bool" : type,
                'a' + i);
    /* The body stands in parentheses. */
    fprintf(out, ") {\n    typedef %s T;\n    typedef %s U;\n    %.*s\n}\n", type,
            types[dtype].wrapping, (int)strlen(body) - 2, body + 1);
}

void write_bit_casts(FILE *out, bool has_float64) {
    static const char *const casts[][3] = {{"float", "float_from", "u32"},
                                           {"double", "double_from", "u64"},
                                           {"u64", "bits_from", "double"}};
    for (size_t i = 0; i < (has_float64 ? sizeof casts / sizeof *casts : 1); i++)
        fprintf(out, "INLINE %s %s(%s x) { union { %s in; %s out; } u = {x}; return u.out; }\n",
                casts[i][0], casts[i][1], casts[i][2], casts[i][2], casts[i][0]);
}

static bool has_halves(const struct kernel *kernels, int count) {
    for (const struct kernel *kernel = kernels; kernel < kernels + count; kernel++)
        for (int i = 0; i < kernel->num_terms; i++)
            if (is_half(kernel->terms[i].dtype)) return true;
    return false;
}

#define TEXT(...) #__VA_ARGS__ "\n"

const char half_casts[] = HALF_CASTS(TEXT);

void write_half_casts(FILE *out, const struct kernel *kernels, int count, bool from_any_type) {
    if (!has_halves(kernels, count)) return;
    fputs(half_casts, out);
    if (from_any_type) fputs(ODD_ROUNDING(TEXT), out);
}

void write_operations(FILE *out, const struct kernel *kernels, int count, bool has_float64) {
    unsigned used[IVYC_OP_COUNT];
    find_used(kernels, count, has_float64, used);
    for (int op = 0; op < IVYC_OP_COUNT; op++)
        for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++)
            if (used[op] >> dtype & 1) write_operation(out, op, dtype);
}

void write_index(FILE *out, const struct kernel *kernel, const struct access *access) {
    fprintf(out, "%" PRId64, access->offset);
    for (int loop = 0; loop < kernel->rank; loop++) {
        if (access->strides[loop] != 0) fprintf(out, " + i%d", loop);
        if (access->strides[loop] != 0 && access->strides[loop] != 1)
            fprintf(out, " * %" PRId64, access->strides[loop]);
    }
}

/* Values between -1 and 1 get a literal 0, as NaN does. Without traps, gcc 12 turns a cast to an
 * integer and back into trunc, which would give -0 for them. */
static void write_cast_to_integer(FILE *out, const char *x, ivyc_dtype from, ivyc_dtype to) {
    const char *real = types[from].value, *least = types[to].least, *most = types[to].most;
    fprintf(out, "!((%s <= -1) | (%s >= 1)) ? 0 : ", x, x);
    fprintf(out, "%s <= (%s)%s ? %s : ", x, real, least, least);
    fprintf(out, "%s >= (%s)%s ? %s : ", x, real, most, most);
    fprintf(out, "(%s)%s", types[to].value, x);
}

static void write_cast(FILE *out, int operand, ivyc_dtype from, ivyc_dtype to) {
    char x[48];
    if (computes(from))
        (void)snprintf(x, sizeof x, "t%d", operand);
    else
        (void)snprintf(x, sizeof x, is_half(from) ? "from_%s(t%d)" : "(%s)t%d",
                       is_half(from) ? dtype_facts[from].name : types[from].value, operand);
    if (is_half(from)) from = IVYC_FLOAT32;

    bool fits_float32 = from == IVYC_FLOAT32 || dtype_bytes(from) <= 2;
    if (is_half(to))
        fprintf(out, "to_%s(%s(%s))", dtype_facts[to].name, fits_float32 ? "" : "rounded_to_odd",
                x);
    else if (to == IVYC_BOOL)
        fprintf(out, "%s != 0", x);
    else if (from == IVYC_BOOL)
        fprintf(out, "%s ? (%s)1 : (%s)0", x, types[to].value, types[to].value);
    else if (is_float(from) && !is_float(to))
        write_cast_to_integer(out, x, from, to);
    else
        fprintf(out, "(%s)%s", types[to].value, x);
}

void write_term(FILE *out, const struct kernel *kernel, int number) {
    const struct kernel_term *term = &kernel->terms[number];
    const char *type = value_type(term->dtype);
    fprintf(out, "const %s t%d = ", type, number);
    switch (term->kind) {
    case TERM_LOAD:
        fprintf(out, "b%d[", term->access.buffer);
        write_index(out, kernel, &term->access);
        fputs("]", out);
        break;
    case TERM_INDEX: write_index(out, kernel, &term->access); break;
    case TERM_DRAW: break; /* c_draws.c writes it */
    case TERM_LITERAL:
        fprintf(out,
                computes_in_float(term->dtype) ? "%s_from(0x%" PRIx64 "u)" : "(%s)0x%" PRIx64 "u",
                type, term->bits);
        break;
    case TERM_CAST:
        write_cast(out, term->operands[0], operand_dtype(kernel, term), term->dtype);
        break;
    case TERM_OPERATION:
        write_operation_name(out, term->op, operand_dtype(kernel, term));
        for (int i = 0; i < term->num_operands; i++)
            fprintf(out, "%st%d", i ? ", " : "(", term->operands[i]);
        fputs(")", out);
    }
    fputs(";\n", out);
}

ivyc_dtype buffer_dtype(const struct kernel *kernel, int buffer) {
    ivyc_dtype dtype = IVYC_BOOL;
    for (int i = 0; i < kernel->num_terms; i++)
        if (kernel->terms[i].kind == TERM_LOAD && kernel->terms[i].access.buffer == buffer)
            dtype = kernel->terms[i].dtype;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].access.buffer == buffer) dtype = kernel->stores[i].dtype;
    return dtype;
}

void find_variation(const struct kernel *kernel, unsigned *varies) {
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        varies[number] = 0;
        for (int i = 0; i < term->num_operands; i++) varies[number] |= varies[term->operands[i]];
        for (int loop = 0; loop < kernel->rank && has_access(term); loop++)
            if (term->access.strides[loop] != 0) varies[number] |= 1U << loop;
    }
}
