/* Feeds the elementwise loops, which take only adjacent elements. */
#include "backends/openblas/reader.h"

#include <stdlib.h>

enum { PAST_ANY_CACHE = 64 << 20 };

#define NANOSECONDS_FOR_A_ROW 2.0 /* of an operand that is packed */

/* Sends the last few elements through the same vector code as the rest. The spare lanes repeat the
 * first, so as not to set off the slow handling of special values. */
static void run_in_whole_vectors(elementwise_loop *loop, int64_t n, char *out,
                                 const void *const *operands, int count, int size) {
    int64_t lanes = loops.elementwise->vector_bytes / size, tail = n & (lanes - 1), body = n - tail;
    if (body > 0) loop(body, out, operands[0], operands[1], operands[2]);
    if (tail == 0) return;
    _Alignas(WIDEST_VECTOR) char padded[4][WIDEST_VECTOR];
    for (int i = 0; i < count && i < 3; i++) {
        const char *from = (const char *)operands[i] + body * size;
        loops.moves->spread[size](padded[i], from, 0, 1, lanes);
        if (tail > 1) copy_run(size, padded[i], 1, from, 1, tail);
    }
    loop(lanes, padded[3], padded[0], padded[1], padded[2]);
    copy_run(size, out + body * size, 1, padded[3], 1, tail);
}

struct elementwise {
    elementwise_loop *loop;
    bool whole_vectors;
    int operands;
    const ivyc_view *const *in, *out;
};

static inline void run_loop(const struct elementwise *work, int64_t first, int64_t n,
                            const void *const *operands) {
    char *out = element_at(work->out, work->out->offset + first);
    if (work->whole_vectors)
        run_in_whole_vectors(work->loop, n, out, operands, work->operands, work->out->item_size);
    else
        work->loop(n, out, operands[0], operands[1], operands[2]);
}

static ivyc_status run_in_chunks(void *user, int64_t first, int64_t end) {
    const struct elementwise *work = user;
    struct reader readers[3];
    for (int i = 0; i < work->operands; i++)
        if (!work->in[i]->dense) start_reading(&readers[i], work->in[i], first, end);
    for (int64_t count; first < end; first += count) {
        /* Ending a chunk where a long row ends lets that row be read in place. */
        count = end - first;
        for (int i = 0; i < work->operands; i++) {
            if (work->in[i]->dense) continue;
            count = smaller(count, CHUNK);
            if ((uint64_t)readers[i].row.steps[0] <= 1 && readers[i].row.length >= LONG_ROW)
                count = smaller(count, readers[i].row.length - readers[i].column);
        }
        const void *data[3] = {NULL};
        for (int i = 0; i < work->operands; i++)
            data[i] = work->in[i]->dense ? element_at(work->in[i], work->in[i]->offset + first)
                                         : read_next(&readers[i], count);
        run_loop(work, first, count, data);
    }
    return IVYC_OK;
}

/* For dense operands, and a result too large to be found in the cache again. */
static ivyc_status run_past_cache(void *user, int64_t first, int64_t end) {
    enum { PIECE = 128 };
    const struct elementwise *work = user;
    _Alignas(WIDEST_VECTOR) char results[PIECE * sizeof(double)];
    for (int64_t count; first < end; first += count) {
        count = smaller(PIECE, end - first);
        const void *data[3] = {NULL};
        for (int i = 0; i < work->operands; i++)
            data[i] = element_at(work->in[i], work->in[i]->offset + first);
        work->loop(count, results, data[0], data[1], data[2]);
        loops.moves->stream(element_at(work->out, work->out->offset + first), results,
                            (size_t)(count * work->out->item_size));
    }
    loops.moves->stream(results, results, 0);
    return IVYC_OK;
}

/* Whether reading it in order would take a cache line for each element. */
static bool is_read_across(const ivyc_view *x) {
    enum { CACHED_BYTES = 1 << 15 };
    if (x->dense || x->count * x->item_size < CACHED_BYTES) return false;
    bool has_adjacent = false;
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] > 1 && x->strides[axis] == 0) return false;
        has_adjacent |= x->shape[axis] > 1 && x->strides[axis] == 1;
    }
    return has_adjacent && llabs(x->strides[x->rank - 1]) * x->item_size >= LINE_BYTES;
}

