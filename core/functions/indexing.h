/* Gathers and scatters, for composing functions. */
#ifndef CORE_INDEXING_H
#define CORE_INDEXING_H

#include "core/graph/primitive.h"

/* 0, 1, 2, ... as an int64 vector. */
const ivyc_tensor *iota(struct backend *backend, int64_t length);

/* Each element's index along one axis of x, in a shape that broadcasts with x. */
const ivyc_tensor *positions_along(const ivyc_tensor *x, int axis);

/* A caller's indices as int64 on the backend. Refuses a type that is not an integer. */
const ivyc_tensor *as_indices(const ivyc_tensor *indices, struct backend *backend);

/* Indices into one axis, made non-negative. Refuses one out of range. */
const ivyc_tensor *checked_indices(const ivyc_tensor *indices, int64_t length);

/* The gather and scatter slots. */
extern const struct primitive gather_primitive;
const ivyc_tensor *gather_at(const ivyc_tensor *x, const ivyc_tensor *indices, int axis);
const ivyc_tensor *scatter_at(const ivyc_tensor *updates, const ivyc_tensor *indices, int axis,
                              ivyc_ints shape, ivyc_combine combine);

/* The arguments of ivyc_scatter_nd, checked, in the shapes that its slot takes. */
struct scatter {
    const ivyc_tensor *indices, *updates;
};
bool read_scatter(struct scatter *scatter, const ivyc_tensor *indices, const ivyc_tensor *updates,
                  ivyc_ints shape, ivyc_combine combine);

/* From a batch of indices [B, M, K] to indices [B * M, 1 + K], whose first column is the example.
 */
const ivyc_tensor *with_example_numbers(const ivyc_tensor *indices);

/* Sends each element of g back to the row-major place in x that it was taken from. */
const ivyc_tensor *sent_back(const ivyc_tensor *g, const ivyc_tensor *places, const ivyc_tensor *x,
                             ivyc_combine combine);

/* Indices of any shape select along one axis, and their axes take its place. */
const ivyc_tensor *take(const ivyc_tensor *x, const ivyc_tensor *indices, int axis);

/* ivyc_take_along_axis, for int64 indices that fit. */
const ivyc_tensor *take_along(const ivyc_tensor *x, const ivyc_tensor *indices, int axis);

/* Indices [..., n] select along the last axis of x [..., length], each row from its own. */
static inline const ivyc_tensor *take_each(const ivyc_tensor *x, const ivyc_tensor *indices) {
    return x ? take_along(x, indices, rank_of(x) - 1) : NULL;
}

#endif
