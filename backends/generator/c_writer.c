#include "backends/generator/c_writer.h"

#include <inttypes.h>
#include <stdarg.h>

void line(const struct c_writer *w, const char *format, ...) {
    va_list values;
    va_start(values, format);
    indent(w);
    vfprintf(w->out, format, values);
    fputc('\n', w->out);
    va_end(values);
}

struct bounds bounds_of(const struct c_writer *w, int axis) {
    struct bounds bounds = {"first", "end"};
    if (run_length(w, axis) < w->kernel->shape[axis]) return bounds;
    bounds.first = "0";
    (void)snprintf(bounds.end, sizeof bounds.end, "%" PRId64, w->kernel->shape[axis]);
    return bounds;
}

void open_lanes(struct c_writer *w, bool vector, const char *count) {
    if (vector && w->lanes > 1) line(w, "#pragma omp simd");
    if (count)
        line(w, "for (i64 lane = 0; lane < %s; lane++) {", count);
    else
        line(w, "for (i64 lane = 0; lane < %d; lane++) {", w->lanes);
    w->depth++;
}

void write_element(const struct c_writer *w, int store, const char *before, const char *after) {
    const struct access *access = &w->kernel->stores[store].access;
    indent(w);
    fprintf(w->out, "%sb%d[", before, access->buffer);
    write_index(w->out, w->kernel, access);
    fprintf(w->out, "]%s;\n", after);
}

bool stage_reads(const struct c_writer *w, int number) {
    const struct kernel *kernel = w->kernel;
    for (int user = number + 1; user < kernel->num_terms; user++)
        for (int i = 0; i < kernel->terms[user].num_operands && w->stages[user] == w->stage; i++)
            if (kernel->terms[user].operands[i] == number) return true;
    for (int i = 0; i < kernel->num_stores; i++)
        if (kernel->stores[i].term == number && stage_of_store(w, &kernel->stores[i]) == w->stage)
            return true;
    return false;
}
