#include "core/runtime/tensor.h"

#include "core/runtime/call.h"

#include <stdlib.h>

ivyc_tensor *handle_allocate(int rank) {
    size_t room = rank > POOLED_RANK ? (size_t)rank : POOLED_RANK;
    return allocate_items(1, sizeof(ivyc_tensor) + 2 * room * sizeof(int64_t));
}

void handle_discard(ivyc_tensor *x) {
    /* Under IVYC_DEBUG a freed handle stays readable for good, so that a later use is reported.
     * The list keeps leak checkers quiet. */
    static ivyc_tensor *_Atomic retired;
    if (switches.debug)
        x->older = atomic_exchange(&retired, x);
    else
        free(x);
}

void handles_trim(void) {
    while (this_thread.spare_handles) {
        ivyc_tensor *x = this_thread.spare_handles;
        this_thread.spare_handles = x->older;
        this_thread.cache_room += POOLED_HANDLE_BYTES;
        free(x);
    }
}

ivyc_tensor *tensor_new(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape) {
    /* Up to three lengths under 2^19 cannot overflow. Not checking those further takes about 2% off
     * a loop of small calls. */
    bool small = (unsigned)shape.count <= 3 && (shape.values || shape.count == 0);
    for (int axis = 0; small && axis < shape.count; axis++)
        small = (uint64_t)shape.values[axis] < 1 << 19;
    return LIKELY(small) || check_shape(shape) ? scope_adopt(handle_new(backend, dtype, shape))
                                               : NULL;
}

void tensor_share(ivyc_tensor *x, const ivyc_tensor *source) {
    x->storage = storage_retain(source->storage);
    x->view.buffer = source->view.buffer;
    x->view.offset = source->view.offset;
}

void tensor_alias(ivyc_tensor *x, const ivyc_tensor *source) {
    tensor_share(x, source);
    for (int axis = 0; axis < rank_of(x); axis++) strides_of(x)[axis] = source->view.strides[axis];
    x->view.dense = source->view.dense;
}

void view_update_dense(ivyc_view *view) {
    int64_t expected = 1;
    view->dense = true;
    for (int axis = view->rank - 1; axis >= 0 && view->count > 0; axis--) {
        if (view->shape[axis] != 1 && view->strides[axis] != expected) view->dense = false;
        expected *= view->shape[axis];
    }
}

ivyc_tensor *tensor_snapshot(const ivyc_tensor *x, bool with_storage) {
    ivyc_tensor *snapshot = handle_new(x->backend, dtype_of(x), shape_of(x));
    if (!snapshot) return NULL;
    snapshot->id = x->id;
    snapshot->flags = x->flags & (TENSOR_CONSTANT | TENSOR_LITERAL | TENSOR_TRACED);
    if (with_storage && x->storage) tensor_alias(snapshot, x);
    return snapshot;
}

void variable_hold(ivyc_tensor *variable) { atomic_fetch_add(&variable->holders, 1); }

void variable_release(ivyc_tensor *variable) {
    if (atomic_fetch_sub(&variable->holders, 1) == 1) tensor_free(variable);
}

/* A plan that still holds it sees the mark, and has its function traced again. */
static void abandon_variable(ivyc_tensor *variable) {
    variable->flags |= TENSOR_FREED;
    variable_release(variable);
}

void ivyc_free(ivyc_tensor *x) {
    if (!x || !check_not_in_foreign_scope("free", x)) return;
    if (LIKELY(!(x->flags & (TENSOR_VARIABLE | TENSOR_FREED | TENSOR_NONE))))
        tensor_free(x);
    else if (x->flags & TENSOR_FREED)
        (void)STATUS_CALL(IVYC_OK, x);
    else if (x->flags & TENSOR_VARIABLE)
        abandon_variable(x);
}

ivyc_tensor *ivyc_none(void) {
    static ivyc_tensor none = {.flags = TENSOR_NONE};
    return &none;
}
