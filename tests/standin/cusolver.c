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
enum routine { POTRF = 1, GETRF, GEQRF, ORGQR, SYEVD, GESVD };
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
    ROUTINE(S, gesvd_bufferSize, int m, int n, int *length) {                                      \
        ENTER();                                                                                   \
        return give_length(handle, GESVD, m, n, m, length);                                        \
    }                                                                                              \
    ROUTINE(S, gesvd, signed char job, signed char job_vt, int m, int n, T *a, int lda, T *s,      \
            T *u, int ldu, T *vt, int ldvt, T *work, int length, T *superdiagonal, int *info) {    \
        ENTER();                                                                                   \
        REQUIRE(m >= n && ldu >= m && ldvt >= n);                                                  \
        if (job != job_vt || !strchr("ASN", job)) misuse("the stand-in lacks these jobs");         \
        USE_WORKSPACE(GESVD, m, n);                                                                \
        if (superdiagonal) use_workspace(handle, superdiagonal, n - 1, 0, sizeof(T));              \
        return ENQUEUE(factoring, factor_svd, A(m, n), {u, m, job == 'A' ? m : n, ldu, sizeof(T)}, \
                       {vt, n, n, ldvt, sizeof(T)}, s, info, .job = (char)job);                    \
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
