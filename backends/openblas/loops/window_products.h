/* The two multipliers, for one float type T. A wide panel is [lines, PANEL_WIDTH], and a narrow one
 * is [NARROW_WIDTH, lines]. */

static bool TYPED(are_finite)(const void *data, int64_t n) {
    const T *x = data;
    MASK faults = {0};
    bool is_finite = true;
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) faults |= (MASK)(LOAD(x + i) * 0 != 0);
    for (; i < n; i++) is_finite &= x[i] * 0 == 0;
    for (int lane = 0; lane < LANES; lane++) is_finite &= !faults[lane];
    return is_finite;
}

static void TYPED(copy_rows)(void *result, const void *source, int64_t rows, int64_t length,
                             int64_t step) {
    const T *from = source;
    T *to = result;
    if (step == length) {
        memcpy(to, from, (size_t)(rows * length) * sizeof(T));
    } else if (length < LANES) {
        for (int64_t i = 0; i < length; i++)
            for (int64_t row = 0; row < rows; row++) to[row * length + i] = from[row * step + i];
    } else {
        for (int64_t next = 0; next < length; next += LANES) {
            int64_t i = at_most(length - LANES, next);
            for (int64_t row = 0; row < rows; row++) {
                /* What follows each row is wanted next. */
                __builtin_prefetch(from + row * step + i + length, 0, 2);
                STORE(to + row * length + i, LOAD(from + row * step + i));
            }
        }
    }
}

static void TYPED(pack_wide)(const struct packing *packing) {
    const struct packing p = *packing;
    const T *from = p.from;
    T *to = (T *)p.packed + p.first_line * PANEL_WIDTH;
    int64_t adjacent = p.column_step == 1 ? p.columns / PANEL_WIDTH * PANEL_WIDTH : 0;
    for (int64_t line = 0; line < p.lines; line++) {
        const T *ahead = from + at_most(p.lines - 1, line + LINES_AHEAD) * p.line_step;
        for (int64_t column = 0; column < adjacent; column += PANEL_WIDTH) {
            __builtin_prefetch(ahead + column);
            UNROLLED
            for (int v = 0; v < TILE_VECTORS; v++)
                STORE(to + column * p.all_lines + line * PANEL_WIDTH + v * LANES,
                      LOAD(from + line * p.line_step + column + v * LANES));
        }
    }

    for (int64_t column = adjacent; column < p.columns; column += PANEL_WIDTH) {
        T *panel = to + column * p.all_lines;
        int64_t width = at_most(PANEL_WIDTH, p.columns - column), done = 0;
        if (width < PANEL_WIDTH) memset(panel, 0, (size_t)(p.lines * PANEL_WIDTH) * sizeof(T));
        for (; done + LANES <= width; done += LANES) {
            const T *source = from + (column + done) * p.column_step;
            for (int64_t line = 0; line < p.lines; line++, source += p.line_step) {
                VECTOR gathered = {0};
                UNROLLED
                for (int i = 0; i < LANES; i++) gathered[i] = source[i * p.column_step];
                STORE(panel + line * PANEL_WIDTH + done, gathered);
            }
        }
        for (; done < width; done++)
            for (int64_t line = 0; line < p.lines; line++)
                panel[line * PANEL_WIDTH + done] =
                    from[line * p.line_step + (column + done) * p.column_step];
    }
}

static __attribute__((noinline)) void TYPED(store_part)(T *to, const T *sums, int64_t count,
                                                        bool adds) {
    for (int64_t i = 0; i < count; i++) to[i] = adds ? to[i] + sums[i] : sums[i];
}

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
INLINED void TYPED(wide_tile)(const struct window_product *p, int64_t row, int64_t column, int rows,
                              int vectors) {
    const T *from[TILE_ROWS], *panel = (const T *)p->packed + column * p->lines;
    T *to = (T *)p->to + column;
    VECTOR sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        from[r] = (const T *)p->from + p->from_rows[row + r];
        __builtin_prefetch(to + p->to_rows[row + r], 1);
        UNROLLED
        for (int v = 0; v < vectors; v++) sums[r][v] = (VECTOR){0};
    }
    int64_t step = p->step;
    for (const struct terms *terms = p->terms; terms < p->terms + p->term_count; terms++) {
        const T *line = panel + terms->line * PANEL_WIDTH,
                *end = line + terms->length * PANEL_WIDTH;
        int64_t at = terms->from;
        do {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                VECTOR factor = BROADCAST(from[r][at]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[r][v] = TYPED(MULTIPLY_ADD)(factor, LOAD(line + v * LANES), sums[r][v]);
            }
            at += step;
            line += PANEL_WIDTH;
        } while (line != end);
    }
    bool adds = p->adds;
    int64_t width = p->columns - column;
    if (width >= vectors * LANES) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            T *result = to + p->to_rows[row + r];
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                if (adds) sums[r][v] += LOAD(result + v * LANES);
                STORE(result + v * LANES, sums[r][v]);
            }
        }
        return;
    }
    T spilled[TILE_ROWS][PANEL_WIDTH];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) STORE(spilled[r] + v * LANES, sums[r][v]);
    }
    for (int r = 0; r < rows; r++)
        TYPED(store_part)(to + p->to_rows[row + r], spilled[r], width, adds);
}

