/* Loads and stores that skip through memory along the lanes. Compilers will not vectorise a short
 * loop that has them, so loads are packed before that loop, and stores are spread out after it. */
#include "backends/generator/c_steps.h"

#include <inttypes.h>

enum { MOST_NEIGHBOURS = 16 };

/* Names the element that an access has in the block's first lane. */
static void name_start(const struct c_writer *w, const char *name, int number, ivyc_dtype dtype,
                       const struct access *access) {
    struct access across = *access;
    across.strides[w->axis] = 0;
    indent(w);
    fprintf(w->out, "%s *const %s%d = b%d + (start * %" PRId64 " + ", memory_type(dtype), name,
            number, across.buffer, access->strides[w->axis]);
    write_index(w->out, w->kernel, &across);
    fputs(");\n", w->out);
}

void gather_lanes(const struct c_writer *w) {
    const struct kernel *kernel = w->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        if (!is_gathered(w, term) || !stage_reads(w, number)) continue;
        const char *type = memory_type(term->dtype);
        name_start(w, "p", number, term->dtype, &term->access);
        indent(w);
        fprintf(w->out,
                "const union { %s __attribute__((vector_size(%d))) all; %s lanes[%d]; } g%d = {{",
                type, w->lanes * dtype_bytes(term->dtype), type, w->lanes, number);
        for (int lane = 0; lane < w->lanes; lane++)
            fprintf(w->out, "%sp%d[%" PRId64 "]", lane ? ", " : "", number,
                    lane * term->access.strides[w->axis]);
        fputs("}};\n", w->out);
    }
}

static bool is_scattered_now(const struct c_writer *w, int store) {
    return is_scattered(w, &w->kernel->stores[store]) &&
           stage_of_store(w, &w->kernel->stores[store]) == w->stage;
}

/* The lanes of one of the processor's vectors, of which a block may have several. */
static int part_lanes(const struct c_writer *w, ivyc_dtype dtype) {
    int full = w->vector_bytes / dtype_bytes(dtype);
    return full < w->lanes ? full : w->lanes;
}

void declare_scattered(const struct c_writer *w) {
    for (int i = 0; i < w->kernel->num_stores; i++) {
        if (!is_scattered_now(w, i)) continue;
        ivyc_dtype dtype = w->kernel->stores[i].dtype;
        int lanes = part_lanes(w, dtype);
        line(w, "union { %s __attribute__((vector_size(%d))) parts[%d]; %s lanes[%d]; } s%d;",
             memory_type(dtype), lanes * dtype_bytes(dtype), w->lanes / lanes, memory_type(dtype),
             w->lanes, i);
    }
}

/* The store, not yet `done`, whose element lies `distance` after this one's at each point, or -1.
 */
static int find_neighbour(const struct c_writer *w, int store, int distance, const bool *done) {
    const struct kernel_store *stores = w->kernel->stores;
    const struct access *own = &stores[store].access;
    for (int i = 0; i < w->kernel->num_stores; i++) {
        bool fits = !done[i] && stores[i].dtype == stores[store].dtype &&
                    stores[i].access.buffer == own->buffer &&
                    stores[i].access.offset == own->offset + distance;
        for (int axis = 0; axis < w->kernel->rank && fits; axis++)
            fits = stores[i].access.strides[axis] == own->strides[axis];
        if (fits) return i;
    }
    return -1;
}

/* Exchanges the odd runs of `width` lanes in one vector with the even runs in another. */
static void exchange_runs(const struct c_writer *w, int low, int high, int part, int width) {
    ivyc_dtype dtype = w->kernel->stores[low].dtype;
    int lanes = part_lanes(w, dtype);
    indent(w);
    fprintf(w->out, "{ const __typeof__(*s%d.parts) x = s%d.parts[%d], y = s%d.parts[%d];", low,
            low, part, high, part);
    for (int odd = 0; odd < 2; odd++) {
        fprintf(w->out, " s%d.parts[%d] = SHUFFLE(u%d, x, y", odd ? high : low, part,
                8 * dtype_bytes(dtype));
        for (int lane = 0; lane < lanes; lane++)
            fprintf(w->out, ", %d", (lane & width ? lanes + lane - width : lane) + odd * width);
        fputs(");", w->out);
    }
    fputs(" }\n", w->out);
}

/* Stores `count` neighbours, a power of two. Their vectors are transposed, so that all the elements
 * of a point go to memory together. */
static void store_neighbours(const struct c_writer *w, const int *group, int count) {
    const struct kernel_store *first = &w->kernel->stores[group[0]];
    int lanes = part_lanes(w, first->dtype);
    for (int part = 0; part < w->lanes / lanes; part++)
        for (int width = 1; width < count; width *= 2)
            for (int i = 0; i < count; i++)
                if (!(i & width)) exchange_runs(w, group[i], group[i + width], part, width);
    name_start(w, "q", group[0], first->dtype, &first->access);
    for (int lane = 0; lane < w->lanes; lane++) {
        int64_t at = lane * first->access.strides[w->axis];
        if (count == 1)
            line(w, "q%d[%" PRId64 "] = s%d.parts[%d][%d];", group[0], at, group[0], lane / lanes,
                 lane % lanes);
        else
            line(w, "STORE_RUN(%s, %d, q%d + %" PRId64 ", s%d.parts[%d], %d);",
                 memory_type(first->dtype), count, group[0], at, group[lane % count], lane / lanes,
                 lane % lanes / count);
    }
}

void scatter_lanes(const struct c_writer *w) {
    bool done[KERNEL_STORES];
    for (int i = 0; i < w->kernel->num_stores; i++) done[i] = !is_scattered_now(w, i);
    for (int i = 0; i < w->kernel->num_stores; i++) {
        while (!done[i]) {
            int group[MOST_NEIGHBOURS] = {i}, count = 1, next;
            while ((next = find_neighbour(w, group[0], -1, done)) >= 0) group[0] = next;
            int most = part_lanes(w, w->kernel->stores[i].dtype);
            while (count < most && count < MOST_NEIGHBOURS &&
                   (next = find_neighbour(w, group[0], count, done)) >= 0)
                group[count++] = next;
            while (count & (count - 1)) count--;
            store_neighbours(w, group, count);
            while (count > 0) done[group[--count]] = true;
        }
    }
}
