/* Cross products of vectors of length 3, and the matrices that stand for them. */
#include "backends/openblas/openblas.h"

/* Dense operands. */
struct vectors {
    const void *in[2];
    void *out;
};

#define VECTOR_WORK(suffix, T)                                                                     \
    static ivyc_status skew_symmetric_##suffix(void *user, int64_t first, int64_t end) {           \
        const struct vectors *all = user;                                                          \
        const T *v = (const T *)all->in[0] + 3 * first;                                            \
        T *m = (T *)all->out + 9 * first;                                                          \
        for (int64_t i = first; i < end; i++, v += 3, m += 9) {                                    \
            T a = v[0], b = v[1], c = v[2];                                                        \
            m[0] = 0, m[1] = -c, m[2] = b;                                                         \
            m[3] = c, m[4] = 0, m[5] = -a;                                                         \
            m[6] = -b, m[7] = a, m[8] = 0;                                                         \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }                                                                                              \
    static ivyc_status cross_##suffix(void *user, int64_t first, int64_t end) {                    \
        const struct vectors *all = user;                                                          \
        const T *a = all->in[0], *b = all->in[1];                                                  \
        T *y = all->out;                                                                           \
        for (int64_t i = 3 * first; i < 3 * end; i += 3) {                                         \
            T p = a[i], q = a[i + 1], r = a[i + 2], u = b[i], v = b[i + 1], w = b[i + 2];          \
            y[i] = q * w - r * v, y[i + 1] = r * u - p * w, y[i + 2] = p * v - q * u;              \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
VECTOR_WORK(f32, float)
VECTOR_WORK(f64, double)

static ivyc_status over_vectors(const ivyc_view *const *in, int inputs, const ivyc_view *out,
                                stretch_work *work) {
    void *scratch[2] = {NULL};
    struct vectors all = {.out = ivyc_view_data(out)};
    bool packed = true;
    for (int i = 0; i < inputs; i++) packed &= (all.in[i] = dense_data(in[i], &scratch[i])) != NULL;
    if (packed) share(in[0]->count / 3, 2, 16, work, &all);
    for (int i = 0; i < inputs; i++) host->release(scratch[i]);
    return packed ? IVYC_OK : IVYC_ERROR_MEMORY;
}

SLOT(openblas_skew_symmetric) {
    return over_vectors(in, 1, out[0],
                        out[0]->dtype == IVYC_FLOAT32 ? skew_symmetric_f32 : skew_symmetric_f64);
}

SLOT(openblas_cross) {
    return over_vectors(in, 2, out[0], out[0]->dtype == IVYC_FLOAT32 ? cross_f32 : cross_f64);
}
