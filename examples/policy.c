/* Flies the quadrotor with a policy from an ONNX file, linearises the closed loop, and writes the
 * whole as plain C. The policy takes float32 states [1, 13], and gives what to add to each rotor's
 * hovering thrust, as [1, 4]. */
#include "examples/quadrotor_model.h"

#include <ivyc/onnx.h>
#include <stdio.h>
#include <stdlib.h>

static ivyc_status step(ivyc_tensor *const *state, ivyc_tensor **next, void *model) {
    ivyc_function policy = ivyc_onnx_function(model);
    if (policy.num_inputs != 1 || policy.num_outputs != 1)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "the policy must have one input and one output");
    ivyc_tensor *seen = ivyc_expand_dims(ivyc_cast(state[0], IVYC_FLOAT32), 0), *action;
    ivyc_status status = policy.fn(&seen, &action, policy.user);
    if (status != IVYC_OK) return status;
    action = ivyc_cast(ivyc_reshape(action, IVYC_INTS(QUADROTOR_INPUTS)), IVYC_FLOAT64);
    ivyc_tensor *xu[] = {state[0], ivyc_add(action, ivyc_scalar(QUADROTOR_HOVER))};
    return quadrotor_step(xu, next, NULL);
}

/* Outputs: the next state, and its Jacobian by this one. */
static ivyc_status linearise(ivyc_tensor *const *state, ivyc_tensor **outputs, void *model) {
    return ivyc_jacobian(IVYC_FUNCTION(step, model, 1, 1), state, IVYC_INTS(0), &outputs[0],
                         &outputs[1]);
}

static bool run(ivyc_onnx *model, const char *folder) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_compiled *closed_loop = ivyc_compile_fn(linearise, model, 1, 2);
    ivyc_tensor *state = quadrotor_at_rest(0, 0, 1), *outputs[2];
    bool done = ivyc_call(closed_loop, &state, outputs) == IVYC_OK &&
                ivyc_export(closed_loop, &state, folder, "closed_loop", NULL) == IVYC_OK;
    if (done) {
        printf("The Jacobian at rest has a trace of %.5f\n",
               ivyc_item(ivyc_einsum("ii", &outputs[1], 1)));
        printf("Wrote closed_loop.c and closed_loop.h in %s\n", folder);
    }
    ivyc_compiled_free(closed_loop);
    ivyc_scope_end(scope);
    return done;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: policy POLICY.onnx FOLDER\n", stderr);
        return 2;
    }
    ivyc_onnx *model = ivyc_onnx_load(argv[1]);
    bool done = model && run(model, argv[2]);
    if (!done) fprintf(stderr, "policy: %s\n", ivyc_last_error());
    ivyc_onnx_free(model);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
