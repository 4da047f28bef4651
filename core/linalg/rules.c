/* The gradients of the linalg primitives. An output that the loss does not use adds no term, so a
 * loss in the singular values or eigenvalues alone has a gradient where they repeat. */
#include "core/gradients/rules.h"

#include "core/linalg/cofactors.h"
#include "core/linalg/matrices.h"

#include <math.h>

static const ivyc_tensor *gradient_or_zeros(const struct step *step, int output) {
    return step->grads[output] ? step->grads[output] : filled_like(output_of(step, output), 0);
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

static const ivyc_tensor *svd_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input), *u = output_of(step, 0), *s = output_of(step, 1),
                      *vh = output_of(step, 2);
    if (!step->grads[0] && !step->grads[2])
        return ivyc_matmul(ivyc_mul(u, as_row(step->grads[1])), vh);

    const ivyc_tensor *v = transposed(vh), *by_u = gradient_or_zeros(step, 0),
                      *by_v = transposed(gradient_or_zeros(step, 2));
    const ivyc_tensor *turns = ivyc_add(ivyc_mul(skew_product(u, by_u), as_row(s)),
                                        ivyc_mul(as_column(s), skew_product(v, by_v)));
    /* Over s[j]^2 - s[i]^2, in two steps so that no square overflows. */
    turns = divided_off_diagonal(turns, ivyc_add(as_row(s), as_column(s)));
    turns = divided_off_diagonal(turns, gaps_between(s));
    const ivyc_tensor *left =
        ivyc_matmul(u, ivyc_add(turns, diagonal_matrix(gradient_or_zeros(step, 1))));
    if (step->grads[0] && length_of(x, -2) > length_of(x, -1))
        left = ivyc_add(left, outside_span(u, by_u, s));
    const ivyc_tensor *g = ivyc_matmul(left, vh);
    if (step->grads[2] && length_of(x, -2) < length_of(x, -1))
        g = ivyc_add(g, ivyc_matmul(u, transposed(outside_span(v, by_v, s))));
    return g;
}

static const ivyc_tensor *eigh_gradient(const struct step *step, int input) {
    (void)input;
    const ivyc_tensor *values = output_of(step, 0), *vectors = output_of(step, 1);
    if (!step->grads[1])
        return ivyc_matmul(ivyc_mul(vectors, as_row(step->grads[0])), transposed(vectors));
    const ivyc_tensor *turns =
        divided_off_diagonal(skew_product(vectors, step->grads[1]), gaps_between(values));
    const ivyc_tensor *middle =
        ivyc_add(scaled(turns, 0.5), diagonal_matrix(gradient_or_zeros(step, 0)));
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

static const ivyc_tensor *qr_gradient(const struct step *step, int input) {
    const ivyc_tensor *x = input_of(step, input), *q = output_of(step, 0), *r = output_of(step, 1);
    const ivyc_tensor *by_q = gradient_or_zeros(step, 0), *by_r = gradient_or_zeros(step, 1);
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

static const ivyc_tensor *cholesky_gradient(const struct step *step, int input) {
    (void)input;
    const ivyc_tensor *upper = transposed(output_of(step, 0));
    const ivyc_tensor *middle = scaled(mirrored_lower(ivyc_matmul(upper, step->grads[0])), 0.5);
    return ivyc_solve(upper, transposed(ivyc_solve(upper, middle)));
}

static const ivyc_tensor *solve_gradient(const struct step *step, int input) {
    const ivyc_tensor *by_b = ivyc_solve(transposed(input_of(step, 0)), step->grads[0]);
    return input == 1 ? by_b : ivyc_matmul(ivyc_neg(by_b), transposed(output_of(step, 0)));
}

static const ivyc_tensor *det_gradient(const struct step *step, int input) {
    return ivyc_mul(as_column(as_column(step->grads[0])),
                    cofactors(input_of(step, input), as_column(as_column(output_of(step, 0)))));
}

static const ivyc_tensor *tridiagonal_gradient(const struct step *step, int input) {
    enum { LOWER, DIAGONAL, UPPER, RHS };
    const ivyc_tensor *by_rhs =
        ivyc_solve_tridiagonal(shifted_right(input_of(step, UPPER), 0), input_of(step, DIAGONAL),
                               shifted_left(input_of(step, LOWER), 0), step->grads[0]);
    if (input == RHS) return by_rhs;
    const ivyc_tensor *x = output_of(step, 0);
    if (input == LOWER) x = shifted_right(x, 0);
    if (input == UPPER) x = shifted_left(x, 0);
    return ivyc_neg(ivyc_mul(by_rhs, x));
}

const struct rule linalg_rules[PRIMITIVE_COUNT] = {
    [SLOT_SVD] = {svd_gradient, READS_OUTPUTS},
    [SLOT_EIGH] = {eigh_gradient, READS_OUTPUTS},
    [SLOT_QR] = {qr_gradient, READS_OUTPUTS},
    [SLOT_CHOLESKY] = {cholesky_gradient, READS_OUTPUTS},
    [SLOT_SOLVE] = {solve_gradient, READS_BOTH},
    [SLOT_DET] = {det_gradient, READS_BOTH},
    [SLOT_SOLVE_TRIDIAGONAL] = {tridiagonal_gradient, READS_BOTH},
};
