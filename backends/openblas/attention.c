/* Attention a block of queries at a time, so that the scores never leave the cache. */
#include "backends/openblas/openblas.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { BLOCK_QUERIES = 256, SCORE_BYTES = 1 << 19, FEWEST_QUERIES = 32 };

struct attention {
    const float *query, *key, *value;
    float *out;
    int64_t queries, keys, width, value_width, block, blocks;
    bool causal;
};

static bool sees_nothing(const float *scores, int64_t count) {
    int64_t i = 0;
    while (i < count && scores[i] == -INFINITY) i++;
    return i == count;
}

static bool has_nan(const float *x, int64_t count) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < count; i++) found |= x[i] != x[i];
    return found;
}

static void attend(const struct attention *all, int64_t item, int64_t first, float *scores) {
    int64_t rows = smaller(all->block, all->queries - first), row = item * all->queries + first,
            keys = all->causal ? smaller(all->keys, first + rows) : all->keys,
            width = all->value_width;
    float *out = all->out + row * width;
    multiply(IVYC_FLOAT32, rows, keys, all->width,
             (struct matrix){all->query + row * all->width, all->width, false},
             (struct matrix){all->key + item * all->keys * all->width, all->width, true}, false,
             scores, keys);
    bool blind[BLOCK_QUERIES];
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = first + i + 1; j < keys && all->causal; j++)
            scores[i * keys + j] = -INFINITY;
        blind[i] = sees_nothing(scores + i * keys, keys);
    }
    loops.rows->softmax(scores, scores, rows, keys, false);
    struct matrix values = {all->value + item * all->keys * width, width, false};
    multiply(IVYC_FLOAT32, rows, width, keys, (struct matrix){scores, keys, false}, values, false,
             out, width);
    /* A NaN may be 0 times a hidden value, so each row is then made from what it sees alone. */
    bool again = all->causal && has_nan(out, rows * width);
    for (int64_t i = 0; i < rows; i++) {
        if (blind[i])
            memset(out + i * width, 0, (size_t)width * sizeof *out);
        else if (again)
            multiply(IVYC_FLOAT32, 1, width, smaller(keys, first + i + 1),
                     (struct matrix){scores + i * keys, keys, false}, values, false,
                     out + i * width, width);
    }
}

static ivyc_status attend_blocks(void *user, int64_t first, int64_t end) {
    const struct attention *all = user;
    float *scores = host->allocate((size_t)(all->block * all->keys) * sizeof *scores);
    if (!scores) return IVYC_ERROR_MEMORY;
    for (int64_t i = first; i < end; i++)
        attend(all, i / all->blocks, i % all->blocks * all->block, scores);
    host->release(scores);
    return IVYC_OK;
}

SLOT(openblas_attention) {
    int rank = out[0]->rank;
    struct attention all = {.out = ivyc_view_data(out[0]),
                            .queries = in[0]->shape[rank - 2],
                            .keys = in[1]->shape[rank - 2],
                            .width = in[0]->shape[rank - 1],
                            .value_width = in[2]->shape[rank - 1],
                            .causal = settings->op == IVYC_ATTEND_CAUSAL};
    if (in[0]->dtype != IVYC_FLOAT32 || (all.keys | all.width | all.value_width) > INT_MAX)
        return IVYC_ERROR_UNSUPPORTED;
    int64_t fitting = SCORE_BYTES / (all.keys * (int64_t)sizeof(float));
    all.block = smaller(smaller(all.queries, BLOCK_QUERIES),
                        fitting > FEWEST_QUERIES ? fitting : FEWEST_QUERIES);
    all.blocks = (all.queries + all.block - 1) / all.block;

    void *scratch[3];
    all.query = dense_data(in[0], &scratch[0]);
    all.key = dense_data(in[1], &scratch[1]);
    all.value = dense_data(in[2], &scratch[2]);
    ivyc_status status = IVYC_ERROR_MEMORY;
    if (all.query && all.key && all.value) {
        double products =
            (double)all.block * (double)all.keys * (double)(all.width + all.value_width);
        hold_blas_threads();
        status = share(out[0]->count / (all.queries * all.value_width) * all.blocks,
                       products * NANOSECONDS_FOR_A_PRODUCT, 1, attend_blocks, &all);
        release_blas_threads();
    }
    for (int i = 0; i < 3; i++) host->release(scratch[i]);
    return status;
}
