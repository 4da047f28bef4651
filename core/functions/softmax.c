#include "core/functions/operands.h"

static const ivyc_tensor *softmax(const ivyc_tensor *x, int axis, bool logarithm) {
    if (!(x = promoted(x, NEEDS_REAL)) || !check_axis(&axis, rank_of(x) ? rank_of(x) : 1))
        return NULL;
    if (x->view.count == 0) return x;
    ivyc_tensor *fused;
    if (axis == rank_of(x) - 1 &&
        apply_optional(SLOT_SOFTMAX, &(ivyc_settings){.op = logarithm ? IVYC_OP_LOG : IVYC_OP_EXP},
                       &x, 1, shape_of(x), &fused))
        return fused;
    ivyc_ints axes = rank_of(x) ? IVYC_INTS(axis) : IVYC_RANK0;
    /* The shift keeps exp from overflowing, and changes neither the result nor its gradient. */
    const ivyc_tensor *shifted = ivyc_sub(x, ivyc_reduce_max(without_gradient(x), axes, true));
    const ivyc_tensor *powers = ivyc_exp(shifted), *total = ivyc_reduce_sum(powers, axes, true);
    return logarithm ? ivyc_sub(shifted, ivyc_log(total)) : ivyc_div(powers, total);
}

ivyc_tensor *ivyc_softmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(softmax(x, axis, false), x);
}

ivyc_tensor *ivyc_log_softmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(softmax(x, axis, true), x);
}
