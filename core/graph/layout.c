#include "core/graph/layout.h"

/* Turns `view`, which has the view's shape and writes to `strides`, into that view of `source`. */
static void map_view(const struct index_map *map, const ivyc_view *source, ivyc_view *view,
                     int64_t *strides) {
    view->buffer = source->buffer;
    view->offset = source->offset;
    view->strides = strides;
    for (int axis = 0; axis < source->rank && view->count > 0; axis++)
        view->offset += map->start[axis] * source->strides[axis];
    for (int axis = 0; axis < view->rank; axis++)
        strides[axis] =
            map->source[axis] < 0 ? 0 : map->step[axis] * source->strides[map->source[axis]];
    view_update_dense(view);
}

ivyc_status copy_view(const struct backend *backend, const ivyc_view *from, const ivyc_view *to) {
    if (to->count == 0) return IVYC_OK;
    return run_slot(backend, &(struct slot_call){SLOT_COPY, &from, &to, 1, 1, &no_settings});
}

ivyc_status copy_into_new(ivyc_tensor *copy, const ivyc_tensor *x) {
    if (!copy || !tensor_allocate(copy)) return failure();
    return copy_view(copy->backend, &x->view, &copy->view);
}

ivyc_status execute_view(const struct op *op, const ivyc_tensor *const *inputs, ivyc_tensor *out) {
    tensor_share(out, inputs[0]);
    map_view(op->parameters, &inputs[0]->view, &out->view, strides_of(out));
    return IVYC_OK;
}

ivyc_status write_through_map(const ivyc_tensor *x, const struct index_map *map,
                              const ivyc_tensor *value) {
    int64_t strides[MAX_RANK];
    ivyc_view part = value->view;
    map_view(map, &x->view, &part, strides);
    return copy_view(x->backend, &value->view, &part);
}

ivyc_status take_or_copy(ivyc_tensor *out, const ivyc_tensor *x, const ivyc_tensor *update) {
    if (!(x->flags & TENSOR_EXPENDABLE) || x == update || !x->view.dense ||
        !storage_claim(x->storage))
        return copy_into_new(out, x);
    tensor_alias(out, x);
    return IVYC_OK;
}

ivyc_status execute_set_view(const struct op *op, const ivyc_tensor *const *inputs,
                             ivyc_tensor *out) {
    ivyc_status status = take_or_copy(out, inputs[0], inputs[1]);
    return status == IVYC_OK ? write_through_map(out, op->parameters, inputs[1]) : status;
}

bool strides_for_reshape(const ivyc_view *x, ivyc_ints shape, int64_t *strides) {
    /* From the last axis back, each new axis is cut from a run of evenly spaced elements. */
    int64_t run = 1, stride = 1;
    int next = x->rank - 1;
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        while (run % shape.values[axis] != 0) {
            while (x->shape[next] == 1) next--;
            if (run == 1)
                stride = x->strides[next];
            else if (x->strides[next] != stride * run)
                return false;
            run *= x->shape[next--];
        }
        strides[axis] = stride;
        stride *= shape.values[axis];
        run /= shape.values[axis];
    }
    return true;
}

ivyc_status execute_reshape(const struct op *op, const ivyc_tensor *const *inputs,
                            ivyc_tensor *out) {
    (void)op;
    const ivyc_tensor *x = inputs[0];
    if (x->view.dense) {
        tensor_share(out, x);
        return IVYC_OK;
    }
    int64_t strides[MAX_RANK] = {0};
    if (strides_for_reshape(&x->view, shape_of(out), strides)) {
        tensor_share(out, x);
        for (int axis = 0; axis < rank_of(out); axis++) strides_of(out)[axis] = strides[axis];
        view_update_dense(&out->view);
    } else {
        adaptation_begin(SPAN_COPY);
        ivyc_tensor *copy = tensor_like(x);
        ivyc_status status = copy_into_new(copy, x);
        adaptation_end();
        if (status != IVYC_OK) return status;
        tensor_share(out, copy);
        tensor_free(copy);
    }
    return IVYC_OK;
}
