/* Variables and their updates. */
#include "tests/support.h"

BACKEND_TEST(what_came_from_a_variable_keeps_its_old_values) {
    ivyc_tensor *start = VECTOR(1, 2, 3), *v = ivyc_variable(start);
    ivyc_tensor *view = ivyc_slice(v, "1:"), *value = VECTOR(4, 5, 6);
    ASSERT_OK(ivyc_assign_slice(v, ivyc_scalar(9), "1"));
    ASSERT_VALUES(v, 1, 9, 3);
    ASSERT_OK(ivyc_assign(v, value));
    ASSERT_OK(ivyc_gradient_descent_update(&v, &start, 1, ivyc_scalar(1)));
    ASSERT_VALUES(v, 3, 3, 3);
    ASSERT_VALUES(start, 1, 2, 3);
    ASSERT_VALUES(view, 2, 3);
    ASSERT_VALUES(value, 4, 5, 6);
    ivyc_free(v);
}

BACKEND_TEST(a_variable_from_a_broadcast_has_cells_of_its_own) {
    ivyc_tensor *zeros = ivyc_zeros(IVYC_INTS(2, 2), IVYC_FLOAT32), *v = ivyc_variable(zeros);
    ivyc_free(zeros);
    ASSERT_OK(ivyc_assign_slice(v, ivyc_scalar(1), "0, 1"));
    ASSERT_VALUES(v, 0, 1, 0, 0);
    ASSERT_OK(ivyc_assign(v, ivyc_scalar(7)));
    ASSERT_OK(ivyc_assign_slice(v, VECTOR(1, 2), ":, 0"));
    ASSERT_VALUES(v, 1, 7, 2, 7);
    ivyc_free(v);
}

BACKEND_TEST(assign_slice_is_safe_under_overlap) {
    ivyc_tensor *start = VECTOR(1, 2, 3, 4), *v = ivyc_variable(start);
    ivyc_free(start);
    ASSERT_OK(ivyc_assign_slice(v, v, "::-1"));
    ASSERT_VALUES(v, 4, 3, 2, 1);
    ASSERT_OK(ivyc_assign_slice(v, ivyc_slice(v, ":-1"), "1:"));
    ASSERT_VALUES(v, 4, 4, 3, 2);
    ivyc_free(v);
}

BACKEND_TEST(shape_type_and_backend_never_change) {
    ivyc_tensor *x = VECTOR(1, 2), *v = ivyc_variable(x);
    ASSERT_FAILS(ivyc_assign(x, x), IVYC_ERROR_ARGUMENT, "is not a variable");
    ASSERT_FAILS(ivyc_assign(v, VECTOR(1, 2, 3)), IVYC_ERROR_SHAPE, "the value has shape (3)");
    ASSERT_FAILS(ivyc_assign(v, ivyc_cast(x, IVYC_INT32)), IVYC_ERROR_DTYPE, "the value is int32");
    ASSERT_FAILS(ivyc_assign(v, ivyc_to_backend(x, "old")), IVYC_ERROR_BACKEND, "'old'");
    ASSERT_FAILS(ivyc_assign_slice(v, x, "2"), IVYC_ERROR_INDEX, "index 2");
    ASSERT_VALUES(v, 1, 2);
    ivyc_free(v);
}

BACKEND_TEST(an_update_changes_all_or_none) {
    ivyc_tensor *vs[] = {ivyc_variable(VECTOR(1, 2)), ivyc_variable(F64(IVYC_RANK0, 3))};
    ivyc_tensor *grads[] = {VECTOR(2, 4), VECTOR(1, 1)}, *rate = ivyc_scalar(0.5);
    ASSERT_FAILS(ivyc_gradient_descent_update(vs, grads, 2, rate), IVYC_ERROR_SHAPE, "variable 1");
    ivyc_tensor *twice[] = {vs[0], vs[0]};
    ASSERT_FAILS(ivyc_gradient_descent_update(twice, grads, 2, rate), IVYC_ERROR_ARGUMENT, "twice");
    grads[1] = F64(IVYC_RANK0, 8);
    ASSERT_FAILS(ivyc_gradient_descent_update(vs, grads, 2, grads[0]), IVYC_ERROR_SHAPE, "rate");
    ASSERT_VALUES(vs[0], 1, 2);
    ASSERT_OK(ivyc_gradient_descent_update(vs, grads, 2, rate));
    ASSERT_VALUES(vs[0], 0, 0);
    ASSERT_VALUES(vs[1], -1);
    ivyc_free(vs[0]);
    ivyc_free(vs[1]);
}

BACKEND_TEST(an_update_reads_its_operands_before_it_writes) {
    ivyc_tensor *a = ivyc_variable(VECTOR(2)), *b = ivyc_variable(VECTOR(10));
    ivyc_tensor *vs[] = {a, b}, *grads[] = {b, a};
    ASSERT_OK(ivyc_gradient_descent_update(vs, grads, 2, a));
    ASSERT_VALUES(ivyc_concatenate(vs, 2, 0), -18, 6);
    ASSERT_OK(ivyc_gradient_descent_update(vs, grads, 2, b));
    ASSERT_VALUES(ivyc_concatenate(vs, 2, 0), -54, 114);
    ivyc_free(a);
    ivyc_free(b);
}
