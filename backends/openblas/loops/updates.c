/* The optimisers' steps. */
#include "backends/openblas/loops.h"

#include <tgmath.h>

#define UPDATES(suffix, T)                                                                         \
    static void descend_##suffix(void *variable, const void *gradient, const void *rate,           \
                                 int64_t count) {                                                  \
        const T *g = gradient, factor = *(const T *)rate;                                          \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((T *)variable)[i] -=               \
            factor * g[i];                                                                         \
    }                                                                                              \
    static void adam_##suffix(void *variable, void *means, void *squares, const void *gradient,    \
                              const void *numbers, int64_t count) {                                \
        T *x = variable, *mean = means, *square = squares;                                         \
        const T *g = gradient, *n = numbers;                                                       \
        T decay = n[0], mean_pull = n[1], square_keep = n[2], square_pull = n[3],                  \
          correction = n[4], epsilon = n[5], stride = n[6];                                        \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                  \
            T m = mean[i] + mean_pull * (g[i] - mean[i]);                                          \
            T v = square_keep * square[i] + square_pull * g[i] * g[i];                             \
            x[i] = x[i] * decay - stride * m / (sqrt(v) * correction + epsilon);                   \
            mean[i] = m, square[i] = v;                                                            \
        }                                                                                          \
    }
UPDATES(f32, float)
UPDATES(f64, double)

const struct update_loops FOR_THIS_SET(updates)[DTYPE_LIMIT] = {
    [IVYC_FLOAT32] = {descend_f32, adam_f32}, [IVYC_FLOAT64] = {descend_f64, adam_f64}};
