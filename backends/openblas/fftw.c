/* Fourier transforms by FFTW. Each plan is for one adjacent, aligned line, and other lines are
 * copied to and from it a few at a time. So a plan serves any batch and layout, and a line's bits
 * do not depend on its neighbours. Plans are estimated, since measured ones differ from run to run.
 */
#include "backends/openblas/openblas.h"

#include <fftw3.h>
#include <limits.h>
#include <pthread.h>

/* Other threads may be running a plan, so none is destroyed. Further lengths use our own loops. */
enum { MOST_PLANS = 256, LINES_IN_A_TILE = 8, ALIGNMENT = 64, POINTS_AHEAD = 8 };

struct plan {
    int64_t n;
    int kind, dtype, backward;
    void *plan;
};

struct fftw_job {
    const struct fourier_job *lines;
    void *plan;
};

static size_t line_bytes(const struct fourier_job *job) {
    size_t bytes = (size_t)(job->kind == COMPLEX_LINES ? 2 * job->n : job->n + 2) *
                   (size_t)dtype_bytes(job->dtype);
    return (bytes / ALIGNMENT + 1) * ALIGNMENT;
}

/* A processor does not foresee steps of a page or more. */
static inline void prefetch(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += ALIGNMENT) __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + bytes - 1);
}

/* Defines the functions for one type. Each line has `points` of `parts` elements. */
#define DEFINE_FOR_TYPE(T, fftw)                                                                   \
    static void *make_plan_##T(const struct fourier_job *job, void *x, void *y) {                  \
        int n = (int)job->n;                                                                       \
        fftw##_make_planner_thread_safe();                                                         \
        if (job->kind == FROM_REAL) return fftw##_plan_dft_r2c_1d(n, x, y, FFTW_ESTIMATE);         \
        if (job->kind == TO_REAL) return fftw##_plan_dft_c2r_1d(n, x, y, FFTW_ESTIMATE);           \
        return fftw##_plan_dft_1d(n, x, y, job->backward ? FFTW_BACKWARD : FFTW_FORWARD,           \
                                  FFTW_ESTIMATE);                                                  \
    }                                                                                              \
    static void execute_##T(const struct fftw_job *job, void *x, void *y) {                        \
        if (job->lines->kind == FROM_REAL)                                                         \
            fftw##_execute_dft_r2c(job->plan, x, y);                                               \
        else if (job->lines->kind == TO_REAL)                                                      \
            fftw##_execute_dft_c2r(job->plan, x, y);                                               \
        else                                                                                       \
            fftw##_execute_dft(job->plan, x, y);                                                   \
    }                                                                                              \
    static void copy_tile_##T(const struct line_layout *to, const struct line_layout *from,        \
                              int64_t lines, int64_t points, int64_t parts, T factor) {            \
        bool are_adjacent = to->point_step == parts && from->point_step == parts;                  \
        for (int64_t l = 0; l < lines && are_adjacent; l++) {                                      \
            T *y = (T *)to->data + l * to->inner_step;                                             \
            const T *x = (const T *)from->data + l * from->inner_step;                             \
            _Pragma("omp simd") for (int64_t i = 0; i < points * parts; i++) y[i] = x[i] * factor; \
        }                                                                                          \
        for (int64_t i = 0; i < points && !are_adjacent; i++) {                                    \
            T *y = (T *)to->data + i * to->point_step;                                             \
            const T *x = (const T *)from->data + i * from->point_step;                             \
            if (i + POINTS_AHEAD < points && to->point_step > from->point_step)                    \
                prefetch(y + POINTS_AHEAD * to->point_step, sizeof(T) * (size_t)(lines * parts));  \
            else if (i + POINTS_AHEAD < points)                                                    \
                prefetch(x + POINTS_AHEAD * from->point_step,                                      \
                         sizeof(T) * (size_t)(lines * parts));                                     \
            for (int64_t l = 0; l < lines; l++, y += to->inner_step, x += from->inner_step) {      \
                T first = x[0] * factor, last = x[parts - 1] * factor;                             \
                y[0] = first, y[parts - 1] = last;                                                 \
            }                                                                                      \
        }                                                                                          \
    }
