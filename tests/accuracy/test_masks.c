/* What has a weight of exactly 0, or is hidden by a mask, reaches neither results nor gradients. */
#include "tests/accuracy/ways.h"

#include <stdlib.h>

FORMULA(cross_entropy, ivyc_cross_entropy(in[0], in[1], IVYC_LOSS_SUM))
FORMULA(binary_cross_entropy, ivyc_binary_cross_entropy(in[0], in[1], IVYC_LOSS_EACH))
FORMULA(first_class, ivyc_cross_entropy(in[0], ivyc_zeros(IVYC_RANK0, IVYC_INT64), IVYC_LOSS_SUM))

EVERY_WAY_TEST(a_class_that_is_ruled_out_costs_nothing) {
    ivyc_tensor *in[] = {VECTOR(1, -INFINITY, 1), VECTOR(1, 0, 0)};
    for (int indexed = 0; indexed < 2; indexed++) {
        struct outcome found =
            run_formula(row, indexed ? first_class : cross_entropy, NULL, ivyc_scalar(1), in, 2);
        ASSERT_OUTCOME(found, 1e-6, M_LN2);
        ASSERT_RELATIVE(found.grads[0], 1e-6, -0.5, 0, 0.5);
    }
    /* A probability of 0 still has its slope where the logit is finite. */
    struct outcome found = run_formula(row, cross_entropy, NULL, ivyc_scalar(1), in, 2);
    ASSERT_RELATIVE(ivyc_slice(found.grads[1], "::2"), 1e-6, M_LN2, M_LN2);
    in[1] = VECTOR(0.5, 0.5, 0);
    found = run_formula(row, cross_entropy, NULL, ivyc_scalar(1), in, 2);
    ASSERT_OUTCOME(found, 0, INFINITY);
}

EVERY_WAY_TEST(a_row_of_padding_costs_nothing) {
    ivyc_tensor *in[] = {F32(IVYC_INTS(2, 2), 1, 1, -INFINITY, -INFINITY),
                         F32(IVYC_INTS(2, 2), 1, 0, 0, 0)};
    struct outcome found = run_formula(row, cross_entropy, NULL, ivyc_scalar(1), in, 2);
    ASSERT_OUTCOME(found, 1e-6, M_LN2);
    ASSERT_RELATIVE(found.grads[0], 1e-6, -0.5, 0.5, 0, 0);
}

EVERY_WAY_TEST(a_certain_logit_costs_nothing_or_everything) {
    ivyc_tensor *in[] = {VECTOR(INFINITY, -INFINITY, INFINITY, -INFINITY, 100),
                         VECTOR(1, 0, 0, 0.5, 1)};
    struct outcome found = run_formula(row, binary_cross_entropy, NULL, ivyc_scalar(1), in, 2);
    ASSERT_CLOSE(found.value, 1e-6, 0, 0, INFINITY, INFINITY, 0);
    ASSERT_CLOSE(found.grads[0], 1e-6, 0, 0, 1, -0.5, 0);
    ASSERT_VALUES(ivyc_slice(found.grads[1], "4"), -100);
}

enum { HEADS = 2, KEYS = 6, FILLED = 4, WIDTH = 3 };
enum hiding { BY_BOOLS, BY_BOOLS_FOR_EACH_QUERY, BY_FLOATS, BY_ORDER, HIDINGS };

/* Every way of hiding keeps the first FILLED keys from the queries that there are then. */
static ivyc_tensor *attend(ivyc_tensor *const *in, void *user) {
    enum hiding hiding = *(const enum hiding *)user;
    ivyc_tensor *keys = ivyc_arange(0, (double)ivyc_dim(in[1], -2), 1, IVYC_INT64);
    ivyc_tensor *mask = ivyc_less(keys, ivyc_scalar_int(FILLED));
    if (hiding == BY_BOOLS_FOR_EACH_QUERY)
        mask = ivyc_less_equal(keys, ivyc_expand_dims(ivyc_arange(0, FILLED, 1, IVYC_INT64), 1));
    if (hiding == BY_FLOATS) mask = ivyc_where(mask, ivyc_scalar(0), ivyc_scalar(-INFINITY));
    return ivyc_scaled_dot_product_attention(in[0], in[1], in[2],
                                             hiding == BY_ORDER ? IVYC_NONE : mask,
                                             IVYC_ATTENTION(.causal = hiding == BY_ORDER));
}

static ivyc_tensor *random_rows(int64_t rows) {
    return random_tensor(IVYC_INTS(HEADS, rows, WIDTH), -1, 1, IVYC_FLOAT32);
}

static void assert_close(const ivyc_tensor *x, const ivyc_tensor *model) {
    double *expected = values_of(model);
    for (int64_t i = 0; i < ivyc_size(model); i++) ck_assert(isfinite(expected[i]));
    ASSERT_ARRAY(x, 1e-5, expected, ivyc_size(model));
    free(expected);
}

