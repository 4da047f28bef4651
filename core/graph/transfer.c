#include "core/graph/transfer.h"

#include "core/graph/layout.h"

#include <inttypes.h>

ivyc_status fill_from_host(ivyc_tensor *x, const void *data) {
    if (!x || !tensor_allocate(x)) return failure();
    return upload(x->backend, &x->view, 0, data, bytes_of(x));
}

ivyc_status read_to_host(const ivyc_tensor *x, void *out) {
    if (x->view.dense) return download(x->backend, &x->view, x->view.offset, out, bytes_of(x));
    adaptation_begin(SPAN_COPY);
    ivyc_tensor *copy = tensor_like(x);
    ivyc_status status = copy_into_new(copy, x);
    adaptation_end();
    if (status != IVYC_OK) return status;
    status = read_to_host(copy, out);
    tensor_free(copy);
    return status;
}

bool read_first_bits(const ivyc_tensor *x, uint64_t *bits) {
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } first = {.eight = 0};
    int size = x->view.item_size;
    if (download(x->backend, &x->view, x->view.offset, &first, (size_t)size) != IVYC_OK)
        return false;
    *bits = size == 1 ? first.one : size == 2 ? first.two : size == 4 ? first.four : first.eight;
    return true;
}

ivyc_status convert_scalar(ivyc_dtype from, const void *data, ivyc_dtype to, void *out) {
    bool real = from == IVYC_FLOAT64;
    int64_t whole = from == IVYC_INT64 ? *(const int64_t *)data : *(const uint8_t *)data;
    const struct dtype_facts *facts = &dtype_facts[to];
    if (facts->kind == KIND_INTEGER && (whole < facts->least || whole > facts->most))
        return FAIL(IVYC_ERROR_DTYPE, "the scalar %" PRId64 " does not fit in %s", whole,
                    facts->name);
    if (to == IVYC_FLOAT32)
        *(float *)out = real ? (float)*(const double *)data : (float)whole;
    else if (to == IVYC_FLOAT64)
        *(double *)out = real ? *(const double *)data : (double)whole;
    else if (facts->size == 1)
        *(uint8_t *)out = (uint8_t)whole;
    else if (facts->size == 2)
        *(uint16_t *)out = (uint16_t)whole;
    else if (facts->size == 4)
        *(uint32_t *)out = (uint32_t)whole;
    else
        *(int64_t *)out = whole;
    return IVYC_OK;
}

static ivyc_status place_scalar(const ivyc_tensor *scalar, ivyc_tensor *out) {
    union {
        uint16_t two;
        uint32_t four;
        int64_t eight;
        float single;
        double wide;
    } value;
    ivyc_status status =
        convert_scalar(dtype_of(scalar), ivyc_view_data(&scalar->view), dtype_of(out), &value);
    return status == IVYC_OK ? fill_from_host(out, &value) : status;
}

ivyc_status execute_transfer(const struct op *op, const ivyc_tensor *const *inputs,
                             ivyc_tensor *out) {
    (void)op;
    const ivyc_tensor *x = inputs[0];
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
