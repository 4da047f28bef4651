/* The filters from x and y, as products whose rows are taps by channels of x, and whose terms are
 * cells. A piece is a line of y's cells, or a stretch of a long one. A few pieces at a time are
 * packed, and the stretches of x that they meet are copied as strips, which stay in the cache. The
 * pieces are summed in parts that depend on the shape alone, and the parts are then added widely.
 */
#include "backends/openblas/convolution/methods.h"

#include <string.h>

enum {
    CHUNK_CELLS = 200,
    STRIP_BYTES = 256 << 10,
    BLOCK_CHANNELS = 12,
    POINTWISE_BLOCK_CHANNELS = 24,
    BLOCK_COLUMN_BYTES = 512,
    /* With fewer, a tap cannot fill the multiplier's tiles by itself. */
    CHANNELS_FOR_A_TAP = 12,
    MOST_CELLS_IN_A_PART = 16384,
    WANTED_ITEMS = 32,
    SPARE_PART_BYTES = 512 << 10,
    PRODUCTS_IN_A_NANOSECOND = 32
};

struct filters_plan {
    struct convolution *conv;
    int64_t block_channels, channel_blocks, block_columns, column_blocks;
    int64_t piece_cells, line_pieces, pieces, chunk_pieces, parts;
    /* A strip serves all the taps along a line where their cells overlap, and else one tap. */
    int64_t strip_taps, strip_cells;
    char *later_parts; /* the first is summed in the result */
};

struct line_piece {
    int64_t image, place[3], cells;
    int64_t line; /* of the packed y */
};

/* One thread's work on some pieces. */
struct chunk {
    const struct filters_plan *plan;
    struct line_piece pieces[CHUNK_CELLS];
    struct terms terms[CHUNK_CELLS];
    int64_t count;
    struct window_product product;
    char *packed, *strips;
    int64_t *from_rows, *to_rows;
};

/* Gives the first cell. */
static int64_t list_pieces(struct chunk *chunk, int64_t first) {
    const struct filters_plan *plan = chunk->plan;
    const int64_t *shape = chunk->plan->conv->views[Y]->shape;
    int64_t line = first / plan->line_pieces, start = first % plan->line_pieces * plan->piece_cells;
    struct line_piece next = {.image = line / shape[2] / shape[1],
                              .place = {line / shape[2] % shape[1], line % shape[2], start}};
    for (int64_t i = 0; i < chunk->count; i++) {
        next.cells = smaller(plan->piece_cells, shape[3] - next.place[2]);
        chunk->pieces[i] = next;
        next.line += next.cells;
        next.place[2] += next.cells - 1;
        if (!next_place(next.place, shape + 1)) next.image++;
    }
    chunk->product.lines = next.line;
    return line * shape[3] + start;
}

static void pack_y(struct chunk *chunk, int64_t first_cell, int64_t column) {
    struct convolution *conv = chunk->plan->conv;
    int64_t pitch = conv->views[Y]->shape[4], width = conv->loops->wide.width,
            lines = chunk->product.lines, columns = chunk->product.columns;
    conv->loops->wide.pack(
        &(struct packing){conv->data[Y] + (first_cell * pitch + column) * conv->item_size, lines,
                          pitch, columns, 1, chunk->packed, 0, lines});
    watch_for_padding(conv, chunk->packed, pieces_of(columns, width) * width * lines);
}

/* Of `count` cells that are `step` apart along a line of x, those inside it. */
struct inside {
    int64_t first, end;
};

static struct inside cells_inside(int64_t start, int64_t step, int64_t count, int64_t length) {
    return (struct inside){start >= 0 ? 0 : smaller(count, pieces_of(-start, step)),
                           start + (count - 1) * step < length
                               ? count
                               : clamped(pieces_of(length - start, step), 0, count)};
}

