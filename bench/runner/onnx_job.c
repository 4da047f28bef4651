/* Runs an ONNX model as a job, or a step of fine-tuning it. */
#include "bench/runner/arrays.h"
#include "bench/runner/job.h"

#include <ivyc/onnx.h>
#include <stdlib.h>

enum { MOST_INPUTS = 8 };

struct onnx_job {
    struct job job;
    ivyc_onnx *model;
    ivyc_function network, timed;
    ivyc_optimiser *optimiser;            /* NULL unless it trains */
    ivyc_compiled *compiled;              /* NULL when eager */
    ivyc_tensor *inputs[MOST_INPUTS + 1]; /* the model's, and then any target */
    ivyc_tensor *result;
};

struct batch {
    ivyc_function network;
    ivyc_tensor *const *inputs;
};

/* The mean of a sentence's token vectors should come near its target. */
static ivyc_tensor *loss_of(ivyc_tensor *const *weights, void *user) {
    (void)weights;
    const struct batch *batch = user;
    ivyc_tensor *vectors;
    if (batch->network.fn(batch->inputs, &vectors, batch->network.user) != IVYC_OK) return NULL;
    ivyc_tensor *errors = ivyc_sub(ivyc_reduce_mean(vectors, IVYC_INTS(1), false),
                                   batch->inputs[batch->network.num_inputs]);
    return ivyc_reduce_mean(ivyc_square(errors), IVYC_ALL_AXES, false);
}

static ivyc_status learn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct onnx_job *self = user;
    return ivyc_minimise(self->optimiser, loss_of, &(struct batch){self->network, inputs}, outputs);
}

static ivyc_status call(struct job *job) {
    struct onnx_job *self = (struct onnx_job *)job;
    return self->compiled ? ivyc_call(self->compiled, self->inputs, &self->result)
                          : self->timed.fn(self->inputs, &self->result, self->timed.user);
}

/* The next step's loss stands for the weights. */
static ivyc_status save(const struct job *job, const char *path) {
    struct onnx_job next = *(const struct onnx_job *)job;
    ivyc_tensor *results[2] = {next.result};
    if (next.optimiser && call(&next.job) != IVYC_OK) return ivyc_last_status();
    results[1] = next.result;
    return save_arrays(path, (const char *[]){"y", "next"}, results, next.optimiser ? 2 : 1);
}

static void free_job(struct job *job) {
    struct onnx_job *self = (struct onnx_job *)job;
    ivyc_compiled_free(self->compiled);
    ivyc_optimiser_free(self->optimiser);
    ivyc_onnx_free(self->model);
    free(job);
}

static bool set_up(struct onnx_job *self, bool trains, const struct job_settings *settings) {
    char path[PATH_MAX];
    if (model_path(path, settings->inputs, "model.onnx") != IVYC_OK ||
        !(self->model = ivyc_onnx_load(path)))
        return false;
    self->timed = self->network = ivyc_onnx_function(self->model);
    int count = self->network.num_inputs;
    if (count > MOST_INPUTS || self->network.num_outputs != 1)
        return !ivyc_fail(IVYC_ERROR_ARGUMENT, "%s must have one output, and at most %d inputs",
                          path, MOST_INPUTS);
    const char *names[MOST_INPUTS + 1];
    for (int i = 0; i < count; i++) names[i] = ivyc_onnx_input_name(self->model, i);
    if (trains) {
        names[count++] = "target";
        self->timed = IVYC_FUNCTION(learn, self, count, 1);
        if (!(self->optimiser = ivyc_adamw(ivyc_onnx_params(self->model), 2e-5, 0.01, NULL)))
            return false;
    }
    if (load_arrays(settings->inputs, names, self->inputs, count) != IVYC_OK) return false;
    if (!settings->compiled) return true;
    self->compiled = ivyc_compile_fn(self->timed.fn, self->timed.user, count, 1);
    ivyc_compiled_set_fast_math(self->compiled, settings->fast_math);
    return self->compiled != NULL;
}

struct job *prepare_onnx_job(const void *trains, const struct job_settings *settings) {
    struct onnx_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct onnx_job){.job = {.call = call, .save = save, .free = free_job}};
    if (set_up(self, *(const bool *)trains, settings)) return &self->job;
    free_job(&self->job);
    return NULL;
}
