/* Fits y = x * w + b by gradient descent, with the training step compiled. */
#include <ivyc/ivyc.h>

#include <stdio.h>
#include <stdlib.h>

struct fit {
    ivyc_tensor *weights[2], *x, *y;
};

static ivyc_tensor *loss(ivyc_tensor *const *weights, void *user) {
    const struct fit *fit = user;
    ivyc_tensor *error = ivyc_sub(ivyc_linear(fit->x, weights[0], weights[1]), fit->y);
    return ivyc_reduce_mean(ivyc_square(error), IVYC_ALL_AXES, false);
}

/* Inputs: x and y. Output: the loss. */
static ivyc_status train_step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    struct fit *fit = user;
    fit->x = inputs[0];
    fit->y = inputs[1];
    ivyc_tensor *grads[2];
    ivyc_status status =
        ivyc_execute_with_gradients(loss, fit, fit->weights, 2, &outputs[0], grads);
    if (status != IVYC_OK) return status;
    return ivyc_gradient_descent_update(fit->weights, grads, 2, ivyc_scalar(0.1));
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    const float truth[] = {1, -0.5F, 2};
    ivyc_tensor *w = ivyc_array(truth, sizeof truth, IVYC_INTS(1, 3), IVYC_FLOAT32);
    struct fit fit = {.weights = {ivyc_variable(ivyc_zeros_like(w)),
                                  ivyc_variable(ivyc_zeros(IVYC_INTS(1), IVYC_FLOAT32))}};
    ivyc_compiled *step = ivyc_compile_fn(train_step, &fit, 2, 1);

    ivyc_status status = IVYC_OK;
    for (int i = 0; i < 200 && status == IVYC_OK; i++) {
        ivyc_tensor *x = ivyc_random_uniform(-1, 1, IVYC_INTS(64, 3), IVYC_FLOAT32), *value;
        status = ivyc_call(step, (ivyc_tensor *[]){x, ivyc_linear(x, w, ivyc_scalar(1))}, &value);
        ivyc_scope_clear(scope, &w, 1);
    }

    float found[3];
    if (status == IVYC_OK) status = ivyc_to_host(fit.weights[0], found, sizeof found, IVYC_FLOAT32);
    if (status == IVYC_OK)
        printf("w = (%.3f, %.3f, %.3f), b = %.3f\n", found[0], found[1], found[2],
               ivyc_item(fit.weights[1]));
    else
        fprintf(stderr, "fit: %s\n", ivyc_last_error());

    ivyc_compiled_free(step);
    ivyc_free(fit.weights[0]);
    ivyc_free(fit.weights[1]);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
