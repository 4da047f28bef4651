/* Solvers and factorisations. Each item of a batch is worked on as doubles, in `work`. Those that
 * can fail give 0 or BAD_MATRIX. */

#define BAD_MATRIX 5

/* Each copies a matrix [rows, columns], or makes its transpose. */
static void widen_T(const T *from, double *to, i64 rows, i64 columns, bool transposes) {
    for (i64 i = 0; i < rows; i++)
        for (i64 j = 0; j < columns; j++)
            to[transposes ? j * rows + i : i * columns + j] = from[i * columns + j];
}

static void narrow_T(const double *from, T *to, i64 rows, i64 columns, bool transposes) {
    for (i64 i = 0; i < rows; i++)
        for (i64 j = 0; j < columns; j++)
            to[transposes ? j * rows + i : i * columns + j] = (T)from[i * columns + j];
}

static void fill_with_nan(double *x, i64 count) {
    for (i64 i = 0; i < count; i++) x[i] = NAN;
}

/* NaN if x holds one. */
static double largest_size(const double *x, i64 count) {
    double largest = 0;
    for (i64 i = 0; i < count; i++) {
        if (x[i] != x[i]) return NAN;
        if (fabs(x[i]) > largest) largest = fabs(x[i]);
    }
    return largest;
}

static double dot_product(const double *x, const double *y, i64 count) {
    double sum = 0;
    for (i64 i = 0; i < count; i++) sum += x[i] * y[i];
    return sum;
}

static void swap_rows(double *a, i64 columns, i64 first, i64 second) {
    for (i64 j = 0; j < columns && first != second; j++) {
        const double held = a[first * columns + j];
        a[first * columns + j] = a[second * columns + j];
        a[second * columns + j] = held;
    }
}

/* Makes a [n, n] upper triangular with partial pivoting, and does the same to the rows of b [n, p].
 * Gives the sign of the permutation, or 0 at a zero pivot. */
static int eliminate(double *a, double *b, i64 n, i64 p) {
    int sign = 1;
    for (i64 k = 0; k < n; k++) {
        i64 pivot = k;
        for (i64 i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[pivot * n + k])) pivot = i;
        if (a[pivot * n + k] == 0) return 0;
        if (pivot != k) sign = -sign;
        swap_rows(a, n, k, pivot);
        swap_rows(b, p, k, pivot);
        for (i64 i = k + 1; i < n; i++) {
            const double factor = a[i * n + k] / a[k * n + k];
            for (i64 j = k + 1; j < n; j++) a[i * n + j] -= factor * a[k * n + j];
            for (i64 j = 0; j < p; j++) b[i * p + j] -= factor * b[k * p + j];
        }
    }
    return sign;
}

APART int solve_T(const T *matrices, const T *sides, T *x, i64 batch, i64 n, i64 p, double *work) {
    double *a = work, *b = a + n * n;
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * n * n, a, n, n, false);
        widen_T(sides + item * n * p, b, n, p, false);
        if (isnan_of_double(largest_size(a, n * n)))
            fill_with_nan(b, n * p);
        else if (eliminate(a, b, n, p) == 0)
            return BAD_MATRIX;
        for (i64 i = n - 1; i >= 0; i--) {
            for (i64 k = i + 1; k < n; k++)
                for (i64 j = 0; j < p; j++) b[i * p + j] -= a[i * n + k] * b[k * p + j];
            for (i64 j = 0; j < p; j++) b[i * p + j] /= a[i * n + i];
        }
        narrow_T(b, x + item * n * p, n, p, false);
    }
    return 0;
}

/* The exponent is kept apart, so that only the final product can overflow or vanish. */
APART void det_T(const T *matrices, T *y, i64 batch, i64 n, double *a) {
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * n * n, a, n, n, false);
        double fraction = largest_size(a, n * n);
        long exponent = 0;
        if (fraction == fraction) fraction = eliminate(a, a, n, 0);
        for (i64 k = 0; k < n && fraction != 0; k++) {
            int of_pivot = 0, of_product = 0;
            fraction = frexp(fraction * frexp(a[k * n + k], &of_pivot), &of_product);
            if (fabs(fraction) < INFINITY) exponent += of_pivot + of_product;
        }
        y[item] = (T)scalbln(fraction, exponent);
    }
}

APART int cholesky_T(const T *matrices, T *factors, i64 batch, i64 n, double *a) {
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * n * n, a, n, n, false);
        for (i64 i = 0; i < n; i++) {
            for (i64 j = 0; j <= i; j++) {
                double rest = a[i * n + j];
                for (i64 k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
                if (i == j && !(rest > 0 && rest < INFINITY)) return BAD_MATRIX;
                a[i * n + j] = i == j ? sqrt(rest) : rest / a[j * n + j];
            }
            for (i64 j = i + 1; j < n; j++) a[i * n + j] = 0;
        }
        narrow_T(a, factors + item * n * n, n, n, false);
    }
    return 0;
}

