/* The transforms of Winograd's F(4 x 4, 3 x 3). Each acts on the columns of a tile, and then on its
 * rows. The method evaluates polynomials at 0, A, -A, B, -B and infinity. These A and B lose less
 * than the usual 1 and 2 do, and their products are still exact in float32. */
#include "backends/openblas/loops/vectors.h"

#define A 0.625F
#define B 1.5F
#define A2 (A * A)
#define B2 (B * B)

enum { SIDE = WINOGRAD_SIDE, RESULTS = WINOGRAD_RESULTS, TAPS = 3 };

INLINED floats plus_times(floats sum, float factor, floats x) {
    return MULTIPLY_ADD_f32(repeated(factor), x, sum);
}

/* Each of these three writes its results `step` apart. */
INLINED void transform_taps(const floats g[TAPS], floats *y, int64_t step) {
    floats even_a = plus_times(g[0], A2, g[2]), even_b = plus_times(g[0], B2, g[2]);
    y[0] = g[0] / (A2 * B2);
    y[step] = plus_times(even_a, A, g[1]) / (2 * A2 * (A2 - B2));
    y[2 * step] = plus_times(even_a, -A, g[1]) / (2 * A2 * (A2 - B2));
    y[3 * step] = plus_times(even_b, B, g[1]) / (2 * B2 * (B2 - A2));
    y[4 * step] = plus_times(even_b, -B, g[1]) / (2 * B2 * (B2 - A2));
    y[5 * step] = g[2];
}

INLINED void transform_cells(const floats d[SIDE], floats *y, int64_t step) {
    floats even_a = plus_times(d[4], -B2, d[2]), odd_a = plus_times(d[3], -B2, d[1]),
           even_b = plus_times(d[4], -A2, d[2]), odd_b = plus_times(d[3], -A2, d[1]);
    y[0] = plus_times(plus_times(d[4], -(A2 + B2), d[2]), A2 * B2, d[0]);
    y[step] = plus_times(even_a, A, odd_a);
    y[2 * step] = plus_times(even_a, -A, odd_a);
    y[3 * step] = plus_times(even_b, B, odd_b);
    y[4 * step] = plus_times(even_b, -B, odd_b);
    y[5 * step] = plus_times(plus_times(d[5], -(A2 + B2), d[3]), A2 * B2, d[1]);
}

INLINED void transform_points(const floats m[SIDE], floats *y, int64_t step) {
    floats even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[step] = plus_times(odd_a * A, B, odd_b);
    y[2 * step] = plus_times(even_a * A2, B2, even_b);
    y[3 * step] = plus_times(plus_times(m[5], A2 * A, odd_a), B2 * B, odd_b);
}

INLINED void store_row(float *points, int64_t step, const floats row[SIDE]) {
    UNROLLED
    for (int j = 0; j < SIDE; j++) store_floats(points + j * step, row[j]);
}

static void from_filters(const float *taps, int64_t tap_step, int64_t channels, float *points,
                         int64_t step) {
    for (int64_t c = 0; c < channels; c += FLOAT_LANES) {
        floats half_done[SIDE * TAPS], line[SIDE];
        for (int j = 0; j < TAPS; j++) {
            for (int64_t i = 0; i < TAPS; i++)
                line[i] = load_floats(taps + (i * TAPS + j) * tap_step + c);
            transform_taps(line, half_done + j, TAPS);
        }
        for (int64_t i = 0; i < SIDE; i++) {
            transform_taps(half_done + i * TAPS, line, 1);
            store_row(points + i * SIDE * step + c, step, line);
        }
    }
}

static void from_cells(const float *const cells[WINOGRAD_POINTS], int64_t channels, float *points,
                       int64_t step) {
    for (int64_t c = 0; c < channels; c += FLOAT_LANES) {
        floats half_done[SIDE * SIDE], line[SIDE];
        for (int j = 0; j < SIDE; j++) {
            UNROLLED
            for (int i = 0; i < SIDE; i++) line[i] = load_floats(cells[i * SIDE + j] + c);
            transform_cells(line, half_done + j, SIDE);
        }
        for (int64_t i = 0; i < SIDE; i++) {
            transform_cells(half_done + i * SIDE, line, 1);
            store_row(points + i * SIDE * step + c, step, line);
        }
    }
}

static bool to_cells(const float *points, int64_t step, int64_t channels,
                     float *const cells[RESULTS * RESULTS]) {
    floats zeros = {0}; /* NaN once a result is not finite */
    for (int64_t c = 0; c < channels; c += FLOAT_LANES) {
        floats half_done[RESULTS * SIDE], line[SIDE];
        for (int j = 0; j < SIDE; j++) {
            UNROLLED
            for (int64_t i = 0; i < SIDE; i++)
                line[i] = load_floats(points + (i * SIDE + j) * step + c);
            transform_points(line, half_done + j, SIDE);
        }
        for (int64_t i = 0; i < RESULTS; i++) {
            transform_points(half_done + i * SIDE, line, 1);
            UNROLLED
            for (int j = 0; j < RESULTS; j++) store_floats(cells[i * RESULTS + j] + c, line[j]);
            zeros = plus_times(zeros, 0, (line[0] + line[1]) + (line[2] + line[3]));
        }
    }
    return sum_of_floats(zeros) == 0;
}

const struct winograd_loops FOR_THIS_SET(winograd) = {from_filters, from_cells, to_cells};
