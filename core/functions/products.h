/* What the linear layers share. */
#ifndef CORE_PRODUCTS_H
#define CORE_PRODUCTS_H

#include "core/graph/primitive.h"

/* Refuses shapes other than [..., in], [out, in] and, unless the bias is IVYC_NONE, [out] or []. */
bool check_linear_shapes(const ivyc_tensor *x, const ivyc_tensor *weight, const ivyc_tensor *bias);

#endif
