/* The records of the elementwise operations of include/ivyc/operations.h. */
#ifndef CORE_OPERATIONS_H
#define CORE_OPERATIONS_H

#include "core/graph/primitive.h"

/* The types that an operation takes and gives. That header describes them. */
enum typing {
    TYPING_ANY,
    TYPING_NUMERIC,
    TYPING_REAL,
    TYPING_LOGICAL,
    TYPING_TEST,
    TYPING_SELECT,
    TYPING_ACTIVATION,
    TYPING_BITWISE /* the LOGICAL operations that take integers as they are */
};

#define SLOT_OF(typing) ((typing) == TYPING_ACTIVATION ? SLOT_ACTIVATION : SLOT_ELEMENTWISE)

extern const struct primitive operation_primitives[IVYC_OP_COUNT];

/* A division that fast math does not turn into a product with a reciprocal. */
extern const struct primitive true_division_primitive;

#endif
