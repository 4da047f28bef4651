#include "core/functions/powers.h"

#include "core/graph/tape.h"
#include "core/graph/trace.h"
#include "core/graph/transfer.h"

/* Whether x is a scalar whose value is known now, cannot change, and needs no gradient. */
static bool is_fixed_scalar(const ivyc_tensor *x) {
    return x->flags == (this_thread.trace ? TENSOR_CONSTANT | TENSOR_LITERAL : 0) && is_scalar(x) &&
           x->storage && !tapes_track(&x, 1) && !is_tracked_outside(x);
}

int small_exponent(const ivyc_tensor *base, const ivyc_tensor *exponent) {
    double value;
    if (!base || !exponent || !is_fixed_scalar(exponent) || is_scalar(base) ||
        (dtype_of(base) != IVYC_FLOAT32 && dtype_of(base) != IVYC_FLOAT64))
        return 0;
    convert_scalar(dtype_of(exponent), ivyc_view_data(&exponent->view), IVYC_FLOAT64, &value);
    return value >= -2 && value <= 4 && value == (int)value ? (int)value : 0;
}

const ivyc_tensor *small_power(const ivyc_tensor *x, int exponent) {
    switch (exponent) {
    /* Squaring first would overflow where the result is subnormal. */
    case -2: return ivyc_square(ivyc_div(ivyc_scalar(1), x));
    case -1: return ivyc_div(ivyc_scalar(1), x);
    case 1: return ivyc_mul(x, ivyc_scalar(1));
    case 2: return ivyc_square(x);
    case 3: return ivyc_mul(ivyc_square(x), x);
    default: return ivyc_square(ivyc_square(x));
    }
}
