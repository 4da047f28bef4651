/* Shapes and axes: building, checking and printing them. A check that fails records the error. */
#ifndef CORE_SHAPE_H
#define CORE_SHAPE_H

#include <ivyc/ivyc.h>

enum { MAX_RANK = 16 };

/* A shape under construction. It has room to pass MAX_RANK, which tensor_new then refuses. */
struct dims {
    int count;
    int64_t values[2 * MAX_RANK + 2];
};

static inline ivyc_ints as_ints(const struct dims *dims) {
    return (ivyc_ints){dims->values, dims->count};
}

/* Entries first to end - 1. */
static inline ivyc_ints ints_part(ivyc_ints ints, int first, int end) {
    return (ivyc_ints){ints.count > 0 ? ints.values + first : ints.values, end - first};
}

static inline void dims_add(struct dims *dims, int64_t length) {
    dims->values[dims->count++] = length;
}

static inline void dims_extend(struct dims *dims, ivyc_ints more) {
    for (int i = 0; i < more.count; i++) dims_add(dims, more.values[i]);
}

static inline void dims_set(struct dims *dims, ivyc_ints shape) {
    dims->count = 0;
    dims_extend(dims, shape);
}

static inline bool same_ints(ivyc_ints a, ivyc_ints b) {
    if (a.count != b.count) return false;
    for (int i = 0; i < a.count; i++)
        if (a.values[i] != b.values[i]) return false;
    return true;
}

/* The product of part of a shape that has passed check_shape. */
static inline int64_t ints_product(ivyc_ints ints) {
    int64_t product = 1;
    for (int i = 0; i < ints.count; i++) product *= ints.values[i];
    return product;
}

/* "(2, 3)". The text lasts to the end of the statement. */
struct ints_text {
    char text[sizeof(struct dims) * 3];
};
struct ints_text ints_text(ivyc_ints ints);
#define TEXT(ints) (ints_text(ints).text)

/* A caller's list: it has values, and at most `most` of them. `what` names it in the message. */
bool check_list(ivyc_ints list, int most, const char *what);

/* A rank up to MAX_RANK, no negative length, and a product of the non-zero lengths that can be
 * counted in bytes for any type. */
bool check_shape(ivyc_ints shape);

/* Makes *axis non-negative, if it is in range for the rank. */
bool check_axis(int *axis, int rank);

/* The distinct axes listed, or all for IVYC_ALL_AXES, as bits. */
bool check_axes(ivyc_ints axes, int rank, unsigned *mask);

/* Widens *shape to broadcast with `other`. */
bool broadcast_with(struct dims *shape, ivyc_ints other);

/* a * b + c, unless that overflows. */
bool checked_length(int64_t a, int64_t b, int64_t c, int64_t *result);

#endif
