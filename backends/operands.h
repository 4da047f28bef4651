/* What any backend reads from a slot's arguments. */
#ifndef BACKENDS_OPERANDS_H
#define BACKENDS_OPERANDS_H

#include "include/private/dtypes.h"
#include "include/private/slots.h"

/* For reduce: the axes to fold, as bits. */
static inline unsigned folded_axes(const ivyc_view *out) {
    unsigned folded = 0;
    for (int axis = 0; axis < out->rank; axis++)
        if (out->shape[axis] == 1) folded |= 1U << axis;
    return folded;
}

#endif
