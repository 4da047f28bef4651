/* Runs each algorithm over a batch. */
#include "backends/ref/linalg/linalg.h"
#include "backends/ref/ref.h"

#include <math.h>

/* A matrix with the shape of one item of the batch. Its data is NULL when memory is out. */
static struct matrix allocate_item(const ivyc_view *view, int batch_rank) {
    int64_t rows = view->rank > batch_rank ? view->shape[batch_rank] : 1,
            columns = view->rank > batch_rank + 1 ? view->shape[batch_rank + 1] : 1;
    return (struct matrix){host->allocate((size_t)(rows * columns) * sizeof(double)), rows, columns,
                           columns, 1};
}

static void load_item(struct matrix a, const ivyc_view *view, int batch_rank, int64_t first) {
    int64_t row_step = view->strides[batch_rank], column_step = view->strides[view->rank - 1];
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.columns; j++)
            AT(a, i, j) = load_real(view, first + i * row_step + j * column_step);
}

static void store_item(struct matrix a, const ivyc_view *view, int64_t index) {
    int64_t count = a.rows * a.columns;
    for (int64_t i = 0; i < count; i++)
        store_real(view, view->offset + index * count + i, a.data[i]);
}

static ivyc_status over_batch(algorithm *compute, int item_rank, const ivyc_view *const *in,
                              int inputs, const ivyc_view *const *out, int outputs) {
    int batch_rank = in[0]->rank - item_rank;
    struct problem problem = {.spare = allocate_item(in[0], batch_rank)};
    ivyc_status status = problem.spare.data ? IVYC_OK : IVYC_ERROR_MEMORY;
    for (int i = 0; i < inputs; i++)
        if (!(problem.in[i] = allocate_item(in[i], batch_rank)).data) status = IVYC_ERROR_MEMORY;
    for (int i = 0; i < outputs; i++)
        if (!(problem.out[i] = allocate_item(out[i], batch_rank)).data) status = IVYC_ERROR_MEMORY;

    struct walk items;
    walk_over(&items, in, inputs, FIRST_AXES(batch_rank));
    for (int64_t index = 0; status == IVYC_OK; index++) {
        for (int i = 0; i < inputs; i++) load_item(problem.in[i], in[i], batch_rank, items.at[i]);
        for (int i = 0; i < outputs; i++) fill(problem.out[i], NAN);
        enum fault fault = compute(&problem);
        if (fault != NO_FAULT) status = fail_at_matrix(fault, in[0], index);
        for (int i = 0; i < outputs; i++) store_item(problem.out[i], out[i], index);
        if (!walk_next(&items)) break;
    }

    host->release(problem.spare.data);
    for (int i = 0; i < inputs; i++) host->release(problem.in[i].data);
    for (int i = 0; i < outputs; i++) host->release(problem.out[i].data);
    return status;
}

SLOT(ref_svd) { return over_batch(compute_svd, 2, in, 1, out, 3); }
SLOT(ref_eigh) { return over_batch(compute_eigh, 2, in, 1, out, 2); }
SLOT(ref_qr) { return over_batch(compute_qr, 2, in, 1, out, 2); }
SLOT(ref_cholesky) { return over_batch(compute_cholesky, 2, in, 1, out, 1); }
SLOT(ref_solve) { return over_batch(compute_solve, 2, in, 2, out, 1); }
SLOT(ref_det) { return over_batch(compute_det, 2, in, 1, out, 1); }
SLOT(ref_solve_tridiagonal) { return over_batch(compute_tridiagonal, 1, in, 4, out, 1); }
