/* Slots that combine the elements along axes. */
#include "backends/ref/ref.h"

/* Folds the next `count` elements of the walk by halves, so that sums are pairwise. */
static double fold_reals(int op, const ivyc_view *x, int64_t base, struct walk *walk,
                         int64_t count) {
    if (count == 1) {
        double value = load_real(x, base + walk->at[0]);
        walk_next(walk);
        return value;
    }
    double first_half = fold_reals(op, x, base, walk, count / 2);
    return operate_on_reals(op, first_half, fold_reals(op, x, base, walk, count - count / 2), 0);
}

/* In order, since halves could overflow where the running product does not. */
static double multiply_reals(const ivyc_view *x, int64_t base, struct walk *walk) {
    double result = load_real(x, base + walk->at[0]);
    while (walk_next(walk)) result *= load_real(x, base + walk->at[0]);
    return result;
}

static int64_t fold_wholes(int op, const ivyc_view *x, int64_t base, struct walk *walk) {
    int64_t result = load_whole(x, base + walk->at[0]);
    while (walk_next(walk))
        result = operate_on_wholes(op, result, load_whole(x, base + walk->at[0]), 0);
    return result;
}

SLOT(ref_reduce) {
    const ivyc_view *x = in[0], *y = out[0];
    unsigned folded = folded_axes(y);
    struct walk results, terms;
    walk_over(&results, VIEWS(x, y), ~folded);
    walk_over(&terms, VIEWS(x), folded);
    do {
        int64_t base = results.at[0] - x->offset;
        if (is_real(x) && settings->op == IVYC_OP_MUL)
            store_real(y, results.at[1], multiply_reals(x, base, &terms));
        else if (is_real(x))
            store_real(y, results.at[1],
                       fold_reals(settings->op, x, base, &terms, x->count / y->count));
        else
            store_whole(y, results.at[1], fold_wholes(settings->op, x, base, &terms));
    } while (walk_next(&results));
    return IVYC_OK;
}

SLOT(ref_scan) {
    const ivyc_view *x = in[0], *y = out[0];
    int axis = settings->axis, op = settings->op;
    struct walk lines;
    walk_over(&lines, VIEWS(x, y), ALL_AXES_BUT(axis));
    do {
        int64_t whole = op == IVYC_OP_MUL;
        double real = (double)whole;
        for (int64_t i = 0; i < x->shape[axis]; i++) {
            int64_t from = lines.at[0] + i * x->strides[axis],
                    to = lines.at[1] + i * y->strides[axis];
            if (is_real(x))
                store_real(y, to, real = operate_on_reals(op, real, load_real(x, from), 0));
            else
                store_whole(y, to, whole = operate_on_wholes(op, whole, load_whole(x, from), 0));
        }
    } while (walk_next(&lines));
    return IVYC_OK;
}

SLOT(ref_recurrence) {
    const ivyc_view *a = in[0], *b = in[1], *y = out[0];
    int axis = settings->axis;
    struct walk lines;
    walk_over(&lines, VIEWS(a, b, y), ALL_AXES_BUT(axis));
    do {
        double value = 0;
        for (int64_t i = 0; i < y->shape[axis]; i++) {
            if (i > 0) value *= load_real(a, lines.at[0] + i * a->strides[axis]);
            value += load_real(b, lines.at[1] + i * b->strides[axis]);
            store_real(y, lines.at[2] + i * y->strides[axis], value);
        }
    } while (walk_next(&lines));
    return IVYC_OK;
}

SLOT(ref_matmul) {
    const ivyc_view *a = in[0], *b = in[1], *c = out[0];
    int row = c->rank - 2, column = c->rank - 1;
    struct walk cells;
    walk_over(&cells, VIEWS(a, b, c), FIRST_AXES(row));
    walk_add(&cells, (struct walk_axis){c->shape[row], {a->strides[row], 0, c->strides[row]}});
    walk_add(&cells,
             (struct walk_axis){c->shape[column], {0, b->strides[column], c->strides[column]}});
    do {
        double real = 0;
        uint64_t whole = 0;
        for (int64_t k = 0; k < a->shape[column]; k++) {
            int64_t left = cells.at[0] + k * a->strides[column],
                    right = cells.at[1] + k * b->strides[row];
            if (is_real(c))
                real += load_real(a, left) * load_real(b, right);
            else
                whole += (uint64_t)load_whole(a, left) * (uint64_t)load_whole(b, right);
        }
        if (is_real(c))
            store_real(c, cells.at[2], real);
        else
            store_whole(c, cells.at[2], (int64_t)whole);
    } while (walk_next(&cells));
    return IVYC_OK;
}
