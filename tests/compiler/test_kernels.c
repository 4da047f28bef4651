/* What is fused and simplified, and how accurate the kernels are. */
#include "tests/compiler/helpers.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

CALLBACK(chain) {
    out[0] = ivyc_abs(ivyc_sub(ivyc_mul(ivyc_add(in[0], in[0]), in[0]), ivyc_scalar(2.5)));
}

TEST(an_elementwise_chain_is_one_kernel) {
    use_openblas();
    ivyc_tensor *y;
    ck_assert_int_eq(run_once(chain, VECTOR(1, 2, 3), &y, 1), 1);
    ASSERT_VALUES(y, 0.5, 5.5, 15.5);
}

CALLBACK(chain_into_sum) {
    chain_body(in, out, variables);
    out[0] = sum_of(out[0]);
}

TEST(a_chain_into_a_sum_is_one_kernel) {
    use_openblas();
    ivyc_tensor *y;
    ck_assert_int_eq(run_once(chain_into_sum, VECTOR(1, 2, 3), &y, 1), 1);
    ASSERT_VALUES(y, 21.5);
}

CALLBACK(with_dead_code) {
    ivyc_cumsum(ivyc_sort(in[0], 0), 0);
    out[0] = ivyc_neg(in[0]);
}

CALLBACK(with_a_repeat) { out[0] = ivyc_add(ivyc_cumsum(in[0], 0), ivyc_cumsum(in[0], 0)); }

CALLBACK(with_constants) {
    out[0] = ivyc_add(in[0], ivyc_cumsum(ivyc_ones(IVYC_INTS(3), IVYC_FLOAT32), 0));
}

TEST(dead_repeated_and_constant_work_is_dropped) {
    use_openblas();
    ivyc_tensor *x = VECTOR(1, 2, 4), *y;
    ck_assert_int_eq(run_once(with_dead_code, x, &y, 1), 1);
    ASSERT_VALUES(y, -1, -2, -4);
    ck_assert_int_eq(run_once(with_a_repeat, x, &y, 1), 2);
    ASSERT_VALUES(y, 2, 6, 14);
    ck_assert_int_eq(run_once(with_constants, x, &y, 1), 1);
    ASSERT_VALUES(y, 2, 4, 7);
}

CALLBACK(over_nothing) {
    ivyc_tensor *x = in[0], *across = ivyc_transpose(x, IVYC_ALL_AXES);
    out[0] = ivyc_reduce_sum(x, IVYC_INTS(1), false);
    out[1] = ivyc_reduce_prod(x, IVYC_INTS(1), false);
    out[2] = ivyc_reduce_mean(x, IVYC_INTS(1), false);
    out[3] = ivyc_reduce_all(x, IVYC_INTS(1), false);
    out[4] = ivyc_matmul(x, across);
    out[5] = ivyc_det(ivyc_matmul(across, x));
    out[6] = ivyc_constant_pad(x, IVYC_INTS(0, 0, 1, 0), ivyc_scalar(7));
    out[7] = ivyc_concatenate((ivyc_tensor *[]){x, out[6], x}, 3, 1);
}

TEST(an_empty_input_need_not_give_zeros) {
    use_openblas();
    ivyc_tensor *y[8];
    run_once(over_nothing, ivyc_zeros(IVYC_INTS(2, 0), IVYC_FLOAT32), y, COUNT(y));
    ASSERT_VALUES(y[0], 0, 0);
    ASSERT_VALUES(y[1], 1, 1);
    ASSERT_VALUES(y[2], NAN, NAN);
    ASSERT_VALUES(y[3], 1, 1);
    ASSERT_VALUES(y[4], 0, 0, 0, 0);
    ASSERT_VALUES(y[5], 1);
    ASSERT_VALUES(y[6], 7, 7);
    ASSERT_VALUES(y[7], 7, 7);
}

enum { MANY = 40 };

CALLBACK(many_terms) {
    ivyc_tensor *sum = ivyc_slice(in[0], ":2");
    for (int i = 1; i < 600; i++) sum = ivyc_add(sum, ivyc_slice(in[0], "%d:%d", i, i + 2));
    for (int i = 0; i < MANY; i++) out[i] = sum;
}

CALLBACK(many_stores) {
    for (int i = 0; i < MANY; i++) out[i] = ivyc_add(i ? out[i - 1] : in[0], ivyc_scalar(i));
}

CALLBACK(many_parts) {
    for (int i = 0; i < MANY; i++) out[i] = ivyc_slice(in[0], "%d::-3", i);
    out[0] = ivyc_neg(ivyc_concatenate(out, MANY, 0));
}

CALLBACK(many_views) {
    ivyc_tensor *x = in[0];
    for (int i = 0; i < MANY; i++) {
        x = ivyc_transpose(ivyc_reshape(x, IVYC_INTS(2 << i % 3, -1)), IVYC_ALL_AXES);
        x = ivyc_flip(x, IVYC_INTS(0));
    }
    for (int i = 0; i < MANY; i++) out[i] = ivyc_cumsum(x, 0);
}

