/* The runs that combine a scatter's updates. The second input lists their targets, sorted by cell.
 * A run starts again at each new cell, and the last of a cell is written. */
#ifdef ON_DEVICE

enum { SUM, MIN, MAX };

struct run {
    struct sum sum; /* or, as its `usual`, the extreme */
    i64 starts_cell;
};

INLINE struct run run_of(const struct scanning *p, struct operands operands, struct spot spot) {
    GLOBAL const struct target *target = (GLOBAL const struct target *)operands.more + spot.index;
    const bool starts_cell = spot.index == 0 || target[-1].cell != target->cell;
    spot.index = target->update;
    const W update = operands.x[place_of(p, spot)];
    struct run run = {sum_of(update), starts_cell};
    if (p->combine != SUM) run.sum.usual = update;
    return run;
}

INLINE struct run join(const struct scanning *p, struct run earlier, struct run later) {
    if (later.starts_cell) return later;
    if (p->combine == SUM) earlier.sum = add_sums(earlier.sum, later.sum);
    if (p->combine == MIN) earlier.sum.usual = minimum(earlier.sum.usual, later.sum.usual);
    if (p->combine == MAX) earlier.sum.usual = maximum(earlier.sum.usual, later.sum.usual);
    return earlier;
}

INLINE void put_run(const struct scanning *p, struct operands operands, struct spot spot,
                    struct run run) {
    GLOBAL const struct target *target = (GLOBAL const struct target *)operands.more + spot.index;
    if (!ends_cell(target, p->lines.length - spot.index)) return;
    spot.index = target->cell;
    GLOBAL T *y = operands.y + place_in(spot, p->cells, p->lines.inner);
    if (p->combine == SUM)
        *y = (T)value_of_sum(add_sums(sum_of(p->amends ? (W)*y : (W)0), run.sum));
    else
        *y = (T)run.sum.usual;
}

#endif
