/* The masked attention slot against its definition, on random shapes, layouts and masks. */
#include "include/private/tools.h"
#include "tests/support.h"

#include <stdlib.h>

struct operand {
    ivyc_view view;
    int64_t shape[3], strides[3];
};

enum layout { ROWS, COLUMNS, GAPS, SHARED_BY_BATCH, ONE_ROW, ONE_COLUMN, LAYOUTS };

static void make(struct operand *x, int batch, int rows, int columns, enum layout layout,
                 ivyc_dtype dtype) {
    int64_t size = 2 * (int64_t)rows * columns;
    *x = (struct operand){.shape = {batch, rows, columns}, .strides = {size, columns, 1}};
    if (layout == COLUMNS) x->strides[1] = 1, x->strides[2] = rows;
    if (layout == GAPS) x->strides[1] *= 2, x->strides[2] = 2;
    if (layout >= SHARED_BY_BATCH) x->strides[layout - SHARED_BY_BATCH] = 0;
    x->view = (ivyc_view){.buffer = calloc((size_t)(batch * size), sizeof(float)),
                          .count = batch * size / 2,
                          .shape = x->shape,
                          .strides = x->strides,
                          .rank = 3,
                          .dtype = dtype,
                          .item_size = (int)ivyc_dtype_size(dtype)};
    ck_assert_ptr_nonnull(x->view.buffer);
    for (int64_t i = 0; i < batch * size && dtype == IVYC_FLOAT32; i++)
        ((float *)x->view.buffer)[i] = (float)random_real(-1, 1);
}

static int64_t place(const struct operand *x, int item, int row, int column) {
    return item * x->strides[0] + row * x->strides[1] + column * x->strides[2];
}

static float *at(const struct operand *x, int item, int row, int column) {
    return (float *)x->view.buffer + place(x, item, row, column);
}

/* Each query sees a random stretch of the keys, often an empty one, with holes in it. */
static void fill_mask(const struct operand *mask) {
    int keys = (int)mask->shape[2], low = random_between(0, keys), high = random_between(low, keys);
    for (int item = 0; item < mask->shape[0]; item++)
        for (int i = 0; i < mask->shape[1]; i++)
            for (int j = 0, end = random_between(low, high); j < keys; j++) {
                bool seen = j >= low && j < end && random_between(0, 9) > 0;
                if (mask->view.dtype == IVYC_BOOL)
                    ((uint8_t *)mask->view.buffer)[place(mask, item, i, j)] = seen;
                else if (!seen)
                    *at(mask, item, i, j) = -INFINITY;
            }
}

static double bias(const struct operand *mask, int item, int i, int j) {
    if (mask->view.dtype != IVYC_BOOL) return *at(mask, item, i, j);
    return ((uint8_t *)mask->view.buffer)[place(mask, item, i, j)] ? 0 : -INFINITY;
}

/* The operands are the query, key, value and mask. */
static double expected(const struct operand *x, bool causal, int item, int i, int column) {
    double sum = 0, weights = 0;
    for (int j = 0; j < x[1].shape[1] && (!causal || j <= i); j++) {
        double score = bias(&x[3], item, i, j);
        if (score == -INFINITY) continue;
        for (int e = 0; e < x[0].shape[2]; e++)
            score += (double)*at(&x[0], item, i, e) * *at(&x[1], item, j, e);
        weights += exp(score);
        sum += exp(score) * *at(&x[2], item, j, column);
    }
    return weights == 0 ? 0 : sum / weights;
}

TEST(masked_attention_reads_only_what_each_query_sees) {
    const ivyc_backend *backend = ivyc_private_backend("openblas");
    ck_assert_ptr_nonnull(backend);
    for (int trial = 0; trial < 600; trial++) {
        int batch = random_between(1, 3), queries = random_between(1, trial % 20 ? 5 : 600),
            keys = random_between(1, trial % 3 ? 300 : 6), width = random_between(1, 5),
            columns = random_between(1, 4);
        bool causal = random_between(0, 2) == 0;
        struct operand x[5];
        make(&x[0], batch, queries, width, random_between(0, LAYOUTS - 1), IVYC_FLOAT32);
        make(&x[1], batch, keys, width, random_between(0, ONE_ROW), IVYC_FLOAT32);
        make(&x[2], batch, keys, columns, random_between(0, ONE_ROW), IVYC_FLOAT32);
        make(&x[3], batch, queries, keys, random_between(0, LAYOUTS - 1),
             trial % 2 ? IVYC_BOOL : IVYC_FLOAT32);
        make(&x[4], batch, queries, columns, ROWS, IVYC_FLOAT32);
        x[4].strides[0] /= 2;
        x[4].view.dense = true;
        fill_mask(&x[3]);
        for (int spoiled = random_between(0, 3); spoiled > 0; spoiled--)
            *at(&x[random_between(1, 2)], 0, random_between(0, keys - 1), 0) = NAN;
        if (trial % 4 == 0) *at(&x[2], 0, random_between(0, keys - 1), 0) = INFINITY;

        ASSERT_OK(backend->layers->masked_attention(
            backend->context, (const ivyc_view *[]){&x[0].view, &x[1].view, &x[2].view, &x[3].view},
            (const ivyc_view *[]){&x[4].view},
            &(ivyc_settings){.op = causal ? IVYC_ATTEND_CAUSAL : IVYC_ATTEND_ALL}));
        for (int n = 0; n < x[4].view.count; n++) {
            double got = ((float *)x[4].view.buffer)[n],
                   wanted = expected(x, causal, n / columns / queries, n / columns % queries,
                                     n % columns);
            if (got != wanted && !(isnan(got) && isnan(wanted)) && !(fabs(got - wanted) < 1e-5))
                ck_abort_msg("trial %d, element %d: %g, not %g", trial, n, got, wanted);
        }
        for (int i = 0; i < COUNT(x); i++) free(x[i].view.buffer);
    }
}
