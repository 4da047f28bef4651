/* Where one of a scatter's updates goes. */
#ifndef ON_DEVICE
#pragma once
#endif

struct __attribute__((aligned(16))) target {
    i64 cell;   /* or -1, if its indices are out of range */
    i64 update; /* its place among the updates */
};

#ifdef ON_DEVICE

/* Whether a target is the last for a cell, in a sorted list that has `left` from it on. */
INLINE bool ends_cell(GLOBAL const struct target *target, i64 left) {
    return target->cell >= 0 && (left == 1 || target[1].cell != target->cell);
}

#endif
