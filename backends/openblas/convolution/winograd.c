/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3), which takes a quarter of the multiplications.
 * A block of tiles is transformed, multiplied by the transformed filters at each of the 36 points,
 * and transformed back. The filters' form is [points, packed matrix of channels by columns]. */
#include "backends/openblas/convolution/methods.h"
#include "backends/openblas/products/products.h"

#include <string.h>

enum {
    SIDE = WINOGRAD_SIDE,
    RESULTS = WINOGRAD_RESULTS,
    POINTS = WINOGRAD_POINTS,
    TAPS = 9,
    /* With fewer, reading filters that are four times as large takes longer than is saved. */
    FEWEST_TILES = 12,
    FEWEST_CHANNELS = 32,
    MOST_CHANNELS = 2048,
    SMALLEST_BLOCK = 4 * TILE_ROWS
};

struct winograd {
    struct convolution *conv;
    const struct multiplier *multiplier;
    int64_t channels, columns, width; /* the last is the columns, in whole panels */
    int64_t down, across, tiles, block_tiles;
    const float *filters;
    atomic_bool is_spoiled;
};

/* A tile's first cell in the result. */
struct corner {
    int64_t image, row, column;
};

static struct corner corner_of(const struct winograd *all, int64_t tile) {
    return (struct corner){tile / all->across / all->down, tile / all->across % all->down * RESULTS,
                           tile % all->across * RESULTS};
}

/* The offset of a cell of x or y, or -1 outside it. */
static int64_t cell_at(const ivyc_view *view, int64_t image, int64_t row, int64_t column) {
    const int64_t *shape = view->shape;
    if (row < 0 || row >= shape[2] || column < 0 || column >= shape[3]) return -1;
    return ((image * shape[2] + row) * shape[3] + column) * shape[4];
}

static bool transform_filters(void *form, const void *user) {
    const struct winograd *all = user;
    if (!read_filters(all->conv)) return false;
    const float *taps = (const float *)all->conv->data[FILTERS];
    int64_t panel_width = all->multiplier->width, step = all->channels * all->width;
    if (all->width > all->columns) memset(form, 0, (size_t)(POINTS * step) * sizeof(float));
    for (int64_t column = 0; column < all->columns; column += panel_width)
        for (int64_t line = 0; line < all->channels; line++)
            loops.winograd->from_filters(
                taps + line * all->columns + column, all->channels * all->columns,
                smaller(panel_width, all->columns - column),
                (float *)form + column * all->channels + line * panel_width, step);
    return true;
}

/* Its points are [36, tiles, channels or columns]. The odd gap between two keeps them from sharing
 * the cache's sets. */
struct block {
    struct winograd *all;
    int64_t first, tiles, input_step, output_step;
    float *inputs, *outputs;
};

static ivyc_status transform_inputs(void *user, int64_t first, int64_t end) {
    static const float zeros[MOST_CHANNELS];
    const struct block *block = user;
    const struct convolution *conv = block->all->conv;
    for (int64_t tile = first; tile < end; tile++) {
        struct corner corner = corner_of(block->all, block->first + tile);
        const float *cells[POINTS];
        for (int i = 0; i < POINTS; i++) {
            int64_t at =
                cell_at(conv->views[X], corner.image, corner.row + i / SIDE - conv->window->pads[1],
                        corner.column + i % SIDE - conv->window->pads[2]);
            cells[i] = at < 0 ? zeros : (const float *)conv->data[X] + at;
        }
        loops.winograd->from_cells(cells, block->all->channels,
                                   block->inputs + tile * block->all->channels, block->input_step);
    }
    return IVYC_OK;
}

/* One panel at a time, each of which prefetches the next. */
static ivyc_status multiply_points(void *user, int64_t first, int64_t end) {
    const struct block *block = user;
    const struct winograd *all = block->all;
    int64_t lines = all->channels, panel_width = all->multiplier->width,
            line_bytes = panel_width * (int64_t)sizeof(float);
    for (int64_t point = first; point < end; point++) {
        for (int64_t column = 0; column < all->columns; column += panel_width) {
            const float *packed = all->filters + (point * all->width + column) * lines;
            struct prefetcher ahead =
                prefetcher_after(packed, lines * line_bytes, line_bytes, block->tiles);
            multiply_packed(&(struct packed_product){
                all->multiplier, block->inputs + point * block->input_step, packed,
                block->outputs + point * block->output_step + column, block->tiles, lines,
                all->columns, smaller(panel_width, all->columns - column), 0, lines, lines, false,
                &ahead, false});
        }
    }
    return IVYC_OK;
}

