/* Telling a file's format from its first bytes. */
#ifndef CORE_SIGNATURE_H
#define CORE_SIGNATURE_H

#include "core/files/input.h"

/* A safetensors file has no signature. */
enum signature { SIGNATURE_NONE, SIGNATURE_NPY, SIGNATURE_ZIP, SIGNATURE_JSON, SIGNATURE_GIT_LFS };

bool read_signature(const struct input *input, enum signature *signature);

/* For a file that was given to the wrong function: records what it is, and how to read it. */
void refuse_signature(const char *path, enum signature signature);

#endif