/* The line of x that a piece meets through a tap, or -1, and the piece's first cell along it. */
static int64_t line_met(const struct convolution *conv, const struct line_piece *piece,
                        const int64_t tap[3], int64_t *start) {
    const ivyc_settings *window = conv->window;
    const int64_t *shape = conv->views[X]->shape;
    int64_t depth = window_cell(window, 0, piece->place[0], tap[0], shape[1]),
            height = window_cell(window, 1, piece->place[1], tap[1], shape[2]);
    *start = piece->place[2] * window->strides[2] + tap[2] * window->dilations[2] - window->pads[2];
    return (depth | height) < 0 ? -1 : (piece->image * shape[1] + depth) * shape[2] + height;
}

static void copy_strip(const struct chunk *chunk, const int64_t tap[3], int64_t channel,
                       int64_t channels, char *to) {
    const struct filters_plan *plan = chunk->plan;
    const struct convolution *conv = plan->conv;
    const int64_t *shape = conv->views[X]->shape;
    int64_t step = plan->strip_taps > 1 ? 1 : conv->window->strides[2], size = conv->item_size,
            cells = plan->strip_cells, bytes = channels * size;
    for (int64_t i = 0; i < chunk->count; i++, to += cells * bytes) {
        int64_t start, line = line_met(conv, &chunk->pieces[i], tap, &start);
        struct inside inside = cells_inside(start, step, cells, shape[3]);
        int64_t count = line < 0 ? 0 : inside.end - inside.first;
        if (count < cells && conv->in_group < CHANNELS_FOR_A_TAP)
            memset(to, 0, (size_t)(cells * bytes));
        if (count == 0) continue;
        const char *from =
            conv->data[X] +
            ((line * shape[3] + start + inside.first * step) * shape[4] + channel) * size;
        conv->loops->copy_rows(to + inside.first * bytes, from, count, channels, step * shape[4]);
    }
}

/* Lists the cells to sum over. If `tap` is not NULL, cells for which it lies in the padding are
 * left out. */
static void list_cell_terms(struct chunk *chunk, const int64_t *tap, int64_t channels) {
    const struct convolution *conv = chunk->plan->conv;
    int64_t count = 0;
    for (int64_t i = 0; i < chunk->count; i++) {
        const struct line_piece *piece = &chunk->pieces[i];
        struct inside inside = {0, piece->cells};
        if (tap) {
            int64_t start;
            if (line_met(conv, piece, tap, &start) < 0) continue;
            inside = cells_inside(start, conv->window->strides[2], piece->cells,
                                  conv->views[X]->shape[3]);
        }
        if (inside.first < inside.end)
            count = add_terms(chunk->terms, count,
                              (struct terms){i * chunk->plan->strip_cells * channels +
                                                 inside.first * chunk->product.step,
                                             piece->line + inside.first, inside.end - inside.first},
                              chunk->product.step, CHUNK_CELLS);
    }
    chunk->product.term_count = count;
}

/* Adds to the rows for `channels` channels from `channel`, within one group. */
static void multiply_channels(struct chunk *chunk, int64_t group, int64_t channel,
                              int64_t channels) {
    const struct filters_plan *plan = chunk->plan;
    const struct convolution *conv = plan->conv;
    const int64_t *kernel = conv->views[FILTERS]->shape;
    struct window_product *product = &chunk->product;
    bool is_by_tap = conv->in_group >= CHANNELS_FOR_A_TAP;
    int64_t tap[3] = {0}, strip = 0, next_strip = 0;
    product->step = (plan->strip_taps > 1 ? conv->window->strides[2] : 1) * channels;
    product->rows = 0;
    for (int64_t i = 0; i < conv->taps; i++, next_place(tap, kernel)) {
        int64_t along = plan->strip_taps > 1 ? tap[2] : 0;
        if (along == 0) {
            strip = next_strip;
            copy_strip(chunk, tap, group * conv->in_group + channel, channels,
                       chunk->strips + strip * conv->item_size);
            if (!is_by_tap) next_strip += chunk->count * plan->strip_cells * channels;
        }
        for (int64_t c = 0; c < channels; c++, product->rows++) {
            chunk->from_rows[product->rows] =
                strip + along * conv->window->dilations[2] * channels + c;
            chunk->to_rows[product->rows] = (i * conv->in_group + channel + c) * kernel[4];
        }
        if (!is_by_tap && i < conv->taps - 1) continue;
        list_cell_terms(chunk, is_by_tap ? tap : NULL, channels);
        conv->loops->wide.multiply(product);
        product->rows = 0;
    }
}

