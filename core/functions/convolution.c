#include "core/functions/convolution.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"

#include <inttypes.h>

const ivyc_tensor *convolve(enum slot slot, const ivyc_tensor *a, const ivyc_tensor *b,
                            ivyc_ints shape, const ivyc_settings *window) {
    return a ? APPLY(tensor_new(a->backend, dtype_of(a), shape), SLOT_OP(slot, window), a, b)
             : NULL;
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

bool read_per_axis(ivyc_ints list, int spatial, int64_t least, const char *what,
                   int64_t values[3]) {
    if (!check_list(list, MAX_RANK, what)) return false;
    if (list.count > 1 && list.count != spatial)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                          "%s is %s; it needs one value, or one for each of %d spatial axes", what,
                          TEXT(list), spatial);
    for (int axis = 0; axis < spatial && list.count > 0; axis++) {
        int64_t value = values[3 - spatial + axis] = list.values[list.count > 1 ? axis : 0];
        if (value < least || value > LARGEST_SETTING)
            return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "%s is %s; each must be from %" PRId64 " to %d",
                              what, TEXT(list), least, LARGEST_SETTING);
    }
    return true;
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
    if (pads.count != 2 * spatial)
        return read_per_axis(pads, spatial, 0, "pads", steps->before) &&
               read_per_axis(pads, spatial, 0, "pads", steps->after);
    int64_t ends[2][3];
    for (int i = 0; i < pads.count; i++) ends[i % 2][i / 2] = pads.values[i];
    return read_per_axis((ivyc_ints){ends[0], spatial}, spatial, 0, "the pads before",
                         steps->before) &&
           read_per_axis((ivyc_ints){ends[1], spatial}, spatial, 0, "the pads after", steps->after);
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

/* A convolution's operands and options, checked and in the slots' form. */
struct operands {
    const ivyc_tensor *x, *filters;
    ivyc_conv_options options;
};

static bool read_operands(int spatial, const ivyc_tensor *x, const ivyc_tensor *filters,
                          const ivyc_conv_options *options, struct operands *read) {
    read->options = ivyc_conv_defaults();
    const ivyc_tensor *xs[] = {x, filters};
    if (!read_options(&read->options, sizeof read->options, options) || !promote(xs, 2, NEEDS_REAL))
        return false;
    if (!(read->x = to_slot_form(xs[0], spatial, read->options.data_format))) return false;
    if (rank_of(filters) != spatial + 2)
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "the filters have shape %s; they need %d spatial axes, then in / groups and out",
            SHAPE_TEXT(filters), spatial);
    int64_t groups = read->options.groups, channels = read->x->dims[4];
    if (groups < 1)
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "groups is %" PRId64 "; it must be at least 1",
                          groups);
    if (channels % groups != 0 || channels / groups != length_of(filters, -2) ||
        length_of(filters, -1) % groups != 0)
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "x %s has %" PRId64 " channels, which do not fit filters %s in %" PRId64
                          " group(s)",
                          SHAPE_TEXT(x), channels, SHAPE_TEXT(filters), groups);
    return (read->filters = raised_to_rank_5(xs[1], 0)) != NULL;
}

static const ivyc_tensor *conv(int spatial, const ivyc_tensor *x, const ivyc_tensor *filters,
                               const ivyc_conv_options *options) {
    struct operands read;
    if (!read_operands(spatial, x, filters, options, &read)) return NULL;
    if (read.options.output_shape.count != 0)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "output_shape is only for a transposed convolution");
    ivyc_settings window;
    int64_t shape[5] = {read.x->dims[0], [4] = read.filters->dims[4]};
    if (!place_window(&read.options, spatial, read.x->dims + 1, read.filters->dims, &window,
                      shape + 1))
        return NULL;
    return from_slot_form(convolve(SLOT_CONV, read.x, read.filters, (ivyc_ints){shape, 5}, &window),
                          spatial, read.options.data_format);
}

