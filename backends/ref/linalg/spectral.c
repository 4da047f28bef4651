/* Eigenvalues and singular values by Jacobi's method: rotate pairs of columns until no pair is
 * coupled. It is slow, but short and accurate. */
#include "backends/ref/linalg/linalg.h"

#include <float.h>
#include <math.h>

/* Convergence is quadratic, and takes about ten sweeps. Where the rank is deficient, it can take
 * twenty more for the noise to become negligible. Rows of very different sizes settle one after
 * another, so a sweep is allowed for each too. */
enum { SPARE_SWEEPS = 100 };

/* A matrix is scaled until its largest entry is about 2^HEADROOM, and worked on down to
 * `negligible`. That is as wide a range as leaves squares and their rounding errors in that of a
 * double. */
enum { HEADROOM = 480 };
static const double negligible = 0x1p-480;

/* The tangent of the smallest rotation that makes [[first, coupling], [coupling, second]]
 * diagonal. */
static double decoupling_tangent(double first, double second, double coupling) {
    double half_gap = (second - first) / 2;
    return coupling / (half_gap + copysign(hypot(half_gap, coupling), half_gap));
}

static void rotate_columns(struct matrix a, int64_t p, int64_t q, double tangent) {
    double cosine = 1 / hypot(1, tangent), sine = tangent * cosine;
    for (int64_t i = 0; i < a.rows; i++) {
        double first = AT(a, i, p), second = AT(a, i, q);
        AT(a, i, p) = cosine * first - sine * second;
        AT(a, i, q) = sine * first + cosine * second;
    }
}

/* Decouples columns p and q of a, and rotates `basis` alike. Gives false if there was no need. */
typedef bool decoupler(struct matrix a, struct matrix basis, int64_t p, int64_t q);

/* Zeroes entry (p, q) of a symmetric matrix. */
static bool annihilate(struct matrix a, struct matrix basis, int64_t p, int64_t q) {
    double first = AT(a, p, p), second = AT(a, q, q), coupling = AT(a, p, q);
    if (fabs(coupling) <= fmax(DBL_EPSILON * sqrt(fabs(first)) * sqrt(fabs(second)), negligible))
        return false;
    double tangent = decoupling_tangent(first, second, coupling);
    rotate_columns(basis, p, q, tangent);
    rotate_columns(a, p, q, tangent);
    rotate_columns(transposed(a), p, q, tangent);
    AT(a, p, p) = first - tangent * coupling;
    AT(a, q, q) = second + tangent * coupling;
    AT(a, p, q) = AT(a, q, p) = 0;
    return true;
}

/* Makes two columns orthogonal, which zeroes entry (p, q) of a^T a. */
static bool orthogonalise(struct matrix a, struct matrix basis, int64_t p, int64_t q) {
    double first = dot(column(a, p), column(a, p)), second = dot(column(a, q), column(a, q)),
           coupling = dot(column(a, p), column(a, q));
    double noise = 2 * DBL_EPSILON * sqrt((double)a.rows) * sqrt(first) * sqrt(second);
    if (fabs(coupling) <= noise || sqrt(fmin(first, second)) <= negligible) return false;
    double tangent = decoupling_tangent(first, second, coupling);
    rotate_columns(basis, p, q, tangent);
    rotate_columns(a, p, q, tangent);
    return true;
}

/* Sets `basis` to the product of the rotations. */
static bool sweep_until_decoupled(decoupler *decouple, struct matrix a, struct matrix basis) {
    set_identity(basis);
    for (int64_t sweep = 0; sweep < SPARE_SWEEPS + a.columns; sweep++) {
        bool rotated = false;
        for (int64_t p = 0; p < a.columns; p++)
            for (int64_t q = p + 1; q < a.columns; q++) rotated |= decouple(a, basis, p, q);
        if (!rotated) return true;
    }
    return false;
}

enum direction { ASCENDING = 1, DESCENDING = -1 };

/* Sorts the values, and the columns of `count` matrices with them. */
static void sort_spectrum(struct matrix values, enum direction direction,
                          const struct matrix *followers, int count) {
    for (int64_t place = 0; place < values.rows; place++) {
        int64_t next = place;
        for (int64_t i = place + 1; i < values.rows; i++)
            if (direction * AT(values, i, 0) < direction * AT(values, next, 0)) next = i;
        swap_columns(transposed(values), place, next);
        for (int i = 0; i < count; i++) swap_columns(followers[i], place, next);
    }
}

enum fault compute_eigh(const struct problem *problem) {
    struct matrix a = problem->in[0], values = problem->out[0], vectors = problem->out[1];
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < i; j++) AT(a, j, i) = AT(a, i, j);
    if (!isfinite(largest_magnitude(a))) return NO_FAULT;
    int exponent = normalise(a, HEADROOM);
    if (!sweep_until_decoupled(annihilate, a, vectors)) return UNCONVERGED;
    for (int64_t i = 0; i < a.rows; i++) AT(values, i, 0) = ldexp(AT(a, i, i), exponent);
    sort_spectrum(values, ASCENDING, &vectors, 1);
    return NO_FAULT;
}

/* a = u diag(s) v^T, for an a that is at least as tall as it is wide. */
static enum fault tall_svd(struct matrix a, struct matrix u, struct matrix s, struct matrix v,
                           struct matrix spare) {
    int exponent = normalise(a, HEADROOM);
    if (!sweep_until_decoupled(orthogonalise, a, v)) return UNCONVERGED;
    for (int64_t j = 0; j < a.columns; j++) {
        struct matrix x = column(a, j);
        int own_exponent = normalise(x, 0);
        AT(s, j, 0) = ldexp(sqrt(dot(x, x)), exponent + own_exponent);
    }
    sort_spectrum(s, DESCENDING, (struct matrix[]){a, v}, 2);

    /* The columns now point along u's, but for those that are zero or noise. QR fills those in. */
    householder_qr(a, u, spare);
    for (int64_t j = 0; j < u.columns; j++)
        if (AT(a, j, j) < 0)
            for (int64_t i = 0; i < u.rows; i++) AT(u, i, j) = -AT(u, i, j);
    return NO_FAULT;
}

enum fault compute_svd(const struct problem *problem) {
    struct matrix a = problem->in[0], u = problem->out[0], s = problem->out[1],
                  v = transposed(problem->out[2]);
    if (!isfinite(largest_magnitude(a))) return NO_FAULT;
    if (a.rows >= a.columns) return tall_svd(a, u, s, v, problem->spare);
    return tall_svd(transposed(a), v, s, u, transposed(problem->spare));
}
