/* The normalisations, and the moments.
 *
 * Elements are measured from their row's first, so that a large mean costs no digits. If W is no
 * wider than T they are also scaled by a power of two, so that their squares stay in range. */
#ifdef ON_DEVICE

#define IS_WIDER (sizeof(W) > sizeof(T))
#define FARTHEST_EXPONENT (sizeof(W) == 8 ? 1020 : 124)

/* `squares` are of distances from the mean. For RMS_NORM, the sum and so the mean are taken as 0.
 */
struct summary {
    W count, sum, squares, scale;
};

INLINE struct summary no_summary(void) {
    const struct summary none = {0, 0, 0, 1};
    return none;
}

INLINE struct summary with_scale(struct summary summary, W scale) {
    if (IS_WIDER || scale >= summary.scale) return summary;
    const W ratio = scale / summary.scale;
    const struct summary scaled = {summary.count, summary.sum * ratio,
                                   summary.squares * ratio * ratio, scale};
    return scaled;
}

INLINE struct summary merged(struct summary a, struct summary b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    a = with_scale(a, b.scale);
    b = with_scale(b, a.scale);
    const W count = a.count + b.count, gap = b.sum * a.count - a.sum * b.count;
    const struct summary both = {count, a.sum + b.sum,
                                 a.squares + b.squares + gap / (a.count * b.count * count) * gap,
                                 a.scale};
    return both;
}

INLINE W origin_of(const struct rows *p, const struct row *row) {
    const T first = row->x[row->start];
    return p->work != RMS_NORM && isfinite(first) ? (W)first : (W)0;
}

/* A power of two that brings this magnitude near 1. */
INLINE W scale_for(W largest) {
    int exponent = largest == 0 ? -FARTHEST_EXPONENT : FARTHEST_EXPONENT;
    if (largest != 0 && isfinite(largest)) frexp(largest, &exponent);
    return ldexp((W)1, exponent < -FARTHEST_EXPONENT ? FARTHEST_EXPONENT
                                                     : -(int)lesser(exponent, FARTHEST_EXPONENT));
}

INLINE struct summary with_pack(const struct rows *p, const struct row *row, struct summary summary,
                                pack x, int count) {
    const W origin = origin_of(p, row);
    struct summary own = {(W)count, 0, 0, 1};
    if (!IS_WIDER) {
        W largest = fmax(fabs(origin), sqrt((W)*row->epsilon));
        FOR_EACH(i, WIDTH) largest = fmax(largest, fabs((W)x.items[i]));
        own.scale = scale_for(largest);
    }
    W offsets[WIDTH];
    FOR_EACH(i, WIDTH) offsets[i] = x.items[i] * own.scale - origin * own.scale;
    FOR_EACH(i, WIDTH) own.sum += i < count && p->work != RMS_NORM ? offsets[i] : (W)0;
    const W mean = count == WIDTH ? own.sum / WIDTH : own.sum / count;
    FOR_EACH(i, WIDTH) own.squares += i < count ? (offsets[i] - mean) * (offsets[i] - mean) : (W)0;
    return merged(summary, own);
}

INLINE void finish_row(const struct rows *p, const struct row *row, struct fold_share share,
                       struct summary summary) {
    const W scale = IS_WIDER ? (W)1 : summary.scale, origin = origin_of(p, row) * scale,
            mean = summary.sum / summary.count, variance = summary.squares / summary.count;
    if (p->work == MOMENTS) {
        GLOBAL W *moments = (GLOBAL W *)row->y + p->to + share.kept;
        if (!share.writes || share.split > 0) return;
        moments[0] = origin + mean;
        moments[p->fold.kept] = variance;
        return;
    }
    /* Epsilon must not vanish in the scaling, or a constant row would give NaN. */
    W epsilon = *row->epsilon * scale * scale;
    if (*row->epsilon > 0) epsilon = fmax(epsilon, ldexp((W)1, -FARTHEST_EXPONENT));
    const W factor = 1 / sqrt(variance + epsilon);
    for (i64 number = share.first; number < share.end; number += share.step) {
        const struct piece piece = piece_of(p, row, number);
        pack x = read_pack(row->x, piece.place, 1, piece.count);
        const pack weight = read_pack(row->weight, piece.channel, p->steps[0], piece.count);
        FOR_EACH(i, WIDTH)
            x.items[i] = (T)((x.items[i] * scale - origin - mean) * factor) * weight.items[i];
        if (p->work != RMS_NORM) {
            const pack bias = read_pack(row->bias, piece.channel, p->steps[1], piece.count);
            FOR_EACH(i, WIDTH) x.items[i] += bias.items[i];
        }
        STORE_PACK(pack, x, row->y + p->to + piece.place, 1, piece.count);
    }
}

/* x is [cells, width], and the other inputs are the mean, the factor and the bias. */
KERNEL ivyc_standardise(GLOBAL const T *x, GLOBAL const T *means, GLOBAL const T *factors,
                        GLOBAL const T *biases, GLOBAL T *y, PARAMETERS(struct rows)) {
    if (THREAD >= p.fold.kept) return;
    const struct row whole = {0};
    const struct piece piece = piece_of(&p, &whole, THREAD);
    pack own = read_pack(x + p.from, piece.place, 1, piece.count);
    const pack mean = read_pack(means + p.starts[0], piece.channel, p.steps[0], piece.count),
               factor = read_pack(factors + p.starts[1], piece.channel, p.steps[1], piece.count),
               bias = read_pack(biases + p.starts[2], piece.channel, p.steps[2], piece.count);
    FOR_EACH(i, WIDTH)
        own.items[i] = (own.items[i] - mean.items[i]) * factor.items[i] + bias.items[i];
    STORE_PACK(pack, own, y + p.to + piece.place, 1, piece.count);
}

#endif
