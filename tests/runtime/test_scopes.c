/* Ownership. Under IVYC_DEBUG a freed handle is reported, which shows who freed what. */
#include "tests/support.h"

#include <pthread.h>

SUITE_SWITCH("IVYC_DEBUG=1");

#define ASSERT_FREED(x) ASSERT_NULL(ivyc_neg(x), IVYC_ERROR_ARGUMENT, "neg: a stale handle")

TEST(ending_a_scope_frees_it_and_those_inside) {
    ivyc_tensor *before = VECTOR(1);
    ivyc_scope outer = ivyc_scope_begin();
    ivyc_tensor *a = VECTOR(2);
    ivyc_scope inner = ivyc_scope_begin();
    ivyc_tensor *b = VECTOR(3);
    ivyc_scope_end(outer);
    ASSERT_FREED(a);
    ASSERT_FREED(b);
    ASSERT_VALUES(before, 1);
    ivyc_scope_end(inner);
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "scope_end: the scope is not open");
}

TEST(escape_goes_out_by_one_scope) {
    ivyc_tensor *older = VECTOR(1);
    ivyc_scope outer = ivyc_scope_begin(), inner = ivyc_scope_begin();
    ivyc_tensor *x = ivyc_escape(ivyc_escape(VECTOR(2)));
    ck_assert_ptr_eq(ivyc_escape(older), older);
    ivyc_scope_end(inner);
    ASSERT_VALUES(x, 2);
    ivyc_scope_end(outer);
    ASSERT_FREED(x);
    ASSERT_VALUES(older, 1);
}

TEST(kept_tensors_and_variables_belong_to_the_caller) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *kept = ivyc_keep(VECTOR(1)), *variable = ivyc_variable(VECTOR(2));
    ivyc_scope_end(scope);
    ASSERT_VALUES(ivyc_add(kept, variable), 3);
    ivyc_free(kept);
    ivyc_free(variable);
    ASSERT_FREED(kept);
    ASSERT_FREED(variable);
}

TEST(clear_spares_the_survivors_and_stays_open) {
    ivyc_tensor *older = VECTOR(1);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *a = VECTOR(2), *dropped = VECTOR(3);
    ivyc_scope_begin();
    ivyc_tensor *deeper = VECTOR(4), *survivors[] = {a, NULL, deeper, a, older, IVYC_NONE};
    ivyc_scope_clear(scope, survivors, COUNT(survivors));
    ASSERT_FREED(dropped);
    ivyc_tensor *later = ivyc_add(a, deeper);
    ASSERT_VALUES(later, 6);
    ivyc_scope_end(scope);
    ASSERT_FREED(a);
    ASSERT_FREED(deeper);
    ASSERT_FREED(later);
    ASSERT_VALUES(older, 1);
}

TEST(every_call_gives_a_new_handle_and_views_outlive_their_source) {
    ivyc_tensor *x = VECTOR(1, 2, 3);
    ivyc_tensor *same[] = {ivyc_cast(x, IVYC_FLOAT32), ivyc_reshape(x, IVYC_INTS(3)),
                           ivyc_slice(x, "..."),       ivyc_to_backend(x, ivyc_get_backend(x)),
                           ivyc_concatenate(&x, 1, 0), ivyc_stop_gradient(x)};
    ivyc_free(x);
    for (int i = 0; i < COUNT(same); i++) ASSERT_VALUES(same[i], 1, 2, 3);
}

TEST(a_stale_handle_is_reported_and_never_reused) {
    ivyc_tensor *x = VECTOR(1);
    ivyc_free(x);
    ck_assert_ptr_ne(VECTOR(2), x);
    ivyc_free(x);
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "free: a stale handle");
    ASSERT_NULL(ivyc_add(x, x), IVYC_ERROR_ARGUMENT, "add: a stale handle");
    ASSERT_NULL(ivyc_keep(x), IVYC_ERROR_ARGUMENT, "keep: a stale handle");
    ASSERT_NULL(ivyc_escape(x), IVYC_ERROR_ARGUMENT, "escape: a stale handle");
    ck_assert_int_eq(ivyc_size(x), -1);
    ivyc_free(IVYC_NONE);
    ASSERT_VALUES(ivyc_clip(VECTOR(5), IVYC_NONE, ivyc_scalar(2)), 2);
}

struct made {
    ivyc_scope outside;
    ivyc_tensor *plain, *escaped, *kept, *unclosed;
};

static ivyc_tensor *make_several(ivyc_tensor *const *xs, void *user) {
    struct made *made = user;
    ivyc_scope_end(made->outside);
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "the scope was opened outside this callback");
    made->plain = VECTOR(1);
    made->escaped = ivyc_escape(VECTOR(2));
    made->kept = ivyc_keep(VECTOR(3));
    ivyc_scope_begin();
    return made->unclosed = ivyc_square(xs[0]);
}

TEST(a_callback_has_a_scope_of_its_own) {
    struct made made = {.outside = ivyc_scope_begin()};
    ivyc_tensor *x = VECTOR(3), *value, *grad;
    ASSERT_OK(ivyc_execute_with_gradients(make_several, &made, &x, 1, &value, &grad));
    ASSERT_FREED(made.plain);
    ASSERT_VALUES(made.escaped, 2);
    ASSERT_VALUES(value, 9);
    ivyc_scope_end(made.outside);
    ASSERT_FREED(made.escaped);
    ASSERT_FREED(made.unclosed);
    ASSERT_FREED(value);
    ASSERT_FREED(grad);
    ASSERT_VALUES(made.kept, 3);
    ivyc_free(made.kept);
}

static ivyc_tensor *first(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return xs[0];
}

static ivyc_status twice(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = outputs[1] = inputs[0];
    return IVYC_OK;
}

TEST(a_callback_may_return_any_handle) {
    ivyc_tensor *x = VECTOR(3), *value, *grad, *outputs[2];
    ASSERT_OK(ivyc_execute_with_gradients(first, NULL, &x, 1, &value, &grad));
    ivyc_free(value);
    ASSERT_VALUES(grad, 1);
    ivyc_compiled *fn = ivyc_compile_fn(twice, NULL, 1, 2);
    ASSERT_OK(ivyc_call(fn, &x, outputs));
    ivyc_compiled_free(fn);
    ivyc_free(outputs[0]);
    ASSERT_VALUES(x, 3);
    ivyc_free(x);
    ASSERT_VALUES(outputs[1], 3);
}

static void *double_it(void *x) { return ivyc_add(x, x); }

TEST(a_thread_with_no_scope_owns_its_results) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = VECTOR(1, 2);
    pthread_t threads[4];
    void *results[COUNT(threads)];
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, double_it, x), 0);
    for (int i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_join(threads[i], &results[i]), 0);
    ivyc_scope_end(scope);
    for (int i = 0; i < COUNT(threads); i++) {
        ASSERT_VALUES(results[i], 2, 4);
        ivyc_free(results[i]);
    }
}

TEST(a_scope_that_has_ended_does_not_end_its_successor) {
    ivyc_scope first = ivyc_scope_begin();
    ivyc_scope_end(first);
    ivyc_scope second = ivyc_scope_begin();
    ivyc_tensor *x = VECTOR(1, 2);
    ivyc_scope_end(first);
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "not open");
    ASSERT_VALUES(x, 1, 2);
    ivyc_scope_end(second);
}
