/* Factorisations of 2 by 2 matrices, each by a plane rotation in double. */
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

/* a d - b c to about one rounding, however much cancels, by Kahan's use of FMA. */
static double determinant(struct square x) {
    double bc = x.b * x.c;
    return fma(x.a, x.d, -bc) - fma(x.b, x.c, -bc);
}

/* Divides x y by a power of two, so that both are about 1. Gives its exponent. */
static int take_exponent(double *x, double *y) {
    enum { BELOW_ANY = -4 * DBL_MAX_EXP };
    int of_x, of_y;
    *x = frexp(*x, &of_x);
    *y = frexp(*y, &of_y);
    return *x == 0 || *y == 0 ? BELOW_ANY : of_x + of_y;
}

/* The lesser eigenvalue or singular value of x, from the greater, which is `greater` times
 * 2^exponent. Their product is the determinant. A rotation would give the lesser as a difference,
 * with the rounding error of the greater. */
static double lesser_value(struct square x, double greater, int exponent) {
    if (x.b == 0 && x.c == 0) { /* A diagonal matrix keeps its entries exactly. */
        bool a_leads = fabs(x.a) >= fabs(x.d);
        return (a_leads ? x.d : x.a) * copysign(1, a_leads ? x.a : x.d) * copysign(1, greater);
    }
    double plain = determinant(x);
    if (exponent == 0 && fabs(plain) > 0x1p-900) return plain / greater;
    int of_ad = take_exponent(&x.a, &x.d), of_bc = take_exponent(&x.b, &x.c),
        of_both = of_ad > of_bc ? of_ad : of_bc;
    x.a = ldexp(x.a, of_ad - of_both);
    x.b = ldexp(x.b, of_bc - of_both);
    return ldexp(determinant(x) / greater, of_both - exponent);
}

struct eigenpair {
    double value, x, y;
};

/* The eigenvalue of greater magnitude of [[a, c], [c, d]], and its unit vector, by Jacobi's
 * rotation. The square of the largest entry must be in range. */
static struct eigenpair greater_eigenpair(double a, double c, double d) {
    double half_gap = (d - a) / 2, squares = half_gap * half_gap + c * c;
    double tangent = squares < DBL_MIN ? 0 : c / (half_gap + copysign(sqrt(squares), half_gap));
    double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
    double first = a - tangent * c, second = d + tangent * c;
    return fabs(first) >= fabs(second) ? (struct eigenpair){first, cosine, -sine}
                                       : (struct eigenpair){second, sine, cosine};
}

static double scaled_back(double value, int exponent) {
    return exponent ? ldexp(value, exponent) : value;
}

enum fault eigh_2x2(struct batch *batch) {
    struct square x = load(&batch->in[0]);
    x.b = x.c;
    if (!is_finite(x)) return give_nan(batch);
    struct square scaled = x;
    int exponent = bring_into_range(&scaled);
    struct eigenpair found = greater_eigenpair(scaled.a, scaled.c, scaled.d);
    double greater = scaled_back(found.value, exponent),
           lesser = lesser_value(x, found.value, exponent);
    struct square vectors = {found.x, -found.y, found.y, found.x};
    bool ascends = greater <= lesser;
    put(&batch->out[0], !ascends, 0, greater);
    put(&batch->out[0], ascends, 0, lesser);
    store(&batch->out[1], ascends ? vectors : columns_swapped(vectors));
    return NO_FAULT;
}

/* The first column of V is the greater eigenvector of x^T x, which squaring does not harm. x takes
 * it to the first column of U. The second columns are at right angles to those. */
enum fault svd_2x2(struct batch *batch) {
    struct square x = load(&batch->in[0]), scaled = x;
    if (!is_finite(x)) return give_nan(batch);
    int exponent = bring_into_range(&scaled);
    struct square gram = times(transposed(scaled), scaled);
    struct eigenpair v = greater_eigenpair(gram.a, gram.c, gram.d);
    double top = scaled.a * v.x + scaled.b * v.y, bottom = scaled.c * v.x + scaled.d * v.y,
           length = sqrt(top * top + bottom * bottom);
    double cosine = length > 0 ? top / length : 1, sine = length > 0 ? bottom / length : 0;
    double greater = scaled_back(length, exponent), lesser = lesser_value(x, length, exponent),
           sign = lesser < 0 ? -1 : 1;
    store(&batch->out[0], (struct square){cosine, -sine * sign, sine, cosine * sign});
    put(&batch->out[1], 0, 0, greater);
    put(&batch->out[1], 1, 0, fabs(lesser) < greater ? fabs(lesser) : greater);
    store(&batch->out[2], (struct square){v.x, v.y, -v.y, v.x});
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
