/* Softmax, and what is built on it: attention and the cross-entropy losses. */
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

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

static const ivyc_tensor *masked(const ivyc_tensor *scores, const ivyc_tensor *mask) {
    if (!scores || !broadcast(mask, shape_of(scores))) return NULL;
    if (dtype_of(mask) == IVYC_BOOL) return ivyc_where(mask, scores, ivyc_scalar(-INFINITY));
    if (!is_float(dtype_of(mask)))
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the mask is %s; it must be bool or a float",
                         DTYPE_TEXT(mask));
    return ivyc_add(scores, conform(mask, scores));
}

/* Tries the attention slot on a scaled query, a key and a value. */
static bool attend_at_once(const ivyc_tensor *const xs[3], bool causal, ivyc_tensor **result) {
    if (!offers_optional(SLOT_ATTENTION, xs[0])) return false;
    int batch_rank = rank_of(xs[0]) - 2;
    for (int i = 1; i < 3; i++)
        if (!same_ints(ints_part(shape_of(xs[0]), 0, batch_rank),
                       ints_part(shape_of(xs[i]), 0, rank_of(xs[i]) - 2)))
            return false;
    struct dims shape;
    dims_set(&shape, shape_of(xs[0]));
    shape.values[batch_rank + 1] = length_of(xs[2], -1);
    return apply_optional(SLOT_ATTENTION,
                          &(ivyc_settings){.op = causal ? IVYC_OP_LESS_EQUAL : IVYC_OP_EXP}, xs, 3,
                          as_ints(&shape), result);
}

static const ivyc_tensor *attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                    const ivyc_tensor *value, const ivyc_tensor *mask,
                                    const ivyc_attention_options *given) {
    ivyc_attention_options options = ivyc_attention_defaults();
    if (!check_optional(mask) || !read_options(&options, sizeof options, given)) return NULL;
    if (isinf(options.scale))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the scale is %g; it must be finite", options.scale);
    if (rank_of(query) < 2 || rank_of(key) < 2 || rank_of(value) < 2 ||
        length_of(query, -1) != length_of(key, -1) || length_of(key, -2) != length_of(value, -2))
        return FAIL_NULL(
            IVYC_ERROR_SHAPE,
            "query %s, key %s and value %s are not [..., L, E], [..., S, E] and [..., S, V]",
            SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    const ivyc_tensor *xs[] = {query, key, value};
    if (!promote(xs, 3, NEEDS_REAL)) return NULL;
    double scale = isnan(options.scale) ? 1 / sqrt((double)length_of(query, -1)) : options.scale;
    xs[0] = scaled(xs[0], scale);
    ivyc_tensor *fused;
    if (is_none(mask) && attend_at_once(xs, options.causal, &fused)) return fused;
    const ivyc_tensor *scores = ivyc_matmul(xs[0], ivyc_swapaxes(xs[1], -1, -2));
    if (options.causal)
        scores = masked(scores,
                        ivyc_less_equal(positions_along(scores, -1), positions_along(scores, -2)));
    if (!is_none(mask)) scores = masked(scores, mask);
    const ivyc_tensor *blind =
        ivyc_reduce_all(ivyc_equal(scores, ivyc_scalar(-INFINITY)), IVYC_INTS(-1), true);
    return zero_where(blind, ivyc_matmul(ivyc_softmax(zero_where(blind, scores), -1), xs[2]));
}

ivyc_tensor *ivyc_scaled_dot_product_attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                               const ivyc_tensor *value, const ivyc_tensor *mask,
                                               const ivyc_attention_options *options) {
    return TENSOR_CALL(attention(query, key, value, mask, options), query, key, value);
}

static const ivyc_tensor *reduced_loss(const ivyc_tensor *each, ivyc_loss_reduction reduction) {
    switch (reduction) {
    case IVYC_LOSS_MEAN: return ivyc_reduce_mean(each, IVYC_ALL_AXES, false);
    case IVYC_LOSS_SUM: return ivyc_reduce_sum(each, IVYC_ALL_AXES, false);
    case IVYC_LOSS_EACH: return each;
    }
    return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%d is not a way to reduce a loss", (int)reduction);
}

static const ivyc_tensor *cross_entropy(const ivyc_tensor *logits, const ivyc_tensor *targets,
                                        ivyc_loss_reduction reduction) {
    bool soft = is_float(dtype_of(targets));
    if (rank_of(logits) == 0 ||
        !same_ints(shape_of(targets), ints_part(shape_of(logits), 0, rank_of(logits) - !soft)))
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "logits %s and %s targets %s do not fit: integers are class indices "
                         "[...], and floats are probabilities [..., classes]",
                         SHAPE_TEXT(logits), DTYPE_TEXT(targets), SHAPE_TEXT(targets));
    const ivyc_tensor *logs = ivyc_log_softmax(logits, -1);
    if (!soft) {
        /* In PyTorch -100 means "ignore", so counting from the end would train on padding
         * unnoticed. */
        targets = as_indices(targets, logits->backend);
        const ivyc_tensor *negative = ivyc_less(targets, ivyc_scalar_int(0));
        bool readable = targets && !this_thread.trace && !device_of(logits->backend);
        double any = readable ? ivyc_item(ivyc_reduce_any(negative, IVYC_ALL_AXES, false)) : 0;
        if (isnan(any)) return NULL;
        if (any == 1)
            return FAIL_NULL(
                IVYC_ERROR_INDEX,
                "a class index is negative; to ignore examples, mask the result of IVYC_LOSS_EACH");
        if (!readable)
            targets = ivyc_where(negative, ivyc_scalar_int(length_of(logits, -1)), targets);
    }
    const ivyc_tensor *each =
        soft ? ivyc_reduce_sum(ivyc_mul(logs, targets), IVYC_INTS(-1), false)
             : entry_along(take_each(logs, ivyc_expand_dims(targets, -1)), -1, 0);
    return reduced_loss(ivyc_neg(each), reduction);
}

ivyc_tensor *ivyc_cross_entropy(const ivyc_tensor *logits, const ivyc_tensor *targets,
                                ivyc_loss_reduction reduction) {
    return TENSOR_CALL(cross_entropy(logits, targets, reduction), logits, targets);
}

static const ivyc_tensor *binary_cross_entropy(const ivyc_tensor *logits,
                                               const ivyc_tensor *targets,
                                               ivyc_loss_reduction reduction) {
    /* Broadcasting [n, 1] with [n] would train on nonsense without a word. */
    if (!is_scalar(targets) && !same_ints(shape_of(logits), shape_of(targets)))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "logits %s and targets %s differ in shape",
                         SHAPE_TEXT(logits), SHAPE_TEXT(targets));
    const ivyc_tensor *xs[] = {logits, targets};
    if (!promote(xs, 2, NEEDS_REAL)) return NULL;
    /* Neither term cancels the other. Unlike abs, `where` keeps the slope at 0. */
    const ivyc_tensor *positive = ivyc_greater(xs[0], ivyc_scalar(0));
    const ivyc_tensor *bend = ivyc_softplus(ivyc_where(positive, ivyc_neg(xs[0]), xs[0]));
    return reduced_loss(ivyc_add(ivyc_mul(ivyc_sub(conform(positive, xs[0]), xs[1]), xs[0]), bend),
                        reduction);
}

ivyc_tensor *ivyc_binary_cross_entropy(const ivyc_tensor *logits, const ivyc_tensor *targets,
                                       ivyc_loss_reduction reduction) {
    return TENSOR_CALL(binary_cross_entropy(logits, targets, reduction), logits, targets);
}
