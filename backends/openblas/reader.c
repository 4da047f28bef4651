#include "backends/openblas/reader.h"

#include <string.h>

static void fill_with_period(struct reader *reader, int64_t count) {
    size_t size = (size_t)reader->view->item_size, period = (size_t)reader->period * size,
           wanted = (size_t)count * size + period - size;
    copy_run((int)size, reader->packed, 1, ivyc_view_data(reader->view), reader->row.steps[0],
             reader->period);
    for (size_t filled = period; filled < wanted; filled *= 2)
        memcpy(reader->packed + filled, reader->packed,
               filled < wanted - filled ? filled : wanted - filled);
}

void start_reading(struct reader *reader, const ivyc_view *view, int64_t first, int64_t end) {
    reader->view = view;
    walk_over(&reader->rows, VIEWS(view), ALL_AXES);
    reader->row = walk_take_row(&reader->rows);
    reader->column = first > 0 ? first % reader->row.length : 0;
    if (first > 0) walk_skip(&reader->rows, first / reader->row.length);
    reader->filled_from = NULL;
    reader->may_be_timed = true;
    bool repeats = reader->rows.rank == 1 && reader->rows.axes[0].steps[0] == 0;
    reader->period = repeats && reader->row.length < LONG_ROW ? reader->row.length : 0;
    if (reader->period) fill_with_period(reader, smaller(CHUNK, end - first));
}

static const char *take_run(struct reader *reader, int64_t run) {
    const char *from =
        element_at(reader->view, reader->rows.at[0] + reader->column * reader->row.steps[0]);
    reader->column += run;
    if (reader->column == reader->row.length) {
        reader->column = 0;
        walk_next(&reader->rows);
    }
    return from;
}

/* Packs as many whole rows as lie evenly spaced from here, if each is one element repeated. Gives
 * how many elements that was. */
static int64_t spread_rows(struct reader *reader, char *to, int64_t room) {
    struct walk *rows = &reader->rows;
    if (reader->row.steps[0] != 0 || reader->column > 0 || rows->rank == 0) return 0;
    int last = rows->rank - 1;
    int64_t step = rows->axes[last].steps[0],
            count = smaller(room / reader->row.length, rows->axes[last].length - rows->index[last]);
    if (count == 0) return 0;
    loops.moves->spread[reader->view->item_size](to, element_at(reader->view, rows->at[0]), step,
                                                 count, reader->row.length);
    rows->index[last] += count - 1;
    rows->at[0] += (count - 1) * step;
    walk_next(rows);
    return count * reader->row.length;
}

/* Repeating a broadcast operand is part of the function's own work, and is no layout copy. */
static bool is_broadcast(const struct reader *reader) {
    for (int axis = 0; axis < reader->rows.rank; axis++)
        if (reader->rows.axes[axis].steps[0] == 0) return true;
    return reader->row.steps[0] == 0;
}

const void *read_next(struct reader *reader, int64_t count) {
    int size = reader->view->item_size;
    int64_t step = reader->row.steps[0], left = reader->row.length - reader->column;
    if (reader->period) {
        const char *start = reader->packed + reader->column * size;
        reader->column = (reader->column + count) % reader->period;
        return start;
    }
    if (count <= left && step == 1) return take_run(reader, count);
    if (count <= left && step == 0) {
        const char *from = take_run(reader, count);
        if (from != reader->filled_from)
            loops.moves->spread[size](reader->packed, from, 0, 1,
                                      smaller(CHUNK, reader->row.length));
        reader->filled_from = from;
        return reader->packed;
    }
    reader->filled_from = NULL;
    reader->may_be_timed = reader->may_be_timed && count >= SHORTEST_TIMED_COPY &&
                           !is_broadcast(reader) && begin_layout_copy(count, true);
    for (int64_t done = 0, run; done < count; done += run) {
        if ((run = spread_rows(reader, reader->packed + done * size, count - done))) continue;
        run = smaller(count - done, reader->row.length - reader->column);
        copy_run(size, reader->packed + done * size, 1, take_run(reader, run), step, run);
    }
    end_layout_copy(reader->may_be_timed);
    return reader->packed;
}
