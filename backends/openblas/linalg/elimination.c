/* LU and Cholesky: plain loops in double for small matrices, and LAPACK for the rest. */
#include "backends/openblas/linalg/lapack.h"
#include "backends/openblas/linalg/linalg.h"

#include <limits.h>
#include <math.h>

enum { LARGEST_SMALL = 12, COLUMNS_AT_ONCE = 4 };

#define EACH_COLUMN _Pragma("GCC unroll 4") for (int j = 0; j < width; j++)

static bool fits_lapack(const struct grid *a) { return a->rows * a->columns <= INT_MAX; }

enum lu_outcome { FACTORED, ZERO_PIVOT, HOLDS_NAN };

/* The factors in the order of pivoting: L is below the diagonal, and U on and above it. */
struct small_lu {
    double cells[LARGEST_SMALL][LARGEST_SMALL];
    int source_row[LARGEST_SMALL];
    int sign;
};

static void swap_rows(struct small_lu *lu, int n, int first, int second) {
    for (int j = 0; j < n; j++) {
        double held = lu->cells[first][j];
        lu->cells[first][j] = lu->cells[second][j];
        lu->cells[second][j] = held;
    }
    int held = lu->source_row[first];
    lu->source_row[first] = lu->source_row[second];
    lu->source_row[second] = held;
    lu->sign = -lu->sign;
}

INLINED enum lu_outcome factor_of_size(const struct grid *matrix, int n, struct small_lu *lu) {
    const struct grid a = *matrix;
    bool has_nan = false;
    lu->sign = 1;
    for (int i = 0; i < n; i++) {
        lu->source_row[i] = i;
        for (int j = 0; j < n; j++) has_nan |= isnan(lu->cells[i][j] = get(&a, i, j)) != 0;
    }
    if (has_nan) return HOLDS_NAN;
#pragma GCC unroll 4
    for (int k = 0; k < n; k++) {
        int pivot = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(lu->cells[i][k]) > fabs(lu->cells[pivot][k])) pivot = i;
        if (lu->cells[pivot][k] == 0) return ZERO_PIVOT;
        if (pivot != k) swap_rows(lu, n, k, pivot);
        for (int i = k + 1; i < n; i++) {
            double factor = lu->cells[i][k] /= lu->cells[k][k];
            for (int j = k + 1; j < n; j++) lu->cells[i][j] -= factor * lu->cells[k][j];
        }
    }
    return FACTORED;
}

/* The commonest sizes get code of their own, with no loops. */
static enum lu_outcome factor_small(const struct grid *a, int n, struct small_lu *lu) {
    return n == 2   ? factor_of_size(a, 2, lu)
           : n == 3 ? factor_of_size(a, 3, lu)
           : n == 4 ? factor_of_size(a, 4, lu)
                    : factor_of_size(a, n, lu);
}

/* Each row waits for the one before, so `width` columns go together. The last may repeat. */
INLINED void substitute_small(const struct small_lu *lu, const struct grid *b, const struct grid *x,
                              int64_t first, int width) {
    int n = (int)b->rows;
    double rows[LARGEST_SMALL][COLUMNS_AT_ONCE], next[COLUMNS_AT_ONCE];
    int64_t columns[COLUMNS_AT_ONCE];
    EACH_COLUMN columns[j] = smaller(first + j, b->columns - 1);
    for (int i = 0; i < n; i++) {
        EACH_COLUMN next[j] = get(b, lu->source_row[i], columns[j]);
        for (int k = 0; k < i; k++) EACH_COLUMN next[j] -= lu->cells[i][k] * rows[k][j];
        EACH_COLUMN rows[i][j] = next[j];
    }
    for (int i = n - 1; i >= 0; i--) {
        EACH_COLUMN next[j] = rows[i][j];
        for (int k = i + 1; k < n; k++) EACH_COLUMN next[j] -= lu->cells[i][k] * rows[k][j];
        EACH_COLUMN rows[i][j] = next[j] / lu->cells[i][i];
        EACH_COLUMN put(x, i, columns[j], rows[i][j]);
    }
}

