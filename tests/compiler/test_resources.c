/* Compiled functions keep within the memory and stack that their work calls for. */
#include "tests/support.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { ROWS = 1024, COLUMNS = 2048 };

static ivyc_tensor *run(ivyc_compiled *fn, ivyc_tensor *const *inputs) {
    ivyc_tensor *output;
    ASSERT_OK(ivyc_call(fn, inputs, &output));
    ASSERT_FINE(ivyc_compiled_fallback(fn));
    return output;
}

struct cache {
    ivyc_tensor *rows;
    const char *part;
};

/* Writes a number into part of the rows, and then looks some up, which may fail. */
static ivyc_status write_then_gather(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    const struct cache *cache = user;
    ivyc_status status = ivyc_assign_slice(cache->rows, inputs[0], "%s", cache->part);
    outputs[0] = ivyc_slice(ivyc_gather(cache->rows, inputs[1], 0), ":, 0");
    return status;
}

LOOP_TEST(a_slice_written_before_a_call_costs_the_slice_and_is_undone_on_failure, 3) {
    static const char *const parts[] = {"2", "2:7:4", "2:3, :5"};
    struct cache cache = {ivyc_variable(ivyc_ones(IVYC_INTS(ROWS, COLUMNS), IVYC_FLOAT32)),
                          parts[row]};
    ASSERT_OK(
        ivyc_assign_slice(cache.rows, ivyc_scalar(1), "0")); /* ends the sharing with the ones */
    ivyc_compiled *fn = ivyc_compile_fn(write_then_gather, &cache, 2, 1);
    ivyc_pool_trim();
    ASSERT_VALUES(run(fn, (ivyc_tensor *[]){VECTOR(5), VECTOR_OF(IVYC_INT64, 1, 2)}), 1, 5);
    ck_assert_uint_lt(ivyc_pool_bytes(), sizeof(float) * ROWS * COLUMNS / 4);

    ivyc_tensor *output, *bad[] = {VECTOR(7), VECTOR_OF(IVYC_INT64, 1, ROWS)};
    ASSERT_FAILS(ivyc_call(fn, bad, &output), IVYC_ERROR_INDEX, "out of range");
    ASSERT_VALUES(ivyc_slice(cache.rows, "1:4, 4"), 1, 5, 1);
    ivyc_compiled_free(fn);
    ivyc_free(cache.rows);
}

/* The second write covers part of the first, so they must be undone in the right order. */
static ivyc_status write_twice_then_gather(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                           void *rows) {
    ivyc_tensor *pair = ivyc_broadcast_to(inputs[0], IVYC_INTS(2, 1));
    ASSERT_OK(ivyc_assign_dynamic_slice(rows, pair, inputs[1], 0));
    ASSERT_OK(ivyc_assign_dynamic_slice(rows, ivyc_neg(pair), inputs[2], 0));
    outputs[0] = ivyc_slice(ivyc_gather(rows, inputs[3], 0), ":, 0");
    return IVYC_OK;
}

#define AT(...) VECTOR_OF(IVYC_INT64, __VA_ARGS__)

TEST(dynamic_slices_cost_the_slice_and_are_undone_on_failure) {
    ivyc_tensor *rows = ivyc_variable(ivyc_ones(IVYC_INTS(ROWS, COLUMNS), IVYC_FLOAT32)), *output;
    ASSERT_OK(ivyc_assign_slice(rows, ivyc_scalar(1), "0")); /* ends the sharing with the ones */
    ivyc_compiled *fn = ivyc_compile_fn(write_twice_then_gather, rows, 4, 1);
    ivyc_pool_trim();
    ASSERT_VALUES(run(fn, IVYC_LIST(VECTOR(5), AT(1), AT(2), AT(0, 1, 2, 3))), 1, 5, -5, -5);
    ck_assert_uint_lt(ivyc_pool_bytes(), sizeof(float) * ROWS * COLUMNS / 4);

    ASSERT_FAILS(ivyc_call(fn, IVYC_LIST(VECTOR(7), AT(0), AT(1), AT(0, 1, 2, ROWS)), &output),
                 IVYC_ERROR_INDEX, "out of range");
    ASSERT_FAILS(ivyc_call(fn, IVYC_LIST(VECTOR(7), AT(3), AT(ROWS - 1), AT(0, 1, 2, 3)), &output),
                 IVYC_ERROR_INDEX, "out of range");
    ASSERT_VALUES(ivyc_slice(rows, ":5, 4"), 1, 5, -5, -5, 1);
    ASSERT_VALUES(ivyc_slice(rows, "-1, 4"), 1);
    ivyc_compiled_free(fn);
    ivyc_free(rows);
}

static ivyc_status write_row(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_set_dynamic_slice(inputs[0], ivyc_scalar(9), inputs[1], 0);
    return IVYC_OK;
}

static ivyc_status leave_rows(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = inputs[0];
    return IVYC_OK;
}

static ivyc_status write_valid_row(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    return ivyc_cond(ivyc_less(inputs[1], ivyc_scalar_int(ROWS)),
                     IVYC_FUNCTION(write_row, user, 2, 1), IVYC_FUNCTION(leave_rows, user, 2, 1),
                     inputs, outputs);
}

static ivyc_status write_rows(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    return ivyc_scan(IVYC_FUNCTION(write_valid_row, user, 2, 1), inputs, 1, outputs, NULL);
}

