#include "core/functions/convolution.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

#include <inttypes.h>
#include <stdio.h>

static gradient_rule conv_gradient, conv_input_gradient, conv_filters_gradient;
static batching_rule batch_convolution;

/* Only plans use this one. */
static const struct primitive conv_layer_primitive = {
    .name = "conv", .slot = SLOT_CONV_LAYER, .has_weights = true};

#define RECORD_OF(which, slot_code)                                                                \
    .name = #which, .slot = (slot_code), .layout = ALL_DENSE, .gradient = which##_gradient,        \
    .reads = READS_INPUTS, .batch = batch_convolution
const struct primitive conv_primitive = {RECORD_OF(conv, SLOT_CONV), .has_weights = true,
                                         .whole_layer = &conv_layer_primitive};
static const struct primitive conv_input_primitive = {RECORD_OF(conv_input, SLOT_CONV_INPUT)};
static const struct primitive conv_filters_primitive = {RECORD_OF(conv_filters, SLOT_CONV_FILTERS)};

static COMPOSITION(compose_widened) {
    out[0] = conform(
        convolve(op->primitive, widened(in[0]), widened(in[1]), shape_of(out[0]), settings_of(op)),
        out[0]);
}

/* On a device, for two operands of one 16-bit type. */
#define NARROW_RECORD_OF(which, slot_code)                                                         \
    { RECORD_OF(which, slot_code), .compose = compose_widened, .slot_cost = 1, .kernel_cost = 1000 }
static const struct primitive narrow_primitives[] = {
    NARROW_RECORD_OF(conv, SLOT_CONV), NARROW_RECORD_OF(conv_input, SLOT_CONV_INPUT),
    NARROW_RECORD_OF(conv_filters, SLOT_CONV_FILTERS)};

const ivyc_tensor *convolve(const struct primitive *which, const ivyc_tensor *a,
                            const ivyc_tensor *b, ivyc_ints shape, const ivyc_settings *window) {
    static const struct primitive *const wide[] = {&conv_primitive, &conv_input_primitive,
                                                   &conv_filters_primitive};
    if (!a) return NULL;
    int kind = which->slot == SLOT_CONV ? 0 : which->slot == SLOT_CONV_INPUT ? 1 : 2;
    which = is_half(dtype_of(a)) ? &narrow_primitives[kind] : wide[kind];
    return APPLY(tensor_new(a->backend, dtype_of(a), shape), OP(which, window), a, b);
}

/* Each convolution is linear in each operand, and its gradients are the other two. */
static bool give_convolved(const struct backward_step *step, int input,
                           const struct primitive *which, const ivyc_tensor *a,
                           const ivyc_tensor *b) {
    return GIVE(step, input,
                convolve(which, a, b, shape_of(input_of(step, input)), step_settings(step)));
}

static bool conv_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *filters = input_of(step, 1),
                      *g = step->cotangents[0];
    return give_convolved(step, 0, &conv_input_primitive, g, filters) &&
           give_convolved(step, 1, &conv_filters_primitive, x, g);
}

static bool conv_input_gradient(const struct backward_step *step) {
    const ivyc_tensor *y = input_of(step, 0), *filters = input_of(step, 1),
                      *g = step->cotangents[0];
    return give_convolved(step, 0, &conv_primitive, g, filters) &&
           give_convolved(step, 1, &conv_filters_primitive, g, y);
}

static bool conv_filters_gradient(const struct backward_step *step) {
    const ivyc_tensor *x = input_of(step, 0), *y = input_of(step, 1), *g = step->cotangents[0];
    return give_convolved(step, 0, &conv_input_primitive, y, g) &&
           give_convolved(step, 1, &conv_primitive, x, g);
}

/* With shared filters, the examples join the images' own batch. Otherwise each example's channels
 * become groups of their own. */
static bool batch_convolution(const struct batching_step *step) {
    const struct primitive *which = step->op->primitive;
    bool shares_filters = which->slot != SLOT_CONV_FILTERS && !step->batched[1];
    int axis = shares_filters ? 0 : 4;
    int64_t size = step->batch->size;
    ivyc_settings window = *settings_of(step->op);
    if (!shares_filters) window.groups *= size;
    struct dims shape;
    dims_set(&shape, shape_of(example_output(step, 0)));
    shape.values[axis] *= size;
    const ivyc_tensor *second =
        shares_filters ? step->inputs[1] : merged_into(batched_input(step, 1), axis);
    const ivyc_tensor *merged = convolve(which, merged_into(batched_input(step, 0), axis), second,
                                         as_ints(&shape), &window);
    return (step->outputs[0] = split_from(merged, axis, size));
}

