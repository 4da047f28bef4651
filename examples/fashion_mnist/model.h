/* The network: two convolutions, each pooled, and two dense layers with dropout between them. */
#ifndef FASHION_MNIST_MODEL_H
#define FASHION_MNIST_MODEL_H

#include <ivyc/ivyc.h>

enum { IMAGE_SIDE = 28, HIDDEN_UNITS = 128, CLASSES = 10, MODEL_VARIABLES = 8 };

struct batch {
    ivyc_tensor *images;  /* uint8 [n, 28, 28] */
    ivyc_tensor *labels;  /* integers [n] */
    ivyc_tensor *dropout; /* multiplies the hidden units: a mask, or 1 outside training */
};

/* Fresh weights from the thread's random stream. A failure shows when they are first used. */
ivyc_params *model_new(void);

ivyc_optimiser *model_optimiser(const ivyc_params *model);

/* One shard's rows of a mask that is drawn for all the shards. Their random streams thus stay in
 * step, and an example's mask does not depend on how many shards there are. */
ivyc_tensor *model_dropout(int64_t examples, int shard, int shards);

/* [n, 10], from the weights of ivyc_params_list. */
ivyc_tensor *model_logits(ivyc_tensor *const *weights, const ivyc_tensor *images,
                          const ivyc_tensor *dropout);

/* An ivyc_loss_fn, whose user pointer is a struct batch. */
ivyc_tensor *model_loss(ivyc_tensor *const *weights, void *batch);

#endif
