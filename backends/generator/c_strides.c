/* Loads and stores that skip through memory along the lanes. Compilers will not vectorise a short
 * loop that has them, so loads are packed before that loop, and stores are spread out after it.
 * Prefetches are made outside it too. */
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

/* The lanes of one of the processor's vectors, of which a block may have several. */
static int part_lanes(const struct c_writer *w, ivyc_dtype dtype) {
    int full = w->vector_bytes / dtype_bytes(dtype);
    return full < w->lanes ? full : w->lanes;
}

/* Picks `lanes` elements, `stride` apart, out of the whole vectors that span them. The last vector
 * is moved back to end with the last element. */
static void pick_from_vectors(const struct c_writer *w, int number, int first, int lanes) {
    const struct kernel_term *term = &w->kernel->terms[number];
    int stride = (int)term->access.strides[w->axis], span = (lanes - 1) * stride + 1,
        vectors = (span + lanes - 1) / lanes;
    for (int i = 1; i < vectors; i++)
        fprintf(w->out, "SHUFFLE(u%d, ", 8 * dtype_bytes(term->dtype));
    fprintf(w->out, "*(V%d *)(p%d + %d)", number, number, first * stride);
    for (int i = 1; i < vectors; i++) {
        int start = i == vectors - 1 ? span - lanes : i * lanes;
        fprintf(w->out, ", *(V%d *)(p%d + %d)", number, number, first * stride + start);
        for (int lane = 0; lane < lanes; lane++) {
            int at = lane * stride;
            fprintf(w->out, ", %d",
                    at / lanes == i        ? lanes + at - start
                    : i == 1 && at < lanes ? at
                                           : lane);
        }
        fputs(")", w->out);
    }
}

void gather_lanes(const struct c_writer *w) {
    enum { FEWEST_PICKED_LANES = 8, LONGEST_PICKED_STRIDE = 4 };
    const struct kernel *kernel = w->kernel;
    for (int number = 0; number < kernel->num_terms; number++) {
        const struct kernel_term *term = &kernel->terms[number];
        if (!is_gathered(w, term) || !stage_reads(w, number)) continue;
        const char *type = memory_type(term->dtype);
        int64_t stride = term->access.strides[w->axis];
        int size = dtype_bytes(term->dtype), lanes = part_lanes(w, term->dtype);
        bool picks = size >= 4 && lanes >= FEWEST_PICKED_LANES && stride > 0 &&
                     stride <= LONGEST_PICKED_STRIDE;
        name_start(w, "p", number, term->dtype, &term->access);
        line(w, "typedef %s V%d __attribute__((vector_size(%d), aligned(1), may_alias));", type,
             number, lanes * size);
        indent(w);
        fprintf(w->out, "const union { V%d parts[%d]; %s lanes[%d]; } g%d = {{", number,
                w->lanes / lanes, type, w->lanes, number);
        for (int first = 0; first < w->lanes; first += lanes) {
            if (picks) pick_from_vectors(w, number, first, lanes);
            for (int lane = 0; lane < lanes && !picks; lane++)
                fprintf(w->out, "%sp%d[%" PRId64 "]%s", lane ? ", " : "{", number,
                        (first + lane) * stride, lane == lanes - 1 ? "}" : "");
            fputs(", ", w->out);
        }
        fputs("}};\n", w->out);
    }
}

static bool is_scattered_now(const struct c_writer *w, int store) {
    return is_scattered(w, &w->kernel->stores[store]) &&
           stage_of_store(w, &w->kernel->stores[store]) == w->stage;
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

/* A processor's own prefetcher falls behind when a loop has many streams, or strided ones. The
 * stages share the work, so that memory is kept busy during all of them. */
void prefetch_lanes(const struct c_writer *w) {
    enum { MOST_LINES = 8, BYTES_AHEAD = 4096 };
    for (int i = 0, turn = 0; i < w->kernel->num_prefetches; i++) {
        struct access access = w->kernel->prefetches[i].access;
        int64_t step = access.strides[w->axis] * w->kernel->prefetches[i].item_size;
        if (step <= 0 || step > LINE_BYTES || step * w->lanes > (int64_t)MOST_LINES * LINE_BYTES)
            continue;
        access.strides[w->axis] = 0;
        for (int64_t at = 0; at < step * w->lanes; at += LINE_BYTES) {
            if (turn++ % w->num_stages != w->stage) continue;
            indent(w);
            fprintf(w->out, "PREFETCH(b%d + (", access.buffer);
            write_index(w->out, w->kernel, &access);
            fprintf(w->out, "), start * %" PRId64 " + %" PRId64 ");\n", step, at + BYTES_AHEAD);
        }
    }
}
