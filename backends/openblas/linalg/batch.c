#include "backends/openblas/linalg/batch.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

static ivyc_view view_of_grid(const struct grid *a, const int64_t shape[2], int64_t strides[2]) {
    strides[0] = a->row_step;
    strides[1] = a->column_step;
    return (ivyc_view){.buffer = a->data,
                       .count = shape[0] * shape[1],
                       .shape = shape,
                       .strides = strides,
                       .rank = 2,
                       .dtype = a->item_size == sizeof(float) ? IVYC_FLOAT32 : IVYC_FLOAT64,
                       .item_size = a->item_size};
}

/* The copy slot transposes in blocks, where the output's rows are adjacent elements. */
static void copy_large_grid(void *user, int part) {
    (void)part;
    struct grid to = ((struct grid *)user)[0], from = ((struct grid *)user)[1];
    if (to.row_step == 1) {
        to = turned(&to);
        from = turned(&from);
    }
    int64_t shape[] = {to.rows, to.columns}, strides[2][2];
    ivyc_view source = view_of_grid(&from, shape, strides[0]),
              target = view_of_grid(&to, shape, strides[1]);
    (void)openblas_copy(NULL, (const ivyc_view *[]){&source}, (const ivyc_view *[]){&target}, NULL);
}

void copy_grid(const struct grid *to, const struct grid *from) {
    enum { LARGE = 1 << 12 };
    bool timed = begin_layout_copy(to->rows * to->columns, false);
    /* This runs on one thread, so that ours are not still spinning when LAPACK starts its own. */
    if (to->rows * to->columns >= LARGE)
        in_parallel(1, copy_large_grid, (struct grid[]){*to, *from});
    else if (to->column_step == 1 && to->columns > 1)
        for (int64_t i = 0; i < to->rows; i++)
            copy_run(to->item_size, cell(to, i, 0), 1, cell(from, i, 0), from->column_step,
                     to->columns);
    else
        for (int64_t j = 0; j < to->columns; j++)
            copy_run(to->item_size, cell(to, 0, j), to->row_step, cell(from, 0, j), from->row_step,
                     to->rows);
    end_layout_copy(timed);
}

void copy_lower(const struct grid *to, const struct grid *from) {
    bool timed = begin_layout_copy(to->rows * to->columns, false);
    memset(to->data, 0, (size_t)(to->rows * to->columns) * (size_t)to->item_size);
    for (int64_t i = 0; i < to->rows; i++)
        copy_run(to->item_size, cell(to, i, 0), to->column_step, cell(from, i, 0),
                 from->column_step, i + 1);
    end_layout_copy(timed);
}

/* Defines a test of whether `condition` holds for any element x. */
#define ANY_ELEMENT(name, T, condition)                                                            \
    static bool name(const T *values, int64_t count) {                                             \
        int found = 0;                                                                             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            T x = values[i];                                                                       \
            found |= (condition);                                                                  \
        }                                                                                          \
        return found;                                                                              \
    }
ANY_ELEMENT(any_nan_f32, float, isnan(x))
ANY_ELEMENT(any_nan_f64, double, isnan(x))
ANY_ELEMENT(any_unbounded_f32, float, !isfinite(x))
ANY_ELEMENT(any_unbounded_f64, double, !isfinite(x))

bool all_finite(const struct grid *a) {
    int64_t count = a->rows * a->columns;
    return a->item_size == sizeof(float) ? !any_unbounded_f32(a->data, count)
                                         : !any_unbounded_f64(a->data, count);
}

bool holds_nan(const struct grid *a) {
    int64_t count = a->rows * a->columns;
    return a->item_size == sizeof(float) ? any_nan_f32(a->data, count)
                                         : any_nan_f64(a->data, count);
}

static struct grid first_item(const ivyc_view *view, int batch_rank) {
    struct grid a = {ivyc_view_data(view), 1, 1, 1, 1, view->item_size};
    if (view->rank > batch_rank) {
        a.rows = view->shape[batch_rank];
        a.row_step = view->strides[batch_rank];
    }
    if (view->rank > batch_rank + 1) {
        a.columns = view->shape[batch_rank + 1];
        a.column_step = view->strides[batch_rank + 1];
    }
    return a;
}

