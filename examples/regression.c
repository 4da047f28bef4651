/* Fits a linear model to a stream of batches, and logs the loss for TensorBoard. */
#include "examples/regression_model.h"

#include <stdlib.h>
#include <string.h>

enum { BATCHES = 40, ROWS = 64 };

/* Leaving the batch untouched ends the data. */
static ivyc_status generate(int64_t epoch, int64_t index, ivyc_tensor **batch, void *user) {
    (void)epoch, (void)user;
    return index < BATCHES ? regression_draw(ROWS, 0, batch) : IVYC_OK;
}

static ivyc_status fit(struct regression *model, const char *log_folder) {
    ivyc_events *log = ivyc_open_events(log_folder);
    if (!log) return ivyc_last_status();
    ivyc_batches *batches = ivyc_batches_from_generator(generate, NULL, 2);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = IVYC_OK;
    ivyc_tensor *batch[2], *loss;
    for (int step = 0; status == IVYC_OK && ivyc_next_batch(batches, batch); step++) {
        status = regression_train(model, batch, &loss);
        if (status == IVYC_OK) status = ivyc_events_scalar(log, "loss", step, ivyc_item(loss));
        ivyc_scope_clear(scope, NULL, 0);
    }
    if (status == IVYC_OK) status = ivyc_batches_status(batches);
    ivyc_scope_end(scope);
    ivyc_batches_free(batches);
    ivyc_events_close(log);
    return status;
}

static ivyc_status show(const ivyc_params *params) {
    float w[3];
    ivyc_status status = ivyc_to_host(ivyc_params_get(params, "w"), w, sizeof w, IVYC_FLOAT32);
    if (status == IVYC_OK)
        printf("w = (%.2f, %.2f, %.2f), b = %.2f\n", w[0], w[1], w[2],
               ivyc_item(ivyc_params_get(params, "b")));
    return status;
}

int main(int argc, char **argv) {
    bool eager = argc > 1 && strcmp(argv[1], "--eager") == 0;
    const char *log_folder = argv[argc - 1];
    if (argc != 2 + eager || *log_folder == '-') {
        fputs("Usage: regression [--eager] LOG_FOLDER\n", stderr);
        return 2;
    }
    struct regression model;
    bool fine = regression_init(&model, !eager) == IVYC_OK && fit(&model, log_folder) == IVYC_OK &&
                show(model.params) == IVYC_OK;
    if (fine)
        printf("To see the loss: tensorboard --logdir %s\n", log_folder);
    else
        fprintf(stderr, "regression: %s\n", ivyc_last_error());
    regression_free(&model);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
