/* Factorisations, for composing functions. */
#ifndef CORE_LINALG_FACTORISATIONS_H
#define CORE_LINALG_FACTORISATIONS_H

#include "core/graph/primitive.h"

struct svd {
    const ivyc_tensor *u, *s, *vh;
};

/* The SVD of float matrices, with whatever signs the backend chose. All are NULL on failure. */
struct svd svd_with_any_signs(const ivyc_tensor *x);

#endif