static ivyc_status transform_outputs(void *user, int64_t first, int64_t end) {
    const struct block *block = user;
    struct winograd *all = block->all;
    float *y = (float *)all->conv->data[Y], unwanted[MOST_CHANNELS];
    for (int64_t tile = first; tile < end; tile++) {
        struct corner corner = corner_of(all, block->first + tile);
        float *cells[RESULTS * RESULTS];
        int64_t rows[RESULTS * RESULTS], count = 0;
        for (int i = 0; i < RESULTS * RESULTS; i++) {
            int64_t at = cell_at(all->conv->views[Y], corner.image, corner.row + i / RESULTS,
                                 corner.column + i % RESULTS);
            cells[i] = at < 0 ? unwanted : y + at;
            if (at >= 0) rows[count++] = at;
        }
        if (!loops.winograd->to_cells(block->outputs + tile * all->columns, block->output_step,
                                      all->columns, cells))
            all->is_spoiled = true;
        loops.end_rows(all->conv->ending,
                       &(struct result_rows){y, rows, count, 0, 0, all->columns});
    }
    return IVYC_OK;
}

/* Threads share each block's stages, unless they already have blocks of their own. */
static ivyc_status convolve_blocks(void *user, int64_t first, int64_t end) {
    enum { GAP = LINE_BYTES / sizeof(float) };
    struct winograd *all = user;
    struct block block = {all, .input_step = (all->block_tiles * all->channels / GAP | 1) * GAP,
                          .output_step = (all->block_tiles * all->columns / GAP | 1) * GAP};
    block.inputs =
        host->allocate((size_t)(POINTS * (block.input_step + block.output_step)) * sizeof(float));
    if (!block.inputs) return IVYC_ERROR_MEMORY;
    block.outputs = block.inputs + POINTS * block.input_step;
    for (int64_t i = first; i < end && !all->is_spoiled; i++) {
        block.first = i * all->block_tiles;
        block.tiles = smaller(all->block_tiles, all->tiles - block.first);
        share(block.tiles, 8.0 * (double)all->channels, 1, transform_inputs, &block);
        share(POINTS,
              (double)(block.tiles * all->channels * all->columns) * NANOSECONDS_FOR_A_PRODUCT, 1,
              multiply_points, &block);
        share(block.tiles, 8.0 * (double)all->columns, 1, transform_outputs, &block);
    }
    host->release(block.inputs);
    return IVYC_OK;
}

static bool suits_channels(int64_t count) {
    return count >= FEWEST_CHANNELS && count <= MOST_CHANNELS && count % WINOGRAD_GRAIN == 0;
}

static bool suits(const struct winograd *all) {
    const struct convolution *conv = all->conv;
    const ivyc_settings *window = conv->window;
    const ivyc_view *y = conv->views[Y];
    bool fits = conv->taps == TAPS && window->groups == 1 && conv->views[X]->shape[1] == 1 &&
                y->shape[1] == 1 && window->pads[0] == 0;
    for (int axis = 1; axis < 3; axis++)
        fits &= conv->views[FILTERS]->shape[axis] == 3 && window->strides[axis] == 1 &&
                window->dilations[axis] == 1;
    /* At least half of the tiles' cells must be wanted. */
    return fits && suits_channels(all->channels) && suits_channels(all->columns) &&
           all->tiles >= FEWEST_TILES &&
           2 * y->count / all->columns >= all->tiles * RESULTS * RESULTS;
}

ivyc_status convolve_by_winograd(struct convolution *conv) {
    const int64_t *shape = conv->views[Y]->shape;
    struct winograd all = {
        conv,     multiplier_for(conv->loops, shape[4]), conv->in_group,
        shape[4], .down = pieces_of(shape[2], RESULTS),  .across = pieces_of(shape[3], RESULTS)};
    all.tiles = shape[0] * all.down * all.across;
    if (!suits(&all)) return IVYC_ERROR_UNSUPPORTED;
    all.width = padded_width(all.multiplier, all.columns);
    /* Larger filters do not stay in the cache, so they are read for more tiles at a time. */
    all.block_tiles = even_block(
        all.tiles, clamped(all.channels / 2, SMALLEST_BLOCK, 2 * SMALLEST_BLOCK + TILE_ROWS),
        TILE_ROWS);

    size_t bytes = (size_t)(POINTS * all.channels * all.width) * sizeof(float);
    float *scratch = NULL;
    if (!(all.filters = host->kept_form(conv->views[FILTERS], transform_filters, &all, 0, bytes)) &&
        (scratch = host->allocate(bytes)) && transform_filters(scratch, &all))
        all.filters = scratch;
    int64_t blocks = pieces_of(all.tiles, all.block_tiles);
    ivyc_status status =
        !all.filters ? IVYC_ERROR_MEMORY
        : blocks < 2 * (int64_t)compiler.threads
            ? convolve_blocks(&all, 0, blocks)
            : share(blocks, nanoseconds_of(conv, 100) / (double)blocks, 1, convolve_blocks, &all);
    host->release(scratch);
    /* An infinity would turn its whole tile into NaN. */
    return status == IVYC_OK && all.is_spoiled ? IVYC_ERROR_UNSUPPORTED : status;
}
