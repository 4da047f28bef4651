/* Running sums and products, and the recurrence that their gradients need. */
#include "backends/openblas/openblas.h"

enum { MOST_COLUMNS = 1024 };

/* Lines that follow each other in the result go two at a time, since each step waits for the one
 * before. Others run side by side, so that a scan over an outer axis reads in order. */
#define SCAN(name, T, Wide, operator, identity)                                                    \
    static void name(const void *from, void *to, const struct walk_axis *axis,                     \
                     const struct walk_axis *lines) {                                              \
        const struct walk_axis along = *axis, beside = *lines;                                     \
        const T *x = from;                                                                         \
        T *y = to; /* NOLINT(bugprone-macro-parentheses) */                                        \
        if (along.steps[1] == 1) {                                                                 \
            for (int64_t j = 0; j < beside.length; j += 2) {                                       \
                int64_t k = j + 1 < beside.length ? j + 1 : j;                                     \
                Wide first = identity, second = identity;                                          \
                for (int64_t i = 0, at = 0; i < along.length; i++, at += along.steps[0]) {         \
                    first = first operator(Wide) x[j * beside.steps[0] + at];                      \
                    y[j * beside.steps[1] + i] = (T)first;                                         \
                    if (k == j) continue;                                                          \
                    second = second operator(Wide) x[k * beside.steps[0] + at];                    \
                    y[k * beside.steps[1] + i] = (T)second;                                        \
                }                                                                                  \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        Wide running[MOST_COLUMNS];                                                                \
        const int64_t columns = beside.length;                                                     \
        for (int64_t j = 0; j < columns; j++) running[j] = identity;                               \
        for (int64_t i = 0; i < along.length; i++)                                                 \
            for (int64_t j = 0; j < columns; j++)                                                  \
                y[i * along.steps[1] + j * beside.steps[1]] =                                      \
                    (T)(running[j] = running[j] operator(Wide)                                     \
                            x[i * along.steps[0] + j * beside.steps[0]]);                          \
    }
SCAN(sum_f32, float, double, +, 0)
SCAN(sum_f64, double, double, +, 0)
SCAN(sum_i64, int64_t, uint64_t, +, 0)
SCAN(product_f32, float, double, *, 1)
SCAN(product_f64, double, double, *, 1)
SCAN(product_i64, int64_t, uint64_t, *, 1)

struct scanning {
    const ivyc_view *x, *y;
    int axis;
    void (*scan)(const void *, void *, const struct walk_axis *, const struct walk_axis *);
};

static ivyc_status scan_lines(void *user, int64_t first, int64_t end) {
    const struct scanning *all = user;
    const ivyc_view *x = all->x, *y = all->y;
    struct walk lines;
    walk_over(&lines, VIEWS(x, y), ALL_AXES_BUT(all->axis));
    struct walk_axis along = {x->shape[all->axis], {x->strides[all->axis], y->strides[all->axis]}},
                     beside = walk_take_row(&lines), some = beside;
    walk_skip(&lines, first / beside.length);
    for (int64_t line = first % beside.length; first < end; first += some.length) {
        some.length = smaller(smaller(MOST_COLUMNS, beside.length - line), end - first);
        all->scan(element_at(x, lines.at[0] + line * beside.steps[0]),
                  element_at(y, lines.at[1] + line * beside.steps[1]), &along, &some);
        if ((line += some.length) < beside.length) continue;
        line = 0;
        walk_next(&lines);
    }
    return IVYC_OK;
}

SLOT(openblas_scan) {
    static void (*const scans[2][DTYPE_LIMIT])(const void *, void *, const struct walk_axis *,
                                               const struct walk_axis *) = {
        {[IVYC_INT64] = sum_i64, [IVYC_FLOAT32] = sum_f32, [IVYC_FLOAT64] = sum_f64},
        {[IVYC_INT64] = product_i64, [IVYC_FLOAT32] = product_f32, [IVYC_FLOAT64] = product_f64},
    };
    struct scanning all = {in[0], out[0], settings->axis,
                           scans[settings->op == IVYC_OP_MUL][in[0]->dtype]};
    int64_t n = in[0]->shape[all.axis];
    return share(in[0]->count / n, 0.6 * (double)n, out[0]->strides[all.axis] == 1 ? 2 : 64,
                 scan_lines, &all);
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
