/* Bilinear resizing. Each source row that is needed changes width once, and pairs of those blend.
 */
#include "backends/openblas/openblas.h"

/* The two pixels about a new one's centre, and the weight of the second. */
struct neighbours {
    int64_t before, after;
    double weight;
};

/* In integers, so that large images lose no precision. */
static struct neighbours tap_at(int64_t place, int64_t length, int64_t old) {
    int64_t centre = (2 * place + 1) * old - length, whole = 2 * length;
    if (centre < 0) centre = 0;
    return (struct neighbours){centre / whole, smaller(centre / whole + 1, old - 1),
                               (double)(centre % whole) / (double)whole};
}

#define ROW_LOOPS(suffix, T)                                                                       \
    static void widen_##suffix(void *to, const void *from, const struct neighbours *taps,          \
                               int64_t n) {                                                        \
        const T *x = from;                                                                         \
        for (int64_t i = 0; i < n; i++) {                                                          \
            T weight = (T)taps[i].weight;                                                          \
            ((T *)to)[i] = x[taps[i].before] * (1 - weight) + x[taps[i].after] * weight;           \
        }                                                                                          \
    }                                                                                              \
    static void blend_##suffix(void *to, const void *top, const void *bottom, double share,        \
                               int64_t n) {                                                        \
        T weight = (T)share;                                                                       \
        _Pragma("omp simd") for (int64_t i = 0; i < n; i++)((T *)to)[i] =                          \
            ((const T *)top)[i] * (1 - weight) + ((const T *)bottom)[i] * weight;                  \
    }
ROW_LOOPS(f32, float)
ROW_LOOPS(f64, double)

struct resizing {
    const ivyc_view *x, *y;
    struct neighbours *taps; /* for each element of a new row, as offsets within an old one */
    int64_t length;          /* of a new row */
};

/* Rows are counted through the batch. */
static ivyc_status resize_rows(void *user, int64_t first, int64_t end) {
    const struct resizing *all = user;
    const ivyc_view *x = all->x, *y = all->y;
    bool single = y->dtype == IVYC_FLOAT32;
    int64_t bytes = all->length * y->item_size;
    char *widened = host->allocate((size_t)(2 * bytes));
    if (!widened) return IVYC_ERROR_MEMORY;
    const char *sources[2] = {NULL}; /* of the even and the odd row in `widened` */
    for (int64_t row = first; row < end; row++) {
        struct neighbours tap = tap_at(row % y->shape[1], y->shape[1], x->shape[1]);
        int64_t image = x->offset + row / y->shape[1] * x->strides[0];
        for (int64_t line = tap.before; line <= tap.after; line++) {
            const char *source = element_at(x, image + line * x->strides[1]);
            if (sources[line % 2] != source)
                (single ? widen_f32 : widen_f64)(widened + line % 2 * bytes, source, all->taps,
                                                 all->length);
            sources[line % 2] = source;
        }
        (single ? blend_f32 : blend_f64)(element_at(y, y->offset + row * all->length),
                                         widened + tap.before % 2 * bytes,
                                         widened + tap.after % 2 * bytes, tap.weight, all->length);
    }
    host->release(widened);
    return IVYC_OK;
}

SLOT(openblas_resize) {
    const ivyc_view *x = in[0], *y = out[0];
    int64_t width = y->shape[2], channels = y->shape[3];
    struct resizing all = {x, y, NULL, width * channels};
    if (!(all.taps = host->allocate((size_t)all.length * sizeof *all.taps)))
        return IVYC_ERROR_MEMORY;
    for (int64_t column = 0; column < width; column++) {
        struct neighbours tap = tap_at(column, width, x->shape[2]);
        for (int64_t channel = 0; channel < channels; channel++)
            all.taps[column * channels + channel] = (struct neighbours){
                tap.before * x->strides[2] + channel * x->strides[3],
                tap.after * x->strides[2] + channel * x->strides[3], tap.weight};
    }
    ivyc_status status =
        share(y->shape[0] * y->shape[1], 1.5 * (double)all.length, 1, resize_rows, &all);
    host->release(all.taps);
    return status;
}