/* The Thomas algorithm. */
APART void solve_tridiagonal_T(const T *lower, const T *middle, const T *upper, const T *sides,
                               T *y, i64 batch, i64 n, double *work) {
    double *ratios = work, *x = work + n;
    for (i64 start = 0; start < batch * n; start += n) {
        for (i64 i = 0, at = start; i < n; i++, at++) {
            const double pivot = i > 0 ? middle[at] - lower[at] * ratios[i - 1] : middle[at];
            ratios[i] = upper[at] / pivot;
            x[i] = (i > 0 ? sides[at] - lower[at] * x[i - 1] : sides[at]) / pivot;
        }
        for (i64 i = n - 2; i >= 0; i--) x[i] -= ratios[i] * x[i + 1];
        narrow_T(x, y + start, 1, n, false);
    }
}

/* Scales finite numbers so that the largest is just under 2^headroom, and gives the exponent that
 * undoes it. Sums of their squares then neither overflow nor vanish. */
static int rescale(double *x, i64 count, int headroom) {
    int exponent = 0;
    (void)frexp(largest_size(x, count), &exponent);
    for (i64 i = 0; i < count; i++) x[i] = ldexp(x[i], headroom - exponent);
    return exponent - headroom;
}

static void make_identity(double *a, i64 rows, i64 columns) {
    for (i64 i = 0; i < rows; i++)
        for (i64 j = 0; j < columns; j++) a[i * columns + j] = i == j;
}

/* Reflects the part of a [rows, m] from (corner, corner) on, row by row, in a mirror. */
static void reflect_rows(double *a, i64 rows, i64 m, i64 corner, const double *normal) {
    for (double *row = a + corner * m; row < a + rows * m; row += m) {
        const double height = dot_product(normal + corner, row + corner, m - corner);
        /* Twice the step could overflow. */
        for (i64 i = corner; i < m; i++) row[i] = row[i] - height * normal[i] - height * normal[i];
    }
}

/* Householder's QR, on transposes. It turns a [n, m] into that of R, and sets q [k, m] for
 * k = min(m, n). `normals` is as large as q. */
static void triangulate(double *a, double *q, double *normals, i64 m, i64 n) {
    const i64 k = m < n ? m : n;
    for (i64 j = 0; j < k; j++) {
        double *x = a + j * m + j, *normal = normals + j * m + j;
        const bool is_in_place = largest_size(x + 1, m - j - 1) == 0;
        for (i64 i = 0; i < m - j; i++) normal[i] = is_in_place ? 0 : x[i];
        if (is_in_place) continue;
        rescale(normal, m - j, 0);
        normal[0] += copysign(sqrt(dot_product(normal, normal, m - j)), normal[0]);
        const double length = sqrt(dot_product(normal, normal, m - j));
        for (i64 i = 0; i < m - j; i++) normal[i] /= length;
        reflect_rows(a, n, m, j, normals + j * m);
        for (i64 i = 1; i < m - j; i++) x[i] = 0;
    }
    make_identity(q, k, m);
    for (i64 j = k - 1; j >= 0; j--) reflect_rows(q, k, m, j, normals + j * m);
}

APART void qr_T(const T *matrices, T *qs, T *rs, i64 batch, i64 m, i64 n, double *work) {
    const i64 k = m < n ? m : n;
    double *a = work, *q = a + n * m, *normals = q + k * m;
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * m * n, a, m, n, true);
        if (largest_size(a, m * n) < INFINITY)
            triangulate(a, q, normals, m, n);
        else
            fill_with_nan(a, (n + k) * m);
        narrow_T(q, qs + item * m * k, k, m, true);
        for (i64 i = 0; i < k; i++)
            for (i64 j = 0; j < n; j++) rs[(item * k + i) * n + j] = (T)a[j * m + i];
    }
}

/* Jacobi's method scales a matrix up to 2^HEADROOM, and neglects what is below 2^-HEADROOM. */
#define HEADROOM 480

/* The tangent of the smallest rotation that makes a symmetric 2 by 2 matrix diagonal. */
static double jacobi_tangent(double first, double second, double coupling) {
    const double half_gap = (second - first) / 2;
    return coupling / (half_gap + copysign(hypot(half_gap, coupling), half_gap));
}

static void rotate_pair(double *x, double *y, i64 count, i64 step, double tangent) {
    const double cosine = 1 / hypot(1, tangent), sine = tangent * cosine;
    for (i64 i = 0; i < count * step; i += step) {
        const double first = x[i], second = y[i];
        x[i] = cosine * first - sine * second;
        y[i] = sine * first + cosine * second;
    }
}

/* Zeroes entry (p, q) of a symmetric a [n, n]. Gives the rotation's tangent, or 0 for none. */
static double zero_entry(double *a, i64 n, i64 p, i64 q) {
    const double first = a[p * n + p], second = a[q * n + q], coupling = a[p * n + q];
    const double noise = ldexp(sqrt(fabs(first)) * sqrt(fabs(second)), -52);
    if (fabs(coupling) <= noise || fabs(coupling) <= ldexp(1, -HEADROOM)) return 0;
    const double tangent = jacobi_tangent(first, second, coupling);
    rotate_pair(a + p, a + q, n, n, tangent);
    rotate_pair(a + p * n, a + q * n, n, 1, tangent);
    a[p * n + p] = first - tangent * coupling;
    a[q * n + q] = second + tangent * coupling;
    a[p * n + q] = a[q * n + p] = 0;
    return tangent;
}

