/* Elementwise work on 16-bit floats. Each chunk is widened, computed and rounded in the cache. */
#include "backends/openblas/reader.h"

struct widened_work {
    elementwise_loop *loop;
    int operands;
    const ivyc_view *const *in, *out;
};

/* The next `count` elements of an operand, in float32 unless they are bools. They are followed by
 * copies of the first, up to `padded`, since some loops take only whole vectors. */
static const void *read_widened(struct reader *reader, int64_t count, int64_t padded, float *room) {
    const void *next = read_next(reader, count);
    if (reader->view->dtype == IVYC_BOOL) return next;
    loops.casts[reader->view->dtype][IVYC_FLOAT32](count, room, next, NULL, NULL);
    for (int64_t i = count; i < padded; i++) room[i] = room[0];
    return room;
}

static ivyc_status run_chunks(void *user, int64_t first, int64_t end) {
    enum { MOST_LANES = WIDEST_VECTOR / sizeof(float) };
    const struct widened_work *work = user;
    struct reader readers[3];
    _Alignas(WIDEST_VECTOR) float wide[3][CHUNK], results[CHUNK];
    bool has_bools = work->in[0]->dtype == IVYC_BOOL || work->out->dtype == IVYC_BOOL;
    for (int i = 0; i < work->operands; i++) start_reading(&readers[i], work->in[i], first, end);
    for (int64_t count; first < end; first += count) {
        count = smaller(CHUNK, end - first);
        int64_t padded = has_bools ? count : pieces_of(count, MOST_LANES) * MOST_LANES;
        const void *data[3] = {NULL};
        for (int i = 0; i < work->operands; i++)
            data[i] = read_widened(&readers[i], count, padded, wide[i]);
        void *out = element_at(work->out, work->out->offset + first);
        bool is_test = work->out->dtype == IVYC_BOOL;
        work->loop(padded, is_test ? out : results, data[0], data[1], data[2]);
        if (!is_test) loops.casts[IVYC_FLOAT32][work->out->dtype](count, out, results, NULL, NULL);
    }
    return IVYC_OK;
}

ivyc_status run_on_halves(ivyc_operation op, const ivyc_view *const *in, const ivyc_view *out) {
    struct widened_work work = {loop_for(op, IVYC_FLOAT32), inputs_of_operation(op), in, out};
    return share(out->count, calls_math(op, IVYC_FLOAT32) ? 1 : 0.4, CHUNK, run_chunks, &work);
}
