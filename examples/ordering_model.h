/* Sums a geometric series with two updates, x += y and y /= 2, whose order decides the result. */
#ifndef EXAMPLES_ORDERING_MODEL_H
#define EXAMPLES_ORDERING_MODEL_H

#include <ivyc/ivyc.h>

enum series_order { ADD_THEN_HALVE, HALVE_THEN_ADD };

struct series {
    ivyc_tensor *x, *y;
    ivyc_compiled *step;
};

/* The series must stay where it is until series_free, which is due even after a failure. */
ivyc_status series_init(struct series *series, ivyc_ints shape, enum series_order order,
                        bool compiled);

/* Starts from x = 0 and y = 1, and leaves the sum in x. */
ivyc_status series_sum(struct series *series, int64_t steps);

void series_free(struct series *series);

#endif
