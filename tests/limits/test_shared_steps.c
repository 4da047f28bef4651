/* A rule gives the gradients by all its inputs at once, so they share their costly step. */
#include "tests/support.h"

#include <stdio.h>
#include <stdlib.h>

static int64_t solved;

static ivyc_tensor *dense_system(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_solve(xs[0], xs[1]), IVYC_ALL_AXES, false);
}

static ivyc_tensor *banded_system(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_solve_tridiagonal(xs[0], xs[1], xs[2], xs[3]), IVYC_ALL_AXES,
                           false);
}

LOOP_TEST(a_system_is_solved_once_each_way, 2) {
    char text[4096];
    (void)snprintf(text, sizeof text, "%s/tests/limits/.libs", build_folder);
    ck_assert_int_eq(setenv("IVYC_BACKEND_PATH", text, true), 0);
    (void)snprintf(text, sizeof text, "counter:solves=%p", (void *)&solved);
    ASSERT_OK(ivyc_set_backend(text));
    /* Both are diag(2, 4) x = (2, 8). */
    ivyc_tensor *dense[] = {F32(IVYC_INTS(2, 2), 2, 0, 0, 4), VECTOR(2, 8)}, *grads[4];
    ivyc_tensor *banded[] = {VECTOR(0, 0), VECTOR(2, 4), VECTOR(0, 0), VECTOR(2, 8)};
    ASSERT_OK(row ? ivyc_execute_with_gradients(banded_system, NULL, banded, 4, NULL, grads)
                  : ivyc_execute_with_gradients(dense_system, NULL, dense, 2, NULL, grads));
    ck_assert_int_eq(solved, 2 + 2);
    ASSERT_VALUES(grads[row ? 3 : 1], 0.5, 0.25);
    if (row)
        ASSERT_VALUES(grads[1], -0.5, -0.5);
    else
        ASSERT_VALUES(grads[0], -0.5, -1, -0.25, -0.5);
}
