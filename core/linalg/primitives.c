/* The linalg primitives and their gradients. An output that the loss does not use adds no term, so
 * a loss in the singular values or eigenvalues alone has a gradient where they repeat. */
#include "core/linalg/primitives.h"

#include "core/functions/batching.h"
#include "core/graph/rules.h"
#include "core/linalg/cofactors.h"
#include "core/linalg/matrices.h"

#include <math.h>

static const ivyc_tensor *cotangent_or_zeros(const struct backward_step *step, int output) {
    return step->cotangents[output] ? step->cotangents[output]
                                    : filled_like(output_of(step, output), 0);
}

/* a^T b - b^T a. */
static const ivyc_tensor *skew_product(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *product = ivyc_matmul(transposed(a), b);
    return ivyc_sub(product, transposed(product));
}

/* x[i, j] / divisors[i, j], for an x whose diagonal is zero and stays so. */
static const ivyc_tensor *divided_off_diagonal(const ivyc_tensor *x, const ivyc_tensor *divisors) {
    return ivyc_div(x, ivyc_where(cells_where(ivyc_equal, x), ivyc_scalar(1), divisors));
}

/* Entry (i, j) is values[j] - values[i]. */
static const ivyc_tensor *gaps_between(const ivyc_tensor *values) {
    return ivyc_sub(as_row(values), as_column(values));
}

/* The symmetric matrices with x's lower triangle. */
static const ivyc_tensor *mirrored_lower(const ivyc_tensor *x) {
    return ivyc_where(cells_where(ivyc_greater_equal, x), x, transposed(x));
}

/* The part of g outside the span of the basis, with column j over s[j]. */
static const ivyc_tensor *outside_span(const ivyc_tensor *basis, const ivyc_tensor *g,
                                       const ivyc_tensor *s) {
    return ivyc_div(ivyc_sub(g, ivyc_matmul(basis, ivyc_matmul(transposed(basis), g))), as_row(s));
}

static const ivyc_tensor *through_svd(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *u = output_of(step, 0), *s = output_of(step, 1),
                      *vh = output_of(step, 2);
    if (!step->cotangents[0] && !step->cotangents[2])
        return ivyc_matmul(ivyc_mul(u, as_row(step->cotangents[1])), vh);

    const ivyc_tensor *v = transposed(vh), *by_u = cotangent_or_zeros(step, 0),
                      *by_v = transposed(cotangent_or_zeros(step, 2));
    const ivyc_tensor *turns = ivyc_add(ivyc_mul(skew_product(u, by_u), as_row(s)),
                                        ivyc_mul(as_column(s), skew_product(v, by_v)));
    /* Over s[j]^2 - s[i]^2, in two steps so that no square overflows. */
    turns = divided_off_diagonal(turns, ivyc_add(as_row(s), as_column(s)));
    turns = divided_off_diagonal(turns, gaps_between(s));
    const ivyc_tensor *left =
        ivyc_matmul(u, ivyc_add(turns, diagonal_matrix(cotangent_or_zeros(step, 1))));
    if (step->cotangents[0] && length_of(x, -2) > length_of(x, -1))
        left = ivyc_add(left, outside_span(u, by_u, s));
    const ivyc_tensor *g = ivyc_matmul(left, vh);
    if (step->cotangents[2] && length_of(x, -2) < length_of(x, -1))
        g = ivyc_add(g, ivyc_matmul(u, transposed(outside_span(v, by_v, s))));
    return g;
}

static const ivyc_tensor *through_eigh(const struct backward_step *step) {
    const ivyc_tensor *values = output_of(step, 0), *vectors = output_of(step, 1);
    if (!step->cotangents[1])
        return ivyc_matmul(ivyc_mul(vectors, as_row(step->cotangents[0])), transposed(vectors));
    const ivyc_tensor *turns =
        divided_off_diagonal(skew_product(vectors, step->cotangents[1]), gaps_between(values));
    const ivyc_tensor *middle =
        ivyc_add(scaled(turns, 0.5), diagonal_matrix(cotangent_or_zeros(step, 0)));
    return product_of_three(vectors, middle, transposed(vectors));
}

/* For a square R. */
static const ivyc_tensor *tall_qr_gradient(const ivyc_tensor *q, const ivyc_tensor *r,
                                           const ivyc_tensor *by_q, const ivyc_tensor *by_r) {
    const ivyc_tensor *middle = mirrored_lower(
        ivyc_sub(ivyc_matmul(r, transposed(by_r)), ivyc_matmul(transposed(by_q), q)));
    /* One rank-deficient matrix should spoil its own gradient, and not fail the whole batch. */
    const ivyc_tensor *zero_pivots =
        ivyc_logical_and(cells_where(ivyc_equal, r), ivyc_equal(r, ivyc_scalar(0)));
    return transposed(ivyc_solve(ivyc_where(zero_pivots, ivyc_scalar(NAN), r),
                                 transposed(ivyc_add(by_q, ivyc_matmul(q, middle)))));
}

