/* Collections, optimisers and initialisers. */
#include "tests/support.h"

static ivyc_params *two_variables(ivyc_dtype dtype) {
    ivyc_params *params = ivyc_params_new();
    ivyc_params_add(params, "a", VECTOR_OF(dtype, 1, -2));
    ivyc_params_add(params, "b", TENSOR(dtype, IVYC_RANK0, 0.5));
    return params;
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_add(ivyc_sin(ivyc_mul(xs[0], xs[1])), ivyc_square(xs[0])),
                           IVYC_ALL_AXES, false);
}

static ivyc_status step(ivyc_tensor *const *in, ivyc_tensor **out, void *optimiser) {
    (void)in;
    return ivyc_minimise(optimiser, loss, NULL, out);
}

static ivyc_optimiser *optimiser_of_kind(int kind, const ivyc_params *params) {
    switch (kind) {
    case 0: return ivyc_sgd(params, 0.1, NULL);
    case 1: return ivyc_sgd(params, 0.1, IVYC_SGD(.momentum = 0.9));
    case 2:
        return ivyc_sgd(params, 0.1, IVYC_SGD(.momentum = 0.8, .nesterov = 1, .weight_decay = 0.2));
    case 3: return ivyc_sgd(params, 0.1, IVYC_SGD(.weight_decay = 0.2));
    case 4: return ivyc_adam(params, 0.1, NULL);
    case 5: return ivyc_adamw(params, 0.1, 0.3, IVYC_ADAM(.beta1 = 0.8));
    case 6: return ivyc_lars(params, 0.1, IVYC_LARS(.weight_decay = 0.2, .trust = 0.5));
    default: return ivyc_lamb(params, 0.1, IVYC_ADAM(.beta1 = 0.8, .weight_decay = 0.3));
    }
}

/* a and b by PyTorch 2.10 in float64, after three steps and three more at half the rate. It
 * lacks LARS and LAMB, so those rows are from the papers' formulas, written in PyTorch. */
static const double after_six_steps[][3] = {
    {0.20240213645917213, -0.8775051819073257, 0.6786229704493103},
    {-0.785813288280974, 0.4302053605473163, 0.9086876013349136},
    {-0.5373766977236009, 0.0629341728608587, 0.8323435586333725},
    {0.17389341924092358, -0.7973993814464521, 0.6367204463277818},
    {0.5529906020952742, -1.5526848361273606, 0.7578985308151069},
    {0.45368989467872334, -1.327915671377987, 0.8323893899661399},
    {0.1836251198319376, -0.7546957471535871, 0.673021354798799},
    {0.4683467972308694, -1.3453070537676686, 0.7703994375000002}};

BACKEND_LOOP_TEST(optimisers_match_pytorch_eager_and_compiled, COUNT(after_six_steps)) {
    for (int form = 0; form < 3; form++) {
        ivyc_params *params = two_variables(form == 2 ? IVYC_FLOAT32 : IVYC_FLOAT64);
        ivyc_optimiser *optimiser = optimiser_of_kind(row, params);
        ivyc_compiled *fn = ivyc_compile_fn(step, optimiser, 0, 1);
        for (int i = 0; i < 6; i++) {
            ivyc_tensor *value;
            if (i == 3) ASSERT_OK(ivyc_optimiser_set_rate(optimiser, 0.05));
            ASSERT_OK(form == 1 ? ivyc_call(fn, NULL, &value) : step(NULL, &value, optimiser));
            if (i == 0) ASSERT_CLOSE(value, 1e-6, sin(0.5) + sin(-1) + 5);
        }
        ck_assert_int_eq(ivyc_compiled_traces(fn), form == 1);
        double tolerance = form == 2 ? 1e-6 : 1e-14;
        ASSERT_ARRAY(ivyc_params_get(params, "a"), tolerance, after_six_steps[row], 2);
        ASSERT_CLOSE(ivyc_params_get(params, "b"), tolerance, after_six_steps[row][2]);
        ivyc_compiled_free(fn);
        ivyc_optimiser_free(optimiser);
        ivyc_params_free(params);
    }
}

