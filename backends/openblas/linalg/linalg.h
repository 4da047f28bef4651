/* The linalg slots: LAPACK, and plain code for matrices that cost less than a call into it. */
#ifndef BACKENDS_OPENBLAS_LINALG_H
#define BACKENDS_OPENBLAS_LINALG_H

#include "backends/openblas/linalg/batch.h"

kernel svd_2x2, eigh_2x2, qr_2x2;

#endif