CALLBACK(many_axes) {
    ivyc_tensor *x = ivyc_reshape(in[0], IVYC_INTS(2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2));
    x = ivyc_sub(x, ivyc_transpose(x, IVYC_ALL_AXES));
    for (int i = 0; i < MANY; i++) out[i] = ivyc_reduce_max(x, IVYC_INTS(1, 4, 15), false);
}

LOOP_TEST(a_graph_that_outgrows_one_kernel_is_still_right, 5) {
    static const ivyc_fn callbacks[] = {many_terms, many_stores, many_parts, many_views, many_axes};
    use_openblas();
    ivyc_tensor *x = counting(IVYC_INTS(1 << 16), IVYC_FLOAT64), *got[MANY], *wanted[MANY];
    run_once(callbacks[row], x, got, MANY);
    ASSERT_OK(callbacks[row](&x, wanted, NULL));
    for (int i = 0; i < MANY; i++) ASSERT_SAME_BITS(got[i], wanted[i]);
}

CALLBACK(gathering) { out[0] = ivyc_gather(in[0], in[1], 0); }

TEST(no_index_is_in_range_of_an_empty_axis) {
    use_openblas();
    ivyc_tensor *inputs[] = {ivyc_zeros(IVYC_INTS(0), IVYC_FLOAT32), VECTOR_OF(IVYC_INT64, 0)}, *y;
    ivyc_compiled *fn = ivyc_compile_fn(gathering, NULL, 2, 1);
    ASSERT_NULL(ivyc_gather(inputs[0], inputs[1], 0), IVYC_ERROR_INDEX, "");
    ASSERT_FAILS(ivyc_call(fn, inputs, &y), IVYC_ERROR_INDEX, "");
    ivyc_compiled_free(fn);
}

CALLBACK(sums) {
    out[0] = ivyc_reduce_sum(in[0], IVYC_INTS(0), false);
    out[1] = ivyc_reduce_sum(in[0], IVYC_INTS(1), false);
    out[2] = sum_of(in[0]);
}

/* Added one at a time in their own type, these would be out by 1e-3 and 1e-12. */
LOOP_TEST(long_sums_are_accurate, 6) {
    static const int64_t shapes[][2] = {{1000003, 3}, {3, 1000003}, {100003, 37}};
    use_openblas();
    const int64_t *shape = shapes[row / 2];
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    double tenth = row % 2 ? 0.1 : 0.1F, tolerance = row % 2 ? 1e-15 : 2e-7;
    ivyc_tensor *y[3];
    run_once(sums, ivyc_full((ivyc_ints){shape, 2}, ivyc_scalar(0.1), dtype), y, 3);
    for (int i = 0; i < 3; i++) {
        double wanted = tenth * (double)(i < 2 ? shape[i] : shape[0] * shape[1]);
        ASSERT_CLOSE(ivyc_reduce_min(y[i], IVYC_ALL_AXES, false), tolerance, wanted);
        ASSERT_CLOSE(ivyc_reduce_max(y[i], IVYC_ALL_AXES, false), tolerance, wanted);
    }
}

CALLBACK(math_calls) {
    out[0] = ivyc_tanh(in[0]);
    out[1] = ivyc_exp(in[0]);
}

/* The second half repeats the first, so equal values fall in the body and in the tail. */
LOOP_TEST(the_tail_rounds_as_the_body_does, 6) {
    static const int halves[] = {3, 23, 4099};
    use_openblas();
    int half = halves[row / 2];
    ivyc_dtype dtype = row % 2 ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ivyc_compiled *fn = ivyc_compile_fn(math_calls, NULL, 1, 2);
    for (int trial = 0; trial < 50; trial++) {
        ivyc_tensor *x = ivyc_tile(random_tensor(IVYC_INTS(half), -3, 3, dtype), IVYC_INTS(2)),
                    *y[2];
        ASSERT_RUNS(fn, &x, y);
        for (int i = 0; i < 2; i++)
            ASSERT_SAME_BITS(ivyc_slice(y[i], ":%d", half), ivyc_slice(y[i], "%d:", half));
    }
    ivyc_compiled_free(fn);
}

TEST(the_source_can_be_read) {
    use_openblas();
    ivyc_tensor *x = VECTOR(1, 2, 3), *y[2];
    ivyc_compiled *fn = ivyc_compile_fn(math_calls, NULL, 1, 2);
    ck_assert_ptr_null(ivyc_compiled_source(fn));
    ASSERT_RUNS(fn, &x, y);
    ck_assert_ptr_nonnull(strstr(ivyc_compiled_source(fn), "tanh"));
    ivyc_compiled_free(fn);
}

enum { MOST_FIELDS = 9 };