/* Not inlined, to keep its frame off the path of small dense operands. */
__attribute__((noinline)) static void run_at_length(struct elementwise work) {
    ivyc_view packed[3];
    const ivyc_view *in[3];
    int64_t strides[MAX_RANK];
    void *scratch[3] = {NULL};
    for (int i = 0; i < work.operands; i++) {
        in[i] = work.in[i];
        if (!is_read_across(in[i]) || !dense_data(in[i], &scratch[i])) continue;
        packed[i] = dense_like(in[i], in[i]->dtype, in[i]->item_size, scratch[i], strides);
        in[i] = &packed[i];
    }
    int item_size = work.in[0]->item_size;
    work.in = in;
    bool streams = !work.whole_vectors && work.out->count * work.out->item_size >= PAST_ANY_CACHE;
    double nanoseconds = (work.whole_vectors ? 0.2 : 0.05) * item_size;
    for (int i = 0; i < work.operands; i++) {
        if (in[i]->dense) continue;
        streams = false;
        nanoseconds += NANOSECONDS_FOR_A_ROW / (double)in[i]->shape[in[i]->rank - 1];
    }
    share(work.out->count, nanoseconds, CHUNK, streams ? run_past_cache : run_in_chunks, &work);
    for (int i = 0; i < work.operands; i++)
        if (scratch[i]) host->release(scratch[i]);
}

__attribute__((always_inline)) inline void run_elementwise(elementwise_loop *loop,
                                                           bool whole_vectors,
                                                           const ivyc_view *const *in, int operands,
                                                           const ivyc_view *out) {
    enum { NEVER_SHARED = 1 << 14 };
    const ivyc_view *a = in[0], *b = in[operands > 1], *c = in[operands - 1];
    struct elementwise work = {loop, whole_vectors, operands, in, out};
    if (a->dense && b->dense && c->dense && out->count < NEVER_SHARED)
        run_loop(&work, 0, out->count,
                 (const void *[]){ivyc_view_data(a), ivyc_view_data(b), ivyc_view_data(c)});
    else
        run_at_length(work);
}

/* An operation in which each row has one operand with adjacent elements and one with a single
 * repeated element. It needs no packing. */
struct rows_in_place {
    elementwise_loop *loop;
    const ivyc_view *const *in, *out;
};

static ivyc_status run_rows_in_place(void *user, int64_t first, int64_t end) {
    const struct rows_in_place *work = user;
    struct walk rows;
    walk_over(&rows, VIEWS(work->in[0], work->in[1]), ALL_AXES);
    struct walk_axis row = walk_take_row(&rows);
    int64_t column = first > 0 ? first % row.length : 0;
    if (first > 0) walk_skip(&rows, first / row.length);
    for (int64_t count; first < end; first += count, column = 0, walk_next(&rows)) {
        count = smaller(row.length - column, end - first);
        work->loop(count, element_at(work->out, work->out->offset + first),
                   element_at(work->in[0], rows.at[0] + column * row.steps[0]),
                   element_at(work->in[1], rows.at[1] + column * row.steps[1]), NULL);
    }
    return IVYC_OK;
}

static bool try_rows_in_place(elementwise_loop *const by_repeated[2], const ivyc_view *const *in,
                              const ivyc_view *out) {
    enum { SHORTEST = 32 };
    struct walk rows;
    walk_over(&rows, VIEWS(in[0], in[1]), ALL_AXES);
    struct walk_axis row = walk_take_row(&rows);
    bool second_repeats = row.steps[1] == 0;
    if (row.steps[second_repeats] != 0 || row.steps[!second_repeats] != 1 ||
        (row.length < SHORTEST && rows.rank > 0))
        return false;
    share(out->count, 0.04 * out->item_size, CHUNK, run_rows_in_place,
          &(struct rows_in_place){by_repeated[second_repeats], in, out});
    return true;
}

inline elementwise_loop *loop_for(ivyc_operation op, ivyc_dtype dtype) {
    if (dtype == IVYC_FLOAT32 && loops.quick_math[op]) return loops.quick_math[op];
    bool takes_remainder = op == IVYC_OP_FLOOR_DIV || op == IVYC_OP_FLOORMOD;
    if (takes_remainder && loops.remainders[op == IVYC_OP_FLOORMOD][dtype])
        return loops.remainders[op == IVYC_OP_FLOORMOD][dtype];
    return loops.elementwise->operations[op][dtype];
}

SLOT(openblas_elementwise) {
    if (settings->op >= IVYC_OP_COUNT) return IVYC_ERROR_UNSUPPORTED;
    /* No other type of two bytes has arithmetic. A test's first operand is of the 16-bit type. */
    if (out[0]->item_size == 2 || in[0]->item_size == 2)
        return run_on_halves(settings->op, in, out[0]);
    int operands = inputs_of_operation(settings->op);
    ivyc_dtype dtype = in[operands - 1]->dtype;
    if (operands == 2 && !(in[0]->dense && in[1]->dense)) {
        elementwise_loop *const *by_repeated = loops.elementwise->repeating[settings->op][dtype];
        if (by_repeated[0] && try_rows_in_place(by_repeated, in, out[0])) return IVYC_OK;
    }
    run_elementwise(loop_for(settings->op, dtype), calls_math(settings->op, dtype), in, operands,
                    out[0]);
    return IVYC_OK;
}

SLOT(openblas_activation) { return openblas_elementwise(context, in, out, settings); }
