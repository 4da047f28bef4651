/* Products that are too small to pay for the packing that BLAS does. */
#include "backends/openblas/loops/vectors.h"

#include <string.h>

enum { ROWS = 4 };

#define T float
#define TYPED(name) name##_f32
#include "backends/openblas/loops/small_products.h"
#undef T
#undef TYPED
#define T double
#define TYPED(name) name##_f64
#include "backends/openblas/loops/small_products.h"

void FOR_THIS_SET(small_product)(ivyc_dtype dtype, const struct small_product *product) {
    (dtype == IVYC_FLOAT32 ? multiply_f32 : multiply_f64)(product);
}
