/* Fourier transforms. Each public one comes down to transforms of lines: arrays [outer, n, inner],
 * with a last axis of 2 if they are complex. `how` has the bits of the slots' op. */
#include "core/functions/batching.h"
#include "core/functions/complex.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <math.h>

enum { FORWARD = 0, INVERSE = IVYC_FOURIER_BACKWARD | IVYC_FOURIER_SCALED, LARGEST_RADIX = 61 };

static bool has_only_factors_up_to(int64_t n, int largest) {
    for (int factor = 2; factor <= largest && n > 1; factor++)
        while (n % factor == 0) n /= factor;
    return n == 1;
}

static const ivyc_tensor *transform(const ivyc_tensor *x, int how);
static const ivyc_tensor *from_real(const ivyc_tensor *x, int how);
static const ivyc_tensor *to_real(const ivyc_tensor *x, int64_t n, int how);

static int adjoint_of(const struct backward_step *step) {
    return step_settings(step)->op ^ IVYC_FOURIER_BACKWARD;
}

static bool fourier_gradient(const struct backward_step *step) {
    return GIVE(step, 0, transform(step->cotangents[0], adjoint_of(step)));
}

static const struct primitive fourier_primitive = {.name = "fourier",
                                                   .slot = SLOT_FOURIER,
                                                   .layout = ALL_DENSE,
                                                   .gradient = fourier_gradient,
                                                   .is_linear = true,
                                                   .batch = batch_by_merging};

/* Lines of another length: cut, or padded with zeros at their ends. */
static const ivyc_tensor *resized(const ivyc_tensor *x, int64_t n) {
    if (!x || x->dims[1] == n) return x;
    return x->dims[1] > n ? part_along(x, 1, 0, n)
                          : ivyc_zero_pad(x, IVYC_INTS(0, 0, 0, n - x->dims[1], 0, 0, 0, 0));
}

static const ivyc_tensor *joined(const ivyc_tensor *first, const ivyc_tensor *second) {
    return ivyc_concatenate((ivyc_tensor *const *)TENSORS(first, second), 2, 1);
}

/* Entries 1 to `count` of each line, last first. */
static const ivyc_tensor *mirrored(const ivyc_tensor *x, int64_t count) {
    return ivyc_flip(part_along(x, 1, 1, count), IVYC_INTS(1));
}

/* exp(-pi i k^2 / n) as one line, or for a backward transform its conjugate. The square is reduced
 * as an integer, since the angle would otherwise lose its digits. */
static const ivyc_tensor *chirp_for(const ivyc_tensor *x, int how) {
    int64_t n = x->dims[1];
    const ivyc_tensor *k = reshaped(iota(x->backend, n), IVYC_INTS(1, n, 1)),
                      *half = ivyc_scalar_int(n);
    const ivyc_tensor *phase =
        ivyc_sub(ivyc_floormod(ivyc_add(ivyc_square(k), half), ivyc_scalar_int(2 * n)), half);
    const ivyc_tensor *angle = scaled(cast_to(phase, widest_float(x->backend)),
                                      (how & IVYC_FOURIER_BACKWARD ? M_PI : -M_PI) / (double)n);
    return complex_of(conform(ivyc_cos(angle), x), conform(ivyc_sin(angle), x));
}

static COMPOSITION(compose_chirp_transform) {
    const ivyc_tensor *x = in[0], *chirp = in[1], *filter = in[2];
    int64_t n = x->dims[1];
    const ivyc_tensor *spectrum = ivyc_complex_mul(
        transform(resized(ivyc_complex_mul(x, chirp), filter->dims[1]), FORWARD), filter);
    if (settings_of(op)->op & IVYC_FOURIER_SCALED) chirp = scaled(chirp, 1 / (double)n);
    out[0] = ivyc_complex_mul(resized(transform(spectrum, INVERSE), n), chirp);
}

/* The chirp and the spectrum are constants. */
static const struct primitive chirp_transform_primitive = {.name = "chirp_transform",
                                                           .slot = SLOT_CHIRP_TRANSFORM,
                                                           .compose = compose_chirp_transform,
                                                           .layout = ALL_DENSE,
                                                           .slot_cost = 30,
                                                           .kernel_cost = 100,
                                                           .gradient = fourier_gradient};

/* Bluestein's method. Since j k = (j^2 + k^2 - (k - j)^2) / 2, a transform is a convolution with a
 * chirp, and transforms of any greater length can compute that. */
static const ivyc_tensor *transform_by_chirps(const ivyc_tensor *x, int how) {
    int64_t n = x->dims[1], longer = 2 * n - 1;
    if (n > INT32_MAX)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "a length of %" PRId64
                         " is too long; above 2^31 it may have no prime factor over %d",
                         n, LARGEST_RADIX);
    while (longer % 4 != 0 || !has_only_factors_up_to(longer, 5)) longer += 4 - longer % 4;
    const ivyc_tensor *chirp = chirp_for(x, how), *opposite = conjugate(chirp);
    const ivyc_tensor *filter =
        joined(resized(opposite, longer - n + 1), mirrored(opposite, n - 1));
    return APPLY(tensor_like(x), OP(&chirp_transform_primitive, &(ivyc_settings){.op = how}), x,
                 chirp, transform(filter, FORWARD));
}

