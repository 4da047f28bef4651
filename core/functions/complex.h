/* Complex arrays, which have a last axis of length 2. */
#ifndef CORE_COMPLEX_H
#define CORE_COMPLEX_H

#include "core/graph/primitive.h"

bool check_complex(const ivyc_tensor *x);

/* The imaginary part may be a scalar. */
const ivyc_tensor *complex_of(const ivyc_tensor *real, const ivyc_tensor *imaginary);

const ivyc_tensor *conjugate(const ivyc_tensor *x);

#endif
