/* The primitives of linear algebra. include/ivyc/backend.h describes their slots. */
#ifndef CORE_LINALG_PRIMITIVES_H
#define CORE_LINALG_PRIMITIVES_H

#include "core/graph/primitive.h"

extern const struct primitive svd_primitive, eigh_primitive, qr_primitive, cholesky_primitive,
    solve_primitive, det_primitive, tridiagonal_primitive;

#endif
