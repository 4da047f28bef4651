/* Neural network layers. */
#ifndef IVYC_LAYERS_H
#define IVYC_LAYERS_H

#include <ivyc/types.h>
#include <math.h>

IVYC_BEGIN

/* x [..., in] times the transpose of weight [out, in], plus bias [out] unless it is IVYC_NONE.
 * A CPU reads a weight of 16-bit floats in place, and makes no float32 copy of it. */
IVYC_API ivyc_tensor *ivyc_linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                  const ivyc_tensor *bias);

/* Rounds a float weight [out, in] to int8, for ivyc_quantised_linear. Each `group` neighbours in a
 * row share a scale, which is their largest magnitude over 127. The scales are float32 [out, in /
 * group]. A group that is not finite gets a scale that is not. Either result may be NULL. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_quantise(const ivyc_tensor *weight, int64_t group,
                                                 ivyc_tensor **quantised, ivyc_tensor **scales);

/* ivyc_linear for an int8 weight [out, in], whose rows are cut into equal groups and multiplied by
 * float scales [out, groups]. x is not rounded, and it and the bias set the result's type. A CPU
 * reads the weight in place, and is fastest if a group's length is a multiple of 16. */
IVYC_API ivyc_tensor *ivyc_quantised_linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                            const ivyc_tensor *scales, const ivyc_tensor *bias);

/* How a convolution or a pool pads its input. Take an axis of length n, a stride s, and a window
 * that spans e cells, dilation included.
 * - VALID does not pad. The result has length (n - e) / s + 1, rounded down.
 * - SAME pads so that the result has length n / s, rounded up. If the padding is odd, the extra
 *   cell goes at the end.
 * - EXPLICIT adds the option `pads`, and then works as VALID. Setting `pads` chooses it. */
typedef enum { IVYC_VALID = 0, IVYC_SAME = 1, IVYC_EXPLICIT = 2 } ivyc_padding;

/* [batch, spatial..., channels] or [batch, channels, spatial...]. */
typedef enum { IVYC_CHANNELS_LAST = 0, IVYC_CHANNELS_FIRST = 1 } ivyc_data_format;

/* The settings of the convolutions. Each list holds one value for all the spatial axes, or one for
 * each. An empty list means the default. */
typedef struct {
    size_t size;
    ivyc_ints strides;            /* 1 */
    ivyc_ints dilations;          /* 1 */
    ivyc_ints pads;               /* 0; may also be a (before, after) pair for each axis */
    ivyc_ints output_shape;       /* a transpose's spatial lengths, or its whole shape */
    int64_t groups;               /* 1 */
    ivyc_padding padding;         /* IVYC_VALID */
    ivyc_data_format data_format; /* IVYC_CHANNELS_LAST */
} ivyc_conv_options;

/* Options for one call, in C: IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME). */
#define IVYC_CONV(...) IVYC_OPTIONS(ivyc_conv_options, .groups = 1, __VA_ARGS__)

/* The default options, for you to change field by field. The function is inline, so that `size`
 * matches the header that your program was built with. */
static inline ivyc_conv_options ivyc_conv_defaults(void) {
    ivyc_conv_options options = {sizeof options, {NULL, 0}, {NULL, 0},  {NULL, 0},
                                 {NULL, 0},      1,         IVYC_VALID, IVYC_CHANNELS_LAST};
    return options;
}

/* Convolves x with filters [k, in / groups, out], where k is the window's length, and `in` and
 * `out` count channels. As in PyTorch, the filters are not flipped. */
IVYC_API ivyc_tensor *ivyc_conv1d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The same with filters [kh, kw, in / groups, out]. */
IVYC_API ivyc_tensor *ivyc_conv2d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The same with filters [kd, kh, kw, in / groups, out]. */
IVYC_API ivyc_tensor *ivyc_conv3d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                  const ivyc_conv_options *options);

/* The transposed convolution, which is the adjoint of ivyc_conv1d. Filters are [k, in / groups,
 * out], where `in` is the number of channels in x. With n, s and e as in ivyc_padding, the result's
 * length is n * s for SAME, and otherwise (n - 1) * s + e less the pads. The option output_shape
 * can choose any other length that ivyc_conv1d would turn into n. */
