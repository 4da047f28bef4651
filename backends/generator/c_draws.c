/* Random numbers in a kernel. The backend's own loops make them, so they have the bits of eager
 * draws. Each term keeps a supply on the stack, and renews it when a block reaches past its end. */
#include "backends/generator/c_steps.h"

#include <inttypes.h>

static bool is_supplied(const struct c_writer *w, const struct kernel_term *term) {
    return term->kind == TERM_DRAW && term->access.strides[w->axis] == 1;
}

void declare_supplies(const struct c_writer *w) {
    for (int number = 0; number < w->kernel->num_terms; number++) {
        const struct kernel_term *term = &w->kernel->terms[number];
        if (is_supplied(w, term))
            line(w, "%s supply%d[%d] __attribute__((aligned(64))); i64 low%d = 0, high%d = 0;",
                 memory_type(term->dtype), number, MOST_DRAWN, number, number);
    }
}

/* Draws `count` numbers into the variable whose name starts with `to`. */
static void write_call(const struct c_writer *w, int number, const char *count, const char *to) {
    const struct kernel_term *term = &w->kernel->terms[number];
    indent(w);
    fprintf(w->out, "draw(%d, at%d, %s, %s%d, %" PRIu64, (int)term->dtype, number, count, to,
            number, term->bits);
    for (int i = 0; i < term->num_operands; i++) {
        const struct access *place = &w->kernel->terms[term->operands[i]].access;
        fprintf(w->out, ", b%d + %" PRId64, place->buffer, place->offset);
    }
    fputs(term->num_operands == 2 ? ", 0);\n" : ");\n", w->out);
}

static void name_element(const struct c_writer *w, int number, const struct access *access,
                         const char *addend) {
    indent(w);
    fprintf(w->out, "const i64 at%d = %s", number, addend);
    write_index(w->out, w->kernel, access);
    fputs(";\n", w->out);
}

/* Whether the loops go on to the elements that follow those of the lanes' axis. */
static bool goes_on(const struct c_writer *w, const struct access *access) {
    int64_t length = w->kernel->shape[w->axis];
    bool by_columns = w->kernel->reduced && !is_reduced(w, w->axis);
    return w->axis > w->outer && !by_columns && access->strides[w->axis - 1] == length;
}

void renew_supplies(const struct c_writer *w) {
    for (int number = 0; number < w->kernel->num_terms; number++) {
        const struct kernel_term *term = &w->kernel->terms[number];
        if (!is_supplied(w, term) || w->stages[number] != w->stage) continue;
        struct access across = term->access;
        across.strides[w->axis] = 0;
        name_element(w, number, &across, "start + ");
        line(w, "if (at%d < low%d || at%d + %d > high%d) {", number, number, number, w->lanes,
             number);
        if (goes_on(w, &term->access))
            line(w, "    const i64 count = %d;", MOST_DRAWN);
        else if (w->kernel->reduced && !is_reduced(w, w->axis))
            line(w, "    const i64 count = %d;", w->lanes);
        else
            line(w, "    const i64 rest = %s - start, count = rest < %d ? rest : %d;",
                 bounds_of(w, w->axis).end, MOST_DRAWN, MOST_DRAWN);
        line(w, "    low%d = at%d, high%d = at%d + count;", number, number, number, number);
        write_call(w, number, "count", "supply");
        line(w, "}");
    }
}

void write_draw(const struct c_writer *w, int number) {
    const struct kernel_term *term = &w->kernel->terms[number];
    const char *type = value_type(term->dtype);
    if (is_supplied(w, term)) {
        line(w, "const %s t%d = supply%d[at%d - low%d + lane];", type, number, number, number,
             number);
        return;
    }
    name_element(w, number, &term->access, "");
    line(w, "%s t%d;", type, number);
    write_call(w, number, "1", "&t");
}
