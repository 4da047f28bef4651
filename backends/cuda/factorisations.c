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

static cudaDataType type_of(const struct matrices *x) {
    return x->dtype == IVYC_FLOAT32 ? CUDA_R_32F : CUDA_R_64F;
}

/* What a routine of the 64-bit interface works in. */
struct workspaces {
    size_t device_bytes, host_bytes;
    void *on_device, *on_host;
};

static ivyc_status take_workspaces(struct card *card, struct workspaces *room) {
    struct buffer *buffer;
    TRY(scratch(&card->device, room->device_bytes, &buffer));
    room->on_device = memory_of(buffer);
    return (room->on_host = host->allocate(room->host_bytes)) ? IVYC_OK : IVYC_ERROR_MEMORY;
}

/* Queued work may still be using the host's. */
static ivyc_status release_workspaces(struct card *card, struct workspaces *room,
                                      ivyc_status status) {
    ivyc_status waited = room->host_bytes > 0 ? cuda_finish(&card->device) : IVYC_OK;
    host->release(room->on_host);
    return status == IVYC_OK ? waited : status;
}

/* Of tall matrices. `v` may hold V or its transpose. */
struct decomposition {
    struct arrays u, s, v;
    bool has_transposed_v;
};

/* This is the 64-bit interface, since the other's length of workspace can wrap round unnoticed. */
static ivyc_status svd_in_turn(const struct matrices *x, struct decomposition *d) {
    struct card *card = x->card;
    cudaDataType type = type_of(x);
    int m = x->rows, n = x->columns;
    d->has_transposed_v = true;
    TRY(new_arrays(x, (int64_t)m * n, x->item_size, &d->u));
#define SVD_OPERANDS(i)                                                                            \
    card->solver, card->solver_settings, 'S', 'S', m, n, type, array_at(x->a, i), m, type,         \
        array_at(d->s, i), type, array_at(d->u, i), m, type, array_at(d->v, i), n, type
    struct workspaces room;
    TRY(SOLVER(cusolverDnXgesvd_bufferSize, SVD_OPERANDS(0), &room.device_bytes, &room.host_bytes));
    TRY(take_workspaces(card, &room));
    ivyc_status status = IVYC_OK;
    for (int64_t i = 0; i < x->batch.count && status == IVYC_OK; i++)
        status = SOLVER(cusolverDnXgesvd, SVD_OPERANDS(i), room.on_device, room.device_bytes,
                        room.on_host, room.host_bytes, array_at(x->failures, i));
#undef SVD_OPERANDS
    return release_workspaces(card, &room, status);
}

/* The batched routine takes no side over this, so it is given the R of each matrix. */
enum { LONGEST_JACOBI_SIDE = 32 };

static ivyc_status svd_batched(const struct matrices *x, struct decomposition *d) {
    struct card *card = x->card;
    int n = x->columns, length;
    struct arrays scales, r, u_of_r;
    TRY(find_reflectors(x, &scales));
    TRY(new_arrays(x, (int64_t)n * n, x->item_size, &r));
    TRY(new_arrays(x, (int64_t)n * n, x->item_size, &u_of_r));
    TRY(LAUNCH(&card->device, matrix_kernels, copy_triangles, x->dtype, x->batch.count * n * n,
               BUFFERS(x->a.buffer, r.buffer), x->batch));
#define JACOBI_OPERANDS(i)                                                                         \
    card->solver, CUSOLVER_EIG_MODE_VECTOR, n, n, array_at(r, i), n, array_at(d->s, i),            \
        array_at(u_of_r, i), n, array_at(d->v, i), n
    void *workspace;
    TRY(TYPED_SOLVER(x->dtype, gesvdjBatched_bufferSize, JACOBI_OPERANDS(0), &length,
                     card->jacobi_settings, batched_from(x, 0)));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i += MOST_BATCHED)
        TRY(TYPED_SOLVER(x->dtype, gesvdjBatched, JACOBI_OPERANDS(i), workspace, length,
                         array_at(x->failures, i), card->jacobi_settings, batched_from(x, i)));
