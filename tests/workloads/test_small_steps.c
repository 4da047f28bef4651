/* The results of minimise, regression and ordering. The expected values come from PyTorch or from
 * arithmetic. Odd rows are compiled. */
#include "examples/minimise_model.h"
#include "examples/ordering_model.h"
#include "examples/regression_model.h"
#include "tests/support.h"

#include <stdlib.h>

#define PYTORCH_ANGLE 45.488

BACKEND_LOOP_TEST(a_search_ends_at_pytorchs_angle_each_time, 2) {
    struct search search;
    double first, other, again;
    ASSERT_OK(search_init(&search, 1, row));
    ASSERT_OK(search_solve(&search, SEARCH_START, &first));
    ASSERT_OK(search_solve(&search, -SEARCH_START, &other));
    ASSERT_OK(search_solve(&search, SEARCH_START, &again));
    ck_assert_double_eq_tol(first, PYTORCH_ANGLE, 1e-3);
    ck_assert_double_eq_tol(other, -PYTORCH_ANGLE, 1e-3);
    ck_assert_double_eq(again, first);
    ck_assert_int_eq(ivyc_compiled_traces(search.step), row);
    search_free(&search);
}

BACKEND_LOOP_TEST(forty_batches_fit_within_a_hundredth, 2) {
    struct regression model;
    ASSERT_OK(regression_init(&model, row));
    for (int i = 0; i < 40; i++) {
        ivyc_tensor *batch[2], *loss;
        ASSERT_OK(regression_draw(64, 0, batch));
        ASSERT_OK(regression_train(&model, batch, &loss));
    }
    ivyc_tensor *w = ivyc_params_get(model.params, "w");
    ASSERT_CLOSE(ivyc_div(w, VECTOR(1, -0.5, 2)), 0.01, 1, 1, 1);
    ASSERT_CLOSE(ivyc_params_get(model.params, "b"), 0.01, 1);
    regression_free(&model);
}

static void check_sums(ivyc_ints shape, bool compiled, int runs, int steps) {
    for (enum series_order order = ADD_THEN_HALVE; order <= HALVE_THEN_ADD; order++) {
        struct series series;
        double sum = order == ADD_THEN_HALVE ? 2 : 1;
        ASSERT_OK(series_init(&series, shape, order, compiled));
        for (int run = 0; run < runs; run++) {
            ASSERT_OK(series_sum(&series, steps));
            ASSERT_VALUES(ivyc_reduce_min(series.x, IVYC_ALL_AXES, false), sum);
            ASSERT_VALUES(ivyc_reduce_max(series.x, IVYC_ALL_AXES, false), sum);
        }
        series_free(&series);
    }
}

/* Thirty steps use up a float32's digits. */
BACKEND_LOOP_TEST(the_order_of_updates_decides_the_sum, 2) { check_sums(IVYC_RANK0, row, 2, 30); }

/* A scalar is never shared among threads, and these variables are. */
LOOP_TEST(threads_keep_that_order, 3) {
    setenv("IVYC_NUM_THREADS", (const char *[]){"1", "2", "5"}[row], 1);
    check_sums(IVYC_INTS(1 << 19), true, 1, 30);
}
