/* Picking from each line of a tensor by that line's own indices. */
#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

/* A gather by coordinates. An axis along which x is only broadcast needs none. */
static const ivyc_tensor *gather_by_coordinates(const ivyc_tensor *x, const ivyc_tensor *indices,
                                                int axis) {
    const ivyc_tensor *coordinates[MAX_RANK];
    struct dims shape = {.count = 0};
    for (int i = 0; i < rank_of(x); i++) {
        if (i != axis && x->dims[i] == 1) continue;
        coordinates[shape.count] = flattened(
            i == axis ? indices : broadcast(positions_along(indices, i), shape_of(indices)));
        dims_add(&shape, x->dims[i]);
    }
    const ivyc_tensor *rows = ivyc_stack((ivyc_tensor *const *)coordinates, shape.count, 1);
    return reshaped(gather_at(reshaped(x, as_ints(&shape)), rows, 0), shape_of(indices));
}

static COMPOSITION(compose_take) {
    out[0] = gather_by_coordinates(in[0], in[1], settings_of(op)->axis);
}

static const struct primitive take_primitive = {.name = "take_along_axis",
                                                .effects = MAY_FAIL,
                                                .slot = SLOT_TAKE_ALONG_AXIS,
                                                .compose = compose_take,
                                                .slot_cost = 3,
                                                .kernel_cost = 20,
                                                .batch = batch_along_axis};

const ivyc_tensor *take_along(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    if (!x || !indices) return NULL;
    struct dims shape;
    dims_set(&shape, shape_of(indices));
    for (int i = 0; i < shape.count; i++)
        if (i != axis && shape.values[i] == 1) shape.values[i] = x->dims[i];
    return APPLY(tensor_new(x->backend, dtype_of(x), as_ints(&shape)),
                 OP(&take_primitive, &(ivyc_settings){.axis = axis}), x,
                 broadcast(indices, as_ints(&shape)));
}

static const ivyc_tensor *take_along_axis(const ivyc_tensor *x, const ivyc_tensor *indices,
                                          int axis) {
    if (!x) return NULL;
    bool fits = rank_of(indices) == rank_of(x);
    if (fits && !check_axis(&axis, rank_of(x))) return NULL;
    for (int i = 0; i < rank_of(x) && fits; i++)
        fits =
            i == axis || x->dims[i] == indices->dims[i] || x->dims[i] == 1 || indices->dims[i] == 1;
    if (!fits)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "indices %s do not fit shape %s; they need its rank, and must broadcast "
                         "with it off axis %d",
                         SHAPE_TEXT(indices), SHAPE_TEXT(x), axis);
    return take_along(x, as_indices(indices, x->backend), axis);
}

ivyc_tensor *ivyc_take_along_axis(const ivyc_tensor *x, const ivyc_tensor *indices, int axis) {
    return TENSOR_CALL(take_along_axis(as_tensor(x), indices, axis), x, indices);
}
