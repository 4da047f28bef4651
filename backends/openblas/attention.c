/* Attention a block of queries at a time, so that the scores never leave the cache. A block works
 * only on the keys from the first to the last that its queries see. A few queries read keys and
 * values in place. For more, each thread packs them as far as it needs them. */
#include "backends/openblas/products/products.h"

#include <math.h>
#include <string.h>

enum {
    MOST_QUERIES = 16 * TILE_ROWS,
    FEWEST_QUERIES = 4 * TILE_ROWS,
    SCORE_BYTES = 1 << 19,
    CHUNK_BYTES =
        1 << 17 /* of packed keys or values, which stay in the cache for a block's queries */
};
enum { QUERY, KEY, VALUE, MASK };

struct attention {
    const ivyc_view *in[4]; /* the mask may be NULL */
    const int64_t *ends;    /* for each query of each item, or NULL */
    float *out;
    int64_t queries, keys, width, value_width;
    int64_t block_rows, blocks; /* for each item of the batch */
    int batch_rank;
    bool causal;
};

/* Some queries of one item of the batch, and the keys from the first to the last that they see. */
struct query_block {
    const struct attention *all;
    const int64_t *starts; /* where the item begins in each input's buffer */
    int64_t item, first_query, rows, first_key, end_key;
};

static const void *row_of(const struct query_block *block, int input, int64_t row) {
    const ivyc_view *view = block->all->in[input];
    return element_at(view, block->starts[input] + row * view->strides[view->rank - 2]);
}

/* Keys or values `first` to end - 1, as the second factor of their product. */
static struct weights factor_of(const struct query_block *block, int input, int64_t first,
                                int64_t end) {
    const ivyc_view *view = block->all->in[input];
    const int64_t *strides = view->strides + view->rank - 2, width = view->shape[view->rank - 1];
    const void *data = row_of(block, input, first);
    if (input == KEY)
        return (struct weights){data,        view->dtype, width,
                                end - first, strides[1],  .column_step = strides[0]};
    return (struct weights){data,  view->dtype, end - first,
                            width, strides[0],  .column_step = strides[1]};
}

/* The first key that is hidden from a query, whatever the mask says. */
static int64_t end_for(const struct query_block *block, int64_t query) {
    const struct attention *all = block->all;
    int64_t end = all->ends     ? all->ends[block->item * all->queries + query]
                  : all->causal ? query + 1
                                : all->keys;
    return end < 0 ? 0 : smaller(end, all->keys);
}

/* One query's row of the mask. Both pointers are its address, and `is_float` says which to use. */
struct mask_row {
    const uint8_t *bools;
    const float *floats;
    int64_t step;
    bool is_float;
};

static struct mask_row mask_row(const struct query_block *block, int64_t query) {
    const ivyc_view *mask = block->all->in[MASK];
    const void *row = row_of(block, MASK, query);
    return (struct mask_row){row, row, mask->strides[mask->rank - 1], is_float(mask->dtype)};
}

static bool hides(struct mask_row mask, int64_t key) {
    return mask.is_float ? mask.floats[key * mask.step] == -INFINITY : !mask.bools[key * mask.step];
}

enum { KEYS_AT_ONCE = 64 };

/* Whether KEYS_AT_ONCE keys are all hidden. A mask with gaps between its keys always gets false. */
static bool hides_many(struct mask_row mask, int64_t first) {
    if (mask.step != 1) return false;
    if (!mask.is_float) return !memchr(mask.bools + first, 1, KEYS_AT_ONCE);
    int seen = 0;
#pragma omp simd reduction(| : seen)
    for (int i = 0; i < KEYS_AT_ONCE; i++) seen |= mask.floats[first + i] != -INFINITY;
    return !seen;
}

static struct query_block find_block(const struct attention *all, const int64_t *starts,
                                     int64_t number) {
    int64_t first = number % all->blocks * all->block_rows, keys = 0;
    struct query_block block = {
        all, starts, number / all->blocks, first, smaller(all->block_rows, all->queries - first),
        0,   0};
    for (int64_t query = first; query < first + block.rows; query++)
        if (end_for(&block, query) > keys) keys = end_for(&block, query);
    if (!all->in[MASK]) {
        block.end_key = keys;
        return block;
    }
    block.first_key = keys;
    int64_t different_rows = all->in[MASK]->strides[all->batch_rank] == 0 ? 1 : block.rows;
    for (int64_t query = first; query < first + different_rows; query++) {
        struct mask_row mask = mask_row(&block, query);
        int64_t low = 0, high = keys;
        while (high - KEYS_AT_ONCE >= block.end_key && hides_many(mask, high - KEYS_AT_ONCE))
            high -= KEYS_AT_ONCE;
        while (high > block.end_key && hides(mask, high - 1)) high--;
        while (low + KEYS_AT_ONCE <= block.first_key && hides_many(mask, low)) low += KEYS_AT_ONCE;
        while (low < block.first_key && hides(mask, low)) low++;
        block.first_key = low;
        block.end_key = high;
    }
    return block;
}

