/* The inner loops of float32 layers, besides the tiles of window_loops.h. Steps are in elements. */
#ifndef BACKENDS_PRODUCT_LOOPS_H
#define BACKENDS_PRODUCT_LOOPS_H

#include <ivyc/types.h>

/* On n adjacent elements of each operand. Those that the operation lacks are not read. */
typedef void elementwise_loop(int64_t n, void *out, const void *a, const void *b, const void *c);

/* The second factor of a product. Its rows are called lines, and each term of a sum takes one. */
struct weights {
    const void *data;
    ivyc_dtype dtype; /* float32, a 16-bit float or int8 */
    int64_t lines, columns, line_step, column_step;
    /* Only for int8. Each scale multiplies `group` neighbouring lines of one column. */
    const float *scales;
    int64_t group, group_step, scale_column_step;
};

/* y = x weights. The elements of each row of x and of y are adjacent. */
struct product {
    const float *x;
    float *y;
    int64_t rows, x_step, y_step;
    struct weights weights;
    /* Instead, x is tiles of rows, and each has a line's elements adjacent. Not for a few rows. */
    bool is_tiled;
};

/* For a few rows. It reads the weights once, in place, and needs is_read_in_place of them. A
 * result's bits do not depend on which other rows go with it, nor on where the columns are cut, if
 * that is at a multiple of THIN_GRAIN. */
enum { MOST_THIN_ROWS = 8, THIN_GRAIN = 48 };
typedef void thin_product_loop(const struct product *product);

static inline bool is_read_in_place(const struct weights *weights) {
    return weights->line_step == 1 || (weights->column_step == 1 && !weights->scales);
}

/* What a layer does to its product: it adds up to two terms, and then applies an activation. */
struct ending {
    int num_addends;
    struct addend {
        const float *data;
        bool is_bias; /* it is one row for all; else it is laid out as the result is */
    } addends[2];
    bool rectifies;
    elementwise_loop *activation; /* any other than relu, or NULL */
};

/* Some rows of a layer's result y. Row i has `columns` results from y[start + rows[i]], of which
 * the first is in column `column` of the layer. */
struct result_rows {
    float *y;
    const int64_t *rows;
    int64_t count, start, column, columns;
};
typedef void ending_loop(const struct ending *ending, const struct result_rows *part);

/* Winograd's F(4 x 4, 3 x 3) turns a convolution into 36 products, one for each point of a tile.
 * Each function takes a multiple of WINOGRAD_GRAIN adjacent channels, and `step` is the distance
 * between points. */
enum { WINOGRAD_SIDE = 6, WINOGRAD_RESULTS = 4, WINOGRAD_POINTS = 36, WINOGRAD_GRAIN = 16 };
struct winograd_loops {
    /* From the 3 x 3 taps, which are `tap_step` apart. */
    void (*from_filters)(const float *taps, int64_t tap_step, int64_t channels, float *points,
                         int64_t step);
    /* From the 6 x 6 cells of the input. */
    void (*from_cells)(const float *const cells[WINOGRAD_POINTS], int64_t channels, float *points,
                       int64_t step);
    /* To the 4 x 4 cells of the result. Gives whether they are all finite. */
    bool (*to_cells)(const float *points, int64_t step, int64_t channels,
                     float *const cells[WINOGRAD_RESULTS * WINOGRAD_RESULTS]);
};

#endif
