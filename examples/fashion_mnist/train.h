/* The training loop, for one process or for each of several. */
#ifndef FASHION_MNIST_TRAIN_H
#define FASHION_MNIST_TRAIN_H

#include "run.h"

/* Updates the model from a batch's images and labels, and gives the loss. NULL on failure. */
typedef ivyc_tensor *(*step_fn)(ivyc_tensor *const *batch, void *user);

/* Trains from wherever the run is to its last epoch. Rank 0 reports, tests and saves on the way. */
bool train(const struct run *run, step_fn step, void *user);

#endif
