/* Running sums and products, for composing functions. */
#ifndef CORE_SCANS_H
#define CORE_SCANS_H

#include "core/graph/primitive.h"

/* For each element, the product of all the others along the axis. It never divides, so it holds at
 * zeros, and so do its derivatives. */
const ivyc_tensor *products_of_the_others(const ivyc_tensor *x, int axis);

#endif
