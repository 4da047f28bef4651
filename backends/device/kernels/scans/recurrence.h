/* The runs of y[i] = a[i] * y[i - 1] + x[i]. The second input is a. */
#ifdef ON_DEVICE

/* It takes the value before it to factor * value + term. */
struct run {
    struct unbounded factor, term;
};

INLINE struct run run_of(const struct scanning *p, struct operands operands, struct spot spot) {
    GLOBAL const T *factors = (GLOBAL const T *)operands.more + p->more_from;
    const struct run run = {unbounded_of(factors[place_of(p, spot)], 0),
                            unbounded_of(operands.x[place_of(p, spot)], 0)};
    return run;
}

INLINE struct run join(const struct scanning *p, struct run earlier, struct run later) {
    const struct run run = {times(earlier.factor, later.factor),
                            plus(times(later.factor, earlier.term), later.term)};
    return run;
}

INLINE void put_run(const struct scanning *p, struct operands operands, struct spot spot,
                    struct run run) {
    operands.y[place_of(p, spot)] = (T)value_in(run.term, 0);
}

#endif
