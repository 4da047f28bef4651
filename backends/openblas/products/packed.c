/* Products of many rows. The weights are cut into blocks that stay in the cache, and each is packed
 * and then taken over all the rows. Kept weights are all their blocks, in the order of use, so each
 * block prefetches the next. */
#include "backends/openblas/products/products.h"

enum {
    BLOCK_BYTES = 160 << 10,
    WANTED_LINES = 768,
    ROWS_AT_ONCE = 8 * TILE_ROWS,
    WIDENED_LINES = 64
};

/* Fills `to` with some lines of one panel's columns, in the order in which they are best read. */
static struct packing widen_part(const struct weights *w, int64_t line, int64_t lines,
                                 int64_t column, int64_t columns, float *to) {
    elementwise_loop *cast = loops.casts[w->dtype][IVYC_FLOAT32];
    int size = dtype_bytes(w->dtype);
    bool by_lines = w->column_step == 1 && !w->scales;
    int64_t runs = by_lines ? lines : columns, length = by_lines ? columns : lines,
            run_step = by_lines ? w->line_step : w->column_step;
    const char *start =
        (const char *)w->data + (line * w->line_step + column * w->column_step) * size;
    for (int64_t i = 0; i < runs; i++) {
        const void *from = start + i * run_step * size;
        uint16_t gathered[WIDENED_LINES];
        if (!by_lines && w->line_step != 1) {
            copy_run(size, gathered, 1, from, w->line_step, length);
            from = gathered;
        }
        float *run = to + i * length;
        cast(length, run, from, NULL, NULL);
        for (int64_t done = 0, end; w->scales && done < length; done = end) {
            int64_t group = (line + done) / w->group;
            float scale = w->scales[group * w->group_step + (column + i) * w->scale_column_step];
            end = smaller(length, (group + 1) * w->group - line);
#pragma omp simd
            for (int64_t k = done; k < end; k++) run[k] *= scale;
        }
    }
    return (struct packing){.from = to,
                            .lines = lines,
                            .line_step = by_lines ? columns : 1,
                            .columns = columns,
                            .column_step = by_lines ? 1 : lines};
}

void pack_weights(const struct multiplier *multiplier, const struct weights *w, int64_t first,
                  int64_t end, float *packed, int64_t first_line, int64_t all_lines) {
    if (w->dtype == IVYC_FLOAT32) {
        multiplier->pack(&(struct packing){(const float *)w->data + first * w->line_step,
                                           end - first, w->line_step, w->columns, w->column_step,
                                           packed, first_line, all_lines});
        return;
    }
    float wide[WIDENED_LINES * WIDEST_PANEL];
    for (int64_t column = 0; column < w->columns; column += multiplier->width) {
        for (int64_t line = first; line < end; line += WIDENED_LINES) {
            struct packing packing =
                widen_part(w, line, smaller(WIDENED_LINES, end - line), column,
                           smaller(multiplier->width, w->columns - column), wide);
            packing.packed = packed + column * all_lines;
            packing.first_line = first_line + line - first;
            packing.all_lines = all_lines;
            multiplier->pack(&packing);
        }
    }
}

void multiply_packed(const struct packed_product *p) {
    int64_t from_rows[ROWS_AT_ONCE], to_rows[ROWS_AT_ONCE];
    for (int64_t i = 0; i < smaller(ROWS_AT_ONCE, p->rows); i++) {
        from_rows[i] =
            p->is_tiled ? (i - i % TILE_ROWS) * p->x_step + i % TILE_ROWS : i * p->x_step;
        to_rows[i] = i * p->y_step;
    }
    struct window_product product = {.packed = p->packed,
                                     .from_rows = from_rows,
                                     .to_rows = to_rows,
                                     .terms = &(struct terms){0, p->first_line, p->lines},
                                     .columns = p->columns,
                                     .lines = p->all_lines,
                                     .step = p->is_tiled ? TILE_ROWS : 1,
                                     .term_count = 1,
                                     .adds = p->adds,
                                     .prefetcher = p->prefetcher};
    int64_t most = even_block(p->rows, ROWS_AT_ONCE, TILE_ROWS);
    for (int64_t row = 0; row < p->rows; row += most) {
        product.from = p->x + row * p->x_step;
        product.to = p->y + row * p->y_step;
        product.rows = smaller(most, p->rows - row);
        p->multiplier->multiply(&product);
    }
}