static inline void apply_mask(struct mask_row mask, int64_t step, int64_t first, int64_t count,
                              float *scores) {
    if (mask.is_float) {
#pragma omp simd
        for (int64_t j = 0; j < count; j++) {
            float bias = mask.floats[(first + j) * step], sum = scores[j] + bias;
            scores[j] = bias == -INFINITY ? bias : sum;
        }
    } else {
#pragma omp simd
        for (int64_t j = 0; j < count; j++) {
            float score = scores[j];
            scores[j] = mask.bools[(first + j) * step] ? score : -INFINITY;
        }
    }
}

/* Turns a query's scores into weights, and gives whether it sees any key. */
static bool weigh_keys(const struct query_block *block, int64_t query, float *scores) {
    int64_t first = block->first_key, seen = smaller(end_for(block, query), block->end_key) - first;
    if (seen < 0) seen = 0;
    if (block->all->in[MASK]) {
        struct mask_row mask = mask_row(block, query);
        if (mask.step == 1)
            apply_mask(mask, 1, first, seen, scores);
        else
            apply_mask(mask, mask.step, first, seen, scores);
    }
    int64_t j = 0;
    while (j < seen && scores[j] == -INFINITY) j++;
    if (j == seen) seen = 0;
    if (seen > 0) loops.softmax(scores, scores, 1, seen, false);
    memset(scores + seen, 0, (size_t)(block->end_key - first - seen) * sizeof *scores);
    return seen > 0;
}

static bool has_nan(const float *x, int64_t count) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < count; i++) found |= x[i] != x[i];
    return found;
}

/* One thread's memory. The packed keys and values are of the item that has them at these addresses,
 * and cover keys `first` to end - 1. */
struct workspace {
    float *scores, *keys, *values;
    int64_t pitch; /* of the scores */
    const struct multiplier *for_keys, *for_values;
    const void *key_source, *value_source;
    int64_t first, end;
};

static void pack_what_is_seen(struct workspace *w, const struct query_block *block) {
    const struct attention *all = block->all;
    const void *keys = row_of(block, KEY, 0), *values = row_of(block, VALUE, 0);
    if (keys != w->key_source || values != w->value_source || block->first_key < w->first ||
        block->first_key > w->end)
        w->first = w->end = block->first_key;
    w->key_source = keys;
    w->value_source = values;
    int64_t end = smaller(all->keys, padded_width(w->for_keys, block->end_key));
    if (end <= w->end) return;
    struct weights part = factor_of(block, KEY, w->end, end);
    pack_weights(w->for_keys, &part, 0, all->width, w->keys + w->end * all->width, 0, all->width);
    part = factor_of(block, VALUE, w->end, end);
    pack_weights(w->for_values, &part, 0, part.lines, w->values, w->end, all->keys);
    w->end = end;
}

static bool is_thin(const struct attention *all) { return all->queries <= MOST_THIN_ROWS; }

static int64_t keys_in_chunk(int64_t width) {
    return pieces_of(CHUNK_BYTES / (int64_t)sizeof(float), width * WIDEST_PANEL) * WIDEST_PANEL;
}

static void find_scores(struct workspace *w, const struct query_block *block) {
    const struct attention *all = block->all;
    const float *queries = row_of(block, QUERY, block->first_query);
    int64_t step = all->in[QUERY]->strides[all->batch_rank];
    if (is_thin(all)) {
        loops.thin_product(
            &(struct product){queries, w->scores, block->rows, step, w->pitch,
                              factor_of(block, KEY, block->first_key, block->end_key), false});
        return;
    }
    pack_what_is_seen(w, block);
    int64_t chunk = keys_in_chunk(all->width);
    for (int64_t key = block->first_key; key < block->end_key; key += chunk)
        multiply_packed(&(struct packed_product){
            w->for_keys, queries, w->keys + key * all->width, w->scores + key - block->first_key,
            block->rows, step, w->pitch, smaller(chunk, block->end_key - key), 0, all->width,
            all->width, false, NULL, false});
}

