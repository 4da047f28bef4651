#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/reductions.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

static const ivyc_tensor *softmax_by_steps(const ivyc_tensor *x, int axis, bool logarithm) {
    ivyc_ints axes = rank_of(x) ? IVYC_INTS(axis) : IVYC_RANK0;
    /* The shift keeps exp from overflowing, and changes neither the result nor its gradient. */
    const ivyc_tensor *shifted = ivyc_sub(x, ivyc_reduce_max(without_gradient(x), axes, true));
    const ivyc_tensor *powers = ivyc_exp(shifted), *total = ivyc_reduce_sum(powers, axes, true);
    return logarithm ? ivyc_sub(shifted, ivyc_log(total)) : ivyc_div(powers, total);
}

static COMPOSITION(compose_softmax) {
    out[0] = softmax_by_steps(in[0], -1, settings_of(op)->op == IVYC_OP_LOG);
}

static const ivyc_tensor *row_sums(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_INTS(-1), true);
}

static bool softmax_gradient(const struct backward_step *step) {
    const ivyc_tensor *y = output_of(step, 0), *g = step->cotangents[0];
    return GIVE(step, 0,
                step_settings(step)->op == IVYC_OP_LOG
                    ? ivyc_sub(g, ivyc_mul(ivyc_exp(y), row_sums(g)))
                    : ivyc_mul(y, ivyc_sub(g, row_sums(ivyc_mul(g, y)))));
}

static const struct primitive softmax_primitive = {.name = "softmax",
                                                   .slot = SLOT_SOFTMAX,
                                                   .compose = compose_softmax,
                                                   .slot_cost = 10,
                                                   .kernel_cost = 30,
                                                   .gradient = softmax_gradient,
                                                   .reads = READS_OUTPUTS,
                                                   .batch = batch_leading};

static const ivyc_tensor *softmax(const ivyc_tensor *x, int axis, bool logarithm) {
    if (!(x = promoted(x, NEEDS_REAL)) || !check_axis(&axis, rank_of(x) ? rank_of(x) : 1))
        return NULL;
    if (x->view.count == 0) return x;
    if (axis != rank_of(x) - 1) return softmax_by_steps(x, axis, logarithm);
    ivyc_settings settings = {.op = logarithm ? IVYC_OP_LOG : IVYC_OP_EXP};
    return APPLY(tensor_like(x), OP(&softmax_primitive, &settings), x);
}

ivyc_tensor *ivyc_softmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(softmax(x, axis, false), x);
}

ivyc_tensor *ivyc_log_softmax(const ivyc_tensor *x, int axis) {
    return TENSOR_CALL(softmax(x, axis, true), x);
}

static const ivyc_tensor *logsumexp(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    unsigned mask;
    if (!(x = promoted(x, NEEDS_REAL)) || !check_axes(axes, rank_of(x), &mask)) return NULL;
    const ivyc_tensor *largest =
        fold_axes(x->view.count ? IVYC_OP_MAXIMUM : IVYC_OP_ADD, without_gradient(x), mask, true);
    const ivyc_tensor *shift = only_where(ivyc_isfinite(largest), largest);
    const ivyc_tensor *total = fold_axes(IVYC_OP_ADD, ivyc_exp(ivyc_sub(x, shift)), mask, true);
    struct dims room;
    return reshaped(ivyc_add(ivyc_log(total), shift), folded_shape(&room, x, mask, keepdims));
}

ivyc_tensor *ivyc_logsumexp(const ivyc_tensor *x, ivyc_ints axes, bool keepdims) {
    return TENSOR_CALL(logsumexp(x, axes, keepdims), x);
}
