/* Short rows waste lanes and keep stages short, so a kernel's last two loops may run as one, over a
 * band of rows at a time.
 *
 * Rows lie `pitch` points apart in that flat loop. If the pitch is more than their length, it also
 * computes the points between rows, and those results are dropped. What does not lie in memory as
 * the flat loop needs is packed into arrays on the stack before it, or unpacked from them after. */
#include "backends/generator/c_steps.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_ROW = 128, MOST_BAND_POINTS = 1024, MOST_ARRAY_BYTES = 24 << 10 };

/* What packing or unpacking a vector costs. Its load or its store straddles two cache lines. */
enum { MOVE_INSTRUCTIONS = 6 };

/* The parts of a band's work, in order. What all bands share is packed once, before the first. */
enum part { PACK_ONCE, PACK, COMPUTE, UNPACK, PARTS };

struct bands {
    const struct kernel *kernel;
    int vector_bytes;
    int rows, columns; /* the last two loops */
    int64_t pitch, height, least_height;
    unsigned varies[KERNEL_TERMS];
    bool is_packed[KERNEL_TERMS];
    int num_arrays, point_bytes;
    int array_of_term[KERNEL_TERMS], array_of_store[KERNEL_STORES]; /* buffers, or -1 */

    /* The part that is being written. It has the kernel's loops, where that of rows gives the
     * band's first. A loop over the band's rows comes next, unless it is the flat part. */
    struct kernel part;
    struct kernel_term terms[KERNEL_TERMS];
    struct kernel_store stores[KERNEL_STORES];
    struct kernel_prefetch prefetches[KERNEL_PREFETCHES];
    int renumbered[KERNEL_TERMS];
};

static bool runs_on(const struct bands *b, const struct access *access) {
    return access->strides[b->rows] == access->strides[b->columns] * b->pitch;
}

static bool is_shared(const struct bands *b, int term) {
    return b->varies[term] == 1U << b->columns;
}

/* A term that follows only one of the two loops is computed before it is packed, and so less often.
 * A computed bool is not, since bytes would narrow the flat loop's lanes. */
static bool is_for_packing(const struct bands *b, int number) {
    const struct kernel_term *term = &b->kernel->terms[number];
    unsigned both = b->varies[number] >> b->rows;
    return has_access(term) ? !runs_on(b, &term->access)
                            : (both == 1 || both == 2) && term->dtype != IVYC_BOOL;
}

static int add_array(struct bands *b, ivyc_dtype dtype) {
    b->point_bytes += dtype_bytes(dtype);
    return b->kernel->num_buffers + b->num_arrays++;
}

/* Chooses the arrays for a pitch. Gives the instructions for a row, in vectors of `lanes`. */
static double plan_arrays(struct bands *b, int64_t pitch, int lanes) {
    const struct kernel *kernel = b->kernel;
    int64_t length = kernel->shape[b->columns];
    bool is_used[KERNEL_TERMS] = {0};
    int moved = 0, flat = 0;
    b->pitch = pitch;
    b->num_arrays = b->point_bytes = 0;
    for (int i = 0; i < kernel->num_stores; i++) {
        const struct kernel_store *store = &kernel->stores[i];
        bool is_direct = pitch == length && runs_on(b, &store->access);
        b->array_of_store[i] = is_direct ? -1 : add_array(b, store->dtype);
        is_used[store->term] = true;
        moved += !is_direct;
        flat++;
    }
    for (int number = kernel->num_terms - 1; number >= 0; number--) {
        const struct kernel_term *term = &kernel->terms[number];
        b->is_packed[number] = is_used[number] && is_for_packing(b, number);
        b->array_of_term[number] = b->is_packed[number] ? add_array(b, term->dtype) : -1;
        for (int i = 0; i < term->num_operands && is_used[number] && !b->is_packed[number]; i++)
            is_used[term->operands[i]] = true;
        if (b->is_packed[number] && !is_shared(b, number)) moved++;
        if (is_used[number] && b->varies[number] >> b->rows)
            flat += b->is_packed[number] ? 1 : instructions_of(term);
    }
    int64_t blocks = (length + lanes - 1) / lanes;
    return (double)(flat * pitch) / lanes + (double)(blocks * moved * MOVE_INSTRUCTIONS);
}