static void mix_values(const struct workspace *w, const struct query_block *block, float *out) {
    const struct attention *all = block->all;
    if (is_thin(all)) {
        loops.thin_product(
            &(struct product){w->scores, out, block->rows, w->pitch, all->value_width,
                              factor_of(block, VALUE, block->first_key, block->end_key), false});
        return;
    }
    int64_t chunk = keys_in_chunk(all->value_width);
    for (int64_t key = block->first_key; key < block->end_key; key += chunk)
        multiply_packed(&(struct packed_product){
            w->for_values, w->scores + key - block->first_key, w->values, out, block->rows,
            w->pitch, all->value_width, all->value_width, key, smaller(chunk, block->end_key - key),
            all->keys, key > block->first_key, NULL, false});
}

/* Works out one query's result without reading any value that is hidden from it. `part` has room
 * for one result. */
static void mix_visible_values(const struct query_block *block, int64_t query, const float *weights,
                               float *out, float *part) {
    const struct attention *all = block->all;
    int64_t end = smaller(block->end_key, end_for(block, query));
    memset(out, 0, (size_t)all->value_width * sizeof *out);
    for (int64_t first = block->first_key, next; first < end; first = next + 1) {
        next = all->in[MASK] ? first : end;
        while (next < end && !hides(mask_row(block, query), next)) next++;
        if (next == first) continue;
        loops.thin_product(&(struct product){weights + (first - block->first_key), part, 1, 0, 0,
                                             factor_of(block, VALUE, first, next), false});
        for (int64_t i = 0; i < all->value_width; i++) out[i] += part[i];
    }
}

static void attend(struct workspace *w, struct query_block *block, float *out) {
    const struct attention *all = block->all;
    int64_t rows = block->rows, width = all->value_width;
    if (block->end_key <= block->first_key) {
        memset(out, 0, (size_t)(rows * width) * sizeof *out);
        return;
    }
    if (!is_thin(all)) block->first_key -= block->first_key % w->for_keys->width;
    find_scores(w, block);
    bool sees_any[MOST_QUERIES];
    for (int64_t i = 0; i < rows; i++)
        sees_any[i] = weigh_keys(block, block->first_query + i, w->scores + i * w->pitch);
    mix_values(w, block, out);
    /* A NaN may have come from a weight of 0 times a hidden value that is not finite. */
    bool doubtful = (all->causal || all->ends || all->in[MASK]) && has_nan(out, rows * width);
    for (int64_t i = 0; i < rows; i++, out += width) {
        if (!sees_any[i])
            memset(out, 0, (size_t)width * sizeof *out);
        else if (doubtful && has_nan(out, width))
            mix_visible_values(block, block->first_query + i, w->scores + i * w->pitch, out,
                               w->scores + all->block_rows * w->pitch);
    }
}

static void walk_batch(struct walk *items, const struct attention *all) {
    walk_over(items, all->in, all->in[MASK] ? 4 : 3, FIRST_AXES(all->batch_rank));
}

static float *allocate_packed(const struct attention *all, const struct multiplier *multiplier,
                              int64_t lines, int64_t columns) {
    int64_t count = lines * padded_width(multiplier, columns);
    return host->allocate(is_thin(all) ? 0 : (size_t)count * sizeof(float));
}

static ivyc_status attend_blocks(void *user, int64_t first, int64_t end) {
    enum { LINE = LINE_BYTES / sizeof(float) };
    const struct attention *all = user;
    const struct window_loops *tiles = loops.windows[IVYC_FLOAT32];
    /* An odd number of cache lines keeps the rows of scores from sharing the cache's sets. */
    struct workspace w = {.pitch = (pieces_of(all->keys, LINE) | 1) * LINE,
                          .for_keys = multiplier_for(tiles, all->keys),
                          .for_values = multiplier_for(tiles, all->value_width)};
    w.scores =
        host->allocate((size_t)(all->block_rows * w.pitch + all->value_width) * sizeof(float));
    w.keys = allocate_packed(all, w.for_keys, all->width, all->keys);
    w.values = allocate_packed(all, w.for_values, all->keys, all->value_width);
    bool has_memory = w.scores && w.keys && w.values;
    struct walk items;
    walk_batch(&items, all);
    walk_skip(&items, first / all->blocks);
    for (int64_t i = first; i < end && has_memory; i++) {
        struct query_block block = find_block(all, items.at, i);
        attend(&w, &block,
               all->out + (block.item * all->queries + block.first_query) * all->value_width);
        if (block.first_query + block.rows == all->queries) walk_next(&items);
    }
    host->release(w.scores);
    host->release(w.keys);
    host->release(w.values);
    return has_memory ? IVYC_OK : IVYC_ERROR_MEMORY;
}

