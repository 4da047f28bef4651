/* CasADi's calling convention. Every operand is a dense matrix of doubles, stored by columns. A
 * vector is one column, and any other tensor has its last axis for columns. A NULL input is zeros,
 * and a NULL output is not wanted. */
#include "core/export/interface.h"

#include <inttypes.h>

/* The suffixes of the functions, with their types. */
enum { EVALUATE, WORK, N_IN, N_OUT, SPARSITY_IN, SPARSITY_OUT, ENTRIES };
static const char *const entries[ENTRIES][2] = {
    {"int ", "(const double **arg, double **res, casadi_int *iw, double *w, int mem)"},
    {"int ", "_work(casadi_int *sz_arg, casadi_int *sz_res, casadi_int *sz_iw, casadi_int *sz_w)"},
    {"casadi_int ", "_n_in(void)"},
    {"casadi_int ", "_n_out(void)"},
    {"const casadi_int *", "_sparsity_in(casadi_int i)"},
    {"const casadi_int *", "_sparsity_out(casadi_int i)"}};

void write_casadi_declarations(FILE *out, const char *name) {
    fputs("/* The same function in CasADi's calling convention. */\n"
          "#ifndef casadi_int\n#define casadi_int long long int\n#endif\n",
          out);
    for (int i = 0; i < ENTRIES; i++)
        fprintf(out, "%s%s_casadi%s;\n", entries[i][0], name, entries[i][1]);
    fputc('\n', out);
}

static void begin_entry(FILE *out, int entry) {
    fprintf(out, "%s" PUBLIC "_casadi%s {\n", entries[entry][0], entries[entry][1]);
}

static void find_matrix(const ivyc_tensor *x, int64_t shape[2]) {
    bool has_columns = rank_of(x) > 1;
    shape[0] = ints_product(ints_part(shape_of(x), 0, rank_of(x) - has_columns));
    shape[1] = has_columns ? length_of(x, -1) : 1;
}

/* Between CasADi's matrix and the function's own array. */
static void convert(struct function *f, const ivyc_tensor *x, const struct place *matrix,
                    const struct place *own, bool is_input) {
    int64_t shape[2], count = x->view.count;
    find_matrix(x, shape);
    ivyc_view by_rows = {.count = count,
                         .shape = shape,
                         .strides = (int64_t[]){shape[1], 1},
                         .rank = 2,
                         .dtype = IVYC_FLOAT64,
                         .item_size = sizeof(double)},
              by_columns = by_rows;
    by_columns.strides = (int64_t[]){1, shape[0]};
    bool casts = dtype_of(x) != IVYC_FLOAT64;
    struct place doubles = casts ? take_block(f, count, sizeof(double)) : *own;
    if (is_input) write_copy(f, &doubles, &by_rows, matrix, &by_columns, NO_FOLD);
    if (is_input)
        write_cast(f, own, dtype_of(x), &doubles, IVYC_FLOAT64, count);
    else
        write_cast(f, &doubles, IVYC_FLOAT64, own, dtype_of(x), count);
    if (!is_input) write_copy(f, matrix, &by_columns, &doubles, &by_rows, NO_FOLD);
    if (casts) give_back(f, &doubles);
}

/* A function like the whole one, whose operands are CasADi's matrices. */
static bool add_adapter(struct listing *listing, const struct interface *interface,
                        struct callee *adapter) {
    int count = count_operands(interface), inputs = adapter->num_inputs;
    struct place *own = SCOPE_NEW(struct place, count);
    struct function f;
    if (!own || !function_begin(&f, listing, adapter)) return false;
    for (int i = 0; i < count; i++)
        own[i] = take_block(&f, 1, bytes_of(operand_model(interface, i)));
    for (int i = 0; i <= count; i++) {
        if (i == inputs) write_call(&f, &interface->whole, own, own + inputs);
        const ivyc_tensor *x = i < count ? operand_model(interface, i) : NULL;
        if (!x || x->view.count == 0) continue;
        struct place matrix = operand_place(interface, i);
        if (i < inputs)
            write_line(&f, "if (!%s) memset(%s, 0, %zu);", matrix.text, own[i].text, bytes_of(x));
        begin_block(&f, "if (%s)", matrix.text);
        convert(&f, x, &matrix, &own[i], i < inputs);
        end_block(&f);
    }
    return function_end(&f, adapter);
}

/* A pattern is the rows, the columns, and 1 for dense. */
static void add_sparsity(FILE *out, const struct interface *interface, int entry, int first,
                         int count) {
    begin_entry(out, entry);
    fputs("    static const casadi_int patterns[][3] = {", out);
    for (int i = 0; i < count; i++) {
        int64_t shape[2];
        find_matrix(operand_model(interface, first + i), shape);
        fprintf(out, "{%" PRId64 ", %" PRId64 ", 1}, ", shape[0], shape[1]);
    }
    fprintf(out, "{0, 0, 1}};\n    return i >= 0 && i < %d ? patterns[i] : 0;\n}\n\n", count);
}

bool add_casadi_entries(struct listing *listing, const struct interface *interface) {
    struct callee adapter = interface->whole;
    int inputs = adapter.num_inputs, outputs = adapter.num_outputs;
    if (!add_adapter(listing, interface, &adapter)) return false;
    FILE *out = listing->text.out;
    begin_entry(out, EVALUATE);
    fprintf(out, "    (void)arg, (void)res, (void)iw, (void)mem;\n    return %s(",
            adapter.name.text);
    for (int i = 0; i < inputs; i++) fprintf(out, "(char *)arg[%d], ", i);
    for (int o = 0; o < outputs; o++) fprintf(out, "(char *)res[%d], ", o);
    fputs("(char *)w);\n}\n\n", out);

    begin_entry(out, WORK);
    fprintf(out,
            "    if (sz_arg) *sz_arg = %d;\n    if (sz_res) *sz_res = %d;\n"
            "    if (sz_iw) *sz_iw = 0;\n    if (sz_w) *sz_w = %zu;\n    return 0;\n}\n\n",
            inputs, outputs, adapter.work_bytes / sizeof(double));
    for (int entry = N_IN; entry <= N_OUT; entry++) {
        begin_entry(out, entry);
        fprintf(out, "    return %d;\n}\n\n", entry == N_IN ? inputs : outputs);
    }
    add_sparsity(out, interface, SPARSITY_IN, 0, inputs);
    add_sparsity(out, interface, SPARSITY_OUT, inputs, outputs);
    return true;
}
