/* Initial weights whose variance suits a layer's size. */
#include "core/graph/results.h"
#include "core/runtime/call.h"

#include <math.h>

enum scheme { GLOROT, KAIMING };
enum spread { UNIFORM, NORMAL };

static ivyc_tensor *initial(enum scheme scheme, enum spread spread, ivyc_ints shape,
                            ivyc_dtype dtype) {
    if (!check_shape(shape)) return NULL;
    if (shape.count < 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shape %s is neither [out, in] nor [k..., in, out]",
                         TEXT(shape));
    int last = shape.count - 1;
    double taps = (double)ints_product(ints_part(shape, 0, last - 1)),
           fan_in = taps * (double)shape.values[shape.count == 2 ? last : last - 1],
           fan_out = taps * (double)shape.values[shape.count == 2 ? 0 : last],
           variance = 2 / fmax(1, scheme == GLOROT ? fan_in + fan_out : fan_in);
    return spread == UNIFORM
               ? ivyc_random_uniform(-sqrt(3 * variance), sqrt(3 * variance), shape, dtype)
               : ivyc_random_normal(0, sqrt(variance), shape, dtype);
}

ivyc_tensor *ivyc_glorot_uniform(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(initial(GLOROT, UNIFORM, shape, dtype));
}

ivyc_tensor *ivyc_glorot_normal(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(initial(GLOROT, NORMAL, shape, dtype));
}

ivyc_tensor *ivyc_kaiming_uniform(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(initial(KAIMING, UNIFORM, shape, dtype));
}

ivyc_tensor *ivyc_kaiming_normal(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(initial(KAIMING, NORMAL, shape, dtype));
}
