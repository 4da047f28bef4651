/* QR by Householder reflections, which keep Q orthonormal at any rank. */
#include "backends/ref/linalg/linalg.h"

#include <math.h>

/* Sets `normal` to the unit normal of a mirror that takes x onto its first axis, or to zero if x is
 * there already. */
static void find_mirror(struct matrix x, struct matrix normal) {
    for (int64_t i = 0; i < x.rows; i++) AT(normal, i, 0) = i > 0 ? AT(x, i, 0) : 0;
    if (largest_magnitude(normal) == 0) return;
    AT(normal, 0, 0) = AT(x, 0, 0);
    normalise(normal, 0);
    AT(normal, 0, 0) += copysign(sqrt(dot(normal, normal)), AT(normal, 0, 0));
    double length = sqrt(dot(normal, normal));
    for (int64_t i = 0; i < x.rows; i++) AT(normal, i, 0) /= length;
}

/* Reflects the part of a from (corner, corner) on. */
static void reflect(struct matrix a, int64_t corner, struct matrix normal) {
    for (int64_t j = corner; j < a.columns; j++) {
        struct matrix x = column_from(a, corner, j);
        double height = dot(normal, x);
        for (int64_t i = 0; i < x.rows; i++) {
            /* Onto the mirror and then past it: twice the step could overflow. */
            double step = height * AT(normal, i, 0);
            AT(x, i, 0) = AT(x, i, 0) - step - step;
        }
    }
}

void householder_qr(struct matrix a, struct matrix q, struct matrix spare) {
    for (int64_t k = 0; k < q.columns; k++) {
        find_mirror(column_from(a, k, k), column_from(spare, k, k));
        reflect(a, k, column_from(spare, k, k));
        for (int64_t i = k + 1; i < a.rows; i++) AT(a, i, k) = 0;
    }
    set_identity(q);
    for (int64_t k = q.columns - 1; k >= 0; k--) reflect(q, k, column_from(spare, k, k));
}

enum fault compute_qr(const struct problem *problem) {
    struct matrix a = problem->in[0], r = problem->out[1];
    if (!isfinite(largest_magnitude(a))) return NO_FAULT;
    householder_qr(a, problem->out[0], problem->spare);
    for (int64_t i = 0; i < r.rows; i++)
        for (int64_t j = 0; j < r.columns; j++) AT(r, i, j) = AT(a, i, j);
    return NO_FAULT;
}
