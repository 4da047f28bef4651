/* The LAPACK routines that OpenBLAS exports, declared here so that no other package is needed.
 * Matrices are column-major. Arrays are void, so both precisions have one type. Fortran passes the
 * length of each character argument at the end. */
#ifndef BACKENDS_LAPACK_H
#define BACKENDS_LAPACK_H

#include "backends/openblas/blas_gate.h"

#include <cblas.h>
#include <stddef.h>

typedef void gesdd_routine(const char *job, const blasint *m, const blasint *n, void *a,
                           const blasint *lda, void *s, void *u, const blasint *ldu, void *vt,
                           const blasint *ldvt, void *work, const blasint *lwork, blasint *iwork,
                           blasint *info, size_t job_length);
typedef void syevd_routine(const char *job, const char *triangle, const blasint *n, void *a,
                           const blasint *lda, void *w, void *work, const blasint *lwork,
                           blasint *iwork, const blasint *liwork, blasint *info, size_t job_length,
                           size_t triangle_length);
typedef void geqrf_routine(const blasint *m, const blasint *n, void *a, const blasint *lda,
                           void *tau, void *work, const blasint *lwork, blasint *info);
typedef void orgqr_routine(const blasint *m, const blasint *n, const blasint *k, void *a,
                           const blasint *lda, const void *tau, void *work, const blasint *lwork,
                           blasint *info);
typedef void geqrt_routine(const blasint *m, const blasint *n, const blasint *block, void *a,
                           const blasint *lda, void *t, const blasint *ldt, void *work,
                           blasint *info);
typedef void larfb_routine(const char *side, const char *transpose, const char *direction,
                           const char *storage, const blasint *m, const blasint *n,
                           const blasint *k, const void *v, const blasint *ldv, const void *t,
                           const blasint *ldt, void *c, const blasint *ldc, void *work,
                           const blasint *ldwork, size_t side_length, size_t transpose_length,
                           size_t direction_length, size_t storage_length);
typedef void potrf_routine(const char *triangle, const blasint *n, void *a, const blasint *lda,
                           blasint *info, size_t triangle_length);
typedef void getrf_routine(const blasint *m, const blasint *n, void *a, const blasint *lda,
                           blasint *pivots, blasint *info);
typedef void getrs_routine(const char *transpose, const blasint *n, const blasint *columns,
                           const void *a, const blasint *lda, const blasint *pivots, void *b,
                           const blasint *ldb, blasint *info, size_t transpose_length);

gesdd_routine sgesdd_, dgesdd_;
syevd_routine ssyevd_, dsyevd_;
geqrf_routine sgeqrf_, dgeqrf_;
orgqr_routine sorgqr_, dorgqr_;
geqrt_routine sgeqrt_, dgeqrt_;
larfb_routine slarfb_, dlarfb_;
potrf_routine spotrf_, dpotrf_;
getrf_routine sgetrf_, dgetrf_;
getrs_routine sgetrs_, dgetrs_;

/* Calls the routine for the precision of a grid. */
#define LAPACK(name, grid, ...)                                                                    \
    (enter_blas(), ((grid).item_size == sizeof(float) ? s##name##_ : d##name##_)(__VA_ARGS__),     \
     leave_blas())

#endif
