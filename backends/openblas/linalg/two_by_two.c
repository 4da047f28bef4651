/* Factorisations of 2 by 2 matrices, each by one or two plane rotations in double. */
#include "backends/openblas/linalg/linalg.h"

#include <float.h>
#include <math.h>

/* The rows are (a, b) and (c, d). */
struct square {
    double a, b, c, d;
};

static struct square load(const struct grid *x) {
    return (struct square){get(x, 0, 0), get(x, 0, 1), get(x, 1, 0), get(x, 1, 1)};
}

static void store(const struct grid *out, struct square x) {
    put(out, 0, 0, x.a);
    put(out, 0, 1, x.b);
    put(out, 1, 0, x.c);
    put(out, 1, 1, x.d);
}

static bool is_finite(struct square x) {
    return isfinite(x.a) && isfinite(x.b) && isfinite(x.c) && isfinite(x.d);
}

static struct square transposed(struct square x) { return (struct square){x.a, x.c, x.b, x.d}; }
static struct square columns_swapped(struct square x) {
    return (struct square){x.b, x.a, x.d, x.c};
}

static struct square times(struct square x, struct square y) {
    return (struct square){x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
                           x.c * y.b + x.d * y.d};
}

static double larger_magnitude(double x, double y) { return fabs(x) > fabs(y) ? fabs(x) : fabs(y); }

/* Scales x if squares of its entries could overflow, or matter and vanish. Gives the exponent of
 * the power of two that it was divided by. */
static int bring_into_range(struct square *x) {
    double largest = larger_magnitude(larger_magnitude(x->a, x->b), larger_magnitude(x->c, x->d));
    if (largest == 0 || (largest > 0x1p-200 && largest < 0x1p200)) return 0;
    int exponent = ilogb(largest);
    *x = (struct square){ldexp(x->a, -exponent), ldexp(x->b, -exponent), ldexp(x->c, -exponent),
                         ldexp(x->d, -exponent)};
    return exponent;
}

/* The rotation whose first column points along (x, y), or the identity for (0, 0). */
static struct square rotation_toward(double x, double y) {
    double largest = larger_magnitude(x, y);
    if (largest == 0) return (struct square){1, 0, 0, 1};
    x /= largest;
    y /= largest;
    double length = sqrt(x * x + y * y), cosine = x / length, sine = y / length;
    return (struct square){cosine, -sine, sine, cosine};
}

struct spectrum {
    double first, second;
    struct square vectors;
};

/* Of the symmetric matrix with x's lower triangle, which is in range. In no particular order. */
static struct spectrum diagonalise(struct square x) {
    if (x.c * x.c < DBL_MIN) return (struct spectrum){x.a, x.d, {1, 0, 0, 1}};
    double half_gap = (x.d - x.a) / 2;
    double tangent = x.c / (half_gap + copysign(sqrt(half_gap * half_gap + x.c * x.c), half_gap));
    double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    return (struct spectrum){
        x.a - tangent * x.c, x.d + tangent * x.c, {cosine, sine, -sine, cosine}};
}

static struct spectrum reversed(struct spectrum x) {
    return (struct spectrum){x.second, x.first, columns_swapped(x.vectors)};
}

static void store_values(const struct grid *out, double first, double second, int exponent) {
    put(out, 0, 0, exponent ? ldexp(first, exponent) : first);
    put(out, 1, 0, exponent ? ldexp(second, exponent) : second);
}

enum fault eigh_2x2(struct batch *batch) {
    struct square x = load(&batch->in[0]);
    x.b = x.c;
    if (!is_finite(x)) return give_nan(batch);
    int exponent = bring_into_range(&x);
    struct spectrum found = diagonalise(x);
    if (found.first > found.second) found = reversed(found);
    store_values(&batch->out[0], found.first, found.second, exponent);
    store(&batch->out[1], found.vectors);
    return NO_FAULT;
}

/* x is a rotation times a symmetric matrix, whose eigenvalues are the singular values but for
 * their signs. */
enum fault svd_2x2(struct batch *batch) {
    struct square x = load(&batch->in[0]);
    if (!is_finite(x)) return give_nan(batch);
    int exponent = bring_into_range(&x);
    struct square rotation = rotation_toward(x.a + x.d, x.c - x.b);
    struct spectrum found = diagonalise(times(transposed(rotation), x));
    if (fabs(found.first) < fabs(found.second)) found = reversed(found);
    struct square signs = {found.first < 0 ? -1 : 1, 0, 0, found.second < 0 ? -1 : 1};
    store(&batch->out[0], times(times(rotation, found.vectors), signs));
    store_values(&batch->out[1], fabs(found.first), fabs(found.second), exponent);
    store(&batch->out[2], transposed(found.vectors));
    return NO_FAULT;
}

enum fault qr_2x2(struct batch *batch) {
    struct square x = load(&batch->in[0]);
    if (!is_finite(x)) return give_nan(batch);
    struct square q = rotation_toward(x.a, x.c), r = times(transposed(q), x);
    r.c = 0;
    store(&batch->out[0], q);
    store(&batch->out[1], r);
    return NO_FAULT;
}
