/* Cross-product matrices, with a thread for each entry so that the writes coalesce. */

struct skewing {
    struct layout vectors;
    i64 vector_step, matrices_start;
};

#ifdef ON_DEVICE

KERNEL ivyc_skew_symmetric(GLOBAL const T *vectors, GLOBAL T *matrices,
                           PARAMETERS(struct skewing)) {
    if (THREAD >= 9 * p.vectors.count) return;
    i64 vector = THREAD, column = take_digit(&vector, 3), row = take_digit(&vector, 3);
    T entry = 0;
    if (row != column) {
        i64 at[LAYOUT_OPERANDS];
        locate(&p.vectors, vector, at);
        entry = vectors[at[0] + (3 - row - column) * p.vector_step];
        if (column == row + 1 || column == row - 2) entry = -entry;
    }
    matrices[p.matrices_start + THREAD] = entry;
}

#endif
