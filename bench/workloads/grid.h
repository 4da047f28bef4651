/* Stencils on the ocean grid. A field has the axes (i, j, k), with k rising to the surface. The
 * face between cells n and n + 1 has the index n. */
#ifndef BENCH_GRID_H
#define BENCH_GRID_H

#include "bench/workloads/shorthand.h"

enum axis { X, Y, Z };

/* The cells from start up to but not including stop. */
struct box {
    int start[3], stop[3];
};

#define BOX_FORMAT "%d:%d, %d:%d, %d:%d"
#define BOX_BOUNDS(box)                                                                            \
    (box).start[X], (box).stop[X], (box).start[Y], (box).stop[Y], (box).start[Z], (box).stop[Z]

static inline struct box whole(array field) {
    return (struct box){
        .stop = {(int)ivyc_dim(field, X), (int)ivyc_dim(field, Y), (int)ivyc_dim(field, Z)}};
}

/* The box with so many more cells before and after it. A negative number takes cells away. */
static inline struct box grown(struct box box, enum axis axis, int before, int after) {
    box.start[axis] -= before;
    box.stop[axis] += after;
    return box;
}

static inline struct box moved(struct box box, enum axis axis, int cells) {
    return grown(box, axis, -cells, cells);
}

/* All but a rim of two columns. */
static inline struct box interior_of(array field) {
    return grown(grown(whole(field), X, -2, -2), Y, -2, -2);
}

/* A vector as a field that varies along one axis. */
static inline array along(enum axis axis, array vector) {
    return ivyc_slice(vector, axis == X   ? ":, None, None"
                              : axis == Y ? "None, :, None"
                                          : "None, None, :");
}

/* The part of a field in a box. An axis of length 1 stays, to be broadcast. */
static inline array at(array field, struct box box) {
    for (int axis = X; axis <= Z; axis++)
        if (ivyc_dim(field, axis) == 1) box.start[axis] = 0, box.stop[axis] = 1;
    return ivyc_slice(field, BOX_FORMAT, BOX_BOUNDS(box));
}

/* The field with new values in a box. */
static inline array with(array field, struct box box, array values) {
    return ivyc_set_slice(field, values, BOX_FORMAT, BOX_BOUNDS(box));
}

/* The field without so many cells at each end of an axis. */
static inline array trimmed(array field, enum axis axis, int before, int after) {
    return ivyc_slice(field, BOX_FORMAT, BOX_BOUNDS(grown(whole(field), axis, -before, -after)));
}

/* The field with so many levels of zeros below and above it. */
static inline array padded(array field, int below, int above) {
    return ivyc_zero_pad(field, IVYC_INTS(0, 0, 0, 0, below, above));
}

/* F(n + 1) - F(n), which is one shorter along the axis. */
static inline array difference(array field, enum axis axis) {
    return sub(trimmed(field, axis, 1, 0), trimmed(field, axis, 0, 1));
}

/* F(n + 1) + F(n), likewise. */
static inline array pair_sum(array field, enum axis axis) {
    return add(trimmed(field, axis, 1, 0), trimmed(field, axis, 0, 1));
}

/* One time level of a field that has three. */
static inline array level(array field, int index) { return ivyc_slice(field, "..., %d", index); }

#endif