/* x with axes of length 1 put in at `place`, up to rank 5. */
static const ivyc_tensor *raised_to_rank_5(const ivyc_tensor *x, int place) {
    if (!x) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, place));
    for (int rank = rank_of(x); rank < 5; rank++) dims_add(&shape, 1);
    dims_extend(&shape, ints_part(shape_of(x), place, rank_of(x)));
    return reshaped(x, as_ints(&shape));
}

const ivyc_tensor *to_slot_form(const ivyc_tensor *x, int spatial, ivyc_data_format format) {
    if (!x) return NULL;
    if ((unsigned)format > IVYC_CHANNELS_FIRST)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%d is not a data format", (int)format);
    if (rank_of(x) != spatial + 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "x has shape %s; it needs a batch axis, %d spatial and one of channels",
                         SHAPE_TEXT(x), spatial);
    return raised_to_rank_5(format == IVYC_CHANNELS_FIRST ? moved_axis(x, 1, -1) : x, 1);
}

const ivyc_tensor *from_slot_form(const ivyc_tensor *x, int spatial, ivyc_data_format format) {
    if (!x) return NULL;
    struct dims shape = {1, {x->dims[0]}};
    dims_extend(&shape, ints_part(shape_of(x), 4 - spatial, 5));
    x = reshaped(x, as_ints(&shape));
    return format == IVYC_CHANNELS_FIRST ? moved_axis(x, -1, 1) : x;
}

/* Far above any use, and low enough that no index within a window overflows. */
#define LARGEST_SETTING INT32_MAX

static bool check_range(ivyc_ints list, int64_t least, const char *what) {
    for (int i = 0; i < list.count; i++)
        if (list.values[i] < least || list.values[i] > LARGEST_SETTING)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s is %s; each must be from %" PRId64 " to %d",
                              what, TEXT(list), least, LARGEST_SETTING);
    return true;
}

bool read_per_axis(ivyc_ints list, int spatial, int64_t least, const char *what,
                   int64_t values[3]) {
    if (!check_list(list, MAX_RANK, what)) return false;
    if (list.count > 1 && list.count != spatial)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "%s is %s; it needs one value, or one for each of %d spatial axes", what,
                          TEXT(list), spatial);
    for (int axis = 0; axis < spatial && list.count > 0; axis++)
        values[3 - spatial + axis] = list.values[list.count > 1 ? axis : 0];
    return check_range(list, least, what);
}

struct steps {
    int64_t strides[3], dilations[3], spans[3], before[3], after[3];
};

static bool read_pads(const ivyc_conv_options *options, int spatial, struct steps *steps) {
    ivyc_ints pads = options->pads;
    if ((unsigned)options->padding > IVYC_EXPLICIT)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%d is not a kind of padding",
                          (int)options->padding);
    if (!check_list(pads, MAX_RANK, "pads")) return false;
    if (pads.count > 0 && options->padding == IVYC_SAME)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "pads %s cannot go with IVYC_SAME", TEXT(pads));
    if (pads.count > 1 && pads.count != spatial && pads.count != 2 * spatial)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "pads is %s; it needs one value, or a value or a (before, after) pair "
                          "for each of %d spatial axes",
                          TEXT(pads), spatial);
    if (pads.count != 2 * spatial)
        return read_per_axis(pads, spatial, 0, "pads", steps->before) &&
               read_per_axis(pads, spatial, 0, "pads", steps->after);
    for (int i = 0; i < pads.count; i++)
        (i % 2 ? steps->after : steps->before)[3 - spatial + i / 2] = pads.values[i];
    return check_range(pads, 0, "pads");
}

static bool read_steps(const ivyc_conv_options *options, int spatial, const int64_t kernel[3],
                       struct steps *steps) {
    *steps = (struct steps){.strides = {1, 1, 1}, .dilations = {1, 1, 1}};
    int64_t sizes[3];
    if (!read_per_axis(options->strides, spatial, 1, "strides", steps->strides) ||
        !read_per_axis(options->dilations, spatial, 1, "dilations", steps->dilations) ||
        !read_per_axis((ivyc_ints){kernel + 3 - spatial, spatial}, spatial, 1, "the kernel's size",
                       sizes))
        return false;
    for (int axis = 0; axis < 3; axis++)
        steps->spans[axis] = (kernel[axis] - 1) * steps->dilations[axis] + 1;
    return read_pads(options, spatial, steps);
}

