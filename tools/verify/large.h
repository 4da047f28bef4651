/* The checks of --large: sizes at which vendors' libraries and our own kernels change their
 * methods.
 */
#ifndef TOOLS_VERIFY_LARGE_H
#define TOOLS_VERIFY_LARGE_H

#include "tools/verify/run.h"

enum { MOST_EQUATIONS = 4 };

/* Two tensors that are equal, but for rounding, if a function's results are right. */
struct equation {
    const char *text;
    ivyc_tensor *left, *right;
};

/* Lists the equations for these arguments and results, which are in float64 on ref. They take far
 * less work than the function does. */
typedef void identities(ivyc_tensor *const *arguments, ivyc_tensor *const *results,
                        struct equation *equations);
identities product_identities, svd_identities, qr_identities, eigh_identities;

struct large_function {
    const char *name;
    unsigned types;
    bool has_gradients;
    identities *identities; /* or NULL, if the results are compared with ref's */
    const char *cases;
};

/* They end with an entry that has no name. */
extern const struct large_function large_functions[];

#endif
