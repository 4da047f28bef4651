/* The tensors that arguments.h describes. */
#ifndef TOOLS_OPERANDS_H
#define TOOLS_OPERANDS_H

#include "tools/cases/arguments.h"

struct operand {
    char kind;
    ivyc_ints shape;
    bool has_range;
    double low, high;
    int place; /* among the arguments, so that no two have the same values */
};

ivyc_tensor *make_operand(const struct operand *operand, ivyc_dtype dtype, enum layout layout);

/* A number in [0, 1) that depends on nothing but the two given. */
double fixed_fraction(int64_t series, int64_t index);

#endif