static enum fault solve_small(struct batch *batch) {
    const struct grid b = batch->in[1], x = batch->out[0];
    struct small_lu lu;
    enum lu_outcome outcome = factor_small(&batch->in[0], (int)b.rows, &lu);
    if (outcome != FACTORED) return outcome == ZERO_PIVOT ? SINGULAR : give_nan(batch);
    for (int64_t first = 0; first < b.columns; first += COLUMNS_AT_ONCE) {
        if (b.columns - first == 1)
            substitute_small(&lu, &b, &x, first, 1);
        else if (b.columns - first == 2)
            substitute_small(&lu, &b, &x, first, 2);
        else
            substitute_small(&lu, &b, &x, first, COLUMNS_AT_ONCE);
    }
    return NO_FAULT;
}

static void prepare_getrf(struct batch *batch) {
    int64_t n = batch->in[0].rows;
    batch->packed[0] = batch_matrix(batch, n, n);
    batch->integers = batch_allocate(batch, 2 * n, sizeof(blasint));
}

/* Leaves the factors in packed[0] and the pivots in `integers`. */
static enum lu_outcome factor_by_lapack(struct batch *batch) {
    const struct grid *lu = &batch->packed[0];
    copy_grid(lu, &batch->in[0]);
    if (holds_nan(lu)) return HOLDS_NAN;
    blasint n = (blasint)lu->rows, info;
    LAPACK(getrf, *lu, &n, &n, lu->data, &n, batch->integers, &info);
    return info == 0 ? FACTORED : ZERO_PIVOT;
}

/* Divides the row-major x by one factor. Read as row-major, `lu` holds their transposes. */
static void substitute(const struct grid *lu, enum CBLAS_UPLO triangle, enum CBLAS_DIAG diagonal,
                       const struct grid *x) {
    blasint n = (blasint)x->rows, columns = (blasint)x->columns;
    enter_blas();
    if (x->item_size == sizeof(float))
        cblas_strsm(CblasRowMajor, CblasLeft, triangle, CblasTrans, diagonal, n, columns, 1,
                    lu->data, n, x->data, columns);
    else
        cblas_dtrsm(CblasRowMajor, CblasLeft, triangle, CblasTrans, diagonal, n, columns, 1,
                    lu->data, n, x->data, columns);
    leave_blas();
}

static enum fault solve_by_lapack(struct batch *batch) {
    /* A matrix that is broadcast along the batch keeps its factors. */
    if (batch->factored != batch->in[0].data) {
        enum lu_outcome outcome = factor_by_lapack(batch);
        batch->factored = outcome == FACTORED ? batch->in[0].data : NULL;
        if (outcome != FACTORED) return outcome == ZERO_PIVOT ? SINGULAR : give_nan(batch);
    }
    const struct grid *b = &batch->in[1], *x = &batch->out[0];
    blasint n = (blasint)x->rows, columns = (blasint)x->columns, info;
    if (columns == 1) {
        copy_grid(x, b);
        LAPACK(getrs, *x, "N", &n, &columns, batch->packed[0].data, &n, batch->integers, x->data,
               &n, &info, 1);
        return NO_FAULT;
    }
    /* getrs would need both B and X transposed, and exchange their rows one element at a time. */
    blasint *source_row = batch->integers + n;
    for (blasint i = 0; i < n; i++) source_row[i] = i;
    for (blasint i = 0; i < n; i++) {
        blasint other = batch->integers[i] - 1, chosen = source_row[other];
        source_row[other] = source_row[i];
        copy_run(x->item_size, cell(x, i, 0), 1, cell(b, chosen, 0), b->column_step, columns);
    }
    substitute(&batch->packed[0], CblasUpper, CblasUnit, x);
    substitute(&batch->packed[0], CblasLower, CblasNonUnit, x);
    return NO_FAULT;
}

SLOT(openblas_solve) {
    struct batch batch;
    batch_begin(&batch, in, 2, out, 1);
    const struct grid *b = &batch.in[1];
    if (b->rows <= LARGEST_SMALL) return batch_run(&batch, solve_small);
    if (!fits_lapack(&batch.in[0]) || !fits_lapack(b)) return IVYC_ERROR_UNSUPPORTED;
    prepare_getrf(&batch);
    return batch_run(&batch, solve_by_lapack);
}

/* fraction * 2^exponent: a product that cannot overflow or vanish on the way. */
struct scaled_product {
    double fraction;
    long exponent;
};

