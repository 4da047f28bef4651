/* y from x, or x from y, as products whose rows are windows read in place. A block of the filters,
 * small enough to stay in the cache, is packed and then taken over all the cells. Its lines are
 * taps by source channels, and its columns are channels of the result. */
#include "backends/openblas/convolution/methods.h"

enum {
    PACKED_BYTES = 160 << 10,
    WANTED_LINES = 1152,
    FEWEST_CHANNELS = 16,
    /* A longer sum is cut up, so that it keeps its digits. */
    LONGEST_SUM = 2048,
    NARROW_COLUMNS = 6,
    NARROW_LINES = 4096,
    SHARES = 64,
    /* With this many cells each, it costs little for every thread to pack all the filters. */
    CELLS_FOR_A_THREAD = 512,
    PRODUCTS_IN_A_NANOSECOND = 32
};

struct products_plan {
    struct convolution *conv;
    struct regions regions;
    const struct multiplier *multiplier;
    int64_t channels, columns; /* in one group, of the source and of the result */
    int64_t block_channels, block_columns, column_blocks;
    int64_t item_blocks;
};

/* One thread's work on one block. */
struct filter_block {
    const struct products_plan *plan;
    int64_t channels;
    struct window_product product;
    struct terms *terms;
};

static int64_t list_tap_terms(const struct cells *cells, int64_t channels, struct terms *terms,
                              int64_t *longest) {
    int64_t count = 0;
    *longest = channels;
    for (const struct tap *tap = cells->taps; tap < cells->taps + cells->tap_count; tap++) {
        count =
            add_terms(terms, count, (struct terms){tap->offset, tap->index * channels, channels}, 1,
                      WANTED_LINES);
        if (terms[count - 1].length > *longest) *longest = terms[count - 1].length;
    }
    return count;
}

static void multiply_cells(void *user, const struct cells *cells) {
    const struct filter_block *block = user;
    struct window_product product = block->product;
    product.rows = cells->count;
    product.from_rows = cells->from;
    product.to_rows = cells->to;
    int64_t longest, count = list_tap_terms(cells, block->channels, block->terms, &longest);
    for (int64_t done = 0; done < count || !product.adds; done += product.term_count) {
        product.terms = block->terms + done;
        product.term_count = smaller(count - done, pieces_of(LONGEST_SUM, longest));
        block->plan->multiplier->multiply(&product);
        product.adds = true;
    }
}

static void pack_filters(const struct filter_block *block, int64_t group, int64_t channel,
                         int64_t column, void *packed) {
    const struct products_plan *plan = block->plan;
    struct convolution *conv = plan->conv;
    bool is_adjoint = conv->result == X;
    int64_t pitch = conv->views[FILTERS]->shape[4], width = plan->multiplier->width;
    struct packing packing = {.lines = block->channels,
                              .line_step = is_adjoint ? 1 : pitch,
                              .columns = block->product.columns,
                              .column_step = is_adjoint ? pitch : 1,
                              .packed = packed,
                              .all_lines = block->product.lines};
    int64_t start =
        group * conv->out_group + channel * packing.line_step + column * packing.column_step;
    for (int64_t tap = 0; tap < conv->taps; tap++, packing.first_line += packing.lines) {
        int64_t row = (is_adjoint ? conv->taps - 1 - tap : tap) * conv->in_group;
        packing.from = conv->data[FILTERS] + (row * pitch + start) * conv->item_size;
        plan->multiplier->pack(&packing);
    }
    if (!is_adjoint)
        watch_for_padding(conv, packed,
                          pieces_of(packing.columns, width) * width * packing.all_lines);
}

struct scratch {
    void *packed;
    struct tap *taps;
    struct terms *terms;
};

static void multiply_columns(const struct products_plan *plan, int64_t column_block,
                             struct shares shares, const struct scratch *scratch) {
    const struct convolution *conv = plan->conv;
    int64_t group = column_block / plan->column_blocks,
            column = column_block % plan->column_blocks * plan->block_columns;
    const char *source = conv->data[conv->result == Y ? X : Y];
    for (int64_t channel = 0; channel < plan->channels; channel += plan->block_channels) {
        int64_t channels = smaller(plan->block_channels, plan->channels - channel);
        struct window_product product = {
            .from = source + (group * plan->channels + channel) * conv->item_size,
            .packed = scratch->packed,
            .to = conv->data[conv->result] + (group * plan->columns + column) * conv->item_size,
            .columns = smaller(plan->block_columns, plan->columns - column),
            .lines = conv->taps * channels,
            .step = 1,
            .adds = channel > 0};
        struct filter_block block = {plan, channels, product, scratch->terms};
        pack_filters(&block, group, channel, column, scratch->packed);
        visit_regions(&plan->regions, shares, scratch->taps, multiply_cells, &block);
    }
}

/* An item is one share of the cells, for `item_blocks` blocks of columns. */
static ivyc_status multiply_items(void *user, int64_t first, int64_t end) {
    const struct products_plan *plan = user;
    const struct convolution *conv = plan->conv;
    size_t taps = (size_t)conv->taps;
    struct scratch scratch = {
        host->allocate(taps *
                       (size_t)(plan->block_channels * plan->block_columns * conv->item_size)),
        host->allocate(taps * sizeof(struct tap)), host->allocate(taps * sizeof(struct terms))};
    bool has_memory = scratch.packed && scratch.taps && scratch.terms;
    for (int64_t i = first / SHARES; i * SHARES < end && has_memory; i++) {
        struct shares shares = {clamped(first - i * SHARES, 0, SHARES),
                                clamped(end - i * SHARES, 0, SHARES), SHARES};
        for (int64_t block = 0; block < plan->item_blocks; block++)
            multiply_columns(plan, i * plan->item_blocks + block, shares, &scratch);
    }
    host->release(scratch.packed);
    host->release(scratch.taps);
    host->release(scratch.terms);
    return has_memory ? IVYC_OK : IVYC_ERROR_MEMORY;
}

ivyc_status convolve_by_products(struct convolution *conv) {
    struct products_plan plan = {conv,
                                 .channels = conv->result == Y ? conv->in_group : conv->out_group,
                                 .columns = conv->result == Y ? conv->out_group : conv->in_group};
    if (!find_regions(&plan.regions, sliding_of(conv))) return IVYC_ERROR_MEMORY;
    bool is_narrow = plan.columns <= NARROW_COLUMNS && plan.channels >= FEWEST_CHANNELS;
    plan.multiplier = is_narrow ? &conv->loops->narrow : &conv->loops->wide;
    int64_t wanted = is_narrow ? pieces_of(NARROW_LINES, plan.regions.most_taps)
                               : pieces_of(WANTED_LINES, conv->taps);
    plan.block_channels =
        smaller(plan.channels, even_block(plan.channels, wanted, FEWEST_CHANNELS));
    wanted = pieces_of(PACKED_BYTES, conv->taps * plan.block_channels * conv->item_size);
    plan.block_columns = even_block(plan.columns, wanted, plan.multiplier->width);
    plan.column_blocks = pieces_of(plan.columns, plan.block_columns);

    const ivyc_view *y = conv->views[Y];
    int64_t blocks = conv->window->groups * plan.column_blocks;
    plan.item_blocks = y->count / y->shape[4] / compiler.threads >= CELLS_FOR_A_THREAD ? blocks : 1;
    int64_t items = blocks / plan.item_blocks * SHARES;
    ivyc_status status =
        share(items, nanoseconds_of(conv, PRODUCTS_IN_A_NANOSECOND) / (double)items, 1,
              multiply_items, &plan);
    release_regions(&plan.regions);
    return status;
}
