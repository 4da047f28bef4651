/* The Thomas algorithm. Each row of a system waits on a division in the row before, so several
 * systems advance together, one in each vector lane. */
#include "backends/openblas/loops.h"

#define ENTRY(T, operand, i, s)                                                                    \
    (((const T *)(operand).data)[(i) * (operand).row_step + (s) * (operand).lane_step])
#define EACH_LANE(s) _Pragma("omp simd") for (int64_t s = 0; s < lanes; s++)

#define SOLVE_LANES(name, T)                                                                       \
    __attribute__((always_inline)) static inline void name(                                        \
        const struct diagonals *in, int64_t n, int64_t lanes, void *scratch, void *out) {          \
        struct lane_operand lower = in->operands[0], diagonal = in->operands[1],                   \
                            upper = in->operands[2], rhs = in->operands[3];                        \
        T *ratios = scratch, *x = ratios + n * lanes, *solutions = out;                            \
        EACH_LANE(s) {                                                                             \
            ratios[s] = ENTRY(T, upper, 0, s) / ENTRY(T, diagonal, 0, s);                          \
            x[s] = ENTRY(T, rhs, 0, s) / ENTRY(T, diagonal, 0, s);                                 \
        }                                                                                          \
        for (int64_t i = 1; i < n; i++) {                                                          \
            EACH_LANE(s) {                                                                         \
                int64_t at = i * lanes + s;                                                        \
                T left = ENTRY(T, lower, i, s);                                                    \
                T pivot = ENTRY(T, diagonal, i, s) - left * ratios[at - lanes];                    \
                ratios[at] = ENTRY(T, upper, i, s) / pivot;                                        \
                x[at] = (ENTRY(T, rhs, i, s) - left * x[at - lanes]) / pivot;                      \
            }                                                                                      \
        }                                                                                          \
        EACH_LANE(s) { solutions[s * n + n - 1] = x[(n - 1) * lanes + s]; }                        \
        for (int64_t i = n - 2; i >= 0; i--) {                                                     \
            EACH_LANE(s) {                                                                         \
                solutions[s * n + i] = x[i * lanes + s] -=                                         \
                    ratios[i * lanes + s] * x[(i + 1) * lanes + s];                                \
            }                                                                                      \
        }                                                                                          \
    }
SOLVE_LANES(solve_f32, float)
SOLVE_LANES(solve_f64, double)

void FOR_THIS_SET(tridiagonal)(const struct diagonals *in, int64_t n, int64_t lanes, void *scratch,
                               void *out) {
    /* A full set of lanes gets code of its own, with no loop over them. */
    if (in->dtype == IVYC_FLOAT32 && lanes == MOST_SYSTEMS)
        solve_f32(in, n, MOST_SYSTEMS, scratch, out);
    else if (in->dtype == IVYC_FLOAT32)
        solve_f32(in, n, lanes, scratch, out);
    else if (lanes == MOST_SYSTEMS)
        solve_f64(in, n, MOST_SYSTEMS, scratch, out);
    else
        solve_f64(in, n, lanes, scratch, out);
}
