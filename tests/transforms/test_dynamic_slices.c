/* Slices at an offset that is a tensor. The oracle has their values and gradients. */
#include "tests/transforms/helpers.h"

#include <stdlib.h>
#include <time.h>

/* clang-format off */
FORMULA(take_two, ivyc_dynamic_slice(in[0], in[1], 2, 0))
FORMULA(replace_two, ivyc_set_dynamic_slice(in[0], in[2], in[1], 0))
/* clang-format on */

CALLBACK(assign_two) {
    out[0] = ivyc_neg(in[2]);
    return ivyc_assign_dynamic_slice(user, in[2], in[1], 0);
}

static const ivyc_fn slicers[] = {take_two, replace_two, assign_two};

/* For two of five entries. From -1 a slice would run round to the start, and the last few are in
 * range only if they are cut to 32 bits or overflow. */
static const int64_t bad_offsets[] = {4, 5, -1, -6, -7, INT64_C(1) << 32, INT64_MAX, INT64_MIN};

static ivyc_tensor *offset_of(int64_t offset) {
    return ivyc_array(&offset, sizeof offset, IVYC_RANK0, IVYC_INT64);
}

EVERY_WAY_TEST(an_offset_out_of_range_is_an_index_error) {
    ivyc_tensor *x = REALS(1, 2, 3, 4, 5), *variable = ivyc_variable(x), *y;
    for (int i = 0; i < COUNT(slicers) * COUNT(bad_offsets); i++) {
        ivyc_function f = IVYC_FUNCTION(slicers[i % COUNT(slicers)], variable, 3, 1);
        ivyc_tensor *offset = offset_of(bad_offsets[i / COUNT(slicers)]);
        ASSERT_FAILS(run(row, f, IVYC_LIST(x, offset, REALS(8, 9)), &y), IVYC_ERROR_INDEX,
                     "out of range");
        if (is_on_gpu()) ASSERT_OK(ivyc_assign(variable, x)); /* a late error has spoiled it */
        ASSERT_VALUES(variable, 1, 2, 3, 4, 5);
    }
    ASSERT_VALUES(x, 1, 2, 3, 4, 5);
    ivyc_free(variable);
}

TEST(a_refusal_shows_the_arguments) {
    ivyc_tensor *x = counting(IVYC_INTS(2, 5), IVYC_FLOAT64), *variable = ivyc_variable(x);
    ASSERT_NULL(ivyc_dynamic_slice(x, INDEX(-1), 2, 1), IVYC_ERROR_INDEX,
                "dynamic_slice: offset -1 is out of range for a length of 2 along axis 1 of shape "
                "(2, 5)");
    ASSERT_NULL(ivyc_dynamic_slice(x, INDEX(0), 6, -1), IVYC_ERROR_SHAPE, "length 6 does not fit");
    ASSERT_NULL(ivyc_dynamic_slice(x, INDEX(0), -1, 0), IVYC_ERROR_SHAPE, "length -1");
    ASSERT_NULL(ivyc_dynamic_slice(x, INDEX(0), 1, 2), IVYC_ERROR_SHAPE, "axis 2");
    ASSERT_NULL(ivyc_dynamic_slice(x, NUMBER(0), 1, 0), IVYC_ERROR_DTYPE, "the offset is float64");
    ASSERT_NULL(ivyc_dynamic_slice(x, INDICES(0, 1), 1, 0), IVYC_ERROR_SHAPE,
                "the offset has shape (2");
    ASSERT_NULL(ivyc_set_dynamic_slice(x, REALS(1, 2, 3), INDEX(0), 0), IVYC_ERROR_SHAPE, "(3");
    ASSERT_FAILS(ivyc_assign_dynamic_slice(x, NUMBER(1), INDEX(0), 0), IVYC_ERROR_ARGUMENT,
                 "is not a variable");
    ASSERT_FAILS(ivyc_assign_dynamic_slice(variable, REALS(1, 2), INDEX(4), 1), IVYC_ERROR_INDEX,
                 "assign_dynamic_slice: offset 4");
    ASSERT_SAME_BITS(variable, x);
    ivyc_free(variable);
}

/* The value overlaps the part that it replaces. */
CALLBACK(shift_right) {
    out[0] = ivyc_dynamic_slice(user, in[0], 3, 0);
    return ivyc_assign_dynamic_slice(user, out[0], plus(in[0], 1), 0);
}

BACKEND_LOOP_TEST(one_plan_serves_every_offset_and_old_values_stay, 2) {
    ivyc_tensor *variable = ivyc_variable(REALS(1, 2, 3, 4, 5)), *first, *second;
    ivyc_compiled *fn = ivyc_compile_fn(shift_right, variable, 1, 1);
    ivyc_compiled_set_eager(fn, row == 0);
    ASSERT_OK(ivyc_call(fn, IVYC_LIST(TENSOR(IVYC_INT32, IVYC_RANK0, 1)), &first));
    ivyc_tensor *between = ivyc_stop_gradient(variable);
    ASSERT_OK(ivyc_call(fn, IVYC_LIST(TENSOR(IVYC_INT32, IVYC_RANK0, -5)), &second));
    ASSERT_VALUES(first, 2, 3, 4);
    ASSERT_VALUES(between, 1, 2, 2, 3, 4);
    ASSERT_VALUES(second, 1, 2, 2);
    ASSERT_VALUES(variable, 1, 1, 2, 2, 4);
    ck_assert_int_eq(ivyc_compiled_traces(fn), row);
    ivyc_compiled_free(fn);
    ivyc_free(variable);
}

