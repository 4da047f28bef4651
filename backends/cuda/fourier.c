/* Fourier transforms by cuFFT. */
#include "backends/cuda/card.h"

#include <string.h>

/* A graph may refer to a plan's tables, so no plan is destroyed once it has run. Gives NULL if
 * there is no room for another. */
static struct fft_plan *entry_for(struct card *card, const struct fft_shape *shape) {
    for (struct fft_plan *entry = card->fft_plans; entry < card->fft_plans + MOST_FFT_PLANS;
         entry++)
        if (entry->shape.n == 0 || memcmp(&entry->shape, shape, sizeof *shape) == 0) return entry;
    return NULL;
}

/* Work areas come from our scratch memory, and so take none between calls. */
static ivyc_status describe(cufftHandle plan, struct fft_shape shape, size_t *work_bytes) {
    TRY(FFT(cufftSetAutoAllocation, plan, 0));
    return FFT(cufftMakePlanMany64, plan, 1, &shape.n, &shape.n, shape.stride, shape.distance,
               &shape.n, shape.stride, shape.distance, (cufftType)shape.type, shape.batch,
               work_bytes);
}

static ivyc_status make_plan(struct card *card, const struct fft_shape *shape,
                             struct fft_plan *entry) {
    make_room(&card->device);
    TRY(FFT(cufftCreate, &entry->plan));
    ivyc_status status = describe(entry->plan, *shape, &entry->work_bytes);
    if (status == IVYC_OK)
        entry->shape = *shape;
    else
        (void)cufftDestroy(entry->plan);
    return status;
}

/* A plan has one axis of lines. It takes the longer of the two, and a loop takes the other. */
DEVICE_SLOT(cuda_fourier) {
    struct card *card = card_of(device);
    const ivyc_view *x = in[0], *y = out[0];
    int64_t outer = x->shape[0], n = x->shape[1], inner = x->shape[2];
    bool is_single = x->dtype == IVYC_FLOAT32, batches_outer = outer >= inner;
    struct fft_shape shape = {n, inner, batches_outer ? n * inner : 1,
                              batches_outer ? outer : inner, is_single ? CUFFT_C2C : CUFFT_Z2Z};
    struct fft_plan *entry = entry_for(card, &shape);
    /* cuFFT needs each complex number to be aligned as a whole. */
    uintptr_t addresses = (uintptr_t)first_element(x) | (uintptr_t)first_element(y);
    if (!entry || addresses % (2 * (size_t)x->item_size) != 0) return IVYC_ERROR_UNSUPPORTED;
    if (entry->shape.n == 0) TRY(make_plan(card, &shape, entry));

    struct buffer *work;
    TRY(scratch(device, entry->work_bytes + 1, &work));
    TRY(FFT(cufftSetWorkArea, entry->plan, memory_of(work)));
    TRY(FFT(cufftSetStream, entry->plan, stream_of(card)));
    int direction = settings->op & IVYC_FOURIER_BACKWARD ? CUFFT_INVERSE : CUFFT_FORWARD;
    for (int64_t i = 0; i < (batches_outer ? inner : outer); i++) {
        int64_t skipped = 2 * i * (batches_outer ? 1 : n * inner) * x->item_size;
        void *from = (char *)first_element(x) + skipped, *to = (char *)first_element(y) + skipped;
        TRY(is_single ? FFT(cufftExecC2C, entry->plan, from, to, direction)
                      : FFT(cufftExecZ2Z, entry->plan, from, to, direction));
    }
    return IVYC_OK;
}
