/* Each side of an equation is multiplied by a few columns of fixed numbers, so that no product is
 * of two large matrices. An error in any element still shows. */
#include "tools/cases/operands.h"
#include "tools/verify/large.h"

static int64_t length_from_end(const ivyc_tensor *x, int place) {
    ivyc_ints shape = ivyc_shape(x);
    return shape.count >= place ? shape.values[shape.count - place] : 0;
}

/* Columns that x can be multiplied by. */
static ivyc_tensor *probe(const ivyc_tensor *x) {
    enum { COLUMNS = 2, SERIES = 2000 };
    struct operand operand = {
        .kind = 'x', .shape = IVYC_INTS(length_from_end(x, 1), COLUMNS), .place = SERIES};
    ivyc_tensor *kept = make_operand(&operand, IVYC_FLOAT64, DENSE), *copy = ivyc_neg(kept);
    ivyc_free(kept);
    return copy;
}

static ivyc_tensor *transposed(const ivyc_tensor *x) { return ivyc_swapaxes(x, -1, -2); }

static ivyc_tensor *times(const ivyc_tensor *a, const ivyc_tensor *b, const ivyc_tensor *r) {
    return ivyc_matmul(a, ivyc_matmul(b, r));
}

/* From both sides, so that a NaN which spreads along a row or a column shows. */
void product_identities(ivyc_tensor *const *arguments, ivyc_tensor *const *results,
                        struct equation *equations) {
    ivyc_tensor *a = arguments[0], *b = arguments[1], *c = results[0], *r = probe(c),
                *l = probe(transposed(c));
    equations[0] = (struct equation){"C r = A (B r)", ivyc_matmul(c, r), times(a, b, r)};
    equations[1] = (struct equation){"l C = (l A) B", ivyc_matmul(transposed(c), l),
                                     times(transposed(b), transposed(a), l)};
}

/* `value`, but NaN for each matrix of x that is not finite, as all its factors must be. */
static ivyc_tensor *unless_spoiled(const ivyc_tensor *x, const ivyc_tensor *value) {
    return ivyc_add(value, ivyc_mul(ivyc_reduce_sum(x, IVYC_INTS(-2, -1), true), ivyc_scalar(0)));
}

static struct equation orthonormal(const char *text, const ivyc_tensor *x, const ivyc_tensor *q) {
    ivyc_tensor *r = probe(q);
    return (struct equation){text, times(transposed(q), q, r), unless_spoiled(x, r)};
}

void svd_identities(ivyc_tensor *const *arguments, ivyc_tensor *const *results,
                    struct equation *equations) {
    ivyc_tensor *x = arguments[0], *u = results[0], *s = results[1], *vh = results[2],
                *r = probe(x);
    equations[0] =
        (struct equation){"U S Vh r = X r", times(u, ivyc_mul(ivyc_expand_dims(s, -1), vh), r),
                          unless_spoiled(x, ivyc_matmul(x, r))};
    equations[1] = orthonormal("U' U r = r", x, u);
    equations[2] = orthonormal("Vh Vh' r = r", x, transposed(vh));
    equations[3] = (struct equation){"S descends to no less than 0", s,
                                     ivyc_slice(ivyc_sort(ivyc_abs(s), -1), "..., ::-1")};
}

void qr_identities(ivyc_tensor *const *arguments, ivyc_tensor *const *results,
                   struct equation *equations) {
    ivyc_tensor *x = arguments[0], *q = results[0], *upper = results[1], *r = probe(x);
    equations[0] =
        (struct equation){"Q R r = X r", times(q, upper, r), unless_spoiled(x, ivyc_matmul(x, r))};
    equations[1] = orthonormal("Q' Q r = r", x, q);
    equations[2] = (struct equation){"R is upper triangular", unless_spoiled(x, upper),
                                     unless_spoiled(x, ivyc_triu(upper, 0))};
}

void eigh_identities(ivyc_tensor *const *arguments, ivyc_tensor *const *results,
                     struct equation *equations) {
    ivyc_tensor *x = arguments[0], *w = results[0], *v = results[1], *r = probe(x);
    equations[0] =
        (struct equation){"V W r = X V r", ivyc_matmul(v, ivyc_mul(ivyc_expand_dims(w, -1), r)),
                          unless_spoiled(x, times(x, v, r))};
    equations[1] = orthonormal("V' V r = r", x, v);
    equations[2] = (struct equation){"W ascends", w, ivyc_sort(w, -1)};
}