DEFINE_FOR_TYPE(float, fftwf)
DEFINE_FOR_TYPE(double, fftw)

/* NULL if there is no room for another. The arrays only show FFTW the alignment. */
static void *find_plan(const struct fourier_job *job, char *lines) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct plan plans[MOST_PLANS];
    pthread_mutex_lock(&lock);
    struct plan *entry = plans;
    while (entry < plans + MOST_PLANS && entry->plan &&
           (entry->n != job->n || entry->kind != (int)job->kind ||
            entry->dtype != (int)job->dtype || entry->backward != job->backward))
        entry++;
    if (entry < plans + MOST_PLANS && !entry->plan)
        *entry = (struct plan){job->n, job->kind, job->dtype, job->backward,
                               (job->dtype == IVYC_FLOAT32 ? make_plan_float : make_plan_double)(
                                   job, lines, lines + line_bytes(job))};
    void *plan = entry < plans + MOST_PLANS ? entry->plan : NULL;
    pthread_mutex_unlock(&lock);
    return plan;
}

/* Copies `count` lines from this one on, between a side of the job and a tile. */
static void move_tile(const struct fourier_job *job, bool is_output, int64_t line, int64_t count,
                      void *tile) {
    bool is_real = job->kind == (is_output ? TO_REAL : FROM_REAL);
    int64_t parts = is_real ? 1 : 2,
            points = is_real || job->kind == COMPLEX_LINES ? job->n : job->n / 2 + 1,
            item = dtype_bytes(job->dtype);
    struct line_layout side = is_output ? job->y : job->x,
                       packed = {tile, 0, (int64_t)line_bytes(job) / item, parts};
    side.data = (char *)side.data + line_start(job, &side, line) * item;
    const struct line_layout *to = is_output ? &side : &packed, *from = is_output ? &packed : &side;
    double factor = is_output ? job->factor : 1;
    if (job->dtype == IVYC_FLOAT32)
        copy_tile_float(to, from, count, points, parts, (float)factor);
    else
        copy_tile_double(to, from, count, points, parts, factor);
}

/* A line that FFTW can use where it lies, or NULL. It needs 16 bytes' alignment, and destroys the
 * input of a transform to real. */
static char *line_in_place(const struct fourier_job *job, bool is_output, int64_t line) {
    const struct line_layout *side = is_output ? &job->y : &job->x;
    char *start = (char *)side->data + line_start(job, side, line) * dtype_bytes(job->dtype);
    bool must_change = is_output ? job->factor != 1 : job->kind == TO_REAL;
    return job->inner == 1 && !must_change && (uintptr_t)start % 16 == 0 ? start : NULL;
}

static ivyc_status transform_stretch(void *user, int64_t first, int64_t end) {
    const struct fftw_job *all = user;
    const struct fourier_job *job = all->lines;
    size_t bytes = line_bytes(job), most = (size_t)smaller(job->inner, LINES_IN_A_TILE);
    char *x = host->allocate(2 * most * bytes);
    if (!x) return IVYC_ERROR_MEMORY;
    char *y = x + most * bytes;
    for (int64_t count; first < end; first += count) {
        count = smaller(smaller(end - first, job->inner - first % job->inner), LINES_IN_A_TILE);
        char *from = line_in_place(job, false, first), *to = line_in_place(job, true, first);
        if (!from) move_tile(job, false, first, count, x);
        for (size_t at = 0; at < (size_t)count * bytes; at += bytes)
            (job->dtype == IVYC_FLOAT32 ? execute_float : execute_double)(all, from ? from : x + at,
                                                                          to ? to : y + at);
        if (!to) move_tile(job, true, first, count, y);
    }
    host->release(x);
    return IVYC_OK;
}

ivyc_status transform_by_fftw(const struct fourier_job *job, int64_t lines) {
    if (job->n > INT_MAX) return IVYC_ERROR_UNSUPPORTED;
    char *models = host->allocate(2 * line_bytes(job));
    if (!models) return IVYC_ERROR_MEMORY;
    struct fftw_job all = {job, find_plan(job, models)};
    host->release(models);
    return all.plan ? share(lines, 3 * (double)job->n, LINES_IN_A_TILE, transform_stretch, &all)
                    : IVYC_ERROR_UNSUPPORTED;
}
