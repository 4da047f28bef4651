/* What the kernels share that sum up each row and then rewrite it. The source of one is this file,
 * one that defines the following, and sweep.h.
 *
 *   struct summary                        of some of a row's elements
 *   no_summary(), merged(a, b)
 *   with_pack(p, row, summary, x, count)  takes in more elements
 *   finish_row(p, row, share, summary)    writes the thread's share of the results */
enum row_work { SOFTMAX, LOG_SOFTMAX, CENTRED_NORM, RMS_NORM, MOMENTS };
enum { MOST_SUMMARY_BYTES = 32 };

/* x is dense [outer, cells, groups, width], and has a row for each `outer` and group. The weight
 * and the bias are [groups, width]. */
struct rows {
    struct fold_plan fold;
    i64 work, cells, groups, width;
    i64 from, to;
    i64 starts[3], steps[3]; /* of the other inputs: the weight, the bias and epsilon */
};

#ifdef ON_DEVICE

struct row {
    GLOBAL const T *x, *weight, *bias, *epsilon;
    GLOBAL T *y;
    i64 start, first_channel;
};

/* Where a pack lies in x, and in the weight. */
struct piece {
    i64 place, channel;
    int count;
};

INLINE struct piece piece_of(const struct rows *p, const struct row *row, i64 number) {
    i64 cell = 0;
    if (p->cells > 1) {
        cell = number;
        number = take_digit(&cell, (p->width + WIDTH - 1) / WIDTH);
    }
    const struct piece piece = {row->start + cell * p->groups * p->width + number * WIDTH,
                                row->first_channel + number * WIDTH,
                                (int)lesser(WIDTH, p->width - number * WIDTH)};
    return piece;
}

INLINE pack read_pack(GLOBAL const T *line, i64 index, i64 step, int count) {
    pack x;
    LOAD_PACK(pack, x, line + index * step, step, count);
    return x;
}

#endif
