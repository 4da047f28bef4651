/* The linalg slots: LAPACK, and plain code for matrices that cost less than a call into it. */
#ifndef BACKENDS_OPENBLAS_LINALG_H
#define BACKENDS_OPENBLAS_LINALG_H

#include "backends/openblas/linalg/batch.h"

SLOT(openblas_svd);
SLOT(openblas_eigh);
SLOT(openblas_qr);
SLOT(openblas_cholesky);
SLOT(openblas_solve);
SLOT(openblas_det);
SLOT(openblas_solve_tridiagonal);

kernel svd_2x2, eigh_2x2, qr_2x2;

#endif
