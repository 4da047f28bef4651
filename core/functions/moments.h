/* Means and variances, for composing functions. Each takes floats, and axes as the bits of a mask.
 * The results have x's rank, with length 1 on those axes. */
#ifndef CORE_MOMENTS_H
#define CORE_MOMENTS_H

#include "core/graph/primitive.h"

const ivyc_tensor *mean_of(const ivyc_tensor *x, unsigned mask);

/* The number of terms in each mean. */
double count_terms(const ivyc_tensor *x, unsigned mask);

/* The mean and the variance, in float64, of an x that is float32 on a backend that has float64.
 * After a failure, `variance` is NULL. */
struct moments {
    const ivyc_tensor *mean, *variance;
};
struct moments wide_moments(const ivyc_tensor *x, unsigned mask);

/* For an x that has no wider type: x about its mean, measured in a unit in which its squares stay
 * in range. After a failure, `variance` is NULL. */
struct spread {
    const ivyc_tensor *mean;       /* of x itself; not to be differentiated */
    const ivyc_tensor *unit;       /* has no gradient; IVYC_NONE stands for 1 */
    const ivyc_tensor *deviations; /* (x - mean) / unit, with the mean not rounded */
    const ivyc_tensor *variance;   /* the mean square of the deviations */
};

/* `epsilon` is what the caller will add to the variance. It too stays in range in the unit. */
struct spread spread_of(const ivyc_tensor *x, unsigned mask, const ivyc_tensor *epsilon);

/* A figure in the spread's unit, turned into one in x's own. A variance needs this twice. */
static inline const ivyc_tensor *times_unit(const ivyc_tensor *figure,
                                            const struct spread *spread) {
    return is_none(spread->unit) ? figure : ivyc_mul(figure, spread->unit);
}

/* Sets *accurate if it is known that arithmetic in the type of this mean and variance, about the
 * rounded mean, loses nothing that matters. False on failure. */
bool check_plain_form(const ivyc_tensor *mean, const ivyc_tensor *variance, bool *accurate);

#endif
