/* The loops of the reductions. A row folds into a fixed number of lanes, so every instruction set
 * adds in the same order. */
#include "backends/openblas/loops.h"
#include "backends/openblas/loops/extremes.h"

#include <string.h>

enum { LANES = 16, FAN = 8 };

#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
/* Makes `chosen` a NaN if a or b is one. Written as a choice, it would not be vectorised. */
#define SPOILER(name, T, Bits, ALL_BUT_SIGN)                                                       \
    static inline T name(T chosen, T a, T b) {                                                     \
        union {                                                                                    \
            T real;                                                                                \
            Bits bits;                                                                             \
        } result = {chosen};                                                                       \
        result.bits |= -(Bits)__builtin_isunordered(a, b) & (ALL_BUT_SIGN);                        \
        return result.real;                                                                        \
    }
SPOILER(spoiled_f32, float, int32_t, INT32_MAX)
SPOILER(spoiled_f64, double, int64_t, INT64_MAX)

#define EXTREME(chosen, a, b)                                                                      \
    _Generic(a, float                                                                              \
             : spoiled_f32((float)(chosen), (float)(a), (float)(b)), double                        \
             : spoiled_f64((double)(chosen), (double)(a), (double)(b)), default                    \
             : (chosen))
#define MINIMUM(a, b) EXTREME((a) < (b) ? (a) : (b), a, b)
#define MAXIMUM(a, b) EXTREME((a) > (b) ? (a) : (b), a, b)

/* Eight elements, `gap` apart, as a tree, which needs no chain of results to wait on. */
#define PAIR_OF(COMBINE, Tree, x, gap) COMBINE((Tree)(x)[0], (Tree)(x)[gap])
#define TREE(name, COMBINE, T, Tree)                                                               \
    static inline Tree name##_tree(const T *x, int64_t gap) {                                      \
        Tree a = PAIR_OF(COMBINE, Tree, x, gap), b = PAIR_OF(COMBINE, Tree, x + 2 * gap, gap),     \
             c = PAIR_OF(COMBINE, Tree, x + 4 * gap, gap),                                         \
             d = PAIR_OF(COMBINE, Tree, x + 6 * gap, gap);                                         \
        a = COMBINE(a, b), c = COMBINE(c, d);                                                      \
        return COMBINE(a, c);                                                                      \
    }

/* Elements of type T fold in eights as a Tree, then in lanes of type Lane, and then into the
 * accumulators as a Total. */
