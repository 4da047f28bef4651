/* Formulas and loops for a GPU. A thread takes one point of the batch through all its steps, with
 * the carried values in its registers. */
#include "backends/generator/formulas.h"

#include <inttypes.h>
#include <stdlib.h>

/* What is the same at all points is stored by the first thread alone. */
static void write_store(FILE *out, const struct kernel_store *store, char letter, int number) {
    fprintf(out, "%sb%d[%" PRId64 "] = %c%d;\n", store->access.strides[0] ? "" : "if (!point) ",
            store->access.buffer, store->access.offset, letter, number);
}

static void write_check(FILE *out, const struct kernel_check *check) {
    fprintf(out, "if (t%d && CLAIM(&record->kind, %s)) {\n", check->term,
            check->is_cholesky ? "FAULT_INDEFINITE" : "FAULT_SINGULAR");
    fprintf(out, "i64 matrix = %" PRId64 " + point * %" PRId64 ";\nrecord->count = %d;\n",
            check->first, check->step, check->batch.count);
    for (int axis = check->batch.count - 1; axis >= 0; axis--)
        fprintf(out, "record->values[%d] = take_digit(&matrix, %" PRId64 ");\n", axis,
                check->batch.values[axis]);
    fputs("}\n", out);
}

static void write_step(FILE *out, const struct kernel *kernel, const int *order,
                       struct store_lists stores) {
    for (int place = 0; place < kernel->num_terms; place++) {
        int number = order[place];
        const struct kernel_term *term = &kernel->terms[number];
        if (term->kind != TERM_LOAD)
            write_term(out, kernel, number);
        else if (is_carried(kernel, term->access.buffer))
            fprintf(out, "const %s t%d = s%d;\n", value_type(term->dtype), number,
                    state_of(kernel, &term->access));
        else
            fprintf(out, "const %s t%d = b%d[%" PRId64 "];\n", value_type(term->dtype), number,
                    term->access.buffer, term->access.offset);
        for (int i = stores.first[number]; i >= 0; i = stores.next[i])
            if (!is_carried(kernel, kernel->stores[i].access.buffer))
                write_store(out, &kernel->stores[i], 't', number);
    }
    for (int i = 0; i < kernel->num_checks; i++) write_check(out, &kernel->checks[i]);
}

static void write_loop(FILE *out, const struct kernel *kernel, const int *order,
                       struct store_lists stores) {
    int states = 0; /* the first stores are the carried ones */
    while (states < kernel->num_stores && is_carried(kernel, kernel->stores[states].access.buffer))
        states++;
    for (int i = 0; i < states; i++)
        fprintf(out, "%s s%d = b%d[%" PRId64 "];\n", value_type(kernel->stores[i].dtype), i,
                kernel->stores[i].access.buffer - kernel->num_inputs,
                kernel->stores[i].access.offset);
    fputs("i64 step = 0;\nfor (; step < p.steps;) {\n", out);
    write_step(out, kernel, order, stores);
    for (int i = 0; i < states; i++) fprintf(out, "s%d = t%d;\n", i, kernel->stores[i].term);
    for (int b = 0; b < kernel->num_buffers; b++)
        if (!is_carried(kernel, b) && access_to(kernel, b, &(ivyc_dtype){0}))
            fprintf(out, "b%d += p.places[%d].step;\n", b, b);
    fprintf(out, "step++;\n%s}\n", may_stop(kernel) ? "if (p.stops && !s0) break;\n" : "");
    fputs("if (p.stops && !point) *steps_taken = step;\n", out);
    for (int i = 0; i < states; i++) write_store(out, &kernel->stores[i], 's', i);
}

/* Buffer n is bn, which points at the thread's point. */
static void declare_buffer(FILE *out, const struct kernel *kernel, int b) {
    ivyc_dtype dtype;
    const struct access *access = access_to(kernel, b, &dtype);
    if (!access) return;
    fprintf(out, "GLOBAL %s *b%d = (GLOBAL %s *)(m%d + p.places[%d].start) + point * ",
            memory_type(dtype), b, memory_type(dtype), b, b);
    if (b < kernel->num_inputs && !is_carried(kernel, b) && access->strides[0] > 1)
        fprintf(out, "p.places[%d].point;\n", b);
    else
        fprintf(out, "%" PRId64 ";\n", access->strides[0]);
}

bool write_device_formula(FILE *out, const struct kernel *kernel) {
    int *room = malloc((size_t)(kernel->num_terms + kernel->num_stores + 1) * sizeof(int));
    int *order = room ? order_terms(kernel, &(int){0}) : NULL;
    if (!order) {
        free(room);
        return false;
    }
    fputs("(", out);
    for (int b = 0; b < kernel->num_buffers; b++) fprintf(out, "GLOBAL u8 *m%d, ", b);
    fprintf(out,
            "GLOBAL i64 *steps_taken, GLOBAL struct fault_record *records, "
            "PARAMETERS(struct formula%d)) {\n"
            "const i64 point = THREAD;\nif (point >= %" PRId64 ") return;\n"
            "GLOBAL struct fault_record *record = records + p.record;\n",
            kernel->num_buffers, kernel->shape[0]);
    for (int b = 0; b < kernel->num_buffers; b++) declare_buffer(out, kernel, b);
    (kernel->kind == KERNEL_LOOP ? write_loop : write_step)(out, kernel, order,
                                                            list_stores(kernel, room));
    fputs("}\n", out);
    free(order);
    free(room);
    return true;
}