/* Likewise, makes rows p and q of a [..., m] orthogonal. */
static double part_rows(double *a, i64 m, i64 p, i64 q) {
    double *x = a + p * m, *y = a + q * m;
    const double first = dot_product(x, x, m), second = dot_product(y, y, m);
    const double coupling = dot_product(x, y, m);
    const double noise = ldexp(sqrt((double)m), -51) * sqrt(first) * sqrt(second);
    if (fabs(coupling) <= noise || sqrt(fmin(first, second)) <= ldexp(1, -HEADROOM)) return 0;
    const double tangent = jacobi_tangent(first, second, coupling);
    rotate_pair(x, y, m, 1, tangent);
    return tangent;
}

/* Rotates pairs of rows of a [n, m] until none needs it, and sets basis [n, n] to the product of
 * the rotations. That takes about ten sweeps. False if it does not end. */
static bool jacobi_sweeps(double *a, double *basis, i64 n, i64 m, bool is_symmetric) {
    make_identity(basis, n, n);
    for (i64 sweep = 0; sweep < 100 + n; sweep++) {
        bool rotated = false;
        for (i64 p = 0; p < n; p++) {
            for (i64 q = p + 1; q < n; q++) {
                const double tangent =
                    is_symmetric ? zero_entry(a, n, p, q) : part_rows(a, m, p, q);
                if (tangent == 0) continue;
                rotate_pair(basis + p * n, basis + q * n, n, 1, tangent);
                rotated = true;
            }
        }
        if (!rotated) return true;
    }
    return false;
}

/* Sorts n values, and with them the rows of basis [n, n] and of a [n, m]. */
static void sort_spectrum(double *values, double *basis, double *a, i64 n, i64 m, bool descends) {
    for (i64 place = 0; place < n; place++) {
        i64 next = place;
        for (i64 i = place + 1; i < n; i++)
            if (descends ? values[i] > values[next] : values[i] < values[next]) next = i;
        swap_rows(values, 1, place, next);
        swap_rows(basis, n, place, next);
        swap_rows(a, m, place, next);
    }
}

APART int eigh_T(const T *matrices, T *spectra, T *vectors, i64 batch, i64 n, double *work) {
    double *a = work, *basis = a + n * n, *values = basis + n * n;
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * n * n, a, n, n, false);
        for (i64 i = 0; i < n; i++)
            for (i64 j = 0; j < i; j++) a[j * n + i] = a[i * n + j];
        if (largest_size(a, n * n) < INFINITY) {
            const int exponent = rescale(a, n * n, HEADROOM);
            if (!jacobi_sweeps(a, basis, n, n, true)) return BAD_MATRIX;
            for (i64 i = 0; i < n; i++) values[i] = ldexp(a[i * n + i], exponent);
            sort_spectrum(values, basis, a, n, 0, false);
        } else {
            fill_with_nan(basis, n * n + n);
        }
        narrow_T(values, spectra + item * n, 1, n, false);
        narrow_T(basis, vectors + item * n * n, n, n, true);
    }
    return 0;
}

/* Factors a finite a [k, m], with k <= m, as basis^T diag(values) q. */
static bool factor_wide(double *a, double *basis, double *values, double *q, double *normals, i64 k,
                        i64 m) {
    const int exponent = rescale(a, k * m, HEADROOM);
    if (!jacobi_sweeps(a, basis, k, m, false)) return false;
    for (i64 i = 0; i < k; i++) {
        const int own_exponent = rescale(a + i * m, m, 0);
        values[i] = ldexp(sqrt(dot_product(a + i * m, a + i * m, m)), exponent + own_exponent);
    }
    sort_spectrum(values, basis, a, k, m, true);
    /* The rows now point along q's, but for those that are zero or noise. QR fills those in. */
    triangulate(a, q, normals, m, k);
    for (i64 i = 0; i < k; i++)
        for (i64 j = 0; j < m && a[i * m + i] < 0; j++) q[i * m + j] = -q[i * m + j];
    return true;
}

APART int svd_T(const T *matrices, T *us, T *spectra, T *vs, i64 batch, i64 m, i64 n,
                double *work) {
    const bool is_tall = m >= n;
    const i64 k = is_tall ? n : m, longer = is_tall ? m : n;
    double *a = work, *normals = a + m * n, *q = normals + m * n, *basis = q + m * n;
    double *values = basis + k * k;
    for (i64 item = 0; item < batch; item++) {
        widen_T(matrices + item * m * n, a, m, n, is_tall);
        if (!(largest_size(a, m * n) < INFINITY))
            fill_with_nan(q, m * n + k * k + k);
        else if (!factor_wide(a, basis, values, q, normals, k, longer))
            return BAD_MATRIX;
        narrow_T(is_tall ? q : basis, us + item * m * k, k, m, true);
        narrow_T(values, spectra + item * k, 1, k, false);
        narrow_T(is_tall ? basis : q, vs + item * k * n, k, n, false);
    }
    return 0;
}
