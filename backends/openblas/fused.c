/* Optional slots that do in one pass what their composed forms do in many. */
#include "backends/openblas/openblas.h"

#include <tgmath.h>

#define T float
#define TYPED(name) name##_f32
#include "backends/openblas/fused_typed.h"
#define T double
#define TYPED(name) name##_f64
#include "backends/openblas/fused_typed.h"

#define BY_TYPE(name) (all->out[0]->dtype == IVYC_FLOAT32 ? name##_f32 : name##_f64)

/* Dense operands, and a last one that every item shares. */
struct operands {
    const ivyc_view *const *out;
    const void *in[2], *numbers;
};

static void *output_from(const struct operands *all, int place, int64_t element) {
    return element_at(all->out[place], all->out[place]->offset + element);
}

static const void *input_from(const struct operands *all, int place, int64_t element) {
    return (const char *)all->in[place] + element * all->out[0]->item_size;
}

static ivyc_status over_vectors(const ivyc_view *const *in, int inputs, const ivyc_view *const *out,
                                stretch_work *work) {
    void *scratch[2] = {NULL};
    struct operands all = {.out = out};
    bool packed = true;
    for (int i = 0; i < inputs; i++) packed &= (all.in[i] = dense_data(in[i], &scratch[i])) != NULL;
    if (packed) share(in[0]->count / 3, 2, 16, work, &all);
    for (int i = 0; i < inputs; i++) host->release(scratch[i]);
    return packed ? IVYC_OK : IVYC_ERROR_MEMORY;
}

static ivyc_status skew_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    BY_TYPE(skew_symmetric)
    (input_from(all, 0, 3 * first), output_from(all, 0, 9 * first), end - first);
    return IVYC_OK;
}

SLOT(openblas_skew_symmetric) { return over_vectors(in, 1, out, skew_stretch); }

static ivyc_status cross_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    BY_TYPE(cross)
    (input_from(all, 0, 3 * first), input_from(all, 1, 3 * first), output_from(all, 0, 3 * first),
     end - first);
    return IVYC_OK;
}

SLOT(openblas_cross) { return over_vectors(in, 2, out, cross_stretch); }

static ivyc_status resample_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    BY_TYPE(bilinear_resample)
    (all->in[0], all->in[1], output_from(all, 0, first * all->out[0]->shape[2]), first, end);
    return IVYC_OK;
}

SLOT(openblas_bilinear_resample) {
    return share(in[1]->count / 2, 8 + (double)in[0]->shape[3], 16, resample_stretch,
                 &(struct operands){out, {in[0], in[1]}, NULL});
}

static ivyc_status ramp_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    const double *numbers = all->numbers;
    loops.rows->ramp(output_from(all, 0, 0), first, end, numbers[0], numbers[1]);
    if (end == all->out[0]->count) *(float *)output_from(all, 0, end - 1) = (float)numbers[2];
    return IVYC_OK;
}

SLOT(openblas_ramp) {
    if (out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    return share(out[0]->count, 0.2, 16, ramp_stretch,
                 &(struct operands){.out = out, .numbers = ivyc_view_data(in[0])});
}

static ivyc_status descend_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    loops.updates[all->out[0]->dtype].descend(output_from(all, 0, first), input_from(all, 0, first),
                                              all->numbers, end - first);
    return IVYC_OK;
}

SLOT(openblas_descend) {
    return share(out[0]->count, 0.2, 16, descend_stretch,
                 &(struct operands){out, {ivyc_view_data(in[1])}, ivyc_view_data(in[2])});
}

static ivyc_status adam_stretch(void *user, int64_t first, int64_t end) {
    const struct operands *all = user;
    loops.updates[all->out[0]->dtype].adam(output_from(all, 0, first), output_from(all, 1, first),
                                           output_from(all, 2, first), input_from(all, 0, first),
                                           all->numbers, end - first);
    return IVYC_OK;
}

SLOT(openblas_adam) {
    return share(out[0]->count, 0.8, 16, adam_stretch,
                 &(struct operands){out, {ivyc_view_data(in[3])}, ivyc_view_data(in[4])});
}
