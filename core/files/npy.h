/* What .npz files, which are zip archives of .npy files, need of that format. */
#ifndef CORE_NPY_H
#define CORE_NPY_H

#include "core/files/input.h"

#define NPY_SUFFIX ".npy"

/* Reads the whole input, once and in order. */
ivyc_tensor *npy_read(const struct input *input);

/* Refuses a tensor that has no values to save, or a type that the format lacks. */
bool npy_check_savable(const char *path, const ivyc_tensor *x);

#endif