#undef JACOBI_OPERANDS
    return apply_reflectors(x, scales, &u_of_r, &d->u);
}

/* This waits for the device. */
static ivyc_status find_any_failure(const struct matrices *x, bool *has_failed) {
    size_t count = (size_t)x->batch.count;
    int32_t *failures = host->allocate(count * sizeof *failures);
    if (!failures) return IVYC_ERROR_MEMORY;
    ivyc_status status =
        read_memory(&x->card->device, x->failures.buffer, 0, failures, count * sizeof *failures);
    *has_failed = false;
    for (size_t i = 0; i < count && status == IVYC_OK; i++) *has_failed |= failures[i] != 0;
    host->release(failures);
    return status;
}

/* gesvd takes no wide matrix, so that is factored as its transpose. Jacobi's method may not
 * converge where gesvd's does, so a batch in which it fails is factored again. */
DEVICE_SLOT(cuda_svd) {
    bool wide = in[0]->shape[in[0]->rank - 2] < in[0]->shape[in[0]->rank - 1];
    struct own_view transposed;
    transposed_view(&transposed, in[0]);
    const ivyc_view *x = wide ? &transposed.view : in[0];
    struct matrices tall;
    TRY(load_matrices(device, x, (struct matrix_batch){.rescales = true}, &tall));
    int m = tall.rows, n = tall.columns;
    struct decomposition d = {0};
    TRY(new_arrays(&tall, n, tall.item_size, &d.s));
    TRY(new_arrays(&tall, (int64_t)n * n, tall.item_size, &d.v));
    bool goes_in_turn = n > LONGEST_JACOBI_SIDE || !suits_batched_qr(&tall);
    if (!goes_in_turn) {
        TRY(svd_batched(&tall, &d));
        TRY(find_any_failure(&tall, &goes_in_turn));
        if (goes_in_turn) TRY(load_matrices(device, x, tall.batch, &tall));
    }
    if (goes_in_turn) TRY(svd_in_turn(&tall, &d));

    TRY(deliver(&tall, d.u, wide ? transpose_of(m, n) : by_columns(m, n), out[wide ? 2 : 0]));
    TRY(deliver(&tall, d.s, spectrum(n), out[1]));
    TRY(deliver(&tall, d.v, wide == d.has_transposed_v ? transpose_of(n, n) : by_columns(n, n),
                out[wide ? 0 : 2]));
    return report_matrices(device, FAULT_UNCONVERGED, tall.failures.buffer, in[0]);
}

static ivyc_status eigh_in_turn(const struct matrices *x, struct arrays values) {
    cusolverDnHandle_t solver = x->card->solver;
    int n = x->rows, length;
    void *workspace;
    TRY(TYPED_SOLVER(x->dtype, syevd_bufferSize, solver, CUSOLVER_EIG_MODE_VECTOR,
                     CUBLAS_FILL_MODE_LOWER, n, array_at(x->a, 0), n, array_at(values, 0),
                     &length));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i++)
        TRY(TYPED_SOLVER(x->dtype, syevd, solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER,
                         n, array_at(x->a, i), n, array_at(values, i), workspace, length,
                         array_at(x->failures, i)));
    return IVYC_OK;
}

