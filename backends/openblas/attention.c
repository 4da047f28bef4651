/* Attention a block of queries at a time, so that the scores never leave the cache. */
#include "backends/openblas/openblas.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { BLOCK_QUERIES = 256, SCORE_BYTES = 1 << 19, FEWEST_QUERIES = 32 };
enum { QUERY, KEY, VALUE, MASK };

struct attention {
    const ivyc_view *in[4]; /* the mask may be NULL */
    struct matrix matrices[MASK];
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
    int64_t first_query, rows, first_key, end_key;
};

static const void *row_of(const struct query_block *block, int input, int64_t row) {
    const ivyc_view *view = block->all->in[input];
    return element_at(view, block->starts[input] + row * view->strides[view->rank - 2]);
}

static struct matrix rows_from(const struct query_block *block, int input, int64_t row) {
    struct matrix matrix = block->all->matrices[input];
    matrix.data = row_of(block, input, row);
    return matrix;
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
    int64_t first = number * all->block_rows, rows = smaller(all->block_rows, all->queries - first),
            keys = all->causal ? smaller(all->keys, first + rows) : all->keys;
    struct query_block block = {all, starts, first, rows, 0, keys};
    if (!all->in[MASK]) return block;
    block.first_key = keys;
    block.end_key = 0;
    int64_t different_rows = all->in[MASK]->strides[all->batch_rank] == 0 ? 1 : rows;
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

/* Sets the scores of the keys that a query does not see to minus infinity, and gives whether any
 * score is left. */
static bool hide_scores(const struct query_block *block, int64_t query, float *scores) {
    int64_t first = block->first_key, keys = block->end_key - first;
    if (block->all->in[MASK]) {
        struct mask_row mask = mask_row(block, query);
        if (mask.step == 1)
            apply_mask(mask, 1, first, keys, scores);
        else
            apply_mask(mask, mask.step, first, keys, scores);
    }
    if (block->all->causal)
        for (int64_t j = query < first ? 0 : query + 1 - first; j < keys; j++)
            scores[j] = -INFINITY;
    int64_t j = 0;
    while (j < keys && scores[j] == -INFINITY) j++;
    return j < keys;
}

static bool has_nan(const float *x, int64_t count) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < count; i++) found |= x[i] != x[i];
    return found;
}

/* Works out one query's result without reading any value that is hidden from it. */
static void mix_visible_values(const struct query_block *block, int64_t query, const float *weights,
                               float *out) {
    const struct attention *all = block->all;
    int64_t end = all->causal ? smaller(block->end_key, query + 1) : block->end_key;
    bool adds = false;
    for (int64_t first = block->first_key, next; first < end; first = next + 1) {
        next = all->in[MASK] ? first : end;
        while (next < end && !hides(mask_row(block, query), next)) next++;
        if (next == first) continue;
        multiply(IVYC_FLOAT32, 1, all->value_width, next - first,
                 (struct matrix){weights + (first - block->first_key), next - first, false},
                 rows_from(block, VALUE, first), adds, out, all->value_width);
        adds = true;
    }
}

static void attend(const struct query_block *block, float *scores, float *out) {
    const struct attention *all = block->all;
    int64_t rows = block->rows, keys = block->end_key - block->first_key, width = all->value_width;
    if (keys <= 0) {
        memset(out, 0, (size_t)(rows * width) * sizeof *out);
        return;
    }
    struct matrix key_columns = rows_from(block, KEY, block->first_key);
    key_columns.transposed = !key_columns.transposed;
    multiply(IVYC_FLOAT32, rows, keys, all->width, rows_from(block, QUERY, block->first_query),
             key_columns, false, scores, keys);
    bool sees_any[BLOCK_QUERIES];
    for (int64_t i = 0; i < rows; i++)
        sees_any[i] = hide_scores(block, block->first_query + i, scores + i * keys);
    loops.softmax(scores, scores, rows, keys, false);
    multiply(IVYC_FLOAT32, rows, width, keys, (struct matrix){scores, keys, false},
             rows_from(block, VALUE, block->first_key), false, out, width);
    /* A NaN may have come from a weight of 0 times a hidden value that is not finite. */
    bool doubtful = (all->causal || all->in[MASK]) && has_nan(out, rows * width);
    for (int64_t i = 0; i < rows; i++, out += width) {
        if (!sees_any[i])
            memset(out, 0, (size_t)width * sizeof *out);
        else if (doubtful && has_nan(out, width))
            mix_visible_values(block, block->first_query + i, scores + i * keys, out);
    }
}

