/* Tensors made from a shape and a few numbers. */
#include "core/functions/host.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <math.h>

static const ivyc_tensor *full(ivyc_ints shape, const ivyc_tensor *value, ivyc_dtype dtype) {
    if (!value || !check_dtype(dtype)) return NULL;
    return copy_as(broadcast(ivyc_cast(value, dtype), shape), dtype);
}

ivyc_tensor *ivyc_full(ivyc_ints shape, const ivyc_tensor *value, ivyc_dtype dtype) {
    return TENSOR_CALL(full(shape, value, dtype), value);
}

ivyc_tensor *ivyc_zeros(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(full(shape, ivyc_scalar_int(0), dtype));
}

ivyc_tensor *ivyc_ones(ivyc_ints shape, ivyc_dtype dtype) {
    return TENSOR_CALL0(full(shape, ivyc_scalar_int(1), dtype));
}

static const ivyc_tensor *full_like(const ivyc_tensor *x, double value) {
    const ivyc_tensor *result = filled_like(x, value);
    return rank_of(x) == 0 ? result : copy_as(result, dtype_of(x));
}

ivyc_tensor *ivyc_zeros_like(const ivyc_tensor *x) { return TENSOR_CALL(full_like(x, 0), x); }

ivyc_tensor *ivyc_ones_like(const ivyc_tensor *x) { return TENSOR_CALL(full_like(x, 1), x); }

static bool is_exact_integer(double value) { return value == trunc(value) && fabs(value) < 0x1p63; }

/* start + i * step along a new last axis, but with `last` at the end. */
static const ivyc_tensor *ramp_by_steps(const ivyc_tensor *start, const ivyc_tensor *step,
                                        const ivyc_tensor *last, int64_t count) {
    const ivyc_tensor *turn = start ? iota(start->backend, count) : NULL;
    return ivyc_where(ivyc_equal(turn, ivyc_scalar_int(count > 1 ? count - 1 : 1)), last,
                      ivyc_add(ivyc_mul(turn, step), start));
}

static COMPOSITION(compose_ramp) {
    const ivyc_tensor *values = ramp_by_steps(entry_along(in[0], 0, 0), entry_along(in[0], 0, 1),
                                              entry_along(in[0], 0, 2), out[0]->view.count);
    out[0] = conform(values, out[0]);
}

static const struct primitive ramp_primitive = {.name = "ramp",
                                                .slot = SLOT_RAMP,
                                                .compose = compose_ramp,
                                                .layout = ALL_DENSE,
                                                .slot_cost = 1,
                                                .kernel_cost = 4};

/* From the numbers start, step and last. It is for backends that have the slot, since the composed
 * form would first have to upload them. */
static const ivyc_tensor *ramp(struct backend *backend, const double numbers[3], int64_t count,
                               ivyc_dtype dtype) {
    return APPLY(tensor_new(backend, dtype, IVYC_INTS(count)), PLAIN_OP(&ramp_primitive),
                 from_host(backend, IVYC_FLOAT64, IVYC_INTS(3), numbers));
}

static const ivyc_tensor *arange(double start, double stop, double step, ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return NULL;
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "cannot count from %g to %g in steps of %g", start,
                         stop, step);
    if (!is_float(dtype) && (start != trunc(start) || step != trunc(step)))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%s cannot count from %g in steps of %g",
                         ivyc_dtype_name(dtype), start, step);
    double count = ceil((stop - start) / step);
    if (count >= 0x1p62) return FAIL_NULL(IVYC_ERROR_SHAPE, "a length of %g overflows", count);
    struct backend *backend = current_backend();
    /* Past 2^53, integers are counted exactly below. */
    if (count > 0 && fabs(start) + fabs(stop) < 0x1p53 && is_float(dtype) &&
        has_slot(backend, &ramp_primitive))
        return ramp(backend, (double[]){start, step, start + (count - 1) * step}, (int64_t)count,
                    dtype);
    const ivyc_tensor *x = iota(backend, count > 0 ? (int64_t)count : 0);
    bool whole = is_exact_integer(start) && is_exact_integer(step) && fabs(stop) < 0x1p63;
    if (!whole && x) x = cast_to(x, widest_float(x->backend));
    if (step != 1) x = ivyc_mul(x, whole ? ivyc_scalar_int((int64_t)step) : ivyc_scalar(step));
    if (start != 0) x = ivyc_add(x, whole ? ivyc_scalar_int((int64_t)start) : ivyc_scalar(start));
    return ivyc_cast(x, dtype);
}

ivyc_tensor *ivyc_arange(double start, double stop, double step, ivyc_dtype dtype) {
    return TENSOR_CALL0(arange(start, stop, step, dtype));
}