/* A task is a part of the pieces, for one block of columns of one group. */
static void run_task(struct chunk *chunk, int64_t task, int64_t first_block, int64_t end_block) {
    const struct filters_plan *plan = chunk->plan;
    const struct convolution *conv = plan->conv;
    int64_t column = task % plan->column_blocks * plan->block_columns,
            group = task / plan->column_blocks % conv->window->groups,
            part = task / plan->column_blocks / conv->window->groups;
    char *sums =
        part == 0 ? conv->data[FILTERS]
                  : plan->later_parts + (part - 1) * conv->views[FILTERS]->count * conv->item_size;
    chunk->product.columns = smaller(plan->block_columns, conv->out_group - column);
    column += group * conv->out_group;
    chunk->product.to = sums + column * conv->item_size;
    chunk->product.adds = false;
    int64_t first = plan->pieces * part / plan->parts,
            end = plan->pieces * (part + 1) / plan->parts,
            chunk_pieces = even_block(end - first, plan->chunk_pieces, 1);
    for (; first < end; first += chunk_pieces) {
        chunk->count = smaller(chunk_pieces, end - first);
        pack_y(chunk, list_pieces(chunk, first), column);
        for (int64_t block = first_block; block < end_block; block++) {
            int64_t channel = block * plan->block_channels;
            multiply_channels(chunk, group, channel,
                              smaller(plan->block_channels, conv->in_group - channel));
        }
        chunk->product.adds = true;
    }
}

/* How many taps go into one product. */
static int64_t taps_at_once(const struct convolution *conv) {
    return conv->in_group >= CHANNELS_FOR_A_TAP ? 1 : conv->taps;
}

static int64_t strip_bytes_of_a_piece(const struct filters_plan *plan) {
    return pieces_of(taps_at_once(plan->conv), plan->strip_taps) * plan->strip_cells *
           plan->block_channels * plan->conv->item_size;
}

/* An item is one block of channels of one task. */
static ivyc_status run_items(void *user, int64_t first, int64_t end) {
    const struct filters_plan *plan = user;
    const struct convolution *conv = plan->conv;
    int64_t rows = taps_at_once(conv) * plan->block_channels, blocks = plan->channel_blocks,
            lines = plan->chunk_pieces * plan->piece_cells;
    struct chunk chunk;
    chunk.plan = plan;
    chunk.packed = host->allocate((size_t)(lines * plan->block_columns * conv->item_size));
    chunk.strips = host->allocate((size_t)(plan->chunk_pieces * strip_bytes_of_a_piece(plan)));
    chunk.from_rows = host->allocate((size_t)(2 * rows) * sizeof(int64_t));
    bool has_memory = chunk.packed && chunk.strips && chunk.from_rows;
    if (has_memory) {
        chunk.to_rows = chunk.from_rows + rows;
        chunk.product = (struct window_product){.from = chunk.strips,
                                                .packed = chunk.packed,
                                                .from_rows = chunk.from_rows,
                                                .to_rows = chunk.to_rows,
                                                .terms = chunk.terms};
        for (int64_t task = first / blocks; task * blocks < end; task++)
            run_task(&chunk, task, clamped(first - task * blocks, 0, blocks),
                     clamped(end - task * blocks, 0, blocks));
    }
    host->release(chunk.packed);
    host->release(chunk.strips);
    host->release(chunk.from_rows);
    return has_memory ? IVYC_OK : IVYC_ERROR_MEMORY;
}

