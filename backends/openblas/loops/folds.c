/* The loops of the reductions. A row folds into a fixed number of lanes, so every instruction set
 * adds in the same order. */
#include "backends/openblas/loops.h"

enum { LANES = 16 };

#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define MINIMUM(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

/* Elements of type T fold in lanes of type Lane, and then into the accumulators as a Total. */
#define FOLD(name, COMBINE, T, Lane, Total)                                                        \
    static inline void name##_run(Total *result, const T *x, int64_t n, int64_t step) {            \
        Total total = *result;                                                                     \
        int64_t i = 0;                                                                             \
        if (n >= 2 * (int64_t)LANES) {                                                             \
            Lane lanes[LANES];                                                                     \
            for (; i < LANES; i++) lanes[i] = (Lane)x[i * step];                                   \
            for (; i + LANES <= n; i += LANES)                                                     \
                _Pragma("omp simd") for (int j = 0; j < LANES; j++) lanes[j] =                     \
                    COMBINE(lanes[j], (Lane)x[(i + j) * step]);                                    \
            for (int width = LANES / 2; width > 0; width /= 2)                                     \
                for (int j = 0; j < width; j++) lanes[j] = COMBINE(lanes[j], lanes[j + width]);    \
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
    static inline void name##_across(Total *totals, const T *x, int64_t n, int64_t step) {         \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++) totals[i] =                            \
            COMBINE(totals[i], (Total)x[i * step]);                                                \
    }                                                                                              \
    static void name##_columns(union accumulator *results, const void *x, int64_t n, int64_t step, \
                               int64_t rows, int64_t row_step) {                                   \
        for (int64_t row = 0; row < rows; row++) {                                                 \
            if (step == 1)                                                                         \
                name##_across((Total *)results, (const T *)x + row * row_step, n, 1);              \
            else                                                                                   \
                name##_across((Total *)results, (const T *)x + row * row_step, n, step);           \
        }                                                                                          \
    }

/* Integer sums and products are unsigned, so that they wrap. */
#define FOLDS_OF(suffix, T, Wide, Ordered)                                                         \
    FOLD(sum_##suffix, SUM, T, Wide, Wide)                                                         \
    FOLD(product_##suffix, PRODUCT, T, Wide, Wide)                                                 \
    FOLD(minimum_##suffix, MINIMUM, T, T, Ordered)                                                 \
    FOLD(maximum_##suffix, MAXIMUM, T, T, Ordered)
FOLDS_OF(u8, uint8_t, uint64_t, int64_t)
FOLDS_OF(i32, int32_t, uint64_t, int64_t)
FOLDS_OF(i64, int64_t, uint64_t, int64_t)
FOLDS_OF(f32, float, double, double)
FOLDS_OF(f64, double, double, double)

#define PAIR(name)                                                                                 \
    { name##_row, name##_columns }
#define BY_TYPE(name)                                                                              \
    {                                                                                              \
        {NULL, NULL}, PAIR(name##_u8), PAIR(name##_u8), PAIR(name##_i32), PAIR(name##_i64),        \
            PAIR(name##_f32), PAIR(name##_f64)                                                     \
    }

const struct fold_loops FOR_THIS_SET(folds)[FOLDS][COMPUTING_TYPES] = {
    [FOLD_SUM] = BY_TYPE(sum),
    [FOLD_PRODUCT] = BY_TYPE(product),
    [FOLD_MINIMUM] = BY_TYPE(minimum),
    [FOLD_MAXIMUM] = BY_TYPE(maximum),
};
