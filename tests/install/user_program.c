/* A user's program, built against an installed libivyc. It fits a line, and prints its backend and
 * then the slope and the intercept. */
#include <ivyc/ivyc.h>
#include <stdio.h>

static ivyc_tensor *loss(ivyc_tensor *const *weights, void *x) {
    ivyc_tensor *y = ivyc_sub(ivyc_mul(x, ivyc_scalar(3)), ivyc_scalar(2));
    ivyc_tensor *error = ivyc_sub(ivyc_linear(x, weights[0], weights[1]), y);
    return ivyc_reduce_mean(ivyc_square(error), IVYC_ALL_AXES, false);
}

static ivyc_status step(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *weights) {
    ivyc_tensor *grads[2];
    ivyc_status status = ivyc_execute_with_gradients(loss, inputs[0], weights, 2, outputs, grads);
    if (status != IVYC_OK) return status;
    return ivyc_gradient_descent_update(weights, grads, 2, ivyc_scalar(0.2));
}

int main(void) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *weights[] = {ivyc_variable(ivyc_zeros(IVYC_INTS(1, 1), IVYC_FLOAT32)),
                              ivyc_variable(ivyc_zeros(IVYC_INTS(1), IVYC_FLOAT32))};
    ivyc_compiled *compiled = ivyc_compile_fn(step, weights, 1, 1);
    ivyc_status status = ivyc_last_status();
    for (int i = 0; i < 200 && status == IVYC_OK; i++) {
        ivyc_tensor *x = ivyc_random_uniform(-1, 1, IVYC_INTS(16, 1), IVYC_FLOAT32), *value;
        status = ivyc_call(compiled, &x, &value);
        ivyc_scope_clear(scope, NULL, 0);
    }
    if (status == IVYC_OK)
        printf("%s: %.4f %.4f\n", ivyc_get_backend(weights[0]), ivyc_item(weights[0]),
               ivyc_item(weights[1]));
    else
        puts(ivyc_last_error());
    ivyc_compiled_free(compiled);
    ivyc_free(weights[0]);
    ivyc_free(weights[1]);
    ivyc_scope_end(scope);
    return status != IVYC_OK;
}