static ivyc_status share_blocks(struct attention *all) {
    int64_t fitting = SCORE_BYTES / (all->keys * (int64_t)sizeof(float));
    fitting = smaller(MOST_QUERIES, fitting > FEWEST_QUERIES ? fitting : FEWEST_QUERIES);
    all->block_rows = smaller(all->queries, even_block(all->queries, fitting, TILE_ROWS));
    all->blocks = pieces_of(all->queries, all->block_rows);

    /* One block gives the cost of all. Reading the keys and values costs about as much as four more
     * queries would. */
    struct walk items;
    walk_batch(&items, all);
    struct query_block sample = find_block(all, items.at, all->blocks - 1);
    int64_t keys =
        sample.end_key > sample.first_key ? sample.end_key - sample.first_key : all->keys;
    double products =
        (double)(all->block_rows + 4) * (double)keys * (double)(all->width + all->value_width);
    return share(walk_count(&items) * all->blocks, products * NANOSECONDS_FOR_A_PRODUCT, 1,
                 attend_blocks, all);
}

/* A view that holds its own shape and strides. */
struct operand {
    ivyc_view view;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    void *scratch;
};

/* Takes a view as it is, or a dense copy if it needs adjacent rows and lacks them. */
static bool read_operand(struct operand *own, const ivyc_view *view, bool needs_rows) {
    own->view = *view;
    own->view.shape = memcpy(own->shape, view->shape, (size_t)view->rank * sizeof(int64_t));
    own->view.strides = memcpy(own->strides, view->strides, (size_t)view->rank * sizeof(int64_t));
    int last = view->rank - 1;
    if (view->shape[last] == 1) own->strides[last] = 1;
    if (!needs_rows || own->strides[last] == 1) return true;
    if (!dense_data(view, &own->scratch)) return false;
    own->view = dense_like(&own->view, view->dtype, view->item_size, own->scratch, own->strides);
    return true;
}

/* Single queries that share their keys and values, as a group of heads does, become the queries of
 * one item. Those are then read once. */
static void merge_group(struct operand *operands, int count) {
    int axis = operands[QUERY].view.rank - 3;
    if (axis < 0 || operands[QUERY].shape[axis + 1] > 1 || operands[KEY].strides[axis] != 0 ||
        operands[VALUE].strides[axis] != 0)
        return;
    for (int i = 0; i < count; i++) {
        if (i == QUERY || i == MASK) {
            operands[i].shape[axis + 1] = operands[i].shape[axis];
            operands[i].strides[axis + 1] = operands[i].strides[axis];
        }
        operands[i].shape[axis] = 1;
    }
}

static ivyc_status attention(const ivyc_view *const *in, const ivyc_view *ends,
                             const ivyc_view *mask, const ivyc_view *out,
                             ivyc_attention_order order) {
    if (out->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;
    int last = out->rank - 1, count = mask ? 4 : 3;
    struct attention all = {
        .out = ivyc_view_data(out), .batch_rank = last - 1, .causal = order == IVYC_ATTEND_CAUSAL};
    void *ends_scratch = NULL;
    bool ready = !ends || (all.ends = dense_data(ends, &ends_scratch));
    struct operand operands[4];
    for (int i = 0; i < count; i++) {
        operands[i].scratch = NULL;
        bool needs_rows = i == QUERY || (i != MASK && in[i]->strides[last - 1] != 1);
        ready = ready && read_operand(&operands[i], i == MASK ? mask : in[i], needs_rows);
        all.in[i] = &operands[i].view;
    }
    ivyc_status status = IVYC_ERROR_MEMORY;
    if (ready) {
        if (!all.causal) merge_group(operands, count);
        all.queries = operands[QUERY].shape[last - 1];
        all.keys = operands[KEY].shape[last - 1];
        all.width = operands[QUERY].shape[last];
        all.value_width = operands[VALUE].shape[last];
        status = share_blocks(&all);
    }
    for (int i = 0; i < count; i++) host->release(operands[i].scratch);
    host->release(ends_scratch);
    return status;
}

SLOT(openblas_attention) { return attention(in, NULL, NULL, out[0], settings->op); }
SLOT(openblas_masked_attention) { return attention(in, NULL, in[3], out[0], settings->op); }

SLOT(openblas_bounded_attention) {
    return attention(in, in[3], settings->inputs > 4 ? in[4] : NULL, out[0], IVYC_ATTEND_ALL);
}
