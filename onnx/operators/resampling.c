/* Resize, which works along one axis at a time with weights that are found at the trace, and
 * GridSample. */
#include "onnx/operators/operators.h"

#include <math.h>
#include <string.h>

enum { MOST_WEIGHTS = 1 << 22, MOST_TAPS = 256 };

struct resized_axis {
    int64_t from, to;         /* lengths */
    double scale, start, end; /* the last two are the region of interest */
};

static bool transforms_by(const struct call *c, const char *mode) {
    return opset_of(c) < 11 ? strcmp(mode, "asymmetric") == 0
                            : is_mode(c, "coordinate_transformation_mode", mode);
}

/* A scale such as 0.8 is stored as a float32 that is a little off. Rounding the quotient likewise
 * keeps a source that should be whole, or a half, from falling just short. */
static double unscaled(const struct call *c, const struct resized_axis *a, double place) {
    return is_mode(c, "mode", "nearest") ? (float)(place / a->scale) : place / a->scale;
}

/* Where an entry of the result lies along the input's axis. */
static double source_of(const struct call *c, const struct resized_axis *a, double place) {
    double last = (double)a->from - 1, exact_length = a->scale * (double)a->from;
    if (transforms_by(c, "asymmetric")) return unscaled(c, a, place);
    if (transforms_by(c, "tf_half_pixel_for_nn")) return unscaled(c, a, place + 0.5);
    /* PyTorch aligns the corners of the result. ONNX's own tests align those of the length that the
     * scale gives, before it is rounded down. */
    if (transforms_by(c, "align_corners"))
        return a->to == 1
                   ? 0
                   : place * last /
                         ((is_from_pytorch(c->run->model) ? (double)a->to : exact_length) - 1);
    if (transforms_by(c, "tf_crop_and_resize"))
        return last * (a->to == 1 ? (a->start + a->end) / 2
                                  : a->start + place * (a->end - a->start) / (exact_length - 1));
    if (transforms_by(c, "pytorch_half_pixel") && a->to == 1) return 0;
    double offset = transforms_by(c, "half_pixel_symmetric")
                        ? (double)a->from / 2 * (1 - (double)a->to / exact_length)
                        : 0;
    return offset + unscaled(c, a, place + 0.5) - 0.5;
}

static double nearest_to(const struct call *c, double x) {
    if (opset_of(c) < 11 || is_mode(c, "nearest_mode", "floor")) return floor(x);
    if (is_mode(c, "nearest_mode", "ceil")) return ceil(x);
    return is_mode(c, "nearest_mode", "round_prefer_ceil") ? floor(x + 0.5) : ceil(x - 0.5);
}

/* The linear or the cubic filter at a distance. */
static double filter_at(const struct call *c, double x) {
    if (is_mode(c, "mode", "linear")) return fmax(1 - x, 0);
    double a = float_attribute(c, "cubic_coeff_a", -0.75);
    return x <= 1  ? ((a + 2) * x - (a + 3)) * x * x + 1
           : x < 2 ? ((x - 5) * x + 8) * x * a - 4 * a
                   : 0;
}

/* Each list is [taps, entries of the result]. */
struct taps {
    int64_t count, *places;
    double *weights, stretch;
    uint8_t *is_inside; /* by entry */
};

static void weigh_entry(const struct call *c, const struct resized_axis *a, const struct taps *taps,
                        int64_t entry) {
    double source = source_of(c, a, (double)entry), last = (double)a->from - 1, total = 0;
    double first =
        taps->count == 1 ? nearest_to(c, source) : floor(source) + 1 - (double)taps->count / 2;
    taps->is_inside[entry] = source >= 0 && source <= last;
    for (int64_t tap = 0, at = entry; tap < taps->count; tap++, at += a->to) {
        double place = first + (double)tap;
        bool is_left_out = int_attribute(c, "exclude_outside", 0) && (place < 0 || place > last);
        taps->places[at] = (int64_t)fmin(fmax(place, 0), last);
        total += taps->weights[at] =
            is_left_out ? 0 : filter_at(c, fabs(place - source) / taps->stretch);
    }
    for (int64_t tap = 0; tap < taps->count; tap++) taps->weights[tap * a->to + entry] /= total;
}

