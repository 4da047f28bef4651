/* Convolutions and pools. Their first input and their output have the channels last. */
#include "onnx/operators/operators.h"

enum { MOST_SPATIAL = 3, LARGEST_SETTING = 1 << 20 };

struct window {
    int spatial;
    int64_t kernel[MOST_SPATIAL], strides[MOST_SPATIAL], dilations[MOST_SPATIAL],
        spans[MOST_SPATIAL];
    int64_t pads[MOST_SPATIAL][2];
};

#define PER_AXIS(w, list) ((ivyc_ints){(w).list, (w).spatial})
#define REFUSE(...) (REJECT(__VA_ARGS__), false)
#define PADS(w) ((ivyc_ints){&(w).pads[0][0], 2 * (w).spatial})

/* Fills `values` from a list of `count` entries, or with `least` if it is absent. */
static bool read_list(struct call *c, const char *name, ivyc_ints list, int count, int64_t least,
                      int64_t *values) {
    if (list.count != 0 && list.count != count)
        return REFUSE("%s has %d entries, and must have %d", name, list.count, count);
    for (int i = 0; i < count; i++)
        if ((values[i] = list.count ? list.values[i] : least) < least ||
            values[i] > LARGEST_SETTING)
            return REFUSE("the entries of %s must be from %d to %d", name, (int)least,
                          LARGEST_SETTING);
    return true;
}

static bool read_attribute(struct call *c, const char *name, int count, int64_t least,
                           int64_t *values) {
    return read_list(c, name, ints_attribute(c, name), count, least, values);
}

/* A convolution's kernel comes from its filters. */
static bool read_window(struct call *c, struct window *w) {
    *w = (struct window){.spatial = RANK(IN(0)) - 2};
    if (w->spatial < 1 || w->spatial > MOST_SPATIAL)
        return REFUSE("it has %d spatial axes, and may have 1 to %d", w->spatial, MOST_SPATIAL);
    if (has_input(c, 1) && RANK(IN(1)) != RANK(IN(0)))
        return REFUSE("its input and its filters differ in rank");
    ivyc_ints kernel = has_input(c, 1) ? (ivyc_ints){ivyc_shape(IN(1)).values + 2, w->spatial}
                                       : ints_attribute(c, "kernel_shape");
    int64_t pads[2 * MOST_SPATIAL];
    if (!read_list(c, "kernel_shape", kernel, w->spatial, 1, w->kernel) ||
        !read_attribute(c, "strides", w->spatial, 1, w->strides) ||
        !read_attribute(c, "dilations", w->spatial, 1, w->dilations) ||
        !read_attribute(c, "pads", 2 * w->spatial, 0, pads))
        return false;
    for (int i = 0; i < w->spatial; i++) {
        w->spans[i] = (w->kernel[i] - 1) * w->dilations[i] + 1;
        w->pads[i][0] = pads[i];
        w->pads[i][1] = pads[w->spatial + i];
    }
    return true;
}

static bool pads_to_same(const struct call *c) {
    return is_mode(c, "auto_pad", "SAME_UPPER") || is_mode(c, "auto_pad", "SAME_LOWER");
}

/* The odd cell goes at the end only for SAME_UPPER. */
static void share_padding(const struct call *c, int64_t total, int64_t pads[2]) {
    pads[0] = total <= 0 ? 0 : is_mode(c, "auto_pad", "SAME_UPPER") ? total / 2 : total - total / 2;
    pads[1] = total - pads[0];
}

static bool read_sliding_window(struct call *c, struct window *w) {
    if (!read_window(c, w)) return false;
    for (int i = 0; i < w->spatial && pads_to_same(c); i++) {
        int64_t length = ivyc_dim(IN(0), i + 1),
                total = (length - 1) / w->strides[i] * w->strides[i] + w->spans[i] - length;
        share_padding(c, total > 0 ? total : 0, w->pads[i]);
    }
    return true;
}

typedef ivyc_tensor *convolution(const ivyc_tensor *x, const ivyc_tensor *filters,
                                 const ivyc_conv_options *options);

