#include "core/functions/ranges.h"

#include "core/functions/operands.h"

#include <math.h>

bool is_known_within(const ivyc_tensor *x, double least, double most) {
    if (!x || !can_inspect(x) || !x->view.dense) return false;
    const void *data = ivyc_view_data(&x->view);
    bool single = dtype_of(x) == IVYC_FLOAT32, within = true;
    for (int64_t i = 0; i < x->view.count; i++) {
        double value = single ? ((const float *)data)[i] : ((const double *)data)[i];
        within &= (value >= least) & (value <= most);
    }
    return within;
}

static const ivyc_tensor *strictly_between(const ivyc_tensor *x, double low, double high) {
    return ivyc_logical_and(ivyc_greater(x, ivyc_scalar(low)), ivyc_less(x, ivyc_scalar(high)));
}

const ivyc_tensor *unit_for(const ivyc_tensor *size, double power) {
    if (!size) return NULL;
    double most = pow(largest_safe_sum(dtype_of(size)), 1 / fmax(fabs(power), 1));
    const ivyc_tensor *unsafe = ivyc_logical_or(strictly_between(size, 0, 1 / most),
                                                strictly_between(size, most, INFINITY));
    return ivyc_where(unsafe, size, ivyc_scalar(1));
}