static const ivyc_tensor *through_qr(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *q = output_of(step, 0), *r = output_of(step, 1);
    const ivyc_tensor *by_q = cotangent_or_zeros(step, 0), *by_r = cotangent_or_zeros(step, 1);
    int64_t k = length_of(q, -1), extra = length_of(x, -1) - k;
    if (extra == 0) return tall_qr_gradient(q, r, by_q, by_r);

    /* The first K columns of a wide matrix settle Q, and the rest of R is Q^T times the rest. */
    int last = rank_of(x) - 1;
    const ivyc_tensor *by_rest = part_along(by_r, last, k, extra);
    by_q = ivyc_add(
        by_q, ivyc_matmul(q, ivyc_matmul(part_along(r, last, k, extra), transposed(by_rest))));
    const ivyc_tensor *pieces[] = {
        tall_qr_gradient(q, part_along(r, last, 0, k), by_q, part_along(by_r, last, 0, k)),
        ivyc_matmul(q, by_rest)};
    return ivyc_concatenate((ivyc_tensor *const *)pieces, 2, last);
}

static bool svd_gradient(const struct backward_step *step) {
    return GIVE(step, 0, through_svd(step));
}

static bool eigh_gradient(const struct backward_step *step) {
    return GIVE(step, 0, through_eigh(step));
}

static bool qr_gradient(const struct backward_step *step) {
    return GIVE(step, 0, through_qr(step));
}

static bool cholesky_gradient(const struct backward_step *step) {
    const ivyc_tensor *upper = transposed(output_of(step, 0));
    const ivyc_tensor *middle =
        scaled(mirrored_lower(ivyc_matmul(upper, step->cotangents[0])), 0.5);
    return GIVE(step, 0, ivyc_solve(upper, transposed(ivyc_solve(upper, middle))));
}

static bool solve_gradient(const struct backward_step *step) {
    const ivyc_tensor *by_b = ivyc_solve(transposed(input_of(step, 0)), step->cotangents[0]);
    return GIVE(step, 0, ivyc_matmul(ivyc_neg(by_b), transposed(output_of(step, 0)))) &&
           GIVE(step, 1, by_b);
}

static bool det_gradient(const struct backward_step *step) {
    const ivyc_tensor *slopes =
        cofactors(input_of(step, 0), as_column(as_column(output_of(step, 0))));
    return GIVE(step, 0, ivyc_mul(as_column(as_column(step->cotangents[0])), slopes));
}

static bool tridiagonal_gradient(const struct backward_step *step) {
    enum { LOWER, DIAGONAL, UPPER, RHS };
    const ivyc_tensor *x = output_of(step, 0);
    const ivyc_tensor *by_rhs =
        ivyc_solve_tridiagonal(shifted_right(input_of(step, UPPER), 0), input_of(step, DIAGONAL),
                               shifted_left(input_of(step, LOWER), 0), step->cotangents[0]);
    return GIVE(step, LOWER, ivyc_neg(ivyc_mul(by_rhs, shifted_right(x, 0)))) &&
           GIVE(step, DIAGONAL, ivyc_neg(ivyc_mul(by_rhs, x))) &&
           GIVE(step, UPPER, ivyc_neg(ivyc_mul(by_rhs, shifted_left(x, 0)))) &&
           GIVE(step, RHS, by_rhs);
}

/* A matrix that the examples share is factored once. */
static bool batch_solve(const struct batching_step *step) {
    return (step->outputs[0] = ivyc_solve(step->inputs[0], step->inputs[1]));
}

const struct primitive svd_primitive = {.name = "svd",
                                        .effects = MAY_FAIL,
                                        .slot = SLOT_SVD,
                                        .gradient = svd_gradient,
                                        .reads = READS_OUTPUTS,
                                        .batch = batch_leading};

const struct primitive eigh_primitive = {.name = "eigh",
                                         .effects = MAY_FAIL,
                                         .slot = SLOT_EIGH,
                                         .gradient = eigh_gradient,
                                         .reads = READS_OUTPUTS,
                                         .batch = batch_leading};

const struct primitive qr_primitive = {.name = "qr",
                                       .slot = SLOT_QR,
                                       .gradient = qr_gradient,
                                       .reads = READS_OUTPUTS,
                                       .batch = batch_leading};

const struct primitive cholesky_primitive = {.name = "cholesky",
                                             .effects = MAY_FAIL,
                                             .slot = SLOT_CHOLESKY,
                                             .fusion = FUSE_CHOLESKY,
                                             .gradient = cholesky_gradient,
                                             .reads = READS_OUTPUTS,
                                             .batch = batch_leading};

const struct primitive solve_primitive = {.name = "solve",
                                          .effects = MAY_FAIL,
                                          .slot = SLOT_SOLVE,
                                          .fusion = FUSE_SOLVE,
                                          .gradient = solve_gradient,
                                          .reads = READS_BOTH,
                                          .batch = batch_solve};

const struct primitive det_primitive = {.name = "det",
                                        .slot = SLOT_DET,
                                        .gradient = det_gradient,
                                        .reads = READS_BOTH,
                                        .batch = batch_leading};

const struct primitive tridiagonal_primitive = {.name = "solve_tridiagonal",
                                                .slot = SLOT_SOLVE_TRIDIAGONAL,
                                                .fusion = FUSE_CALL_BY_ROWS,
                                                .gradient = tridiagonal_gradient,
                                                .reads = READS_BOTH,
                                                .batch = batch_leading};
