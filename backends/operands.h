/* What any backend reads from a slot's arguments. */
#ifndef BACKENDS_OPERANDS_H
#define BACKENDS_OPERANDS_H

#include <ivyc/backend.h>

static inline int operands_of(ivyc_operation op) {
    static const int counts[] = {
#define IVYC_OPERATION(code, NAME, name, operands, ...) [code] = (operands),
#include <ivyc/operations.h>
    };
    return counts[op];
}

/* For reduce: the axes to fold, as bits. */
static inline unsigned folded_axes(const ivyc_view *out) {
    unsigned folded = 0;
    for (int axis = 0; axis < out->rank; axis++)
        if (out->shape[axis] == 1) folded |= 1U << axis;
    return folded;
}

#endif
