/* Variables that compiled functions change. */
#include "tests/compiler/helpers.h"

#include <stdlib.h>

CALLBACK(doubling) { ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], variables[0]))); }

CALLBACK(doubling_a_part) {
    ivyc_tensor *part = ivyc_slice(variables[0], "1:");
    ASSERT_OK(ivyc_assign_slice(variables[0], ivyc_add(part, part), "1:"));
}

/* A new buffer would leave the old one in the pool. */
LOOP_TEST(an_update_allocates_nothing_large, 2) {
    enum { LENGTH = 1000003 };
    use_openblas();
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = ivyc_variable(counting(IVYC_INTS(LENGTH), IVYC_FLOAT32));
    ivyc_scope_end(scope);
    ivyc_compiled *fn = ivyc_compile_fn(row ? doubling_a_part : doubling, &x, 0, 0);
    ivyc_pool_trim();
    for (int call = 0; call < 3; call++) {
        ASSERT_RUNS(fn, NULL, NULL);
        ck_assert_uint_lt(ivyc_pool_bytes(), LENGTH);
    }
    ASSERT_SAME_BITS(x, ivyc_mul(counting(IVYC_INTS(LENGTH), IVYC_FLOAT32), ivyc_scalar(8)));
    ivyc_compiled_free(fn);
    ivyc_free(x);
}

CALLBACK(shifting) {
    ASSERT_OK(ivyc_assign_slice(variables[0], ivyc_slice(variables[0], ":-1"), "1:"));
}

TEST(an_update_may_read_what_it_overwrites) {
    use_openblas();
    ivyc_tensor *x = ivyc_variable(VECTOR(1, 2, 3, 4, 5));
    ivyc_compiled *fn = ivyc_compile_fn(shifting, &x, 0, 0);
    for (int call = 0; call < 2; call++) ASSERT_RUNS(fn, NULL, NULL);
    ASSERT_VALUES(x, 1, 1, 1, 2, 3);
    ivyc_compiled_free(fn);
    ivyc_free(x);
}

CALLBACK(doubling_and_summing) {
    doubling_body(in, out, variables);
    out[0] = ivyc_reduce_sum(variables[0], IVYC_INTS(0), false);
}

/* The last block of columns repeats some, which by then have been updated. */
TEST(a_sum_in_the_kernel_of_an_update_sees_each_value_updated_once) {
    use_openblas();
    ivyc_tensor *start = counting(IVYC_INTS(3, 37), IVYC_FLOAT64), *x = ivyc_variable(start), *y;
    ivyc_compiled *fn = ivyc_compile_fn(doubling_and_summing, &x, 0, 1);
    ASSERT_RUNS(fn, NULL, &y);
    ASSERT_SAME_BITS(x, ivyc_add(start, start));
    ASSERT_SAME_BITS(y, ivyc_reduce_sum(x, IVYC_INTS(0), false));
    ivyc_compiled_free(fn);
    ivyc_free(x);
}

CALLBACK(doubling_and_gathering) {
    doubling_body(in, out, variables);
    out[0] = ivyc_gather(in[0], in[1], 0);
}

CALLBACK(gathering_from_the_doubled) {
    doubling_body(in, out, variables);
    out[0] = ivyc_gather(variables[0], in[1], 0);
}

LOOP_TEST(a_failure_after_an_update_undoes_it, 2) {
    use_openblas();
    ivyc_tensor *x = ivyc_variable(VECTOR(1, 2, 3)), *y;
    ivyc_tensor *good[] = {VECTOR(2, 4, 6), VECTOR_OF(IVYC_INT64, 2)},
                *bad[] = {good[0], VECTOR_OF(IVYC_INT64, 3)};
    ivyc_compiled *fn =
        ivyc_compile_fn(row ? gathering_from_the_doubled : doubling_and_gathering, &x, 2, 1);
    ASSERT_RUNS(fn, good, &y);
    ASSERT_VALUES(y, 6);
    ASSERT_FAILS(ivyc_call(fn, bad, &y), IVYC_ERROR_INDEX, "");
    ASSERT_VALUES(x, 2, 4, 6);
    ivyc_compiled_free(fn);
    ivyc_free(x);
}

CALLBACK(add_then_halve) {
    ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], variables[1])));
    ASSERT_OK(ivyc_assign(variables[1], ivyc_div(variables[1], ivyc_scalar(2))));
}

CALLBACK(halve_then_add) {
    ASSERT_OK(ivyc_assign(variables[1], ivyc_div(variables[1], ivyc_scalar(2))));
    ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], variables[1])));
}

LOOP_TEST(updates_keep_their_order, 4) {
    setenv("IVYC_NUM_THREADS", row / 2 ? "5" : "1", 1);
    use_openblas();
    ivyc_tensor *variables[] = {ivyc_variable(VECTOR(0)), ivyc_variable(VECTOR(1))};
    ivyc_compiled *fn = ivyc_compile_fn(row % 2 ? halve_then_add : add_then_halve, variables, 0, 0);
    for (int run = 0; run < 20; run++) {
        for (int i = 0; i < 2; i++) ASSERT_OK(ivyc_assign(variables[i], ivyc_scalar(i)));
        ivyc_status status = IVYC_OK;
        for (int step = 0; step < 2000 && status == IVYC_OK; step++)
            status = ivyc_call(fn, NULL, NULL);
        ASSERT_OK(status);
        ASSERT_VALUES(variables[0], row % 2 ? 1 : 2);
    }
    ASSERT_FINE(ivyc_compiled_fallback(fn));
    ivyc_compiled_free(fn);
    for (int i = 0; i < 2; i++) ivyc_free(variables[i]);
}