static const ivyc_tensor *transform(const ivyc_tensor *x, int how) {
    if (!x || x->dims[1] == 1 || x->view.count == 0) return x;
    if (!has_only_factors_up_to(x->dims[1], LARGEST_RADIX)) return transform_by_chirps(x, how);
    return APPLY(tensor_like(x), OP(&fourier_primitive, &(ivyc_settings){.op = how}), x);
}

static const ivyc_tensor *from_real_as_complex(const ivyc_tensor *x, int how) {
    return resized(transform(complex_of(x, ivyc_scalar(0)), how), x->dims[1] / 2 + 1);
}

/* [n / 2 + 1, 1, 1]: whether an entry of half a spectrum stands for its conjugate too. */
static const ivyc_tensor *is_paired(const ivyc_tensor *model, int64_t n) {
    const ivyc_tensor *k = reshaped(iota(model->backend, n / 2 + 1), IVYC_INTS(n / 2 + 1, 1, 1));
    return ivyc_logical_and(ivyc_greater(k, ivyc_scalar_int(0)),
                            ivyc_less(k, ivyc_scalar_int((n + 1) / 2)));
}

static const ivyc_tensor *to_real_as_complex(const ivyc_tensor *x, int64_t n, int how) {
    const ivyc_tensor *is_real_part = ivyc_equal(iota(x->backend, 2), ivyc_scalar_int(0));
    x = only_where(ivyc_logical_or(is_paired(x, n), is_real_part), x);
    return entry_along(transform(joined(x, conjugate(mirrored(x, (n - 1) / 2))), how), -1, 0);
}

static COMPOSITION(compose_from_real) { out[0] = from_real_as_complex(in[0], settings_of(op)->op); }

static COMPOSITION(compose_to_real) {
    out[0] = to_real_as_complex(in[0], out[0]->dims[1], settings_of(op)->op);
}

static const ivyc_tensor *pairs_scaled(const ivyc_tensor *x, int64_t n, double factor) {
    return x ? ivyc_mul(
                   x, ivyc_where(is_paired(x, n), conform(ivyc_scalar(factor), x), ivyc_scalar(1)))
             : NULL;
}

static bool from_real_gradient(const struct backward_step *step) {
    int64_t n = input_of(step, 0)->dims[1];
    return GIVE(step, 0, to_real(pairs_scaled(step->cotangents[0], n, 0.5), n, adjoint_of(step)));
}

static bool to_real_gradient(const struct backward_step *step) {
    const ivyc_tensor *g = step->cotangents[0];
    return GIVE(step, 0, pairs_scaled(from_real(g, adjoint_of(step)), g->dims[1], 2));
}

#define REAL_PRIMITIVE(which, SLOT)                                                                \
    {                                                                                              \
        .name = "fourier_" #which, .slot = (SLOT), .compose = compose_##which,                     \
        .layout = ALL_DENSE, .slot_cost = 10, .kernel_cost = 100, .gradient = which##_gradient,    \
        .is_linear = true, .batch = batch_by_merging                                               \
    }
static const struct primitive from_real_primitive =
                                  REAL_PRIMITIVE(from_real, SLOT_FOURIER_FROM_REAL),
                              to_real_primitive = REAL_PRIMITIVE(to_real, SLOT_FOURIER_TO_REAL);

static bool suits_a_slot(int64_t n) { return n > 1 && has_only_factors_up_to(n, LARGEST_RADIX); }

static const ivyc_tensor *from_real(const ivyc_tensor *x, int how) {
    if (!x) return NULL;
    if (!suits_a_slot(x->dims[1])) return from_real_as_complex(x, how);
    return APPLY(tensor_new(x->backend, dtype_of(x),
                            IVYC_INTS(x->dims[0], x->dims[1] / 2 + 1, x->dims[2], 2)),
                 OP(&from_real_primitive, &(ivyc_settings){.op = how}), x);
}

static const ivyc_tensor *to_real(const ivyc_tensor *x, int64_t n, int how) {
    if (!x) return NULL;
    if (!suits_a_slot(n)) return to_real_as_complex(x, n, how);
    return APPLY(tensor_new(x->backend, dtype_of(x), IVYC_INTS(x->dims[0], n, x->dims[2])),
                 OP(&to_real_primitive, &(ivyc_settings){.op = how}), x);
}

/* One call. `shape` is that of the array so far, without the axis of a complex one. */
struct call {
    const ivyc_tensor *x;
    struct dims shape, axes;
};