IVYC_API ivyc_tensor *ivyc_conv1d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* The same for ivyc_conv2d. */
IVYC_API ivyc_tensor *ivyc_conv2d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* The same for ivyc_conv3d. */
IVYC_API ivyc_tensor *ivyc_conv3d_transpose(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* Convolves each channel with its own filter, from filters [kh, kw, channels]. */
IVYC_API ivyc_tensor *ivyc_depthwise_conv2d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                            const ivyc_conv_options *options);

/* The settings of ivyc_max_pool and ivyc_avg_pool. The lists are as in ivyc_conv_options. */
typedef struct {
    size_t size;
    ivyc_ints strides;     /* the window's size */
    ivyc_ints dilations;   /* 1 */
    ivyc_ints pads;        /* 0 */
    int64_t count_padding; /* 1: an average counts padded cells as zeros; 0 leaves them out */
    ivyc_padding padding;  /* IVYC_VALID */
    ivyc_data_format data_format; /* IVYC_CHANNELS_LAST */
} ivyc_pool_options;

/* Options for one call, in C. */
#define IVYC_POOL(...) IVYC_OPTIONS(ivyc_pool_options, .count_padding = 1, __VA_ARGS__)

/* The default options. */
static inline ivyc_pool_options ivyc_pool_defaults(void) {
    ivyc_pool_options options = {sizeof options, {NULL, 0},         {NULL, 0}, {NULL, 0}, 1,
                                 IVYC_VALID,     IVYC_CHANNELS_LAST};
    return options;
}

/* The maximum of each window over the 1 to 3 spatial axes of x. `window` holds one size for all of
 * them or one for each. The first maximum takes the gradient. */
IVYC_API ivyc_tensor *ivyc_max_pool(const ivyc_tensor *x, ivyc_ints window,
                                    const ivyc_pool_options *options);

/* The mean of each window, likewise. */
IVYC_API ivyc_tensor *ivyc_avg_pool(const ivyc_tensor *x, ivyc_ints window,
                                    const ivyc_pool_options *options);

/* Runs an LSTM over the T steps of x [..., T, in], starting from the states h and c [..., out]. The
 * weights are kernel [in, 4 * out], recurrent_kernel [out, 4 * out] and bias [4 * out], with the
 * gates in the order i, f, g, o. For zeros, h, c and bias may each be IVYC_NONE. every_h gets h
 * after each step, as [..., T, out], and last_c gets the final c. Either may be NULL. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_lstm_update(const ivyc_tensor *x, const ivyc_tensor *h,
                                                    const ivyc_tensor *c, const ivyc_tensor *kernel,
                                                    const ivyc_tensor *recurrent_kernel,
                                                    const ivyc_tensor *bias, ivyc_tensor **every_h,
                                                    ivyc_tensor **last_c);

/* (x - mean) / sqrt(variance + epsilon) * weight + bias, over these axes. Weight and bias broadcast
 * to x, and each may be IVYC_NONE. PyTorch's epsilon is 1e-5. */
IVYC_API ivyc_tensor *ivyc_layer_norm(const ivyc_tensor *x, ivyc_ints axes,
                                      const ivyc_tensor *weight, const ivyc_tensor *bias,
                                      double epsilon);

/* x / sqrt(mean(x^2) + epsilon) * weight, over these axes. The weight broadcasts to x, and may be
 * IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_rms_norm(const ivyc_tensor *x, ivyc_ints axes, const ivyc_tensor *weight,
                                    double epsilon);

/* Normalises x [batch, spatial..., channels] as ivyc_layer_norm does, over each example's spatial
 * axes and each group of neighbouring channels. `groups` must divide the channels. Weight and bias
 * are [channels], and each may be IVYC_NONE. */
IVYC_API ivyc_tensor *ivyc_group_norm(const ivyc_tensor *x, int64_t groups,
                                      const ivyc_tensor *weight, const ivyc_tensor *bias,
                                      double epsilon);

/* The settings of ivyc_batch_norm. */
typedef struct {
    size_t size;
    double momentum;      /* 0.1: a batch's weight in the running mean and variance */
    double epsilon;       /* 1e-5 */
    int64_t channel_axis; /* -1 */
} ivyc_batch_norm_options;

/* Options for one call, in C. */
#define IVYC_BATCH_NORM(...)                                                                       \
    IVYC_OPTIONS(ivyc_batch_norm_options, .momentum = 0.1, .epsilon = 1e-5, .channel_axis = -1,    \
                 __VA_ARGS__)

