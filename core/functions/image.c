#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/random.h"
#include "core/functions/views.h"

#include <inttypes.h>
#include <math.h>

static bool check_image(const ivyc_tensor *x) {
    return rank_of(x) >= 3 ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "shape %s is not [batch..., height, width, channels]",
                      SHAPE_TEXT(x));
}

/* Where coordinates fall between the pixel centres of one axis. */
struct between {
    const ivyc_tensor *before, *after; /* int64 */
    const ivyc_tensor *fraction;       /* the weight of `after` */
};

static struct between locate(const ivyc_tensor *coordinate, int64_t length) {
    /* Not clip: at an edge itself PyTorch's gradient is already 0. */
    const ivyc_tensor *last = ivyc_scalar_int(length - 1);
    coordinate = zero_where(ivyc_less_equal(coordinate, ivyc_scalar(0)), coordinate);
    coordinate = ivyc_where(ivyc_greater_equal(coordinate, last), last, coordinate);
    const ivyc_tensor *whole = ivyc_floor(coordinate);
    const ivyc_tensor *before = ivyc_minimum(cast_to(whole, IVYC_INT64), last);
    return (struct between){before, ivyc_minimum(ivyc_add(before, ivyc_scalar_int(1)), last),
                            ivyc_sub(coordinate, whole)};
}

static const ivyc_tensor *blend(const ivyc_tensor *before, const ivyc_tensor *after,
                                const ivyc_tensor *fraction) {
    return ivyc_add(ivyc_mul(before, ivyc_sub(ivyc_scalar(1), fraction)),
                    ivyc_mul(after, fraction));
}

static COMPOSITION(compose_resample) {
    const ivyc_tensor *images = in[0], *points = in[1];
    int64_t height = images->dims[1], width = images->dims[2];
    struct between column = locate(entry_along(points, 2, 0), width),
                   row = locate(entry_along(points, 2, 1), height);
    const ivyc_tensor *pixels =
        reshaped(images, IVYC_INTS(images->dims[0] * height * width, images->dims[3]));
    const ivyc_tensor *top_row =
        ivyc_mul(positions_along(column.before, 0), ivyc_scalar_int(height));
    const ivyc_tensor *lines[] = {row.before, row.after};
    for (int i = 0; i < 2; i++) {
        const ivyc_tensor *start = ivyc_mul(ivyc_add(top_row, lines[i]), ivyc_scalar_int(width));
        lines[i] = blend(take(pixels, ivyc_add(start, column.before), 0),
                         take(pixels, ivyc_add(start, column.after), 0),
                         ivyc_expand_dims(column.fraction, -1));
    }
    out[0] = blend(lines[0], lines[1], ivyc_expand_dims(row.fraction, -1));
}

static const struct primitive resample_primitive = {.name = "bilinear_resample",
                                                    .slot = SLOT_BILINEAR_RESAMPLE,
                                                    .compose = compose_resample,
                                                    .slot_cost = 10,
                                                    .kernel_cost = 100,
                                                    .batch = batch_by_merging};

static const ivyc_tensor *bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp) {
    if (!check_image(x)) return NULL;
    int batch_rank = rank_of(x) - 3;
    if (rank_of(warp) <= batch_rank || length_of(warp, -1) != 2)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "for images %s, warp %s is not [batch..., any..., 2]",
                         SHAPE_TEXT(x), SHAPE_TEXT(warp));
    int64_t height = length_of(x, -3), width = length_of(x, -2), channels = length_of(x, -1);
    if (height == 0 || width == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "images %s have no pixel to sample", SHAPE_TEXT(x));
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, batch_rank));
    const ivyc_tensor *xs[] = {x, warp};
    if (!broadcast_with(&shape, ints_part(shape_of(warp), 0, batch_rank)))
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "the batch axes of images %s and warp %s do not broadcast", SHAPE_TEXT(x),
                         SHAPE_TEXT(warp));
    if (!promote(xs, 2, NEEDS_REAL)) return NULL;
    ivyc_ints batch = as_ints(&shape),
              grid = ints_part(shape_of(warp), batch_rank, rank_of(warp) - 1);
    dims_extend(&shape, grid);
    dims_add(&shape, channels);
    if (!check_shape(as_ints(&shape))) return NULL;

    int64_t images = ints_product(batch), points = ints_product(grid);
    xs[0] = reshaped(with_batch(xs[0], 3, batch), IVYC_INTS(images, height, width, channels));
    xs[1] = reshaped(with_batch(xs[1], grid.count + 1, batch), IVYC_INTS(images, points, 2));
    ivyc_tensor *samples =
        xs[0] ? tensor_new(xs[0]->backend, dtype_of(xs[0]), IVYC_INTS(images, points, channels))
              : NULL;
    return reshaped(apply_for(samples, PLAIN_OP(&resample_primitive), xs, 2), as_ints(&shape));
}

