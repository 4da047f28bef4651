#include "tests/standin/compare.h"

#include <stdlib.h>

ivyc_tensor *noise(ivyc_ints shape, ivyc_dtype dtype) {
    ASSERT_OK(ivyc_set_backend("ref"));
    return random_tensor(shape, -1, 1, dtype);
}

ivyc_tensor *on_standin(const ivyc_tensor *x) {
    test_backend = "cuda on the stand-in";
    ivyc_tensor *moved = ivyc_to_backend(x, "cuda");
    ASSERT_FINE(moved ? NULL : ivyc_last_error());
    return moved;
}

void assert_matches(const ivyc_tensor *found, const ivyc_tensor *expected) {
    double *values = values_of(expected);
    ivyc_dtype dtype = ivyc_get_dtype(expected);
    ASSERT_SHAPE(found, ivyc_shape(expected));
    ASSERT_DTYPE(found, dtype);
    ASSERT_ARRAY(found, dtype == IVYC_FLOAT32 ? 3e-4 : 1e-10, values, ivyc_size(expected));
    free(values);
}

void assert_agrees_with_ref(ivyc_fn fn, const void *user, ivyc_tensor *const *inputs) {
    ivyc_tensor *moved[MOST_TENSORS] = {0}, *expected[MOST_TENSORS] = {0},
                *found[MOST_TENSORS] = {0};
    for (int i = 0; inputs[i]; i++) moved[i] = on_standin(inputs[i]);
    ASSERT_OK(fn(inputs, expected, (void *)user));
    ASSERT_OK(fn(moved, found, (void *)user));
    ASSERT_FINE(expected[0] ? NULL : ivyc_last_error());
    for (int i = 0; i < MOST_TENSORS && expected[i]; i++) assert_matches(found[i], expected[i]);
}
