/* Tensors to and from DLPack's form. */
#include "core/functions/host.h"
#include "core/graph/layout.h"
#include "core/graph/trace.h"
#include "core/interop/versioned.h"
#include "core/interop/wrap.h"

#include <inttypes.h>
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
    for (*found = 1; is_dtype(*found) && type.lanes == 1; ++*found)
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

/* NULL keeps the error of the call that gave it. */
static bool check_source(const void *source) {
    if (!source && this_thread.status == IVYC_OK)
        record_error(IVYC_ERROR_ARGUMENT, "the DLPack tensor is NULL");
    return source != NULL;
}

static ivyc_tensor *take_over(const DLTensor *given, void (*deleter)(void *source), void *source) {
    if (given->ndim < 0) return FAIL_NULL(IVYC_ERROR_SHAPE, "the rank is %d", given->ndim);
    struct foreign_array array = {.data = given->data,
                                  .byte_offset = given->byte_offset,
                                  .shape = {given->shape, given->ndim},
                                  .strides = given->strides,
                                  .deleter = deleter,
                                  .user = source};
    if (!find_dtype(given->dtype, &array.dtype)) return NULL;
    return wrap_array(backend_for(given->device), &array);
}

static void delete_source(void *user) {
    DLManagedTensor *source = user;
    if (source->deleter) source->deleter(source);
}

ivyc_tensor *ivyc_from_dlpack(struct DLManagedTensor *source) {
    return TENSOR_CALL0(check_source(source) ? take_over(&source->dl_tensor, delete_source, source)
                                             : NULL);
}

static void delete_versioned_source(void *user) {
    struct DLManagedTensorVersioned *source = user;
    if (source->deleter) source->deleter(source);
}

/* No flag matters here: imported memory is never written, and no type is narrower than a byte. */
static ivyc_tensor *from_versioned(struct DLManagedTensorVersioned *source) {
    if (!check_source(source)) return NULL;
    if (source->version.major != KNOWN_MAJOR_VERSION)
        return FAIL_NULL(IVYC_ERROR_UNSUPPORTED,
                         "the tensor is of DLPack %" PRIu32 ".%" PRIu32
                         "; ask its producer for version %d",
                         source->version.major, source->version.minor, KNOWN_MAJOR_VERSION);
    return take_over(&source->dl_tensor, delete_versioned_source, source);
}

ivyc_tensor *ivyc_from_dlpack_versioned(struct DLManagedTensorVersioned *source) {
    return TENSOR_CALL0(from_versioned(source));
}

struct export {
    union {
        DLManagedTensor plain;
        struct DLManagedTensorVersioned versioned;
    };
    struct storage *storage;
    int64_t dims[]; /* the shape, then the strides */
};

/* It touches no handle or scope, since it may run while libivyc is freeing an import of it. */
static void release_export(struct export *export) {
    storage_release(export->storage);
    free(export);
}

static void delete_export(DLManagedTensor *managed) { release_export(managed->manager_ctx); }

static void delete_versioned_export(struct DLManagedTensorVersioned *managed) {
    release_export(managed->manager_ctx);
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

/* A stride that is never stepped along may be anything here, but other libraries check it all the
 * same. So it goes out as it would be in a row-major tensor. */
static void describe_layout(const ivyc_view *view, const DLTensor *out) {
    int64_t row_major = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        int64_t length = out->shape[axis] = view->shape[axis];
        out->strides[axis] = length == 1 || view->count == 0 ? row_major : view->strides[axis];
        if (length > 0) row_major *= length;
    }
}

/* Fills in *out, which the caller then puts in the export's managed tensor. */
static struct export *share(const ivyc_tensor *x, DLTensor *out) {
    int rank = rank_of(x);
    *out = (DLTensor){.ndim = rank,
                      .dtype = {type_codes[dtype_of(x)], (uint8_t)(8 * x->view.item_size), 1}};
    if (expose(x, out) != IVYC_OK) return NULL;
    struct export *export = allocate_items(1, sizeof *export + 2 * (size_t)rank * sizeof(int64_t));
    if (!export) return NULL;
    out->shape = export->dims;
    out->strides = export->dims + rank;
    describe_layout(&x->view, out);
    storage_make_external(x->storage);
    export->storage = storage_retain(x->storage);
    return export;
}

static ivyc_status to_dlpack(const ivyc_tensor *x, DLManagedTensor **result) {
    DLTensor out;
    struct export *export = check_readable(x) ? share(x, &out) : NULL;
    if (!export) return failure();
    export->plain = (DLManagedTensor){out, export, delete_export};
    *result = &export->plain;
    return IVYC_OK;
}

struct DLManagedTensor *ivyc_to_dlpack(const ivyc_tensor *x) {
    DLManagedTensor *result = NULL;
    return note_read(STATUS_CALL(to_dlpack(x, &result), x)) == IVYC_OK ? result : NULL;
}

/* The copy is made at once, even inside a trace. */
static const ivyc_tensor *unshared_copy(const ivyc_tensor *x) {
    ivyc_tensor *copy = tensor_like(x);
    if (!is_scalar(x)) return copy_into_new(copy, x) == IVYC_OK ? copy : NULL;
    return fill_from_host(copy, ivyc_view_data(&x->view)) == IVYC_OK ? copy : NULL;
}

static ivyc_status to_versioned(const ivyc_tensor *x, bool copy,
                                struct DLManagedTensorVersioned **result) {
    if (!check_readable(x) || (copy && !(x = unshared_copy(x)))) return failure();
    DLTensor out;
    struct export *export = share(x, &out);
    if (!export) return failure();
    export->versioned =
        (struct DLManagedTensorVersioned){.version = {KNOWN_MAJOR_VERSION, 0},
                                          .manager_ctx = export,
                                          .deleter = delete_versioned_export,
                                          .flags = copy ? FLAG_IS_COPIED : FLAG_READ_ONLY,
                                          .dl_tensor = out};
    *result = &export->versioned;
    return IVYC_OK;
}

struct DLManagedTensorVersioned *ivyc_to_dlpack_versioned(const ivyc_tensor *x, bool copy) {
    struct DLManagedTensorVersioned *result = NULL;
    return note_read(STATUS_CALL(to_versioned(x, copy, &result), x)) == IVYC_OK ? result : NULL;
}
