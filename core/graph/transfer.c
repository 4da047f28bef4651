/* Moving values between the host, scalars and backends. */
#include "core/graph/primitive.h"

#include <inttypes.h>

ivyc_status fill_from_host(ivyc_tensor *x, const void *data) {
    if (!x || !tensor_allocate(x)) return failure();
    return upload(x->backend, &x->view, 0, data, bytes_of(x));
}

ivyc_status read_to_host(const ivyc_tensor *x, void *out) {
    if (x->view.dense) return download(x->backend, &x->view, x->view.offset, out, bytes_of(x));
    adaptation_begin();
    ivyc_tensor *copy = tensor_like(x);
    ivyc_status status = copy_into_new(copy, x);
    adaptation_end();
    if (status != IVYC_OK) return status;
    status = read_to_host(copy, out);
    tensor_free(copy);
    return status;
}

/* The output's type computes, and is not of a lower kind than the scalar's. */
static ivyc_status place_scalar(const ivyc_tensor *scalar, ivyc_tensor *out) {
    const void *data = ivyc_view_data(&scalar->view);
    bool real = dtype_of(scalar) == IVYC_FLOAT64;
    int64_t whole =
        dtype_of(scalar) == IVYC_INT64 ? *(const int64_t *)data : *(const uint8_t *)data;
    union {
        uint8_t u8;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } value;
    bool fits = true;
    switch (dtype_of(out)) {
    case IVYC_FLOAT64: value.f64 = real ? *(const double *)data : (double)whole; break;
    case IVYC_FLOAT32: value.f32 = real ? (float)*(const double *)data : (float)whole; break;
    case IVYC_INT64: value.i64 = whole; break;
    case IVYC_INT32: fits = (value.i32 = (int32_t)whole) == whole; break;
    default: fits = (value.u8 = (uint8_t)whole) == whole;
    }
    if (!fits)
        return FAIL(IVYC_ERROR_DTYPE, "the scalar %" PRId64 " does not fit in %s", whole,
                    DTYPE_TEXT(out));
    return fill_from_host(out, &value);
}

ivyc_status execute_transfer(const ivyc_tensor *x, ivyc_tensor *out) {
    if (is_scalar(x)) return place_scalar(x, out);
    if (device_of(x->backend) == device_of(out->backend)) {
        tensor_alias(out, x);
        return IVYC_OK;
    }
    void *staging = scratch_allocate(bytes_of(x));
    ivyc_status status = staging ? read_to_host(x, staging) : failure();
    if (status == IVYC_OK) status = fill_from_host(out, staging);
    scratch_release(staging);
    return status;
}