ivyc_tensor *ivyc_bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp) {
    return TENSOR_CALL(bilinear_resample(x, warp), x, warp);
}

static ivyc_tensor *forward_difference(const ivyc_tensor *x, int axis) {
    int64_t length = x->dims[axis];
    if (length == 0) return identity_of(x);
    ivyc_tensor *pieces[] = {
        ivyc_sub(part_along(x, axis, 1, length - 1), part_along(x, axis, 0, length - 1)),
        (ivyc_tensor *)filled_like(part_along(x, axis, 0, 1), 0)};
    return ivyc_concatenate(pieces, 2, axis);
}

ivyc_status ivyc_gradient_image(const ivyc_tensor *x, ivyc_tensor **dy, ivyc_tensor **dx) {
    call_begin(__func__);
    ivyc_tensor *differences[2] = {NULL};
    if (check_operands(&x, 1) && check_image(x))
        for (int i = 0; i < 2; i++) differences[i] = forward_difference(x, rank_of(x) - 3 + i);
    return call_end_with_pair(IVYC_OK, differences, dy, dx);
}

static const ivyc_tensor *stack_images(ivyc_tensor *const *images, int count, double a, double b) {
    if (!check_operand_list(images, count, 1) || !check_image(images[0])) return NULL;
    const ivyc_tensor *first = images[0];
    int64_t height = length_of(first, -3), width = length_of(first, -2),
            channels = length_of(first, -1);
    if (!(a > 0 && b > 0 && isfinite(a) && isfinite(b)))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the ratio is %g:%g; both must be positive", a, b);
    if (count == 1) return first;
    double q = height > 0 && width > 0 ? sqrt(count * (double)width * b / ((double)height * a))
                                       : sqrt(count * b / a);
    if (!(q < INT32_MAX && count / q < INT32_MAX))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "images of shape %s cannot be tiled at a ratio of %g:%g",
                         SHAPE_TEXT(first), a, b);
    int64_t rows = (int64_t)ceil(q), columns = (int64_t)ceil(count / q);

    struct dims shape;
    dims_set(&shape, shape_of(first));
    if (!checked_length(rows, height, 0, &shape.values[shape.count - 3]) ||
        !checked_length(columns, width, 0, &shape.values[shape.count - 2]))
        return NULL;
    int64_t batch = ints_product(ints_part(shape_of(first), 0, rank_of(first) - 3));
    const ivyc_tensor *tiles =
        reshaped(ivyc_stack(images, count, 0), IVYC_INTS(count, first->view.count));
    tiles = ivyc_zero_pad(tiles, IVYC_INTS(0, rows * columns - count, 0, 0));
    tiles = reshaped(tiles, IVYC_INTS(columns, rows, batch, height, width, channels));
    tiles = ivyc_transpose(tiles, IVYC_INTS(2, 1, 3, 0, 4, 5));
    return tiles ? reshaped(copy_as(tiles, dtype_of(tiles)), as_ints(&shape)) : NULL;
}

ivyc_tensor *ivyc_stack_images(ivyc_tensor *const *images, int count, double a, double b) {
    return TENSOR_CALL0(stack_images(images, count, a, b));
}

/* Pixel i's centre lies at (2 * i + 1) * old / (2 * length). That is worked out in integers, so
 * that large images lose no precision. */
static const ivyc_tensor *resize_axis(const ivyc_tensor *x, int axis, int64_t length,
                                      ivyc_interpolation interpolation) {
    if (!x || x->dims[axis] == length) return x;
    int64_t old = x->dims[axis], twice, largest;
    if (!checked_length(2, length, 0, &twice) || !checked_length(twice, old, 0, &largest))
        return NULL;
    const ivyc_tensor *whole = ivyc_scalar_int(twice);
    const ivyc_tensor *centre = ivyc_add(
        ivyc_mul(iota(x->backend, length), ivyc_scalar_int(2 * old)), ivyc_scalar_int(old));
    if (interpolation == IVYC_NEAREST) return take(x, ivyc_floor_div(centre, whole), axis);

    centre = ivyc_maximum(ivyc_sub(centre, ivyc_scalar_int(length)), ivyc_scalar_int(0));
    const ivyc_tensor *before = ivyc_floor_div(centre, whole);
    const ivyc_tensor *after =
        ivyc_minimum(ivyc_add(before, ivyc_scalar_int(1)), ivyc_scalar_int(old - 1));
    const ivyc_tensor *fraction = ivyc_div(conform(ivyc_floormod(centre, whole), x), whole);
    fraction = reshaped(fraction, ints_part(IVYC_INTS(length, 1, 1), 0, rank_of(x) - axis));
    return blend(take(x, before, axis), take(x, after, axis), fraction);
}

