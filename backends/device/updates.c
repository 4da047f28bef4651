/* Optimiser steps, in place. */
#include "backends/device/shared.h"

#include "backends/device/kernels/updates.h"

EMBED(update_kernels, "backends/device/kernels/updates.h");

static const char descend_name[] = "descend", adam_name[] = "adam";

ivyc_status load_updates(struct device *device) {
    void *function;
    for (int dtype = 1; dtype < DTYPE_LIMIT; dtype++) {
        if (!computes_in_float(dtype) || (dtype == IVYC_FLOAT64 && !device->has_float64)) continue;
        TRY(find_named(device, (struct named_kernel){update_kernels, descend_name, dtype},
                       &function));
        TRY(find_named(device, (struct named_kernel){update_kernels, adam_name, dtype}, &function));
    }
    return IVYC_OK;
}

static ivyc_status update(struct device *device, const char *name, const ivyc_view *const *in,
                          int count) {
    struct updating p = {.count = in[0]->count};
    struct buffer *buffers[sizeof p.starts / sizeof *p.starts];
    for (int i = 0; i < count; i++) {
        p.starts[i] = in[i]->offset;
        buffers[i] = in[i]->buffer;
    }
    return launch(device, (struct named_kernel){update_kernels, name, in[0]->dtype},
                  divide_up(p.count, pack_width(in[0]->item_size)), buffers, count, &p, sizeof p);
}

DEVICE_SLOT(device_descend) {
    (void)out;
    return update(device, descend_name, in, 3);
}

DEVICE_SLOT(device_adam) {
    (void)out;
    return update(device, adam_name, in, 5);
}
