/* Linear layers, convolutions and attention as inference uses them, against ref in float64. */
#include "tests/support.h"

#include <stdlib.h>

static ivyc_tensor *noise(ivyc_ints shape) { return random_tensor(shape, -1, 1, IVYC_FLOAT32); }

static ivyc_tensor *exact(const ivyc_tensor *x) {
    return ivyc_cast(ivyc_to_backend(x, "ref"), IVYC_FLOAT64);
}

static void assert_near(const ivyc_tensor *x, const ivyc_tensor *expected, double tolerance) {
    double *values = values_of(expected);
    ASSERT_SHAPE(x, ivyc_shape(expected));
    ASSERT_ARRAY(x, tolerance, values, ivyc_size(expected));
    free(values);
}

static void use_level(int level) {
    use_cpu_level(cpu_levels[level]);
    setenv("IVYC_NUM_THREADS", "2", 1);
    ASSERT_OK(ivyc_set_backend("openblas"));
}

static ivyc_tensor *matrix(int64_t rows, int64_t columns, bool by_columns) {
    return by_columns ? ivyc_swapaxes(noise(IVYC_INTS(columns, rows)), 0, 1)
                      : noise(IVYC_INTS(rows, columns));
}

/* The third call finds the weights packed. */
LONG_TEST(products_of_each_kind_of_weight, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    static const ivyc_dtype dtypes[] = {IVYC_FLOAT32, IVYC_FLOAT16, IVYC_BFLOAT16, IVYC_INT8};
    use_level(row);
    for (int trial = 0; trial < 60; trial++) {
        ivyc_scope scope = ivyc_scope_begin();
        int group = random_between(0, 1) ? 16 * random_between(1, 4) : random_between(1, 40);
        int in = group * random_between(1, trial % 7 ? 4 : 20),
            out = random_between(1, trial % 5 ? 80 : 300);
        ivyc_tensor *x = matrix(random_between(1, trial % 3 ? 9 : 40), in,
                                random_between(0, 2) == 0),
                    *weight = matrix(out, in, random_between(0, 1)), *bias = noise(IVYC_INTS(out)),
                    *scales = NULL;
        if (dtypes[trial % 4] == IVYC_INT8)
            ASSERT_OK(ivyc_quantise(weight, group, &weight, &scales));
        else
            weight = ivyc_cast(weight, dtypes[trial % 4]);
        ivyc_tensor *whole =
            scales ? ivyc_mul(exact(weight), ivyc_repeat(exact(scales), IVYC_INTS(group), 1))
                   : exact(weight);
        ivyc_tensor *expected = ivyc_linear(exact(x), whole, exact(bias));
        for (int call = 0; call < 3; call++)
            assert_near(scales ? ivyc_quantised_linear(x, weight, scales, bias)
                               : ivyc_linear(x, weight, bias),
                        expected, 5e-5);
        ivyc_scope_end(scope);
    }
}

TEST(transposed_rows_are_multiplied_in_tiles) {
    use_level(num_cpu_levels() - 1 - is_emulated(cpu_levels[num_cpu_levels() - 1]));
    for (int rows = 9; rows < 70; rows += 11) {
        ivyc_tensor *a = matrix(rows, rows < 40 ? 801 : 35, true),
                    *b = noise(IVYC_INTS(ivyc_dim(a, 1), 259));
        assert_near(ivyc_matmul(a, b), ivyc_matmul(exact(a), exact(b)), 5e-5);
    }
}

static ivyc_tensor *dense_block(const ivyc_tensor *x, const ivyc_tensor *weight) {
    ivyc_tensor *bias = ivyc_slice(weight, "0");
    return ivyc_relu(
        ivyc_add(x, ivyc_linear(ivyc_gelu(ivyc_linear(x, weight, bias)), weight, bias)));
}

static ivyc_tensor *conv_block(const ivyc_tensor *x, const ivyc_tensor *filters) {
    ivyc_tensor *y = ivyc_conv2d(x, filters, IVYC_CONV(.pads = IVYC_INTS(1)));
    return ivyc_relu(ivyc_add(ivyc_add(y, ivyc_slice(filters, "0, 0, 0")), x));
}

struct block {
    ivyc_tensor *(*apply)(const ivyc_tensor *x, const ivyc_tensor *weight);
    ivyc_tensor *weight;
};

static ivyc_status run_block(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct block *block = user;
    out[0] = block->apply(in[0], block->weight);
    return IVYC_OK;
}

