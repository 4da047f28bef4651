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

/* The output's type is not a 16-bit float, nor of a lower kind than the scalar's. */
static ivyc_status place_scalar(const ivyc_tensor *scalar, ivyc_tensor *out) {
    const void *data = ivyc_view_data(&scalar->view);
    bool real = dtype_of(scalar) == IVYC_FLOAT64;
    int64_t whole =
        dtype_of(scalar) == IVYC_INT64 ? *(const int64_t *)data : *(const uint8_t *)data;
    const struct dtype_facts *facts = &dtype_facts[dtype_of(out)];
    if (facts->kind == KIND_INTEGER && (whole < facts->least || whole > facts->most))
        return FAIL(IVYC_ERROR_DTYPE, "the scalar %" PRId64 " does not fit in %s", whole,
                    DTYPE_TEXT(out));
    if (dtype_of(out) == IVYC_FLOAT32)
        return fill_from_host(out, &(float){real ? (float)*(const double *)data : (float)whole});
    if (dtype_of(out) == IVYC_FLOAT64)
        return fill_from_host(out, &(double){real ? *(const double *)data : (double)whole});
    switch (facts->size) {
    case 1: return fill_from_host(out, &(uint8_t){(uint8_t)whole});
    case 2: return fill_from_host(out, &(uint16_t){(uint16_t)whole});
    case 4: return fill_from_host(out, &(uint32_t){(uint32_t)whole});
    default: return fill_from_host(out, &whole);
    }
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
