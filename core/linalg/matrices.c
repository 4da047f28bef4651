#include "core/linalg/matrices.h"

#include "core/functions/indexing.h"

bool check_matrices(const ivyc_tensor *x) {
    return x && (rank_of(x) >= 2 ||
                 FAIL_FALSE(IVYC_ERROR_SHAPE, "shape %s is not a matrix or a batch of them",
                            SHAPE_TEXT(x)));
}

const ivyc_tensor *real_matrices(const ivyc_tensor *x) {
    return check_matrices(x) ? promoted(x, NEEDS_REAL) : NULL;
}

const ivyc_tensor *real_square_matrices(const ivyc_tensor *x) {
    if (x && (rank_of(x) < 2 || length_of(x, -1) != length_of(x, -2)))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s is not a square matrix or a batch of them",
                         SHAPE_TEXT(x));
    return promoted(x, NEEDS_REAL);
}

ivyc_tensor *new_in_batch_of(const ivyc_tensor *x, ivyc_ints core) {
    if (!x) return NULL;
    struct dims shape;
    dims_set(&shape, batch_of(x));
    dims_extend(&shape, core);
    return tensor_new(x->backend, dtype_of(x), as_ints(&shape));
}

const ivyc_tensor *cells_where(ivyc_tensor *(*compare)(const ivyc_tensor *, const ivyc_tensor *),
                               const ivyc_tensor *x) {
    const ivyc_tensor *columns = positions_along(x, -1);
    return compare(as_column(columns), columns);
}

static const ivyc_tensor *shifted(const ivyc_tensor *x, bool right, double fill) {
    if (!x || length_of(x, -1) == 0) return x;
    int last = rank_of(x) - 1;
    const ivyc_tensor *gap = filled_like(part_along(x, last, 0, 1), fill),
                      *kept = part_along(x, last, !right, length_of(x, last) - 1);
    const ivyc_tensor *pieces[] = {right ? gap : kept, right ? kept : gap};
    return ivyc_concatenate((ivyc_tensor *const *)pieces, 2, last);
}

const ivyc_tensor *shifted_right(const ivyc_tensor *x, double fill) {
    return shifted(x, true, fill);
}

const ivyc_tensor *shifted_left(const ivyc_tensor *x, double fill) {
    return shifted(x, false, fill);
}