/* The same for the kernel as it stands. Stages of few blocks wait for each other. */
static double cost_by_rows(const struct bands *b, int lanes) {
    enum { ROW_INSTRUCTIONS = 4, STAGE_INSTRUCTIONS = 40 };
    const struct kernel *kernel = b->kernel;
    int stages[KERNEL_TERMS], instructions = kernel->num_stores;
    for (int number = 0; number < kernel->num_terms; number++)
        if (b->varies[number] >> b->columns)
            instructions += instructions_of(&kernel->terms[number]);
    int64_t blocks = (kernel->shape[b->columns] + lanes - 1) / lanes;
    return (double)(instructions * blocks) + ROW_INSTRUCTIONS +
           STAGE_INSTRUCTIONS *
               (assign_stages(kernel, b->varies, b->columns, b->vector_bytes, stages) - 1);
}

/* The length of the rows, or the distance between those of a load, whichever costs least. */
static int64_t choose_pitch(struct bands *b, int lanes) {
    const struct kernel *kernel = b->kernel;
    int64_t length = kernel->shape[b->columns], best = 0;
    double least = cost_by_rows(b, lanes);
    for (int64_t pitch = length; pitch <= length + length / 4; pitch++) {
        double cost = plan_arrays(b, pitch, lanes);
        if (cost < least && b->num_arrays <= KERNEL_STORES) least = cost, best = pitch;
    }
    return best;
}

static int64_t flat_length(const struct bands *b, int64_t height) {
    return (height - 1) * b->pitch + b->kernel->shape[b->columns];
}

/* False if the kernel is better left as it is. */
static bool plan_bands(struct bands *b, int vector_bytes) {
    const struct kernel *kernel = b->kernel;
    find_variation(kernel, b->varies);
    b->vector_bytes = vector_bytes;
    int lanes = vector_bytes / widest_varying(kernel, b->varies);
    int64_t pitch = choose_pitch(b, lanes);
    if (pitch == 0) return false;
    plan_arrays(b, pitch, lanes);
    int64_t points = MOST_ARRAY_BYTES / (b->point_bytes + 1),
            fewest = b->rows == 0 ? kernel->least_rows : kernel->shape[b->rows];
    b->height = (points < MOST_BAND_POINTS ? points : MOST_BAND_POINTS) / pitch;
    if (b->height > kernel->shape[b->rows]) b->height = kernel->shape[b->rows];
    b->least_height = fewest <= b->height ? fewest : (b->height + 1) / 2;
    if (fewest < kernel->shape[b->rows] && b->least_height > (b->height + 1) / 2)
        b->least_height = (b->height + 1) / 2;
    return b->height > 1 && flat_length(b, b->least_height) >= lanes;
}

/* An access of the kernel's, for the part that is being written. */
static struct access in_band(const struct bands *b, struct access access) {
    if (b->part.rank == b->kernel->rank) return access;
    access.strides[b->columns + 1] = access.strides[b->columns];
    access.strides[b->columns] = access.strides[b->rows];
    return access;
}

static struct access in_array(const struct bands *b, int buffer) {
    struct access access = {.buffer = buffer};
    access.strides[b->columns] = b->pitch;
    access.strides[b->part.rank - 1] = 1;
    return access;
}

static int add_term(struct bands *b, struct kernel_term term) {
    b->terms[b->part.num_terms] = term;
    return b->part.num_terms++;
}

