/* The runs of a running sum. */
#ifdef ON_DEVICE

struct run {
    struct sum sum;
};

INLINE struct run run_of(const struct scanning *p, struct operands operands, struct spot spot) {
    const struct run run = {sum_of(add(0, operands.x[place_of(p, spot)]))}; /* -0 counts as 0 */
    return run;
}

INLINE struct run join(const struct scanning *p, struct run earlier, struct run later) {
    const struct run run = {add_sums(earlier.sum, later.sum)};
    return run;
}

INLINE void put_run(const struct scanning *p, struct operands operands, struct spot spot,
                    struct run run) {
    operands.y[place_of(p, spot)] = (T)value_of_sum(run.sum);
}

#endif
