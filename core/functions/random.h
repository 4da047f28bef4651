/* Random numbers, for composing functions. */
#ifndef CORE_RANDOM_H
#define CORE_RANDOM_H

#include "core/graph/primitive.h"

/* What ivyc_randint draws, on this backend. The type is int32 for a short range, and else int64. */
const ivyc_tensor *random_integers(struct backend *backend, int64_t low, int64_t high,
                                   ivyc_ints shape);

#endif
