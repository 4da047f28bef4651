/* A fault that only a kernel finds spoils what depends on it, and nothing else. */
#include "include/private/tools.h"
#include "tests/backends/device/gpu.h"

#include <pthread.h>

#define BAD_INDEX "index 7 is out of range for an axis of length 3"

static ivyc_tensor *take(int index) {
    return ivyc_gather(VECTOR(10, 20, 30), VECTOR_OF(IVYC_INT64, index), 0);
}

GPU_TEST(every_read_of_a_spoiled_value_fails) {
    ivyc_tensor *before = take(1), *bad = take(7), *after = take(2), *derived = ivyc_neg(bad);
    ASSERT_VALUES(after, 30);
    for (int turn = 0; turn < 2; turn++) {
        ASSERT_SPOILED(bad, IVYC_ERROR_INDEX, "in an earlier gather, " BAD_INDEX);
        ASSERT_SPOILED(derived, IVYC_ERROR_INDEX, BAD_INDEX);
        ASSERT_SPOILED(ivyc_add(before, ivyc_slice(bad, "0")), IVYC_ERROR_INDEX, BAD_INDEX);
        ASSERT_VALUES(before, 20);
    }
    ASSERT_OK(ivyc_synchronize());
}

GPU_TEST(synchronize_reports_a_fault_once_even_if_its_result_is_gone) {
    ivyc_free(take(7));
    ck_assert_int_eq(ivyc_synchronize(), IVYC_ERROR_INDEX);
    ASSERT_ERROR(IVYC_ERROR_INDEX, BAD_INDEX);
    ASSERT_OK(ivyc_synchronize());
}

GPU_LOOP_TEST(a_pooled_buffer_starts_clean, 2) {
    ivyc_tensor *x = VECTOR(4), *bad = take(7);
    if (row) ASSERT_SPOILED(bad, IVYC_ERROR_INDEX, BAD_INDEX);
    ivyc_free(bad);
    ASSERT_VALUES(ivyc_neg(x), -4);
}

GPU_TEST(faults_are_told_apart_among_many_unchecked_calls) {
    enum { CALLS = 200 };
    ivyc_tensor *x = VECTOR(10, 20, 30), *results[CALLS];
    for (int i = 0; i < CALLS; i++)
        results[i] = ivyc_gather(x, ivyc_cast(ivyc_scalar_int(i % 9 ? 1 : 100 + i), IVYC_INT64), 0);
    for (int i = 0; i < CALLS; i++) {
        char text[32];
        snprintf(text, sizeof text, "index %d ", 100 + i);
        if (i % 9)
            ASSERT_VALUES(results[i], 20);
        else
            ASSERT_SPOILED(results[i], IVYC_ERROR_INDEX, text);
    }
}

GPU_LOOP_TEST(a_spoiled_variable_fails_until_it_is_assigned, 3) {
    ivyc_tensor *v = ivyc_variable(VECTOR(1)), *bad = take(7);
    ASSERT_OK(row == 0   ? ivyc_assign(v, bad)
              : row == 1 ? ivyc_assign_slice(v, bad, "0:1")
                         : ivyc_gradient_descent_update(&v, &bad, 1, ivyc_scalar(1)));
    ASSERT_SPOILED(v, IVYC_ERROR_INDEX, BAD_INDEX);
    ASSERT_OK(ivyc_gradient_descent_update(&v, (ivyc_tensor *[]){VECTOR(1)}, 1, ivyc_scalar(1)));
    ASSERT_SPOILED(v, IVYC_ERROR_INDEX, BAD_INDEX);
    ASSERT_OK(ivyc_assign(v, VECTOR(5)));
    ASSERT_VALUES(v, 5);
    ivyc_free(v);
}

CALLBACK(add_entry) {
    ivyc_tensor *entry = ivyc_gather(VECTOR(10, 20, 30), in[0], 0);
    ASSERT_OK(ivyc_assign(variables[0], ivyc_add(variables[0], entry)));
}

CALLBACK(reset) { ASSERT_OK(ivyc_assign(variables[0], ivyc_add(in[0], in[0]))); }