/* Rows: a dense layer, a convolution, and one by Winograd's method. */
LOOP_TEST(packed_weights_follow_each_kind_of_assignment, 3) {
    ASSERT_OK(ivyc_set_backend("openblas"));
    ivyc_ints shape = row ? IVYC_INTS(3, 3, 64, 64) : IVYC_INTS(96, 96);
    ivyc_tensor *x = noise(row ? IVYC_INTS(1, 13, 14, 64) : IVYC_INTS(50, 96)), *y;
    struct block block = {row ? conv_block : dense_block, ivyc_variable(noise(shape))};
    ivyc_compiled *fn = ivyc_compile_fn(run_block, &block, 1, 1);
    ivyc_compiled_set_fast_math(fn, row == 2);
    for (int change = 0; change < 4; change++) {
        ivyc_tensor *expected = block.apply(exact(x), exact(block.weight));
        for (int call = 0; call < 3; call++) {
            ASSERT_OK(ivyc_call(fn, &x, &y));
            assert_near(y, expected, row == 2 ? 5e-4 : 1e-4);
            assert_near(block.apply(x, block.weight), expected, 1e-4);
        }
        if (change == 0) ASSERT_OK(ivyc_assign(block.weight, noise(shape)));
        if (change == 1) ASSERT_OK(ivyc_assign_slice(block.weight, ivyc_scalar(0.25), "1"));
        if (change == 2)
            ASSERT_OK(ivyc_assign_dynamic_slice(block.weight, ivyc_slice(noise(shape), ":1"),
                                                ivyc_scalar_int(2), 0));
    }
    ivyc_compiled_free(fn);
    ivyc_free(block.weight);
}

/* The unfilled part of the cache holds NaN. The expected value repeats the heads, and is masked. */
LONG_TEST(attention_over_a_cache, num_cpu_levels(), is_emulated(cpu_levels[row])) {
    use_level(row);
    for (int trial = 0; trial < 24; trial++) {
        ivyc_scope scope = ivyc_scope_begin();
        int queries = trial % 2 ? 1 : random_between(2, 40),
            slots = random_between(queries, trial % 8 ? 90 : 700);
        int offset = random_between(0, slots - queries),
            length = random_between(1, offset + queries);
        int width = random_between(1, 40), group = random_between(1, 3);
        ivyc_tensor *query = noise(IVYC_INTS(2L * group, queries, width)), *cache[2], *whole[2];
        for (int i = 0; i < 2; i++) {
            cache[i] = ivyc_cast(noise(IVYC_INTS(2, slots, width)),
                                 trial % 3 ? IVYC_FLOAT32 : IVYC_BFLOAT16);
            whole[i] =
                ivyc_repeat(exact(ivyc_slice(cache[i], ":, :%d", length)), IVYC_INTS(group), 0);
            cache[i] = ivyc_set_slice(cache[i], ivyc_scalar(NAN), ":, %d:", length);
        }
        ivyc_tensor *seen = ivyc_tril(ivyc_ones(IVYC_INTS(queries, length), IVYC_BOOL), offset);
        assert_near(ivyc_cached_attention(query, cache[0], cache[1], IVYC_NONE,
                                          ivyc_scalar_int(length), ivyc_scalar_int(offset), NULL),
                    ivyc_scaled_dot_product_attention(exact(query), whole[0], whole[1],
                                                      ivyc_to_backend(seen, "ref"), NULL),
                    1e-5);
        ivyc_scope_end(scope);
    }
}

/* In float32, adding 1 to 2^24 would do nothing. */
TEST(a_large_table_sums_its_updates_in_float64) {
    enum { UPDATES = 201, ROWS = 300, WIDTH = 300 };
    ASSERT_OK(ivyc_set_backend("openblas"));
    ivyc_tensor *places =
        ivyc_floormod(counting(IVYC_INTS(UPDATES, 1), IVYC_INT64), ivyc_scalar_int(2));
    ivyc_tensor *updates = ivyc_set_slice(ivyc_ones(IVYC_INTS(UPDATES, WIDTH), IVYC_FLOAT32),
                                          ivyc_scalar(0x1p24), "0");
    ivyc_tensor *table =
        ivyc_scatter_nd(ivyc_neg(places), updates, IVYC_INTS(ROWS, WIDTH), IVYC_SUM);
    ivyc_tensor *expected = ivyc_set_slice(ivyc_zeros_like(table), ivyc_scalar(0x1p24 + 100), "0");
    ASSERT_SAME_BITS(table, ivyc_set_slice(expected, ivyc_scalar(100), "-1"));
}

static ivyc_status sum_large_products(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    ivyc_tensor *first = ivyc_matmul(in[0], in[1]), *second = ivyc_matmul(ivyc_abs(in[0]), in[1]);
    out[0] = ivyc_reduce_max(ivyc_cumsum(ivyc_sub(second, ivyc_cumsum(first, 0)), 1), IVYC_INTS(0),
                             false);
    return IVYC_OK;
}

/* Each temporary takes 16 MiB. The values are whole numbers, so the results are exact. */
TEST(large_temporaries_share_one_workspace) {
    ASSERT_OK(ivyc_set_backend("openblas"));
    ivyc_tensor *in[] = {ivyc_round(noise(IVYC_INTS(2048, 16))),
                         ivyc_round(noise(IVYC_INTS(16, 2048)))},
                *eager, *compiled;
    ASSERT_OK(sum_large_products(in, &eager, NULL));
    ivyc_compiled *fn = ivyc_compile_fn(sum_large_products, NULL, 2, 1);
    for (int call = 0; call < 2; call++) {
        ASSERT_OK(ivyc_call(fn, in, &compiled));
        assert_near(compiled, eager, 0);
    }
    ivyc_compiled_free(fn);
}
