/* A caller's buffer as a tensor: it is never written, and it is given back once. */
#include "tests/support.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE_CELLS = 1024 };

static int deletions;
static pthread_t deleting_thread;

static void count_deletion(void *user) {
    ck_assert_ptr_eq(user, &deletions);
    deletions++;
    deleting_thread = pthread_self();
}

static ivyc_tensor *wrap(const void *data, size_t bytes, ivyc_ints shape, ivyc_dtype dtype) {
    return ivyc_wrap(data, bytes, shape, dtype, count_deletion, &deletions);
}

/* 1, 2, 3, ... in memory where a write faults, and so does a read past the end. */
static ivyc_tensor *read_only(int cells) {
    size_t bytes = (size_t)getpagesize();
    char *page = mmap(NULL, 2 * bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    float *first = (float *)(void *)(page + bytes) - cells;
    for (int i = 0; i < cells; i++) first[i] = (float)i + 1;
    ck_assert(!mprotect(page, bytes, PROT_READ) && !mprotect(page + bytes, bytes, PROT_NONE));
    return wrap(first, (size_t)cells * sizeof *first, IVYC_INTS(cells), IVYC_FLOAT32);
}

static void *free_tensor(void *x) {
    ivyc_free(x);
    return NULL;
}

TEST(the_last_user_calls_the_deleter) {
    ivyc_tensor *x = read_only(PAGE_CELLS), *view = ivyc_keep(ivyc_slice(x, "1:3"));
    ivyc_free(x);
    ASSERT_VALUES(view, 2, 3);
    ck_assert_int_eq(deletions, 0);
    size_t pooled = ivyc_pool_bytes();
    pthread_t thread;
    pthread_create(&thread, NULL, free_tensor, view);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(ivyc_pool_bytes(), pooled);
    ivyc_pool_trim();
    ck_assert(deletions == 1 && pthread_equal(deleting_thread, thread));
}

BACKEND_TEST(it_stays_on_the_host) {
    static const int32_t cells[] = {4, 5};
    ivyc_tensor *x = ivyc_wrap(cells, sizeof cells, IVYC_INTS(2), IVYC_INT32, NULL, NULL);
    ck_assert_str_eq(ivyc_get_device(x), "cpu");
    ASSERT_VALUES(ivyc_to_backend(x, test_backend), 4, 5);
}

TEST(loops_need_no_alignment_or_padding) {
    for (int cells = 1; cells < 70; cells++) {
        ivyc_tensor *x = read_only(cells), *copy = ivyc_arange(1, cells + 1, 1, IVYC_FLOAT32);
        ASSERT_SAME_BITS(ivyc_log(x), ivyc_log(copy));
        ASSERT_SAME_BITS(ivyc_softmax(x, 0), ivyc_softmax(copy, 0));
        ASSERT_SAME_BITS(ivyc_matmul(x, x), ivyc_matmul(copy, copy));
        ASSERT_VALUES(ivyc_reduce_max(x, IVYC_ALL_AXES, false), cells);
    }
}

TEST(an_empty_buffer_may_be_null) {
    ivyc_tensor *x = wrap(NULL, 0, IVYC_INTS(2, 0), IVYC_BOOL);
    ASSERT_VALUES(ivyc_reduce_sum(x, IVYC_INTS(1), false), 0, 0);
    ivyc_free(x);
    ck_assert_int_eq(deletions, 1);
}

TEST(a_failure_leaves_the_buffer_with_the_caller) {
    static _Alignas(8) const uint8_t bytes[16] = {0, 1, 2};
    ASSERT_NULL(wrap(bytes, 8, IVYC_INTS(3), IVYC_INT32), IVYC_ERROR_SHAPE, "takes 12 bytes");
    ASSERT_NULL(wrap(NULL, 4, IVYC_INTS(1), IVYC_INT32), IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_NULL(wrap(bytes, 4, IVYC_INTS(1), 0), IVYC_ERROR_DTYPE, "not an element type");
    ASSERT_NULL(wrap(bytes + 4, 8, IVYC_RANK0, IVYC_INT64), IVYC_ERROR_ARGUMENT, "not aligned");
    ASSERT_NULL(wrap(bytes, 4, IVYC_INTS(2, 2), IVYC_BOOL), IVYC_ERROR_DTYPE, "the byte 2");
    ASSERT_NULL(wrap(bytes + 2, 1, IVYC_RANK0, IVYC_BOOL), IVYC_ERROR_DTYPE, "the byte 2");
    ck_assert_int_eq(deletions, 0);
    ASSERT_VALUES(wrap(bytes, 2, IVYC_INTS(2), IVYC_BOOL), 0, 1);
}

static ivyc_tensor *sole_variable(void) {
    ivyc_tensor *x = read_only(4), *variable = ivyc_variable(x);
    ivyc_free(x);
    return variable;
}

static ivyc_status double_variable(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)inputs, (void)outputs;
    return ivyc_assign(user, ivyc_add(user, user));
}

TEST(a_variable_moves_out_before_it_changes) {
    ivyc_tensor *ones = VECTOR(1, 1, 1, 1), *one = ivyc_scalar(1), *x[6];
    for (int i = 0; i < COUNT(x); i++) x[i] = sole_variable();
    ck_assert_int_eq(deletions, 0);
    ASSERT_OK(ivyc_assign_slice(x[0], one, "2:"));
    ASSERT_VALUES(x[0], 1, 2, 1, 1);
    ASSERT_OK(ivyc_gradient_descent_update(&x[1], &ones, 1, one));
    ASSERT_VALUES(x[1], 0, 1, 2, 3);
    ivyc_tensor *steps = ivyc_variable(ivyc_scalar(0));
    ASSERT_OK(ivyc_adam_update(&x[2], &ones, &x[3], &x[4], 1, steps, one, NULL));
    ivyc_compiled *compiled = ivyc_compile_fn(double_variable, x[5], 0, 0);
    ASSERT_OK(ivyc_call(compiled, NULL, NULL));
    ASSERT_VALUES(x[5], 2, 4, 6, 8);
    ck_assert_int_eq(deletions, COUNT(x));
    ivyc_compiled_free(compiled);
    ivyc_free(steps);
    for (int i = 0; i < COUNT(x); i++) ivyc_free(x[i]);
}

static ivyc_status overwrite_first(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    static const bool kept[] = {true, true, true, false};
    ivyc_tensor *mask = wrap(kept, sizeof kept, IVYC_INTS(4), IVYC_BOOL);
    ivyc_tensor *changed =
        ivyc_set_slice(ivyc_reshape(inputs[0], IVYC_INTS(2, 2)), ivyc_scalar(9), "0, 0");
    outputs[0] = ivyc_where(mask, ivyc_reshape(changed, IVYC_INTS(4)), ivyc_scalar(0));
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

LOOP_TEST(a_compiled_function_only_reads_it, 2) {
    if (row) ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_compiled *compiled = ivyc_compile_fn(overwrite_first, NULL, 1, 1);
    ivyc_tensor *x = read_only(4), *y;
    ASSERT_OK(ivyc_call(compiled, &x, &y));
    ASSERT_VALUES(y, 9, 2, 3, 0);
    ivyc_free(x);
    ck_assert_int_eq(deletions, 1);
    ivyc_compiled_free(compiled);
    ck_assert_int_eq(deletions, 2);
}

static ivyc_tensor *energy(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *weighted = ivyc_mul(xs[0], read_only(2));
    return ivyc_add(ivyc_reduce_sum(weighted, IVYC_ALL_AXES, false), ivyc_slice(xs[0], "0"));
}

TEST(a_gradient_only_reads_it) {
    ivyc_tensor *x = read_only(2), *slope;
    ASSERT_OK(ivyc_execute_with_gradients(energy, NULL, &x, 1, NULL, &slope));
    ASSERT_VALUES(slope, 2, 2);
    ck_assert_int_eq(deletions, 1);
}

BACKEND_TEST(array_like_follows_its_model) {
    static const int32_t cells[] = {4, 5};
    ivyc_tensor *like = VECTOR(0, 0);
    ASSERT_OK(ivyc_set_backend("ref"));
    ASSERT_SAME_BITS(ivyc_array_like(like, cells, sizeof cells, IVYC_INT32), VECTOR(4, 5));
    ck_assert_str_eq(ivyc_get_backend(ivyc_array_like(like, cells, sizeof cells, IVYC_INT32)),
                     ivyc_get_backend(like));
    ASSERT_NULL(ivyc_array_like(like, cells, 4, IVYC_INT32), IVYC_ERROR_SHAPE, "takes 8 bytes");
}
