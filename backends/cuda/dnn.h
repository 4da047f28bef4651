/* Convolutions in the form that cuDNN takes: packed operands, and equal padding on both sides. */
#ifndef BACKENDS_CUDA_DNN_H
#define BACKENDS_CUDA_DNN_H

#include "backends/cuda/card.h"

enum role { X, FILTERS, Y, NUM_ROLES };

/* All ints, so that two compare as bytes. */
struct dnn_problem {
    int result; /* the role that is computed from the other two */
    int dtype;
    int channels_last; /* whether the second axis of each operand is stored last */
    /* x and y are [N, C, D, H, W] and the filters [out, in / groups, kd, kh, kw], however they are
     * stored. Each has fewer than 2^31 elements. */
    int shapes[NUM_ROLES][5];
    int groups, pads[3], strides[3], dilations[3];
};

struct dnn_choice {
    bool found;
    int algorithm;
    size_t workspace_bytes;
};

/* The same for a problem in every run. IVYC_ERROR_UNSUPPORTED, from either function, means that
 * cuDNN cannot do it. */
ivyc_status dnn_choose(struct card *card, const struct dnn_problem *problem,
                       struct dnn_choice *choice);
ivyc_status dnn_run(struct card *card, const struct dnn_problem *problem,
                    const struct dnn_choice *choice, void *const operands[NUM_ROLES]);

#endif
