/* What follows the colon in a name such as "cuda:1,tf32". */
#ifndef BACKENDS_CUDA_OPTIONS_H
#define BACKENDS_CUDA_OPTIONS_H

#include <ivyc/types.h>

struct options {
    int card_number;
    bool tf32;
};

ivyc_status read_options(const char *text, struct options *options);

#endif