bool place_window(const ivyc_conv_options *options, int spatial, const int64_t lengths[3],
                  const int64_t kernel[3], ivyc_settings *window, int64_t results[3]) {
    struct steps steps;
    if (!read_steps(options, spatial, kernel, &steps)) return false;
    *window = (ivyc_settings){.groups = options->groups};
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = lengths[axis], stride = steps.strides[axis], span = steps.spans[axis];
        window->strides[axis] = stride;
        window->dilations[axis] = steps.dilations[axis];
        if (options->padding == IVYC_SAME) {
            results[axis] = (length + stride - 1) / stride;
            int64_t missing = (results[axis] - 1) * stride + span - length;
            window->pads[axis] = missing > 0 ? missing / 2 : 0;
            continue;
        }
        int64_t padded = length + steps.before[axis] + steps.after[axis];
        if (padded < span)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "the window spans %" PRId64
                              " on spatial axis %d, which is only %" PRId64
                              " long with its padding",
                              span, axis + spatial - 3, padded);
        results[axis] = (padded - span) / stride + 1;
        window->pads[axis] = steps.before[axis];
    }
    return true;
}

/* A call, with the operands as its caller passed them. */
struct convolution {
    enum { FORWARD, TRANSPOSED, DEPTHWISE } kind;
    int spatial;
    const ivyc_tensor *x, *filters;
    ivyc_conv_options options;
};

/* The channels of x that the filters would take if they were in our layout, or -1. */
static int64_t channels_in_our_layout(const struct convolution *call) {
    const ivyc_tensor *filters = call->filters;
    if (call->kind == DEPTHWISE) return rank_of(filters) == 3 ? filters->dims[2] : -1;
    int64_t channels;
    return rank_of(filters) == call->spatial + 2 &&
                   !__builtin_mul_overflow(length_of(filters, -2), call->options.groups, &channels)
               ? channels
               : -1;
}

/* The same for PyTorch's layout. */
static int64_t channels_in_pytorchs_layout(const struct convolution *call) {
    const ivyc_tensor *filters = call->filters;
    if (rank_of(filters) != call->spatial + 2) return -1;
    if (call->kind != FORWARD) return filters->dims[0];
    int64_t channels;
    return __builtin_mul_overflow(filters->dims[1], call->options.groups, &channels) ? -1
                                                                                     : channels;
}

static const char *kernel_axes(const struct convolution *call) {
    return (const char *[]){"k", "kh, kw", "kd, kh, kw"}[call->spatial - 1];
}

struct advice {
    char text[256];
};

static struct advice from_pytorchs_layout(const struct convolution *call) {
    struct advice advice;
    const char *kernel = kernel_axes(call),
               *places = (const char *[]){"2", "2, 3", "2, 3, 4"}[call->spatial - 1];
    if (call->kind == DEPTHWISE)
        return (struct advice){"; for PyTorch's [channels, 1, kh, kw], squeeze axis 1 and then "
                               "transpose with axes (1, 2, 0)"};
    if (call->kind == FORWARD)
        (void)snprintf(advice.text, sizeof advice.text,
                       "; for PyTorch's [out, in / groups, %s], transpose with axes (%s, 1, 0)",
                       kernel, places);
    else if (call->options.groups == 1)
        (void)snprintf(advice.text, sizeof advice.text,
                       "; for PyTorch's [in, out, %s], transpose with axes (%s, 0, 1)", kernel,
                       places);
    else
        (void)snprintf(
            advice.text, sizeof advice.text,
            "; for PyTorch's [in, out / groups, %s], split axis 0 into groups, transpose "
            "each with axes (%s, 0, 1) and concatenate them on the last axis",
            kernel, places);
    return advice;
}

/* If the last error is about shapes, this adds the operands' shapes, the layouts that they need,
 * and how to get there from PyTorch's if those would fit. */
