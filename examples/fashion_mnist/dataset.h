/* Reading Fashion-MNIST's IDX files, gzipped or not. */
#ifndef FASHION_MNIST_DATASET_H
#define FASHION_MNIST_DATASET_H

#include <ivyc/ivyc.h>

enum { IMAGES, LABELS, COLUMNS };

/* Loads a part, "train" or "t10k", as uint8 images [n, 28, 28] and labels [n] in the caller's
 * scope. A failure leaves its cause in ivyc_last_error. */
bool load_dataset(const char *folder, const char *part, ivyc_tensor *columns[COLUMNS]);

#endif
