#include "core/functions/host.h"

#include "core/functions/operands.h"
#include "core/graph/layout.h"
#include "core/graph/trace.h"

#include <math.h>
#include <string.h>

ivyc_tensor *from_host(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape,
                       const void *data) {
    ivyc_tensor *x = tensor_new(backend, dtype, shape);
    return fill_from_host(x, data) == IVYC_OK ? x : NULL;
}

bool check_buffer(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype) {
    if (!check_dtype(dtype) || !check_shape(shape)) return false;
    size_t needed = (size_t)ints_product(shape) * ivyc_dtype_size(dtype);
    if (bytes != needed)
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "shape %s of %s takes %zu bytes, but the buffer has %zu", TEXT(shape),
                          ivyc_dtype_name(dtype), needed, bytes);
    return data || bytes == 0 || FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the buffer is NULL");
}

/* A cast that is done at once, even inside a trace. */
static ivyc_tensor *cast_now(const ivyc_tensor *x, ivyc_dtype dtype) {
    if (!x) return NULL;
    ivyc_tensor *copy = tensor_new(x->backend, dtype, shape_of(x));
    adaptation_begin(SPAN_CAST);
    ivyc_status status = copy_into_new(copy, x);
    adaptation_end();
    return status == IVYC_OK ? copy : NULL;
}

static ivyc_tensor *from_caller(struct backend *backend, ivyc_dtype dtype, ivyc_ints shape,
                                const void *data) {
    /* Slots count on a bool being 0 or 1, whatever bytes the caller had. */
    if (dtype == IVYC_BOOL) return cast_now(from_host(backend, IVYC_UINT8, shape, data), dtype);
    return from_host(backend, dtype, shape, data);
}

static ivyc_tensor *array(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype) {
    struct backend *backend = check_buffer(data, bytes, shape, dtype) ? current_backend() : NULL;
    return backend ? from_caller(backend, dtype, shape, data) : NULL;
}

ivyc_tensor *ivyc_array(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(array(data, bytes, shape, dtype));
}

static ivyc_tensor *array_like(const ivyc_tensor *like, const void *data, size_t bytes,
                               ivyc_dtype dtype) {
    if (!check_buffer(data, bytes, shape_of(like), dtype)) return NULL;
    ivyc_tensor *x = from_caller(like->backend, dtype, shape_of(like), data);
    return dtype == dtype_of(like) ? x : cast_now(x, dtype_of(like));
}

ivyc_tensor *ivyc_array_like(const ivyc_tensor *like, const void *data, size_t bytes,
                             ivyc_dtype dtype) {
    return TENSOR_CALL(array_like(like, data, bytes, dtype), like);
}

static inline ivyc_tensor *new_scalar(ivyc_dtype dtype, const void *value) {
    ivyc_tensor *x = handle_new(NULL, dtype, IVYC_RANK0);
    if (x && !tensor_allocate(x)) {
        tensor_free(x);
        return NULL;
    }
    if (x) memcpy(x->view.buffer, value, sizeof(int64_t));
    return scope_adopt(x);
}

/* These are too cheap to bracket, unless that is to be logged. */
ivyc_tensor *ivyc_scalar(double value) {
    return may_be_timed() ? TENSOR_CALL0(new_scalar(IVYC_FLOAT64, &value))
                          : new_scalar(IVYC_FLOAT64, &value);
}

ivyc_tensor *ivyc_scalar_int(int64_t value) {
    return may_be_timed() ? TENSOR_CALL0(new_scalar(IVYC_INT64, &value))
                          : new_scalar(IVYC_INT64, &value);
}

bool check_readable(const ivyc_tensor *x) {
    if (!this_thread.trace || x->flags & TENSOR_CONSTANT) return true;
    if (x->flags & (TENSOR_TRACED | TENSOR_VARIABLE))
        return FAIL_FALSE(
            IVYC_ERROR_ARGUMENT,
            "a traced value cannot be read inside a compiled function or a transform's callback, "
            "since it is not computed until later; return it as an output, choose with "
            "ivyc_where or ivyc_cond, or read it in ivyc_external");
    return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                      "reading an outside tensor inside a compiled function or a transform's "
                      "callback would fix its values for ever; mark it with ivyc_constant if that "
                      "is meant");
}

static ivyc_status to_host(const ivyc_tensor *x, void *out, size_t bytes, ivyc_dtype dtype) {
    if (!check_readable(x) || !check_buffer(out, bytes, shape_of(x), dtype)) return failure();
    if (dtype_of(x) != dtype) x = cast_now(x, dtype);
    return x ? read_to_host(x, out) : failure();
}

ivyc_status ivyc_to_host(const ivyc_tensor *x, void *out, size_t bytes, ivyc_dtype dtype) {
    return note_read(STATUS_CALL(to_host(x, out, bytes, dtype), x));
}

static ivyc_status item(const ivyc_tensor *x, double *value) {
    if (x->view.count != 1)
        return FAIL(IVYC_ERROR_SHAPE, "the tensor has shape %s; it must have one element",
                    SHAPE_TEXT(x));
    if (dtype_of(x) != IVYC_FLOAT32) return to_host(x, value, sizeof *value, IVYC_FLOAT64);
    /* Widened here, for a device that has no float64. */
    float narrow = NAN;
    ivyc_status status = to_host(x, &narrow, sizeof narrow, IVYC_FLOAT32);
    *value = narrow;
    return status;
}

double ivyc_item(const ivyc_tensor *x) {
    double value = NAN;
    return note_read(STATUS_CALL(item(x, &value), x)) == IVYC_OK ? value : NAN;
}

/* Asking about a handle is too cheap to bracket, unless there is an error to report. */
static bool can_ask(const char *function, const ivyc_tensor *x) {
    if (LIKELY(x && !(x->flags & (TENSOR_NONE | TENSOR_FREED)))) return true;
    call_begin(function);
    call_end(status_of(check_operands(&x, 1)));
    return false;
}

ivyc_ints ivyc_shape(const ivyc_tensor *x) {
    return can_ask(__func__, x) ? shape_of(x) : (ivyc_ints){NULL, -2};
}

int64_t ivyc_dim(const ivyc_tensor *x, int axis) {
    if (!can_ask(__func__, x)) return -1;
    if (axis >= -rank_of(x) && axis < rank_of(x)) return length_of(x, axis);
    STATUS_CALL0(status_of(check_axis(&axis, rank_of(x))));
    return -1;
}

int64_t ivyc_size(const ivyc_tensor *x) { return can_ask(__func__, x) ? x->view.count : -1; }

int ivyc_get_num_dims(const ivyc_tensor *x) { return can_ask(__func__, x) ? rank_of(x) : -1; }

ivyc_dtype ivyc_get_dtype(const ivyc_tensor *x) { return can_ask(__func__, x) ? dtype_of(x) : 0; }

const char *ivyc_get_device(const ivyc_tensor *x) {
    if (!can_ask(__func__, x)) return NULL;
    return is_scalar(x) ? "cpu" : x->backend->plugin.device;
}

const char *ivyc_get_backend(const ivyc_tensor *x) {
    if (!can_ask(__func__, x)) return NULL;
    return is_scalar(x) ? "" : x->backend->plugin.name;
}
