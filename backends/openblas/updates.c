/* Optimiser steps, in place. Each works on its inputs, since the outputs are the same views. */
#include "backends/openblas/openblas.h"

static void *from_element(const ivyc_view *view, int64_t first) {
    return element_at(view, view->offset + first);
}

static ivyc_status descend_stretch(void *user, int64_t first, int64_t end) {
    const ivyc_view *const *in = user;
    loops.updates[in[0]->dtype].descend(from_element(in[0], first), from_element(in[1], first),
                                        ivyc_view_data(in[2]), end - first);
    return IVYC_OK;
}

SLOT(openblas_descend) { return share(out[0]->count, 0.2, 16, descend_stretch, (void *)in); }

static ivyc_status adam_stretch(void *user, int64_t first, int64_t end) {
    const ivyc_view *const *in = user;
    loops.updates[in[0]->dtype].adam(from_element(in[0], first), from_element(in[1], first),
                                     from_element(in[2], first), from_element(in[3], first),
                                     ivyc_view_data(in[4]), end - first);
    return IVYC_OK;
}

SLOT(openblas_adam) { return share(out[0]->count, 0.8, 16, adam_stretch, (void *)in); }
