/* The windows that keep each channel to itself, for one float type T. Vectors go across the
 * channels, and for those left over, across the cells. Sums are wide, as a window may be large. */

/* Some channels of one cell. `vectors` is a constant, so that the sums stay in registers. */
INLINED void TYPED(depthwise_block)(struct cells cells, int64_t channels, const T *from,
                                    const double *weights, T *to, int vectors) {
    wide_vector sums[WIDE_VECTORS] = {{0}};
    for (const struct tap *tap = cells.taps; tap < cells.taps + cells.tap_count; tap++) {
        const T *cell = from + tap->offset;
        const double *weight = weights + tap->index * channels;
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[v] += TYPED(WIDENED)(cell + v * WIDE_LANES) * WIDENED_f64(weight + v * WIDE_LANES);
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        typedef T rounded __attribute__((vector_size(WIDE_LANES * sizeof(T))));
        rounded results = __builtin_convertvector(sums[v], rounded);
        memcpy(to + v * WIDE_LANES, &results, sizeof results);
    }
}

/* One channel of `count` cells from `first`. The count is a constant too. */
INLINED void TYPED(depthwise_cells)(struct cells cells, int64_t channels, const T *from,
                                    const double *weights, T *to, int64_t first, int count) {
    double sums[CELL_BLOCK] = {0};
    for (const struct tap *tap = cells.taps; tap < cells.taps + cells.tap_count; tap++) {
        const T *met = from + tap->offset;
        double weight = weights[tap->index * channels];
        UNROLLED
        for (int i = 0; i < count; i++) sums[i] += met[cells.from[first + i]] * weight;
    }
    UNROLLED
    for (int i = 0; i < count; i++) to[cells.to[first + i]] = (T)sums[i];
}

static void TYPED(depthwise)(const struct cells *cells, int64_t channels, const void *source,
                             const double *weights, void *result) {
    const T *from = source;
    T *to = result;
    for (int64_t i = 0; i < cells->count && channels >= WIDE_LANES; i++) {
        const T *cell = from + cells->from[i];
        T *sums = to + cells->to[i];
        int64_t c = 0;
        for (; c + CHANNEL_BLOCK <= channels; c += CHANNEL_BLOCK)
            TYPED(depthwise_block)(*cells, channels, cell + c, weights + c, sums + c, WIDE_VECTORS);
        for (; c + WIDE_LANES <= channels; c += WIDE_LANES)
            TYPED(depthwise_block)(*cells, channels, cell + c, weights + c, sums + c, 1);
    }
    for (int64_t c = channels - channels % WIDE_LANES; c < channels; c++) {
        int64_t i = 0;
        for (; i + CELL_BLOCK <= cells->count; i += CELL_BLOCK)
            TYPED(depthwise_cells)(*cells, channels, from + c, weights + c, to + c, i, CELL_BLOCK);
        for (; i < cells->count; i++)
            TYPED(depthwise_cells)(*cells, channels, from + c, weights + c, to + c, i, 1);
    }
}

INLINED void TYPED(depthwise_filters_block)(struct cells cells, const T *from, const T *to,
                                            double *totals, int vectors) {
    wide_vector sums[WIDE_VECTORS] = {{0}};
    for (int64_t i = 0; i < cells.count; i++) {
        const T *x = from + cells.from[i], *y = to + cells.to[i];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[v] += TYPED(WIDENED)(x + v * WIDE_LANES) * TYPED(WIDENED)(y + v * WIDE_LANES);
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) *(wide_vector *)(totals + v * WIDE_LANES) += sums[v];
}

static void TYPED(depthwise_filters)(const struct cells *cells, int64_t channels,
                                     const void *source, const void *result, double *sums) {
    for (const struct tap *tap = cells->taps; tap < cells->taps + cells->tap_count; tap++) {
        const T *from = (const T *)source + tap->offset, *to = result;
        double *totals = sums + tap->index * channels;
        int64_t c = 0;
        for (; c + CHANNEL_BLOCK <= channels; c += CHANNEL_BLOCK)
            TYPED(depthwise_filters_block)(*cells, from + c, to + c, totals + c, WIDE_VECTORS);
        for (; c + WIDE_LANES <= channels; c += WIDE_LANES)
            TYPED(depthwise_filters_block)(*cells, from + c, to + c, totals + c, 1);
        for (; c < channels; c++) {
            double sum = 0;
            for (int64_t i = 0; i < cells->count; i++)
                sum += (double)from[cells->from[i] + c] * to[cells->to[i] + c];
            totals[c] += sum;
        }
    }
}

/* Keeps in each lane the first maximum or the last NaN, and the offset of its tap. */
INLINED void TYPED(offer)(VECTOR values, int64_t offset, VECTOR *best, MASK *offsets) {
    /* NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself. */
    MASK wins = (MASK)(values > *best) | (MASK)(values != values);
    *best = (VECTOR)(((MASK)values & wins) | ((MASK)*best & ~wins));
    *offsets = ((int32_t)offset & wins) | (*offsets & ~wins);
}

static void TYPED(max_pool_across_channels)(const struct cells *cells, int64_t channels,
                                            const T *from, T *maxima, int64_t *places) {
    const struct cells list = *cells;
    for (int64_t i = 0; i < list.count; i++) {
        for (int64_t next = 0; next < channels; next += LANES) {
            /* The last vector overlaps the one before. */
            int64_t c = at_most(channels - LANES, next), start = list.from[i] + c,
                    to = list.to[i] + c;
            VECTOR best = LOAD(from + start);
            MASK offsets = {0};
            for (const struct tap *tap = list.taps + 1; tap < list.taps + list.tap_count; tap++)
                TYPED(offer)(LOAD(from + start + tap->offset), tap->offset, &best, &offsets);
            STORE(maxima + to, best);
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                places[to + lane] = start + lane + offsets[lane];
        }
    }
}

static void TYPED(max_pool_across_cells)(const struct cells *cells, int64_t channel, const T *from,
                                         T *maxima, int64_t *places) {
    const struct cells list = *cells;
    for (int64_t i = 0; i < list.count; i += LANES) {
        int64_t starts[LANES], count = at_most(LANES, list.count - i);
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            starts[lane] = list.from[i + at_most(count - 1, lane)] + channel;
        VECTOR best = BROADCAST((T)-INFINITY);
        MASK offsets = {0};
        for (const struct tap *tap = list.taps; tap < list.taps + list.tap_count; tap++) {
            const T *met = from + tap->offset;
            VECTOR values = {0};
            UNROLLED
            for (int lane = 0; lane < LANES; lane++) values[lane] = met[starts[lane]];
            TYPED(offer)(values, tap->offset, &best, &offsets);
        }
        for (int lane = 0; lane < count; lane++) {
            int64_t to = list.to[i + lane] + channel;
            maxima[to] = best[lane];
            places[to] = starts[lane] + offsets[lane];
        }
    }
}

static void TYPED(max_pool)(const struct cells *cells, int64_t channels, const void *from,
                            void *maxima, int64_t *places) {
    if (channels >= LANES)
        TYPED(max_pool_across_channels)(cells, channels, from, maxima, places);
    else
        for (int64_t c = 0; c < channels; c++)
            TYPED(max_pool_across_cells)(cells, c, from, maxima, places);
}
