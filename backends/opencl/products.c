/* Products by CLBlast. */
#include "backends/opencl/opencl.h"

#include <clblast_c.h>

static bool is_within_32_bits(const struct gemm *gemm, const struct gemm_operand *x, int64_t rows,
                              int64_t columns) {
    return x->offset + (gemm->batch - 1) * x->batch_step +
               (x->transposed ? columns : rows) * x->leading <=
           INT32_MAX;
}

/* Its kernels index with an int, and would sum 16-bit floats in 16 bits. */
bool clblast_takes(const struct gemm *gemm) {
    return !is_half(gemm->dtype) && is_within_32_bits(gemm, &gemm->a, gemm->m, gemm->k) &&
           is_within_32_bits(gemm, &gemm->b, gemm->k, gemm->n) &&
           is_within_32_bits(gemm, &gemm->c, gemm->m, gemm->n);
}

#define TRANSPOSE(x) (gemm->x.transposed ? CLBlastTransposeYes : CLBlastTransposeNo)
#define SIZES CLBlastLayoutRowMajor, TRANSPOSE(a), TRANSPOSE(b), gemm->m, gemm->n, gemm->k
#define MATRIX(x) gemm->x.memory, gemm->x.offset, gemm->x.leading
#define BATCH(x) MATRIX(x), gemm->x.batch_step
#define PRODUCT(single, batched)                                                                   \
    (gemm->batch == 1                                                                              \
         ? single(SIZES, 1, MATRIX(a), MATRIX(b), 0, MATRIX(c), &opencl->queue, NULL)              \
         : batched(SIZES, 1, BATCH(a), BATCH(b), 0, BATCH(c), gemm->batch, &opencl->queue, NULL))

ivyc_status clblast_gemm(struct opencl *opencl, const struct gemm *gemm) {
    return check_call(gemm->dtype == IVYC_FLOAT32
                          ? PRODUCT(CLBlastSgemm, CLBlastSgemmStridedBatched)
                          : PRODUCT(CLBlastDgemm, CLBlastDgemmStridedBatched),
                      "CLBlast's product");
}
