/* The cross-entropy losses. */
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

/* weight * x, but 0 where the weight is 0 and x is infinite. */
static const ivyc_tensor *weighted(const ivyc_tensor *weight, const ivyc_tensor *x) {
    const ivyc_tensor *ruled_out = ivyc_logical_and(ivyc_equal(weight, ivyc_scalar(0)),
                                                    ivyc_equal(ivyc_abs(x), ivyc_scalar(INFINITY)));
    return ivyc_mul(weight, zero_where(ruled_out, x));
}

/* Zeroes the rows in which every logit is -infinity and every probability 0. They cost nothing, but
 * have no softmax. */
static const ivyc_tensor *without_padding(const ivyc_tensor *logits, const ivyc_tensor *targets) {
    const ivyc_tensor *ruled_out = ivyc_logical_and(ivyc_equal(logits, ivyc_scalar(-INFINITY)),
                                                    ivyc_equal(targets, ivyc_scalar(0)));
    return zero_where(ivyc_reduce_all(ruled_out, IVYC_INTS(-1), true), logits);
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
    const ivyc_tensor *logs =
        ivyc_log_softmax(soft ? without_padding(logits, targets) : logits, -1);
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
        soft ? ivyc_reduce_sum(weighted(targets, logs), IVYC_INTS(-1), false)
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
    return reduced_loss(ivyc_add(weighted(ivyc_sub(conform(positive, xs[0]), xs[1]), xs[0]), bend),
                        reduction);
}

ivyc_tensor *ivyc_binary_cross_entropy(const ivyc_tensor *logits, const ivyc_tensor *targets,
                                       ivyc_loss_reduction reduction) {
    return TENSOR_CALL(binary_cross_entropy(logits, targets, reduction), logits, targets);
}
