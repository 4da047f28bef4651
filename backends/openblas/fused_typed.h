/* The loops of fused.c for one float type T. TYPED(name) names each. */

static void TYPED(skew_symmetric)(const void *vectors, void *matrices, int64_t count) {
    const T *v = vectors;
    T *m = matrices;
    for (int64_t i = 0; i < count; i++, v += 3, m += 9) {
        T a = v[0], b = v[1], c = v[2];
        m[0] = 0, m[1] = -c, m[2] = b;
        m[3] = c, m[4] = 0, m[5] = -a;
        m[6] = -b, m[7] = a, m[8] = 0;
    }
}

static void TYPED(cross)(const void *first, const void *second, void *products, int64_t count) {
    const T *a = first, *b = second;
    T *y = products;
    for (int64_t i = 0; i < 3 * count; i += 3) {
        T p = a[i], q = a[i + 1], r = a[i + 2], u = b[i], v = b[i + 1], w = b[i + 2];
        y[i] = q * w - r * v, y[i + 1] = r * u - p * w, y[i + 2] = p * v - q * u;
    }
}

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
static void TYPED(bilinear_resample)(const ivyc_view *images, const ivyc_view *points,
                                     void *samples, int64_t first, int64_t end) {
    T *out = samples;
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
}

#undef T
#undef TYPED