#define FOLD(name, COMBINE, T, Tree, Lane, Total)                                                  \
    TREE(name, COMBINE, T, Tree)                                                                   \
    static inline void name##_run(Total *result, const T *x, int64_t n, int64_t step) {            \
        Total total = *result;                                                                     \
        int64_t i = 0;                                                                             \
        if (n >= 2 * (int64_t)LANES) {                                                             \
            Lane lanes[LANES];                                                                     \
            i = n >= (int64_t)FAN * LANES ? FAN * LANES : LANES;                                   \
            if (i > LANES)                                                                         \
                _Pragma("omp simd") for (int j = 0; j < LANES; j++) lanes[j] =                     \
                    (Lane)name##_tree(x + j * step, LANES * step);                                 \
            else                                                                                   \
                for (int j = 0; j < LANES; j++) lanes[j] = (Lane)x[j * step];                      \
            for (; i + (int64_t)FAN * LANES <= n; i += (int64_t)FAN * LANES)                       \
                _Pragma("omp simd") for (int j = 0; j < LANES; j++) {                              \
                    Lane next = (Lane)name##_tree(x + (i + j) * step, LANES * step);               \
                    lanes[j] = COMBINE(lanes[j], next);                                            \
                }                                                                                  \
            for (; i + LANES <= n; i += LANES)                                                     \
                _Pragma("omp simd") for (int j = 0; j < LANES; j++) lanes[j] =                     \
                    COMBINE(lanes[j], (Lane)x[(i + j) * step]);                                    \
            _Pragma("GCC unroll 4") for (int width = LANES / 2; width > 0; width /= 2)             \
                _Pragma("omp simd") for (int j = 0; j < width; j++) lanes[j] =                     \
                    COMBINE(lanes[j], lanes[j + width]);                                           \
            total = COMBINE(total, (Total)lanes[0]);                                               \
        }                                                                                          \
        for (; i < n; i++) total = COMBINE(total, (Total)x[i * step]);                             \
        *result = total;                                                                           \
    }                                                                                              \
    static void name##_row(union accumulator *result, const void *x, int64_t n, int64_t step) {    \
        if (step == 1)                                                                             \
            name##_run((Total *)result, x, n, 1);                                                  \
        else                                                                                       \
            name##_run((Total *)result, x, n, step);                                               \
    }                                                                                              \
    static inline void name##_across(Total *totals, const T *x, int64_t n, int64_t step,           \
                                     int64_t rows, int64_t row_step) {                             \
        for (; rows >= FAN; rows -= FAN, x += FAN * row_step)                                      \
            _Pragma("omp simd") for (int64_t i = 0; i < n; i++) {                                  \
                Total next = (Total)name##_tree(x + i * step, row_step);                           \
                totals[i] = COMBINE(totals[i], next);                                              \
            }                                                                                      \
        for (; rows > 0; rows--, x += row_step)                                                    \
            _Pragma("omp simd") for (int64_t i = 0; i < n; i++) totals[i] =                        \
                COMBINE(totals[i], (Total)x[i * step]);                                            \
    }                                                                                              \
    static void name##_columns(union accumulator *results, const void *x, int64_t n, int64_t step, \
                               int64_t rows, int64_t row_step) {                                   \
        if (step == 1)                                                                             \
            name##_across((Total *)results, x, n, 1, rows, row_step);                              \
        else                                                                                       \
            name##_across((Total *)results, x, n, step, rows, row_step);                           \
    }