/* Whether ivyc_item reads it with no cast or transfer, and so cannot fail. */
static bool is_readable_number(const ivyc_tensor *x) {
    return rank_of(x) == 0 && (dtype_of(x) == IVYC_FLOAT32 || dtype_of(x) == IVYC_FLOAT64) &&
           !device_of(x->backend) && !is_recording();
}

static const ivyc_tensor *linspace(const ivyc_tensor *start, const ivyc_tensor *stop, int64_t count,
                                   int axis, ivyc_dtype dtype) {
    struct backend *backend;
    if (!check_dtype(dtype) || !common_backend(TENSORS(start, stop), 2, &backend)) return NULL;
    if (count < 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the count is %" PRId64 "; it cannot be negative",
                         count);
    if (!backend && !(backend = current_backend())) return NULL;
    int64_t gaps = count > 1 ? count - 1 : 1;
    if (count > 1 && (axis == 0 || axis == -1) && is_float(dtype) &&
        has_slot(backend, &ramp_primitive) && is_readable_number(start) &&
        is_readable_number(stop)) {
        double first = ivyc_item(start), last = ivyc_item(stop);
        return ramp(backend, (double[]){first, (last - first) / (double)gaps, last}, count, dtype);
    }
    struct dims ends;
    dims_set(&ends, shape_of(start));
    if (!broadcast_with(&ends, shape_of(stop))) return NULL;
    start = ivyc_expand_dims(convert(start, backend, widest_float(backend)), -1);
    stop = ivyc_expand_dims(convert(stop, backend, widest_float(backend)), -1);
    const ivyc_tensor *step = ivyc_div(ivyc_sub(stop, start), ivyc_scalar_int(gaps));
    const ivyc_tensor *x = ramp_by_steps(start, step, stop, count);
    return moved_axis(ivyc_cast(is_float(dtype) ? x : ivyc_floor(x), dtype), -1, axis);
}

ivyc_tensor *ivyc_linspace(const ivyc_tensor *start, const ivyc_tensor *stop, int64_t count,
                           int axis, ivyc_dtype dtype) {
    return TENSOR_CALL(linspace(start, stop, count, axis, dtype), start, stop);
}

static const ivyc_tensor *identity_by_steps(int64_t n, ivyc_ints batch, ivyc_dtype dtype) {
    if (n > 1 && !this_thread.trace) {
        /* Ones go into zeros in place, at every (n + 1)th element of a flattened matrix. */
        ivyc_tensor *zeros = ivyc_zeros(IVYC_INTS(ints_product(batch), n * n), dtype);
        if (!zeros) return NULL;
        zeros->flags |= TENSOR_EXPENDABLE;
        struct index_map diagonal;
        map_identity(&diagonal, 2);
        diagonal.step[1] = n + 1;
        struct dims shape;
        dims_set(&shape, batch);
        dims_extend(&shape, IVYC_INTS(n, n));
        return reshaped(set_view(zeros, &diagonal, filled(zeros, IVYC_INTS(zeros->dims[0], n), 1)),
                        as_ints(&shape));
    }
    const ivyc_tensor *columns = iota(current_backend(), n);
    return copy_as(with_batch(ivyc_equal(ivyc_expand_dims(columns, 1), columns), 2, batch), dtype);
}

static COMPOSITION(compose_identity) {
    (void)in;
    out[0] =
        identity_by_steps(length_of(out[0], -1),
                          ints_part(shape_of(out[0]), 0, rank_of(out[0]) - 2), dtype_of(out[0]));
}

/* As one node, it is still filled in place when it is replayed. */
static const struct primitive identity_matrix_primitive = {.name = "identity_matrix",
                                                           .compose = compose_identity};

static const ivyc_tensor *identity(int64_t n, ivyc_ints batch, ivyc_dtype dtype) {
    enum { LARGEST_FOLDED_SIDE = 32 };
    if (!check_dtype(dtype) || !check_shape(batch) || !check_shape(IVYC_INTS(n, n))) return NULL;
    if (n <= LARGEST_FOLDED_SIDE) return identity_by_steps(n, batch, dtype);
    struct dims shape;
    dims_set(&shape, batch);
    dims_extend(&shape, IVYC_INTS(n, n));
    struct backend *backend = current_backend();
    return backend ? apply_for(tensor_new(backend, dtype, as_ints(&shape)),
                               PLAIN_OP(&identity_matrix_primitive), NULL, 0)
                   : NULL;
}

ivyc_tensor *ivyc_identity(int64_t n, ivyc_ints batch, ivyc_dtype dtype) {
    return TENSOR_CALL0(identity(n, batch, dtype));
}
