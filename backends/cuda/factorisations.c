/* The orthogonal factorisations: svd, eigh and qr. */
#include "backends/cuda/matrices.h"

static struct matrix_result spectrum(int length) {
    struct matrix_result result = by_columns(length, 1);
    result.grows_with_input = true;
    return result;
}

static struct matrix_result transpose_of(int64_t rows, int64_t columns) {
    return (struct matrix_result){
        .rows = columns, .columns = rows, .row_step = rows, .column_step = 1};
}

/* This is the 64-bit interface, since the other's length of workspace can wrap round unnoticed. */
static ivyc_status decompose_each(const struct matrices *x, struct arrays u, struct arrays s,
                                  struct arrays vh) {
    struct card *card = x->card;
    cudaDataType type = x->dtype == IVYC_FLOAT32 ? CUDA_R_32F : CUDA_R_64F;
    int m = x->rows, n = x->columns;
#define SVD_OPERANDS(i)                                                                            \
    card->solver, card->solver_settings, 'S', 'S', m, n, type, array_at(x->a, i), m, type,         \
        array_at(s, i), type, array_at(u, i), m, type, array_at(vh, i), n, type
    size_t device_bytes, host_bytes;
    struct buffer *on_device;
    TRY(SOLVER(cusolverDnXgesvd_bufferSize, SVD_OPERANDS(0), &device_bytes, &host_bytes));
    TRY(scratch(&card->device, device_bytes ? device_bytes : 1, &on_device));
    void *on_host = host->allocate(host_bytes);
    ivyc_status status = on_host ? IVYC_OK : IVYC_ERROR_MEMORY;
    for (int64_t i = 0; i < x->batch.count && status == IVYC_OK; i++)
        status = SOLVER(cusolverDnXgesvd, SVD_OPERANDS(i), memory_of(on_device), device_bytes,
                        on_host, host_bytes, array_at(x->failures, i));
#undef SVD_OPERANDS
    /* Queued work may still be using the host's workspace. */
    ivyc_status waited = host_bytes > 0 ? DRIVER(cuStreamSynchronize, card->queue) : IVYC_OK;
    host->release(on_host);
    return status == IVYC_OK ? waited : status;
}

/* gesvd takes no wide matrix, so that is factored as its transpose. */
DEVICE_SLOT(cuda_svd) {
    bool wide = in[0]->shape[in[0]->rank - 2] < in[0]->shape[in[0]->rank - 1];
    struct own_view transposed;
    transposed_view(&transposed, in[0]);
    struct matrices tall;
    TRY(load_matrices(device, wide ? &transposed.view : in[0],
                      (struct matrix_batch){.rescales = true}, &tall));
    int m = tall.rows, n = tall.columns;
    struct arrays u, s, vh;
    TRY(new_arrays(&tall, (int64_t)m * n, tall.item_size, &u));
    TRY(new_arrays(&tall, n, tall.item_size, &s));
    TRY(new_arrays(&tall, (int64_t)n * n, tall.item_size, &vh));
    TRY(decompose_each(&tall, u, s, vh));

    TRY(deliver(&tall, u, wide ? transpose_of(m, n) : by_columns(m, n), out[wide ? 2 : 0]));
    TRY(deliver(&tall, s, spectrum(n), out[1]));
    TRY(deliver(&tall, vh, wide ? transpose_of(n, n) : by_columns(n, n), out[wide ? 0 : 2]));
    return report_matrices(device, FAULT_UNCONVERGED, tall.failures.buffer, in[0]);
}

DEVICE_SLOT(cuda_eigh) {
    struct matrices x;
    TRY(load_matrices(device, in[0],
                      (struct matrix_batch){.triangle = LOWER_TRIANGLE, .rescales = true}, &x));
    cusolverDnHandle_t solver = x.card->solver;
    int n = x.rows, length;
    struct arrays values;
    void *workspace;
    TRY(new_arrays(&x, n, x.item_size, &values));
    TRY(TYPED_SOLVER(x.dtype, syevd_bufferSize, solver, CUSOLVER_EIG_MODE_VECTOR,
                     CUBLAS_FILL_MODE_LOWER, n, array_at(x.a, 0), n, array_at(values, 0), &length));
    TRY(new_workspace(&x, length, &workspace));
    for (int64_t i = 0; i < x.batch.count; i++)
        TRY(TYPED_SOLVER(x.dtype, syevd, solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER,
                         n, array_at(x.a, i), n, array_at(values, i), workspace, length,
                         array_at(x.failures, i)));

    TRY(deliver(&x, values, spectrum(n), out[0]));
    TRY(deliver(&x, x.a, by_columns(n, n), out[1]));
    return report_matrices(device, FAULT_UNCONVERGED, x.failures.buffer, in[0]);
}

/* These two routines fail only for a bad argument, which their status reports too. */
DEVICE_SLOT(cuda_qr) {
    struct matrices x;
    TRY(load_matrices(device, in[0], (struct matrix_batch){.rescales = true}, &x));
    cusolverDnHandle_t solver = x.card->solver;
    int m = x.rows, n = x.columns, k = m < n ? m : n, length;
    struct arrays tau;
    void *workspace;
    TRY(new_arrays(&x, k, x.item_size, &tau));
    TRY(TYPED_SOLVER(x.dtype, geqrf_bufferSize, solver, m, n, array_at(x.a, 0), m, &length));
    TRY(new_workspace(&x, length, &workspace));
    for (int64_t i = 0; i < x.batch.count; i++)
        TRY(TYPED_SOLVER(x.dtype, geqrf, solver, m, n, array_at(x.a, i), m, array_at(tau, i),
                         workspace, length, array_at(x.failures, i)));
    struct matrix_result r = by_columns(m, n);
    r.rows = k;
    r.triangle = UPPER_TRIANGLE;
    r.grows_with_input = true;
    TRY(deliver(&x, x.a, r, out[1]));

    TRY(TYPED_SOLVER(x.dtype, orgqr_bufferSize, solver, m, k, k, array_at(x.a, 0), m,
                     array_at(tau, 0), &length));
    TRY(new_workspace(&x, length, &workspace));
    for (int64_t i = 0; i < x.batch.count; i++)
        TRY(TYPED_SOLVER(x.dtype, orgqr, solver, m, k, k, array_at(x.a, i), m, array_at(tau, i),
                         workspace, length, array_at(x.failures, i)));
    return deliver(&x, x.a, by_columns(m, k), out[0]);
}
