#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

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

/* The bilinear_resample slot, composed. */
static const ivyc_tensor *sample_points(const ivyc_tensor *images, const ivyc_tensor *points) {
    if (!images || !points) return NULL;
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
    return blend(lines[0], lines[1], ivyc_expand_dims(row.fraction, -1));
}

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
    if (!broadcast_with(&shape, ints_part(shape_of(warp), 0, batch_rank)) ||
        !promote(xs, 2, NEEDS_REAL))
        return NULL;
    ivyc_ints batch = as_ints(&shape),
              grid = ints_part(shape_of(warp), batch_rank, rank_of(warp) - 1);
    dims_extend(&shape, grid);
    dims_add(&shape, channels);
    if (!check_shape(as_ints(&shape))) return NULL;

    int64_t images = ints_product(batch), points = ints_product(grid);
    xs[0] = reshaped(with_batch(xs[0], 3, batch), IVYC_INTS(images, height, width, channels));
    xs[1] = reshaped(with_batch(xs[1], grid.count + 1, batch), IVYC_INTS(images, points, 2));
    ivyc_tensor *samples;
    bool fused = apply_optional(SLOT_BILINEAR_RESAMPLE, &no_settings, xs, 2,
                                IVYC_INTS(images, points, channels), &samples);
    return reshaped(fused ? samples : sample_points(xs[0], xs[1]), as_ints(&shape));
}

ivyc_tensor *ivyc_bilinear_resample(const ivyc_tensor *x, const ivyc_tensor *warp) {
    return TENSOR_CALL(bilinear_resample(x, warp), x, warp);
}