/* The default options. */
static inline ivyc_batch_norm_options ivyc_batch_norm_defaults(void) {
    ivyc_batch_norm_options options = {sizeof options, 0.1, 1e-5, -1};
    return options;
}

/* Normalises each channel of x. The other tensors have the shape [channels], and weight and bias
 * may be IVYC_NONE. In training it uses the batch's own mean and variance. It also moves the
 * variables `mean` and `variance` toward the batch's mean and unbiased variance, unless both are
 * IVYC_NONE. Outside training it uses `mean` and `variance`. */
IVYC_API ivyc_tensor *ivyc_batch_norm(const ivyc_tensor *x, ivyc_tensor *mean,
                                      ivyc_tensor *variance, const ivyc_tensor *weight,
                                      const ivyc_tensor *bias, bool training,
                                      const ivyc_batch_norm_options *options);

/* In training, zeroes each element with probability `rate` and divides the rest by 1 - rate. */
IVYC_API ivyc_tensor *ivyc_dropout(const ivyc_tensor *x, double rate, bool training);

/* The settings of ivyc_scaled_dot_product_attention. */
typedef struct {
    size_t size;
    double scale;   /* NAN, which stands for 1 / sqrt(E) */
    int64_t causal; /* 0; with 1, query i sees only keys 0 to i */
} ivyc_attention_options;

/* Options for one call, in C. */
#define IVYC_ATTENTION(...) IVYC_OPTIONS(ivyc_attention_options, .scale = NAN, __VA_ARGS__)

/* The default options. */
static inline ivyc_attention_options ivyc_attention_defaults(void) {
    ivyc_attention_options options = {sizeof options, NAN, 0};
    return options;
}

/* softmax(scale * query * key^T) * value, for query [..., L, E], key [..., S, E] and value [..., S,
 * V]. The leading axes broadcast. For several heads, give them an axis of their own, as in [batch,
 * heads, L, E]. On that axis, key and value may have a length that divides the query's. Each of
 * their heads then serves a group of neighbouring query heads.
 *
 * The mask broadcasts to [..., L, S]. A bool mask is true where a query may see a key. A float mask
 * is added to the scores, so -INFINITY hides a key. IVYC_NONE hides nothing.
 *
 * A key or value that the mask or `causal` hides from a query has no effect on that query's result,
 * even if it is NaN. Only if the query also sees a value that is not finite may it meet the NaNs
 * and infinities of hidden values. A key or value that is hidden from every query has no effect on
 * any gradient either. A query that sees no key gives zeros. */
IVYC_API ivyc_tensor *ivyc_scaled_dot_product_attention(const ivyc_tensor *query,
                                                        const ivyc_tensor *key,
                                                        const ivyc_tensor *value,
                                                        const ivyc_tensor *mask,
                                                        const ivyc_attention_options *options);

/* The same over a cache of keys and values that is partly filled. `length` and `offset` are integer
 * tensors or scalars, so one compiled plan serves every position.
 * - Keys from `length` on are hidden.
 * - Query i sees only keys 0 to offset + i. So `offset` is the place of the first query.
 *
 * Each may be IVYC_NONE, and any value is allowed. Each has one element, or the first axes of the
 * result, such as [batch]. On a CPU, the time depends only on the keys that are seen. */
IVYC_API ivyc_tensor *ivyc_cached_attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                            const ivyc_tensor *value, const ivyc_tensor *mask,
                                            const ivyc_tensor *length, const ivyc_tensor *offset,
                                            const ivyc_attention_options *options);

/* Whether a loss is the mean over the examples, their sum, or one value for each. */
typedef enum { IVYC_LOSS_MEAN = 0, IVYC_LOSS_SUM = 1, IVYC_LOSS_EACH = 2 } ivyc_loss_reduction;

/* The cross-entropy loss of logits [..., classes]. `targets` holds either class indices [...], or
 * float probabilities in the shape of the logits. A negative index is an error. A class with a
 * probability of 0 adds nothing, even if its logit is -INFINITY. */
IVYC_API ivyc_tensor *ivyc_cross_entropy(const ivyc_tensor *logits, const ivyc_tensor *targets,
                                         ivyc_loss_reduction reduction);

/* The binary cross-entropy loss of logits, against target probabilities of the same shape. */
IVYC_API ivyc_tensor *ivyc_binary_cross_entropy(const ivyc_tensor *logits,
                                                const ivyc_tensor *targets,
                                                ivyc_loss_reduction reduction);

IVYC_END

#endif
