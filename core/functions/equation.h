/* The text of an einsum. */
#ifndef CORE_EQUATION_H
#define CORE_EQUATION_H

#include "core/runtime/shape.h"

/* A label is a letter's code, or below MAX_RANK an axis of the ellipsis, counted from its end. */
enum { LABELS = 128 };

/* The labels of a tensor's axes. */
struct term {
    int count;
    unsigned char labels[MAX_RANK];
};

/* Fills a term for each of `count` operands of these shapes, and after them one for the result. */
bool parse_equation(const char *equation, const ivyc_ints *shapes, int count, struct term *terms);

static inline int place_in_term(const struct term *term, int label) {
    for (int axis = 0; axis < term->count; axis++)
        if (term->labels[axis] == label) return axis;
    return -1;
}

#endif
