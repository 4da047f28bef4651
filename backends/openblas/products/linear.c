/* The slots for linear layers, which choose a method. */
#include "backends/openblas/products/products.h"

#include <string.h>

struct thin_layer {
    const struct product *product;
    const struct ending *ending;
};

static ivyc_status multiply_thin_part(void *user, int64_t first, int64_t end) {
    const struct thin_layer *layer = user;
    struct product part = *layer->product;
    part.weights = part_of_weights(part.weights, 0, part.weights.lines, first, end);
    part.y += first;
    loops.thin_product(&part);
    end_dense_rows(layer->ending, layer->product->y, part.y_step, 0, part.rows, first, end);
    return IVYC_OK;
}

static bool has_adjacent_rows(const ivyc_view *x) { return x->strides[1] == 1 || x->shape[1] == 1; }

static bool is_worth_tiling(const ivyc_view *x) {
    return x->strides[0] == 1 && x->shape[0] > MOST_THIN_ROWS && !has_adjacent_rows(x);
}

/* With AVX2, BLAS is the faster once there are rows enough to hide its packing. */
bool suits_own_loops(const ivyc_view *a, const ivyc_view *b) {
    enum {
        FEWEST_COLUMNS = 16,
        FEWEST_LINES = 16,
        LONGEST_THIN_SUM = 1 << 16,
        MOST_ROWS_FOR_AVX2 = 512,
        FEWEST_TO_TILE_FOR = 256
    };
    int vector_bytes = loops.elementwise->vector_bytes;
    if (a->rank != 2 || a->dtype != IVYC_FLOAT32 || b->shape[0] < FEWEST_LINES ||
        b->shape[1] < FEWEST_COLUMNS || vector_bytes < 32)
        return false;
    if (a->shape[0] <= MOST_THIN_ROWS) return b->shape[0] <= LONGEST_THIN_SUM;
    if (vector_bytes == 32) return a->shape[0] <= MOST_ROWS_FOR_AVX2 && has_adjacent_rows(a);
    return has_adjacent_rows(a) || (is_worth_tiling(a) && b->shape[1] >= FEWEST_TO_TILE_FOR);
}

struct tiling {
    const ivyc_view *x;
    float *tiles;
};

static ivyc_status tile_lines(void *user, int64_t first, int64_t end) {
    enum { LINES_AT_ONCE = 16 };
    const struct tiling *all = user;
    const float *x = ivyc_view_data(all->x);
    int64_t rows = all->x->shape[0], lines = all->x->shape[1], step = all->x->strides[1];
    for (int64_t start = first; start < end; start += LINES_AT_ONCE) {
        for (int64_t row = 0; row < rows; row += TILE_ROWS) {
            for (int64_t line = start; line < smaller(end, start + LINES_AT_ONCE); line++) {
                float *to = all->tiles + row * lines + line * TILE_ROWS;
                if (row + TILE_ROWS <= rows)
                    memcpy(to, x + line * step + row, TILE_ROWS * sizeof *to);
                else
                    memcpy(to, x + line * step + row, (size_t)(rows - row) * sizeof *to);
            }
        }
    }
    return IVYC_OK;
}

/* Gives x in a form that the loops can read, which may be in *scratch. NULL if memory is out. */
static const float *readable_rows(const ivyc_view *x, void **scratch) {
    if (has_adjacent_rows(x)) return ivyc_view_data(x);
    if (!is_worth_tiling(x)) return dense_data(x, scratch);
    int64_t rows = pieces_of(x->shape[0], TILE_ROWS) * TILE_ROWS;
    if ((*scratch = host->allocate((size_t)(rows * x->shape[1]) * sizeof(float))))
        share(x->shape[1], (double)rows / 4, 16, tile_lines, &(struct tiling){x, *scratch});
    return *scratch;
}

ivyc_status multiply_layer(const ivyc_view *x, const ivyc_view *weights, const ivyc_view *scales,
                           const struct ending *ending, const ivyc_view *y) {
    void *scratch = NULL;
    struct product p = {.x = readable_rows(x, &scratch),
                        .is_tiled = is_worth_tiling(x),
                        .y = ivyc_view_data(y),
                        .rows = x->shape[0],
                        .x_step = has_adjacent_rows(x) ? x->strides[0] : x->shape[1],
                        .y_step = y->shape[1],
                        .weights = {ivyc_view_data(weights), weights->dtype, weights->shape[0],
                                    weights->shape[1], weights->strides[0],
                                    .column_step = weights->strides[1]}};
    if (!p.x) return IVYC_ERROR_MEMORY;
    if (scales) {
        p.weights.scales = ivyc_view_data(scales);
        p.weights.group = weights->shape[0] / scales->shape[0];
        p.weights.group_step = scales->strides[0];
        p.weights.scale_column_step = scales->strides[1];
    }
    double column_nanoseconds =
        (double)(p.weights.lines * (p.rows + 4)) * NANOSECONDS_FOR_A_PRODUCT;
    /* Narrow weights are there to save memory, so no float32 form of them is kept. */
    ivyc_status status =
        p.rows <= MOST_THIN_ROWS && is_read_in_place(&p.weights)
            ? share(p.weights.columns, column_nanoseconds, THIN_GRAIN, multiply_thin_part,
                    &(struct thin_layer){&p, ending})
            : multiply_in_blocks(&p, ending, weights->dtype == IVYC_FLOAT32 ? weights : NULL);
    host->release(scratch);
    return status;
}

static ivyc_status run_layer(const ivyc_view *const *in, const ivyc_view *scales,
                             const ivyc_view *const *out, const ivyc_settings *settings) {
    struct layer_end end;
    ivyc_status status;
    if (!read_layer_end(&end, in, scales ? 3 : 2, settings)) {
        status = IVYC_ERROR_MEMORY;
    } else if (in[1]->dtype != IVYC_FLOAT32 || suits_own_loops(in[0], in[1]) ||
               (status = openblas_matmul(NULL, in, out, settings)) == IVYC_ERROR_UNSUPPORTED) {
        status = multiply_layer(in[0], in[1], scales, &end.ending, out[0]);
    } else if (status == IVYC_OK) {
        end_whole_layer(&end.ending, out[0]);
    }
    release_layer_end(&end);
    return status;
}

SLOT(openblas_linear) { return run_layer(in, NULL, out, settings); }
SLOT(openblas_quantised_linear) { return run_layer(in, in[2], out, settings); }