static ivyc_tensor *convolve(struct call *c, const ivyc_tensor *x, const ivyc_tensor *filters) {
    static convolution *const forms[] = {ivyc_conv1d, ivyc_conv2d, ivyc_conv3d};
    struct window w;
    if (!read_sliding_window(c, &w)) return NULL;
    struct list order = axes_between(2, w.spatial + 2);
    list_add(&order, 1);
    list_add(&order, 0);
    return forms[w.spatial - 1](x, ivyc_transpose(filters, as_ints(&order)),
                                IVYC_CONV(.strides = PER_AXIS(w, strides),
                                          .dilations = PER_AXIS(w, dilations), .pads = PADS(w),
                                          .groups = int_attribute(c, "group", 1)));
}

static ivyc_tensor *plus_bias(struct call *c, ivyc_tensor *y) {
    if (y && has_input(c, 2) && (RANK(IN(2)) != 1 || ivyc_size(IN(2)) != ivyc_dim(y, -1)))
        return REJECT("its bias is not one number for each channel");
    return plus_optional(y, IN(2));
}

OPERATOR(conv) { return plus_bias(c, convolve(c, IN(0), IN(1))); }

/* float64 holds every sum exactly. */
OPERATOR(conv_integer) {
    ivyc_tensor *x = ivyc_cast(IN(0), IVYC_FLOAT64), *filters = ivyc_cast(IN(1), IVYC_FLOAT64);
    if (has_input(c, 2)) x = ivyc_sub(x, ivyc_cast(ivyc_reshape(IN(2), IVYC_RANK0), IVYC_FLOAT64));
    if (has_input(c, 3))
        filters = ivyc_sub(filters, along_axis(ivyc_cast(IN(3), IVYC_FLOAT64), 0, RANK(filters)));
    return ivyc_cast(convolve(c, x, filters), IVYC_INT32);
}

/* From [in, out / groups, kernel...] to [kernel..., in / groups, out]. */
static ivyc_tensor *transposed_filters(const ivyc_tensor *filters, const struct window *w,
                                       int64_t groups) {
    int rank = w->spatial + 2;
    struct list grouped = {2, {groups, ivyc_dim(filters, 0) / groups}},
                order = axes_between(3, rank + 1), shape = {0};
    list_add_lengths(&grouped, filters, 1, rank);
    list_add_lengths(&shape, filters, 2, rank);
    list_add(&shape, grouped.values[1]);
    list_add(&shape, -1);
    for (int i = 0; i < 3; i++) list_add(&order, (int[]){1, 0, 2}[i]);
    return ivyc_reshape(ivyc_transpose(ivyc_reshape(filters, as_ints(&grouped)), as_ints(&order)),
                        as_ints(&shape));
}

/* The whole result is cropped afterwards, since ONNX allows lengths that no convolution maps back.
 */
OPERATOR(conv_transpose) {
    static convolution *const forms[] = {ivyc_conv1d_transpose, ivyc_conv2d_transpose,
                                         ivyc_conv3d_transpose};
    struct window w;
    int64_t groups = int_attribute(c, "group", 1), extra[MOST_SPATIAL], lengths[MOST_SPATIAL],
            widths[MOST_SPATIAL + 2][2] = {0};
    bool has_lengths = ints_attribute(c, "output_shape").count > 0;
    if (groups < 1) return REJECT("group must be at least 1");
    if (!read_window(c, &w) || !read_attribute(c, "output_padding", w.spatial, 0, extra) ||
        !read_attribute(c, "output_shape", w.spatial, 0, lengths))
        return NULL;
    ivyc_tensor *y =
        forms[w.spatial - 1](IN(0), transposed_filters(IN(1), &w, groups),
                             IVYC_CONV(.strides = PER_AXIS(w, strides),
                                       .dilations = PER_AXIS(w, dilations), .groups = groups));
    for (int i = 0; i < w.spatial && y; i++) {
        if (has_lengths || pads_to_same(c))
            share_padding(c,
                          ivyc_dim(y, i + 1) + extra[i] -
                              (has_lengths ? lengths[i] : ivyc_dim(IN(0), i + 1) * w.strides[i]),
                          w.pads[i]);
        widths[i + 1][0] = -w.pads[i][0];
        widths[i + 1][1] = extra[i] - w.pads[i][1];
    }
    return plus_bias(c, pad_or_crop(y, &widths[0][0], ivyc_scalar(0)));
}

