/* The Thomas algorithm. Each row of a system waits on a division in the row before, so several
 * systems advance together, one in each vector lane. */
#include "backends/openblas/linalg/linalg.h"

/* More would compete for one cache set when the systems lie a power of two apart. */
enum { MOST_LANES = 8 };

enum { LOWER, DIAGONAL, UPPER, RHS, OPERANDS };

/* Row i of system s is data[i * row_step + s * lane_step]. */
struct operand {
    const void *data;
    int64_t row_step, lane_step;
};

#define ENTRY(T, operand, i, s)                                                                    \
    (((const T *)(operand).data)[(i) * (operand).row_step + (s) * (operand).lane_step])
#define EACH_LANE(s) _Pragma("omp simd") for (int64_t s = 0; s < lanes; s++)

/* Solves `lanes` systems of n rows into dense rows of `out`. The scratch holds 2 n lanes. */
#define SOLVE_LANES(name, T)                                                                       \
    static void name(const struct operand *in, int64_t n, int64_t lanes, void *scratch,            \
                     void *out) {                                                                  \
        struct operand lower = in[LOWER], diagonal = in[DIAGONAL], upper = in[UPPER],              \
                       rhs = in[RHS];                                                              \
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
        for (int64_t i = n - 2; i >= 0; i--) {                                                     \
            EACH_LANE(s) { x[i * lanes + s] -= ratios[i * lanes + s] * x[(i + 1) * lanes + s]; }   \
        }                                                                                          \
        for (int64_t s = 0; s < lanes; s++)                                                        \
            for (int64_t i = 0; i < n; i++) solutions[s * n + i] = x[i * lanes + s];               \
    }
SOLVE_LANES(solve_lanes_f32, float)
SOLVE_LANES(solve_lanes_f64, double)

SLOT(openblas_solve_tridiagonal) {
    const ivyc_view *x = out[0];
    int last = x->rank - 1;
    int64_t n = x->shape[last];
    struct walk rows;
    walk_over(&rows, in, OPERANDS, FIRST_AXES(last));
    struct walk_axis systems = walk_take_row(&rows);
    void *scratch = host->allocate((size_t)(n * smaller(systems.length, MOST_LANES)) * 2 *
                                   (size_t)x->item_size);
    if (!scratch) return IVYC_ERROR_MEMORY;
    int64_t done = 0;
    do {
        for (int64_t first = 0; first < systems.length; first += MOST_LANES) {
            int64_t lanes = smaller(systems.length - first, MOST_LANES);
            struct operand operands[OPERANDS];
            for (int i = 0; i < OPERANDS; i++)
                operands[i] =
                    (struct operand){element_at(in[i], rows.at[i] + first * systems.steps[i]),
                                     in[i]->strides[last], systems.steps[i]};
            (x->dtype == IVYC_FLOAT32 ? solve_lanes_f32 : solve_lanes_f64)(
                operands, n, lanes, scratch, element_at(x, x->offset + done * n));
            done += lanes;
        }
    } while (walk_next(&rows));
    host->release(scratch);
    return IVYC_OK;
}
