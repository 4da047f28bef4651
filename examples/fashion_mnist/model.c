#include "model.h"

enum { FIRST_CHANNELS = 16, SECOND_CHANNELS = 32, FEATURES = 7 * 7 * SECOND_CHANNELS };
static const double DROPOUT_RATE = 0.25;

/* Where each layer's weight is in the collection. Its bias comes next. */
enum { CONV1 = 0, CONV2 = 2, HIDDEN = 4, OUTPUT = 6 };

static void add_weight(ivyc_params *model, const char *name, ivyc_ints shape) {
    ivyc_params_add(model, name, ivyc_kaiming_uniform(shape, IVYC_FLOAT32));
}

static void add_bias(ivyc_params *model, const char *name, int64_t length) {
    ivyc_params_add(model, name, ivyc_zeros(IVYC_INTS(length), IVYC_FLOAT32));
}

ivyc_params *model_new(void) {
    ivyc_params *model = ivyc_params_new();
    add_weight(model, "conv1.weight", IVYC_INTS(3, 3, 1, FIRST_CHANNELS));
    add_bias(model, "conv1.bias", FIRST_CHANNELS);
    add_weight(model, "conv2.weight", IVYC_INTS(3, 3, FIRST_CHANNELS, SECOND_CHANNELS));
    add_bias(model, "conv2.bias", SECOND_CHANNELS);
    add_weight(model, "hidden.weight", IVYC_INTS(HIDDEN_UNITS, FEATURES));
    add_bias(model, "hidden.bias", HIDDEN_UNITS);
    add_weight(model, "output.weight", IVYC_INTS(CLASSES, HIDDEN_UNITS));
    add_bias(model, "output.bias", CLASSES);
    return model;
}

ivyc_optimiser *model_optimiser(const ivyc_params *model) {
    return ivyc_adamw(model, 1e-3, 0.05, NULL);
}

ivyc_tensor *model_dropout(int64_t examples, int shard, int shards) {
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(shards, examples, HIDDEN_UNITS), IVYC_FLOAT32);
    return ivyc_slice(ivyc_dropout(ones, DROPOUT_RATE, true), "%d", shard);
}

/* The bias and the ReLU commute with pooling, and after it have a quarter of the work. */
static ivyc_tensor *convolve_and_pool(const ivyc_tensor *x, ivyc_tensor *const *layer) {
    x = ivyc_conv2d(x, layer[0], IVYC_CONV(.padding = IVYC_SAME));
    return ivyc_relu(ivyc_add(ivyc_max_pool(x, IVYC_INTS(2), NULL), layer[1]));
}

static ivyc_tensor *dense(const ivyc_tensor *x, ivyc_tensor *const *layer) {
    return ivyc_linear(x, layer[0], layer[1]);
}

ivyc_tensor *model_logits(ivyc_tensor *const *weights, const ivyc_tensor *images,
                          const ivyc_tensor *dropout) {
    ivyc_tensor *x = ivyc_div(ivyc_expand_dims(images, -1), ivyc_scalar(255));
    x = convolve_and_pool(x, &weights[CONV1]);
    x = convolve_and_pool(x, &weights[CONV2]);
    x = ivyc_relu(dense(ivyc_reshape(x, IVYC_INTS(-1, FEATURES)), &weights[HIDDEN]));
    return dense(ivyc_mul(x, dropout), &weights[OUTPUT]);
}

ivyc_tensor *model_loss(ivyc_tensor *const *weights, void *batch) {
    const struct batch *given = batch;
    return ivyc_cross_entropy(model_logits(weights, given->images, given->dropout), given->labels,
                              IVYC_LOSS_MEAN);
}