/* Fills the spatial part of a transpose's shape, from output_shape or else the usual lengths. */
static bool transposed_lengths(const struct operands *read, int spatial, int64_t shape[5]) {
    struct steps steps;
    if (!read_steps(&read->options, spatial, read->filters->dims, &steps)) return false;
    for (int axis = 0; axis < 3; axis++) {
        int64_t stride = steps.strides[axis],
                overhang = steps.spans[axis] - stride - steps.before[axis] - steps.after[axis];
        if (!checked_length(read->x->dims[axis + 1], stride,
                            read->options.padding == IVYC_SAME ? 0 : overhang, &shape[axis + 1]))
            return false;
        if (shape[axis + 1] < 0 && read->options.output_shape.count == 0)
            return FAIL_FALSE(IVYC_ERROR_SHAPE,
                              "pads %s leave spatial axis %d with a length of %" PRId64,
                              TEXT(read->options.pads), axis + spatial - 3, shape[axis + 1]);
    }
    ivyc_ints asked = read->options.output_shape;
    if (!check_list(asked, MAX_RANK, "output_shape")) return false;
    if (asked.count == spatial + 2) {
        bool first = read->options.data_format == IVYC_CHANNELS_FIRST;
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

static const ivyc_tensor *conv_transpose(int spatial, const ivyc_tensor *x,
                                         const ivyc_tensor *filters,
                                         const ivyc_conv_options *options) {
    struct operands read;
    if (!read_operands(spatial, x, filters, options, &read)) return NULL;
    ivyc_settings window;
    int64_t shape[5] = {read.x->dims[0], [4] = read.filters->dims[4]}, back[3];
    if (!transposed_lengths(&read, spatial, shape) ||
        !place_window(&read.options, spatial, shape + 1, read.filters->dims, &window, back))
        return NULL;
    ivyc_ints mapped = {back + 3 - spatial, spatial},
              given = ints_part(shape_of(read.x), 4 - spatial, 4);
    if (!same_ints(mapped, given))
        return FAIL_NULL(
            IVYC_ERROR_SHAPE,
            "the forward convolution maps output_shape %s to lengths %s, not to x's %s",
            TEXT(read.options.output_shape), TEXT(mapped), TEXT(given));
    const ivyc_tensor *result =
        convolve(SLOT_CONV_INPUT, read.x, forward_filters(read.filters, window.groups),
                 (ivyc_ints){shape, 5}, &window);
    return from_slot_form(result, spatial, read.options.data_format);
}

#define CONVOLUTION(name, work, spatial)                                                           \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *x, const ivyc_tensor *filters,                     \
                             const ivyc_conv_options *options) {                                   \
        return TENSOR_CALL(work(spatial, x, filters, options), x, filters);                        \
    }

CONVOLUTION(conv1d, conv, 1)
CONVOLUTION(conv2d, conv, 2)
CONVOLUTION(conv3d, conv, 3)
CONVOLUTION(conv1d_transpose, conv_transpose, 1)
CONVOLUTION(conv2d_transpose, conv_transpose, 2)
CONVOLUTION(conv3d_transpose, conv_transpose, 3)

static const ivyc_tensor *depthwise_conv2d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                           const ivyc_conv_options *options) {
    ivyc_conv_options grouped = ivyc_conv_defaults();
    if (!read_options(&grouped, sizeof grouped, options)) return NULL;
    if (rank_of(filters) != 3)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "the filters have shape %s, not [kh, kw, channels]",
                         SHAPE_TEXT(filters));
    if (grouped.groups != 1 && grouped.groups != filters->dims[2])
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "groups is %" PRId64 ", but here each channel is a group", grouped.groups);
    grouped.groups = filters->dims[2] > 0 ? filters->dims[2] : 1;
    return ivyc_conv2d(x,
                       reshaped(filters, IVYC_INTS(filters->dims[0], filters->dims[1],
                                                   filters->dims[2] > 0, filters->dims[2])),
                       &grouped);
}

ivyc_tensor *ivyc_depthwise_conv2d(const ivyc_tensor *x, const ivyc_tensor *filters,
                                   const ivyc_conv_options *options) {
    return TENSOR_CALL(depthwise_conv2d(x, filters, options), x, filters);
}
