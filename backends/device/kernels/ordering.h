/* All tensors here are dense. A sort orders short runs by counting, and then merges them in pairs.
 * Each thread finds where its own element goes, so none waits for another. */
enum { COUNTED_RUN = 32, SEARCHED_CANDIDATES = 64 };

struct sorting {
    struct lines lines;
    i64 run, descending;
    i64 from_values, from_places, to_values, to_places;
};

/* Each of `winners` threads on a line takes the best of every winners-th candidate. At first the
 * candidates are the elements themselves. */
struct search {
    struct lines lines;
    i64 candidates, winners, first_round, largest;
    i64 from, to;
};

/* One round of top_k. A group takes a tile of GROUP * CANDIDATES_EACH, as pieces of `span`, a power
 * of two. It leaves the best k of each piece, in order, as the next round's candidates. */
enum { CANDIDATES_EACH = 4 };

struct contest {
    struct lines lines;
    i64 k, span, pieces, survivors; /* the last two are of each line */
    i64 first_round, from, to_values, to_places;
};

#ifdef ON_DEVICE

INLINE bool is_below(T a, T b) { return a < b || (a == a && b != b); }

INLINE bool goes_before(T a, T b, i64 descending) {
    return descending ? is_below(b, a) : is_below(a, b);
}

KERNEL ivyc_sort_runs(GLOBAL const T *x, GLOBAL T *values, GLOBAL i64 *places,
                      PARAMETERS(struct sorting)) {
    if (THREAD >= p.lines.outer * p.lines.length * p.lines.inner) return;
    i64 outer = THREAD, step = p.lines.inner, inner = take_digit(&outer, step),
        own = take_digit(&outer, p.lines.length), start = outer * p.lines.length * step + inner;
    GLOBAL const T *line = x + p.from_values + start;
    const T value = line[own * step];
    i64 first = own - own % COUNTED_RUN, to = first;
    for (i64 i = first; i < first + COUNTED_RUN && i < p.lines.length; i++)
        to += i < own ? !goes_before(value, line[i * step], p.descending)
                      : goes_before(line[i * step], value, p.descending);
    values[p.to_values + start + to * step] = value;
    places[p.to_places + start + to * step] = own;
}

KERNEL ivyc_merge_runs(GLOBAL const T *old_values, GLOBAL const i64 *old_places, GLOBAL T *values,
                       GLOBAL i64 *places, PARAMETERS(struct sorting)) {
    if (THREAD >= p.lines.outer * p.lines.length * p.lines.inner) return;
    i64 outer = THREAD, step = p.lines.inner, inner = take_digit(&outer, step),
        own = take_digit(&outer, p.lines.length), start = outer * p.lines.length * step + inner;
    GLOBAL const T *line = old_values + p.from_values + start;
    const T value = line[own * step];
    const bool in_second = (own & p.run) != 0;
    i64 other = (own & ~(p.run - 1)) ^ p.run, low = other,
        high = other + p.run < p.lines.length ? other + p.run : p.lines.length;
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (in_second ? !goes_before(value, line[middle * step], p.descending)
                      : goes_before(line[middle * step], value, p.descending))
            low = middle + 1;
        else
            high = middle;
    }
    i64 to = (own & ~p.run) + low - other;
    values[p.to_values + start + to * step] = value;
    places[p.to_places + start + to * step] = old_places[p.from_places + THREAD];
}

KERNEL ivyc_search_round(GLOBAL const T *x, GLOBAL const i64 *candidates, GLOBAL i64 *winners,
                         PARAMETERS(struct search)) {
    if (THREAD >= p.lines.outer * p.winners * p.lines.inner) return;
    i64 outer = THREAD, step = p.lines.inner, inner = take_digit(&outer, step),
        own = take_digit(&outer, p.winners), best = -1;
    GLOBAL const T *line = x + p.from + outer * p.lines.length * step + inner;
    T best_value = 0;
    for (i64 i = own; i < p.candidates; i += p.winners) {
        i64 place = p.first_round ? i : candidates[(outer * p.candidates + i) * step + inner];
        const T value = line[place * step];
        bool ties = value == best_value || (value != value && best_value != best_value),
             beats = value != value || (p.largest ? value > best_value : value < best_value);
        if (best >= 0 && (ties ? place > best : !beats)) continue;
        best = place;
        best_value = value;
    }
    winners[p.to + THREAD] = best;
}

/* Where a line starts in a tensor like `lines`, but of this length. */
INLINE i64 start_of_line(struct lines lines, i64 line, i64 length) {
    const i64 inner = take_digit(&line, lines.inner);
    return line * length * lines.inner + inner;
}

/* A merge sort in shared memory, whose runs keep only their first k. Equal values stay in order. */
KERNEL ivyc_keep_largest(GLOBAL const T *x, GLOBAL const i64 *old_places, GLOBAL T *values,
                         GLOBAL i64 *places, PARAMETERS(struct contest)) {
    enum { TILE = GROUP * CANDIDATES_EACH };
    SHARED T tile[TILE];
    SHARED u16 orders[2][TILE];
    const int span = (int)p.span, k = (int)p.k;
    i64 first_line = GROUP_NUMBER;
    const i64 piece = take_digit(&first_line, p.pieces), step = p.lines.inner;
    first_line *= TILE / span;
    const int filled = (int)lesser(span, p.lines.length - piece * span),
              end = span * (int)lesser(TILE / span, p.lines.outer * step - first_line);

    for (int cell = LANE; cell < end; cell += GROUP) {
        const int own = cell & (span - 1);
        if (own >= filled) continue;
        tile[cell] = x[p.from + start_of_line(p.lines, first_line + cell / span, p.lines.length) +
                       (piece * span + own) * step];
        orders[0][cell] = (u16)cell;
    }
    int side = 0;
    for (int run = 1; run < span; run *= 2, side = !side) {
        BARRIER();
        for (int cell = LANE; cell < end; cell += GROUP) {
            const int own = cell & (span - 1), rank = own & (run - 1), other = (own - rank) ^ run;
            if (own >= filled || rank >= k) continue;
            const T value = tile[orders[side][cell]];
            int low = 0, high = (int)lesser(lesser(run, k), filled - other);
            while (low < high) {
                const int middle = (low + high) / 2;
                const T rival = tile[orders[side][cell - own + other + middle]];
                if (other < own ? !is_below(rival, value) : is_below(value, rival))
                    low = middle + 1;
                else
                    high = middle;
            }
            if (rank + low < k) orders[!side][(cell & ~run) + low] = orders[side][cell];
        }
    }
    BARRIER();
    for (int cell = LANE; cell < end; cell += GROUP) {
        const int rank = cell & (span - 1);
        if (rank >= filled || rank >= k) continue;
        const i64 line = first_line + cell / span,
                  index = piece * span + (orders[side][cell] & (span - 1)),
                  to = start_of_line(p.lines, line, p.survivors) + (piece * k + rank) * step;
        values[p.to_values + to] = tile[orders[side][cell]];
        places[p.to_places + to] =
            p.first_round ? index
                          : old_places[start_of_line(p.lines, line, p.lines.length) + index * step];
    }
}

#endif
