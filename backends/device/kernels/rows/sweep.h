/* Threads take their shares of a row as they do of a fold. Where rows are few and long, the first
 * launch only sums up parts of them, and each group of the second merges those. */
#ifdef ON_DEVICE

KERNEL ivyc_sweep_rows(GLOBAL const T *x, GLOBAL const T *weight, GLOBAL const T *bias,
                       GLOBAL const T *epsilon, GLOBAL T *y, GLOBAL struct summary *parts,
                       PARAMETERS(struct rows)) {
    SHARED struct summary group[GROUP];
    const struct fold_share share = share_of_fold(&p.fold);
    i64 outer = lesser(share.kept, p.fold.kept - 1);
    const i64 channel = take_digit(&outer, p.groups) * p.width;
    const struct row row = {x + p.from,
                            weight + p.starts[0],
                            bias + p.starts[1],
                            epsilon + p.starts[2],
                            y,
                            outer * p.cells * p.groups * p.width + channel,
                            channel};

    struct summary own = no_summary();
    const i64 known_parts = p.fold.finishing && share.end > 0 ? p.fold.splits : 0;
    for (i64 part = share.lane; part < known_parts; part += p.fold.lanes)
        own = merged(own, parts[share.kept * p.fold.splits + part]);
    for (i64 number = share.first; number < share.end && !p.fold.finishing; number += share.step) {
        const struct piece piece = piece_of(&p, &row, number);
        own = with_pack(&p, &row, own, read_pack(row.x, piece.place, 1, piece.count), piece.count);
    }
    group[LANE] = own;
    for (int apart = (int)p.fold.lanes / 2; apart > 0; apart /= 2) {
        BARRIER();
        if (share.lane < apart)
            group[LANE] = merged(group[LANE], group[LANE + apart * share.spacing]);
    }
    BARRIER();

    own = group[LANE - share.lane * share.spacing];
    if (p.fold.splits == 1 || p.fold.finishing)
        finish_row(&p, &row, share, own);
    else if (share.writes)
        parts[share.kept * p.fold.splits + share.split] = own;
}

#endif
