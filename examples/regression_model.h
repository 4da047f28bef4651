/* A linear model of three features, fitted by gradient descent on the mean squared error. */
#ifndef EXAMPLES_REGRESSION_MODEL_H
#define EXAMPLES_REGRESSION_MODEL_H

#include <ivyc/ivyc.h>

struct regression {
    ivyc_params *params; /* "w" and "b" */
    ivyc_optimiser *sgd;
    ivyc_compiled *step;
};

/* Draws batch[0] = x, standard normal, and batch[1] = x * (1, -0.5, 2) + 1 + noise. */
ivyc_status regression_draw(int64_t rows, double noise, ivyc_tensor **batch);

/* regression_free is due even after a failure. */
ivyc_status regression_init(struct regression *model, bool compiled);

/* Takes one step on a batch, and gives the loss from before it. */
ivyc_status regression_train(struct regression *model, ivyc_tensor *const *batch,
                             ivyc_tensor **loss);

void regression_free(struct regression *model);

#endif
