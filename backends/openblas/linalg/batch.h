/* Running a kernel on each matrix of a batch. */
#ifndef BACKENDS_OPENBLAS_BATCH_H
#define BACKENDS_OPENBLAS_BATCH_H

#include "backends/cpu/linalg_faults.h"
#include "backends/openblas/openblas.h"

#include <cblas.h>

/* A matrix of either float type, with steps in elements. A vector is one column. */
struct grid {
    void *data;
    int64_t rows, columns, row_step, column_step;
    int item_size;
};

static inline void *cell(const struct grid *a, int64_t row, int64_t column) {
    return (char *)a->data + (row * a->row_step + column * a->column_step) * a->item_size;
}

static inline double get(const struct grid *a, int64_t row, int64_t column) {
    int64_t at = row * a->row_step + column * a->column_step;
    return a->item_size == sizeof(float) ? ((float *)a->data)[at] : ((double *)a->data)[at];
}

static inline void put(const struct grid *a, int64_t row, int64_t column, double value) {
    int64_t at = row * a->row_step + column * a->column_step;
    if (a->item_size == sizeof(float))
        ((float *)a->data)[at] = (float)value;
    else
        ((double *)a->data)[at] = value;
}

static inline struct grid turned(const struct grid *a) {
    return (struct grid){a->data, a->columns, a->rows, a->column_step, a->row_step, a->item_size};
}

/* Copies as much of `from` as `to` has room for. */
void copy_grid(const struct grid *to, const struct grid *from);

/* Copies the lower triangle of a square matrix, and puts zeros above it. */
void copy_lower(const struct grid *to, const struct grid *from);

/* These take a matrix with no gaps. */
bool all_finite(const struct grid *a);
bool holds_nan(const struct grid *a);

enum { MOST_BLOCKS = 4 };

struct batch {
    struct grid in[2], out[3]; /* the present matrices; outputs are row-major with no gaps */
    int inputs, outputs;
    const ivyc_view *const *views; /* of the inputs */

    /* What a slot prepares once for its kernel. */
    struct grid packed[2];
    void *work;
    blasint *integers, work_length, integers_length;
    const void *factored; /* the input whose LU factors are in packed[0] */

    void *blocks[MOST_BLOCKS];
    int num_blocks;
    bool out_of_memory;
};

typedef enum fault kernel(struct batch *batch);

void batch_begin(struct batch *batch, const ivyc_view *const *in, int inputs,
                 const ivyc_view *const *out, int outputs);

/* Scratch memory that lasts until batch_run ends. A failure shows there. */
void *batch_allocate(struct batch *batch, int64_t count, size_t item_size);

/* The same, as a column-major matrix of the batch's type. */
struct grid batch_matrix(struct batch *batch, int64_t rows, int64_t columns);

ivyc_status batch_run(struct batch *batch, kernel *compute);

/* Fills the present outputs with NaN, which is no fault. */
enum fault give_nan(const struct batch *batch);

#endif
