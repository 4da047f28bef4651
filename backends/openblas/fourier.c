/* The Fourier slots. The loops put a line in each lane of a vector, so a few long lines are first
 * cut into many short ones. */
#include "backends/openblas/openblas.h"

#include <math.h>

/* A line is cut up if it is this long and has too few others beside it, or if it is so long that a
 * vector of such lines would be far larger than the cache. */
enum { SHORTEST_CUT = 256, FEWEST_LINES = 4, LONGEST_WHOLE = 1 << 14 };

static const struct fourier_loops *loops_for(const struct fourier_job *job) {
    return job->dtype == IVYC_FLOAT32 ? loops.fourier_f32 : loops.fourier_f64;
}

static ivyc_status transform_stretch(void *user, int64_t first, int64_t end) {
    const struct fourier_job *job = user;
    void *work = host->allocate(fourier_work_bytes(job, (size_t)loops.elementwise->vector_bytes));
    if (!work) return IVYC_ERROR_MEMORY;
    loops_for(job)->transform(job, first, end, work);
    host->release(work);
    return IVYC_OK;
}

/* Give the result to host->release. */
static void *new_roots(const struct fourier_job *job, int64_t count, int64_t n) {
    void *roots = host->allocate(2 * (size_t)count * (size_t)dtype_bytes(job->dtype));
    if (roots) loops_for(job)->fill_roots(roots, count, n);
    return roots;
}

static ivyc_status transform_whole(struct fourier_job job, int64_t lines) {
    void *roots = new_roots(&job, job.n, job.n);
    if (!(job.roots = roots)) return IVYC_ERROR_MEMORY;
    ivyc_status status =
        share(lines, 3 * (double)job.n, loops_for(&job)->lanes, transform_stretch, &job);
    host->release(roots);
    return status;
}

/* The four-step method. A line is taken as a matrix [rows, columns]. Its columns are transformed
 * and twiddled, and become the rows of the output, whose columns are then transformed in place. */
static ivyc_status transform_in_halves(const struct fourier_job *whole, int64_t lines) {
    int64_t rows = (int64_t)sqrt((double)whole->n);
    while (whole->n % rows != 0) rows--;
    int64_t columns = whole->n / rows, from = whole->x.point_step, to = whole->y.point_step;
    int64_t count =
        rows * loops_for(whole)->lanes > columns ? rows * loops_for(whole)->lanes : columns;
    void *fine_roots = new_roots(whole, count, whole->n);
    ivyc_status status = fine_roots ? IVYC_OK : IVYC_ERROR_MEMORY;
    for (int64_t line = 0; line < lines && status == IVYC_OK; line++) {
        char *x = (char *)whole->x.data +
                  line_start(whole, &whole->x, line) * dtype_bytes(whole->dtype),
             *y = (char *)whole->y.data +
                  line_start(whole, &whole->y, line) * dtype_bytes(whole->dtype);
        struct fourier_job first = *whole, second = *whole;
        first.n = second.inner = rows;
        first.inner = second.n = columns;
        first.x = (struct line_layout){x, 0, from, columns * from};
        first.y = (struct line_layout){y, 0, rows * to, to};
        first.fine_roots = fine_roots;
        first.factor = 1;
        second.x = second.y = (struct line_layout){y, 0, to, rows * to};
        status = transform_whole(first, columns);
        if (status == IVYC_OK) status = transform_whole(second, rows);
    }
    host->release(fine_roots);
    return status;
}

static struct line_layout layout_of(const ivyc_view *view, const void *dense) {
    int64_t parts = view->rank == 4 ? 2 : 1, point_step = view->shape[2] * parts;
    return (struct line_layout){(void *)dense, view->shape[1] * point_step, parts, point_step};
}

static ivyc_status transform(enum fourier_kind kind, const ivyc_view *x, const ivyc_view *y,
                             int how) {
    int64_t n = (kind == TO_REAL ? y : x)->shape[1], lines = x->shape[0] * x->shape[2];
    bool cuts = n > LONGEST_WHOLE || (n >= SHORTEST_CUT && lines < FEWEST_LINES);
    /* The core then takes a complex transform. A real one that is whole does half the work. */
    bool declines =
        kind != COMPLEX_LINES && (n % 2 != 0 || (cuts && n > 4 * (int64_t)SHORTEST_CUT));
    if (declines) return IVYC_ERROR_UNSUPPORTED;
    void *scratch;
    const void *dense = dense_data(x, &scratch);
    if (!dense) return IVYC_ERROR_MEMORY;
    struct fourier_job job = {.kind = kind,
                              .dtype = x->dtype,
                              .n = n,
                              .inner = x->shape[2],
                              .x = layout_of(x, dense),
                              .y = layout_of(y, ivyc_view_data(y)),
                              .backward = how & IVYC_FOURIER_BACKWARD,
                              .factor = how & IVYC_FOURIER_SCALED ? 1 / (double)n : 1};
    ivyc_status status =
        transform_by_fftw ? transform_by_fftw(&job, lines) : IVYC_ERROR_UNSUPPORTED;
    if (status == IVYC_ERROR_UNSUPPORTED)
        status = cuts && kind == COMPLEX_LINES ? transform_in_halves(&job, lines)
                                               : transform_whole(job, lines);
    host->release(scratch);
    return status;
}

SLOT(openblas_fourier) { return transform(COMPLEX_LINES, in[0], out[0], settings->op); }
SLOT(openblas_fourier_from_real) { return transform(FROM_REAL, in[0], out[0], settings->op); }
SLOT(openblas_fourier_to_real) { return transform(TO_REAL, in[0], out[0], settings->op); }

/* Both transforms of a vector of lines are made while it is in the cache. */
SLOT(openblas_chirp_transform) {
    const ivyc_view *x = in[0];
    int64_t length = x->shape[1], n = in[2]->shape[1], lines = x->shape[0] * x->shape[2];
    if (n > LONGEST_WHOLE || (n >= SHORTEST_CUT && lines < FEWEST_LINES))
        return IVYC_ERROR_UNSUPPORTED;
    void *scratch[3];
    struct fourier_job job = {.kind = COMPLEX_LINES,
                              .dtype = x->dtype,
                              .n = n,
                              .inner = x->shape[2],
                              .x = layout_of(x, dense_data(x, &scratch[0])),
                              .y = layout_of(out[0], ivyc_view_data(out[0])),
                              .factor =
                                  1 / (double)(settings->op & IVYC_FOURIER_SCALED ? n * length : n),
                              .chirp = dense_data(in[1], &scratch[1]),
                              .spectrum = dense_data(in[2], &scratch[2]),
                              .length = length};
    ivyc_status status =
        job.x.data && job.chirp && job.spectrum ? transform_whole(job, lines) : IVYC_ERROR_MEMORY;
    for (int i = 0; i < 3; i++) host->release(scratch[i]);
    return status;
}
