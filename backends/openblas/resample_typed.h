/* The loops of resample.c for one float type T. TYPED(name) names each. */

/* Sets the offsets of the pixels on each side of a coordinate, and gives the second's weight. */
static inline T TYPED(locate)(T coordinate, int64_t length, int64_t stride, int64_t offsets[2]) {
    T last = (T)(length - 1), clamped = coordinate <= 0      ? 0
                                        : coordinate >= last ? last
                                                             : coordinate;
    int64_t before = isnan(clamped) ? 0 : smaller((int64_t)clamped, length - 1);
    offsets[0] = before * stride;
    offsets[1] = smaller(before + 1, length - 1) * stride;
    return clamped - (T)before;
}

/* Points are counted through the batch. */
static ivyc_status TYPED(resample)(void *user, int64_t first, int64_t end) {
    const struct resampling *all = user;
    const ivyc_view *images = all->images, *points = all->points;
    T *out = (T *)all->samples + first * images->shape[3];
    int64_t length = points->shape[1];
    for (int64_t n = first / length; n * length < end; n++) {
        const T *image = (const T *)ivyc_view_data(images) + n * images->strides[0];
        const T *list = (const T *)ivyc_view_data(points) + n * points->strides[0];
        for (int64_t p = first > n * length ? first - n * length : 0;
             p < smaller(length, end - n * length); p++) {
            const T *point = list + p * points->strides[1];
            int64_t columns[2], rows[2];
            T right = TYPED(locate)(point[0], images->shape[2], images->strides[2], columns);
            T down = TYPED(locate)(point[points->strides[2]], images->shape[1], images->strides[1],
                                   rows);
            for (int64_t channel = 0; channel < images->shape[3]; channel++) {
                const T *top = image + channel * images->strides[3] + rows[0],
                        *bottom = top + rows[1] - rows[0];
                *out++ = (top[columns[0]] * (1 - right) + top[columns[1]] * right) * (1 - down) +
                         (bottom[columns[0]] * (1 - right) + bottom[columns[1]] * right) * down;
            }
        }
    }
    return IVYC_OK;
}

#undef T
#undef TYPED
