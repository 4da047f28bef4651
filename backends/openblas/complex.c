/* The product of complex arrays. */
#include "backends/openblas/openblas.h"

struct factors {
    const ivyc_view *const *in, *out;
};

static ivyc_status multiply_stretch(void *user, int64_t first, int64_t end) {
    const struct factors *all = user;
    const ivyc_view *a = all->in[0], *b = all->in[1], *y = all->out;
    const int64_t gaps[] = {a->strides[a->rank - 1], b->strides[b->rank - 1]};
    struct walk rows;
    walk_over(&rows, VIEWS(a, b), FIRST_AXES(a->rank - 1));
    struct walk_axis row = walk_take_row(&rows);
    walk_skip(&rows, first / row.length);
    for (int64_t column = first % row.length, count; first < end;
         first += count, column = 0, walk_next(&rows)) {
        count = smaller(row.length - column, end - first);
        (y->dtype == IVYC_FLOAT32 ? loops.fourier_f32 : loops.fourier_f64)
            ->multiply(element_at(y, y->offset + 2 * first),
                       element_at(a, rows.at[0] + column * row.steps[0]),
                       element_at(b, rows.at[1] + column * row.steps[1]), count, row.steps, gaps);
    }
    return IVYC_OK;
}

SLOT(openblas_complex_mul) {
    return share(out[0]->count / 2, 0.7, 16, multiply_stretch, &(struct factors){in, out[0]});
}