static int load_array(struct bands *b, int buffer, ivyc_dtype dtype) {
    return add_term(
        b, (struct kernel_term){.kind = TERM_LOAD, .dtype = dtype, .access = in_array(b, buffer)});
}

static void add_store(struct bands *b, int term, struct access access) {
    b->stores[b->part.num_stores++] = (struct kernel_store){
        .term = term, .fold = NO_FOLD, .dtype = b->terms[term].dtype, .access = access};
}

/* Adds the terms that are marked, and those that they need, in the kernel's order. */
static void copy_terms(struct bands *b, bool *is_needed, bool loads_packed) {
    const struct kernel *kernel = b->kernel;
    for (int number = kernel->num_terms - 1; number >= 0; number--) {
        if (!is_needed[number] || (loads_packed && b->is_packed[number])) continue;
        for (int i = 0; i < kernel->terms[number].num_operands; i++)
            is_needed[kernel->terms[number].operands[i]] = true;
    }
    for (int number = 0; number < kernel->num_terms; number++) {
        struct kernel_term term = kernel->terms[number];
        if (!is_needed[number]) continue;
        for (int i = 0; i < term.num_operands; i++)
            term.operands[i] = b->renumbered[term.operands[i]];
        term.access = in_band(b, term.access);
        b->renumbered[number] = loads_packed && b->is_packed[number]
                                    ? load_array(b, b->array_of_term[number], term.dtype)
                                    : add_term(b, term);
    }
}

static void fill_packing(struct bands *b, bool shared) {
    bool is_needed[KERNEL_TERMS] = {0};
    for (int number = 0; number < b->kernel->num_terms; number++)
        is_needed[number] = b->is_packed[number] && is_shared(b, number) == shared;
    copy_terms(b, is_needed, false);
    for (int number = 0; number < b->kernel->num_terms; number++)
        if (b->is_packed[number] && is_shared(b, number) == shared)
            add_store(b, b->renumbered[number], in_array(b, b->array_of_term[number]));
}

static void fill_computing(struct bands *b) {
    const struct kernel *kernel = b->kernel;
    bool is_needed[KERNEL_TERMS] = {0};
    for (int i = 0; i < kernel->num_stores; i++) is_needed[kernel->stores[i].term] = true;
    copy_terms(b, is_needed, true);
    for (int i = 0; i < kernel->num_stores; i++) {
        bool is_direct = b->array_of_store[i] < 0;
        b->part.in_place |= is_direct && kernel->in_place;
        add_store(b, b->renumbered[kernel->stores[i].term],
                  is_direct ? kernel->stores[i].access : in_array(b, b->array_of_store[i]));
    }
    for (int i = 0; i < kernel->num_prefetches; i++)
        if (runs_on(b, &kernel->prefetches[i].access))
            b->prefetches[b->part.num_prefetches++] = kernel->prefetches[i];
}

static void fill_unpacking(struct bands *b) {
    for (int i = 0; i < b->kernel->num_stores; i++) {
        const struct kernel_store *store = &b->kernel->stores[i];
        if (b->array_of_store[i] >= 0)
            add_store(b, load_array(b, b->array_of_store[i], store->dtype),
                      in_band(b, store->access));
    }
}

/* For a band of `height` rows, which the source has named. */
static void write_part(struct c_writer *w, struct bands *b, enum part part) {
    bool is_flat = part == COMPUTE;
    b->part = *b->kernel;
    b->part.terms = b->terms;
    b->part.stores = b->stores;
    b->part.prefetches = b->prefetches;
    b->part.num_terms = b->part.num_stores = b->part.num_prefetches = 0;
    b->part.in_place = false;
    b->part.shape[b->columns] = is_flat ? flat_length(b, b->height) : b->height;
    b->part.least_rows = is_flat             ? flat_length(b, b->least_height)
                         : part == PACK_ONCE ? b->height
                                             : b->least_height;
    if (!is_flat) b->part.shape[b->part.rank++] = b->kernel->shape[b->columns];
    if (is_flat)
        fill_computing(b);
    else if (part == UNPACK)
        fill_unpacking(b);
    else
        fill_packing(b, part == PACK_ONCE);
    if (b->part.num_stores == 0) return;

    line(w, "{");
    w->depth++;
    if (is_flat)
        line(w, "const i64 first = 0, end = height * %" PRId64 " - %" PRId64 ";", b->pitch,
             b->pitch - b->kernel->shape[b->columns]);
    else if (part != PACK_ONCE)
        line(w, "const i64 first = 0, end = height;");
    write_c_loops(w, &b->part, b->columns);
    close_block(w);
}

