/* Runs regression as a job: 10 epochs over 200 batches, which "x" and "y" hold along axis 0. */
#include "bench/runner/arrays.h"
#include "bench/runner/function_job.h"
#include "examples/regression_model.h"

#include <stdlib.h>

enum { BURN_IN_BATCHES = 10, BATCHES = 200, EPOCHS = 10 };
static const double NOISE = 0.01;

struct regression_job {
    struct job job;
    struct regression model;
    ivyc_tensor *xs[BATCHES], *ys[BATCHES];
    bool burnt_in;
};

static ivyc_status train(struct regression_job *self, int batches) {
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < batches && status == IVYC_OK; i++) {
        ivyc_tensor *loss = NULL;
        status = regression_train(&self->model, (ivyc_tensor *[]){self->xs[i], self->ys[i]}, &loss);
        ivyc_free(loss);
    }
    return status;
}

/* The burn-in is part of the first call, which is left out of the timings but gives compile time.
 */
static ivyc_status call(struct job *job) {
    struct regression_job *self = (struct regression_job *)job;
    ivyc_status status = self->burnt_in ? IVYC_OK : train(self, BURN_IN_BATCHES);
    self->burnt_in = true;
    for (int epoch = 0; epoch < EPOCHS && status == IVYC_OK; epoch++) status = train(self, BATCHES);
    return status;
}

static ivyc_status save(const struct job *job, const char *path) {
    const ivyc_params *params = ((const struct regression_job *)job)->model.params;
    return save_arrays(path, (const char *[]){"w", "b"}, ivyc_params_list(params), 2);
}

static void free_job(struct job *job) {
    regression_free(&((struct regression_job *)job)->model);
    free(job);
}

static ivyc_status draw_data(int64_t rows, ivyc_tensor **data) {
    ivyc_seed(INPUT_SEED);
    ivyc_status status = regression_draw(BATCHES * rows, NOISE, data);
    for (int i = 0; i < 2; i++) data[i] = ivyc_reshape(data[i], IVYC_INTS(BATCHES, rows, -1));
    return status;
}

static ivyc_status make_batches(struct regression_job *self, const struct job_settings *settings) {
    ivyc_tensor *data[2];
    ivyc_status status = settings->inputs
                             ? load_arrays(settings->inputs, (const char *[]){"x", "y"}, data, 2)
                             : draw_data(settings->size, data);
    if (status == IVYC_OK) status = ivyc_unstack(data[0], 0, self->xs, BATCHES);
    if (status == IVYC_OK) status = ivyc_unstack(data[1], 0, self->ys, BATCHES);
    if (status != IVYC_OK) return status;
    self->job.bytes = (size_t)(ivyc_size(data[0]) + ivyc_size(data[1])) * sizeof(float);
    self->job.examples = EPOCHS * ivyc_size(data[1]);
    return ivyc_synchronize();
}

struct job *prepare_regression_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    struct regression_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct regression_job){.job = {.call = call, .save = save, .free = free_job}};
    if (make_batches(self, settings) == IVYC_OK &&
        regression_init(&self->model, settings->compiled) == IVYC_OK)
        return &self->job;
    free_job(&self->job);
    return NULL;
}