/* A second copy of the rows would be in the pool afterwards. */
LOOP_TEST(a_loop_updates_its_carried_value_in_place_even_in_a_branch, 2) {
    ivyc_tensor *in[] = {ivyc_ones(IVYC_INTS(ROWS, COLUMNS), IVYC_FLOAT32), AT(1, ROWS, 3, 4)},
                *out;
    ivyc_compiled *fn = ivyc_compile_fn(write_rows, NULL, 2, 1);
    ivyc_pool_trim();
    ASSERT_OK(row ? ivyc_call(fn, in, &out) : write_rows(in, &out, NULL));
    ck_assert_uint_lt(ivyc_pool_bytes(), sizeof(float) * ROWS * COLUMNS / 4);
    ASSERT_VALUES(ivyc_slice(out, ":6, 7"), 1, 9, 1, 9, 9, 1);
    ASSERT_VALUES(ivyc_slice(in[0], ":2, 7"), 1, 1);
    ivyc_compiled_free(fn);
}

static ivyc_status scale_by_variable(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    outputs[0] = ivyc_mul(inputs[0], *(ivyc_tensor **)user);
    return IVYC_OK;
}

TEST(a_variable_that_is_freed_and_replaced_is_not_used_on) {
    ivyc_tensor *x = VECTOR(1, 2), *factor = ivyc_variable(VECTOR(3));
    ivyc_compiled *fn = ivyc_compile_fn(scale_by_variable, &factor, 1, 1);
    ASSERT_VALUES(run(fn, &x), 3, 6);
    ivyc_free(factor);
    factor = ivyc_variable(VECTOR(10));
    ASSERT_VALUES(run(fn, &x), 10, 20);
    ivyc_free(factor);
    ASSERT_FAILS(ivyc_call(fn, &x, &x), IVYC_ERROR_ARGUMENT, "stale");
    ivyc_compiled_free(fn);
}

static ivyc_status with_unused_bad_index(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                         void *user) {
    (void)user;
    ivyc_gather(VECTOR(1), VECTOR_OF(IVYC_INT64, 9), 0);
    outputs[0] = ivyc_neg(inputs[0]);
    return IVYC_OK;
}

TEST(unused_work_on_constants_is_dropped_before_it_can_fail) {
    ivyc_compiled *fn = ivyc_compile_fn(with_unused_bad_index, NULL, 1, 1);
    ASSERT_VALUES(run(fn, (ivyc_tensor *[]){VECTOR(2)}), -2);
    ivyc_compiled_free(fn);
}

enum { UPDATES = 2000, SPACING = 7 };

static ivyc_status scattered_updates(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                     void *user) {
    (void)user;
    outputs[0] = inputs[0];
    for (int i = 0; i < UPDATES; i++)
        outputs[0] = ivyc_set_slice(outputs[0], ivyc_scalar(1), "%d", i * 769 % UPDATES * SPACING);
    return IVYC_OK;
}

TEST(scattered_updates_are_planned_in_little_memory) {
    setenv("IVYC_CC", "/no/compiler", 1); /* the planning is what is measured */
    ivyc_compiled *fn = ivyc_compile_fn(scattered_updates, NULL, 1, 1);
    ivyc_tensor *x = ivyc_zeros(IVYC_INTS((int64_t)UPDATES * SPACING), IVYC_FLOAT32), *y;
    ASSERT_OK(ivyc_call(fn, &x, &y));
    ASSERT_VALUES(ivyc_reduce_sum(y, IVYC_ALL_AXES, false), UPDATES);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (!SANITIZED) ck_assert_int_lt(usage.ru_maxrss, 200 << 10);
    ivyc_compiled_free(fn);
}

enum { STEPS = 250 };

/* With x = 1 every step gives 1 and doubles the slope, which must keep all the steps' values. */
static ivyc_tensor *masked_squares(ivyc_tensor *const *xs, void *mask) {
    ivyc_tensor *x = xs[0];
    for (int i = 0; i < STEPS; i++) x = ivyc_square(x);
    return ivyc_reduce_sum(ivyc_where(mask, x, ivyc_scalar(0)), IVYC_ALL_AXES, false);
}

static ivyc_status slope_of_masked_squares(ivyc_tensor *const *inputs, ivyc_tensor **outputs,
                                           void *user) {
    (void)user;
    return ivyc_execute_with_gradients(masked_squares, inputs[1], inputs, 1, NULL, outputs);
}

static void *run_long_kernel(void *slope) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_compiled *fn = ivyc_compile_fn(slope_of_masked_squares, NULL, 2, 1);
    ivyc_tensor *inputs[] = {ivyc_ones(IVYC_INTS(1000), IVYC_FLOAT64),
                             ivyc_ones(IVYC_INTS(1000), IVYC_BOOL)};
    *(double *)slope = ivyc_item(ivyc_slice(run(fn, inputs), "-1"));
    ivyc_compiled_free(fn);
    ivyc_scope_end(scope);
    return NULL;
}

LONG_TEST(a_long_kernel_fits_a_small_stack, 1, true) {
    pthread_attr_t small;
    pthread_t thread;
    double slope = 0;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SANITIZED ? 4 << 20 : 256 << 10);
    ck_assert_int_eq(pthread_create(&thread, &small, run_long_kernel, &slope), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
    ck_assert_double_eq(slope, ldexp(1, STEPS));
}
