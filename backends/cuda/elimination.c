/* The triangular factorisations: cholesky, and LU for solve and det. */
#include "backends/cuda/matrices.h"

/* With more right sides than this, one system keeps the card busy. */
enum { MOST_BATCHED_SIDES = 512 };

static ivyc_status cholesky_batched(const struct matrices *x) {
    struct arrays list;
    TRY(list_arrays(x, x->a, &list));
    for (int64_t i = 0; i < x->batch.count; i += MOST_BATCHED)
        TRY(TYPED_SOLVER(x->dtype, potrfBatched, x->card->solver, CUBLAS_FILL_MODE_LOWER, x->rows,
                         array_at(list, i), x->rows, array_at(x->failures, i), batched_from(x, i)));
    return IVYC_OK;
}

static ivyc_status cholesky_in_turn(const struct matrices *x) {
    int n = x->rows, length;
    void *workspace;
    TRY(TYPED_SOLVER(x->dtype, potrf_bufferSize, x->card->solver, CUBLAS_FILL_MODE_LOWER, n,
                     array_at(x->a, 0), n, &length));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i++)
        TRY(TYPED_SOLVER(x->dtype, potrf, x->card->solver, CUBLAS_FILL_MODE_LOWER, n,
                         array_at(x->a, i), n, workspace, length, array_at(x->failures, i)));
    return IVYC_OK;
}

DEVICE_SLOT(cuda_cholesky) {
    struct matrices x;
    TRY(load_matrices(device, in[0], (struct matrix_batch){.triangle = LOWER_TRIANGLE}, &x));
    TRY(suits_batched_routine(&x) ? cholesky_batched(&x) : cholesky_in_turn(&x));
    TRY(LAUNCH(device, matrix_kernels, check_cholesky, x.dtype, x.batch.count,
               BUFFERS(x.a.buffer, x.largest, x.failures.buffer), x.batch));
    struct matrix_result l = by_columns(x.rows, x.rows);
    l.triangle = LOWER_TRIANGLE;
    TRY(deliver(&x, x.a, l, out[0]));
    return report_matrices(device, FAULT_INDEFINITE, x.failures.buffer, in[0]);
}

/* cuSOLVER has no batched LU. cuBLAS's leaves its factors and swaps in the same form. */
static ivyc_status lu_batched(const struct matrices *x, struct arrays swaps) {
    struct arrays list;
    TRY(list_arrays(x, x->a, &list));
    TRY(prepare_blas(x->card, false));
    for (int64_t i = 0; i < x->batch.count; i += MOST_BATCHED)
        TRY(TYPED_BLAS(x->dtype, getrfBatched, x->card->blas.handle, x->rows, array_at(list, i),
                       x->rows, array_at(swaps, i), array_at(x->failures, i), batched_from(x, i)));
    return IVYC_OK;
}

static ivyc_status lu_in_turn(const struct matrices *x, struct arrays swaps) {
    int n = x->rows, length;
    void *workspace;
    TRY(TYPED_SOLVER(x->dtype, getrf_bufferSize, x->card->solver, n, n, array_at(x->a, 0), n,
                     &length));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i++)
        TRY(TYPED_SOLVER(x->dtype, getrf, x->card->solver, n, n, array_at(x->a, i), n, workspace,
                         array_at(swaps, i), array_at(x->failures, i)));
    return IVYC_OK;
}

/* A zero pivot sets the matrix's failure. */
static ivyc_status factor_lu(struct device *device, const ivyc_view *a, struct matrices *lu,
                             struct arrays *swaps) {
    TRY(load_matrices(device, a, (struct matrix_batch){.takes_infinity = true}, lu));
    TRY(new_arrays(lu, lu->rows, sizeof(int32_t), swaps));
    return suits_batched_routine(lu) ? lu_batched(lu, *swaps) : lu_in_turn(lu, *swaps);
}

/* In both forms of getrs, `info` only names a bad argument, which the status reports too. */
static ivyc_status substitute_batched(const struct matrices *lu, struct arrays swaps,
                                      struct arrays b, int sides) {
    struct arrays lu_list, b_list;
    TRY(list_arrays(lu, lu->a, &lu_list));
    TRY(list_arrays(lu, b, &b_list));
    TRY(prepare_blas(lu->card, false));
    int n = lu->rows, host_info;
    for (int64_t i = 0; i < lu->batch.count; i += MOST_BATCHED)
        TRY(TYPED_BLAS(lu->dtype, getrsBatched, lu->card->blas.handle, CUBLAS_OP_N, n, sides,
                       array_at(lu_list, i), n, array_at(swaps, i), array_at(b_list, i), n,
                       &host_info, batched_from(lu, i)));
    return IVYC_OK;
}

static ivyc_status substitute_in_turn(const struct matrices *lu, struct arrays swaps,
                                      struct arrays b, int sides) {
    void *device_info;
    TRY(new_workspace(lu, 1, &device_info));
    int n = lu->rows;
    for (int64_t i = 0; i < lu->batch.count; i++)
        TRY(TYPED_SOLVER(lu->dtype, getrs, lu->card->solver, CUBLAS_OP_N, n, sides,
                         array_at(lu->a, i), n, array_at(swaps, i), array_at(b, i), n,
                         device_info));
    return IVYC_OK;
}

/* Does again what a subnormal pivot has spoiled. `b` is NULL if nothing was solved. */
static ivyc_status mend(const struct matrices *lu, struct arrays swaps, const ivyc_view *a,
                        const ivyc_view *b, struct arrays solutions) {
    struct device *device = &lu->card->device;
    struct arrays first, second = solutions;
    TRY(copy_by_columns(device, a, &first));
    if (b) TRY(copy_by_columns(device, b, &second));
    struct elimination p = {lu->rows, b ? b->shape[b->rank - 1] : 0};
    return LAUNCH(device, matrix_kernels, mend_elimination, lu->dtype, lu->batch.count * GROUP_SIZE,
                  BUFFERS(first.buffer, second.buffer, lu->a.buffer, solutions.buffer, swaps.buffer,
                          lu->failures.buffer),
                  p);
}

DEVICE_SLOT(cuda_solve) {
    struct matrices lu;
    struct arrays swaps, b;
    TRY(copy_by_columns(device, in[1], &b));
    TRY(factor_lu(device, in[0], &lu, &swaps));
    int sides = (int)in[1]->shape[in[1]->rank - 1];
    TRY(suits_batched_routine(&lu) && sides <= MOST_BATCHED_SIDES
            ? substitute_batched(&lu, swaps, b, sides)
            : substitute_in_turn(&lu, swaps, b, sides));
    TRY(mend(&lu, swaps, in[0], in[1], b));
    TRY(deliver(&lu, b, by_columns(lu.rows, sides), out[0]));
    return report_matrices(device, FAULT_SINGULAR, lu.failures.buffer, in[0]);
}

DEVICE_SLOT(cuda_det) {
    struct matrices lu;
    struct arrays swaps, determinants;
    TRY(factor_lu(device, in[0], &lu, &swaps));
    TRY(new_arrays(&lu, 1, lu.item_size, &determinants));
    TRY(mend(&lu, swaps, in[0], NULL, determinants));
    TRY(LAUNCH(device, matrix_kernels, multiply_pivots, lu.dtype, lu.batch.count,
               BUFFERS(lu.a.buffer, swaps.buffer, lu.failures.buffer, determinants.buffer),
               lu.batch));
    return deliver(&lu, determinants, by_columns(1, 1), out[0]);
}
