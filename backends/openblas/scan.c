/* Running sums and products. */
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