INLINED void TYPED(wide_rows)(const struct window_product *p, int64_t row, int rows) {
    int64_t column = 0;
    for (; p->columns - column > LANES; column += PANEL_WIDTH)
        TYPED(wide_tile)(p, row, column, rows, TILE_VECTORS);
    if (column < p->columns) TYPED(wide_tile)(p, row, column, rows, 1);
}

static void TYPED(multiply_wide)(const struct window_product *p) {
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        /* A short tile waits on the latency of its few sums, so the last two are made even. */
        int64_t left = p->rows - row;
        rows = left <= TILE_ROWS ? left : at_most(TILE_ROWS, (left + 1) / 2);
        switch (rows) {
        case 1: TYPED(wide_rows)(p, row, 1); break;
        case 2: TYPED(wide_rows)(p, row, 2); break;
        case 3: TYPED(wide_rows)(p, row, 3); break;
        case 4: TYPED(wide_rows)(p, row, 4); break;
        case 5: TYPED(wide_rows)(p, row, 5); break;
        default: TYPED(wide_rows)(p, row, TILE_ROWS);
        }
    }
}

static void TYPED(pack_narrow)(const struct packing *p) {
    const T *from = p->from;
    for (int64_t column = 0; column < p->columns || column % NARROW_WIDTH != 0; column++)
        for (int64_t line = 0; line < p->lines; line++)
            ((T *)p->packed)[column * p->all_lines + p->first_line + line] =
                column < p->columns ? from[line * p->line_step + column * p->column_step] : 0;
}

INLINED T TYPED(sum_of_lanes)(VECTOR vector) {
    typedef T shortest __attribute__((vector_size(16)));
    union {
        VECTOR whole;
        shortest parts[VECTOR_BYTES / 16];
    } split = {vector};
    shortest sums = split.parts[0];
    UNROLLED
    for (int i = 1; i < VECTOR_BYTES / 16; i++) sums += split.parts[i];
    T total = sums[0];
    UNROLLED
    for (size_t i = 1; i < 16 / sizeof(T); i++) total += sums[i];
    return total;
}

/* Rows past the last repeat it, and are not stored. */
static void TYPED(narrow_tile)(const struct window_product *p, int64_t row, int64_t column) {
    const T *from[NARROW_ROWS], *panel = (const T *)p->packed + column * p->lines;
    VECTOR sums[NARROW_ROWS][NARROW_WIDTH];
    T totals[NARROW_ROWS][NARROW_WIDTH];
    UNROLLED
    for (int r = 0; r < NARROW_ROWS; r++) {
        from[r] = (const T *)p->from + p->from_rows[at_most(p->rows - 1, row + r)];
        UNROLLED
        for (int c = 0; c < NARROW_WIDTH; c++) sums[r][c] = (VECTOR){0};
    }
    const struct terms *end = p->terms + p->term_count;
    for (const struct terms *terms = p->terms; terms < end; terms++) {
        for (int64_t i = 0; i + LANES <= terms->length; i += LANES) {
            UNROLLED
            for (int r = 0; r < NARROW_ROWS; r++) {
                VECTOR factors = LOAD(from[r] + terms->from + i);
                UNROLLED
                for (int c = 0; c < NARROW_WIDTH; c++)
                    sums[r][c] = TYPED(MULTIPLY_ADD)(
                        factors, LOAD(panel + c * p->lines + terms->line + i), sums[r][c]);
            }
        }
    }
    UNROLLED
    for (int r = 0; r < NARROW_ROWS; r++) {
        UNROLLED
        for (int c = 0; c < NARROW_WIDTH; c++) totals[r][c] = TYPED(sum_of_lanes)(sums[r][c]);
    }
    for (const struct terms *terms = p->terms; terms < end; terms++)
        for (int64_t i = terms->length & -LANES; i < terms->length; i++)
            for (int r = 0; r < NARROW_ROWS; r++)
                for (int c = 0; c < NARROW_WIDTH; c++)
                    totals[r][c] +=
                        from[r][terms->from + i] * panel[c * p->lines + terms->line + i];
    for (int r = 0; r < at_most(NARROW_ROWS, p->rows - row); r++) TYPED(store_part)
    ((T *)p->to + p->to_rows[row + r] + column, totals[r],
     at_most(NARROW_WIDTH, p->columns - column), p->adds);
}

static void TYPED(multiply_narrow)(const struct window_product *p) {
    for (int64_t row = 0; row < p->rows; row += NARROW_ROWS)
        for (int64_t column = 0; column < p->columns; column += NARROW_WIDTH)
            TYPED(narrow_tile)(p, row, column);
}
