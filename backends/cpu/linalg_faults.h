/* How a CPU backend reports a matrix that it cannot factor. */
#ifndef BACKENDS_LINALG_FAULTS_H
#define BACKENDS_LINALG_FAULTS_H

#include "backends/cpu/common.h"

#include <inttypes.h>
#include <stdio.h>

enum fault { NO_FAULT, SINGULAR, INDEFINITE, UNCONVERGED };

/* Records the fault of the matrix that is number `index` of x's batch, in row-major order. */
static inline ivyc_status fail_at_matrix(enum fault fault, const ivyc_view *x, int64_t index) {
    static const char *const texts[] = {[SINGULAR] = "is singular",
                                        [INDEFINITE] = "is not positive definite",
                                        [UNCONVERGED] = "did not converge"};
    if (x->rank <= 2) return host->fail(IVYC_ERROR_NUMERICAL, "the matrix %s", texts[fault]);
    char place[MAX_RANK * sizeof ", 9223372036854775807"];
    size_t used = 0;
    int64_t inner = x->count / (x->shape[x->rank - 2] * x->shape[x->rank - 1]);
    for (int axis = 0; axis < x->rank - 2; axis++) {
        inner /= x->shape[axis];
        used += (size_t)snprintf(place + used, sizeof place - used, "%s%" PRId64,
                                 axis > 0 ? ", " : "", index / inner % x->shape[axis]);
    }
    return host->fail(IVYC_ERROR_NUMERICAL, "the matrix at [%s] in the batch %s", place,
                      texts[fault]);
}

#endif
