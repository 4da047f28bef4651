/* Slots that order each line along an axis, or find its first few elements in order. */
#include "backends/openblas/entries.h"

/* A selection reads this many elements at a time, and a strided search for an extreme packs them.
 */
enum { CHUNK = 256 };

/* The first k of each line of x, in order. Either output may be NULL. */
struct ordering {
    const ivyc_view *x, *values, *places;
    int axis;
    bool descends;
    int64_t k;
};

/* Room for k + CHUNK entries at least, or for a whole line. */
struct room {
    struct entry *entries, *spare;
    int64_t *places, capacity;
};

static int64_t strided_extreme(const struct line *line) {
    int size = line->item_size;
    /* The best element so far is put before each chunk, so that it wins a tie. */
    _Alignas(8) char packed[(CHUNK + 1) * 8];
    int64_t best = 0;
    for (int64_t first = 1; first < line->n; first += CHUNK) {
        int64_t n = smaller(CHUNK, line->n - first);
        copy_run(size, packed, 1, line->data + best * line->step * size, 1, 1);
        copy_run(size, packed + size, 1, line->data + first * line->step * size, line->step, n);
        int64_t place = loops.extreme(line->dtype, n + 1, packed, line->descends);
        if (place > 0) best = first + place - 1;
    }
    return best;
}

/* Rules out most chunks by their extreme, which is far cheaper to find than their keys. */
static bool may_beat(const struct line *line, int64_t first, int64_t n, uint64_t bar) {
    if (line->step != 1 || !line->descends) return true;
    struct entry best;
    first += loops.extreme(line->dtype, n, line->data + first * line->item_size, true);
    read_entries(line, first, 1, &best);
    return best.key < bar;
}

/* Keeps the elements that beat the kth so far, and cuts them back to k when the room is full. */
static void select_first(const struct line *line, int64_t k, const struct room *room) {
    struct entry *entries = room->entries;
    int64_t held = room->capacity;
    read_entries(line, 0, held, entries);
    for (int64_t next = held;;) {
        order_entries(entries, room->spare, held, room->places);
        if (next == line->n) return;
        for (held = 0; held < k; held++) read_entries(line, room->places[held], 1, entries + held);
        uint64_t bar = entries[k - 1].key;
        while (next < line->n && held + CHUNK <= room->capacity) {
            int64_t n = smaller(CHUNK, line->n - next);
            if (may_beat(line, next, n, bar)) {
                read_entries(line, next, n, room->spare);
                for (int64_t i = 0; i < n; i++)
                    if (room->spare[i].key < bar) entries[held++] = room->spare[i];
            }
            next += n;
        }
    }
}

#define WRITE_VALUES(T)                                                                            \
    for (int64_t i = 0; i < n; i++)                                                                \
    ((T *)to)[i * to_step] = ((const T *)line->data)[places[i] * line->step]

static void write_values(void *to, int64_t to_step, const struct line *line, const int64_t *places,
                         int64_t n) {
    switch (line->item_size) {
    case 1: WRITE_VALUES(uint8_t); break;
    case 4: WRITE_VALUES(uint32_t); break;
    default: WRITE_VALUES(uint64_t);
    }
}

/* A walk over the lines of x, the values and the places, which is at line `first`. */
static void walk_from_line(struct walk *lines, const struct ordering *all, int64_t first) {
    const ivyc_view *x = all->x;
    walk_over(lines, VIEWS(x, all->values ? all->values : x, all->places ? all->places : x),
              ALL_AXES_BUT(all->axis));
    for (int place = lines->rank - 1; first > 0; first /= lines->axes[place--].length) {
        lines->index[place] = first % lines->axes[place].length;
        for (int i = 0; i < lines->views; i++)
            lines->at[i] += lines->index[place] * lines->axes[place].steps[i];
    }
}

static struct line present_line(const struct ordering *all, const struct walk *lines) {
    const ivyc_view *x = all->x;
    return (struct line){element_at(x, lines->at[0]),
                         x->shape[all->axis],
                         x->strides[all->axis],
                         x->dtype,
                         x->item_size,
                         all->descends};
}

static ivyc_status order_lines(void *user, int64_t first, int64_t end) {
    const struct ordering *all = user;
    const ivyc_view *values = all->values, *places = all->places;
    int64_t n = all->x->shape[all->axis], k = all->k;
    struct room room = {.capacity = smaller(n, 2 * k + CHUNK)};
    bool lists_in_place = places && k == n && places->strides[all->axis] == 1;
    room.entries = host->allocate((size_t)room.capacity * (2 * sizeof(struct entry) +
                                                           (lists_in_place ? 0 : sizeof(int64_t))));
    if (!room.entries) return IVYC_ERROR_MEMORY;
    room.spare = room.entries + room.capacity;
    struct walk lines;
    for (walk_from_line(&lines, all, first); first < end; first++, walk_next(&lines)) {
        struct line line = present_line(all, &lines);
        room.places = lists_in_place ? (int64_t *)element_at(places, lines.at[2])
                                     : (int64_t *)(room.spare + room.capacity);
        select_first(&line, k, &room);
        if (values)
            write_values(element_at(values, lines.at[1]), values->strides[all->axis], &line,
                         room.places, k);
        if (places && !lists_in_place)
            copy_run(sizeof(int64_t), element_at(places, lines.at[2]), places->strides[all->axis],
                     room.places, 1, k);
    }
    host->release(room.entries);
    return IVYC_OK;
}