__attribute__((cold)) static void advise_on_layouts(const struct convolution *call) {
    if (this_thread.status != IVYC_ERROR_SHAPE) return;
    const ivyc_tensor *x = call->x;
    bool first = call->options.data_format == IVYC_CHANNELS_FIRST, from_pytorch = false,
         other_format = false;
    if (rank_of(x) == call->spatial + 2) {
        int64_t channels = length_of(x, first ? 1 : -1), other = length_of(x, first ? -1 : 1),
                ours = channels_in_our_layout(call), theirs = channels_in_pytorchs_layout(call);
        other_format = channels != ours && channels != theirs && (other == ours || other == theirs);
        from_pytorch = channels == theirs || (other_format && other == theirs);
    }
    const char *format_advice = first ? "; if x has its channels last, leave data_format alone"
                                      : "; if x has its channels first, set data_format to "
                                        "IVYC_CHANNELS_FIRST";
    ivyc_fail(IVYC_ERROR_SHAPE, "%s; x %s must be %s, and filters %s must be [%s, %s]%s%s",
              ivyc_last_error(), SHAPE_TEXT(x),
              first ? "[batch, channels, spatial...]" : "[batch, spatial..., channels]",
              SHAPE_TEXT(call->filters), kernel_axes(call),
              call->kind == DEPTHWISE ? "channels" : "in / groups, out",
              from_pytorch ? from_pytorchs_layout(call).text : "",
              other_format ? format_advice : "");
}

/* A convolution's operands, checked and in the slots' form. */
struct operands {
    const ivyc_tensor *x, *filters;
};

static bool check_filters(const struct convolution *call, const ivyc_tensor *filters,
                          int64_t channels) {
    int64_t groups = call->options.groups;
    if (rank_of(filters) != call->spatial + 2)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "the filters have rank %d, not %d", rank_of(filters),
                          call->spatial + 2);
    if (groups < 1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "groups is %" PRId64 "; it must be at least 1",
                          groups);
    if (channels % groups == 0 && channels / groups == length_of(filters, -2) &&
        length_of(filters, -1) % groups == 0)
        return true;
    if (groups == 1 || call->kind == DEPTHWISE)
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "the filters do not fit x's %" PRId64 " channels",
                          channels);
    return FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "the filters do not fit x's %" PRId64 " channels in %" PRId64 " groups",
                      channels, groups);
}

/* Leaves 16-bit floats that a device can take as they are. */
static bool promote_operands(const ivyc_tensor **xs) {
    ivyc_dtype dtype = dtype_of(xs[0]);
    const struct backend *device = device_of(xs[0]->backend);
    return (is_half(dtype) && dtype_of(xs[1]) == dtype && device && xs[1]->backend == device &&
            has_slot_for(device, SLOT_CONV, dtype)) ||
           promote(xs, 2, NEEDS_REAL);
}

/* `filters` are the caller's, except that depthwise ones have been given the axis that they lack.
 */
static bool read_operands(const struct convolution *call, const ivyc_tensor *filters,
                          struct operands *read) {
    const ivyc_tensor *xs[] = {call->x, filters};
    if (!xs[1] || !promote_operands(xs) ||
        !(read->x = to_slot_form(xs[0], call->spatial, call->options.data_format)))
        return false;
    if (!check_filters(call, filters, read->x->dims[4])) {
        advise_on_layouts(call);
        return false;
    }
    return (read->filters = raised_to_rank_5(xs[1], 0)) != NULL;
}

static const ivyc_tensor *conv(const struct convolution *call, const ivyc_tensor *filters) {
    struct operands read;
    if (!read_operands(call, filters, &read)) return NULL;
    if (call->options.output_shape.count != 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "output_shape is only for a transposed convolution");
    ivyc_settings window;
    int64_t shape[5] = {read.x->dims[0], [4] = read.filters->dims[4]};
    if (!place_window(&call->options, call->spatial, read.x->dims + 1, read.filters->dims, &window,
                      shape + 1)) {
        advise_on_layouts(call);
        return NULL;
    }
    return from_slot_form(
        convolve(&conv_primitive, read.x, read.filters, (ivyc_ints){shape, 5}, &window),
        call->spatial, call->options.data_format);
}

/* Fills the spatial part of a transpose's shape, from output_shape or else the usual lengths. */
static bool transposed_lengths(const struct convolution *call, const struct operands *read,
                               int64_t shape[5]) {
    int spatial = call->spatial;
    struct steps steps;
    if (!read_steps(&call->options, spatial, read->filters->dims, &steps)) return false;
    for (int axis = 0; axis < 3; axis++) {
        int64_t stride = steps.strides[axis],
                overhang = steps.spans[axis] - stride - steps.before[axis] - steps.after[axis];
        if (!checked_length(read->x->dims[axis + 1], stride,
                            call->options.padding == IVYC_SAME ? 0 : overhang, &shape[axis + 1]))
            return false;
        if (shape[axis + 1] < 0 && call->options.output_shape.count == 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "pads %s leave spatial axis %d with a length of %" PRId64,
                              TEXT(call->options.pads), axis + spatial - 3, shape[axis + 1]);
    }
    ivyc_ints asked = call->options.output_shape;
    if (!check_list(asked, MAX_RANK, "output_shape")) return false;
    if (asked.count == spatial + 2) {
        bool first = call->options.data_format == IVYC_CHANNELS_FIRST;
        if (asked.values[0] != shape[0] || asked.values[first ? 1 : spatial + 1] != shape[4])
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "output_shape %s lacks the batch of %" PRId64 " or the %" PRId64
                              " channels",
                              TEXT(asked), shape[0], shape[4]);
        asked = ints_part(asked, 1 + first, 1 + first + spatial);
    }
    return read_per_axis(asked, spatial, 0, "output_shape", shape + 1) &&
           check_shape((ivyc_ints){shape, 5});
}