static struct scaled_product times(struct scaled_product product, double factor) {
    double plain = product.fraction * factor;
    if (isnormal(plain) || !isfinite(product.fraction) || !isfinite(factor))
        return (struct scaled_product){plain, product.exponent};
    int of_product, of_factor;
    double fraction = frexp(product.fraction, &of_product) * frexp(factor, &of_factor);
    return (struct scaled_product){fraction, product.exponent + of_product + of_factor};
}

/* With two outputs, it gives the sign and the logarithm. */
static enum fault give_det(const struct batch *batch, enum lu_outcome outcome,
                           struct scaled_product det) {
    double fraction = outcome == FACTORED ? det.fraction : outcome == ZERO_PIVOT ? 0 : NAN;
    if (batch->outputs == 1) {
        put(&batch->out[0], 0, 0, det.exponent ? scalbln(fraction, det.exponent) : fraction);
    } else {
        put(&batch->out[0], 0, 0, fraction > 0 ? 1 : fraction < 0 ? -1 : fraction);
        put(&batch->out[1], 0, 0, log(fabs(fraction)) + M_LN2 * (double)det.exponent);
    }
    return NO_FAULT;
}

static enum fault det_small(struct batch *batch) {
    int n = (int)batch->in[0].rows;
    struct small_lu lu;
    enum lu_outcome outcome = factor_small(&batch->in[0], n, &lu);
    struct scaled_product det = {lu.sign, 0};
    for (int k = 0; k < n && outcome == FACTORED; k++) det = times(det, lu.cells[k][k]);
    return give_det(batch, outcome, det);
}

static enum fault det_by_lapack(struct batch *batch) {
    const struct grid *lu = &batch->packed[0];
    enum lu_outcome outcome = factor_by_lapack(batch);
    struct scaled_product det = {1, 0};
    for (int64_t k = 0; k < lu->rows && outcome == FACTORED; k++)
        det = times(det, batch->integers[k] == k + 1 ? get(lu, k, k) : -get(lu, k, k));
    return give_det(batch, outcome, det);
}

static ivyc_status find_determinants(const ivyc_view *const *in, const ivyc_view *const *out,
                                     int outputs) {
    struct batch batch;
    batch_begin(&batch, in, 1, out, outputs);
    if (batch.in[0].rows <= LARGEST_SMALL) return batch_run(&batch, det_small);
    if (!fits_lapack(&batch.in[0])) return IVYC_ERROR_UNSUPPORTED;
    prepare_getrf(&batch);
    return batch_run(&batch, det_by_lapack);
}

SLOT(openblas_det) { return find_determinants(in, out, 1); }
SLOT(openblas_slogdet) { return find_determinants(in, out, 2); }

static bool is_cholesky_pivot(double x) { return x > 0 && isfinite(x); }

/* It goes by columns, whose elements do not wait for each other. */
static enum fault cholesky_small(struct batch *batch) {
    const struct grid x = batch->in[0], y = batch->out[0];
    int n = (int)x.rows;
    double l[LARGEST_SMALL][LARGEST_SMALL];
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < j; i++) put(&y, i, j, 0);
        for (int i = j; i < n; i++) {
            double rest = get(&x, i, j);
            for (int k = 0; k < j; k++) rest -= l[i][k] * l[j][k];
            if (i == j && !is_cholesky_pivot(rest)) return INDEFINITE;
            l[i][j] = i == j ? sqrt(rest) : rest / l[j][j];
            put(&y, i, j, l[i][j]);
        }
    }
    return NO_FAULT;
}

/* In place in the output, whose lower triangle is the upper one to LAPACK. */
static enum fault cholesky_by_lapack(struct batch *batch) {
    const struct grid *l = &batch->out[0];
    copy_lower(l, &batch->in[0]);
    blasint n = (blasint)l->rows, info;
    LAPACK(potrf, *l, "U", &n, l->data, &n, &info, 1);
    /* OpenBLAS lets NaN and infinity through. */
    for (int64_t k = 0; k < n && info == 0; k++)
        if (!is_cholesky_pivot(get(l, k, k))) return INDEFINITE;
    return info == 0 ? NO_FAULT : INDEFINITE;
}

SLOT(openblas_cholesky) {
    struct batch batch;
    batch_begin(&batch, in, 1, out, 1);
    if (!fits_lapack(&batch.in[0])) return IVYC_ERROR_UNSUPPORTED;
    return batch_run(&batch,
                     batch.in[0].rows <= LARGEST_SMALL ? cholesky_small : cholesky_by_lapack);
}