/* With ceil_mode, a last window may overhang the padding, if it starts before the padding does. */
static int64_t overhang(const struct call *c, const struct window *w, int i) {
    int64_t length = ivyc_dim(IN(0), i + 1), stride = w->strides[i],
            room = length + w->pads[i][0] + w->pads[i][1] - w->spans[i];
    if (!int_attribute(c, "ceil_mode", 0) || !is_mode(c, "auto_pad", "NOTSET")) return 0;
    int64_t last_start = room <= 0 ? 0 : (room + stride - 1) / stride * stride;
    return last_start < length + w->pads[i][0] ? last_start - room : 0;
}

/* If `counts_padding`, zeros are added first, so that a mean counts them but not an overhang. */
static ivyc_tensor *pool(struct call *c, const ivyc_tensor *x, bool is_maximum,
                         bool counts_padding) {
    struct window w;
    int64_t zeros[MOST_SPATIAL + 2][2] = {0};
    if (!read_sliding_window(c, &w)) return NULL;
    for (int i = 0; i < w.spatial; i++) {
        int64_t beyond = overhang(c, &w, i);
        for (int side = 0; side < 2 && counts_padding; side++) {
            zeros[i + 1][side] = w.pads[i][side];
            w.pads[i][side] = 0;
        }
        w.pads[i][1] += beyond;
    }
    return (is_maximum ? ivyc_max_pool : ivyc_avg_pool)(
        pad_or_crop(x, &zeros[0][0], ivyc_scalar(0)), PER_AXIS(w, kernel),
        IVYC_POOL(.strides = PER_AXIS(w, strides), .dilations = PER_AXIS(w, dilations),
                  .pads = PADS(w), .count_padding = 0));
}

OPERATOR(max_pool) { return pool(c, IN(0), true, false); }
OPERATOR(average_pool) { return pool(c, IN(0), false, int_attribute(c, "count_include_pad", 0)); }

OPERATOR(global_max_pool) {
    struct list axes = axes_between(1, c->moved_rank - 1);
    return ivyc_reduce_max(IN(0), as_ints(&axes), true);
}

OPERATOR(global_average_pool) {
    struct list axes = axes_between(1, c->moved_rank - 1);
    return ivyc_reduce_mean(IN(0), as_ints(&axes), true);
}

#define WINDOW "auto_pad:s=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations:I pads:I strides:I "
#define FILTERS WINDOW "group:i kernel_shape:I "
#define POOL WINDOW "ceil_mode:i kernel_shape:I! "

/* clang-format off */
const struct operator_record window_operators[] = {
    {"Conv", conv, {2, 3}, .flags = SPATIAL | ARITHMETIC, .attributes = FILTERS},
    {"ConvInteger", conv_integer, {2, 4}, .flags = SPATIAL, .attributes = FILTERS},
    {"ConvTranspose", conv_transpose, {2, 3}, .flags = SPATIAL | ARITHMETIC,
     .attributes = FILTERS "output_padding:I output_shape:I"},
    {"MaxPool", max_pool, {1, 1}, .flags = SPATIAL | ARITHMETIC, .attributes = POOL "storage_order:i"},
    {"AveragePool", average_pool, {1, 1}, .flags = SPATIAL | ARITHMETIC,
     .attributes = POOL "count_include_pad:i"},
    {"GlobalMaxPool", global_max_pool, {1, 1}, .flags = SPATIAL | ARITHMETIC},
    {"GlobalAveragePool", global_average_pool, {1, 1}, .flags = SPATIAL | ARITHMETIC},
    {0},
};
/* clang-format on */