BACKEND_LOOP_TEST(a_reset_forgets_the_steps_and_keeps_the_rate, COUNT(after_six_steps)) {
    ivyc_params *params = two_variables(IVYC_FLOAT64);
    ivyc_optimiser *optimiser = optimiser_of_kind(row, params);
    ivyc_compiled *fn = ivyc_compile_fn(step, optimiser, 0, 1);
    ivyc_tensor *a = ivyc_params_get(params, "a"), *b = ivyc_params_get(params, "b"), *value;
    for (int i = 0; i < 2; i++) ASSERT_OK(ivyc_call(fn, NULL, &value));
    ASSERT_OK(ivyc_assign(a, VECTOR_OF(IVYC_FLOAT64, 1, -2)));
    ASSERT_OK(ivyc_assign(b, ivyc_scalar(0.5)));
    ASSERT_OK(ivyc_optimiser_reset(optimiser));
    for (int i = 0; i < 6; i++) {
        if (i == 3) ASSERT_OK(ivyc_optimiser_set_rate(optimiser, 0.05));
        ASSERT_OK(ivyc_call(fn, NULL, &value));
    }
    ASSERT_ARRAY(a, 1e-14, after_six_steps[row], 2);
    ASSERT_CLOSE(b, 1e-14, after_six_steps[row][2]);
    ck_assert_int_eq(ivyc_compiled_traces(fn), 1);
    ASSERT_OK(ivyc_optimiser_reset(optimiser));
    ASSERT_VALUES(ivyc_params_get(ivyc_optimiser_state(optimiser), "optimiser.rate"), 0.05);
    ASSERT_FAILS(ivyc_optimiser_reset(NULL), IVYC_ERROR_ARGUMENT, "the optimiser is NULL");
    ivyc_compiled_free(fn);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
}

LOOP_TEST(settings_must_be_finite_and_not_negative, 3) {
    const double bad = (const double[]){INFINITY, NAN, -1}[row];
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ASSERT_NULL(ivyc_sgd(params, bad, NULL), IVYC_ERROR_ARGUMENT, "the rate is");
    ASSERT_NULL(ivyc_sgd(params, 1, IVYC_SGD(.momentum = bad)), IVYC_ERROR_ARGUMENT, "momentum is");
    ASSERT_NULL(ivyc_sgd(params, 1, IVYC_SGD(.weight_decay = bad)), IVYC_ERROR_ARGUMENT,
                "weight_decay is");
    ASSERT_NULL(ivyc_adam(params, 1, IVYC_ADAM(.epsilon = bad)), IVYC_ERROR_ARGUMENT, "epsilon is");
    ASSERT_NULL(ivyc_adam(params, 1, IVYC_ADAM(.weight_decay = bad)), IVYC_ERROR_ARGUMENT,
                "weight_decay is");
    ASSERT_NULL(ivyc_adamw(params, 1, bad, NULL), IVYC_ERROR_ARGUMENT, "weight_decay is");
    ivyc_params_free(params);
}

LOOP_TEST(a_step_that_is_refused_changes_nothing, COUNT(after_six_steps)) {
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_optimiser *optimiser = optimiser_of_kind(row, params);
    ASSERT_FAILS(ivyc_optimiser_step(optimiser, (ivyc_tensor *[]){VECTOR(1, 1), VECTOR(1, 1)}),
                 IVYC_ERROR_SHAPE, "optimiser_step: variable 1 has shape ()");
    ASSERT_FAILS(ivyc_optimiser_step(optimiser, NULL), IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_FAILS(ivyc_optimiser_set_rate(optimiser, NAN), IVYC_ERROR_ARGUMENT, "the rate is nan");
    ASSERT_VALUES(ivyc_params_get(params, "a"), 1, -2);
    const ivyc_params *state = ivyc_optimiser_state(optimiser);
    for (int i = 1; i < ivyc_params_count(state); i++)
        ASSERT_VALUES(ivyc_reduce_any(ivyc_params_list(state)[i], IVYC_ALL_AXES, false), 0);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
}

TEST(a_collection_keeps_its_order_and_outlasts_scopes) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_scope_end(scope);
    ck_assert_int_eq(ivyc_params_count(params), 2);
    ck_assert_str_eq(ivyc_params_name(params, -1), "b");
    ck_assert_ptr_eq(ivyc_params_list(params)[0], ivyc_params_get(params, "a"));
    ASSERT_VALUES(ivyc_params_list(params)[1], 0.5);
    ASSERT_NULL(ivyc_params_get(params, "c"), IVYC_ERROR_ARGUMENT,
                "params_get: no variable is named 'c'");
    ASSERT_NULL(ivyc_params_name(params, 2), IVYC_ERROR_INDEX, "index 2");
    ASSERT_NULL(ivyc_params_add(params, "a", VECTOR(1)), IVYC_ERROR_ARGUMENT,
                "already a variable named 'a'");
    ivyc_params_free(params);
}