/* The points between rows get ones, which no math function is slow on. */
static void declare_array(const struct c_writer *w, const struct bands *b, int buffer,
                          ivyc_dtype dtype, bool is_read) {
    int64_t length = b->kernel->shape[b->columns], points = b->height * b->pitch;
    line(w, "%s b%d[%" PRId64 "] __attribute__((aligned(64)));", memory_type(dtype), buffer,
         points);
    for (int64_t gap = length; gap < b->pitch && is_read; gap++)
        line(w, "for (i64 i = %" PRId64 "; i < %" PRId64 "; i += %" PRId64 ") b%d[i] = 1;", gap,
             points, b->pitch, buffer);
}

/* The last two bands share their rows evenly, so that neither is short. */
static void open_bands(struct c_writer *w, const struct bands *b) {
    for (int axis = 0; axis <= b->rows; axis++) {
        struct bounds bounds = bounds_of(w, axis);
        line(w, "for (i64 i%d = %s, height = 1; i%d < %s; i%d += height) {", axis, bounds.first,
             axis, bounds.end, axis);
        w->depth++;
        if (axis < b->rows) continue;
        line(w, "height = %s - i%d;", bounds.end, axis);
        line(w,
             "if (height > %" PRId64 ") height = height < %" PRId64 " ? height / 2 : %" PRId64 ";",
             b->height, 2 * b->height, b->height);
    }
}

static void write_bands(struct c_writer *w, struct bands *b) {
    const struct kernel *kernel = b->kernel;
    for (int number = 0; number < kernel->num_terms; number++)
        if (b->is_packed[number])
            declare_array(w, b, b->array_of_term[number], kernel->terms[number].dtype, true);
    for (int i = 0; i < kernel->num_stores; i++)
        if (b->array_of_store[i] >= 0)
            declare_array(w, b, b->array_of_store[i], kernel->stores[i].dtype, false);
    write_part(w, b, PACK_ONCE);
    open_bands(w, b);
    for (enum part part = PACK; part < PARTS; part++) write_part(w, b, part);
    for (int axis = 0; axis <= b->rows; axis++) close_block(w);
}

bool write_c_nest(FILE *out, const struct kernel *kernel, const struct c_target *target) {
    struct c_writer w = {.out = out,
                         .kernel = kernel,
                         .vector_bytes = target->vector_bytes,
                         .has_fma = target->has_fma,
                         .depth = 1};
    for (int buffer = 0; buffer < kernel->num_buffers; buffer++) {
        const char *type = memory_type(buffer_dtype(kernel, buffer));
        line(&w, "%s *const b%d = (%s *)buffers[%d];", type, buffer, type, buffer);
    }
    struct bands *bands = calloc(1, sizeof *bands);
    if (!bands) return false;
    bands->kernel = kernel;
    bands->rows = kernel->rank - 2;
    bands->columns = kernel->rank - 1;
    if (kernel->rank >= 2 && kernel->rank < KERNEL_RANK && !kernel->reduced &&
        kernel->shape[kernel->rank - 1] <= LONGEST_ROW && plan_bands(bands, target->vector_bytes))
        write_bands(&w, bands);
    else
        write_c_loops(&w, kernel, 0);
    free(bands);
    return true;
}
