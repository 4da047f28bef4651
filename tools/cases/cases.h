/* The one list of functions and their cases. It drives the timing sweep, conformance, the gradient
 * checks and the oracle. arguments.h gives the notation. */
#ifndef TOOLS_CASES_H
#define TOOLS_CASES_H

#include "include/private/dtypes.h"
#include "tools/cases/arguments.h"

enum { MOST_RESULTS = 8 };

/* Calls the function, and gives the number of results, or -1 on failure. A function that changes a
 * variable among its arguments need give none. */
typedef int adapter(struct arguments *a, ivyc_tensor **results);

/* Sets of types, as bits. */
#define TYPE(NAME) (1U << IVYC_##NAME)
enum {
    FLOATS = TYPE(FLOAT32) | TYPE(FLOAT64),
    INTEGERS = TYPE(UINT8) | TYPE(INT32) | TYPE(INT64),
    NUMBERS = FLOATS | INTEGERS,
    COMPUTING = NUMBERS | TYPE(BOOL),
    STORED = (1U << DTYPE_LIMIT) - 2 /* every type */
};

enum trait {
    EXACT = 1 << 0,       /* every backend gives the same bits */
    NO_GRADIENT = 1 << 1, /* there is nothing to differentiate, or it is not the slope */
    EAGER_ONLY = 1 << 2   /* it cannot be traced */
};

struct function {
    const char *name;
    adapter *run;
    unsigned types, traits;
    const char *sweep; /* the arguments that it is timed with */
    const char *cases; /* argument lists, with "|" between; each runs in each of the types */
};

/* The functions end with an entry that has no name. */
struct module {
    const char *name;
    const struct function *functions;
};

/* So do the modules. */
extern const struct module modules[];

extern const struct function general_functions[], math_functions[], logic_functions[],
    reduction_functions[], linalg_functions[], image_functions[], layer_functions[],
    activation_functions[], gradient_functions[], random_functions[], transform_functions[],
    geometry_functions[], fft_functions[];

/* For the files that list functions: an adapter, named call_NAME, for one tensor or a status. */
#define GIVES(name, expression)                                                                    \
    static int call_##name(struct arguments *a, ivyc_tensor **results) {                           \
        return (results[0] = (expression)) ? 1 : -1;                                               \
    }
#define GIVES_SEVERAL(name, count, status)                                                         \
    static int call_##name(struct arguments *a, ivyc_tensor **results) {                           \
        (void)results;                                                                             \
        return (status) == IVYC_OK ? (count) : -1;                                                 \
    }
#define OF_ONE(name) GIVES(name, ivyc_##name(X(0)))
#define OF_TWO(name) GIVES(name, ivyc_##name(X(0), X(1)))
#define NAMED(name) #name, call_##name

/* Inside an adapter: the arguments of each kind, in order. */
#define X(i) (a->tensors[i])
#define REAL(i) (a->numbers[i])
#define INT(i) ((int)a->numbers[i])
#define LIST(i) (a->lists[i])

/* Cases for any function of one operand, or of two that broadcast, with values in this range. */
#define ONE_OPERAND(range)                                                                         \
    "x[D]" range, "x[]" range "|x[0,3]|x[67]" range "|x[2,1,5]" range "|e[16]|t[5]"
#define TWO_OPERANDS(range)                                                                        \
    "x[D]" range " x[D]" range,                                                                    \
        "x[]" range " x[]" range "|x[0,3] x[1]|x[67]" range " x[67]" range "|x[2,1,5]" range       \
        " x[3,1]" range "|x[2,70]" range " x[70]" range "|x[5]" range " n:2|s:1.5 x[5]" range      \
        "|x[4]" range " f[4]" range "|e[16,1] e[16]|t[9] t[9]"

#endif