#if CUSOLVER_VERSION >= 11701 /* CUDA 12.6.2 */
/* Its workspace is large, and a part must have under 2^31 bytes, so the parts are short. */
static ivyc_status eigh_batched(const struct matrices *x, struct arrays values) {
    enum { PART = 1024 };
    struct card *card = x->card;
    cudaDataType type = type_of(x);
#define EIGH_OPERANDS(i)                                                                           \
    card->solver, card->solver_settings, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER,         \
        x->rows, type, array_at(x->a, i), x->rows, type, array_at(values, i), type
    struct workspaces room;
    TRY(SOLVER(cusolverDnXsyevBatched_bufferSize, EIGH_OPERANDS(0), &room.device_bytes,
               &room.host_bytes, lesser(PART, x->batch.count)));
    TRY(take_workspaces(card, &room));
    ivyc_status status = IVYC_OK;
    for (int64_t i = 0; i < x->batch.count && status == IVYC_OK; i += PART)
        status = SOLVER(cusolverDnXsyevBatched, EIGH_OPERANDS(i), room.on_device, room.device_bytes,
                        room.on_host, room.host_bytes, array_at(x->failures, i),
                        lesser(PART, x->batch.count - i));
#undef EIGH_OPERANDS
    return release_workspaces(card, &room, status);
}
#else
static ivyc_status eigh_batched(const struct matrices *x, struct arrays values) {
    return eigh_in_turn(x, values);
}
#endif

DEVICE_SLOT(cuda_eigh) {
    struct matrices x;
    TRY(load_matrices(device, in[0],
                      (struct matrix_batch){.triangle = LOWER_TRIANGLE, .rescales = true}, &x));
    struct arrays values;
    TRY(new_arrays(&x, x.rows, x.item_size, &values));
    TRY(suits_batched_routine(&x) ? eigh_batched(&x, values) : eigh_in_turn(&x, values));
    TRY(deliver(&x, values, spectrum(x.rows), out[0]));
    TRY(deliver(&x, x.a, by_columns(x.rows, x.rows), out[1]));
    return report_matrices(device, FAULT_UNCONVERGED, x.failures.buffer, in[0]);
}

/* This routine and the next fail only for a bad argument, which their status reports too. */
static ivyc_status reflectors_in_turn(const struct matrices *x, struct arrays *scales) {
    int m = x->rows, n = x->columns, length;
    void *workspace;
    TRY(new_arrays(x, lesser(m, n), x->item_size, scales));
    TRY(TYPED_SOLVER(x->dtype, geqrf_bufferSize, x->card->solver, m, n, array_at(x->a, 0), m,
                     &length));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i++)
        TRY(TYPED_SOLVER(x->dtype, geqrf, x->card->solver, m, n, array_at(x->a, i), m,
                         array_at(*scales, i), workspace, length, array_at(x->failures, i)));
    return IVYC_OK;
}

static ivyc_status q_in_turn(const struct matrices *x, struct arrays scales) {
    int m = x->rows, k = (int)lesser(m, x->columns), length;
    void *workspace;
    TRY(TYPED_SOLVER(x->dtype, orgqr_bufferSize, x->card->solver, m, k, k, array_at(x->a, 0), m,
                     array_at(scales, 0), &length));
    TRY(new_workspace(x, length, &workspace));
    for (int64_t i = 0; i < x->batch.count; i++)
        TRY(TYPED_SOLVER(x->dtype, orgqr, x->card->solver, m, k, k, array_at(x->a, i), m,
                         array_at(scales, i), workspace, length, array_at(x->failures, i)));
    return IVYC_OK;
}

DEVICE_SLOT(cuda_qr) {
    struct matrices x;
    TRY(load_matrices(device, in[0], (struct matrix_batch){.rescales = true}, &x));
    struct arrays scales, q = x.a;
    TRY(suits_batched_qr(&x) ? find_reflectors(&x, &scales) : reflectors_in_turn(&x, &scales));
    struct matrix_result r = by_columns(x.rows, x.columns);
    r.rows = lesser(x.rows, x.columns);
    r.triangle = UPPER_TRIANGLE;
    r.grows_with_input = true;
    TRY(deliver(&x, x.a, r, out[1]));
    TRY(suits_batched_qr(&x) ? apply_reflectors(&x, scales, NULL, &q) : q_in_turn(&x, scales));
    return deliver(&x, q, by_columns(x.rows, r.rows), out[0]);
}