/* Integer sums and products are unsigned, so that they wrap. */
#define FOLDS_OF(suffix, T, Wide, Ordered)                                                         \
    FOLD(sum_##suffix, SUM, T, Wide, Wide, Wide)                                                   \
    FOLD(minimum_##suffix, MINIMUM, T, T, T, Ordered)                                              \
    FOLD(maximum_##suffix, MAXIMUM, T, T, T, Ordered)
FOLDS_OF(u8, uint8_t, uint64_t, int64_t)
FOLDS_OF(i32, int32_t, uint64_t, int64_t)
FOLDS_OF(i64, int64_t, uint64_t, int64_t)
FOLDS_OF(f32, float, double, double)
FOLDS_OF(f64, double, double, double)
FOLD(product_u8, PRODUCT, uint8_t, uint64_t, uint64_t, uint64_t)
FOLD(product_i32, PRODUCT, int32_t, uint64_t, uint64_t, uint64_t)
FOLD(product_i64, PRODUCT, int64_t, uint64_t, uint64_t, uint64_t)
FOLD(quick_sum_f32, SUM, float, float, double, double)

typedef double four_doubles __attribute__((vector_size(32)));

/* Left to itself, gcc loads eight floats and spends an instruction on parting them. */
#ifdef __AVX__
#define WIDENED(x) ((four_doubles)_mm256_cvtps_pd(_mm_loadu_ps(x)))
#else
#define WIDENED(x) ((four_doubles){(x)[0], (x)[1], (x)[2], (x)[3]})
#endif

typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t eight_masks __attribute__((vector_size(32), aligned(4), may_alias));

#ifdef __AVX__
#define PAIRS_WIDENED(v)                                                                           \
    ((four_doubles)_mm256_cvtps_pd(_mm256_castps256_ps128(v)) +                                    \
     (four_doubles)_mm256_cvtps_pd(_mm256_extractf128_ps(v, 1)))
#else
#define PAIRS_WIDENED(v) (WIDENED((float *)&(v)) + WIDENED((float *)&(v) + 4))
#endif

/* A row of up to a few hundred elements would spend most of its time on its last few, one by one.
 * Here the last vector overlaps the one before, with the repeated lanes cleared. */
static void short_sum_row(union accumulator *result, const void *row, int64_t n, int64_t step) {
    enum { WIDTH = 8, LONGEST = 512 };
    static const int32_t ends[2 * WIDTH] = {[WIDTH] = -1, -1, -1, -1, -1, -1, -1, -1};
    if (step != 1 || n < WIDTH || n > LONGEST) {
        quick_sum_f32_row(result, row, n, step);
        return;
    }
    const eight_floats *next = row;
    const eight_masks *last = (const eight_masks *)((const float *)row + n - WIDTH);
    eight_floats sum = (eight_floats)(*last & *(const eight_masks *)(ends + n % WIDTH));
    four_doubles total = {0};
    int64_t left = n / WIDTH;
    for (; left >= FAN; left -= FAN, next += FAN) {
        prefetch_ahead(next, FAN * sizeof *next);
        eight_floats part = ((next[0] + next[1]) + (next[2] + next[3])) +
                            ((next[4] + next[5]) + (next[6] + next[7]));
        total += PAIRS_WIDENED(part);
    }
    if (left & 4) sum += (next[0] + next[1]) + (next[2] + next[3]), next += 4;
    if (left & 2) sum += next[0] + next[1], next += 2;
    if (left & 1) sum += next[0];
    total += PAIRS_WIDENED(sum);
    result->real += (total[0] + total[2]) + (total[1] + total[3]);
}

/* Products go in order, since lanes would part 2, 0.5, 2, 0.5... into one that overflows and one
 * that vanishes. */
#define PRODUCT_IN_ORDER(suffix, T)                                                                \
    static void ordered_##suffix##_row(union accumulator *result, const void *x, int64_t n,        \
                                       int64_t step) {                                             \
        double product = result->real;                                                             \
        for (int64_t i = 0; i < n; i++) product *= ((const T *)x)[i * step];                       \
        result->real = product;                                                                    \
    }                                                                                              \
    static void ordered_##suffix##_columns(union accumulator *results, const void *x, int64_t n,   \
                                           int64_t step, int64_t rows, int64_t row_step) {         \
        for (int64_t row = 0; row < rows; row++)                                                   \
            _Pragma("omp simd") for (int64_t i = 0; i < n; i++) results[i].real *=                 \
                ((const T *)x)[row * row_step + i * step];                                         \
    }
PRODUCT_IN_ORDER(f32, float)
PRODUCT_IN_ORDER(f64, double)

enum { PRODUCT_STRIDE = 64, PRODUCT_BLOCK = 512 };

#define FOUR_FACTORS(x) ((WIDENED(x) * WIDENED((x) + 4)) * (WIDENED((x) + 8) * WIDENED((x) + 12)))

/* The product of whole strides, by lanes. Gives false if a partial product may have left the normal
 * range, and so lost bits. Four float32s cannot take a lane there from 2^-426, so a look after
 * every eight is enough. */
static bool multiply_in_lanes(const float *x, int64_t n, double *product) {
    typedef int64_t four_bits __attribute__((vector_size(32)));
    const int64_t least = (int64_t)(1023 - 426) << 52;
    four_doubles a = {1, 1, 1, 1}, b = a;
    four_bits negative_if_tiny = {0};
#define NOTE_TINY(lanes) negative_if_tiny |= ((four_bits)(lanes)&INT64_MAX) - least
    for (; n > 0; n -= PRODUCT_STRIDE, x += PRODUCT_STRIDE) {
        NOTE_TINY(a = a * FOUR_FACTORS(x) * FOUR_FACTORS(x + 16));
        NOTE_TINY(b = b * FOUR_FACTORS(x + 32) * FOUR_FACTORS(x + 48));
    }
    a *= b;
    double first = a[0] * a[1], second = a[2] * a[3];
    *product = first * second;
    return (negative_if_tiny[0] | negative_if_tiny[1] | negative_if_tiny[2] |
            negative_if_tiny[3]) >= 0 &&
           isnormal(first) && isnormal(second) && isnormal(*product);
}

/* Takes lanes for each block in which they stay in range, or that follows a zero. */
static void quick_product_row(union accumulator *result, const void *row, int64_t n, int64_t step) {
    const float *x = row;
    for (int64_t count; step == 1 && n >= PRODUCT_STRIDE; n -= count, x += count) {
        count = n < PRODUCT_BLOCK ? n / PRODUCT_STRIDE * PRODUCT_STRIDE : PRODUCT_BLOCK;
        double block;
        if (multiply_in_lanes(x, count, &block) || (result->real == 0 && isfinite(block)))
            result->real *= block;
        else
            ordered_f32_row(result, x, count, 1);
    }
    ordered_f32_row(result, x, n, step);
}

/* One false settles `all`, and one true `any`. */
#define SEARCH(name, fold, sought)                                                                 \
    static void name##_row(union accumulator *result, const void *x, int64_t n, int64_t step) {    \
        if (result->whole == (sought)) return;                                                     \
        if (step == 1)                                                                             \
            result->whole = memchr(x, sought, (size_t)n) ? (sought) : !(sought);                   \
        else                                                                                       \
            fold##_u8_row(result, x, n, step);                                                     \
    }