CALLBACK(assign_twice) {
    ivyc_status status = ivyc_assign_dynamic_slice(user, ivyc_scalar(-1), in[0], 0);
    return status == IVYC_OK ? ivyc_assign_dynamic_slice(user, ivyc_scalar(-2), in[1], 0) : status;
}

/* The variable is large and has its memory to itself, so that it is updated in place. */
BACKEND_TEST(a_compiled_call_that_fails_undoes_its_earlier_updates) {
    enum { LENGTH = 5000 };
    ivyc_tensor *x = counting(IVYC_INTS(LENGTH), IVYC_FLOAT64), *variable = ivyc_variable(x);
    ivyc_function f = IVYC_FUNCTION(assign_twice, variable, 2, 0);
    ASSERT_OK(run(COMPILED, f, IVYC_LIST(INDEX(1), INDEX(2)), NULL));
    ASSERT_VALUES(ivyc_slice(variable, ":5"), 0, -1, -2, 3, 4);
    ASSERT_OK(run(COMPILED, f, IVYC_LIST(INDEX(2), INDEX(1)), NULL));
    ASSERT_FAILS(run(COMPILED, f, IVYC_LIST(INDEX(3), INDEX(LENGTH)), NULL), IVYC_ERROR_INDEX,
                 "out of range");
    if (!is_on_gpu()) ASSERT_VALUES(ivyc_slice(variable, ":5"), 0, -2, -1, 3, 4);
    ivyc_free(variable);
}

/* clang-format off */
FORMULA(move_entry, ivyc_set_dynamic_slice(in[0], plus(ivyc_dynamic_slice(in[0], in[1], 1, 0), 1), plus(in[1], 1), 0))
/* clang-format on */

CALLBACK(move_entry_of_user) {
    return ivyc_assign_dynamic_slice(user, plus(ivyc_dynamic_slice(user, in[0], 1, 0), 1),
                                     plus(in[0], 1), 0);
}

CALLBACK(count_up) {
    ivyc_status status = ivyc_scan(FN(move_entry, 2, 1), in, 1, out, NULL);
    return status == IVYC_OK
               ? ivyc_scan(IVYC_FUNCTION(move_entry_of_user, user, 1, 0), &in[1], 0, NULL, NULL)
               : status;
}

/* A copy of the whole at each step would take ten times as long as is allowed. Only processor time
 * counts, and not the C compiler's. */
LOOP_TEST(an_update_costs_only_the_slice, 2) {
    enum { LENGTH = 1 << 20, STEPS = 1000, COPIES = 10, ALLOWED_COPIES = 3 * STEPS / 10 };
    setenv("IVYC_NUM_THREADS", "1", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    ivyc_tensor *x = ivyc_add(ivyc_zeros(IVYC_INTS(LENGTH), IVYC_FLOAT64), ivyc_scalar(0)), *y;
    ivyc_tensor *variable = ivyc_variable(x), *offsets = counting(IVYC_INTS(STEPS), IVYC_INT64);
    clock_t start = clock();
    for (int i = 0; i < COPIES; i++) ivyc_free(ivyc_set_slice(x, ivyc_scalar(1), "0"));
    clock_t copied = clock();
    ASSERT_OK(run(row, IVYC_FUNCTION(count_up, variable, 2, 1), IVYC_LIST(x, offsets), &y));
    for (int i = 0; i < STEPS; i++)
        ASSERT_OK(move_entry_of_user(IVYC_LIST(ivyc_scalar_int(STEPS + i)), NULL, variable));
    ck_assert_int_lt(clock() - copied, (copied - start) / COPIES * ALLOWED_COPIES);
    ASSERT_VALUES(ivyc_slice(y, "%d", STEPS), STEPS);
    ASSERT_VALUES(ivyc_slice(variable, "%d", 2 * STEPS), 2 * STEPS);
    ivyc_free(variable);
}

/* Even a device learns of this one at once, so the variable is not spoiled. */
BACKEND_TEST(a_scalar_offset_is_refused_before_anything_is_written) {
    ivyc_tensor *variable = ivyc_variable(REALS(1, 2, 3));
    ASSERT_FAILS(ivyc_assign_dynamic_slice(variable, REALS(9), ivyc_scalar_int(7), 0),
                 IVYC_ERROR_INDEX, "offset 7");
    ASSERT_VALUES(variable, 1, 2, 3);
    ivyc_free(variable);
}
