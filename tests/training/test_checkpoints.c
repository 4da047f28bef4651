/* Saving and restoring collections. */
#include "tests/support.h"

static ivyc_params *model_of(ivyc_tensor *weight, ivyc_tensor *bias) {
    ivyc_params *params = ivyc_params_new();
    ivyc_params_add(params, "layer.weight", weight);
    if (bias) ivyc_params_add(params, "layer.bias", bias);
    return params;
}

static ivyc_tensor *noisy_loss(ivyc_tensor *const *xs, void *user) {
    (void)user;
    ivyc_tensor *x = ivyc_random_uniform(0, 1, IVYC_INTS(2), IVYC_FLOAT32);
    return ivyc_reduce_sum(ivyc_square(ivyc_add(ivyc_mul(x, xs[0]), xs[1])), IVYC_ALL_AXES, false);
}

BACKEND_LOOP_TEST(a_resumed_run_ends_with_the_same_bits, 2) {
    const char *path = scratch_path("run.safetensors");
    ivyc_tensor *ends[2];
    for (int resumed = 0; resumed < 2; resumed++) {
        ivyc_seed((uint64_t)resumed);
        ivyc_params *model = model_of(VECTOR(1 + resumed, 2), VECTOR(3));
        ivyc_optimiser *optimiser = row ? ivyc_adam(model, 0.1 + resumed, NULL)
                                        : ivyc_sgd(model, 0.1 + resumed, IVYC_SGD(.momentum = 0.5));
        ivyc_params *all[] = {model, ivyc_optimiser_state(optimiser)};
        if (resumed) ASSERT_OK(ivyc_load_checkpoint(path, all, 2));
        for (int step = 3 * resumed; step < 6; step++) {
            if (step == 3 && !resumed) ASSERT_OK(ivyc_save_checkpoint(path, all, 2));
            ASSERT_OK(ivyc_minimise(optimiser, noisy_loss, NULL, NULL));
        }
        ends[resumed] = ivyc_concatenate(ivyc_params_list(model), 2, 0);
        ivyc_optimiser_free(optimiser);
        ivyc_params_free(model);
    }
    ASSERT_SAME_BITS(ends[1], ends[0]);
}

TEST(a_file_that_does_not_fit_is_refused_by_name_and_changes_nothing) {
    const char *path = scratch_path("weights");
    ivyc_params *model = model_of(VECTOR(1, 2), VECTOR(3));
    const struct {
        ivyc_tensor *bias;
        ivyc_status status;
        const char *text;
    } files[] = {{NULL, IVYC_ERROR_ARGUMENT, "no tensor is named 'layer.bias'"},
                 {VECTOR(7, 7), IVYC_ERROR_SHAPE, "'layer.bias' has shape (2"},
                 {VECTOR_OF(IVYC_INT32, 7), IVYC_ERROR_DTYPE, "'layer.bias' is int32"},
                 {VECTOR(7), IVYC_ERROR_ARGUMENT, "no tensor is named 'random.state'"}};
    ivyc_seed(9);
    for (int i = 0; i < COUNT(files); i++) {
        ivyc_params *other = model_of(VECTOR(5, 6), files[i].bias);
        ASSERT_OK(ivyc_params_save(other, path));
        ivyc_params_free(other);
        ASSERT_FAILS(ivyc_load_checkpoint(path, &model, 1), files[i].status, files[i].text);
        ASSERT_VALUES(ivyc_concatenate(ivyc_params_list(model), 2, 0), 1, 2, 3);
    }
    ivyc_random_state state;
    ASSERT_OK(ivyc_get_random_state(&state));
    ck_assert_uint_eq(state.seed, 9);
    ASSERT_FAILS(ivyc_params_load(model, scratch_path("absent")), IVYC_ERROR_IO, "absent");
    ASSERT_FAILS(ivyc_save_checkpoint(path, (ivyc_params *[]){model, model}, 2),
                 IVYC_ERROR_ARGUMENT, "two collections have a variable named 'layer.weight'");
    ASSERT_FAILS(ivyc_save_checkpoint(path, (ivyc_params *[]){model, NULL}, 2), IVYC_ERROR_ARGUMENT,
                 "the collection is NULL");
    ASSERT_OK(ivyc_params_load(model, path));
    ASSERT_VALUES(ivyc_concatenate(ivyc_params_list(model), 2, 0), 5, 6, 7);
    ivyc_params_free(model);
}

BACKEND_TEST(weights_load_from_a_checkpoint_onto_their_own_backend_and_width) {
    const char *path = scratch_path("run");
    ivyc_params *model = model_of(VECTOR(0, 0), NULL);
    ASSERT_OK(ivyc_set_backend("ref"));
    ivyc_params *saved = model_of(VECTOR_OF(IVYC_BFLOAT16, 1.5, -2), VECTOR(3));
    ASSERT_OK(ivyc_save_checkpoint(path, &saved, 1));
    ASSERT_OK(ivyc_params_load(model, path));
    ivyc_tensor *weight = ivyc_params_get(model, "layer.weight");
    ASSERT_SAME_BITS(weight, VECTOR(1.5, -2));
    ck_assert_str_eq(ivyc_get_backend(weight), test_backend);
    ck_assert_str_eq(ivyc_get_backend(VECTOR(1)), "ref");
    ivyc_params_free(model);
    ivyc_params_free(saved);
}