TEST(a_failure_to_build_reaches_the_first_step) {
    ivyc_params *params = ivyc_params_new();
    ivyc_params_add(params, "w", ivyc_kaiming_normal(IVYC_INTS(3), IVYC_FLOAT32));
    ivyc_params_add(params, "b", VECTOR(0));
    ivyc_clear_error();
    ivyc_tensor *value = VECTOR(1);
    ck_assert_int_eq(ivyc_minimise(ivyc_adam(params, 0.1, NULL), loss, NULL, &value),
                     IVYC_ERROR_SHAPE);
    ASSERT_ERROR(IVYC_ERROR_SHAPE,
                 "could not be added to the collection: kaiming_normal: shape (3");
    ck_assert_ptr_null(value);
    ivyc_params_free(params);
}

TEST(what_cannot_be_trained_is_refused) {
    ivyc_params *params = ivyc_params_new();
    ASSERT_NULL(ivyc_sgd(params, 0.1, NULL), IVYC_ERROR_ARGUMENT, "the collection is empty");
    ivyc_params_add(params, "w", VECTOR(1));
    ASSERT_NULL(ivyc_sgd(params, -1, NULL), IVYC_ERROR_ARGUMENT, "the rate is -1");
    ASSERT_NULL(ivyc_sgd(params, 1, IVYC_SGD(.nesterov = 1)), IVYC_ERROR_ARGUMENT,
                "needs a momentum");
    ASSERT_NULL(ivyc_adamw(params, 1, -1, NULL), IVYC_ERROR_ARGUMENT, "weight_decay is -1");
    ivyc_params_add(params, "count", VECTOR_OF(IVYC_INT32, 1));
    ASSERT_NULL(ivyc_adam(params, 1, NULL), IVYC_ERROR_DTYPE, "'count' is int32");
    ivyc_params_free(params);
}

/* A linear layer of 300 to 100, and a 3 by 3 convolution of 40 channels to 90. */
LOOP_TEST(initialisers_have_their_variances, 2) {
    ivyc_ints shape = row ? IVYC_INTS(3, 3, 40, 90) : IVYC_INTS(100, 300);
    double glorot = row ? 2.0 / (360 + 810) : 2.0 / 400, kaiming = row ? 2.0 / 360 : 2.0 / 300;
    ivyc_seed(3);
    ivyc_tensor *(*const draws[])(ivyc_ints, ivyc_dtype) = {
        ivyc_glorot_uniform, ivyc_glorot_normal, ivyc_kaiming_uniform, ivyc_kaiming_normal};
    for (int i = 0; i < COUNT(draws); i++) {
        ivyc_tensor *x =
            ivyc_div(draws[i](shape, IVYC_FLOAT32), ivyc_scalar(sqrt(i < 2 ? glorot : kaiming)));
        ASSERT_SHAPE(x, shape);
        /* Four standard errors of 30,000 draws. */
        ASSERT_CLOSE(ivyc_reduce_mean(x, IVYC_ALL_AXES, false), 0.024, 0);
        ASSERT_CLOSE(ivyc_reduce_var(x, IVYC_ALL_AXES, false, 0), 0.033, 1);
        double largest = ivyc_item(ivyc_reduce_max(ivyc_abs(x), IVYC_ALL_AXES, false));
        ck_assert(i % 2 ? largest > 3 : fabs(largest - sqrt(3)) < 0.01);
    }
}

