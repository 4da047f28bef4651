/* All tensors here are dense. A thread runs along one chunk of a line. */
struct scanning {
    struct lines lines;
    i64 chunks, chunk_length, multiplies, totals_only;
    i64 from, from_factors, to;
};

#ifdef ON_DEVICE

INLINE void take_in(W *total, W *lost, W term, i64 multiplies) {
    if (multiplies)
        *total = mul(*total, term);
    else if (REAL && sizeof(T) == sizeof(float))
        ADD_EXACTLY(W, (*total), (*lost), term);
    else
        *total = add(*total, term);
}

/* With several chunks it runs twice: for their totals and what those lost, and then starting each
 * from those before. */
KERNEL scan_chunks(GLOBAL const T *x, GLOBAL W *totals, GLOBAL T *y, PARAMETERS(struct scanning)) {
    if (THREAD >= p.lines.outer * p.chunks * p.lines.inner) return;
    i64 outer = THREAD, step = p.lines.inner, inner = take_digit(&outer, step),
        chunk = take_digit(&outer, p.chunks), start = outer * p.lines.length * step + inner;
    W total = (W)p.multiplies, lost = 0;
    for (i64 before = 0; before < chunk && !p.totals_only; before++) {
        GLOBAL const W *pair = totals + 2 * ((outer * p.chunks + before) * step + inner);
        take_in(&total, &lost, pair[0], p.multiplies);
        lost += pair[1];
    }
    i64 first = chunk * p.chunk_length;
    for (i64 i = first; i < first + p.chunk_length && i < p.lines.length; i++) {
        take_in(&total, &lost, x[p.from + start + i * step], p.multiplies);
        if (!p.totals_only) y[p.to + start + i * step] = (T)WITH_LOST(total, lost);
    }
    if (!p.totals_only) return;
    totals[2 * THREAD] = total;
    totals[2 * THREAD + 1] = lost;
}

KERNEL run_recurrence(GLOBAL const T *factors, GLOBAL const T *x, GLOBAL T *y,
                      PARAMETERS(struct scanning)) {
    if (THREAD >= p.lines.outer * p.lines.inner) return;
    i64 outer = THREAD, step = p.lines.inner, inner = take_digit(&outer, step),
        start = outer * p.lines.length * step + inner;
    W value = 0;
    for (i64 i = 0; i < p.lines.length; i++) {
        if (i > 0) value *= factors[p.from_factors + start + i * step];
        value += x[p.from + start + i * step];
        y[p.to + start + i * step] = (T)value;
    }
}

#endif
