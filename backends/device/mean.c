/* The mean: a sum in the widest float that the device has, and then a division. */
#include "backends/device/shared.h"

#include "backends/device/kernels/mean.h"

EMBED(mean_kernels, "backends/device/kernels/mean.h");

DEVICE_SLOT(device_mean) {
    const ivyc_view *x = in[0], *y = out[0];
    struct own_view sums;
    TRY(scratch_view(device, &sums, wide_dtype(device, y->dtype), y->rank, y->shape));
    struct recipe recipe = {1, NO_OPERATION, IVYC_OP_ADD, x->dtype, sums.view.dtype};
    TRY(run_recipe(device, recipe, VIEWS(x, &sums.view), folded_axes(y)));
    struct averaging p = {y->count, x->count / y->count, y->offset};
    return LAUNCH(device, mean_kernels, divide_sums, y->dtype, y->count,
                  BUFFERS(sums.view.buffer, y->buffer), p);
}
