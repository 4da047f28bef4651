/* Sums that may be taken in any order. A part of a float sum could overflow where the whole does
 * not, so huge terms are summed apart, in a larger unit. What the other additions lose is kept. */
#ifdef ON_DEVICE

struct sum {
    W usual, lost, huge;
};

#if REAL

#if HAS_FLOAT64
#define HUGE_TERM 0x1p960
#else
#define HUGE_TERM 0x1p64F
#endif

INLINE struct sum sum_of(W x) {
    const bool is_usual = fabs(x) < HUGE_TERM;
    const struct sum sum = {is_usual ? x : (W)0, 0, is_usual ? (W)0 : x * 0x1p-64F};
    return sum;
}

INLINE struct sum add_sums(struct sum a, struct sum b) {
    ADD_EXACTLY(W, a.usual, a.lost, b.usual);
    a.lost += b.lost;
    a.huge += b.huge;
    return a;
}

INLINE W value_of_sum(struct sum sum) {
    const W usual = WITH_LOST(sum.usual, sum.lost);
    return sum.huge == 0 ? usual : (sum.huge + usual * 0x1p-64F) * 0x1p64F;
}

#else

INLINE struct sum sum_of(W x) {
    const struct sum sum = {x, 0, 0};
    return sum;
}

INLINE struct sum add_sums(struct sum a, struct sum b) { return sum_of(add(a.usual, b.usual)); }

INLINE W value_of_sum(struct sum sum) { return sum.usual; }

#endif
#endif