/* Whole rows are cheaper to gather than pixels, so the width changes where rows are fewest. */
static const ivyc_tensor *resize_by_axes(const ivyc_tensor *x, int64_t height, int64_t width,
                                         ivyc_interpolation interpolation) {
    int rank = rank_of(x);
    if (height < length_of(x, -3)) x = resize_axis(x, rank - 3, height, interpolation);
    return resize_axis(resize_axis(x, rank - 2, width, interpolation), rank - 3, height,
                       interpolation);
}

static COMPOSITION(compose_resize) {
    out[0] = resize_by_axes(in[0], out[0]->dims[1], out[0]->dims[2], IVYC_BILINEAR);
}

static const struct primitive resize_primitive = {.name = "resize",
                                                  .slot = SLOT_RESIZE,
                                                  .compose = compose_resize,
                                                  .slot_cost = 5,
                                                  .kernel_cost = 50,
                                                  .batch = batch_by_merging};

static const ivyc_tensor *resize_bilinear(const ivyc_tensor *x, int64_t height, int64_t width) {
    if (!x) return NULL;
    int64_t old_height = length_of(x, -3), old_width = length_of(x, -2),
            channels = length_of(x, -1);
    if (height == old_height || width == old_width ||
        (height | width | old_height | old_width) > INT32_MAX)
        return resize_by_axes(x, height, width, IVYC_BILINEAR);
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[shape.count - 3] = height;
    shape.values[shape.count - 2] = width;
    if (!check_shape(as_ints(&shape))) return NULL;
    int64_t images = ints_product(ints_part(shape_of(x), 0, rank_of(x) - 3));
    const ivyc_tensor *resized =
        APPLY(tensor_new(x->backend, dtype_of(x), IVYC_INTS(images, height, width, channels)),
              PLAIN_OP(&resize_primitive),
              reshaped(x, IVYC_INTS(images, old_height, old_width, channels)));
    return reshaped(resized, as_ints(&shape));
}

static const ivyc_tensor *resize(const ivyc_tensor *x, int64_t height, int64_t width,
                                 ivyc_interpolation interpolation) {
    if (!check_image(x)) return NULL;
    if ((unsigned)interpolation > IVYC_BILINEAR)
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "%d is not a kind of interpolation",
                         (int)interpolation);
    if (height < 1 || width < 1 || length_of(x, -3) == 0 || length_of(x, -2) == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "images %s cannot be resized to %" PRId64 " by %" PRId64,
                         SHAPE_TEXT(x), height, width);
    return interpolation == IVYC_BILINEAR ? resize_bilinear(promoted(x, NEEDS_REAL), height, width)
                                          : resize_by_axes(x, height, width, interpolation);
}

ivyc_tensor *ivyc_resize(const ivyc_tensor *x, int64_t height, int64_t width,
                         ivyc_interpolation interpolation) {
    return TENSOR_CALL(resize(x, height, width, interpolation), x);
}

static const ivyc_tensor *random_crop(const ivyc_tensor *x, int64_t height, int64_t width) {
    if (!check_image(x)) return NULL;
    int64_t rows = length_of(x, -3), columns = length_of(x, -2),
            images = ints_product(ints_part(shape_of(x), 0, rank_of(x) - 3));
    if (height < 0 || width < 0 || height > rows || width > columns)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "a window of %" PRId64 " by %" PRId64 " does not fit images of shape %s",
                         height, width, SHAPE_TEXT(x));
    const ivyc_tensor *tops = random_integers(x->backend, 0, rows - height + 1,
                                              IVYC_INTS(images, 1, 1)),
                      *lefts = random_integers(x->backend, 0, columns - width + 1,
                                               IVYC_INTS(images, 1, 1));
    /* Rows and pixels are counted through the whole batch. */
    const ivyc_tensor *first_rows =
        ivyc_add(ivyc_mul(positions_along(tops, 0), ivyc_scalar_int(rows)), tops);
    const ivyc_tensor *chosen_rows =
        ivyc_add(first_rows, ivyc_expand_dims(iota(x->backend, height), 1));
    const ivyc_tensor *pixels = ivyc_add(
        ivyc_add(ivyc_mul(chosen_rows, ivyc_scalar_int(columns)), lefts), iota(x->backend, width));
    struct dims shape;
    dims_set(&shape, shape_of(x));
    shape.values[shape.count - 3] = height;
    shape.values[shape.count - 2] = width;
    return reshaped(
        take(reshaped(x, IVYC_INTS(images * rows * columns, length_of(x, -1))), pixels, 0),
        as_ints(&shape));
}

ivyc_tensor *ivyc_random_crop(const ivyc_tensor *x, int64_t height, int64_t width) {
    return TENSOR_CALL(random_crop(x, height, width), x);
}
