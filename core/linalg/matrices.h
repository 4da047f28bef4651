/* Checks and short forms for batches of matrices. Each gives NULL for NULL. */
#ifndef CORE_LINALG_MATRICES_H
#define CORE_LINALG_MATRICES_H

#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <float.h>

/* Refuses a rank below 2. */
bool check_matrices(const ivyc_tensor *x);

/* The same, and gives x as floats. */
const ivyc_tensor *real_matrices(const ivyc_tensor *x);

/* The same, and refuses matrices that are not square. */
const ivyc_tensor *real_square_matrices(const ivyc_tensor *x);

/* A handle for a result with x's batch axes, and then `core`. */
ivyc_tensor *new_in_batch_of(const ivyc_tensor *x, ivyc_ints core);

/* [n, n] bools, where n is x's last length: compare(row, column), such as ivyc_equal. */
const ivyc_tensor *cells_where(ivyc_tensor *(*compare)(const ivyc_tensor *, const ivyc_tensor *),
                               const ivyc_tensor *x);

static inline const ivyc_tensor *main_diagonal(const ivyc_tensor *x) { return ivyc_diagonal(x, 0); }

/* x moved one place along its last axis, toward the end or the start, with `fill` in the gap. */
const ivyc_tensor *shifted_right(const ivyc_tensor *x, double fill);
const ivyc_tensor *shifted_left(const ivyc_tensor *x, double fill);

static inline ivyc_ints batch_of(const ivyc_tensor *x) {
    return ints_part(shape_of(x), 0, rank_of(x) - 2);
}

static inline double epsilon_of(const ivyc_tensor *x) {
    return dtype_of(x) == IVYC_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

static inline ivyc_tensor *transposed(const ivyc_tensor *x) { return ivyc_swapaxes(x, -1, -2); }
static inline ivyc_tensor *as_row(const ivyc_tensor *x) { return ivyc_expand_dims(x, -2); }
static inline ivyc_tensor *as_column(const ivyc_tensor *x) { return ivyc_expand_dims(x, -1); }

static inline ivyc_tensor *product_of_three(const ivyc_tensor *a, const ivyc_tensor *b,
                                            const ivyc_tensor *c) {
    return ivyc_matmul(ivyc_matmul(a, b), c);
}

/* The [n, n] identity, where n is x's last length. */
static inline const ivyc_tensor *identity_for(const ivyc_tensor *x) {
    return conform(cells_where(ivyc_equal, x), x);
}

/* [..., n] to [..., n, n]. */
static inline ivyc_tensor *diagonal_matrix(const ivyc_tensor *x) {
    return only_where(cells_where(ivyc_equal, x), as_row(x));
}

/* Zeros with x's derivatives. A formula in these about a constant factorisation of x can be
 * differentiated where the factorisation itself cannot. */
static inline ivyc_tensor *perturbation_of(const ivyc_tensor *x) {
    return ivyc_sub(x, without_gradient(x));
}

#endif
