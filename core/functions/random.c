#include "core/functions/host.h"
#include "core/functions/operands.h"

#include <math.h>

/* Fills a new tensor from the thread's stream, `per_block` elements to a Philox block. */
static const ivyc_tensor *draw(enum slot slot, const ivyc_tensor *range, ivyc_ints shape,
                               ivyc_dtype dtype, int per_block) {
    ivyc_tensor *result = range ? tensor_new(range->backend, dtype, shape) : NULL;
    if (!result) return NULL;
    struct draw draw = {.blocks = (uint64_t)((result->view.count + per_block - 1) / per_block)};
    const ivyc_tensor *state = apply_for(tensor_new(range->backend, IVYC_INT64, IVYC_INTS(3)),
                                         &(struct op){PRIMITIVE_DRAW, &draw, sizeof draw}, NULL, 0);
    return APPLY(result, SLOT_OP(slot, &no_settings), state, range);
}

static const ivyc_tensor *uniform(struct backend *backend, double low, double high, ivyc_ints shape,
                                  ivyc_dtype dtype) {
    if (!backend || !check_computes(dtype)) return NULL;
    if (!is_float(dtype))
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the type is %s; it must be float32 or float64",
                         ivyc_dtype_name(dtype));
    /* The least value, the span and the greatest value, all within [low, high) after rounding. */
    double wide[] = {low, high - low, nextafter(high, -INFINITY)};
    float narrow[] = {(float)low, (float)(high - low), (float)high};
    if (narrow[0] < low) narrow[0] = nextafterf(narrow[0], INFINITY);
    if (narrow[2] >= high) narrow[2] = nextafterf(narrow[2], -INFINITY);
    bool single = dtype == IVYC_FLOAT32;
    if (!(single ? narrow[0] <= narrow[2] && isfinite(narrow[1]) : low < high && isfinite(wide[1])))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the range [%g, %g) is empty or too wide for %s", low,
                         high, ivyc_dtype_name(dtype));
    return draw(SLOT_UNIFORM,
                from_host(backend, dtype, IVYC_INTS(3), single ? (void *)narrow : wide), shape,
                dtype, single ? 4 : 2);
}

ivyc_tensor *ivyc_random_uniform(double low, double high, ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(uniform(current_backend(), low, high, shape, dtype));
}
