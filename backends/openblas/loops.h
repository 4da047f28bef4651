/* The inner loops. loops/ is compiled once for each instruction set, and one is chosen at load. */
#ifndef BACKENDS_LOOPS_H
#define BACKENDS_LOOPS_H

#include "backends/openblas/fourier.h"
#include "backends/openblas/product_loops.h"
#include "include/private/dtypes.h"

#include <ivyc/backend.h>

enum { LINE_BYTES = 64 }; /* of the cache */

#define INLINED static inline __attribute__((always_inline))

/* The initialiser of an array that is indexed by type. */
/* NOLINTBEGIN(bugprone-macro-parentheses): an entry may be a list in braces */
#define BY_DTYPE(b8, u8, i32, i64, f32, f64)                                                       \
    {                                                                                              \
        [IVYC_BOOL] = b8, [IVYC_UINT8] = u8, [IVYC_INT32] = i32, [IVYC_INT64] = i64,               \
        [IVYC_FLOAT32] = f32, [IVYC_FLOAT64] = f64                                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

struct elementwise_loops {
    /* By the type of the last operand. Vector and scalar math round differently, so a loop that
     * calls it is only ever given whole vectors. */
    elementwise_loop *operations[IVYC_OP_COUNT][DTYPE_LIMIT];
    /* Some of the same, where the first or the second operand is one element repeated; or NULL. */
    elementwise_loop *repeating[IVYC_OP_COUNT][DTYPE_LIMIT][2];
    int vector_bytes;
};

/* Floats fold in `real`, and the rest in `whole`. */
union accumulator {
    double real;
    int64_t whole;
};

struct fold_loops {
    /* Folds n elements, `step` apart, into one accumulator. */
    void (*row)(union accumulator *result, const void *x, int64_t n, int64_t step);
    /* Folds `rows` rows of n elements into n accumulators. */
    void (*columns)(union accumulator *results, const void *x, int64_t n, int64_t step,
                    int64_t rows, int64_t row_step);
};

/* The quick sum is for float32. It adds eights in that type, and so may overflow where the other
 * would not. */
enum fold { FOLD_SUM, FOLD_PRODUCT, FOLD_MINIMUM, FOLD_MAXIMUM, FOLD_QUICK_SUM, FOLDS };

struct move_loops {
    /* By item size: fills each of `rows` adjacent rows with one of the elements `step` apart. */
    void (*spread[9])(void *to, const void *from, int64_t step, int64_t rows, int64_t length);
    /* to[i][j] = from[j][i], for rows and columns that are multiples of 4. */
    void (*transpose_words)(uint32_t *to, int64_t to_step, const uint32_t *from, int64_t from_step,
                            int64_t rows, int64_t columns);
    /* Copies rows of at least 16 bytes. The steps are in bytes. */
    void (*copy_rows)(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t rows,
                      int64_t bytes);
    /* As memcpy, but past the cache, which saves reading the old contents. After the last of a
     * series, a call with no bytes makes them visible to other threads. */
    void (*stream)(void *to, const void *from, size_t bytes);
};

struct moments {
    double mean, variance;
};

/* On dense rows of n elements. */
struct normalising_loops {
    struct moments (*row_moments)(const float *x, int64_t n);
    /* Of columns of n elements. */
    void (*column_moments)(const float *x, int64_t n, int64_t row_step, int64_t columns,
                           double *means, double *variances);
    void (*layer_norm)(const float *x, float *y, int64_t n, const float *weight, const float *bias,
                       double epsilon);
    void (*standardise)(const float *x, float *y, int64_t rows, int64_t n, const float *mean,
                        const float *factor, const float *bias);
    /* The same, with the difference and the product in float64. */
    void (*standardise_widely)(const float *x, float *y, int64_t rows, int64_t n,
                               const double *mean, const double *factor, const float *bias);
};

/* The softmax of dense rows of n elements, or its logarithm. y may be x. */
typedef void softmax_loop(const float *x, float *y, int64_t rows, int64_t n, bool logarithm);

/* Sets y[i] to start + i * step, for i from `first` to end - 1. */
typedef void ramp_loop(float *y, int64_t first, int64_t end, double start, double step);

/* A Philox block gives 2 to this power elements. */
static inline int elements_shift(ivyc_dtype dtype) {
    return dtype == IVYC_FLOAT32 ? 2 : dtype != IVYC_INT64;
}

/* Elements `first` to end - 1 of the uniform or the integers slot. `first` starts a block. */
typedef void uniform_loop(ivyc_dtype dtype, int64_t first, int64_t end, void *out,
                          const uint64_t *state, const void *range);

/* The box_muller slot on n pairs of floats. */
typedef void normal_loop(ivyc_dtype dtype, int64_t n, void *first, void *second, const void *u,
                         const void *v, const void *moments);

/* Sorts n int32s, which may be in place, or the bits of n float32s. It needs n spare words. */
typedef void sort_loop(ivyc_dtype dtype, int64_t n, int32_t *out, const int32_t *x, int32_t *spare);

/* The arg_reduce slot on n adjacent elements. */
typedef int64_t extreme_loop(ivyc_dtype dtype, int64_t n, const void *x, bool greatest);

/* The same on each of up to MOST_EXTREME_COLUMNS adjacent columns, of up to INT32_MAX rows. */
enum { MOST_EXTREME_COLUMNS = 1024 };
typedef void column_extremes_loop(ivyc_dtype dtype, int64_t rows, int64_t row_step, int columns,
                                  const void *x, bool greatest, int32_t *places);

/* c = a b for an m by k and a k by n matrix of floats, with steps in elements. b's rows are read in
 * whole vectors. c is dense, and what follows it may be overwritten, up to `c_room` elements in
 * all.
 */
struct small_product {
    int64_t m, n, k, a_row_step, a_column_step, b_row_step, c_room;
    const void *a, *b;
    void *c;
};
typedef void small_product_loop(ivyc_dtype dtype, const struct small_product *product);

/* The lower, main and upper diagonals and the right sides of some systems. In each, row i of system
 * s is data[i * row_step + s * lane_step]. */
struct diagonals {
    ivyc_dtype dtype;
    struct lane_operand {
        const void *data;
        int64_t row_step, lane_step;
    } operands[4];
};

/* More would compete for one cache set when the systems lie a power of two apart. */
enum { MOST_SYSTEMS = 8 };

/* Solves `lanes` systems of n rows into dense rows of `out`. The scratch holds 2 n lanes. */
typedef void tridiagonal_loop(const struct diagonals *in, int64_t n, int64_t lanes, void *scratch,
                              void *out);

/* The slots of these names, on `count` elements. */
struct update_loops {
    void (*descend)(void *variable, const void *gradient, const void *rate, int64_t count);
    void (*adam)(void *variable, void *means, void *squares, const void *gradient,
                 const void *numbers, int64_t count);
};

struct loops {
    const char *name;
    const struct elementwise_loops *elementwise;
    /* Faster forms of floor_div and of floormod, or NULL. */
    elementwise_loop *const (*remainders)[DTYPE_LIMIT];
    elementwise_loop *const *quick_math;           /* the same by operation, for float32 */
    elementwise_loop *const (*casts)[DTYPE_LIMIT]; /* from, to */
    const struct move_loops *moves;
    const struct normalising_loops *normalising;
    softmax_loop *softmax;
    ramp_loop *ramp;
    const struct fold_loops (*folds)[DTYPE_LIMIT];
    uniform_loop *uniform;
    normal_loop *normal;
    sort_loop *sort;
    extreme_loop *extreme;
    column_extremes_loop *column_extremes;
    small_product_loop *small_product;
    thin_product_loop *thin_product;
    ending_loop *end_rows;
    const struct winograd_loops *winograd;
    tridiagonal_loop *tridiagonal;
    const struct window_loops *const *windows; /* by float type */
    const struct update_loops *updates;        /* likewise */
    const struct fourier_loops *fourier_f32, *fourier_f64;
};

#define DECLARE_LOOPS(set)                                                                         \
    extern const struct elementwise_loops elementwise_##set;                                       \
    extern elementwise_loop *const remainders_##set[2][DTYPE_LIMIT];                               \
    extern elementwise_loop *const quick_math_##set[IVYC_OP_COUNT];                                \
    extern elementwise_loop *const casts_##set[DTYPE_LIMIT][DTYPE_LIMIT];                          \
    extern const struct move_loops moves_##set;                                                    \
    extern const struct normalising_loops normalising_##set;                                       \
    extern const struct fold_loops folds_##set[FOLDS][DTYPE_LIMIT];                                \
    extern const struct window_loops *const windows_##set[DTYPE_LIMIT];                            \
    extern const struct update_loops updates_##set[DTYPE_LIMIT];                                   \
    extern const struct fourier_loops fourier_f32_##set, fourier_f64_##set;                        \
    softmax_loop softmax_##set;                                                                    \
    ramp_loop ramp_##set;                                                                          \
    uniform_loop uniform_##set;                                                                    \
    normal_loop normal_##set;                                                                      \
    sort_loop sort_##set;                                                                          \
    extreme_loop extreme_##set;                                                                    \
    column_extremes_loop column_extremes_##set;                                                    \
    small_product_loop small_product_##set;                                                        \
    thin_product_loop thin_product_##set;                                                          \
    ending_loop end_rows_##set;                                                                    \
    extern const struct winograd_loops winograd_##set;                                             \
    tridiagonal_loop tridiagonal_##set;
DECLARE_LOOPS(baseline)
DECLARE_LOOPS(avx2)
DECLARE_LOOPS(avx512)

/* Inside loops/: the width of a vector. */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* Inside loops/: a name for the instruction set being compiled. */
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define FOR_THIS_SET(name) JOIN(name##_, INSTRUCTION_SET)

#endif
