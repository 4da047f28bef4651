/* One pass of a stable radix sort of targets by their cells. A group takes a tile of them.
 *
 * With several tiles it runs twice. The first run counts each digit in each tile, into `counts`
 * [digit, tile]. The second is given the running sum of those. */
enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS, TARGETS_EACH = 8 };

struct radix_pass {
    i64 count, tiles, shift, counts_only;
};

#ifdef ON_DEVICE

/* A count of 16 bits for each digit. */
struct tally {
    u64 words[DIGITS / 4];
};

INLINE void count_digit(struct tally *tally, int digit) {
    FOR_EACH(i, DIGITS / 4) tally->words[i] += (u64)(digit / 4 == i) << digit % 4 * 16;
}

INLINE int count_of(struct tally tally, int digit) {
    u64 word = 0;
    FOR_EACH(i, DIGITS / 4) word |= digit / 4 == i ? tally.words[i] : 0;
    return (int)(word >> digit % 4 * 16) & 0xffff;
}

INLINE int digit_of(const struct radix_pass *p, i64 cell) {
    return (int)((cell + 1) >> p->shift) & (DIGITS - 1);
}

KERNEL ivyc_sort_by_digit(GLOBAL const struct target *from, GLOBAL i64 *counts,
                          GLOBAL struct target *to, PARAMETERS(struct radix_pass)) {
    SHARED struct tally tallies[GROUP]; /* each of all the lanes up to its own */
    SHARED i64 starts[DIGITS];
    const i64 first = THREAD * TARGETS_EACH, end = lesser(first + TARGETS_EACH, p.count);
    struct tally own = {{0}};
    for (i64 i = first; i < end; i++) count_digit(&own, digit_of(&p, from[i].cell));
    for (int distance = 1; distance < GROUP; distance *= 2) {
        tallies[LANE] = own;
        BARRIER();
        if (LANE >= distance)
            FOR_EACH(i, DIGITS / 4) own.words[i] += tallies[LANE - distance].words[i];
        BARRIER();
    }
    tallies[LANE] = own;
    BARRIER();

    for (int digit = LANE; digit < DIGITS; digit += GROUP) {
        const i64 place = digit * p.tiles + GROUP_NUMBER;
        i64 start = 0;
        if (p.counts_only)
            counts[place] = count_of(tallies[GROUP - 1], digit);
        else if (p.tiles > 1 && place > 0)
            start = counts[place - 1];
        else
            for (int less = 0; less < digit; less++) start += count_of(tallies[GROUP - 1], less);
        starts[digit] = start;
    }
    BARRIER();

    struct tally before = {{0}};
    if (LANE > 0) before = tallies[LANE - 1];
    for (i64 i = first; i < end && !p.counts_only; i++) {
        const struct target target = from[i];
        const int digit = digit_of(&p, target.cell);
        to[starts[digit] + count_of(before, digit)] = target;
        count_digit(&before, digit);
    }
}

#endif