static bool begin(struct call *call, const ivyc_tensor *x, bool is_complex, ivyc_ints axes,
                  int fewest) {
    unsigned mask;
    int rank = rank_of(x) - is_complex;
    if (is_complex && !check_complex(x)) return false;
    if (!check_axes(axes, rank, &mask))
        return is_complex && axes.values && this_thread.status == IVYC_ERROR_SHAPE &&
               FAIL_FALSE(
                   IVYC_ERROR_SHAPE,
                   "axes %s are not distinct axes of shape %s, whose last one is not counted",
                   TEXT(axes), SHAPE_TEXT(x));
    dims_set(&call->shape, ints_part(shape_of(x), 0, rank));
    call->axes.count = __builtin_popcount(mask);
    if (call->axes.count < fewest)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "a real transform of shape %s needs at least one axis",
                          SHAPE_TEXT(x));
    for (int i = 0; i < call->axes.count; i++) {
        call->axes.values[i] =
            axes.count < 0 ? i : axes.values[i] + (axes.values[i] < 0 ? rank : 0);
        if (x->dims[call->axes.values[i]] == 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "axis %" PRId64 " of shape %s is empty, and has no transform",
                              call->axes.values[i], SHAPE_TEXT(x));
    }
    return (call->x = promoted(x, NEEDS_REAL)) != NULL;
}

/* The array as lines along entry i of the axes. */
static const ivyc_tensor *lines_of(const struct call *call, int i, bool is_complex) {
    ivyc_ints shape = as_ints(&call->shape);
    int axis = (int)call->axes.values[i];
    int64_t lines[] = {ints_product(ints_part(shape, 0, axis)), shape.values[axis],
                       ints_product(ints_part(shape, axis + 1, shape.count)), 2};
    return reshaped(call->x, (ivyc_ints){lines, 3 + is_complex});
}

static void transform_axes(struct call *call, int count, int how) {
    for (int i = count - 1; i >= 0; i--) call->x = transform(lines_of(call, i, true), how);
}

static const ivyc_tensor *finish(struct call *call, bool is_complex) {
    if (is_complex) dims_add(&call->shape, 2);
    return check_shape(as_ints(&call->shape)) ? reshaped(call->x, as_ints(&call->shape)) : NULL;
}

static const ivyc_tensor *fft(const ivyc_tensor *x, ivyc_ints axes, int how) {
    struct call call = {0};
    if (!begin(&call, x, true, axes, 0)) return NULL;
    transform_axes(&call, call.axes.count, how);
    return finish(&call, true);
}

ivyc_tensor *ivyc_fft(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(fft(x, axes, FORWARD), x);
}

ivyc_tensor *ivyc_ifft(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(fft(x, axes, INVERSE), x);
}

static const ivyc_tensor *rfft(const ivyc_tensor *x, ivyc_ints axes) {
    struct call call = {0};
    if (!begin(&call, x, false, axes, 1)) return NULL;
    int last = call.axes.count - 1;
    call.x = from_real(lines_of(&call, last, false), FORWARD);
    int64_t *length = &call.shape.values[call.axes.values[last]];
    *length = *length / 2 + 1;
    transform_axes(&call, last, FORWARD);
    return finish(&call, true);
}

ivyc_tensor *ivyc_rfft(const ivyc_tensor *x, ivyc_ints axes) {
    return TENSOR_CALL(rfft(x, axes), x);
}

static const ivyc_tensor *irfft(const ivyc_tensor *x, ivyc_ints axes, int64_t length) {
    struct call call = {0};
    if (!begin(&call, x, true, axes, 1)) return NULL;
    if (length < 1)
        return FAIL_NULL(
            IVYC_ERROR_ARGUMENT,
            "the length is %" PRId64 "; give that of the real result, which is at least 1", length);
    int last = call.axes.count - 1;
    int64_t *entries = &call.shape.values[call.axes.values[last]];
    if (!(call.x = resized(lines_of(&call, last, true), length / 2 + 1))) return NULL;
    *entries = length / 2 + 1;
    transform_axes(&call, last, INVERSE);
    call.x = to_real(lines_of(&call, last, true), length, INVERSE);
    *entries = length;
    return call.x ? finish(&call, false) : NULL;
}

ivyc_tensor *ivyc_irfft(const ivyc_tensor *x, ivyc_ints axes, int64_t length) {
    return TENSOR_CALL(irfft(x, axes, length), x);
}

static const ivyc_tensor *fft_frequencies(int64_t n, double spacing, ivyc_dtype dtype) {
    if (!check_dtype(dtype)) return NULL;
    if (dtype != IVYC_FLOAT32 && dtype != IVYC_FLOAT64)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the type is %s; it must be float32 or float64",
                         ivyc_dtype_name(dtype));
    if (n < 1 || !isfinite(spacing) || spacing == 0)
        return FAIL_NULL(
            IVYC_ERROR_ARGUMENT,
            "n is %" PRId64
            " and the spacing is %g; n must be at least 1, and the spacing finite and not 0",
            n, spacing);
    int64_t negatives = n / 2;
    const ivyc_tensor *rising = ivyc_arange((double)-negatives, (double)(n - negatives), 1, dtype);
    return scaled(ivyc_roll(rising, IVYC_INTS(-negatives), IVYC_INTS(0)),
                  1 / ((double)n * spacing));
}

ivyc_tensor *ivyc_fft_frequencies(int64_t n, double spacing, ivyc_dtype dtype) {
    return TENSOR_CALL0(fft_frequencies(n, spacing, dtype));
}