/* Interleaves x, 2 x, 3 x and so on, for each count. The last output keeps some of in[1]. */
CALLBACK(interleave) {
    ivyc_tensor *fields[MOST_FIELDS] = {in[0]};
    for (int count = 2; count <= MOST_FIELDS; count++) {
        fields[count - 1] = ivyc_add(fields[count - 2], in[0]);
        out[count - 2] = ivyc_stack(fields, count, -1);
    }
    out[MOST_FIELDS - 1] = ivyc_set_slice(in[1], out[1], "..., 1:4");
}

LOOP_TEST(neighbouring_stores_reach_their_own_elements, 4) {
    static const ivyc_dtype dtypes[] = {IVYC_FLOAT64, IVYC_FLOAT32, IVYC_UINT8, IVYC_INT64};
    enum { POINTS = 3001 };
    use_openblas();
    ivyc_tensor *in[] = {random_tensor(IVYC_INTS(POINTS), 0, 28, dtypes[row]),
                         random_tensor(IVYC_INTS(POINTS, 5), 0, 28, dtypes[row])},
                *got[MOST_FIELDS], *wanted[MOST_FIELDS];
    ivyc_compiled *fn = ivyc_compile_fn(interleave, NULL, 2, MOST_FIELDS);
    ASSERT_RUNS(fn, in, got);
    ASSERT_OK(interleave(in, wanted, NULL));
    for (int i = 0; i < MOST_FIELDS; i++) ASSERT_SAME_BITS(got[i], wanted[i]);
    ck_assert_ptr_nonnull(strstr(ivyc_compiled_source(fn), "= SHUFFLE("));
    ivyc_compiled_free(fn);
}

CALLBACK(quotients) {
    out[0] = ivyc_div(in[0], ivyc_scalar(3));
    out[1] = ivyc_div(in[0], ivyc_slice(in[0], ":, :1"));
    out[2] = ivyc_div(in[0], ivyc_slice(in[0], ":1"));
}

LOOP_TEST(only_fast_math_multiplies_by_a_constants_reciprocal, 2) {
    enum { SIDE = 101 };
    use_openblas();
    ivyc_tensor *x = random_tensor(IVYC_INTS(SIDE, SIDE), 1, 2, IVYC_FLOAT64), *got[3];
    ivyc_compiled *fn = ivyc_compile_fn(quotients, NULL, 1, 3);
    ivyc_compiled_set_fast_math(fn, row);
    ASSERT_RUNS(fn, &x, got);
    ck_assert_int_eq(strstr(ivyc_compiled_source(fn), " * (1 / t") != NULL, row);
    double *xs = values_of(x);
    for (int output = 0; output < 3; output++) {
        double *found = values_of(got[output]);
        for (int i = 0; i < SIDE * SIDE; i++) {
            double divisor = output == 0 ? 3 : xs[output == 1 ? i - i % SIDE : i % SIDE],
                   wanted = xs[i] / divisor;
            if (!(fabs(found[i] - wanted) <= (output == 0) * row * 2 * DBL_EPSILON * wanted))
                ck_abort_msg("output %d has %a at %d, not %a", output, found[i], i, wanted);
        }
        free(found);
    }
    free(xs);
    ivyc_compiled_free(fn);
}

CALLBACK(measures) {
    out[0] = ivyc_norm(in[0], 2, IVYC_ALL_AXES, false);
    out[1] = ivyc_norm(in[0], 3, IVYC_ALL_AXES, false);
    out[2] = ivyc_reduce_std(in[0], IVYC_ALL_AXES, false, 0);
    out[3] = ivyc_multinomial(in[0], 4, true);
    out[4] = ivyc_div(in[0], ivyc_scalar(1e-315));
}

/* The reciprocal of a subnormal number overflows. Few elements make a formula, and many a nest. */
LOOP_TEST(fast_math_measures_subnormal_numbers, 2) {
    use_openblas();
    int n = row ? 2000 : 4;
    ivyc_tensor *x = ivyc_set_slice(ivyc_zeros(IVYC_INTS(n), IVYC_FLOAT64), ivyc_scalar(1e-315),
                                    "2"),
                *got[5];
    ivyc_compiled *fn = ivyc_compile_fn(measures, NULL, 1, 5);
    ivyc_compiled_set_fast_math(fn, true);
    ASSERT_RUNS(fn, &x, got);
    ck_assert_double_eq(ivyc_item(got[0]), 1e-315);
    ck_assert_double_eq(ivyc_item(got[1]), 1e-315);
    ck_assert_double_eq_tol(ivyc_item(got[2]) / 1e-315, sqrt(n - 1) / n, 1e-6);
    ASSERT_VALUES(got[3], 2, 2, 2, 2);
    if (row) ASSERT_VALUES(ivyc_slice(got[4], ":4"), 0, 0, 1, 0);
    ivyc_compiled_free(fn);
}
