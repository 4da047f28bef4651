/* What elimination gives: solutions, inverses and determinants. */
#include "core/linalg/systems.h"

#include "core/linalg/matrices.h"
#include "core/linalg/primitives.h"

/* Gives x for a [..., N, N] and b [..., N, P], of one type and batch. */
typedef const ivyc_tensor *solver(const ivyc_tensor *a, const ivyc_tensor *b);

static const ivyc_tensor *by_elimination(const ivyc_tensor *a, const ivyc_tensor *b) {
    return APPLY(tensor_like(b), PLAIN_OP(&solve_primitive), a, b);
}

static const ivyc_tensor *solve_matrices(solver *method, const ivyc_tensor *a, const ivyc_tensor *b,
                                         ivyc_ints batch) {
    return method(with_batch(a, 2, batch), with_batch(b, 2, batch));
}

/* As one system with many columns, a is factored once and its gradient needs no batch. */
static const ivyc_tensor *solve_by_one_matrix(solver *method, const ivyc_tensor *a,
                                              const ivyc_tensor *b) {
    if (!(b = moved_axis(b, -2, 0))) return NULL;
    int64_t columns = ints_product(ints_part(shape_of(b), 1, rank_of(b)));
    const ivyc_tensor *x = method(a, reshaped(b, IVYC_INTS(length_of(b, 0), columns)));
    return moved_axis(reshaped(x, shape_of(b)), 0, -2);
}

bool check_system(const ivyc_tensor *a, const ivyc_tensor *b, bool is_square, struct dims *batch) {
    bool vector = rank_of(b) == 1;
    char rows = is_square ? 'N' : 'M';
    if (rank_of(a) < 2 || rank_of(b) < 1 || (is_square && length_of(a, -1) != length_of(a, -2)) ||
        length_of(a, -2) != length_of(b, vector ? -1 : -2))
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "a %s and b %s do not have the shapes [..., %c, N] and [..., %c, P] or [%c]",
            SHAPE_TEXT(a), SHAPE_TEXT(b), rows, rows, rows);
    dims_set(batch, batch_of(a));
    return vector || broadcast_with(batch, batch_of(b)) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "the batch axes of shapes %s and %s do not broadcast",
                      SHAPE_TEXT(a), SHAPE_TEXT(b));
}

static const ivyc_tensor *solve(solver *method, const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *xs[] = {a, b};
    struct dims batch;
    if (!check_system(a, b, true, &batch) || !promote(xs, 2, NEEDS_REAL)) return NULL;
    if (rank_of(b) == 1)
        return entry_along(solve_matrices(method, xs[0], as_column(xs[1]), as_ints(&batch)), -1, 0);
    if (rank_of(a) == 2 && rank_of(b) > 2) return solve_by_one_matrix(method, xs[0], xs[1]);
    return solve_matrices(method, xs[0], xs[1], as_ints(&batch));
}

ivyc_tensor *ivyc_solve(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(solve(by_elimination, a, b), a, b);
}

static const ivyc_tensor *by_lower(const ivyc_tensor *a, const ivyc_tensor *b) {
    return substitute(a, b, true);
}
static const ivyc_tensor *by_upper(const ivyc_tensor *a, const ivyc_tensor *b) {
    return substitute(a, b, false);
}

ivyc_tensor *ivyc_solve_triangular(const ivyc_tensor *a, const ivyc_tensor *b, bool lower) {
    return TENSOR_CALL(solve(lower ? by_lower : by_upper, a, b), a, b);
}

static const ivyc_tensor *by_cholesky(const ivyc_tensor *factor, const ivyc_tensor *b) {
    return by_upper(transposed(factor), by_lower(factor, b));
}

ivyc_tensor *ivyc_cholesky_solve(const ivyc_tensor *b, const ivyc_tensor *factor) {
    return TENSOR_CALL(solve(by_cholesky, factor, b), b, factor);
}

static const ivyc_tensor *inverse(const ivyc_tensor *x) {
    if (!(x = real_square_matrices(x)) || x->view.count == 0) return x;
    return solve_matrices(by_elimination, x, identity_for(x), batch_of(x));
}

ivyc_tensor *ivyc_inv(const ivyc_tensor *x) { return TENSOR_CALL(inverse(x), x); }

static const ivyc_tensor *determinant(const ivyc_tensor *x) {
    if (!(x = real_square_matrices(x))) return NULL;
    if (x->view.count == 0) return filled(x, batch_of(x), 1);
    return APPLY(new_in_batch_of(x, IVYC_RANK0), PLAIN_OP(&det_primitive), x);
}

ivyc_tensor *ivyc_det(const ivyc_tensor *x) { return TENSOR_CALL(determinant(x), x); }

static const ivyc_tensor *solve_tridiagonal(const ivyc_tensor *lower, const ivyc_tensor *diagonal,
                                            const ivyc_tensor *upper, const ivyc_tensor *rhs) {
    const ivyc_tensor *xs[] = {lower, diagonal, upper, rhs};
    struct dims shape = {.count = 0};
    bool fits = true;
    for (int i = 0; i < LENGTH(xs) && fits; i++) fits = broadcast_with(&shape, shape_of(xs[i]));
    if (!fits || shape.count == 0)
        return FAIL_NULL(
            IVYC_ERROR_SHAPE,
            "lower %s, diagonal %s, upper %s and rhs %s do not broadcast to one shape [..., n]",
            SHAPE_TEXT(lower), SHAPE_TEXT(diagonal), SHAPE_TEXT(upper), SHAPE_TEXT(rhs));
    if (!promote(xs, LENGTH(xs), NEEDS_REAL)) return NULL;
    for (int i = 0; i < LENGTH(xs); i++) xs[i] = broadcast(xs[i], as_ints(&shape));
    return apply_for(tensor_like(xs[0]), PLAIN_OP(&tridiagonal_primitive), xs, LENGTH(xs));
}

ivyc_tensor *ivyc_solve_tridiagonal(const ivyc_tensor *lower, const ivyc_tensor *diagonal,
                                    const ivyc_tensor *upper, const ivyc_tensor *rhs) {
    return TENSOR_CALL(solve_tridiagonal(lower, diagonal, upper, rhs), lower, diagonal, upper, rhs);
}