static void walk_batch(struct walk *items, const struct attention *all) {
    walk_over(items, all->in, all->in[MASK] ? 4 : 3, FIRST_AXES(all->batch_rank));
}

static ivyc_status attend_blocks(void *user, int64_t first, int64_t end) {
    const struct attention *all = user;
    float *scores = host->allocate((size_t)(all->block_rows * all->keys) * sizeof *scores);
    if (!scores) return IVYC_ERROR_MEMORY;
    struct walk items;
    walk_batch(&items, all);
    walk_skip(&items, first / all->blocks);
    for (int64_t i = first; i < end; i++) {
        struct query_block block = find_block(all, items.at, i % all->blocks);
        int64_t row = i / all->blocks * all->queries + block.first_query;
        attend(&block, scores, all->out + row * all->value_width);
        if (block.first_query + block.rows == all->queries) walk_next(&items);
    }
    host->release(scores);
    return IVYC_OK;
}

static ivyc_status share_blocks(struct attention *all) {
    int64_t fitting = SCORE_BYTES / (all->keys * (int64_t)sizeof(float));
    all->block_rows = smaller(smaller(all->queries, BLOCK_QUERIES),
                              fitting > FEWEST_QUERIES ? fitting : FEWEST_QUERIES);
    all->blocks = (all->queries + all->block_rows - 1) / all->block_rows;

    /* One block gives the cost of all. Reading the keys and values costs about as much as four more
     * queries would. */
    struct walk items;
    walk_batch(&items, all);
    struct query_block sample = find_block(all, items.at, all->blocks - 1);
    int64_t keys =
        sample.end_key > sample.first_key ? sample.end_key - sample.first_key : all->keys;
    double products =
        (double)(all->block_rows + 4) * (double)keys * (double)(all->width + all->value_width);
    hold_blas_threads();
    ivyc_status status = share(walk_count(&items) * all->blocks,
                               products * NANOSECONDS_FOR_A_PRODUCT, 1, attend_blocks, all);
    release_blas_threads();
    return status;
}

static ivyc_status attention(const ivyc_view *const *in, const ivyc_view *mask,
                             const ivyc_view *out, ivyc_attention_order order) {
    int rank = out->rank;
    struct attention all = {.in = {in[QUERY], in[KEY], in[VALUE], mask},
                            .out = ivyc_view_data(out),
                            .queries = in[QUERY]->shape[rank - 2],
                            .keys = in[KEY]->shape[rank - 2],
                            .width = in[QUERY]->shape[rank - 1],
                            .value_width = in[VALUE]->shape[rank - 1],
                            .batch_rank = rank - 2,
                            .causal = order == IVYC_ATTEND_CAUSAL};
    if (out->dtype != IVYC_FLOAT32 || (all.keys | all.width | all.value_width) > INT_MAX)
        return IVYC_ERROR_UNSUPPORTED;

    void *scratch[MASK] = {NULL};
    ivyc_view packed[MASK];
    int64_t strides[MASK][MAX_RANK];
    bool ready = true;
    for (int i = 0; i < MASK && ready; i++) {
        if (blas_can_read(in[i], &all.matrices[i])) continue;
        ready = dense_data(in[i], &scratch[i]) != NULL;
        packed[i] = dense_like(in[i], IVYC_FLOAT32, sizeof(float), scratch[i], strides[i]);
        all.in[i] = &packed[i];
        all.matrices[i] = (struct matrix){scratch[i], in[i]->shape[rank - 1], false};
    }
    ivyc_status status = ready ? share_blocks(&all) : IVYC_ERROR_MEMORY;
    for (int i = 0; i < MASK; i++) host->release(scratch[i]);
    return status;
}

SLOT(openblas_attention) { return attention(in, NULL, out[0], settings->op); }
SLOT(openblas_masked_attention) { return attention(in, in[MASK], out[0], settings->op); }