void batch_begin(struct batch *batch, const ivyc_view *const *in, int inputs,
                 const ivyc_view *const *out, int outputs) {
    *batch = (struct batch){.inputs = inputs, .outputs = outputs, .views = in};
    for (int i = 0; i < inputs; i++) batch->in[i] = first_item(in[i], in[0]->rank - 2);
    for (int i = 0; i < outputs; i++) batch->out[i] = first_item(out[i], in[0]->rank - 2);
}

void *batch_allocate(struct batch *batch, int64_t count, size_t item_size) {
    void *block = host->allocate((size_t)count * item_size);
    batch->blocks[batch->num_blocks++] = block;
    batch->out_of_memory |= !block;
    return block;
}

struct grid batch_matrix(struct batch *batch, int64_t rows, int64_t columns) {
    int item_size = batch->in[0].item_size;
    void *data = batch_allocate(batch, rows * columns, (size_t)item_size);
    return (struct grid){data, rows, columns, 1, rows, item_size};
}

struct batch_work {
    struct batch *batch;
    kernel *compute;
    _Atomic int64_t first_fault; /* its place in the batch times FAULTS, plus the fault */
};
enum { FAULTS = UNCONVERGED + 1 };

static void skip_outputs(struct batch *batch, int64_t count) {
    for (struct grid *out = batch->out; out < batch->out + batch->outputs; out++)
        out->data = (char *)out->data + count * out->rows * out->columns * out->item_size;
}

static ivyc_status compute_stretch(void *user, int64_t first, int64_t end) {
    struct batch_work *all = user;
    struct batch batch = *all->batch;
    struct walk matrices;
    walk_over(&matrices, batch.views, batch.inputs, FIRST_AXES(batch.views[0]->rank - 2));
    walk_skip(&matrices, first);
    skip_outputs(&batch, first);
    for (; first < end; first++, walk_next(&matrices), skip_outputs(&batch, 1)) {
        for (int i = 0; i < batch.inputs; i++)
            batch.in[i].data = element_at(batch.views[i], matrices.at[i]);
        enum fault fault = all->compute(&batch);
        if (fault == NO_FAULT) continue;
        int64_t own = first * FAULTS + fault, known = all->first_fault;
        while (own < known && !atomic_compare_exchange_weak(&all->first_fault, &known, own))
            continue;
        break;
    }
    return IVYC_OK;
}

/* Threads can share only a kernel that has no scratch memory. */
static ivyc_status each_matrix(struct batch *batch, kernel *compute) {
    const ivyc_view *x = batch->views[0];
    int64_t size = batch->in[0].rows * batch->in[0].columns;
    struct batch_work all = {batch, compute, INT64_MAX};
    share(x->count / size, batch->num_blocks ? 0 : 6 * (double)size, 16, compute_stretch, &all);
    return all.first_fault == INT64_MAX ? IVYC_OK
                                        : fail_at_matrix((enum fault)(all.first_fault % FAULTS), x,
                                                         all.first_fault / FAULTS);
}

ivyc_status batch_run(struct batch *batch, kernel *compute) {
    ivyc_status status = batch->out_of_memory ? IVYC_ERROR_MEMORY : each_matrix(batch, compute);
    enum { THREADED_BY_LAPACK = 10000 };
    if (batch->in[0].rows * batch->in[0].columns >= THREADED_BY_LAPACK) note_blas_threads_ran();
    for (int i = 0; i < batch->num_blocks; i++) host->release(batch->blocks[i]);
    return status;
}

enum fault give_nan(const struct batch *batch) {
    for (const struct grid *out = batch->out; out < batch->out + batch->outputs; out++)
        for (int64_t i = 0; i < out->rows; i++)
            for (int64_t j = 0; j < out->columns; j++) put(out, i, j, NAN);
    return NO_FAULT;
}