static ivyc_status sort_lines_of_words(void *user, int64_t first, int64_t end) {
    const struct ordering *all = user;
    int64_t n = all->k, from_step = all->x->strides[all->axis],
            to_step = all->values->strides[all->axis];
    int32_t *spare =
        host->allocate((size_t)n * sizeof *spare * (1 + (from_step != 1) + (to_step != 1)));
    if (!spare) return IVYC_ERROR_MEMORY;
    int32_t *packed = spare + n, *sorted = from_step == 1 ? packed : packed + n;
    struct walk lines;
    for (walk_from_line(&lines, all, first); first < end; first++, walk_next(&lines)) {
        const int32_t *from = (const int32_t *)element_at(all->x, lines.at[0]);
        int32_t *to = (int32_t *)element_at(all->values, lines.at[1]);
        if (from_step != 1) copy_run(sizeof *to, packed, 1, from, from_step, n);
        loops.sort(all->x->dtype, n, to_step == 1 ? to : sorted, from_step == 1 ? from : packed,
                   spare);
        if (to_step != 1) copy_run(sizeof *to, to, to_step, sorted, 1, n);
    }
    host->release(spare);
    return IVYC_OK;
}

/* How many of the next lines, up to `most`, are adjacent columns that are best searched together.
 */
static int columns_ahead(const struct walk *lines, const struct line *line, int64_t most) {
    enum { FEWEST_COLUMNS = 8 };
    int last = lines->rank - 1;
    if (last < 0 || lines->axes[last].steps[0] != 1 || line->step == 1 || line->n > INT32_MAX)
        return 0;
    int64_t count = smaller(lines->axes[last].length - lines->index[last], most);
    return count < FEWEST_COLUMNS ? 0 : (int)smaller(count, MOST_EXTREME_COLUMNS);
}

static ivyc_status find_extremes(void *user, int64_t first, int64_t end) {
    const struct ordering *all = user;
    int32_t found[MOST_EXTREME_COLUMNS];
    int num_found = 0, taken = 0;
    struct walk lines;
    for (walk_from_line(&lines, all, first); first < end; first++, walk_next(&lines)) {
        struct line line = present_line(all, &lines);
        if (taken == num_found) {
            taken = 0;
            if ((num_found = columns_ahead(&lines, &line, end - first)))
                loops.column_extremes(line.dtype, line.n, line.step, num_found, line.data,
                                      line.descends, found);
        }
        int64_t *place = (int64_t *)element_at(all->places, lines.at[2]);
        *place = num_found        ? found[taken++]
                 : line.step == 1 ? loops.extreme(line.dtype, line.n, line.data, line.descends)
                                  : strided_extreme(&line);
        if (all->values) write_values(element_at(all->values, lines.at[1]), 0, &line, place, 1);
    }
    return IVYC_OK;
}

/* `nanoseconds` is for each element. */
static ivyc_status share_lines(stretch_work *work, double nanoseconds, struct ordering all) {
    int64_t n = all.x->shape[all.axis];
    if (n > INT64_MAX / 128) return IVYC_ERROR_UNSUPPORTED;
    return share(all.x->count / n, 10 + nanoseconds * (double)n, 1, work, &all);
}

static struct ordering whole_lines(const ivyc_view *x, const ivyc_view *values,
                                   const ivyc_view *places, int axis, bool descends) {
    return (struct ordering){x, values, places, axis, descends, x->shape[axis]};
}

SLOT(openblas_sort) {
    bool descends = settings->op == IVYC_OP_MAXIMUM;
    return share_lines(order_lines, 10,
                       whole_lines(in[0], out[0], out[1], settings->axis, descends));
}

SLOT(openblas_sort_values) {
    struct ordering all = whole_lines(in[0], out[0], NULL, settings->axis, false);
    return in[0]->item_size == sizeof(int32_t) ? share_lines(sort_lines_of_words, 2, all)
                                               : share_lines(order_lines, 10, all);
}

SLOT(openblas_sort_places) {
    return share_lines(order_lines, 10, whole_lines(in[0], NULL, out[0], settings->axis, false));
}

SLOT(openblas_top_k) {
    struct ordering all = {in[0],          out[0], out[1],
                           settings->axis, true,   out[0]->shape[settings->axis]};
    return all.k == 1 ? share_lines(find_extremes, 0.1, all) : share_lines(order_lines, 1, all);
}

SLOT(openblas_arg_reduce) {
    struct ordering all = {in[0], NULL, out[0], settings->axis, settings->op == IVYC_OP_MAXIMUM, 1};
    return share_lines(find_extremes, in[0]->strides[all.axis] == 1 ? 0.1 : 0.3, all);
}
