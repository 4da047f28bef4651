/* One launch of a scan, as scanning.h describes. The order in which runs are joined follows from
 * the shape alone. */
#ifdef ON_DEVICE

INLINE struct run run_at(const struct scanning *p, struct operands operands,
                         GLOBAL const struct run *runs, struct spot spot) {
    if (p->level > 0) return runs[p->own_runs + place_of(p, spot)];
    return run_of(p, operands, spot);
}

KERNEL ivyc_scan_tiles(GLOBAL const T *x, GLOBAL const u8 *more, GLOBAL T *y,
                       GLOBAL struct run *runs, PARAMETERS(struct scanning)) {
    SHARED struct run group[GROUP];
    const struct operands operands = {x + p.from, more, y + p.to};
    const struct fold_share share = share_of_fold(&p.fold);
    struct spot spot = {share.kept, 0, 0};
    spot.inner = take_digit(&spot.outer, p.lines.inner);
    const i64 first = share.first * p.items, end = lesser(first + p.items, share.end);

    /* A thread past the line's end has no run, but nothing that follows it is used. */
    struct run run = {0};
    for (spot.index = first; spot.index < end && p.fold.lanes > 1; spot.index++) {
        const struct run next = run_at(&p, operands, runs, spot);
        run = spot.index > first ? join(&p, run, next) : next;
    }
    for (int distance = 1; distance < (int)p.fold.lanes; distance *= 2) {
        group[LANE] = run;
        BARRIER();
        if (share.lane >= distance) run = join(&p, group[LANE - distance * share.spacing], run);
        BARRIER();
    }
    group[LANE] = run;
    BARRIER();

    if (share.end == 0) return;
    spot.index = share.split;
    GLOBAL struct run *tile = runs + p.tile_runs + place_in(spot, p.fold.splits, p.lines.inner);
    if (p.totals_only) {
        if (share.lane == p.fold.lanes - 1) *tile = run;
        return;
    }
    if (share.lane > 0) run = group[LANE - share.spacing];
    if (share.split > 0) {
        const struct run before = tile[-p.lines.inner];
        run = share.lane > 0 ? join(&p, before, run) : before;
    }
    for (spot.index = first; spot.index < end; spot.index++) {
        const struct run next = run_at(&p, operands, runs, spot);
        run = spot.index > 0 ? join(&p, run, next) : next;
        if (p.level > 0)
            runs[p.own_runs + place_of(&p, spot)] = run;
        else
            put_run(&p, operands, spot, run);
    }
}

#endif
