/* Tensors to and from DLPack's form. */
#include "core/functions/host.h"
#include "core/interop/wrap.h"

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>

enum { BOOL_CODE = 6 }; /* kDLBool, which headers before 0.8 lack */

static const uint8_t type_codes[] = {
    [IVYC_BOOL] = BOOL_CODE,   [IVYC_UINT8] = kDLUInt,      [IVYC_INT32] = kDLInt,
    [IVYC_INT64] = kDLInt,     [IVYC_FLOAT32] = kDLFloat,   [IVYC_FLOAT64] = kDLFloat,
    [IVYC_FLOAT16] = kDLFloat, [IVYC_BFLOAT16] = kDLBfloat, [IVYC_INT8] = kDLInt,
    [IVYC_INT16] = kDLInt,     [IVYC_UINT16] = kDLUInt,     [IVYC_UINT32] = kDLUInt,
    [IVYC_UINT64] = kDLUInt};

static bool find_dtype(DLDataType type, ivyc_dtype *found) {
    for (*found = IVYC_BOOL; *found < sizeof type_codes && type.lanes == 1; ++*found)
        if (type_codes[*found] == type.code && dtype_facts[*found].size * 8 == type.bits)
            return true;
    return FAIL_FALSE(IVYC_ERROR_DTYPE, "no type has DLPack's code %d, %d bits and %d lanes",
                      type.code, type.bits, type.lanes);
}

static bool can_wrap(const struct backend *backend, DLDevice place) {
    return device_of(backend) && backend->plugin.wrap &&
           backend->plugin.dlpack_type == (int32_t)place.device_type &&
           backend->plugin.dlpack_id == place.device_id;
}

static struct backend *backend_for(DLDevice place) {
    if (place.device_type == kDLCPU || place.device_type == kDLCUDAHost) return host_backend();
    struct backend *backend = current_backend();
    if (backend && !can_wrap(backend, place) && place.device_type == kDLCUDA) {
        char name[sizeof "cuda:-2147483648"];
        (void)snprintf(name, sizeof name, "cuda:%d", place.device_id);
        backend = backend_named(name);
    }
    if (!backend || can_wrap(backend, place)) return backend;
    return FAIL_NULL(IVYC_ERROR_UNSUPPORTED, "no backend takes memory on DLPack's device type %d",
                     (int)place.device_type);
}

static void delete_source(void *user) {
    DLManagedTensor *source = user;
    if (source->deleter) source->deleter(source);
}

static ivyc_tensor *from_dlpack(DLManagedTensor *source) {
    if (!source)
        return this_thread.status != IVYC_OK
                   ? NULL
                   : FAIL_NULL(IVYC_ERROR_ARGUMENT, "the DLPack tensor is NULL");
    const DLTensor *given = &source->dl_tensor;
    if (given->ndim < 0) return FAIL_NULL(IVYC_ERROR_SHAPE, "the rank is %d", given->ndim);
    struct foreign_array array = {.data = given->data,
                                  .byte_offset = given->byte_offset,
                                  .shape = {given->shape, given->ndim},
                                  .strides = given->strides,
                                  .deleter = delete_source,
                                  .user = source};
    if (!find_dtype(given->dtype, &array.dtype)) return NULL;
    return wrap_array(backend_for(given->device), &array);
}

ivyc_tensor *ivyc_from_dlpack(struct DLManagedTensor *source) {
    return TENSOR_CALL0(from_dlpack(source));
}

struct export {
    DLManagedTensor managed;
    int64_t dims[]; /* the shape, then the strides */
};

/* It touches no handle or scope, since it may run while libivyc is freeing an import of it. */
static void delete_export(DLManagedTensor *managed) {
    storage_release(managed->manager_ctx);
    free(managed);
}

/* Fills in where x's first element is. The offset stays 0, since some consumers ignore it. */
static ivyc_status expose(const ivyc_tensor *x, DLTensor *out) {
    const struct backend *device = device_of(x->backend);
    ivyc_view view = x->view;
    out->device = (DLDevice){kDLCPU, 0};
    if (device) {
        const ivyc_backend *plugin = &device->plugin;
        if (!plugin->expose)
            return FAIL(IVYC_ERROR_UNSUPPORTED,
                        "backend '%s' cannot share its memory; move the tensor with "
                        "ivyc_to_backend",
                        plugin->name);
        ivyc_status status = plugin->expose(plugin->context, x->view.buffer, &view.buffer);
        if (status != IVYC_OK) return status;
        out->device = (DLDevice){(DLDeviceType)plugin->dlpack_type, plugin->dlpack_id};
    }
    out->data = view.count > 0 ? ivyc_view_data(&view) : NULL;
    return IVYC_OK;
}

static ivyc_status to_dlpack(const ivyc_tensor *x, DLManagedTensor **result) {
    int rank = rank_of(x);
    DLTensor out = {.ndim = rank,
                    .dtype = {type_codes[dtype_of(x)], (uint8_t)(8 * x->view.item_size), 1}};
    ivyc_status status = check_readable(x) ? expose(x, &out) : failure();
    if (status != IVYC_OK) return status;
    struct export *export = allocate_items(1, sizeof *export + 2 * (size_t)rank * sizeof(int64_t));
    if (!export) return failure();
    out.shape = export->dims;
    out.strides = export->dims + rank;
    for (int axis = 0; axis < rank; axis++) {
        out.shape[axis] = x->view.shape[axis];
        out.strides[axis] = x->view.strides[axis];
    }
    storage_make_external(x->storage);
    export->managed = (DLManagedTensor){out, storage_retain(x->storage), delete_export};
    *result = &export->managed;
    return IVYC_OK;
}

struct DLManagedTensor *ivyc_to_dlpack(const ivyc_tensor *x) {
    DLManagedTensor *result = NULL;
    return STATUS_CALL(to_dlpack(x, &result), x) == IVYC_OK ? result : NULL;
}
