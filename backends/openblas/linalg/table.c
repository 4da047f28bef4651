#include "backends/openblas/linalg/linalg.h"

const ivyc_linalg_slots openblas_linalg = {
    .size = sizeof openblas_linalg,
    .skew_symmetric = openblas_skew_symmetric,
    .svd = openblas_svd,
    .eigh = openblas_eigh,
    .qr = openblas_qr,
    .cholesky = openblas_cholesky,
    .solve = openblas_solve,
    .det = openblas_det,
    .solve_tridiagonal = openblas_solve_tridiagonal,
};