BACKEND_LOOP_TEST(a_step_after_the_collection_is_freed_is_an_error, 2) {
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_optimiser *optimiser = optimiser_of_kind(row ? 4 : 0, params);
    ivyc_compiled *fn = ivyc_compile_fn(step, optimiser, 0, 1);
    ivyc_tensor *value, *grads[] = {VECTOR(1, 1), F32(IVYC_RANK0, 1)};
    ASSERT_OK(ivyc_call(fn, NULL, &value));
    ivyc_params_free(params);
    /* This takes over any memory that the first has given back. */
    params = two_variables(IVYC_FLOAT32);
    const char *text = "the optimiser's collection, or its variable 0, has been freed";
    ASSERT_FAILS(ivyc_minimise(optimiser, loss, NULL, &value), IVYC_ERROR_ARGUMENT, text);
    ASSERT_FAILS(ivyc_optimiser_step(optimiser, grads), IVYC_ERROR_ARGUMENT, text);
    ASSERT_FAILS(ivyc_call(fn, NULL, &value), IVYC_ERROR_ARGUMENT, text);
    ASSERT_OK(ivyc_optimiser_reset(optimiser));
    ASSERT_VALUES(ivyc_params_get(params, "a"), 1, -2);
    ivyc_optimiser_free(optimiser);
    ivyc_compiled_free(fn);
    ivyc_params_free(params);
}

static ivyc_tensor *loss_that_frees(ivyc_tensor *const *xs, void *params) {
    ivyc_tensor *value = loss(xs, NULL);
    ivyc_params_free(params);
    return value;
}

TEST(a_loss_may_free_the_collection) {
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_optimiser *optimiser = ivyc_sgd(params, 0.1, NULL);
    ASSERT_FAILS(ivyc_minimise(optimiser, loss_that_frees, params, NULL), IVYC_ERROR_ARGUMENT,
                 "freed");
    ivyc_optimiser_free(optimiser);
}

TEST(freeing_a_variable_of_a_collection_leaves_a_stale_handle) {
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_optimiser *optimiser = ivyc_sgd(params, 0.1, NULL);
    ivyc_free(ivyc_params_get(params, "b"));
    ivyc_tensor *other = VECTOR(7);
    ASSERT_FAILS(ivyc_minimise(optimiser, loss, NULL, NULL), IVYC_ERROR_ARGUMENT,
                 "its variable 1, has been freed");
    ASSERT_NULL(ivyc_neg(ivyc_params_get(params, "b")), IVYC_ERROR_ARGUMENT, "a stale handle");
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
    ASSERT_VALUES(other, 7);
}

TEST(the_state_is_freed_only_with_its_optimiser) {
    ivyc_params *params = two_variables(IVYC_FLOAT32);
    ivyc_optimiser *optimiser = ivyc_adam(params, 0.1, NULL);
    ivyc_params_free(ivyc_optimiser_state(optimiser));
    ASSERT_ERROR(IVYC_ERROR_ARGUMENT, "params_free: the collection is the state of an optimiser");
    ASSERT_OK(ivyc_minimise(optimiser, loss, NULL, NULL));
    ASSERT_VALUES(ivyc_params_get(ivyc_optimiser_state(optimiser), "optimiser.steps"), 1);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
}

BACKEND_LOOP_TEST(a_variable_of_zeros_takes_a_plain_step_under_lars_and_lamb, 2) {
    ivyc_params *params = ivyc_params_new();
    ivyc_tensor *w = ivyc_params_add(params, "w", VECTOR(0, 0)), *gradient = VECTOR(2, -4);
    ivyc_optimiser *optimiser = row ? ivyc_lamb(params, 0.5, NULL) : ivyc_lars(params, 0.5, NULL);
    ASSERT_OK(ivyc_optimiser_step(optimiser, &gradient));
    ASSERT_CLOSE(w, 1e-6, row ? -0.5 : -1, row ? 0.5 : 2);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
}

BACKEND_TEST(gradients_are_clipped_in_place_and_at_any_size) {
    ivyc_tensor *grads[] = {VECTOR(3e30, 0), F64(IVYC_RANK0, -4e30)}, *norm;
    ASSERT_OK(ivyc_clip_by_global_norm(grads, 2, 10, grads, &norm));
    ASSERT_CLOSE(norm, 1e-6, 5e30);
    ASSERT_CLOSE(grads[0], 1e-6, 6, 0);
    ASSERT_DTYPE(grads[0], IVYC_FLOAT32);
    ASSERT_CLOSE(grads[1], 1e-6, -8);
    ASSERT_FAILS(ivyc_clip_by_global_norm(grads, 2, -1, grads, NULL), IVYC_ERROR_ARGUMENT,
                 "max_norm");
    ASSERT_CLOSE(grads[1], 1e-6, -8);
}
