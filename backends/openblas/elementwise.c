/* Feeds the elementwise loops, which take only adjacent elements. */

#include "backends/openblas/openblas.h"

enum { CHUNK = 512, LONG_ROW = 64, WIDEST_VECTOR = 64 };

/* Hands out one operand's elements in row-major order. */
struct reader {
    const ivyc_view *view;
    struct walk rows;
    struct walk_axis row;
    int64_t column;
    bool uniform; /* every element is the same, and `packed` is already full of it */
    _Alignas(WIDEST_VECTOR) char packed[CHUNK * sizeof(double)];
};

static void start_reading(struct reader *reader, const ivyc_view *view) {
    reader->view = view;
    walk_over(&reader->rows, VIEWS(view), ALL_AXES);
    reader->row = walk_take_row(&reader->rows);
    reader->column = 0;
    reader->uniform = reader->rows.rank == 0 && reader->row.steps[0] == 0;
    if (reader->uniform)
        copy_run(view->item_size, reader->packed, 1, ivyc_view_data(view), 0,
                 smaller(CHUNK, view->count));
}

static const void *read_next(struct reader *reader, int64_t count) {
    if (reader->uniform) return reader->packed;
    int size = reader->view->item_size;
    int64_t step = reader->row.steps[0];
    for (int64_t done = 0; done < count;) {
        const char *from = element_at(reader->view, reader->rows.at[0] + reader->column * step);
        int64_t run = smaller(count - done, reader->row.length - reader->column);
        reader->column += run;
        if (reader->column == reader->row.length) {
            reader->column = 0;
            walk_next(&reader->rows);
        }
        if (run == count && step == 1) return from;
        copy_run(size, reader->packed + done * size, 1, from, step, run);
        done += run;
    }
    return reader->packed;
}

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
        copy_run(size, padded[i], 1, from, 0, lanes);
        copy_run(size, padded[i], 1, from, 1, tail);
    }
    loop(lanes, padded[3], padded[0], padded[1], padded[2]);
    copy_run(size, out + body * size, 1, padded[3], 1, tail);
}

static inline void run_loop(elementwise_loop *loop, bool whole_vectors, int64_t n, char *out,
                            const void *const *operands, int count, int size) {
    if (whole_vectors)
        run_in_whole_vectors(loop, n, out, operands, count, size);
    else
        loop(n, out, operands[0], operands[1], operands[2]);
}

/* Not inlined, to keep its large frame off the path of dense operands. */
__attribute__((noinline)) static void run_in_chunks(elementwise_loop *loop, bool whole_vectors,
                                                    const ivyc_view *const *in, int operands,
                                                    const ivyc_view *out) {
    struct reader readers[3];
    for (int i = 0; i < operands; i++) start_reading(&readers[i], in[i]);
    for (int64_t done = 0, count; done < out->count; done += count) {
        /* Ending a chunk where a long row ends lets that row be read in place. */
        count = smaller(CHUNK, out->count - done);
        for (int i = 0; i < operands; i++)
            if (readers[i].row.steps[0] == 1 && readers[i].row.length >= LONG_ROW)
                count = smaller(count, readers[i].row.length - readers[i].column);
        const void *data[3] = {NULL};
        for (int i = 0; i < operands; i++) data[i] = read_next(&readers[i], count);
        run_loop(loop, whole_vectors, count, element_at(out, out->offset + done), data, operands,
                 out->item_size);
    }
}

__attribute__((always_inline)) inline void run_elementwise(elementwise_loop *loop,
                                                           bool whole_vectors,
                                                           const ivyc_view *const *in, int operands,
                                                           const ivyc_view *out) {
    const ivyc_view *a = in[0], *b = in[operands > 1], *c = in[operands - 1];
    if (a->dense && b->dense && c->dense)
        run_loop(loop, whole_vectors, out->count, ivyc_view_data(out),
                 (const void *[]){ivyc_view_data(a), ivyc_view_data(b), ivyc_view_data(c)},
                 operands, out->item_size);
    else
        run_in_chunks(loop, whole_vectors, in, operands, out);
}

SLOT(openblas_elementwise) {
    if (settings->op >= IVYC_OP_COUNT) return IVYC_ERROR_UNSUPPORTED;
    int operands = operands_of(settings->op);
    ivyc_dtype dtype = in[operands - 1]->dtype;
    run_elementwise(loops.elementwise->operations[settings->op][dtype],
                    calls_math(settings->op, dtype), in, operands, out[0]);
    return IVYC_OK;
}
