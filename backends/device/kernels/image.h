/* Bilinear resampling, with a thread for each point and channel. */

struct resampling {
    i64 count, points_per_image;
    i64 images_start, images_shape[4], images_strides[4];
    i64 points_start, points_strides[3];
    i64 samples_start;
};

#ifdef ON_DEVICE

/* The pixels on each side of a coordinate, as offsets, and the weight of the second. */
struct neighbours {
    i64 before, after;
    T weight;
};

INLINE struct neighbours neighbours_of(T coordinate, i64 pixels, i64 stride) {
    i64 last = pixels - 1;
    T inside = coordinate <= 0 ? (T)0 : coordinate >= (T)last ? (T)last : coordinate;
    i64 pixel = isnan(inside) ? 0 : (i64)inside;
    if (pixel > last) pixel = last; /* (T)last may have rounded up */
    struct neighbours found = {pixel * stride, (pixel < last ? pixel + 1 : last) * stride,
                               inside - (T)pixel};
    return found;
}

INLINE T blend(T before, T after, T weight) { return before * (1 - weight) + after * weight; }

KERNEL ivyc_bilinear_resample(GLOBAL const T *images, GLOBAL const T *points, GLOBAL T *samples,
                              PARAMETERS(struct resampling)) {
    if (THREAD >= p.count) return;
    i64 image = THREAD, channel = take_digit(&image, p.images_shape[3]);
    i64 point = take_digit(&image, p.points_per_image);
    points += p.points_start + image * p.points_strides[0] + point * p.points_strides[1];
    images += p.images_start + image * p.images_strides[0] + channel * p.images_strides[3];
    struct neighbours columns = neighbours_of(points[0], p.images_shape[2], p.images_strides[2]);
    struct neighbours rows =
        neighbours_of(points[p.points_strides[2]], p.images_shape[1], p.images_strides[1]);
    GLOBAL const T *above = images + rows.before, *below = images + rows.after;
    samples[p.samples_start + THREAD] =
        blend(blend(above[columns.before], above[columns.after], columns.weight),
              blend(below[columns.before], below[columns.after], columns.weight), rows.weight);
}

#endif
