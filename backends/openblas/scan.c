/* Running sums and products, and the recurrence that their gradients need. */
#include "backends/openblas/openblas.h"

enum { MOST_COLUMNS = 1024 };

/* Up to MOST_COLUMNS lines run side by side, so that a scan over an outer axis reads in order. */
#define SCAN(name, T, Wide, operator, identity)                                                    \
    static void name(const void *from, void *to, struct walk_axis along,                           \
                     struct walk_axis beside) {                                                    \
        const T *x = from;                                                                         \
        Wide running[MOST_COLUMNS];                                                                \
        if (beside.length == 1) {                                                                  \
            Wide total = identity;                                                                 \
            for (int64_t i = 0; i < along.length; i++)                                             \
                ((T *)to)[i * along.steps[1]] =                                                    \
                    (T)(total = total operator(Wide) x[i * along.steps[0]]);                       \
            return;                                                                                \
        }                                                                                          \
        for (int64_t j = 0; j < beside.length; j++) running[j] = identity;                         \
        for (int64_t i = 0; i < along.length; i++)                                                 \
            for (int64_t j = 0; j < beside.length; j++)                                            \
                ((T *)to)[i * along.steps[1] + j * beside.steps[1]] =                              \
                    (T)(running[j] = running[j] operator(Wide)                                     \
                            x[i * along.steps[0] + j * beside.steps[0]]);                          \
    }
SCAN(sum_f32, float, double, +, 0)
SCAN(sum_f64, double, double, +, 0)
SCAN(sum_i64, int64_t, uint64_t, +, 0)
SCAN(product_f32, float, double, *, 1)
SCAN(product_f64, double, double, *, 1)
SCAN(product_i64, int64_t, uint64_t, *, 1)

SLOT(openblas_scan) {
    static void (*const scans[2][DTYPE_LIMIT])(const void *, void *, struct walk_axis,
                                               struct walk_axis) = {
        {[IVYC_INT64] = sum_i64, [IVYC_FLOAT32] = sum_f32, [IVYC_FLOAT64] = sum_f64},
        {[IVYC_INT64] = product_i64, [IVYC_FLOAT32] = product_f32, [IVYC_FLOAT64] = product_f64},
    };
    const ivyc_view *x = in[0], *y = out[0];
    int axis = settings->axis;
    struct walk lines;
    walk_over(&lines, VIEWS(x, y), ALL_AXES_BUT(axis));
    struct walk_axis along = {x->shape[axis], {x->strides[axis], y->strides[axis]}};
    struct walk_axis beside =
        along.steps[1] == 1 ? (struct walk_axis){1, {0}} : walk_take_row(&lines);
    do {
        for (int64_t first = 0; first < beside.length; first += MOST_COLUMNS) {
            struct walk_axis some = beside;
            some.length = smaller(MOST_COLUMNS, beside.length - first);
            scans[settings->op == IVYC_OP_MUL][x->dtype](
                element_at(x, lines.at[0] + first * beside.steps[0]),
                element_at(y, lines.at[1] + first * beside.steps[1]), along, some);
        }
    } while (walk_next(&lines));
    return IVYC_OK;
}

#define RECURRENCE(name, T)                                                                        \
    static void name(const T a[], const T b[], T y[], struct walk_axis along) {                    \
        double value = 0;                                                                          \
        for (int64_t i = 0; i < along.length; i++) {                                               \
            if (i > 0) value *= a[i * along.steps[0]];                                             \
            value += b[i * along.steps[1]];                                                        \
            y[i * along.steps[2]] = (T)value;                                                      \
        }                                                                                          \
    }
RECURRENCE(recur_f32, float)
RECURRENCE(recur_f64, double)

SLOT(openblas_recurrence) {
    const ivyc_view *a = in[0], *b = in[1], *y = out[0];
    int axis = settings->axis;
    struct walk lines;
    walk_over(&lines, VIEWS(a, b, y), ALL_AXES_BUT(axis));
    struct walk_axis along = {y->shape[axis],
                              {a->strides[axis], b->strides[axis], y->strides[axis]}};
    do {
        void *factors = element_at(a, lines.at[0]), *terms = element_at(b, lines.at[1]),
             *results = element_at(y, lines.at[2]);
        if (y->dtype == IVYC_FLOAT32)
            recur_f32(factors, terms, results, along);
        else
            recur_f64(factors, terms, results, along);
    } while (walk_next(&lines));
    return IVYC_OK;
}
