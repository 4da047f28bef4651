/* The multipliers, for one float type T. A wide panel is [lines, panel_width], and a narrow one is
 * [NARROW_WIDTH, lines]. */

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

INLINED void TYPED(pack_panels)(const struct packing *packing, int64_t panel_width) {
    const struct packing p = *packing;
    const T *from = p.from;
    T *to = (T *)p.packed + p.first_line * panel_width;
    int64_t adjacent = p.column_step == 1 ? p.columns / panel_width * panel_width : 0;
    for (int64_t line = 0; line < p.lines; line++) {
        const T *ahead = from + at_most(p.lines - 1, line + LINES_AHEAD) * p.line_step;
        for (int64_t column = 0; column < adjacent; column += panel_width) {
            __builtin_prefetch(ahead + column);
            UNROLLED
            for (int v = 0; v < panel_width / LANES; v++)
                STORE(to + column * p.all_lines + line * panel_width + v * LANES,
                      LOAD(from + line * p.line_step + column + v * LANES));
        }
    }

    for (int64_t column = adjacent; column < p.columns; column += panel_width) {
        T *panel = to + column * p.all_lines;
        int64_t width = at_most(panel_width, p.columns - column), done = 0;
        if (width < panel_width) memset(panel, 0, (size_t)(p.lines * panel_width) * sizeof(T));
        if (sizeof(T) == sizeof(uint32_t) && p.line_step == 1 && p.lines % 4 == 0)
            FOR_THIS_SET(moves).transpose_words((uint32_t *)panel, panel_width,
                                                (const uint32_t *)(from + column * p.column_step),
                                                p.column_step, p.lines, done = width & -4);
        for (; done + LANES <= width; done += LANES) {
            const T *source = from + (column + done) * p.column_step;
            for (int64_t line = 0; line < p.lines; line++, source += p.line_step) {
                VECTOR gathered = {0};
                UNROLLED
                for (int i = 0; i < LANES; i++) gathered[i] = source[i * p.column_step];
                STORE(panel + line * panel_width + done, gathered);
            }
        }
        for (; done < width; done++)
            for (int64_t line = 0; line < p.lines; line++)
                panel[line * panel_width + done] =
                    from[line * p.line_step + (column + done) * p.column_step];
    }
}

static __attribute__((noinline)) void TYPED(store_part)(T *to, const T *sums, int64_t count,
                                                        bool adds) {
    for (int64_t i = 0; i < count; i++) to[i] = adds ? to[i] + sums[i] : sums[i];
}

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
INLINED void TYPED(wide_tile)(const struct window_product *p, int64_t row, int64_t column, int rows,
                              int vectors, int64_t panel_width) {
    const T *from[TILE_ROWS], *panel = (const T *)p->packed + column * p->lines;
    T *to = (T *)p->to + column;
    VECTOR sums[TILE_ROWS][MOST_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        from[r] = (const T *)p->from + p->from_rows[row + r];
        UNROLLED
        for (int i = 0; i < vectors * VECTOR_BYTES; i += LINE_BYTES)
            __builtin_prefetch((char *)(to + p->to_rows[row + r]) + i, 1);
        UNROLLED
        for (int v = 0; v < vectors; v++) sums[r][v] = (VECTOR){0};
    }
    int64_t step = p->step;
    struct prefetcher ahead = p->prefetcher ? *p->prefetcher : (struct prefetcher){p->packed, 0};
    for (const struct terms *terms = p->terms; terms < p->terms + p->term_count; terms++) {
        const T *line = panel + terms->line * panel_width,
                *end = line + terms->length * panel_width;
        int64_t at = terms->from;
        do {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                VECTOR factor = BROADCAST(from[r][at]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[r][v] = TYPED(MULTIPLY_ADD)(factor, LOAD(line + v * LANES), sums[r][v]);
            }
            __builtin_prefetch(ahead.next, 0, 2);
            ahead.next += ahead.step;
            at += step;
            line += panel_width;
        } while (line != end);
    }
    if (p->prefetcher) p->prefetcher->next = ahead.next;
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
    T spilled[TILE_ROWS][MOST_VECTORS * LANES];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) STORE(spilled[r] + v * LANES, sums[r][v]);
    }
    for (int r = 0; r < rows; r++)
        TYPED(store_part)(to + p->to_rows[row + r], spilled[r], width, adds);
}

/* The last panel takes a tile of half the width, if that is enough. */
INLINED void TYPED(wide_rows)(const struct window_product *p, int64_t row, int rows, int vectors) {
    int64_t column = 0, panel_width = vectors * LANES;
    for (; p->columns - column > panel_width / 2; column += panel_width)
        TYPED(wide_tile)(p, row, column, rows, vectors, panel_width);
    if (column < p->columns) TYPED(wide_tile)(p, row, column, rows, vectors / 2, panel_width);
}

INLINED void TYPED(multiply_panels)(const struct window_product *p, int vectors) {
    for (int64_t row = 0, rows; row < p->rows; row += rows) {
        /* A short tile waits on the latency of its few sums, so the last two are made even. */
        int64_t left = p->rows - row;
        rows = left <= TILE_ROWS ? left : at_most(TILE_ROWS, (left + 1) / 2);
        switch (rows) {
        case 1: TYPED(wide_rows)(p, row, 1, vectors); break;
        case 2: TYPED(wide_rows)(p, row, 2, vectors); break;
        case 3: TYPED(wide_rows)(p, row, 3, vectors); break;
        case 4: TYPED(wide_rows)(p, row, 4, vectors); break;
        case 5: TYPED(wide_rows)(p, row, 5, vectors); break;
        default: TYPED(wide_rows)(p, row, TILE_ROWS, vectors);
        }
    }
}

static void TYPED(pack_wide)(const struct packing *p) {
    TYPED(pack_panels)(p, TILE_VECTORS * LANES);
}

static void TYPED(multiply_wide)(const struct window_product *p) {
    TYPED(multiply_panels)(p, TILE_VECTORS);
}

#if VECTOR_BYTES == 64
static void TYPED(pack_widest)(const struct packing *p) {
    TYPED(pack_panels)(p, MOST_VECTORS * LANES);
}

static void TYPED(multiply_widest)(const struct window_product *p) {
    TYPED(multiply_panels)(p, MOST_VECTORS);
}
#endif

static void TYPED(pack_narrow)(const struct packing *p) {
    const T *from = p->from;
    for (int64_t column = 0; column < p->columns || column % NARROW_WIDTH != 0; column++)
        for (int64_t line = 0; line < p->lines; line++)
            ((T *)p->packed)[column * p->all_lines + p->first_line + line] =
                column < p->columns ? from[line * p->line_step + column * p->column_step] : 0;
}

DEFINE_SUM_OF_LANES(TYPED(sum_of_lanes), VECTOR, T)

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
