/* The slope of the determinant. */
#ifndef CORE_LINALG_COFACTORS_H
#define CORE_LINALG_COFACTORS_H

#include "core/graph/primitive.h"

/* The cofactor matrices of x, given its determinants [..., 1, 1]. It can be differentiated once at
 * any matrix, and any number of times at a regular one. */
const ivyc_tensor *cofactors(const ivyc_tensor *x, const ivyc_tensor *determinants);

#endif
