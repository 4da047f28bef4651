/* The stand-in cuSOLVER's entry points. */
#include "tests/standin/lapack.h"

struct cusolverDnContext {
    struct object object;
    CUstream stream;
};

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    ENTER();
    if (!charge_for_handle()) return CUSOLVER_STATUS_ALLOC_FAILED;
    *handle = new_object(sizeof **handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
    ENTER();
    require_usable(handle);
    handle->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

/* Each routine wants another length, in elements, so that one's cannot pass for the next's. */
enum routine { POTRF = 1, GETRF, GEQRF, ORGQR, SYEVD, GESVD, GESVDJ, SYEV };
static int workspace_length(enum routine routine, int m, int n) {
    return (int)routine * (m * n + 1024);
}

static cusolverStatus_t give_length(cusolverDnHandle_t handle, enum routine routine, int m, int n,
                                    int leading, int *length) {
    require_usable(handle);
    REQUIRE(m >= 0 && n >= 0 && leading >= m && leading >= 1);
    *length = workspace_length(routine, m, n);
    return CUSOLVER_STATUS_SUCCESS;
}

/* No routine is documented as safe to capture. */
static cusolverStatus_t enqueue(cusolverDnHandle_t handle, void (*run)(const void *),
                                const void *arguments, size_t bytes) {
    require_usable(handle);
    require_no_capture();
    submit(handle->stream, run, arguments, bytes);
    return CUSOLVER_STATUS_SUCCESS;
}
#define ENQUEUE(type, run, ...)                                                                    \
    enqueue(handle, run, &(struct type){__VA_ARGS__}, sizeof(struct type))

struct workspace {
    const void *address;
    size_t bytes;
};

static void scribble_on_workspace(const void *arguments) {
    const struct workspace *workspace = arguments;
    scribble(workspace->address, workspace->bytes);
}

static void use_workspace(cusolverDnHandle_t handle, const void *address, int length, int needed,
                          size_t item) {
    REQUIRE(length >= needed && (uintptr_t)address % item == 0);
    ENQUEUE(workspace, scribble_on_workspace, address, length * item);
}
#define USE_WORKSPACE(routine, m, n)                                                               \
    use_workspace(handle, work, length, workspace_length(routine, m, n), sizeof *work)

#define ROUTINE(S, name, ...)                                                                      \
    cusolverStatus_t cusolverDn##S##name(cusolverDnHandle_t handle, __VA_ARGS__)
#define A(m, n)                                                                                    \
    { a, m, n, lda, sizeof *a }
#define IGNORED __attribute__((unused))

#define DEFINE_ROUTINES(S, T)                                                                      \
    ROUTINE(S, potrf_bufferSize, IGNORED cublasFillMode_t triangle, int n, IGNORED T *a, int lda,  \
            int *length) {                                                                         \
        ENTER();                                                                                   \
        return give_length(handle, POTRF, n, n, lda, length);                                      \
    }                                                                                              \
    ROUTINE(S, potrf, cublasFillMode_t triangle, int n, T *a, int lda, T *work, int length,        \
            int *info) {                                                                           \
        ENTER();                                                                                   \
        USE_WORKSPACE(POTRF, n, n);                                                                \
        return ENQUEUE(factoring, factor_cholesky, A(n, n), .info = info, .triangle = triangle);   \
    }                                                                                              \
    ROUTINE(S, potrfBatched, cublasFillMode_t triangle, int n, T *a[], int lda, int *info,         \
            int batch) {                                                                           \
        ENTER();                                                                                   \
        REQUIRE(batch >= 1);                                                                       \
        return ENQUEUE(factoring, factor_cholesky, {a, n, n, lda, sizeof(T)}, .info = info,        \
                       .triangle = triangle, .batch = batch);                                      \
    }                                                                                              \
    ROUTINE(S, getrf_bufferSize, int m, int n, IGNORED T *a, int lda, int *length) {               \
        ENTER();                                                                                   \
        return give_length(handle, GETRF, m, n, lda, length);                                      \
    }                                                                                              \
    ROUTINE(S, getrf, int m, int n, T *a, int lda, T *work, int *pivots, int *info) {              \
        ENTER();                                                                                   \
        int length = workspace_length(GETRF, m, n);                                                \
        USE_WORKSPACE(GETRF, m, n);                                                                \
        return ENQUEUE(lu, factor_lu, A(m, n), .pivots = pivots, .info = info, .count = 1);        \
    }                                                                                              \
    ROUTINE(S, getrs, cublasOperation_t operation, int n, int sides, const T *a, int lda,          \
            const int *pivots, T *b, int ldb, int *info) {                                         \
        ENTER();                                                                                   \
        return ENQUEUE(lu, solve_with_lu, A(n, n), {b, n, sides, ldb, sizeof(T)}, pivots, info,    \
                       operation, .count = 1);                                                     \
    }                                                                                              \
    ROUTINE(S, syevd_bufferSize, IGNORED cusolverEigMode_t mode,                                   \
            IGNORED cublasFillMode_t triangle, int n, IGNORED const T *a, int lda,                 \
            IGNORED const T *values, int *length) {                                                \
        ENTER();                                                                                   \
        return give_length(handle, SYEVD, n, n, lda, length);                                      \
    }                                                                                              \
    ROUTINE(S, syevd, cusolverEigMode_t mode, cublasFillMode_t triangle, int n, T *a, int lda,     \
            T *values, T *work, int length, int *info) {                                           \
        ENTER();                                                                                   \
        USE_WORKSPACE(SYEVD, n, n);                                                                \
        return ENQUEUE(factoring, factor_eigh, A(n, n), .values = values, info, triangle,          \
                       mode == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N');                              \
    }                                                                                              \
    ROUTINE(S, gesvdjBatched_bufferSize, IGNORED cusolverEigMode_t mode, int m, IGNORED int n,     \
            IGNORED const T *a, int lda, IGNORED const T *s, IGNORED const T *u, IGNORED int ldu,  \
            IGNORED const T *v, IGNORED int ldv, int *length, IGNORED gesvdjInfo_t settings,       \
            int batch) {                                                                           \
        ENTER();                                                                                   \
        return give_length(handle, GESVDJ, m, batch, lda, length);                                 \
    }                                                                                              \
    ROUTINE(S, gesvdjBatched, cusolverEigMode_t mode, int m, int n, T *a, int lda, T *s, T *u,     \
            int ldu, T *v, int ldv, T *work, int length, int *info, gesvdjInfo_t settings,         \
            int batch) {                                                                           \
        ENTER();                                                                                   \
        REQUIRE(settings &&m <= 32 && n <= 32 && batch >= 1);                                      \
        if (m != n || mode != CUSOLVER_EIG_MODE_VECTOR) misuse("the stand-in lacks this job");     \
        USE_WORKSPACE(GESVDJ, m, batch);                                                           \
        return ENQUEUE(factoring, factor_svd_batch, A(m, n), {u, m, m, ldu, sizeof(T)},            \
                       {v, n, n, ldv, sizeof(T)}, s, info, .job = 'S', .batch = batch);            \
    }                                                                                              \
    ROUTINE(S, geqrf_bufferSize, int m, int n, IGNORED T *a, int lda, int *length) {               \
        ENTER();                                                                                   \
        return give_length(handle, GEQRF, m, n, lda, length);                                      \
    }                                                                                              \
    ROUTINE(S, geqrf, int m, int n, T *a, int lda, T *tau, T *work, int length, int *info) {       \
        ENTER();                                                                                   \
        USE_WORKSPACE(GEQRF, m, n);                                                                \
        return ENQUEUE(factoring, factor_qr, A(m, n), .values = tau, info);                        \
    }                                                                                              \
    ROUTINE(S, orgqr_bufferSize, int m, int n, int k, IGNORED const T *a, int lda,                 \
            IGNORED const T *tau, int *length) {                                                   \
        ENTER();                                                                                   \
        REQUIRE(m >= n && n >= k);                                                                 \
        return give_length(handle, ORGQR, m, n, lda, length);                                      \
    }                                                                                              \
    ROUTINE(S, orgqr, int m, int n, int k, T *a, int lda, const T *tau, T *work, int length,       \
            int *info) {                                                                           \
        ENTER();                                                                                   \
        USE_WORKSPACE(ORGQR, m, n);                                                                \
        return ENQUEUE(factoring, form_q, A(m, n), .values = tau, info, .reflectors = k);          \
    }

DEFINE_ROUTINES(S, float)
DEFINE_ROUTINES(D, double)

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *settings) {
    static char defaults;
    *settings = (cusolverDnParams_t)&defaults;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateGesvdjInfo(gesvdjInfo_t *info) {
    static char defaults;
    *info = (gesvdjInfo_t)&defaults;
    return CUSOLVER_STATUS_SUCCESS;
}

enum { HOST_WORKSPACE_BYTES = 100 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t settings,
                                             signed char job, signed char job_vt, int64_t m,
                                             int64_t n, cudaDataType type, const void *a,
                                             int64_t lda, cudaDataType s_type, const void *s,
                                             cudaDataType u_type, const void *u, int64_t ldu,
                                             cudaDataType vt_type, const void *vt, int64_t ldvt,
                                             cudaDataType compute_type, size_t *device_bytes,
                                             size_t *host_bytes) {
    ENTER();
    require_usable(handle);
    REQUIRE(settings && a && s && u && vt && m >= n && lda >= m && ldu >= m && ldvt >= n);
    REQUIRE((type == CUDA_R_32F || type == CUDA_R_64F) && s_type == type && u_type == type &&
            vt_type == type && compute_type == type);
    if (job != 'S' || job_vt != 'S') misuse("the stand-in lacks these jobs");
    *device_bytes = workspace_length(GESVD, (int)m, (int)n) * sizeof(double);
    *host_bytes = HOST_WORKSPACE_BYTES;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t settings,
                                  signed char job, signed char job_vt, int64_t m, int64_t n,
                                  cudaDataType type, void *a, int64_t lda, cudaDataType s_type,
                                  void *s, cudaDataType u_type, void *u, int64_t ldu,
                                  cudaDataType vt_type, void *vt, int64_t ldvt,
                                  cudaDataType compute_type, void *on_device, size_t device_bytes,
                                  void *on_host, size_t host_bytes, int *info) {
    size_t needed[2], item = type == CUDA_R_32F ? sizeof(float) : sizeof(double);
    cusolverDnXgesvd_bufferSize(handle, settings, job, job_vt, m, n, type, a, lda, s_type, s,
                                u_type, u, ldu, vt_type, vt, ldvt, compute_type, &needed[0],
                                &needed[1]);
    ENTER();
    REQUIRE(host_bytes >= needed[1]);
    memset(on_host, 0xFF, host_bytes);
    use_workspace(handle, on_device, (int)device_bytes, (int)needed[0], 1);
    return ENQUEUE(factoring, factor_svd, {a, (int)m, (int)n, (int)lda, item},
                   {u, (int)m, (int)n, (int)ldu, item}, {vt, (int)n, (int)n, (int)ldvt, item}, s,
                   info, .job = 'S');
}

#if CUSOLVER_VERSION >= 11701
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t settings, cusolverEigMode_t mode,
    IGNORED cublasFillMode_t triangle, int64_t n, cudaDataType type, const void *a, int64_t lda,
    cudaDataType values_type, const void *values, cudaDataType compute_type, size_t *device_bytes,
    size_t *host_bytes, int64_t batch) {
    ENTER();
    require_usable(handle);
    REQUIRE(settings && a && values && lda >= n && mode == CUSOLVER_EIG_MODE_VECTOR);
    REQUIRE((type == CUDA_R_32F || type == CUDA_R_64F) && values_type == type &&
            compute_type == type);
    REQUIRE(batch >= 1 && n * lda * batch <= INT32_MAX);
    *device_bytes = workspace_length(SYEV, (int)n, (int)batch);
    *host_bytes = 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t settings,
                                        cusolverEigMode_t mode, cublasFillMode_t triangle,
                                        int64_t n, cudaDataType type, void *a, int64_t lda,
                                        cudaDataType values_type, void *values,
                                        cudaDataType compute_type, void *on_device,
                                        size_t device_bytes, IGNORED void *on_host,
                                        IGNORED size_t host_bytes, int *info, int64_t batch) {
    size_t needed[2], item = type == CUDA_R_32F ? sizeof(float) : sizeof(double);
    cusolverDnXsyevBatched_bufferSize(handle, settings, mode, triangle, n, type, a, lda,
                                      values_type, values, compute_type, &needed[0], &needed[1],
                                      batch);
    ENTER();
    use_workspace(handle, on_device, (int)device_bytes, (int)needed[0], 1);
    return ENQUEUE(factoring, factor_eigh_batch, {a, (int)n, (int)n, (int)lda, item},
                   .values = values, info, triangle, 'V', .batch = (int)batch);
}
#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
