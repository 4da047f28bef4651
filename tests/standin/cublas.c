/* The stand-in cuBLAS, on CBLAS. */
#include "tests/standin/lapack.h"

#include <cblas.h>
#include <math.h>

struct cublasContext {
    struct object object;
    CUstream stream;
    cublasMath_t math;
    char *workspace;
    size_t workspace_bytes;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    ENTER();
    if (!charge_for_handle()) return CUBLAS_STATUS_ALLOC_FAILED;
    *handle = new_object(sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    ENTER();
    require_usable(handle);
    handle->stream = stream;
    handle->workspace_bytes = 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    ENTER();
    require_usable(handle);
    reach(workspace, bytes, 256);
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
    ENTER();
    require_usable(handle);
    REQUIRE(math == CUBLAS_DEFAULT_MATH || math == CUBLAS_TF32_TENSOR_OP_MATH ||
            math == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    handle->math = math;
    return CUBLAS_STATUS_SUCCESS;
}

struct operand {
    struct matrix first;
    long long stride;
    bool transposed;
};

struct product {
    struct cublasContext settings;
    struct operand a, b, c;
    double alpha, beta;
    int count;
    cudaDataType half_type; /* for elements of two bytes */
};

static struct operand operand(cublasOperation_t operation, int rows, int columns,
                              const void *address, int leading, long long stride, size_t item) {
    bool transposed = operation != CUBLAS_OP_N;
    struct matrix stored = {address, transposed ? columns : rows, transposed ? rows : columns,
                            leading, item};
    return (struct operand){stored, stride, transposed};
}

static void *reach_member(const struct operand *x, int i) {
    struct matrix member = x->first;
    member.address = (const char *)member.address + i * x->stride * (long long)member.item;
    return reach_matrix(member);
}

/* To be freed. Its leading dimension is its number of rows. */
static void *packed_input(const struct operand *x, int i, bool tf32) {
    size_t rows = x->first.rows, cells = rows * x->first.columns, item = x->first.item;
    void *from = reach_member(x, i), *packed = zeroed(cells * item);
    for (size_t cell = 0; cell < cells; cell++) {
        double value = load_real(from, item, cell / rows * x->first.leading + cell % rows);
        store_real(packed, item, cell, tf32 ? round_to_tf32(value) : value);
    }
    return packed;
}

static void multiply(const struct product *p) {
    struct matrix a = p->a.first, b = p->b.first, c = p->c.first;
    bool single = c.item == sizeof(float);
    bool tf32 = single && p->settings.math == CUBLAS_TF32_TENSOR_OP_MATH;
    enum CBLAS_TRANSPOSE on_a = p->a.transposed ? CblasTrans : CblasNoTrans,
                         on_b = p->b.transposed ? CblasTrans : CblasNoTrans;
    int k = p->a.transposed ? a.rows : a.columns;
    if (p->settings.workspace_bytes > 0)
        scribble(p->settings.workspace + p->settings.workspace_bytes - 1, 1);
    for (int i = 0; i < p->count; i++) {
        void *left = packed_input(&p->a, i, tf32), *right = packed_input(&p->b, i, tf32);
        if (single)
            cblas_sgemm(CblasColMajor, on_a, on_b, c.rows, c.columns, k, (float)p->alpha, left,
                        a.rows, right, b.rows, (float)p->beta, reach_member(&p->c, i), c.leading);
        else
            cblas_dgemm(CblasColMajor, on_a, on_b, c.rows, c.columns, k, p->alpha, left, a.rows,
                        right, b.rows, p->beta, reach_member(&p->c, i), c.leading);
        free(left);
        free(right);
    }
}

static void multiply_halves(const struct product *p) {
    struct half_format f = half_format(p->half_type == CUDA_R_16BF);
    size_t depth = p->a.transposed ? p->a.first.rows : p->a.first.columns, lda = p->a.first.leading,
           ldb = p->b.first.leading;
    for (int member = 0; member < p->count; member++) {
        uint16_t *a = reach_member(&p->a, member), *b = reach_member(&p->b, member),
                 *c = reach_member(&p->c, member);
        for (size_t j = 0; j < (size_t)p->c.first.columns; j++) {
            for (size_t i = 0; i < (size_t)p->c.first.rows; i++) {
                float sum = 0;
                for (size_t k = 0; k < depth; k++)
                    sum += (float)(from_half(f, a[p->a.transposed ? i * lda + k : k * lda + i]) *
                                   from_half(f, b[p->b.transposed ? k * ldb + j : j * ldb + k]));
                c[j * p->c.first.leading + i] = to_half(f, p->alpha * sum);
            }
        }
    }
}

static void run_product(const void *arguments) {
    const struct product *p = arguments;
    (p->c.first.item == sizeof(uint16_t) ? multiply_halves : multiply)(p);
}

static cublasStatus_t submit_product(cublasHandle_t handle, struct product p) {
    require_usable(handle);
    /* With its own workspace, a captured product puts allocations into the graph. */
    if (handle->workspace_bytes == 0) require_no_capture();
    long long result_cells = (p.c.first.columns - 1LL) * p.c.first.leading + p.c.first.rows;
    REQUIRE(p.count == 1 || (p.count > 1 && p.c.stride >= result_cells));
    REQUIRE(p.c.first.address != p.a.first.address && p.c.first.address != p.b.first.address);
    p.settings = *handle;
    submit(handle->stream, run_product, &p, sizeof p);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t submit_lu(cublasHandle_t handle, void (*run)(const void *), struct lu lu) {
    require_usable(handle);
    lu.batched = true;
    submit(handle->stream, run, &lu, sizeof lu);
    return CUBLAS_STATUS_SUCCESS;
}

#define PRODUCT(T, stride_a, stride_b, stride_c, batch)                                            \
    (struct product) {                                                                             \
        .a = operand(on_a, m, k, a, lda, stride_a, sizeof(T)),                                     \
        .b = operand(on_b, k, n, b, ldb, stride_b, sizeof(T)),                                     \
        .c = operand(CUBLAS_OP_N, m, n, c, ldc, stride_c, sizeof(T)), .alpha = *alpha,             \
        .beta = *beta, .count = batch                                                              \
    }

/* Only for 16-bit floats, whose sums must stay in float32. */
cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n, int k,
    const void *product_scale, const void *a, cudaDataType a_type, int lda, long long stride_a,
    const void *b, cudaDataType b_type, int ldb, long long stride_b, const void *result_scale,
    void *c, cudaDataType c_type, int ldc, long long stride_c, int batch,
    cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    ENTER();
    const float *alpha = product_scale, *beta = result_scale;
    REQUIRE((a_type == CUDA_R_16F || a_type == CUDA_R_16BF) && b_type == a_type &&
            c_type == a_type);
    REQUIRE(compute == CUBLAS_COMPUTE_32F && algorithm == CUBLAS_GEMM_DEFAULT && *beta == 0);
    REQUIRE(handle->math == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    struct product p = PRODUCT(uint16_t, stride_a, stride_b, stride_c, batch);
    p.half_type = a_type;
    return submit_product(handle, p);
}

/* getrfBatched's info is on the device, and the others' on the host. */
#define DEFINE_ROUTINES(S, T)                                                                      \
    cublasStatus_t cublas##S##gemm(cublasHandle_t handle, cublasOperation_t on_a,                  \
                                   cublasOperation_t on_b, int m, int n, int k, const T *alpha,    \
                                   const T *a, int lda, const T *b, int ldb, const T *beta, T *c,  \
                                   int ldc) {                                                      \
        ENTER();                                                                                   \
        return submit_product(handle, PRODUCT(T, 0, 0, 0, 1));                                     \
    }                                                                                              \
    cublasStatus_t cublas##S##gemmStridedBatched(                                                  \
        cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n,       \
        int k, const T *alpha, const T *a, int lda, long long stride_a, const T *b, int ldb,       \
        long long stride_b, const T *beta, T *c, int ldc, long long stride_c, int batch) {         \
        ENTER();                                                                                   \
        return submit_product(handle, PRODUCT(T, stride_a, stride_b, stride_c, batch));            \
    }                                                                                              \
    cublasStatus_t cublas##S##getrfBatched(cublasHandle_t handle, int n, T *const a[], int lda,    \
                                           int *pivots, int *info, int batch) {                    \
        ENTER();                                                                                   \
        struct lu lu = {                                                                           \
            {a, n, n, lda, sizeof(T)}, .pivots = pivots, .info = info, .count = batch};            \
        return submit_lu(handle, factor_lu, lu);                                                   \
    }                                                                                              \
    cublasStatus_t cublas##S##geqrfBatched(cublasHandle_t handle, int m, int n, T *const a[],      \
                                           int lda, T *const tau[], int *info, int batch) {        \
        ENTER();                                                                                   \
        require_usable(handle);                                                                    \
        *info = 0;                                                                                 \
        struct factoring f = {{a, m, n, lda, sizeof(T)}, .values = tau, .batch = batch};           \
        submit(handle->stream, factor_qr_batch, &f, sizeof f);                                     \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }                                                                                              \
    cublasStatus_t cublas##S##getrsBatched(                                                        \
        cublasHandle_t handle, cublasOperation_t on_a, int n, int sides, const T *const a[],       \
        int lda, const int *pivots, T *const b[], int ldb, int *info, int batch) {                 \
        ENTER();                                                                                   \
        *info = 0;                                                                                 \
        struct lu lu = {{a, n, n, lda, sizeof(T)},                                                 \
                        {b, n, sides, ldb, sizeof(T)},                                             \
                        pivots,                                                                    \
                        .operation = on_a,                                                         \
                        .count = batch};                                                           \
        return submit_lu(handle, solve_with_lu, lu);                                               \
    }

DEFINE_ROUTINES(S, float)
DEFINE_ROUTINES(D, double)
