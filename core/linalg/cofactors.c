/* The cofactors of a regular matrix are det(x) x^-T, and those of any other come from its SVD. A
 * trace cannot branch on values, so each formula runs on the whole batch, with a harmless matrix in
 * place of those that it is not for. */
#include "core/linalg/cofactors.h"

#include "core/linalg/factorisations.h"
#include "core/linalg/matrices.h"

/* Entry (i, j) is the product of all of s but s[i] and s[j]. Nothing is divided, so zeros hold. */
static const ivyc_tensor *products_but_two(const ivyc_tensor *s) {
    const ivyc_tensor *rows = ivyc_where(cells_where(ivyc_equal, s), ivyc_scalar(1), as_row(s));
    const ivyc_tensor *up_to = ivyc_cumprod(rows, -1),
                      *onward = ivyc_flip(ivyc_cumprod(ivyc_flip(rows, IVYC_INTS(-1)), -1),
                                          IVYC_INTS(-1));
    return ivyc_mul(shifted_right(up_to, 1), shifted_left(onward, 1));
}

/* The change in the cofactors of diag(s) when e is added, to first order. */
static const ivyc_tensor *diagonal_cofactor_change(const ivyc_tensor *products,
                                                   const ivyc_tensor *e) {
    const ivyc_tensor *sums =
        ivyc_reduce_sum(ivyc_mul(products, as_row(main_diagonal(e))), IVYC_INTS(-1), false);
    return ivyc_sub(diagonal_matrix(sums), ivyc_mul(products, transposed(e)));
}

static const ivyc_tensor *cofactors_by_svd(const ivyc_tensor *x) {
    struct svd svd = svd_with_any_signs(without_gradient(x));
    const ivyc_tensor *products = products_but_two(svd.s);
    const ivyc_tensor *middle = diagonal_matrix(main_diagonal(products));
    if (may_be_differentiated()) {
        const ivyc_tensor *e =
            product_of_three(transposed(svd.u), perturbation_of(x), transposed(svd.vh));
        middle = ivyc_add(middle, diagonal_cofactor_change(products, e));
    }
    const ivyc_tensor *orientation = ivyc_sign(ivyc_det(ivyc_matmul(svd.u, svd.vh)));
    return ivyc_mul(as_column(as_column(orientation)), product_of_three(svd.u, middle, svd.vh));
}

static const ivyc_tensor *inverse_transposed_where(const ivyc_tensor *chosen,
                                                   const ivyc_tensor *x) {
    return transposed(ivyc_inv(ivyc_where(chosen, x, identity_for(x))));
}

const ivyc_tensor *cofactors(const ivyc_tensor *x, const ivyc_tensor *determinants) {
    double least_normal = dtype_of(x) == IVYC_FLOAT32 ? FLT_MIN : DBL_MIN;
    const ivyc_tensor *invertible =
        ivyc_logical_and(ivyc_isfinite(determinants),
                         ivyc_greater_equal(ivyc_abs(determinants), ivyc_scalar(least_normal)));
    const ivyc_tensor *inverse = inverse_transposed_where(invertible, without_gradient(x));

    /* Rounding hides most singular matrices, and the derivative of det(x) x^-T there is all
     * cancellation. This measure of their condition ignores the scales of rows and columns. */
    const ivyc_tensor *condition =
        ivyc_reduce_max(ivyc_abs(ivyc_mul(x, inverse)), IVYC_INTS(-2, -1), true);
    const ivyc_tensor *regular =
        ivyc_logical_and(invertible, ivyc_less(condition, ivyc_scalar(0.001 / epsilon_of(x))));
    /* An inverse's gradient factors the transpose, which can fail for a matrix that is not regular.
     */
    if (may_be_differentiated()) inverse = inverse_transposed_where(regular, x);
    return ivyc_where(regular, ivyc_mul(only_where(regular, determinants), inverse),
                      cofactors_by_svd(zero_where(regular, x)));
}
