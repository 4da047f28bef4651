/* Matrix products, by cuBLAS. It reads a row-major matrix as its transpose, so c = a b is asked for
 * as c' = b' a'. */
#include "backends/cuda/libraries.h"

static void *start_of(const struct gemm_operand *operand, ivyc_dtype dtype) {
    int64_t item_size = dtype == IVYC_FLOAT32 ? sizeof(float) : sizeof(double);
    return (char *)operand->memory + operand->offset * item_size;
}

static cublasOperation_t operation_on(const struct gemm_operand *operand) {
    return operand->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

ivyc_status cuda_gemm(struct device *device, const struct gemm *gemm) {
    struct card *card = card_of(device);
    TRY(prepare_blas(card, card->tf32));
    ivyc_dtype dtype = gemm->dtype;
    const struct gemm_operand *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
    int m = (int)gemm->m, n = (int)gemm->n, k = (int)gemm->k;
    const void *alpha = host_scalar(dtype, 1), *beta = host_scalar(dtype, 0);
    if (gemm->batch == 1)
        return TYPED_BLAS(dtype, gemm, card->blas.handle, operation_on(b), operation_on(a), n, m, k,
                          alpha, start_of(b, dtype), (int)b->leading, start_of(a, dtype),
                          (int)a->leading, beta, start_of(c, dtype), (int)c->leading);
    return TYPED_BLAS(dtype, gemmStridedBatched, card->blas.handle, operation_on(b),
                      operation_on(a), n, m, k, alpha, start_of(b, dtype), (int)b->leading,
                      b->batch_step, start_of(a, dtype), (int)a->leading, a->batch_step, beta,
                      start_of(c, dtype), (int)c->leading, c->batch_step, (int)gemm->batch);
}
