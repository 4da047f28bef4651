/* A graph's choices, and its listing. */
#include "tests/compiler/graphs.h"

#include <stdarg.h>

int choose(struct graph *g, int64_t count) {
    uint64_t bits = g->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 31) * UINT64_C(0xD6E8FEB86659FD93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return count > 0 ? (int)((bits >> 32) % (uint64_t)count) : 0;
}

int name(const struct graph *g, const ivyc_tensor *x) {
    int place = g->num_named - 1;
    while (place >= 0 && g->named[place] != x) place--;
    return place;
}

ivyc_tensor *listed(struct graph *g, ivyc_tensor *x, const char *format, ...) {
    if (!x || !g->listing || g->num_named == MOST_NAMES) return x;
    fprintf(g->listing, "v%d = ", g->num_named);
    g->named[g->num_named++] = x;
    va_list values;
    va_start(values, format);
    vfprintf(g->listing, format, values);
    va_end(values);
    fprintf(g->listing, "  # %s", ivyc_dtype_name(ivyc_get_dtype(x)));
    for (int axis = 0; axis < ivyc_get_num_dims(x); axis++)
        fprintf(g->listing, " %lld", (long long)ivyc_dim(x, axis));
    fputc('\n', g->listing);
    return x;
}

ivyc_tensor *successor_of(const struct graph *g, ivyc_tensor *x, const ivyc_tensor *taken) {
    for (int i = g->num_values - 1; i >= 0; i--)
        if (g->values[i] != taken && !shape_problem(g->values[i], ivyc_shape(x)) &&
            !dtype_problem(g->values[i], ivyc_get_dtype(x)))
            return g->values[i];
    return x;
}
