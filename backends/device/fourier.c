#include "backends/device/device.h"

#include <math.h>

/* The host needs only the stages and their radices. */
typedef double T, U, W;
#define INLINE static inline UNUSED
#define GLOBAL
#include "include/private/fourier.h"

#include "backends/device/kernels/fourier.h"

EMBED_TEXTS(fourier_kernels, ".ascii \"typedef T U;\\n\"\n" FILE_TEXT("include/private/fourier.h")
                                 FILE_TEXT("backends/device/kernels/fourier.h"));

static ivyc_status run_stages(struct device *device, const ivyc_view *x, const ivyc_view *y,
                              int how) {
    int64_t n = x->shape[1], stages = 0;
    for (int64_t rest = n; rest > 1; rest /= next_radix(rest)) stages++;
    struct buffer *roots;
    struct own_view spare = {0};
    TRY(scratch(device, (size_t)(2 * n * x->item_size), &roots));
    if (stages > 1) TRY(scratch_view(device, &spare, x->dtype, x->rank, x->shape));
    struct fourier_roots table = {n};
    TRY(LAUNCH(device, fourier_kernels, find_roots, x->dtype, n, BUFFERS(roots), table));
    for (int64_t done = 1; done < n; stages--) {
        const ivyc_view *to = stages % 2 ? y : &spare.view;
        int radix = next_radix(n / done);
        struct fourier_launch p = {
            {n / done / radix, done * y->shape[2], done, how & IVYC_FOURIER_BACKWARD},
            radix,
            y->count / 2 / radix,
            x->offset,
            to->offset};
        TRY(LAUNCH(device, fourier_kernels, run_butterflies, x->dtype, p.butterflies,
                   BUFFERS(x->buffer, to->buffer, roots), p));
        x = to;
        done *= radix;
    }
    return IVYC_OK;
}

DEVICE_SLOT(device_fourier) {
    struct own_view x;
    const ivyc_view *y = out[0];
    TRY(dense_view(device, &x, in[0]));
    device_slot *vendor = device->driver->fourier;
    ivyc_status status = vendor ? vendor(device, &(const ivyc_view *){&x.view}, out, settings)
                                : IVYC_ERROR_UNSUPPORTED;
    TRY(status == IVYC_ERROR_UNSUPPORTED ? run_stages(device, &x.view, y, settings->op) : status);
    if (!(settings->op & IVYC_FOURIER_SCALED)) return IVYC_OK;
    struct fourier_scaling p = {y->offset, y->count, y->shape[1]};
    return LAUNCH(device, fourier_kernels, scale_transform, y->dtype, y->count, BUFFERS(y->buffer),
                  p);
}
