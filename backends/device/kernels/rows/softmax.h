/* Softmax, and its logarithm. */
#ifdef ON_DEVICE

/* The largest element, and the sum of exp(x - top). */
struct summary {
    W top, total;
};

INLINE struct summary no_summary(void) {
    const struct summary none = {-INFINITY, 0};
    return none;
}

INLINE struct summary with_top(struct summary summary, W top) {
    if (top > summary.top) {
        if (summary.total != 0) summary.total *= exp(summary.top - top);
        summary.top = top;
    }
    return summary;
}

INLINE struct summary merged(struct summary a, struct summary b) {
    a = with_top(a, b.top);
    a.total += with_top(b, a.top).total;
    return a;
}

INLINE struct summary with_pack(const struct rows *p, const struct row *row, struct summary summary,
                                pack x, int count) {
    T top = -INFINITY, total = 0;
    FOR_EACH(i, WIDTH) top = fmax(top, x.items[i]);
    summary = with_top(summary, top);
    /* If all so far are -inf, they add nothing. */
    top = summary.top == -INFINITY ? (T)0 : (T)summary.top;
    FOR_EACH(i, WIDTH) total += i < count ? exp(x.items[i] - top) : (T)0;
    summary.total += total;
    return summary;
}

INLINE void finish_row(const struct rows *p, const struct row *row, struct fold_share share,
                       struct summary summary) {
    const T top = (T)summary.top,
            total = (T)(p->work == LOG_SOFTMAX ? log(summary.total) : summary.total);
    for (i64 number = share.first; number < share.end; number += share.step) {
        const struct piece piece = piece_of(p, row, number);
        pack x = read_pack(row->x, piece.place, 1, piece.count);
        FOR_EACH(i, WIDTH) {
            const T shifted = x.items[i] - top;
            x.items[i] = p->work == LOG_SOFTMAX ? shifted - total : exp(shifted) / total;
        }
        STORE_PACK(pack, x, row->y + p->to + piece.place, 1, piece.count);
    }
}

#endif
