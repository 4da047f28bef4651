/* The inner loops of convolutions and pooling. Offsets and steps are in elements. */
#ifndef BACKENDS_WINDOW_LOOPS_H
#define BACKENDS_WINDOW_LOOPS_H

#include "backends/openblas/loops.h"

/* A tap's row-major place in the kernel, and how far its cell lies from that of the first tap. */
struct tap {
    int64_t index, offset;
};

/* Cells of a result that have the same taps inside the source. Cell i starts at to[i], and its
 * first tap meets the source at from[i]. */
struct cells {
    int64_t count;
    const int64_t *from, *to;
    int64_t tap_count;
    const struct tap *taps;
};

/* Terms of a sum: `length` elements of a row from offset `from`, times as many lines of a packed
 * matrix from `line`. The length is never 0. */
struct terms {
    int64_t from, line, length;
};

/* Brings the next block of weights into the cache, a few bytes with each line of each tile. */
struct prefetcher {
    const char *next;
    int64_t step;
};

/* A product of scattered rows and a packed matrix with `lines` lines. Row i starts at from_rows[i],
 * has its elements `step` apart, and gives `columns` adjacent results at to_rows[i]. A result's
 * bits do not depend on which other rows and columns go with it. */
struct window_product {
    const void *from, *packed;
    void *to;
    const int64_t *from_rows, *to_rows;
    const struct terms *terms;
    int64_t rows, columns, lines, step, term_count;
    bool adds;
    struct prefetcher *prefetcher; /* or NULL */
};

/* Part of a matrix, to become the lines from `first_line` of a packed one with `all_lines`. */
struct packing {
    const void *from;
    int64_t lines, line_step, columns, column_step;
    void *packed;
    int64_t first_line, all_lines;
};

/* A packed matrix is panels of `width` columns, the last filled with zeros, and aligned to 64. */
struct multiplier {
    int64_t width;
    void (*pack)(const struct packing *packing);
    void (*multiply)(const struct window_product *product);
};

struct window_loops {
    /* `wide` has vectors across the columns. `narrow` has them along the terms, and needs a step
     * of 1. `widest` is like `wide`, with panels as wide as the registers allow. */
    struct multiplier wide, widest, narrow;
    bool (*are_finite)(const void *x, int64_t n);
    /* Makes `rows` rows of `length` elements, which start `step` apart, adjacent. */
    void (*copy_rows)(void *to, const void *from, int64_t rows, int64_t length, int64_t step);
    /* For each channel: to = the sum over the taps of from * weights [taps, channels]. */
    void (*depthwise)(const struct cells *cells, int64_t channels, const void *from,
                      const double *weights, void *to);
    /* Its adjoint in the weights: sums [taps, channels] += the sum over the cells of from * to. */
    void (*depthwise_filters)(const struct cells *cells, int64_t channels, const void *from,
                              const void *to, double *sums);
    /* As the max_pool slot. A tap's offset must fit in 32 bits. */
    void (*max_pool)(const struct cells *cells, int64_t channels, const void *from, void *maxima,
                     int64_t *places);
};

enum { TILE_ROWS = 6 };     /* of the wide multipliers */
enum { WIDEST_PANEL = 64 }; /* a multiple of every wide multiplier's width */

/* The columns that a packed matrix takes, in whole panels. */
static inline int64_t padded_width(const struct multiplier *multiplier, int64_t columns) {
    return (columns + multiplier->width - 1) / multiplier->width * multiplier->width;
}

static inline const struct multiplier *multiplier_for(const struct window_loops *windows,
                                                      int64_t columns) {
    return columns >= windows->widest.width ? &windows->widest : &windows->wide;
}

/* For a block that follows the one at `packed`, which is of the same size and meets `rows` rows. */
static inline struct prefetcher prefetcher_after(const void *packed, int64_t bytes,
                                                 int64_t line_bytes, int64_t rows) {
    int64_t tiles = (rows + TILE_ROWS - 1) / TILE_ROWS, step = (line_bytes + tiles - 1) / tiles;
    return (struct prefetcher){(const char *)packed + bytes, step < LINE_BYTES ? step : LINE_BYTES};
}

#endif
