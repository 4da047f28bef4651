/* The product of complex arrays. */
#include "backends/openblas/openblas.h"

struct product {
    const ivyc_view *const *in, *out;
};

/* A point's parts are `gaps` apart in each operand. The loop for adjacent points vectorises. */
#define MULTIPLY_ROW(T)                                                                            \
    static inline void multiply_##T(T *restrict y, const T *a, const T *b, int64_t n,              \
                                    int64_t a_step, int64_t b_step, int64_t a_gap,                 \
                                    int64_t b_gap) {                                               \
        for (int64_t i = 0; i < n; i++) {                                                          \
            T p = a[i * a_step], q = a[i * a_step + a_gap], r = b[i * b_step],                     \
              s = b[i * b_step + b_gap];                                                           \
            y[2 * i] = p * r - q * s;                                                              \
            y[2 * i + 1] = p * s + q * r;                                                          \
        }                                                                                          \
    }                                                                                              \
    static void multiply_row_##T(void *y, const void *a, const void *b, int64_t n,                 \
                                 const int64_t *steps, const int64_t *gaps) {                      \
        if (steps[0] == 2 && steps[1] == 2 && gaps[0] == 1 && gaps[1] == 1)                        \
            multiply_##T(y, a, b, n, 2, 2, 1, 1);                                                  \
        else                                                                                       \
            multiply_##T(y, a, b, n, steps[0], steps[1], gaps[0], gaps[1]);                        \
    }
MULTIPLY_ROW(float)
MULTIPLY_ROW(double)

static ivyc_status multiply_stretch(void *user, int64_t first, int64_t end) {
    const struct product *all = user;
    const ivyc_view *a = all->in[0], *b = all->in[1], *y = all->out;
    const int64_t gaps[] = {a->strides[a->rank - 1], b->strides[b->rank - 1]};
    struct walk rows;
    walk_over(&rows, VIEWS(a, b), FIRST_AXES(a->rank - 1));
    struct walk_axis row = walk_take_row(&rows);
    walk_skip(&rows, first / row.length);
    for (int64_t column = first % row.length, count; first < end;
         first += count, column = 0, walk_next(&rows)) {
        count = smaller(row.length - column, end - first);
        (y->dtype == IVYC_FLOAT32 ? multiply_row_float : multiply_row_double)(
            element_at(y, y->offset + 2 * first), element_at(a, rows.at[0] + column * row.steps[0]),
            element_at(b, rows.at[1] + column * row.steps[1]), count, row.steps, gaps);
    }
    return IVYC_OK;
}

SLOT(openblas_complex_mul) {
    return share(out[0]->count / 2, 0.7, 16, multiply_stretch, &(struct product){in, out[0]});
}
