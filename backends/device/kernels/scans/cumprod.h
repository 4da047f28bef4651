/* The runs of a running product. */
#ifdef ON_DEVICE

struct run {
    struct unbounded product;
};

INLINE struct run run_of(const struct scanning *p, struct operands operands, struct spot spot) {
    const struct run run = {unbounded_of(operands.x[place_of(p, spot)], 0)};
    return run;
}

INLINE struct run join(const struct scanning *p, struct run earlier, struct run later) {
    const struct run run = {times(earlier.product, later.product)};
    return run;
}

INLINE void put_run(const struct scanning *p, struct operands operands, struct spot spot,
                    struct run run) {
    operands.y[place_of(p, spot)] = (T)value_in(run.product, 0);
}

#endif
