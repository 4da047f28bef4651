/* Batches of matrices on their way to and from cuSOLVER, which is column-major, overwrites its
 * input, and promises nothing for values that are not finite. */
#ifndef BACKENDS_CUDA_MATRICES_H
#define BACKENDS_CUDA_MATRICES_H

#include "backends/cuda/kernels/matrices.h"
#include "backends/cuda/libraries.h"

extern const char matrix_kernels[] __attribute__((visibility("hidden")));

/* An array for each matrix in a batch, one after another in scratch memory. */
struct arrays {
    struct buffer *buffer;
    int64_t bytes_each;
};

static inline void *array_at(struct arrays arrays, int64_t matrix) {
    return (char *)memory_of(arrays.buffer) + matrix * arrays.bytes_each;
}

struct matrices {
    struct card *card;
    ivyc_dtype dtype;
    int item_size;
    int rows, columns;
    struct matrix_batch batch;
    struct arrays a;
    struct arrays failures; /* an int32 each, which starts as 0 */
    struct buffer *largest;
};

/* A column-major copy of x [batch..., M, N]. It is an error if a matrix is too large for ints. */
ivyc_status copy_by_columns(struct device *device, const ivyc_view *x, struct arrays *copy);

/* Copies and conditions x, and makes cuSOLVER ready. `treatment` has all but the sizes. */
ivyc_status load_matrices(struct device *device, const ivyc_view *x, struct matrix_batch treatment,
                          struct matrices *matrices);

ivyc_status new_arrays(const struct matrices *matrices, int64_t length, int item_size,
                       struct arrays *arrays);

/* One workspace, of the length that a routine asked for, serves the whole batch in turn. */
ivyc_status new_workspace(const struct matrices *matrices, int length, void **workspace);

/* Whether a batched routine is likely to beat a call for each matrix. */
bool suits_batched_routine(const struct matrices *matrices);

/* The pointers that a batched routine takes, one for each array. */
ivyc_status list_arrays(const struct matrices *matrices, struct arrays arrays, struct arrays *list);

/* A batched routine gives each matrix few threads, but saves several launches for each. */
enum { FEWEST_BATCHED = 4, LONGEST_BATCHED_SIDE = 256 };

/* A batched routine gets this many matrices at a time, which keeps it within ints and within the
 * shorter axes of a grid. */
enum { MOST_BATCHED = 1 << 13 };

static inline int batched_from(const struct matrices *matrices, int64_t first) {
    int64_t left = matrices->batch.count - first;
    return left < MOST_BATCHED ? (int)left : MOST_BATCHED;
}

/* A column-major result, with `rows` as its leading dimension. */
static inline struct matrix_result by_columns(int64_t rows, int64_t columns) {
    return (struct matrix_result){
        .rows = rows, .columns = columns, .row_step = 1, .column_step = rows};
}

/* Fills a slot's output. The result's batch_step is taken from the arrays. */
ivyc_status deliver(const struct matrices *matrices, struct arrays from,
                    struct matrix_result result, const ivyc_view *output);

/* reflectors.c: QR for a whole batch at once. The first leaves R and the reflectors in x->a, as
 * geqrf does. The second gives Q [rows, k], times the matrices `right` [k, k] unless that is NULL.
 */
bool suits_batched_qr(const struct matrices *x);
ivyc_status find_reflectors(const struct matrices *x, struct arrays *scales);
ivyc_status apply_reflectors(const struct matrices *x, struct arrays scales,
                             const struct arrays *right, struct arrays *product);

/* As own_view, with the last two axes swapped. */
void transposed_view(struct own_view *own, const ivyc_view *x);

#endif
