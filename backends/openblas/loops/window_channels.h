/* The windows that keep each channel to itself, for one float type T. Vectors go across the
 * channels, and for those left over, across the cells. Sums are wide, as a window may be large. */

/* `width` is a constant, so that the sums stay in registers. */
INLINED void TYPED(depthwise_block)(const struct cells *cells, int64_t channels, const T *from,
                                    const double *weights, T *to, int width) {
    for (int64_t i = 0; i < cells->count; i++) {
        double sums[CHANNEL_BLOCK] = {0};
        for (const struct tap *tap = cells->taps; tap < cells->taps + cells->tap_count; tap++) {
            const T *cell = from + cells->from[i] + tap->offset;
            const double *weight = weights + tap->index * channels;
#pragma GCC unroll 16
            for (int c = 0; c < width; c++) sums[c] += cell[c] * weight[c];
        }
        T *result = to + cells->to[i];
#pragma GCC unroll 16
        for (int c = 0; c < width; c++) result[c] = (T)sums[c];
    }
}

static void TYPED(depthwise_channel)(const struct cells *cells, int64_t channels, const T *from,
                                     const double *weights, T *to) {
    enum { TOGETHER = 8 };
    struct cells rest = *cells;
    for (; rest.count >= TOGETHER;
         rest.count -= TOGETHER, rest.from += TOGETHER, rest.to += TOGETHER) {
        double sums[TOGETHER] = {0};
        for (const struct tap *tap = rest.taps; tap < rest.taps + rest.tap_count; tap++) {
            const T *met = from + tap->offset;
            double weight = weights[tap->index * channels];
#pragma GCC unroll 16
            for (int i = 0; i < TOGETHER; i++) sums[i] += met[rest.from[i]] * weight;
        }
#pragma GCC unroll 16
        for (int i = 0; i < TOGETHER; i++) to[rest.to[i]] = (T)sums[i];
    }
    TYPED(depthwise_block)(&rest, channels, from, weights, to, 1);
}

static void TYPED(depthwise)(const struct cells *cells, int64_t channels, const void *source,
                             const double *weights, void *result) {
    const T *from = source;
    T *to = result;
    int64_t c = 0;
    for (; c + CHANNEL_BLOCK <= channels; c += CHANNEL_BLOCK)
        TYPED(depthwise_block)(cells, channels, from + c, weights + c, to + c, CHANNEL_BLOCK);
    for (; c + 4 <= channels; c += 4)
        TYPED(depthwise_block)(cells, channels, from + c, weights + c, to + c, 4);
    for (; c < channels; c++)
        TYPED(depthwise_channel)(cells, channels, from + c, weights + c, to + c);
}

INLINED void TYPED(depthwise_filters_block)(const struct cells *cells, const T *from, const T *to,
                                            double *totals, int width) {
    double sums[CHANNEL_BLOCK] = {0};
    for (int64_t i = 0; i < cells->count; i++) {
        const T *x = from + cells->from[i], *y = to + cells->to[i];
#pragma omp simd
        for (int c = 0; c < width; c++) sums[c] += (double)x[c] * y[c];
    }
    for (int c = 0; c < width; c++) totals[c] += sums[c];
}

static void TYPED(depthwise_filters)(const struct cells *cells, int64_t channels,
                                     const void *source, const void *result, double *sums) {
    for (const struct tap *tap = cells->taps; tap < cells->taps + cells->tap_count; tap++) {
        const T *from = (const T *)source + tap->offset, *to = result;
        double *totals = sums + tap->index * channels;
        int64_t c = 0;
        for (; c + CHANNEL_BLOCK <= channels; c += CHANNEL_BLOCK)
            TYPED(depthwise_filters_block)(cells, from + c, to + c, totals + c, CHANNEL_BLOCK);
        for (; c + 4 <= channels; c += 4)
            TYPED(depthwise_filters_block)(cells, from + c, to + c, totals + c, 4);
        for (; c < channels; c++)
            TYPED(depthwise_filters_block)(cells, from + c, to + c, totals + c, 1);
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
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++)
            starts[lane] = list.from[i + at_most(count - 1, lane)] + channel;
        VECTOR best = BROADCAST((T)-INFINITY);
        MASK offsets = {0};
        for (const struct tap *tap = list.taps; tap < list.taps + list.tap_count; tap++) {
            const T *met = from + tap->offset;
            VECTOR values = {0};
#pragma GCC unroll 16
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
