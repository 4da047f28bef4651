/* Builds a function's arguments from a line of text. Items have spaces between them:
 *
 *   x[2,3]     a tensor of the case's type, spread over [-2, 2); integers are 4 times as wide
 *   x[5]:1:9   the same over [1, 9)
 *   v[5]       the same, as a variable
 *   t[5]       small whole numbers, so zeros and ties
 *   e[16]      edge values: signed zeros, the type's extremes, infinities and NaN
 *   w[4,3,3]   well-conditioned matrices; p[4,3,3] are symmetric and positive definite too
 *   r[4,3,3]   rotations; r[4,3,4] and r[4,4,4] have translations too
 *   a[2,5]     values that ascend along the last axis
 *   i[5]:0:9   int64, whatever the case's type; b[5] is bool, q[5] int8 and f[5] float32
 *   3*x[2]     three such tensors
 *   s:0.5 n:2  a scalar and an integer scalar; none is IVYC_NONE
 *   -1 0.5     numbers
 *   (1,2) all  lists
 *   'text'     text
 *
 * In place of a number, D is the sweep's DIM and R is its square root, rounded down. Values are a
 * fixed function of their place, and do not come from the library's generator. */
#ifndef TOOLS_ARGUMENTS_H
#define TOOLS_ARGUMENTS_H

#include <ivyc/ivyc.h>

enum { MOST_NUMBERS = 8, MOST_LISTS = 6, LONGEST_LIST = 32 };

/* How the tensors lie in memory. All but REPEATED hold the same values. */
enum layout {
    DENSE,
    STRIDED,  /* transposed, reversed and with gaps */
    SHIFTED,  /* rows with gaps between them, off the start of their buffer */
    REPEATED, /* broadcast along the first axis, unless that would spoil a matrix */
    LAYOUTS
};

struct arguments {
    ivyc_dtype dtype;
    ivyc_tensor **tensors;
    int num_tensors;
    double numbers[MOST_NUMBERS];
    int num_numbers;
    ivyc_ints lists[MOST_LISTS];
    int num_lists;
    char text[64];
    bool smooth; /* no operand was made to hit a kink or an edge */

    /* What an adapter keeps from one call to the next. */
    ivyc_compiled *compiled;
    void *buffer;

    int64_t list_values[MOST_LISTS][LONGEST_LIST];
};

/* Reads up to the end of the text or a "|", and makes the tensors on the current backend. They
 * belong to the arguments, which must be freed even after a failure. */
ivyc_status arguments_build(struct arguments *a, const char *text, ivyc_dtype dtype,
                            enum layout layout, int64_t dim);
void arguments_free(struct arguments *a);

/* The next argument list in a function's cases, or NULL. */
const char *next_case(const char *text);

#endif
