/* Running the primitives that rearrange elements, and copies. Nothing here is recorded. */
#ifndef CORE_LAYOUT_H
#define CORE_LAYOUT_H

#include "core/graph/primitive.h"

/* Says which element of a source each element of a view is. This covers slices, flips,
 * transposes and broadcasts. No two axes of the view run along the same axis of the source. */
struct index_map {
    int64_t start[MAX_RANK]; /* by source axis: the index of the view's first element */
    int64_t step[MAX_RANK];  /* by view axis */
    int8_t source[MAX_RANK]; /* by view axis: the source axis that it runs along, or -1 */
};

/* The first two have an index_map for parameters. */
executor execute_view, execute_set_view, execute_reshape;

/* Copies between views of one shape, and casts. */
ivyc_status copy_view(const struct backend *backend, const ivyc_view *from, const ivyc_view *to);

/* Gives a new handle a dense copy of x, cast to its own type. */
ivyc_status copy_into_new(ivyc_tensor *copy, const ivyc_tensor *x);

/* Gives a new handle x's values in storage that `update` may be written into. That is x's own if x
 * is expendable and nothing shares it. */
ivyc_status take_or_copy(ivyc_tensor *out, const ivyc_tensor *x, const ivyc_tensor *update);

/* Overwrites the part of x's storage that the map selects with `value`, which does not share it. */
ivyc_status write_through_map(const ivyc_tensor *x, const struct index_map *map,
                              const ivyc_tensor *value);

/* Strides under which `shape` views x's elements in row-major order, if there are any. */
bool strides_for_reshape(const ivyc_view *x, ivyc_ints shape, int64_t *strides);

#endif