SEARCH(all, minimum, 0)
SEARCH(any, maximum, 1)

#define EXTREME_ROW(fold, COMBINE, greatest)                                                       \
    static void quick_##fold##_row(union accumulator *result, const void *x, int64_t n,            \
                                   int64_t step) {                                                 \
        if (step != 1 || n < LANES) fold##_f32_row(result, x, n, step);                            \
        for (int64_t at = 0; step == 1 && n >= LANES && at < n; at += INT32_MAX) {                 \
            int count = n - at < INT32_MAX ? (int)(n - at) : INT32_MAX;                            \
            double next = extreme_f32((const float *)x + at, count, greatest);                     \
            result->real = COMBINE(result->real, next);                                            \
        }                                                                                          \
    }
EXTREME_ROW(minimum, MINIMUM, false)
EXTREME_ROW(maximum, MAXIMUM, true)

#define MIXED(for_rows, for_columns)                                                               \
    { for_rows##_row, for_columns##_columns }
#define PAIR(name) MIXED(name, name)
#define BY_TYPE(name, bools, floats)                                                               \
    {                                                                                              \
        [IVYC_BOOL] = MIXED(bools, name##_u8), [IVYC_UINT8] = PAIR(name##_u8),                     \
        [IVYC_INT32] = PAIR(name##_i32), [IVYC_INT64] = PAIR(name##_i64),                          \
        [IVYC_FLOAT32] = MIXED(floats, name##_f32), [IVYC_FLOAT64] = PAIR(name##_f64)              \
    }

const struct fold_loops FOR_THIS_SET(folds)[FOLDS][DTYPE_LIMIT] = {
    [FOLD_SUM] = BY_TYPE(sum, sum_u8, sum_f32),
    [FOLD_PRODUCT] = BY_DTYPE(PAIR(product_u8), PAIR(product_u8), PAIR(product_i32),
                              PAIR(product_i64), MIXED(quick_product, ordered_f32),
                              PAIR(ordered_f64)),
    [FOLD_MINIMUM] = BY_TYPE(minimum, all, quick_minimum),
    [FOLD_MAXIMUM] = BY_TYPE(maximum, any, quick_maximum),
    [FOLD_QUICK_SUM] = {[IVYC_FLOAT32] = MIXED(short_sum, quick_sum_f32)},
};
