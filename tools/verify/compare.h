/* How close a backend's tensor must be to ref's. */
#ifndef TOOLS_VERIFY_COMPARE_H
#define TOOLS_VERIFY_COMPARE_H

#include "tools/cases/cases.h"

/* A finite float may be off by `ulps` units in its last place, and by `epsilons` of its type times
 * its own size plus the size of the terms that it was summed from. Any NaN matches any other. All
 * else, and with `same_bits` everything, must have ref's bits. */
struct tolerance {
    bool same_bits;
    double ulps, epsilons;
    double least_term,
        largest_term; /* the terms' size is the largest result's, kept between these */
    double absolute;  /* in epsilons */
};

struct tolerance result_tolerance(const struct module *module, const struct function *function,
                                  bool on_cpu);
struct tolerance gradient_tolerance(const struct module *module);

/* For results of this type that have been cast to float64. With `tf32`, float32 products may have
 * rounded their inputs. */
struct tolerance large_tolerance(ivyc_dtype dtype, bool tf32);

/* NULL if they agree, else a description that lasts until the next call. */
const char *difference(const ivyc_tensor *got, const ivyc_tensor *expected,
                       const struct tolerance *tolerance);

#endif
