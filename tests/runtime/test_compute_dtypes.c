/* A backend gets only the types that it computes in. tests/plugins/narrow.c has only float32. */
#include "tests/support.h"

TEST(other_types_fall_back_to_ref) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ASSERT_VALUES(ivyc_neg(VECTOR(1, 2)), 42, 42);
    ASSERT_VALUES(ivyc_neg(VECTOR_OF(IVYC_FLOAT64, 1, 2)), -1, -2);
    ASSERT_VALUES(ivyc_neg(VECTOR_OF(IVYC_INT32, 1, 2)), -1, -2);
}

TEST(every_input_and_output_counts) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ASSERT_VALUES(ivyc_less(VECTOR(1, 4), VECTOR(2, 3)), 1, 0);
    ASSERT_VALUES(ivyc_where(VECTOR_OF(IVYC_BOOL, 1, 0), VECTOR(1, 4), VECTOR(2, 3)), 1, 3);
}

TEST(an_optional_slot_is_composed_for_other_types) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ASSERT_VALUES(ivyc_cross(VECTOR_OF(IVYC_FLOAT64, 1, 0, 0), VECTOR_OF(IVYC_FLOAT64, 0, 1, 0)), 0,
                  0, 1);
}

TEST(a_slot_that_only_moves_gets_every_type) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ASSERT_VALUES(ivyc_gather(VECTOR_OF(IVYC_INT32, 1, 2), VECTOR_OF(IVYC_INT64, 1), 0), 7);
}

LOOP_TEST(an_update_is_composed_for_other_types, 2) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ivyc_dtype dtype = row ? IVYC_FLOAT64 : IVYC_FLOAT32;
    ivyc_tensor *x = ivyc_variable(VECTOR_OF(dtype, 5)), *gradient = VECTOR_OF(dtype, 4);
    ASSERT_OK(ivyc_gradient_descent_update(&x, &gradient, 1, ivyc_scalar(0.5)));
    ASSERT_VALUES(x, row ? 3 : 42);
    ivyc_free(x);
}

TEST(a_backend_that_states_no_operations_gets_only_those_of_the_first_release) {
    ASSERT_OK(ivyc_set_backend("narrow"));
    ASSERT_VALUES(ivyc_atan2(VECTOR(3), VECTOR(4)), 42);
    ASSERT_VALUES(ivyc_hypot(VECTOR(3), VECTOR(4)), 5);
}
