/* The softmax of rows of float32. */
#include "backends/openblas/loops.h"

#include <math.h>

#ifdef __FMA__
#define MULTIPLY_ADD fmaf
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

enum { LANES = 32 };

/* For x at most 0, or NaN, within 2 ULP. What would be subnormal is 0. The library's exp leaves its
 * vector path for the very negative values that masks give. */
static inline float exp_to_zero(float x) {
    const float shifter = 0x1.8p23F, least = -87.3F;
    float shifted = MULTIPLY_ADD(x, (float)M_LOG2E, shifter), n = shifted - shifter;
    float r = MULTIPLY_ADD(n, -1.42860677e-6F, MULTIPLY_ADD(n, -0.693145752F, x));
    float series = MULTIPLY_ADD(r, 1.0F / 5040, 1.0F / 720);
    series = MULTIPLY_ADD(series, r, 1.0F / 120);
    series = MULTIPLY_ADD(series, r, 1.0F / 24);
    series = MULTIPLY_ADD(series, r, 1.0F / 6);
    series = MULTIPLY_ADD(series, r, 0.5F);
    series = MULTIPLY_ADD(series, r, 1);
    series = MULTIPLY_ADD(series, r, 1);
    union {
        float value;
        uint32_t bits;
    } power = {shifted};
    power.bits = (power.bits + 127) << 23;
    return x < least ? 0 : series * power.value;
}

/* NaN is passed over: it reaches every result through the sum. */
static inline float largest_of(const float *x, int64_t n) {
    float largest = -INFINITY;
    int64_t i = 0;
    if (n >= LANES) {
        float lanes[LANES];
        for (int j = 0; j < LANES; j++) lanes[j] = largest;
        for (; i + LANES <= n; i += LANES) {
#pragma GCC unroll 32
            for (int j = 0; j < LANES; j++) lanes[j] = x[i + j] > lanes[j] ? x[i + j] : lanes[j];
        }
#pragma GCC unroll 5
        for (int width = LANES / 2; width > 0; width /= 2)
#pragma omp simd
            for (int j = 0; j < width; j++)
                lanes[j] = lanes[j + width] > lanes[j] ? lanes[j + width] : lanes[j];
        largest = lanes[0];
    }
    for (; i < n; i++) largest = x[i] > largest ? x[i] : largest;
    return largest;
}

static inline double sum_of(const float *x, int64_t n) {
    union accumulator total = {0};
    if (n < LANES)
        for (int64_t i = 0; i < n; i++) total.real += x[i];
    else
        FOR_THIS_SET(folds)[FOLD_QUICK_SUM][IVYC_FLOAT32].row(&total, x, n, 1);
    return total.real;
}

/* Short rows go through exp together, so as to fill its vectors. */
static void softmax_short_rows(const float *x, float *y, int64_t rows, int64_t n, bool logarithm) {
    enum { ROOM = 1024 };
    float powers[ROOM];
    for (int64_t count; rows > 0; rows -= count, x += count * n, y += count * n) {
        count = rows < ROOM / n ? rows : ROOM / n;
        for (int64_t row = 0; row < count; row++) {
            float largest = largest_of(x + row * n, n);
            for (int64_t i = row * n; i < (row + 1) * n; i++) y[i] = x[i] - largest;
        }
#pragma omp simd
        for (int64_t i = 0; i < count * n; i++) powers[i] = exp_to_zero(y[i]);
        for (int64_t row = 0; row < count; row++) {
            double total = sum_of(powers + row * n, n);
            float last = logarithm ? logf((float)total) : (float)(1 / total);
            for (int64_t i = row * n; i < (row + 1) * n; i++)
                y[i] = logarithm ? y[i] - last : powers[i] * last;
        }
    }
}

static void softmax_row(const float *x, float *y, int64_t n, bool logarithm) {
    enum { BLOCK = 2048 };
    float largest = largest_of(x, n), spare[BLOCK];
    double total = 0;
    for (int64_t done = 0; done < n; done += BLOCK) {
        int64_t count = n - done < BLOCK ? n - done : BLOCK;
        float *powers = logarithm ? spare : y + done;
#pragma omp simd
        for (int64_t i = 0; i < count; i++) powers[i] = exp_to_zero(x[done + i] - largest);
        total += sum_of(powers, count);
    }
    float last = logarithm ? (float)log(total) : (float)(1 / total);
    if (logarithm) {
#pragma omp simd
        for (int64_t i = 0; i < n; i++) y[i] = x[i] - largest - last;
    } else {
#pragma omp simd
        for (int64_t i = 0; i < n; i++) y[i] *= last;
    }
}

void FOR_THIS_SET(softmax)(const float *x, float *y, int64_t rows, int64_t n, bool logarithm) {
    if (n < LANES)
        softmax_short_rows(x, y, rows, n, logarithm);
    else
        for (int64_t row = 0; row < rows; row++)
            softmax_row(x + row * n, y + row * n, n, logarithm);
}