/* The filters of the forward convolution: in and out change places within each group. */
static const ivyc_tensor *forward_filters(const ivyc_tensor *filters, int64_t groups) {
    const int64_t *size = filters->dims;
    int64_t in = size[3], out = size[4] / groups;
    filters = ivyc_swapaxes(
        reshaped(filters, IVYC_INTS(size[0], size[1], size[2], in, groups, out)), 3, 5);
    return reshaped(filters, IVYC_INTS(size[0], size[1], size[2], out, groups * in));
}

/* Finds the result's shape, and the window of the forward convolution from there to x. */
static bool place_transposed(const struct convolution *call, const struct operands *read,
                             int64_t shape[5], ivyc_settings *window) {
    int spatial = call->spatial;
    int64_t back[3];
    if (!transposed_lengths(call, read, shape) ||
        !place_window(&call->options, spatial, shape + 1, read->filters->dims, window, back))
        return false;
    ivyc_ints mapped = {back + 3 - spatial, spatial},
              given = ints_part(shape_of(read->x), 4 - spatial, 4);
    return same_ints(mapped, given) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "the forward convolution maps output_shape %s to lengths %s, not to x's %s",
                      TEXT(call->options.output_shape), TEXT(mapped), TEXT(given));
}

static const ivyc_tensor *conv_transpose(const struct convolution *call) {
    struct operands read;
    if (!read_operands(call, call->filters, &read)) return NULL;
    ivyc_settings window;
    int64_t shape[5] = {read.x->dims[0], [4] = read.filters->dims[4]};
    if (!place_transposed(call, &read, shape, &window)) {
        advise_on_layouts(call);
        return NULL;
    }
    const ivyc_tensor *result =
        convolve(&conv_input_primitive, read.x, forward_filters(read.filters, window.groups),
                 (ivyc_ints){shape, 5}, &window);
    return from_slot_form(result, call->spatial, call->options.data_format);
}

static const ivyc_tensor *conv_depthwise(struct convolution *call) {
    const ivyc_tensor *filters = call->filters;
    if (rank_of(filters) != 3) {
        record_error(IVYC_ERROR_SHAPE, "the filters have rank %d, not 3", rank_of(filters));
        advise_on_layouts(call);
        return NULL;
    }
    int64_t channels = filters->dims[2];
    if (call->options.groups != 1 && call->options.groups != channels)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "groups is %" PRId64 ", but here each channel is a group",
                         call->options.groups);
    call->options.groups = channels > 0 ? channels : 1;
    return conv(call, reshaped(filters, IVYC_INTS(filters->dims[0], filters->dims[1], channels > 0,
                                                  channels)));
}

static const ivyc_tensor *run_convolution(struct convolution *call,
                                          const ivyc_conv_options *options) {
    if (!read_options(&call->options, sizeof call->options, options)) return NULL;
    return call->kind == FORWARD      ? conv(call, call->filters)
           : call->kind == TRANSPOSED ? conv_transpose(call)
                                      : conv_depthwise(call);
}

#define CONVOLUTION(name, kind, spatial)                                                           \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *x, const ivyc_tensor *filters,                     \
                             const ivyc_conv_options *options) {                                   \
        struct convolution call = {kind, spatial, x, filters, ivyc_conv_defaults()};               \
        return TENSOR_CALL(run_convolution(&call, options), x, filters);                           \
    }

CONVOLUTION(conv1d, FORWARD, 1)
CONVOLUTION(conv2d, FORWARD, 2)
CONVOLUTION(conv3d, FORWARD, 3)
CONVOLUTION(conv1d_transpose, TRANSPOSED, 1)
CONVOLUTION(conv2d_transpose, TRANSPOSED, 2)
CONVOLUTION(conv3d_transpose, TRANSPOSED, 3)
CONVOLUTION(depthwise_conv2d, DEPTHWISE, 2)
