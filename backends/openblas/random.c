/* Random draws. */
#include "backends/openblas/openblas.h"

#include <string.h>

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
    const ivyc_view *uniform, *out;
    const void *moments;
};

/* With `spare`, the second result goes there. */
static void transform(const struct pairs *all, int64_t first, int64_t end, void *spare) {
    const ivyc_view *uniform = all->uniform, *out = all->out;
    int64_t count = uniform->shape[1];
    loops.normal(out->dtype, end - first, element_at(out, out->offset + first),
                 spare ? spare : element_at(out, out->offset + count + first),
                 element_at(uniform, uniform->offset + first),
                 element_at(uniform, uniform->offset + count + first), all->moments);
}

static ivyc_status transform_pairs(void *user, int64_t first, int64_t end) {
    transform(user, first, end, NULL);
    return IVYC_OK;
}

SLOT(openblas_box_muller) {
    struct pairs all = {in[0], out[0], ivyc_view_data(in[1])};
    int64_t whole = out[0]->count / 2;
    double unwanted;
    if (whole < in[0]->shape[1]) transform(&all, whole, whole + 1, &unwanted);
    return share(whole, 0.4 * out[0]->item_size, 64, transform_pairs, &all);
}

/* Up to MOST_DRAWN elements, which need not start a block. */
static void draw_uniform(ivyc_dtype dtype, int64_t first, int64_t count, char *out,
                         const uint64_t *state, const void *range) {
    int64_t size = dtype_bytes(dtype), in_a_block = 1 << elements_shift(dtype),
            skipped = first % in_a_block;
    uint64_t moved[] = {state[0], state[1], state[2] + (uint64_t)(first / in_a_block)};
    uint64_t spare[MOST_DRAWN + 4];
    loops.uniform(dtype, 0, skipped + count, skipped ? (void *)spare : out, moved, range);
    if (skipped) memcpy(out, (char *)spare + skipped * size, (size_t)(count * size));
}

void draw_for_kernel(int dtype, int64_t first, int64_t count, void *out, int64_t pairs,
                     const void *state, const void *range, const void *moments) {
    enum { STRETCH = 256 };
    if (!moments) draw_uniform(dtype, first, count, out, state, range);
    for (int64_t done = 0, n; moments && done < count; done += n) {
        uint64_t u[STRETCH], v[STRETCH], unwanted[STRETCH];
        int64_t pair = (first + done) % pairs;
        bool is_second = first + done >= pairs;
        void *wanted = (char *)out + done * dtype_bytes(dtype);
        n = smaller(smaller(count - done, pairs - pair), STRETCH);
        draw_uniform(dtype, pair, n, (char *)u, state, range);
        draw_uniform(dtype, pairs + pair, n, (char *)v, state, range);
        loops.normal(dtype, n, is_second ? unwanted : wanted, is_second ? wanted : unwanted, u, v,
                     moments);
    }
}
