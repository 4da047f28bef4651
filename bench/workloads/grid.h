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

/* The top level of a box. */
static inline struct box surface_of(struct box box) {
    box.start[Z] = box.stop[Z] - 1;
    return box;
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

/* A field like another, of zeros but for these values in a box. */
static inline array on_zeros(array like, struct box box, array values) {
    return with(ivyc_zeros_like(like), box, values);
}

/* F(n + 1) - F(n), on some faces along an axis. */
static inline array rise(array field, enum axis axis, struct box faces) {
    return sub(at(field, moved(faces, axis, 1)), at(field, faces));
}

/* F(n + 1) + F(n), likewise. */
static inline array pair_sum(array field, enum axis axis, struct box faces) {
    return add(at(field, moved(faces, axis, 1)), at(field, faces));
}

/* One time level of a field that has three. */
static inline array level(array field, int index) { return ivyc_slice(field, "..., %d", index); }

#endif