struct blocks {
    const struct product *product;
    const struct ending *ending;
    const struct multiplier *multiplier;
    int64_t lines, columns; /* of a whole block */
    int64_t row_tiles;
    const float *kept; /* or NULL */
};

/* The weights of the column of blocks that starts here. */
static struct weights block_column(const struct blocks *all, int64_t column) {
    const struct weights *w = &all->product->weights;
    return part_of_weights(*w, 0, w->lines, column, smaller(column + all->columns, w->columns));
}

static bool pack_all_blocks(void *form, const void *user) {
    const struct blocks *all = user;
    float *packed = form;
    for (int64_t column = 0; column < all->product->weights.columns; column += all->columns) {
        struct weights w = block_column(all, column);
        for (int64_t line = 0, lines; line < w.lines; line += lines) {
            lines = smaller(all->lines, w.lines - line);
            pack_weights(all->multiplier, &w, line, line + lines, packed, 0, lines);
            packed += lines * padded_width(all->multiplier, w.columns);
        }
    }
    return true;
}

static void multiply_block_column(const struct blocks *all, int64_t column, int64_t first,
                                  int64_t end, float *scratch) {
    const struct product *p = all->product;
    struct weights w = block_column(all, column);
    int64_t width = padded_width(all->multiplier, w.columns),
            most = even_block(end - first, ROWS_AT_ONCE / 2, TILE_ROWS);
    for (int64_t line = 0; line < w.lines; line += all->lines) {
        int64_t lines = smaller(all->lines, w.lines - line);
        const float *packed = all->kept ? all->kept + column * w.lines + line * width : scratch;
        if (!all->kept) pack_weights(all->multiplier, &w, line, line + lines, scratch, 0, lines);
        struct prefetcher ahead =
            prefetcher_after(packed, lines * width * (int64_t)sizeof(float),
                             all->multiplier->width * (int64_t)sizeof(float), end - first);
        for (int64_t row = first, rows; row < end; row += rows) {
            rows = smaller(most, end - row);
            multiply_packed(&(struct packed_product){
                all->multiplier, p->x + row * p->x_step + line * (p->is_tiled ? TILE_ROWS : 1),
                packed, p->y + row * p->y_step + column, rows, p->x_step, p->y_step, w.columns, 0,
                lines, lines, line > 0, all->kept ? &ahead : NULL, p->is_tiled});
            if (line + lines == w.lines)
                end_dense_rows(all->ending, p->y, p->y_step, row, row + rows, column,
                               column + w.columns);
        }
    }
}

/* An item is one tile's rows, for one column of blocks. */
static ivyc_status multiply_items(void *user, int64_t first, int64_t end) {
    const struct blocks *all = user;
    float *scratch = NULL;
    if (!all->kept &&
        !(scratch = host->allocate((size_t)(all->lines * all->columns) * sizeof(float))))
        return IVYC_ERROR_MEMORY;
    for (int64_t block = first / all->row_tiles; block * all->row_tiles < end; block++) {
        int64_t start = block * all->row_tiles;
        multiply_block_column(all, block * all->columns,
                              (first > start ? first - start : 0) * TILE_ROWS,
                              smaller((end - start) * TILE_ROWS, all->product->rows), scratch);
    }
    host->release(scratch);
    return IVYC_OK;
}

ivyc_status multiply_in_blocks(const struct product *product, const struct ending *ending,
                               const ivyc_view *lasting) {
    const struct weights *w = &product->weights;
    struct blocks all = {product, ending, multiplier_for(loops.windows[IVYC_FLOAT32], w->columns),
                         .lines = even_block(w->lines, WANTED_LINES, 16),
                         .row_tiles = pieces_of(product->rows, TILE_ROWS)};
    all.columns = even_block(w->columns, BLOCK_BYTES / (all.lines * (int64_t)sizeof(float)),
                             all.multiplier->width);
    if (lasting)
        all.kept = host->kept_form(lasting, pack_all_blocks, &all, 0,
                                   (size_t)(w->lines * padded_width(all.multiplier, w->columns)) *
                                       sizeof(float));
    return share(pieces_of(w->columns, all.columns) * all.row_tiles,
                 (double)(TILE_ROWS * w->lines * all.columns) * NANOSECONDS_FOR_A_PRODUCT, 1,
                 multiply_items, &all);
}
