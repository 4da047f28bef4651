/* Trying the model on the test images. */
#ifndef FASHION_MNIST_EVALUATE_H
#define FASHION_MNIST_EVALUATE_H

#include "run.h"

/* Prints and logs the accuracy, and saves the logits. */
bool evaluate(const struct run *run);

#endif
