/* A diagonal is evenly spaced among a matrix's elements, so it is a view of the flattened matrix.
 */
#include "core/linalg/matrices.h"

static const ivyc_tensor *with_flat_matrices(const ivyc_tensor *x) {
    struct dims shape;
    dims_set(&shape, batch_of(x));
    dims_add(&shape, length_of(x, -2) * length_of(x, -1));
    return reshaped(x, as_ints(&shape));
}

/* Sets the map of diagonal k, and gives its length. */
static int64_t map_diagonal(const ivyc_tensor *x, int64_t k, struct index_map *map) {
    int last = rank_of(x) - 2;
    int64_t rows = length_of(x, -2), columns = length_of(x, -1);
    map_identity(map, last + 1);
    k = k <= -rows ? -rows : k >= columns ? columns : k;
    int64_t top = k < 0 ? -k : 0, left = k > 0 ? k : 0,
            length = rows - top < columns - left ? rows - top : columns - left;
    if (length > 0) map->start[last] = top * columns + left;
    map->step[last] = columns + 1;
    return length;
}

static const ivyc_tensor *diagonal(const ivyc_tensor *x, int64_t k) {
    if (!check_matrices(x)) return NULL;
    struct index_map map;
    struct dims shape;
    dims_set(&shape, batch_of(x));
    dims_add(&shape, map_diagonal(x, k, &map));
    return view_of(with_flat_matrices(x), &map, as_ints(&shape));
}

ivyc_tensor *ivyc_diagonal(const ivyc_tensor *x, int64_t k) {
    return TENSOR_CALL(diagonal(x, k), x);
}

static const ivyc_tensor *diag(const ivyc_tensor *x, int64_t k) {
    if (rank_of(x) == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape () is not a vector or a batch of them");
    struct dims shape;
    dims_set(&shape, shape_of(x));
    int64_t *side = &shape.values[shape.count - 1];
    if (!checked_length(k < 0 ? -1 : 1, k, *side, side)) return NULL;
    dims_add(&shape, *side);
    const ivyc_tensor *zeros = check_shape(as_ints(&shape)) ? filled(x, as_ints(&shape), 0) : NULL;
    if (!zeros) return NULL;
    struct index_map map;
    map_diagonal(zeros, k, &map);
    return reshaped(set_view(with_flat_matrices(zeros), &map, x), as_ints(&shape));
}

ivyc_tensor *ivyc_diag(const ivyc_tensor *x, int64_t k) { return TENSOR_CALL(diag(x, k), x); }

ivyc_tensor *ivyc_trace(const ivyc_tensor *x) {
    return TENSOR_CALL(ivyc_reduce_sum(diagonal(x, 0), IVYC_INTS(-1), false), x);
}