static ivyc_tensor *resize_axis(struct call *c, const ivyc_tensor *x, int axis,
                                const struct resized_axis *a) {
    struct taps taps = {.stretch =
                            int_attribute(c, "antialias", 0) && a->scale < 1 ? 1 / a->scale : 1};
    double count = is_mode(c, "mode", "nearest")
                       ? 1
                       : 2 * ceil((is_mode(c, "mode", "linear") ? 1 : 2) * taps.stretch);
    if (!(count <= MOST_TAPS && count * (double)a->to <= MOST_WEIGHTS))
        return fail_call(c, IVYC_ERROR_UNSUPPORTED,
                         "an axis would need over %d taps, or %d weights", MOST_TAPS, MOST_WEIGHTS);
    taps.count = (int64_t)count;
    if (!x || !(taps.places = call_memory(c, taps.count * a->to, sizeof(int64_t))) ||
        !(taps.weights = call_memory(c, taps.count * a->to, sizeof(double))) ||
        !(taps.is_inside = call_memory(c, a->to, 1)))
        return NULL;
    for (int64_t entry = 0; entry < a->to; entry++) weigh_entry(c, a, &taps, entry);
    size_t bytes = (size_t)a->to * sizeof(int64_t);
    ivyc_tensor *y = NULL,
                *like = ivyc_zeros(IVYC_INTS(a->to),
                                   DTYPE(x) == IVYC_FLOAT64 ? IVYC_FLOAT64 : IVYC_FLOAT32);
    for (int64_t tap = 0; tap < taps.count && (y || tap == 0); tap++) {
        ivyc_tensor *term = ivyc_gather(
            x, ivyc_array(taps.places + tap * a->to, bytes, IVYC_INTS(a->to), IVYC_INT64), axis);
        if (taps.count > 1)
            term = ivyc_mul(term, along_axis(ivyc_array_like(like, taps.weights + tap * a->to,
                                                             bytes, IVYC_FLOAT64),
                                             axis, RANK(x)));
        y = tap > 0 ? ivyc_add(y, term) : term;
    }
    if (!transforms_by(c, "tf_crop_and_resize")) return y;
    return ivyc_where(
        along_axis(ivyc_array(taps.is_inside, (size_t)a->to, IVYC_INTS(a->to), IVYC_BOOL), axis,
                   RANK(x)),
        y, ivyc_scalar(float_attribute(c, "extrapolation_value", 0)));
}

/* Gives every axis the least or the greatest of their scales, if the node keeps the aspect ratio.
 */
static void keep_ratio(const struct call *c, struct resized_axis *axes, int count) {
    if (is_mode(c, "keep_aspect_ratio_policy", "stretch")) return;
    double (*choose)(double, double) =
        is_mode(c, "keep_aspect_ratio_policy", "not_larger") ? fmin : fmax,
                             scale = NAN;
    for (int i = 0; i < count; i++) scale = choose(scale, axes[i].scale);
    for (int i = 0; i < count; i++) {
        axes[i].scale = scale;
        axes[i].to = (int64_t)fmin(floor(scale * (double)axes[i].from + 0.5), INT32_MAX);
    }
}

/* Upsample has its scales as an attribute before opset 9. Resize has them as its second input
 * before opset 11, and then as its third. */
static const double *read_scales(struct call *c, int *count) {
    const Onnx__AttributeProto *listed = find_attribute(c->node->proto, "scales");
    if (!listed) return floats_input(c, opset_of(c) < 11 ? 1 : 2, count);
    double *scales = call_memory(c, (int64_t)listed->n_floats, sizeof *scales);
    *count = scales ? (int)listed->n_floats : 0;
    for (int i = 0; i < *count; i++) scales[i] = listed->floats[i];
    return scales;
}

