#include "backends/openblas/openblas.h"

const ivyc_linalg_slots openblas_linalg = {
    .size = sizeof openblas_linalg,
    .skew_symmetric = openblas_skew_symmetric,
};
