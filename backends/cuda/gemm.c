/* Matrix products, by cuBLAS. It reads a row-major matrix as its transpose, so c = a b is asked for
 * as c' = b' a'. */
#include "backends/cuda/libraries.h"

static void *start_of(const struct gemm_operand *operand, ivyc_dtype dtype) {
    return (char *)operand->memory + operand->offset * dtype_bytes(dtype);
}

static cublasOperation_t operation_on(const struct gemm_operand *operand) {
    return operand->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* On tensor cores. Unless it is told not to, cuBLAS may add the parts of a long sum in 16 bits. */
static ivyc_status multiply_halves(struct card *card, const struct gemm *gemm) {
    enum { FIRST_WITH_FLOAT16 = 53, FIRST_WITH_BFLOAT16 = 80 };
    ivyc_dtype dtype = gemm->dtype;
    if (card->architecture < (dtype == IVYC_FLOAT16 ? FIRST_WITH_FLOAT16 : FIRST_WITH_BFLOAT16))
        return IVYC_ERROR_UNSUPPORTED;
    cudaDataType type = dtype == IVYC_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
    const struct gemm_operand *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
    TRY(BLAS(cublasSetMathMode, card->blas.handle,
             CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    return BLAS(cublasGemmStridedBatchedEx, card->blas.handle, operation_on(b), operation_on(a),
                (int)gemm->n, (int)gemm->m, (int)gemm->k, host_scalar(IVYC_FLOAT32, 1),
                start_of(b, dtype), type, (int)b->leading, b->batch_step, start_of(a, dtype), type,
                (int)a->leading, a->batch_step, host_scalar(IVYC_FLOAT32, 0), start_of(c, dtype),
                type, (int)c->leading, c->batch_step, (int)gemm->batch, CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT);
}

ivyc_status cuda_gemm(struct device *device, const struct gemm *gemm) {
    struct card *card = card_of(device);
    TRY(prepare_blas(card, card->tf32));
    ivyc_dtype dtype = gemm->dtype;
    if (is_half(dtype)) return multiply_halves(card, gemm);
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
