/* Fourier transforms of several lines at once, with a vector's lane for each. A file that includes
 * this defines T, and TABLE for the name of the result. */
#include "backends/openblas/loops.h"

#include <math.h>
#include <string.h>

typedef int64_t i64;
typedef double W;
typedef T U __attribute__((vector_size(VECTOR_BYTES)));
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL
#include "include/private/fourier.h"

enum { LANES = VECTOR_BYTES / sizeof(T), POINTS_AHEAD = 12 };

/* The lines in the lanes, on one side. If they run out, the last is repeated. A point's two parts
 * are `gap` apart. */
struct lanes {
    T *lines[LANES];
    i64 step, gap;
};

/* A real line is taken as half as many complex points. */
INLINE struct lanes find_lanes(const struct fourier_job *job, const struct line_layout *layout,
                               i64 first, i64 end, bool is_real) {
    struct lanes lanes = {.step = layout->point_step * (is_real ? 2 : 1),
                          .gap = is_real ? layout->point_step : 1};
    for (int l = 0; l < LANES; l++)
        lanes.lines[l] =
            (T *)layout->data + line_start(job, layout, first + l < end ? first + l : end - 1);
    return lanes;
}

INLINE U gather(const struct lanes *from, i64 at) {
    U value = {0};
#pragma GCC unroll 16
    for (int l = 0; l < LANES; l++) value[l] = from->lines[l][at];
    return value;
}

/* `real` is 1 to exchange the parts. A processor does not foresee steps of a page or more. */
static void load(U *to, struct lanes from, i64 points, int real) {
    for (i64 i = 0, at = 0; i < points; i++, at += from.step) {
        if (i + POINTS_AHEAD < points)
            __builtin_prefetch(from.lines[LANES - 1] + at + POINTS_AHEAD * from.step + from.gap);
        to[2 * i + real] = gather(&from, at);
        to[2 * i + 1 - real] = gather(&from, at + from.gap);
    }
}

static void store(struct lanes to, const U *from, i64 points, int real, T factor) {
    for (i64 i = 0, at = 0; i < points; i++, at += to.step) {
        if (i + POINTS_AHEAD < points)
            __builtin_prefetch(to.lines[LANES - 1] + at + POINTS_AHEAD * to.step + to.gap, 1);
        U first = from[2 * i + real] * factor, second = from[2 * i + 1 - real] * factor;
#pragma GCC unroll 16
        for (int l = 0; l < LANES; l++) {
            to.lines[l][at] = first[l];
            to.lines[l][at + to.gap] = second[l];
        }
    }
}

/* Between the transform Z of a real line's pairs, and twice its own transform X. With h = n / 2,
 * E = Z[k] + conj Z[h - k] and O = Z[k] - conj Z[h - k], 2 X[k] = E - i root[k] O. The way back is
 * the same with the conjugate of that factor. It leaves the points at 0 and h to its caller. */
static void untangle(U *z, const T *roots, i64 half, T direction) {
    for (i64 k = 1, m = half - 1; k <= m; k++, m--) {
        U even_re = z[2 * k] + z[2 * m], even_im = z[2 * k + 1] - z[2 * m + 1];
        U odd_re = z[2 * k] - z[2 * m], odd_im = z[2 * k + 1] + z[2 * m + 1];
        T along = roots[2 * k + 1], across = -direction * roots[2 * k];
        U re = odd_re * along - odd_im * across, im = odd_re * across + odd_im * along;
        z[2 * k] = even_re + re;
        z[2 * k + 1] = even_im + im;
        z[2 * m] = even_re - re;
        z[2 * m + 1] = im - even_im;
    }
}

static U *transform_lanes(U *x, U *spare, const T *roots, i64 n, i64 turn) {
    return transform_line_T(x, spare, roots, n, turn);
}

static void exchange_parts(U *z, i64 points) {
    for (i64 i = 0; i < points; i++) {
        U real = z[2 * i];
        z[2 * i] = z[2 * i + 1];
        z[2 * i + 1] = real;
    }
}

/* Lane l needs the root for (j + l) k. `shifts` has that for l k, and the root for j k is the
 * product of a coarse and a fine one. */
static void twiddle(const struct fourier_job *job, U *z, const U *shifts, i64 j) {
    const T *roots = job->roots, *fine = job->fine_roots;
    for (i64 k = 0, high = 0, low = 0; k < job->n; k++, low += j) {
        if (low >= job->inner) low -= job->inner, high++;
        T along = roots[2 * high] * fine[2 * low] - roots[2 * high + 1] * fine[2 * low + 1],
          across = roots[2 * high] * fine[2 * low + 1] + roots[2 * high + 1] * fine[2 * low];
        U root_re = shifts[2 * k] * along - shifts[2 * k + 1] * across,
          root_im = shifts[2 * k] * across + shifts[2 * k + 1] * along, re = z[2 * k];
        z[2 * k] = re * root_re - z[2 * k + 1] * root_im;
        z[2 * k + 1] = re * root_im + z[2 * k + 1] * root_re;
    }
}

/* The lanes that repeat the last line got other twiddle factors, and are stored over it. */
static void keep_last_line(U *z, i64 points, i64 count) {
    for (i64 i = 0; i < 2 * points && count < LANES; i++)
        for (i64 l = count; l < LANES; l++) z[i][l] = z[i][count - 1];
}

