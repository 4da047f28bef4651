/* A fused function stays one node in a trace, and the plan then takes its slot or its composed
 * form. The oracle checks the values of each; this checks which is taken, and that both agree. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>

CALLBACK(attends) {
    out[0] = ivyc_scaled_dot_product_attention(in[0], in[0], in[0], IVYC_NONE, NULL);
}

CALLBACK(attends_with_a_mask) {
    ivyc_tensor *mask = ivyc_greater(ivyc_slice(in[0], ":, 0"), ivyc_scalar(0));
    out[0] = ivyc_scaled_dot_product_attention(in[0], in[0], in[0], mask, NULL);
}

/* Four heads share one key and value. */
CALLBACK(attends_in_a_group) {
    ivyc_tensor *heads = ivyc_reshape(in[0], IVYC_INTS(4, -1, 64));
    out[0] = ivyc_scaled_dot_product_attention(heads, in[0], in[0], IVYC_NONE,
                                               IVYC_ATTENTION(.causal = 1));
}

CALLBACK(takes_the_top) { ASSERT_OK(ivyc_top_k(in[0], 3, -1, &out[0], NULL)); }
CALLBACK(sorts) { out[0] = ivyc_sort(in[0], -1); }
CALLBACK(shares_out) { out[0] = ivyc_softmax(in[0], -1); }
CALLBACK(normalises) { out[0] = ivyc_layer_norm(in[0], IVYC_INTS(-1), IVYC_NONE, IVYC_NONE, 1e-5); }
CALLBACK(averages) { out[0] = ivyc_reduce_mean(in[0], IVYC_INTS(-1), false); }
CALLBACK(averages_squares) { out[0] = ivyc_reduce_mean(ivyc_square(in[0]), IVYC_INTS(-1), false); }

static const struct {
    ivyc_fn callback;
    int kernels;    /* for float32, with the scaling of a query and the making of a mask */
    bool generates; /* whether any of those is generated code */
} functions[] = {{attends, 2, true},
                 {attends_in_a_group, 2, true},
                 {attends_with_a_mask, 2, true},
                 {takes_the_top, 1, false},
                 {sorts, 1, false},
                 {shares_out, 1, false},
                 {normalises, 1, false},
                 {averages, 1, false},
                 {averages_squares, 2, true}};

static void assert_as_eager(ivyc_compiled *fn, ivyc_tensor *x) {
    ivyc_tensor *eager, *compiled;
    ivyc_compiled_set_eager(fn, true);
    ASSERT_OK(ivyc_call(fn, &x, &eager));
    ivyc_compiled_set_eager(fn, false);
    ASSERT_RUNS(fn, &x, &compiled);
    double *expected = values_of(eager);
    ASSERT_ARRAY(compiled, 1e-5, expected, ivyc_size(eager));
    free(expected);
}

LOOP_TEST(a_plan_takes_the_slot_where_that_is_cheaper, COUNT(functions)) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(functions[row].callback, NULL, 1, 1);
    assert_as_eager(fn, random_tensor(IVYC_INTS(96, 64), -1, 1, IVYC_FLOAT32));
    ck_assert_int_eq(ivyc_compiled_kernels(fn), functions[row].kernels);
    ck_assert_int_eq(ivyc_compiled_source(fn) != NULL, functions[row].generates);
    ivyc_compiled_free(fn);
}

/* Most of these slots take only float32. */
LOOP_TEST(a_plan_composes_what_the_slot_declines, COUNT(functions)) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(functions[row].callback, NULL, 1, 1);
    assert_as_eager(fn, random_tensor(IVYC_INTS(96, 64), -1, 1, IVYC_FLOAT64));
    ivyc_compiled_free(fn);
}

TEST(a_small_fused_function_joins_the_kernels) {
    use_openblas();
    ivyc_compiled *fn = ivyc_compile_fn(shares_out, NULL, 1, 1);
    assert_as_eager(fn, VECTOR(1, 2, 3));
    ck_assert_ptr_nonnull(ivyc_compiled_source(fn));
    ivyc_compiled_free(fn);
}

CALLBACK(draws_and_updates) {
    ivyc_tensor *noise = ivyc_random_normal(0, 1, ivyc_shape(in[0]), IVYC_FLOAT32);
    ASSERT_OK(ivyc_assign(variables[0], ivyc_softmax(ivyc_add(variables[0], noise), -1)));
    ASSERT_OK(ivyc_assign(in[0], ivyc_add(in[0], variables[0])));
    out[0] = ivyc_reduce_mean(in[0], IVYC_ALL_AXES, false);
}

/* Planning replays the trace and tries the slots. Neither may draw or assign. */
TEST(planning_has_no_effect_of_its_own) {
    use_openblas();
    ivyc_tensor *results[2][2];
    for (int compiled = 0; compiled < 2; compiled++) {
        ivyc_tensor *zeros = ivyc_zeros(IVYC_INTS(32, 64), IVYC_FLOAT32), *mean;
        ivyc_tensor *outside = ivyc_variable(zeros), *input = ivyc_variable(zeros);
        ivyc_compiled *fn = ivyc_compile_fn(draws_and_updates, &outside, 1, 1);
        ivyc_compiled_set_eager(fn, !compiled);
        ivyc_seed(5);
        for (int call = 1; call <= 2; call++) {
            ASSERT_OK(ivyc_call(fn, &input, &mean));
            ASSERT_CLOSE(mean, 1e-6, call / 64.0);
        }
        results[compiled][0] = ivyc_stop_gradient(input);
        results[compiled][1] = ivyc_random_uniform(0, 1, IVYC_INTS(4), IVYC_FLOAT32);
        ivyc_compiled_free(fn);
        ivyc_free(outside);
        ivyc_free(input);
    }
    for (int i = 0; i < 2; i++) ASSERT_SAME_BITS(results[1][i], results[0][i]);
}
