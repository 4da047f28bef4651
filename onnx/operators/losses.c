/* The losses, for scores [batch, classes, ...] and labels [batch, ...]. */
#include "onnx/operators/operators.h"

static ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

static ivyc_tensor *negative_log_likelihood(struct call *c, const ivyc_tensor *logarithms) {
    ivyc_tensor *labels = ivyc_cast(IN(1), IVYC_INT64), *zero = ivyc_scalar_int(0);
    ivyc_tensor *counts =
        ivyc_not_equal(labels, ivyc_scalar_int(int_attribute(c, "ignore_index", INT64_MIN)));
    labels = ivyc_where(counts, labels, zero);
    ivyc_tensor *chosen = ivyc_squeeze(
        ivyc_take_along_axis(logarithms, ivyc_expand_dims(labels, 1), 1), IVYC_INTS(1));
    ivyc_tensor *weights = has_input(c, 2) ? ivyc_where(counts, ivyc_gather(IN(2), labels, 0), zero)
                                           : ivyc_cast(counts, DTYPE(IN(0)));
    ivyc_tensor *each = ivyc_mul(ivyc_neg(ivyc_where(counts, chosen, zero)), weights);
    if (is_mode(c, "reduction", "none")) return each;
    return is_mode(c, "reduction", "sum") ? sum_of(each) : ivyc_div(sum_of(each), sum_of(weights));
}

OPERATOR(likelihood_loss) { return negative_log_likelihood(c, IN(0)); }

OPERATOR(cross_entropy_loss) {
    ivyc_tensor *logarithms = ivyc_log_softmax(IN(0), 1);
    if (wants_output(c, 1)) c->out[1].tensor = ivyc_cast(logarithms, DTYPE(given_input(c, 0)));
    return negative_log_likelihood(c, logarithms);
}

#define LOSS(name, f, outputs)                                                                     \
    {                                                                                              \
        name, f, {2, 3}, outputs, ARITHMETIC,                                                      \
            .constants = BIT(2), .attributes = "ignore_index:i reduction:s=mean|sum|none"          \
    }

const struct operator_record loss_operators[] = {
    LOSS("NegativeLogLikelihoodLoss", likelihood_loss, 1),
    LOSS("SoftmaxCrossEntropyLoss", cross_entropy_loss, 2),
    {0},
};