/* Multiplies each point by a factor. A product's parts are exchanged if `real` is 1. */
static void multiply_by(U *z, const T *factors, i64 points, int real) {
    for (i64 i = 0; i < points; i++) {
        U re = z[2 * i], im = z[2 * i + 1];
        z[2 * i + real] = re * factors[2 * i] - im * factors[2 * i + 1];
        z[2 * i + 1 - real] = re * factors[2 * i + 1] + im * factors[2 * i];
    }
}

static U *convolve_with_chirp(const struct fourier_job *job, U *x, U *spare) {
    multiply_by(x, job->chirp, job->length, 0);
    memset(x + 2 * job->length, 0, 2 * (size_t)(job->n - job->length) * sizeof *x);
    U *z = transform_lanes(x, spare, job->roots, job->n, 1);
    multiply_by(z, job->spectrum, job->n, 1);
    z = transform_lanes(z, z == x ? spare : x, job->roots, job->n, 1);
    exchange_parts(z, job->length);
    multiply_by(z, job->chirp, job->length, 0);
    return z;
}

static void transform(const struct fourier_job *job, i64 first, i64 end, void *work) {
    i64 n = job->n, half = n / 2, room = 2 * (n + 4);
    U *x = work, *spare = x + (job->kind == COMPLEX_LINES ? room : n + 4), *shifts = x + 2 * room;
    const T *roots = job->roots;
    T factor = (T)job->factor;
    for (i64 i = 0; i < 2 * n && job->fine_roots; i++)
        for (i64 l = 0; l < LANES; l++)
            shifts[i][l] = ((const T *)job->fine_roots)[i / 2 * l * 2 + i % 2];
    for (; first < end; first += LANES) {
        struct lanes from = find_lanes(job, &job->x, first, end, job->kind == FROM_REAL),
                     to = find_lanes(job, &job->y, first, end, job->kind == TO_REAL);
        if (job->chirp) {
            load(x, from, job->length, 0);
            store(to, convolve_with_chirp(job, x, spare), job->length, 0, factor);
        } else if (job->kind == COMPLEX_LINES) {
            load(x, from, n, job->backward);
            U *z = transform_lanes(x, spare, roots, n, 1);
            if (job->fine_roots) {
                twiddle(job, z, shifts, first);
                keep_last_line(z, n, end - first);
            }
            store(to, z, n, job->backward, factor);
        } else if (job->kind == FROM_REAL) {
            load(x, from, half, 0);
            U *z = transform_lanes(x, spare, roots, half, 2), sum = z[0] + z[1],
              difference = z[0] - z[1];
            untangle(z, roots, half, 1);
            z[0] = sum + sum;
            z[n] = difference + difference;
            z[1] = z[n + 1] = (U){0};
            store(to, z, half + 1, 0, factor / 2);
        } else {
            load(x, from, half + 1, 0);
            x[1] = x[0] - x[n];
            x[0] += x[n];
            untangle(x, roots, half, -1);
            exchange_parts(x, half);
            store(to, transform_lanes(x, spare, roots, half, 2), half, 1, factor);
        }
    }
}

static void fill_roots(void *roots, i64 count, i64 n) { fill_roots_T(roots, count, n); }

/* Whole vectors, even for the last few points: gcc fuses the products of a plain loop over complex
 * numbers whatever its flags say, and the bits would then depend on where a thread's share ends. */
INLINE void multiply_vectors(T *y, const T *a, const T *b, i64 count, i64 a_step, i64 b_step,
                             i64 a_gap, i64 b_gap) {
    U left = {0}, right = {0}, turned = {0}, reals = {0}, imaginaries = {0}, signs = {0};
#pragma GCC unroll 16
    for (int l = 0; l < LANES; l++) {
        i64 i = l / 2 < count ? l / 2 : 0;
        left[l] = a[i * a_step + l % 2 * a_gap];
        right[l] = b[i * b_step + l % 2 * b_gap];
    }
#pragma GCC unroll 16
    for (int l = 0; l < LANES; l++) {
        reals[l] = left[l & ~1];
        imaginaries[l] = left[l | 1];
        turned[l] = right[l ^ 1];
        signs[l] = l % 2 ? 1 : -1;
    }
    U product = reals * right + imaginaries * turned * signs;
    memcpy(y, &product, (size_t)count * 2 * sizeof(T));
}

INLINE void multiply_points(T *y, const T *a, const T *b, i64 n, i64 a_step, i64 b_step, i64 a_gap,
                            i64 b_gap) {
    i64 i = 0;
    for (; i + LANES / 2 <= n; i += LANES / 2)
        multiply_vectors(y + 2 * i, a + i * a_step, b + i * b_step, LANES / 2, a_step, b_step,
                         a_gap, b_gap);
    if (i < n)
        multiply_vectors(y + 2 * i, a + i * a_step, b + i * b_step, n - i, a_step, b_step, a_gap,
                         b_gap);
}

static void multiply(void *y, const void *a, const void *b, i64 n, const i64 *steps,
                     const i64 *gaps) {
    if (steps[0] == 2 && steps[1] == 2 && gaps[0] == 1 && gaps[1] == 1)
        multiply_points(y, a, b, n, 2, 2, 1, 1);
    else
        multiply_points(y, a, b, n, steps[0], steps[1], gaps[0], gaps[1]);
}

const struct fourier_loops TABLE = {LANES, fill_roots, transform, multiply};
