/* Gaussian elimination, and its forms for symmetric and tridiagonal matrices. */
#include "backends/ref/linalg/linalg.h"

#include <math.h>

static void subtract_row(struct matrix a, int64_t row, double factor, int64_t source,
                         int64_t first_column) {
    for (int64_t j = first_column; j < a.columns; j++) AT(a, row, j) -= factor * AT(a, source, j);
}

/* Leaves U in a's upper triangle, with partial pivoting, and does the same to the rows of b. Gives
 * the sign of the permutation, or 0 at a zero pivot. */
static int eliminate(struct matrix a, struct matrix b) {
    int sign = 1;
    for (int64_t k = 0; k < a.rows; k++) {
        int64_t pivot = k;
        for (int64_t i = k + 1; i < a.rows; i++)
            if (fabs(AT(a, i, k)) > fabs(AT(a, pivot, k))) pivot = i;
        if (AT(a, pivot, k) == 0) return 0;
        if (pivot != k) sign = -sign;
        swap_columns(transposed(a), k, pivot);
        swap_columns(transposed(b), k, pivot);
        for (int64_t i = k + 1; i < a.rows; i++) {
            double factor = AT(a, i, k) / AT(a, k, k);
            subtract_row(a, i, factor, k, k + 1);
            subtract_row(b, i, factor, k, 0);
        }
    }
    return sign;
}

enum fault compute_solve(const struct problem *problem) {
    struct matrix a = problem->in[0], b = problem->in[1], x = problem->out[0];
    if (isnan(largest_magnitude(a))) return NO_FAULT;
    if (eliminate(a, b) == 0) return SINGULAR;
    for (int64_t i = a.rows - 1; i >= 0; i--) {
        for (int64_t j = 0; j < x.columns; j++) {
            double rest = AT(b, i, j);
            for (int64_t k = i + 1; k < a.rows; k++) rest -= AT(a, i, k) * AT(x, k, j);
            AT(x, i, j) = rest / AT(a, i, i);
        }
    }
    return NO_FAULT;
}

enum fault compute_det(const struct problem *problem) {
    struct matrix a = problem->in[0], no_columns = {.data = a.data, .rows = a.rows};
    if (isnan(largest_magnitude(a))) return NO_FAULT;
    /* The exponent is kept apart, so that only the final product can overflow or vanish. */
    double fraction = eliminate(a, no_columns);
    long exponent = 0;
    for (int64_t k = 0; k < a.rows && fraction != 0; k++) {
        int of_pivot, of_product;
        fraction = frexp(fraction * frexp(AT(a, k, k), &of_pivot), &of_product);
        if (isfinite(fraction)) exponent += of_pivot + of_product;
    }
    AT(problem->out[0], 0, 0) = scalbln(fraction, exponent);
    return NO_FAULT;
}

enum fault compute_cholesky(const struct problem *problem) {
    struct matrix a = problem->in[0], l = problem->out[0];
    fill(l, 0);
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j <= i; j++) {
            double rest = AT(a, i, j);
            for (int64_t k = 0; k < j; k++) rest -= AT(l, i, k) * AT(l, j, k);
            if (i == j && !(rest > 0 && isfinite(rest))) return INDEFINITE;
            AT(l, i, j) = i == j ? sqrt(rest) : rest / AT(l, j, j);
        }
    }
    return NO_FAULT;
}

/* The Thomas algorithm. */
enum fault compute_tridiagonal(const struct problem *problem) {
    double *lower = problem->in[0].data, *diagonal = problem->in[1].data,
           *upper = problem->in[2].data, *rhs = problem->in[3].data, *x = problem->out[0].data;
    int64_t n = problem->out[0].rows;
    for (int64_t i = 0; i < n; i++) {
        if (i > 0) {
            diagonal[i] -= lower[i] * upper[i - 1];
            rhs[i] -= lower[i] * x[i - 1];
        }
        upper[i] /= diagonal[i];
        x[i] = rhs[i] / diagonal[i];
    }
    for (int64_t i = n - 2; i >= 0; i--) x[i] -= upper[i] * x[i + 1];
    return NO_FAULT;
}
