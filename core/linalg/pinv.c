/* The pseudo-inverse. Its derivatives do not pass through the SVD, whose own are infinite where
 * singular values repeat, as at the identity. */
#include "core/functions/batching.h"
#include "core/linalg/factorisations.h"
#include "core/linalg/matrices.h"
#include "core/linalg/systems.h"

/* The pseudo-inverse of basis + tilt, from the normal equations. Each column of the basis is either
 * orthonormal to the rest, or zero in both. */
static const ivyc_tensor *tilted_inverse(const ivyc_tensor *basis, const ivyc_tensor *tilt) {
    const ivyc_tensor *rows = transposed(ivyc_add(basis, tilt));
    const ivyc_tensor *change =
        ivyc_add(ivyc_matmul(rows, tilt), ivyc_matmul(transposed(tilt), basis));
    return ivyc_solve(ivyc_add(identity_for(basis), change), rows);
}

/* With x = U S V^T cut to its rank, and any e that keeps that rank, the pseudo-inverse of x + e is
 * exactly (V + e^T U / S)^+T (1 / S + (1 / S) U^T e V / S) (U + e V / S)^+. */
static const ivyc_tensor *perturbed_inverse(const ivyc_tensor *u, const ivyc_tensor *reciprocals,
                                            const ivyc_tensor *v, const ivyc_tensor *e) {
    const ivyc_tensor *u_tilt = ivyc_mul(ivyc_matmul(e, v), as_row(reciprocals)),
                      *v_tilt = ivyc_mul(ivyc_matmul(transposed(e), u), as_row(reciprocals));
    const ivyc_tensor *middle = ivyc_mul(
        as_column(reciprocals), ivyc_add(identity_for(u), ivyc_matmul(transposed(u), u_tilt)));
    return product_of_three(transposed(tilted_inverse(v, v_tilt)), middle,
                            tilted_inverse(u, u_tilt));
}

static const ivyc_tensor *inverse_by_svd(const ivyc_tensor *x, double cutoff) {
    struct svd svd = svd_with_any_signs(without_gradient(x));
    const ivyc_tensor *largest = part_along(svd.s, rank_of(x) - 2, 0, 1);
    const ivyc_tensor *dropped = ivyc_less_equal(svd.s, scaled(largest, cutoff));
    const ivyc_tensor *reciprocals = zero_where(dropped, ivyc_div(ivyc_scalar(1), svd.s)),
                      *v = transposed(svd.vh);
    if (!may_be_differentiated())
        return ivyc_matmul(ivyc_mul(v, as_row(reciprocals)), transposed(svd.u));
    return perturbed_inverse(zero_where(as_row(dropped), svd.u), reciprocals,
                             zero_where(as_row(dropped), v), perturbation_of(x));
}

static COMPOSITION(compose_pinv) {
    out[0] = inverse_by_svd(in[0], *(const double *)op->parameters);
}

/* As one node, it pays for the perturbation only once a gradient is really taken. */
static const struct primitive pinv_primitive = {
    .name = "pinv", .effects = MAY_FAIL, .compose = compose_pinv, .batch = batch_leading};

/* A singular value counts as zero up to `margin` max(M, N) epsilon times the largest. */
static const ivyc_tensor *pseudo_inverse(const ivyc_tensor *x, double margin) {
    if (!(x = real_matrices(x)) || x->view.count == 0) return transposed(x);
    double cutoff = margin * (double)length_of(x, length_of(x, -2) > length_of(x, -1) ? -2 : -1) *
                    epsilon_of(x);
    return APPLY(new_in_batch_of(x, IVYC_INTS(length_of(x, -1), length_of(x, -2))),
                 OP(&pinv_primitive, &cutoff), x);
}

ivyc_tensor *ivyc_pinv(const ivyc_tensor *x) { return TENSOR_CALL(pseudo_inverse(x, 10), x); }

static const ivyc_tensor *least_squares(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *xs[] = {a, b};
    struct dims batch;
    if (!check_system(a, b, false, &batch) || !promote(xs, 2, NEEDS_REAL)) return NULL;
    return ivyc_matmul(pseudo_inverse(xs[0], 1), xs[1]);
}

ivyc_tensor *ivyc_lstsq(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(least_squares(a, b), a, b);
}