/* By the fifth call it is a graph that finds the fault. */
GPU_LOOP_TEST(a_compiled_function_spoils_its_variables, 2) {
    ivyc_tensor *v = ivyc_variable(VECTOR(0)), *index = ivyc_variable(VECTOR_OF(IVYC_INT64, 1));
    ivyc_tensor *seven = VECTOR_OF(IVYC_INT64, 7), *three = VECTOR(3);
    ivyc_compiled *fn = ivyc_compile_fn(add_entry, &v, 1, 0),
                  *heal = ivyc_compile_fn(reset, &v, 1, 0);
    for (int call = 0; call < 5 * row; call++) ASSERT_RUNS(fn, &index, NULL);
    ASSERT_VALUES(v, 100 * row);
    ASSERT_OK(ivyc_assign_slice(index, seven, "..."));
    ASSERT_RUNS(fn, &index, NULL);
    ASSERT_OK(ivyc_assign_slice(index, ivyc_scalar_int(0), "..."));
    ASSERT_RUNS(fn, &index, NULL);
    ASSERT_SPOILED(v, IVYC_ERROR_INDEX, BAD_INDEX);
    ASSERT_RUNS(heal, &three, NULL);
    ASSERT_RUNS(fn, &index, NULL);
    ASSERT_VALUES(v, 16);
    ASSERT_OK(ivyc_synchronize());
    ivyc_compiled_free(fn);
    ivyc_compiled_free(heal);
    ivyc_free(index);
    ivyc_free(v);
}

GPU_TEST(the_first_singular_matrix_is_named) {
    ivyc_tensor *batch = ivyc_identity(2, IVYC_INTS(30, 40), IVYC_FLOAT32);
    batch = ivyc_set_slice(ivyc_set_slice(batch, ivyc_scalar(0), "29, 1"), ivyc_scalar(0), "7, 33");
    ASSERT_SPOILED(ivyc_inv(batch), IVYC_ERROR_NUMERICAL, "at [7, 33] in the batch is singular");
}

/* Odd threads make faults. Gives non-NULL if anything was not as it should be. */
static void *work_beside_others(void *number) {
    bool faulty = *(int *)number % 2, fine = ivyc_set_backend("opencl") == IVYC_OK;
    for (int turn = 0; turn < 100 && fine; turn++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *x = ivyc_arange(0, 50, 1, IVYC_FLOAT32),
                    *index = ivyc_cast(ivyc_scalar_int(faulty ? 50 : turn / 2), IVYC_INT64),
                    *result = ivyc_add(ivyc_gather(x, index, 0), sum_of(x));
        fine = ivyc_synchronize() == (faulty ? IVYC_ERROR_INDEX : IVYC_OK);
        int expected = 1225 + turn / 2;
        fine &= faulty ? isnan(ivyc_item(result)) : ivyc_item(result) == expected;
        ivyc_scope_end(scope);
    }
    return fine ? NULL : number;
}

GPU_TEST(threads_get_only_their_own_faults) {
    pthread_t threads[4];
    int numbers[] = {0, 1, 2, 3};
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work_beside_others, &numbers[i]), 0);
    for (int i = 0; i < COUNT(threads); i++) {
        void *problem;
        ck_assert_int_eq(pthread_join(threads[i], &problem), 0);
        ck_assert_ptr_null(problem);
    }
}

static void *make_a_fault(void *unused) {
    (void)unused;
    ivyc_scope scope = ivyc_scope_begin();
    ASSERT_OK(ivyc_set_backend("opencl"));
    take(7);
    ivyc_scope_end(scope);
    return NULL;
}

static void *only_synchronize(void *status) {
    ASSERT_OK(ivyc_set_backend("opencl"));
    *(ivyc_status *)status = ivyc_synchronize();
    return NULL;
}

GPU_TEST(a_new_thread_does_not_inherit_a_fault) {
    ivyc_status status = IVYC_ERROR_BACKEND;
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        ck_assert_int_eq(
            pthread_create(&thread, NULL, i ? only_synchronize : make_a_fault, &status), 0);
        pthread_join(thread, NULL);
    }
    ck_assert_int_eq(status, IVYC_OK);
}

GPU_TEST(timing_does_not_move_a_fault_to_another_call) {
    ivyc_tensor *vs[] = {ivyc_variable(VECTOR(0)), ivyc_variable(VECTOR(0))}, *one = VECTOR(1);
    ivyc_timer *timer = ivyc_private_timer_new(NULL);
    ivyc_private_timer_attach(timer);
    ivyc_tensor *bad = take(7);
    ASSERT_OK(ivyc_gradient_descent_update(vs, (ivyc_tensor *[]){one, one}, 2, one));
    ASSERT_VALUES(ivyc_concatenate(vs, 2, 0), -1, -1);
    ASSERT_SPOILED(bad, IVYC_ERROR_INDEX, BAD_INDEX);
    ivyc_private_timer_attach(NULL);
    ivyc_private_timer_free(timer);
    for (int i = 0; i < 2; i++) ivyc_free(vs[i]);
}
