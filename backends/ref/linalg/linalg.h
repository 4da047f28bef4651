/* The linalg slots, each as an algorithm for one item of the batch. */
#ifndef BACKENDS_REF_LINALG_H
#define BACKENDS_REF_LINALG_H

#include "backends/cpu/linalg_faults.h"
#include "backends/ref/linalg/matrix.h"

struct problem {
    struct matrix in[4];  /* copies, which may be overwritten */
    struct matrix out[3]; /* these start as NaN, which is the answer to a matrix that holds one */
    struct matrix spare;  /* of the first input's shape */
};

typedef enum fault algorithm(const struct problem *problem);
algorithm compute_svd, compute_eigh, compute_qr, compute_cholesky, compute_solve, compute_det,
    compute_tridiagonal;

/* Turns a finite a [M, N] into R, and sets q [M, K]. `spare` has a's shape. */
void householder_qr(struct matrix a, struct matrix q, struct matrix spare);

#endif
