/* The end of a whole layer, as its slot is given it. */
#ifndef BACKENDS_OPENBLAS_ENDINGS_H
#define BACKENDS_OPENBLAS_ENDINGS_H

#include "backends/openblas/openblas.h"

struct layer_end {
    struct ending ending;
    void *scratch[2];
};

/* Reads the addends, which follow `operands` inputs, and the activation. False when memory is out.
 * Call release_layer_end either way. */
bool read_layer_end(struct layer_end *end, const ivyc_view *const *in, int operands,
                    const ivyc_settings *settings);
void release_layer_end(struct layer_end *end);

/* Applies an ending to columns `column` to end - 1 of rows `first` to end_row - 1 of a dense y. */
void end_dense_rows(const struct ending *ending, float *y, int64_t row_step, int64_t first,
                    int64_t end_row, int64_t column, int64_t end);

/* The same to all of a result that is complete. */
void end_whole_layer(const struct ending *ending, const ivyc_view *y);

#endif
