/* The factorisations, and the signs of their factors. */
#include "core/linalg/factorisations.h"

#include "core/functions/indexing.h"
#include "core/linalg/matrices.h"
#include "core/linalg/primitives.h"

/* Symmetry makes exact ties common, and backends round them differently. */
enum { TIE_EPSILONS = 256 };

/* [..., 1, K]: whether each column's first entry of largest magnitude is negative. */
static const ivyc_tensor *leads_negative(const ivyc_tensor *columns) {
    if (!(columns = without_gradient(columns))) return NULL;
    const ivyc_tensor *top = ivyc_reduce_max(columns, IVYC_INTS(-2), true),
                      *bottom = ivyc_reduce_min(columns, IVYC_INTS(-2), true);
    const ivyc_tensor *least_tie =
        scaled(ivyc_maximum(top, ivyc_neg(bottom)), 1 - TIE_EPSILONS * epsilon_of(columns));
    const ivyc_tensor *rows = positions_along(columns, -2);
    if (length_of(columns, -2) < INT32_MAX) rows = cast_to(rows, IVYC_INT32);
    const ivyc_tensor *ties[] = {ivyc_less_equal(columns, ivyc_neg(least_tie)),
                                 ivyc_greater_equal(columns, least_tie)},
                      *firsts[2];
    for (int i = 0; i < 2; i++)
        firsts[i] =
            ivyc_reduce_min(ivyc_where(ties[i], rows, ivyc_scalar_int(length_of(columns, -2))),
                            IVYC_INTS(-2), true);
    return ivyc_less(firsts[0], firsts[1]);
}

/* Subtracting, unlike negating, makes no negative zeros. */
static const ivyc_tensor *negated_where(const ivyc_tensor *condition, const ivyc_tensor *x) {
    return ivyc_where(condition, ivyc_sub(ivyc_scalar(0), x), x);
}

static int64_t shorter_side(const ivyc_tensor *x) {
    return length_of(x, length_of(x, -2) < length_of(x, -1) ? -2 : -1);
}

struct svd svd_with_any_signs(const ivyc_tensor *x) {
    if (!x) return (struct svd){0};
    int64_t k = shorter_side(x);
    ivyc_tensor *factors[] = {new_in_batch_of(x, IVYC_INTS(length_of(x, -2), k)),
                              new_in_batch_of(x, IVYC_INTS(k)),
                              new_in_batch_of(x, IVYC_INTS(k, length_of(x, -1)))};
    if (!apply(PLAIN_OP(&svd_primitive), &x, 1, factors, 3)) return (struct svd){0};
    return (struct svd){factors[0], factors[1], factors[2]};
}

ivyc_status ivyc_svd(const ivyc_tensor *x, ivyc_tensor **u, ivyc_tensor **s, ivyc_tensor **vh) {
    call_begin(__func__);
    struct svd svd = svd_with_any_signs(check_operands(&x, 1) ? real_matrices(x) : NULL);
    if (svd.s && svd.s->view.count > 0 && (u || vh)) {
        const ivyc_tensor *flips = leads_negative(svd.u);
        if (u) svd.u = negated_where(flips, svd.u);
        if (vh) svd.vh = negated_where(transposed(flips), svd.vh);
    }
    return call_end_with_wanted(status_of(svd.s != NULL), TENSORS(svd.u, svd.s, svd.vh),
                                (ivyc_tensor * *const[]){u, s, vh}, 3);
}

static bool qr(const ivyc_tensor *x, bool wants_q, const ivyc_tensor **q, const ivyc_tensor **r) {
    if (!check_operands(&x, 1) || !(x = real_matrices(x))) return false;
    int64_t k = shorter_side(x);
    ivyc_tensor *factors[] = {new_in_batch_of(x, IVYC_INTS(length_of(x, -2), k)),
                              new_in_batch_of(x, IVYC_INTS(k, length_of(x, -1)))};
    if (!apply(PLAIN_OP(&qr_primitive), &x, 1, factors, 2)) return false;
    const ivyc_tensor *flips = ivyc_less(main_diagonal(factors[1]), ivyc_scalar(0));
    if (wants_q) *q = negated_where(as_row(flips), factors[0]);
    *r = negated_where(as_column(flips), factors[1]);
    return *r != NULL;
}

ivyc_status ivyc_qr(const ivyc_tensor *x, ivyc_tensor **q, ivyc_tensor **r) {
    call_begin(__func__);
    const ivyc_tensor *factors[2] = {0};
    bool succeeded = qr(x, q != NULL, &factors[0], &factors[1]);
    return call_end_with_wanted(status_of(succeeded), factors, (ivyc_tensor * *const[]){q, r}, 2);
}

static bool eigh(const ivyc_tensor *x, bool wants_vectors, const ivyc_tensor **values,
                 const ivyc_tensor **vectors) {
    if (!check_operands(&x, 1) || !(x = real_square_matrices(x))) return false;
    ivyc_tensor *factors[] = {new_in_batch_of(x, IVYC_INTS(length_of(x, -1))), tensor_like(x)};
    if (!apply(PLAIN_OP(&eigh_primitive), &x, 1, factors, 2)) return false;
    *values = factors[0];
    *vectors = factors[1];
    if (wants_vectors && x->view.count > 0)
        *vectors = negated_where(leads_negative(*vectors), *vectors);
    return true;
}

ivyc_status ivyc_eigh(const ivyc_tensor *x, ivyc_tensor **values, ivyc_tensor **vectors) {
    call_begin(__func__);
    const ivyc_tensor *factors[2] = {0};
    bool succeeded = eigh(x, vectors != NULL, &factors[0], &factors[1]);
    return call_end_with_wanted(status_of(succeeded), factors,
                                (ivyc_tensor * *const[]){values, vectors}, 2);
}

static const ivyc_tensor *cholesky(const ivyc_tensor *x) {
    x = real_square_matrices(x);
    return APPLY(tensor_like(x), PLAIN_OP(&cholesky_primitive), x);
}

ivyc_tensor *ivyc_cholesky(const ivyc_tensor *x) { return TENSOR_CALL(cholesky(x), x); }
