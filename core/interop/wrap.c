#include "core/interop/wrap.h"

#include "core/functions/host.h"
#include "core/graph/primitive.h"

#include <inttypes.h>

/* The bytes that a view reaches: `before` its first element, and in all. */
struct extent {
    int64_t before, bytes;
};

static bool measure(const ivyc_view *view, struct extent *extent) {
    int64_t least = 0, end = view->item_size;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach, *bound = view->strides[axis] < 0 ? &least : &end;
        if (__builtin_mul_overflow(view->strides[axis], (view->shape[axis] - 1) * view->item_size,
                                   &reach) ||
            __builtin_add_overflow(*bound, reach, bound))
            return false;
    }
    return !__builtin_sub_overflow(end, least, &extent->bytes) &&
           !__builtin_sub_overflow(0, least, &extent->before);
}

/* The lowest address that x's elements have. */
static char *locate(const ivyc_tensor *x, const struct foreign_array *array,
                    struct extent *extent) {
    if (!array->data) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the buffer is NULL");
    uintptr_t first, end;
    if (!measure(&x->view, extent) ||
        __builtin_add_overflow((uintptr_t)array->data, array->byte_offset, &first) ||
        first <= (uint64_t)extent->before ||
        __builtin_add_overflow(first, extent->bytes - extent->before, &end))
        return FAIL_NULL(
            IVYC_ERROR_SHAPE, "shape %s with strides %s and a byte offset of %" PRIu64 " overflows",
            SHAPE_TEXT(x), TEXT(((ivyc_ints){x->view.strides, rank_of(x)})), array->byte_offset);
    if (first % (size_t)x->view.item_size != 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "the address %#" PRIxPTR " is not aligned to the %d bytes of %s", first,
                         x->view.item_size, DTYPE_TEXT(x));
    return (char *)array->data + array->byte_offset - extent->before;
}

static bool attach(ivyc_tensor *x, const struct foreign_array *array) {
    struct extent extent;
    void *buffer = locate(x, array, &extent);
    if (!buffer) return false;
    const struct backend *device = device_of(x->backend);
    size_t bytes = (size_t)extent.bytes, start = 0;
    if (device &&
        device->plugin.wrap(device->plugin.context, buffer, bytes, &buffer, &start) != IVYC_OK)
        return false;
    x->view.offset = ((int64_t)start + extent.before) / x->view.item_size;
    return (x->storage = storage_wrap(device, buffer, bytes)) != NULL;
}

/* The address of an empty array means nothing, but views of it still need a buffer. */
static bool attach_nothing(ivyc_tensor *x) {
    static int64_t nothing;
    const struct backend *device = device_of(x->backend);
    void *buffer = device ? device->plugin.allocate(device->plugin.context, 1) : &nothing;
    if (!buffer) return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of device memory");
    return (x->storage = storage_wrap(device, buffer, 0)) != NULL;
}

/* Slots count on a bool being 0 or 1. This runs one directly, so that a trace does not record it.
 */
static bool check_bools(const ivyc_tensor *x) {
    int64_t lengths[MAX_RANK], ones[MAX_RANK];
    ivyc_view bytes = x->view;
    bytes.dtype = IVYC_UINT8;
    bytes.shape = lengths;
    bytes.count = 1;
    for (int axis = 0; axis < bytes.rank; axis++) {
        bytes.count *= lengths[axis] = bytes.strides[axis] ? x->dims[axis] : 1;
        ones[axis] = 1;
    }
    const ivyc_tensor *largest = x;
    if (bytes.count > 1) {
        ivyc_tensor *folded = tensor_new(x->backend, IVYC_UINT8, (ivyc_ints){ones, bytes.rank});
        if (!folded || !tensor_allocate(folded)) return false;
        const ivyc_view *in = &bytes, *out = &folded->view;
        ivyc_settings settings = {.op = IVYC_OP_MAXIMUM};
        if (run_slot(x->backend, &(struct slot_call){SLOT_REDUCE, &in, &out, 1, 1, &settings}) !=
            IVYC_OK)
            return false;
        largest = folded;
    }
    uint64_t byte;
    return read_first_bits(largest, &byte) &&
           (byte <= 1 ||
            FAIL_FALSE(IVYC_ERROR_DTYPE,
                       "a bool has the byte %" PRIu64 "; share them as uint8, and cast", byte));
}

ivyc_tensor *wrap_array(struct backend *backend, const struct foreign_array *array) {
    ivyc_tensor *x = backend ? tensor_new(backend, array->dtype, array->shape) : NULL;
    if (!x) return NULL;
    bool empty = x->view.count == 0;
    for (int axis = 0; axis < rank_of(x) && array->strides && !empty; axis++)
        if (x->dims[axis] > 1) strides_of(x)[axis] = array->strides[axis];
    view_update_dense(&x->view);
    if (!(empty ? attach_nothing(x) : attach(x, array))) return NULL;
    x->view.buffer = x->storage->buffer;
    if (array->dtype == IVYC_BOOL && !empty && !check_bools(x)) return NULL;
    storage_set_deleter(x->storage, array->deleter, array->user);
    return x;
}

ivyc_tensor *ivyc_wrap(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype,
                       void (*deleter)(void *user), void *user) {
    struct foreign_array array = {
        .data = data, .shape = shape, .dtype = dtype, .deleter = deleter, .user = user};
    return TENSOR_CALL0(check_buffer(data, bytes, shape, dtype) ? wrap_array(host_backend(), &array)
                                                                : NULL);
}
