/* Random draws. */
#include "backends/openblas/openblas.h"

struct drawing {
    const ivyc_view *out;
    const void *state, *range;
};

static ivyc_status draw_stretch(void *user, int64_t first, int64_t end) {
    const struct drawing *all = user;
    loops.uniform(all->out->dtype, first, end, ivyc_view_data(all->out), all->state, all->range);
    return IVYC_OK;
}

SLOT(openblas_uniform) {
    struct drawing all = {out[0], ivyc_view_data(in[0]), ivyc_view_data(in[1])};
    return share(out[0]->count, out[0]->dtype == IVYC_FLOAT32 ? 0.6 : 2, 64, draw_stretch, &all);
}

SLOT(openblas_integers) { return openblas_uniform(context, in, out, settings); }

struct rows {
    const ivyc_view *states, *range, *out;
    int64_t length;
};

static ivyc_status draw_some_rows(void *user, int64_t first, int64_t end) {
    const struct rows *all = user;
    for (int64_t i = first; i < end; i++)
        loops.uniform(all->out->dtype, 0, all->length,
                      element_at(all->out, all->out->offset + i * all->length),
                      (const void *)element_at(all->states, all->states->offset + 3 * i),
                      ivyc_view_data(all->range));
    return IVYC_OK;
}

SLOT(openblas_draw_rows) {
    int64_t rows = in[0]->count / 3;
    struct rows all = {in[0], in[1], out[0], out[0]->count / rows};
    return share(rows, 20 + 2 * (double)all.length, 1, draw_some_rows, &all);
}

struct pairs {
    const float *u, *v, *moments;
    float *first, *second;
};

static ivyc_status transform_pairs(void *user, int64_t first, int64_t end) {
    const struct pairs *all = user;
    loops.normal(end - first, all->first + first, all->second + first, all->u + first,
                 all->v + first, all->moments[0], all->moments[1]);
    return IVYC_OK;
}

SLOT(openblas_box_muller) {
    if (out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    int64_t count = in[0]->shape[1], whole = out[0]->count / 2;
    const float *u = ivyc_view_data(in[0]);
    float *values = ivyc_view_data(out[0]), unwanted;
    struct pairs all = {u, u + count, ivyc_view_data(in[1]), values, values + count};
    if (whole < count)
        loops.normal(1, values + whole, &unwanted, u + whole, all.v + whole, all.moments[0],
                     all.moments[1]);
    return share(whole, 1.5, 64, transform_pairs, &all);
}