#define ADD_PARTS(name, T)                                                                         \
    static ivyc_status name(void *user, int64_t first, int64_t end) {                              \
        const struct filters_plan *plan = user;                                                    \
        int64_t count = plan->conv->views[FILTERS]->count;                                         \
        T *result = (T *)plan->conv->data[FILTERS];                                                \
        for (int64_t i = first; i < end; i++) {                                                    \
            double sum = result[i];                                                                \
            for (int64_t part = 0; part < plan->parts - 1; part++)                                 \
                sum += ((const T *)plan->later_parts)[part * count + i];                           \
            result[i] = (T)sum;                                                                    \
        }                                                                                          \
        return IVYC_OK;                                                                            \
    }
ADD_PARTS(add_parts_f32, float)
ADD_PARTS(add_parts_f64, double)

static void plan_pieces(struct filters_plan *plan) {
    const struct convolution *conv = plan->conv;
    const ivyc_view *y = conv->views[Y];
    int64_t width = y->shape[3], taps = conv->views[FILTERS]->shape[2];
    plan->piece_cells = even_block(width, CHUNK_CELLS, 1);
    plan->line_pieces = pieces_of(width, plan->piece_cells);
    plan->pieces = y->count / y->shape[4] / width * plan->line_pieces;
    int64_t reach = (plan->piece_cells - 1) * conv->window->strides[2] +
                    (taps - 1) * conv->window->dilations[2] + 1;
    plan->strip_taps = reach <= taps * plan->piece_cells ? taps : 1;
    plan->strip_cells = plan->strip_taps > 1 ? reach : plan->piece_cells;
    plan->chunk_pieces =
        clamped(STRIP_BYTES / strip_bytes_of_a_piece(plan), 1, CHUNK_CELLS / plan->piece_cells);
}

/* How many parts to sum separately: enough that no sum is long enough to lose digits, and more for
 * the threads to share if they need little memory. */
static int64_t count_parts(const struct filters_plan *plan, int64_t items_of_a_part) {
    const struct convolution *conv = plan->conv;
    int64_t chunks = pieces_of(plan->pieces, plan->chunk_pieces), parts = 1,
            bytes = conv->views[FILTERS]->count * conv->item_size;
    while (
        2 * parts <= chunks &&
        (plan->pieces * plan->piece_cells > parts * MOST_CELLS_IN_A_PART ||
         (parts * items_of_a_part < WANTED_ITEMS && (2 * parts - 1) * bytes <= SPARE_PART_BYTES)))
        parts *= 2;
    return parts;
}

ivyc_status find_filters_by_products(struct convolution *conv) {
    /* A strip that serves one tap is read once, so what counts is to copy it in long rows. */
    int64_t wanted = conv->taps > 1 ? BLOCK_CHANNELS : POINTWISE_BLOCK_CHANNELS;
    struct filters_plan plan = {
        conv, .block_channels = conv->in_group < 2 * wanted ? conv->in_group : wanted,
        .block_columns = even_block(conv->out_group, BLOCK_COLUMN_BYTES / conv->item_size,
                                    conv->loops->wide.width)};
    plan.channel_blocks = pieces_of(conv->in_group, plan.block_channels);
    plan.column_blocks = pieces_of(conv->out_group, plan.block_columns);
    plan_pieces(&plan);
    int64_t items = conv->window->groups * plan.column_blocks * plan.channel_blocks,
            count = conv->views[FILTERS]->count;
    plan.parts = count_parts(&plan, items);
    items *= plan.parts;
    if (plan.parts > 1 &&
        !(plan.later_parts = host->allocate((size_t)((plan.parts - 1) * count * conv->item_size))))
        return IVYC_ERROR_MEMORY;
    ivyc_status status = share(
        items, nanoseconds_of(conv, PRODUCTS_IN_A_NANOSECOND) / (double)items, 1, run_items, &plan);
    if (status == IVYC_OK && plan.parts > 1)
        status = share(count, (double)plan.parts / 2, 16,
                       conv->item_size == sizeof(float) ? add_parts_f32 : add_parts_f64, &plan);
    host->release(plan.later_parts);
    return status;
}
