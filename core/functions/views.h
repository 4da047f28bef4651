/* Views, for composing functions. Arguments are taken to be valid unless a comment says not. */
#ifndef CORE_VIEWS_H
#define CORE_VIEWS_H

#include "core/graph/layout.h"

/* The map that leaves every axis as it is. */
void map_identity(struct index_map *map, int rank);

ivyc_tensor *view_of(const ivyc_tensor *x, const struct index_map *map, ivyc_ints shape);

/* x with the mapped part replaced by a value of that part's shape, and x's type and backend. */
ivyc_tensor *set_view(const ivyc_tensor *x, const struct index_map *map, const ivyc_tensor *value);

const ivyc_tensor *reshaped(const ivyc_tensor *x, ivyc_ints shape);

static inline const ivyc_tensor *flattened(const ivyc_tensor *x) {
    return x ? reshaped(x, IVYC_INTS(x->view.count)) : NULL;
}

/* Refuses a shape that x does not broadcast to. */
const ivyc_tensor *broadcast(const ivyc_tensor *x, ivyc_ints shape);

/* `length` entries of one axis, from `start`. */
ivyc_tensor *part_along(const ivyc_tensor *x, int axis, int64_t start, int64_t length);

/* One entry of an axis, without that axis. A negative axis counts from the end. */
ivyc_tensor *entry_along(const ivyc_tensor *x, int axis, int64_t index);

/* x with one axis at another place. Negative axes count from the end. */
const ivyc_tensor *moved_axis(const ivyc_tensor *x, int from, int to);

/* Makes *axis non-negative, if it is a place at which x can get a new axis. Else it refuses it. */
bool check_new_axis(int *axis, const ivyc_tensor *x);

/* x with its batch axes, all but the last `core`, broadcast to `batch`. */
const ivyc_tensor *with_batch(const ivyc_tensor *x, int core, ivyc_ints batch);

/* Whether it pays for a gradient to work on the part alone, and not on the whole. */
enum { LEAST_LARGE_COUNT = 1024, SMALL_PARTS_IN_A_WHOLE = 8 };
static inline bool is_small_part(const ivyc_tensor *part, const ivyc_tensor *whole) {
    return whole->view.count >= LEAST_LARGE_COUNT &&
           part->view.count <= whole->view.count / SMALL_PARTS_IN_A_WHOLE;
}

/* One number, broadcast to the shape, type and backend of the model. */
const ivyc_tensor *filled_like(const ivyc_tensor *model, double value);

/* The same with another shape. */
const ivyc_tensor *filled(const ivyc_tensor *model, ivyc_ints shape, double value);

#endif
