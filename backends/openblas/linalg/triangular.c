/* Triangular systems: plain loops in double for small matrices, and BLAS for the rest. */
#include "backends/openblas/blas_gate.h"
#include "backends/openblas/linalg/batch.h"

#include <limits.h>
#include <math.h>

enum { LARGEST_SMALL = 8 };

/* As for any solve, a NaN in the matrix is no error. */
static enum fault find_fault(const struct grid *a, bool lower, bool *has_nan) {
    bool has_zero = false;
    for (int64_t i = 0; i < a->rows; i++) has_zero |= get(a, i, i) == 0;
    *has_nan = false;
    for (int64_t i = 0; i < a->rows && has_zero; i++)
        for (int64_t j = lower ? 0 : i; j < (lower ? i + 1 : a->rows); j++)
            *has_nan |= isnan(get(a, i, j));
    return has_zero && !*has_nan ? SINGULAR : NO_FAULT;
}

static void substitute_small(const struct grid *a, const struct grid *b, const struct grid *x,
                             bool lower) {
    int n = (int)a->rows, step = lower ? 1 : -1, first = lower ? 0 : n - 1;
    for (int64_t j = 0; j < b->columns; j++) {
        double known[LARGEST_SMALL];
        for (int i = first; i >= 0 && i < n; i += step) {
            double rest = get(b, i, j);
            for (int k = first; k != i; k += step) rest -= get(a, i, k) * known[k];
            put(x, i, j, known[i] = rest / get(a, i, i));
        }
    }
}

static void substitute_by_blas(const struct grid *a, const struct grid *x, bool lower) {
    bool is_turned = a->column_step != 1;
    enum CBLAS_UPLO triangle = lower != is_turned ? CblasLower : CblasUpper;
    enum CBLAS_TRANSPOSE turn = is_turned ? CblasTrans : CblasNoTrans;
    blasint n = (blasint)a->rows, columns = (blasint)x->columns,
            leading = (blasint)(is_turned ? a->column_step : a->row_step);
    bool is_single = x->item_size == sizeof(float);
    enter_blas();
    if (columns == 1 && is_single)
        cblas_strsv(CblasRowMajor, triangle, turn, CblasNonUnit, n, a->data, leading, x->data, 1);
    else if (columns == 1)
        cblas_dtrsv(CblasRowMajor, triangle, turn, CblasNonUnit, n, a->data, leading, x->data, 1);
    else if (is_single)
        cblas_strsm(CblasRowMajor, CblasLeft, triangle, turn, CblasNonUnit, n, columns, 1, a->data,
                    leading, x->data, columns);
    else
        cblas_dtrsm(CblasRowMajor, CblasLeft, triangle, turn, CblasNonUnit, n, columns, 1, a->data,
                    leading, x->data, columns);
    leave_blas();
}

static enum fault substitute(struct batch *batch, bool lower) {
    const struct grid *a = &batch->in[0], *x = &batch->out[0];
    bool has_nan;
    enum fault fault = find_fault(a, lower, &has_nan);
    if (fault != NO_FAULT || has_nan) return has_nan ? give_nan(batch) : fault;
    if (a->rows <= LARGEST_SMALL) {
        substitute_small(a, &batch->in[1], x, lower);
        return NO_FAULT;
    }
    if (batch->packed[0].data) copy_grid(&batch->packed[0], a);
    copy_grid(x, &batch->in[1]);
    substitute_by_blas(batch->packed[0].data ? &batch->packed[0] : a, x, lower);
    return NO_FAULT;
}

static enum fault substitute_forward(struct batch *batch) { return substitute(batch, true); }
static enum fault substitute_back(struct batch *batch) { return substitute(batch, false); }

SLOT(openblas_solve_triangular) {
    struct batch batch;
    struct matrix in_place;
    batch_begin(&batch, in, 2, out, 1);
    int64_t n = batch.in[0].rows;
    if (n > LARGEST_SMALL && batch.in[1].columns > INT_MAX)
        return host->fail(IVYC_ERROR_SHAPE, "b has more columns than BLAS can take");
    /* A batch that has scratch memory stays on one thread, and leaves the others to BLAS. */
    if (n > LARGEST_SMALL && blas_can_read(in[0], &in_place))
        batch_allocate(&batch, 1, 1);
    else if (n > LARGEST_SMALL)
        batch.packed[0] = batch_matrix(&batch, n, n);
    return batch_run(&batch,
                     settings->op == IVYC_OP_LESS_EQUAL ? substitute_forward : substitute_back);
}