OPERATOR(resize) {
    ivyc_ints listed = ints_attribute(c, "axes"), sizes = ints_input(c, 3);
    int count = listed.count ? listed.count : RANK(IN(0)), num_scales, num_bounds = 0,
        places[MOST_AXES];
    const double *scales = read_scales(c, &num_scales),
                 *region = transforms_by(c, "tf_crop_and_resize") ? floats_input(c, 1, &num_bounds)
                                                                  : NULL;
    if (count > MOST_AXES || (sizes.count ? sizes.count : num_scales) != count ||
        (num_bounds && num_bounds != 2 * count))
        return REJECT(
            "it needs a scale or a size for each of %d axes, and two bounds if it has any", count);
    struct resized_axis axes[MOST_AXES];
    for (int i = 0; i < count; i++) {
        int64_t from =
            ivyc_dim(IN(0), places[i] = axis_for(c, listed.count ? listed.values[i] : i));
        double scale = sizes.count ? (double)sizes.values[i] / (double)from : scales[i];
        /* The product is rounded as other runtimes round it, so that 10 times 0.7F is 7. */
        double to = sizes.count ? (double)sizes.values[i] : floorf((float)scale * (float)from);
        if (from > 0 && !(to >= 0 && to <= INT32_MAX))
            return REJECT("an axis would have a length of %g", to);
        axes[i] =
            (struct resized_axis){from, from > 0 ? (int64_t)to : 0, scale,
                                  num_bounds ? region[i] : 0, num_bounds ? region[count + i] : 1};
    }
    if (sizes.count) keep_ratio(c, axes, count);
    ivyc_tensor *x = IN(0);
    bool changes = num_bounds > 0; /* other runtimes ignore scales that change no length */
    for (int i = 0; i < count; i++) changes |= axes[i].to != axes[i].from;
    for (int i = 0; i < count && changes && c->status == IVYC_OK; i++)
        if (axes[i].from > 0 && (axes[i].scale != 1 || axes[i].start != 0 || axes[i].end != 1))
            x = resize_axis(c, x, places[i], &axes[i]);
    return x && !is_float(DTYPE(IN(0))) && is_float(DTYPE(x)) ? ivyc_round(x) : x;
}

/* From [-1, 1] to pixels, and then back inside the image if it is reflected. */
static ivyc_tensor *grid_to_pixels(const struct call *c, const ivyc_tensor *grid, int64_t length) {
    double margin = int_attribute(c, "align_corners", 0) ? 0 : 0.5,
           span = (double)length - 1 + 2 * margin;
    ivyc_tensor *from_edge = times(plus(grid, 1), span / 2);
    if (is_mode(c, "padding_mode", "reflection") && span > 0)
        from_edge = plus(
            ivyc_neg(ivyc_abs(plus(ivyc_floormod(from_edge, ivyc_scalar(2 * span)), -span))), span);
    ivyc_tensor *pixels = plus(from_edge, -margin);
    return is_mode(c, "mode", "nearest") ? ivyc_round(pixels) : pixels;
}

/* ivyc_bilinear_resample moves a point to the image's edge, so a border of zeros gives zeros. */
OPERATOR(grid_sample) {
    if (RANK(IN(0)) != 4 || RANK(IN(1)) != 4 || ivyc_dim(IN(1), 3) != 2)
        return fail_call(c, IVYC_ERROR_UNSUPPORTED, "it must have two spatial axes");
    int64_t border = is_mode(c, "padding_mode", "zeros");
    ivyc_tensor *points[2];
    for (int i = 0; i < 2; i++)
        points[i] =
            plus(grid_to_pixels(c, slice_axis(IN(1), 3, i, i + 1, 1), ivyc_dim(IN(0), 2 - i)),
                 (double)border);
    return ivyc_bilinear_resample(
        ivyc_zero_pad(IN(0), IVYC_INTS(0, 0, border, border, border, border, 0, 0)),
        ivyc_concatenate(points, 2, 3));
}

#define RESIZE                                                                                     \
    "antialias:i axes:I cubic_coeff_a:f exclude_outside:i extrapolation_value:f "                  \
    "coordinate_transformation_mode:s=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"         \
    "align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize "                            \
    "keep_aspect_ratio_policy:s=stretch|not_larger|not_smaller mode:s=nearest|linear|cubic "       \
    "nearest_mode:s=round_prefer_floor|round_prefer_ceil|floor|ceil"

/* clang-format off */
const struct operator_record resampling_operators[] = {
    {"Resize", resize, {1, 4}, .flags = ARITHMETIC | ANY_LAYOUT, .settings = ~BIT(0),
     .attributes = RESIZE},
    {"Upsample", resize, {1, 2}, .flags = ARITHMETIC | ANY_LAYOUT, .settings = BIT(1),
     .attributes = "scales:F " RESIZE, .since = 7},
    {"GridSample", grid_sample, {2, 2}, .flags = ARITHMETIC | SPATIAL,
     .attributes = "align_corners:i mode:s=linear|bilinear|nearest "
                   "padding_mode:s=zeros|border|reflection"},
    {0},
};
/* clang-format on */
