/* Copies, casts and concatenation. */
#include "backends/device/shared.h"

#include "backends/device/kernels/copy.h"

EMBED(copy_kernels, "backends/device/kernels/copy.h");

static struct number_format format_of(ivyc_dtype dtype) {
    return (struct number_format){dtype_bytes(dtype), fraction_bits(dtype), is_signed(dtype),
                                  dtype == IVYC_BOOL};
}

static bool has_recipe(const struct device *device, ivyc_dtype from, ivyc_dtype to) {
    return device_casts(from, to) &&
           ((from != IVYC_FLOAT64 && to != IVYC_FLOAT64) || device->has_float64);
}

ivyc_status copy_view(struct device *device, const ivyc_view *from, const ivyc_view *to) {
    struct recipe recipe = {1, NO_OPERATION, NO_FOLD, from->dtype, to->dtype};
    if (from->dtype == to->dtype) recipe.from = recipe.to = dtype_of_size(to->item_size);
    if (from->dtype == to->dtype || has_recipe(device, from->dtype, to->dtype))
        return run_recipe(device, recipe, VIEWS(from, to), 0);
    struct conversion p = {.from = format_of(from->dtype), .to = format_of(to->dtype)};
    layout_over(&p.layout, VIEWS(from, to), ~0U);
    return LAUNCH(device, copy_kernels, convert_any, IVYC_UINT8, to->count,
                  BUFFERS(from->buffer, to->buffer), p);
}

ivyc_status fill_with_zeros(struct device *device, const ivyc_view *x) {
    ivyc_dtype dtype = dtype_of_size(x->item_size);
    return run_recipe(device, (struct recipe){0, ZEROS, NO_FOLD, dtype, dtype}, &x, 1, 0);
}

DEVICE_SLOT(device_copy) { return copy_view(device, in[0], out[0]); }

DEVICE_SLOT(device_concatenate) {
    struct own_view part;
    own_view(&part, out[0]);
    for (int64_t i = 0; i < settings->inputs; i++) {
        part.shape[settings->axis] = in[i]->shape[settings->axis];
        refresh_view(&part);
        TRY(copy_view(device, in[i], &part.view));
        part.view.offset += part.shape[settings->axis] * part.strides[settings->axis];
    }
    return IVYC_OK;
}
