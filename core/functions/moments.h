/* Means and variances, for composing functions. Each takes floats, and axes as the bits of a mask.
 */
#ifndef CORE_MOMENTS_H
#define CORE_MOMENTS_H

#include "core/graph/primitive.h"

/* x about its mean, measured in a unit in which its squares stay in range. All but `deviations`
 * have x's rank, with length 1 on the axes. After a failure, `variance` is NULL. */
struct spread {
    const ivyc_tensor *mean;       /* of x itself; not to be differentiated */
    const ivyc_tensor *unit;       /* has no gradient; IVYC_NONE stands for 1 */
    const ivyc_tensor *deviations; /* (x - mean) / unit, with the mean not rounded */
    const ivyc_tensor *variance;   /* the mean square of the deviations */
};

/* `epsilon` is what the caller will add to the variance. It too stays in range in the unit. */
struct spread spread_of(const ivyc_tensor *x, unsigned mask, double epsilon);

/* A figure in the spread's unit, turned into one in x's own. A variance needs this twice. */
static inline const ivyc_tensor *times_unit(const ivyc_tensor *figure,
                                            const struct spread *spread) {
    return is_none(spread->unit) ? figure : ivyc_mul(figure, spread->unit);
}

/* Sets *accurate if it is known that arithmetic in x's type, about this mean rounded to that type,
 * loses nothing that matters. False on failure. */
bool check_plain_form(const ivyc_tensor *mean, const ivyc_tensor *variance, bool *accurate);

/* Tries the moments slot. If it is taken, *both is the float64 mean and variance, stacked and with
 * the axes gone, or NULL after a failure. */
bool find_moments(const ivyc_tensor *x, unsigned mask, const ivyc_tensor **both);

#endif