/* The model is attention over the filled part alone, which the oracle checks against PyTorch. */
EVERY_WAY_TEST(the_unfilled_part_of_a_cache_is_not_read) {
    ivyc_tensor *filled[] = {random_rows(FILLED), random_rows(FILLED), random_rows(FILLED)};
    ivyc_tensor *weights = random_rows(FILLED);
    ivyc_tensor *junk =
        ivyc_broadcast_to(F32(IVYC_INTS(2, WIDTH), NAN, NAN, NAN, INFINITY, 1, -INFINITY),
                          IVYC_INTS(HEADS, KEYS - FILLED, WIDTH));
    ivyc_tensor *cached[] = {filled[0], ivyc_concatenate(IVYC_TENSORS(filled[1], junk), 1),
                             ivyc_concatenate(IVYC_TENSORS(filled[2], junk), 1)};
    for (enum hiding hiding = 0; hiding < HIDINGS; hiding++) {
        struct outcome model = run_formula(EAGER, attend, &hiding, weights, filled, 3);
        struct outcome found = run_formula(row, attend, &hiding, weights, cached, 3);
        assert_close(found.value, model.value);
        assert_close(found.recorded, model.value);
        assert_close(found.grads[0], model.grads[0]);
        for (int i = 1; i < 3; i++)
            assert_close(found.grads[i],
                         ivyc_concatenate(IVYC_TENSORS(model.grads[i], ivyc_zeros_like(junk)), 1));
    }
}

EVERY_WAY_TEST(a_nan_reaches_only_the_queries_that_see_it) {
    ivyc_tensor *clean[] = {random_rows(FILLED), random_rows(FILLED), random_rows(FILLED)};
    enum hiding hidings[] = {BY_BOOLS_FOR_EACH_QUERY, BY_ORDER};
    for (int i = 0; i < 4; i++) {
        int spoiled = 1 + i / 2;
        ivyc_tensor *in[] = {clean[0], clean[1], clean[2]}, *one = ivyc_scalar(1);
        in[spoiled] = ivyc_set_slice(in[spoiled], ivyc_scalar(NAN), ":, 2, 0");
        struct outcome model = run_formula(EAGER, attend, &hidings[i % 2], one, clean, 3);
        struct outcome found = run_formula(row, attend, &hidings[i % 2], one, in, 3);
        const ivyc_tensor *pairs[][2] = {{found.value, model.value},
                                         {found.recorded, model.value},
                                         {found.grads[0], model.grads[0]}};
        for (int k = 0; k < COUNT(pairs); k++) {
            assert_close(ivyc_slice(pairs[k][0], ":, :2"), ivyc_slice(pairs[k][1], ":, :2"));
            ASSERT_VALUES(ivyc_slice(pairs[k][0], ":, 2:, 0"), NAN, NAN, NAN, NAN);
        }
        if (spoiled == 2)
            assert_close(ivyc_slice(found.value, "..., 1:"), ivyc_slice(model.value, "..., 1:"));
    }
}

FORMULA(attend_with_mask, ivyc_scaled_dot_product_attention(in[0], in[1], in[2], in[3], NULL))

EVERY_WAY_TEST(a_query_that_sees_nothing_is_not_read) {
    ivyc_tensor *in[] = {F32(IVYC_INTS(2, 1), 0, NAN), F32(IVYC_INTS(2, 1), 1, 2),
                         F32(IVYC_INTS(2, 1), 3, 5), TENSOR(IVYC_BOOL, IVYC_INTS(2, 1), 1, 0)};
    struct outcome found = run_formula(row, attend_with_mask, NULL, ivyc_scalar(1), in, 4);
    ASSERT_OUTCOME(found, 1e-6, 4, 0);
    ASSERT_RELATIVE(found.grads[0], 1e-6, 0.5, 0);
    ASSERT_VALUES(found.grads[1], 0, 0);
    ASSERT_RELATIVE(found.grads[2], 1e-6, 0.5, 0.5);
}

EVERY_WAY_TEST(a_nan_in_one_packed_sequence_leaves_the_other_alone) {
    ivyc_tensor *in[] = {F32(IVYC_INTS(2, 1), 1, 1), F32(IVYC_INTS(3, 1), 1, 2, NAN),
                         F32(IVYC_INTS(3, 1), 2, 3, 4),
                         TENSOR(IVYC_BOOL, IVYC_INTS(2, 3), 1, 1, 0, 0, 0, 1)};
    struct outcome found = run_formula(row, attend_with_mask, NULL, ivyc_scalar(1), in, 4);
    double first = 1 / (1 + M_E);
    ASSERT_OUTCOME(found, 1e-6, 3 - first, NAN);
    ASSERT_RELATIVE(found.grads[2], 1e-6, first, 1 - first, NAN);
}

TEST(attention_reports_the_shapes_that_it_was_given) {
    ivyc_tensor *query = ivyc_zeros(IVYC_INTS(2, 5, 4), IVYC_FLOAT32),
                *key = ivyc_zeros(IVYC_INTS(3, 7, 4), IVYC_FLOAT32);
    ASSERT_NULL(ivyc_scaled_dot_product_attention(query, key, key, IVYC_NONE, NULL),
                IVYC_ERROR_SHAPE, "query (2, 5, 4), key (3, 7, 4) and value (3, 7, 4) do not");
    ASSERT_NULL(
        ivyc_scaled_dot_product_attention(query, query, ivyc_slice(key, ":, :5"), IVYC_NONE, NULL),
        IVYC_ERROR_SHAPE, "and value (3, 5, 4) do not broadcast");
    ASSERT_NULL(ivyc_scaled_dot_product_attention(query, query, query, query, NULL),
                IVYC_ERROR_SHAPE,
                "the mask has shape (2, 5, 4); for query (2, 5, 4) and key (2, 5, 4) it must "
                "broadcast to (2, 5, 5)");
}
