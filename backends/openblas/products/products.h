/* Products of float32 rows and weights of any type, in our own loops. */
#ifndef BACKENDS_OPENBLAS_PRODUCTS_H
#define BACKENDS_OPENBLAS_PRODUCTS_H

#include "backends/openblas/products/endings.h"
#include "backends/openblas/window_loops.h"

/* Lines `line` to end_line - 1 of columns `column` to end - 1. int8 weights keep all their lines.
 */
static inline struct weights part_of_weights(struct weights w, int64_t line, int64_t end_line,
                                             int64_t column, int64_t end) {
    w.data =
        (const char *)w.data + (line * w.line_step + column * w.column_step) * dtype_bytes(w.dtype);
    if (w.scales) w.scales += column * w.scale_column_step;
    w.lines = end_line - line;
    w.columns = end - column;
    return w;
}

/* Packs lines `first` to end - 1 of the weights, in float32, as the lines from `first_line` of a
 * packed matrix that has `all_lines`. */
void pack_weights(const struct multiplier *multiplier, const struct weights *weights, int64_t first,
                  int64_t end, float *packed, int64_t first_line, int64_t all_lines);

/* The product of dense rows and some lines of a packed matrix. */
struct packed_product {
    const struct multiplier *multiplier;
    const float *x, *packed;
    float *y;
    int64_t rows, x_step, y_step, columns;
    int64_t first_line, lines, all_lines;
    bool adds;
    struct prefetcher *prefetcher; /* or NULL */
    bool is_tiled;                 /* as in a struct product */
};
void multiply_packed(const struct packed_product *product);

/* A whole layer of many rows, with a dense y. If `lasting` is not NULL, it is the weights' view, by
 * which the core may keep them packed. The bits of the result are the same either way. */
ivyc_status multiply_in_blocks(const struct product *product, const struct ending *ending,
                               const ivyc_view *lasting);

/* Whether our own loops suit a product of two float32 matrices better than BLAS does. */
bool suits_own_loops(const ivyc_view *a, const ivyc_view *b);

/* A whole layer, by the method that suits it. `scales` is NULL unless the weights are int8. */
ivyc_status multiply_layer(const ivyc_view *x, const ivyc_view *weights, const ivyc_view *scales,
                           const struct ending *ending, const ivyc_view *y);

#endif
