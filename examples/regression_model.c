#include "examples/regression_model.h"

ivyc_status regression_draw(int64_t rows, double noise, ivyc_tensor **batch) {
    static const float truth[] = {1, -0.5F, 2};
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *w = ivyc_array(truth, sizeof truth, IVYC_INTS(1, 3), IVYC_FLOAT32);
    ivyc_tensor *x = ivyc_random_normal(0, 1, IVYC_INTS(rows, 3), IVYC_FLOAT32);
    ivyc_tensor *errors = ivyc_random_normal(0, noise, IVYC_INTS(rows, 1), IVYC_FLOAT32);
    batch[0] = ivyc_escape(x);
    batch[1] = ivyc_escape(ivyc_add(ivyc_linear(x, w, ivyc_scalar(1)), errors));
    ivyc_scope_end(scope);
    return batch[1] ? IVYC_OK : ivyc_last_status();
}

static ivyc_tensor *mean_squared_error(ivyc_tensor *const *weights, void *user) {
    ivyc_tensor *const *batch = user;
    ivyc_tensor *error = ivyc_sub(ivyc_linear(batch[0], weights[0], weights[1]), batch[1]);
    return ivyc_reduce_mean(ivyc_square(error), IVYC_ALL_AXES, false);
}

static ivyc_status step(ivyc_tensor *const *batch, ivyc_tensor **loss, void *sgd) {
    return ivyc_minimise(sgd, mean_squared_error, (void *)batch, loss);
}

ivyc_status regression_init(struct regression *model, bool compiled) {
    *model = (struct regression){.params = ivyc_params_new()};
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_params_add(model->params, "w", ivyc_zeros(IVYC_INTS(1, 3), IVYC_FLOAT32));
    ivyc_params_add(model->params, "b", ivyc_zeros(IVYC_INTS(1), IVYC_FLOAT32));
    ivyc_scope_end(scope);
    model->sgd = ivyc_sgd(model->params, 0.1, NULL);
    model->step = ivyc_compile_fn(step, model->sgd, 2, 1);
    ivyc_compiled_set_eager(model->step, !compiled);
    return model->sgd && model->step ? IVYC_OK : ivyc_last_status();
}

ivyc_status regression_train(struct regression *model, ivyc_tensor *const *batch,
                             ivyc_tensor **loss) {
    return ivyc_call(model->step, batch, loss);
}

void regression_free(struct regression *model) {
    ivyc_compiled_free(model->step);
    ivyc_optimiser_free(model->sgd);
    ivyc_params_free(model->params);
}
