/* Transforms of a batch of lines, which our own loops or FFTW work through. */
#ifndef BACKENDS_OPENBLAS_FOURIER_H
#define BACKENDS_OPENBLAS_FOURIER_H

#include <ivyc/backend.h>

enum fourier_kind { COMPLEX_LINES, FROM_REAL, TO_REAL };

/* Where the lines of an input or an output lie, with steps in elements. */
struct line_layout {
    void *data;
    int64_t outer_step, inner_step, point_step;
};

struct fourier_job {
    enum fourier_kind kind;
    ivyc_dtype dtype;
    int64_t n, inner; /* a line's number is its outer index times `inner`, plus its inner index */
    struct line_layout x, y;
    bool backward;
    double factor;
    const void *roots; /* exp(-2 pi i t / n), for each t */
    /* For the first half of a long transform, or NULL: exp(-2 pi i t / (n * inner)), for each t
     * below the larger of `inner` and n * MOST_FOURIER_LANES. Entry k of the line at inner index j
     * is multiplied by that root for t = j k. */
    const void *fine_roots;
    /* For the chirp_transform slot, or NULL. Its lines have only `length` points, and n is its M.
     */
    const void *chirp, *spectrum;
    int64_t length;
};

enum { MOST_FOURIER_LANES = 16 };

static inline int64_t line_start(const struct fourier_job *job, const struct line_layout *layout,
                                 int64_t line) {
    return line / job->inner * layout->outer_step + line % job->inner * layout->inner_step;
}

struct fourier_loops {
    int lanes;
    /* Sets roots[t] to exp(-2 pi i t / n) for each t below `count`. */
    void (*fill_roots)(void *roots, int64_t count, int64_t n);
    /* Transforms lines `first` to `end` - 1. A real transform's n is even. `work` has room for
     * fourier_work_bytes. The input and the output may be the same. */
    void (*transform)(const struct fourier_job *job, int64_t first, int64_t end, void *work);
    /* n complex products. In each operand, the points are `steps` apart and a point's parts `gaps`.
     */
    void (*multiply)(void *y, const void *a, const void *b, int64_t n, const int64_t *steps,
                     const int64_t *gaps);
};

static inline size_t fourier_work_bytes(const struct fourier_job *job, size_t vector_bytes) {
    return (size_t)(job->fine_roots ? 6 : 4) * (size_t)(job->n + 8) * vector_bytes;
}

/* Transforms all these lines with FFTW, or gives IVYC_ERROR_UNSUPPORTED. It is NULL unless the
 * backend was built with FFTW. */
__attribute__((weak, visibility("hidden"))) ivyc_status
transform_by_fftw(const struct fourier_job *job, int64_t lines);

#endif
