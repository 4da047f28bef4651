/* y from x, or x from y, as products whose rows are windows read in place. A block of the filters,
 * small enough to stay in the cache, is packed and then taken over all the cells. Its lines are
 * taps by source channels, and its columns are channels of the result. Kept filters
 * are all their blocks, in the order of use. */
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
    const char *kept; /* or NULL */
};

/* One thread's work on one block. */
struct filter_block {
    const struct products_plan *plan;
    int64_t channels;
    struct window_product product;
    struct terms *terms;
    int64_t ended_column; /* where its columns start, if it is to apply the layer's ending; or -1 */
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
    if (block->ended_column < 0) return;
    const struct convolution *conv = block->plan->conv;
    loops.end_rows(conv->ending, &(struct result_rows){(float *)conv->data[Y], cells->to,
                                                       cells->count, block->ended_column,
                                                       block->ended_column, product.columns});
}

/* Where a block starts, and its size. */
struct block_place {
    int64_t group, channel, channels, column, columns;
};

static struct block_place place_of(const struct products_plan *plan, int64_t column_block,
                                   int64_t channel) {
    int64_t column = column_block % plan->column_blocks * plan->block_columns;
    return (struct block_place){column_block / plan->column_blocks, channel,
                                smaller(plan->block_channels, plan->channels - channel), column,
                                smaller(plan->block_columns, plan->columns - column)};
}

/* In bytes, among the kept filters. */
static int64_t kept_start(const struct products_plan *plan, struct block_place place) {
    int64_t columns_before =
        place.group * padded_width(plan->multiplier, plan->columns) + place.column;
    return (columns_before * plan->channels +
            place.channel * padded_width(plan->multiplier, place.columns)) *
           plan->conv->taps * plan->conv->item_size;
}

static void pack_filters(const struct products_plan *plan, struct block_place place, void *packed) {
    struct convolution *conv = plan->conv;
    bool is_adjoint = conv->result == X;
    int64_t pitch = conv->views[FILTERS]->shape[4];
    struct packing packing = {.lines = place.channels,
                              .line_step = is_adjoint ? 1 : pitch,
                              .columns = place.columns,
                              .column_step = is_adjoint ? pitch : 1,
                              .packed = packed,
                              .all_lines = conv->taps * place.channels};
    int64_t start = place.group * conv->out_group + place.channel * packing.line_step +
                    place.column * packing.column_step;
    for (int64_t tap = 0; tap < conv->taps; tap++, packing.first_line += packing.lines) {
        int64_t row = (is_adjoint ? conv->taps - 1 - tap : tap) * conv->in_group;
        packing.from = conv->data[FILTERS] + (row * pitch + start) * conv->item_size;
        plan->multiplier->pack(&packing);
    }
    if (!is_adjoint)
        watch_for_padding(conv, packed,
                          padded_width(plan->multiplier, place.columns) * packing.all_lines);
}

/* Filters that are not finite are never kept, so kept ones need no watching. */
static bool pack_all_filters(void *form, const void *user) {
    const struct products_plan *plan = user;
    struct convolution *conv = plan->conv;
    if (!read_filters(conv) ||
        !conv->loops->are_finite(conv->data[FILTERS], conv->views[FILTERS]->count))
        return false;
    for (int64_t block = 0; block < conv->window->groups * plan->column_blocks; block++) {
        for (int64_t channel = 0; channel < plan->channels; channel += plan->block_channels) {
            struct block_place place = place_of(plan, block, channel);
            pack_filters(plan, place, (char *)form + kept_start(plan, place));
        }
    }
    return true;
}

struct scratch {
    void *packed;
    struct tap *taps;
    struct terms *terms;
};

static void multiply_columns(const struct products_plan *plan, int64_t column_block,
                             struct shares shares, const struct scratch *scratch) {
    const struct convolution *conv = plan->conv;
    const char *source = conv->data[conv->result == Y ? X : Y];
    const ivyc_view *y = conv->views[Y];
    int64_t cells = y->count / y->shape[4] * (shares.end - shares.first) / shares.count + 1;
    for (int64_t channel = 0; channel < plan->channels; channel += plan->block_channels) {
        struct block_place place = place_of(plan, column_block, channel);
        int64_t first_column = place.group * plan->columns + place.column,
                lines = conv->taps * place.channels;
        const void *packed = plan->kept ? plan->kept + kept_start(plan, place) : scratch->packed;
        if (!plan->kept) pack_filters(plan, place, scratch->packed);
        struct prefetcher ahead = prefetcher_after(
            packed, lines * padded_width(plan->multiplier, place.columns) * conv->item_size,
            plan->multiplier->width * conv->item_size, cells);
        struct window_product product = {
            .from = source + (place.group * plan->channels + channel) * conv->item_size,
            .packed = packed,
            .to = conv->data[conv->result] + first_column * conv->item_size,
            .columns = place.columns,
            .lines = lines,
            .step = 1,
            .adds = channel > 0,
            .prefetcher = plan->kept ? &ahead : NULL};
        bool ends = conv->ending && channel + place.channels == plan->channels;
        struct filter_block block = {plan, place.channels, product, scratch->terms,
                                     ends ? first_column : -1};
        visit_regions(&plan->regions, shares, scratch->taps, multiply_cells, &block);
    }
}

/* An item is one share of the cells, for `item_blocks` blocks of columns. */
static ivyc_status multiply_items(void *user, int64_t first, int64_t end) {
    const struct products_plan *plan = user;
    const struct convolution *conv = plan->conv;
    size_t taps = (size_t)conv->taps;
    struct scratch scratch = {
        host->allocate(plan->kept ? 0
                                  : taps * (size_t)(plan->block_channels * plan->block_columns *
                                                    conv->item_size)),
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

/* Groups with few columns would be mostly padding, and are not worth the memory. */
static void find_kept_filters(struct products_plan *plan) {
    const struct convolution *conv = plan->conv;
    int64_t groups = conv->window->groups, width = padded_width(plan->multiplier, plan->columns);
    if (width > 2 * plan->columns) return;
    size_t bytes = (size_t)(groups * width * plan->channels * conv->taps * conv->item_size);
    plan->kept = host->kept_form(conv->views[FILTERS], pack_all_filters, plan,
                                 plan->block_channels + groups * (plan->channels + 1), bytes);
}

ivyc_status convolve_by_products(struct convolution *conv) {
    struct products_plan plan = {conv,
                                 .channels = conv->result == Y ? conv->in_group : conv->out_group,
                                 .columns = conv->result == Y ? conv->out_group : conv->in_group};
    if (!find_regions(&plan.regions, sliding_of(conv))) return IVYC_ERROR_MEMORY;
    bool is_narrow = plan.columns <= NARROW_COLUMNS && plan.channels >= FEWEST_CHANNELS;
    plan.multiplier = is_narrow ? &conv->loops->narrow : multiplier_for(conv->loops, plan.columns);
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
    if (conv->result == Y) find_kept_filters(&plan);
    ivyc_status status =
        plan.kept || read_filters(conv)
            ? share(items, nanoseconds_of(conv, PRODUCTS_IN_A_NANOSECOND) / (double)items, 1,
                    multiply_items, &plan)
            : IVYC_ERROR_MEMORY;
    /* A NaN that the padding adds later would come through any ending as NaN. */
    conv->ending = NULL;
    release_regions(&plan.regions);
    return status;
}
