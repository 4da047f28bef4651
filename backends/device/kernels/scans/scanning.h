/* What every scan shares. A *run* sums up some neighbouring elements of a line. The source of a
 * scan is this file, one that defines the following, and tiles.h.
 *
 *   struct run
 *   run_of(p, operands, spot)          the run of one element
 *   join(p, earlier, later)            the run of two that are neighbours
 *   put_run(p, operands, spot, run)    takes the run from the line's start up to this element */
#ifndef ON_DEVICE
#pragma once
#endif

enum { MOST_RUN_BYTES = 32 };

/* A line is cut into `fold.splits` tiles, and each thread takes `items` elements of one. The runs
 * of whole tiles form shorter lines, which are the next level. All tensors are dense. */
struct scanning {
    struct fold_plan fold;
    struct lines lines;
    i64 items, level, totals_only;
    i64 own_runs, tile_runs; /* where this level and the next lie among the runs */
    i64 from, more_from, to;
    i64 cells, combine, amends; /* of a scatter, whose output is [outer, cells, inner] */
};

#ifdef ON_DEVICE

struct operands {
    GLOBAL const T *x;
    GLOBAL const u8 *more; /* a second input, if there is one */
    GLOBAL T *y;
};

struct spot {
    i64 outer, index, inner;
};

INLINE i64 place_in(struct spot spot, i64 length, i64 inner) {
    return (spot.outer * length + spot.index) * inner + spot.inner;
}

INLINE i64 place_of(const struct scanning *p, struct spot spot) {
    return place_in(spot, p->lines.length, p->lines.inner);
}

#endif
