/* The work of the stand-in cuSOLVER's routines, as they are queued. */
#ifndef TESTS_STANDIN_LAPACK_H
#define TESTS_STANDIN_LAPACK_H

#include "tests/standin/standin.h"

/* Each routine uses the fields that it has arguments for. */
struct factoring {
    struct matrix a, u, vt;
    const void *values; /* singular values, eigenvalues or the reflectors' scales */
    int *info;
    cublasFillMode_t triangle;
    char job; /* as LAPACK writes it */
    int reflectors;
    int batch; /* of a batched routine */
};

void factor_cholesky(const void *factoring);
void factor_svd(const void *factoring);
void factor_eigh(const void *factoring);
void factor_qr(const void *factoring);
void form_q(const void *factoring);
void factor_qr_batch(const void *factoring);
void factor_eigh_batch(const void *factoring);
void factor_svd_batch(const void *factoring);

#endif
