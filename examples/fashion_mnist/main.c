/* Trains a small CNN on Fashion-MNIST. The loss, its gradients and the optimiser's update are one
 * compiled function. */
#include "model.h"
#include "train.h"

#include <stdlib.h>

/* Inputs: images and labels. Output: the loss. */
static ivyc_status learn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *optimiser) {
    struct batch batch = {inputs[IMAGES], inputs[LABELS],
                          model_dropout(ivyc_size(inputs[LABELS]), 0, 1)};
    return ivyc_minimise(optimiser, model_loss, &batch, &outputs[0]);
}

static ivyc_tensor *step(ivyc_tensor *const *batch, void *compiled) {
    ivyc_tensor *loss;
    return ivyc_call(compiled, batch, &loss) == IVYC_OK ? loss : NULL;
}

int main(int argc, char **argv) {
    struct options options = read_options(argc, argv);
    ivyc_scope scope = ivyc_scope_begin();
    struct run run;
    bool fine = run_open(&run, options, 0, 1);
    if (fine) {
        ivyc_compiled *compiled = ivyc_compile_fn(learn, run.optimiser, COLUMNS, 1);
        fine = train(&run, step, compiled);
        ivyc_compiled_free(compiled);
    }
    if (!fine) fprintf(stderr, "fashion_mnist: %s\n", ivyc_last_error());
    run_close(&run);
    ivyc_scope_end(scope);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
