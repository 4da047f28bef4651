/* Runs one training step of the Fashion-MNIST network as a job, on random data or on a file's. */
#include "bench/runner/arrays.h"
#include "bench/runner/function_job.h"
#include "examples/fashion_mnist/model.h"

#include <stdlib.h>

/* The dropout mask is an input, so that a peer can be given the same one. */
enum { IMAGES, LABELS, DROPOUT, INPUTS };

struct cnn_job {
    struct job job;
    bool is_narrow;
    ivyc_params *model;
    ivyc_optimiser *optimiser;
    ivyc_compiled *compiled; /* NULL when eager */
    ivyc_tensor *inputs[INPUTS], *loss;
};

/* Mixed precision: the weights and their updates stay in float32, and so does the loss. */
static ivyc_tensor *narrow_loss(ivyc_tensor *const *weights, void *batch) {
    const struct batch *given = batch;
    ivyc_tensor *narrow[MODEL_VARIABLES];
    for (int i = 0; i < MODEL_VARIABLES; i++) narrow[i] = ivyc_cast(weights[i], IVYC_BFLOAT16);
    ivyc_tensor *logits = model_logits(narrow, ivyc_cast(given->images, IVYC_BFLOAT16),
                                       ivyc_cast(given->dropout, IVYC_BFLOAT16));
    return ivyc_cross_entropy(ivyc_cast(logits, IVYC_FLOAT32), given->labels, IVYC_LOSS_MEAN);
}

static ivyc_status learn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *job) {
    const struct cnn_job *self = job;
    struct batch batch = {inputs[IMAGES], inputs[LABELS], inputs[DROPOUT]};
    return ivyc_minimise(self->optimiser, self->is_narrow ? narrow_loss : model_loss, &batch,
                         &outputs[0]);
}

static ivyc_status call(struct job *job) {
    struct cnn_job *self = (struct cnn_job *)job;
    return self->compiled ? ivyc_call(self->compiled, self->inputs, &self->loss)
                          : learn(self->inputs, &self->loss, self);
}

/* The logits after the step stand for the weights. Adam's first step follows each gradient's sign,
 * so rounding can send a single weight the other way. */
static ivyc_status save(const struct job *job, const char *path) {
    const struct cnn_job *self = (const struct cnn_job *)job;
    ivyc_tensor *results[] = {self->loss, model_logits(ivyc_params_list(self->model),
                                                       self->inputs[IMAGES], ivyc_scalar(1))};
    return save_arrays(path, (const char *[]){"loss", "logits"}, results, 2);
}

static void free_job(struct job *job) {
    struct cnn_job *self = (struct cnn_job *)job;
    ivyc_compiled_free(self->compiled);
    ivyc_optimiser_free(self->optimiser);
    ivyc_params_free(self->model);
    free(job);
}

static ivyc_status draw_inputs(struct cnn_job *self, int64_t size) {
    ivyc_tensor **inputs = self->inputs;
    inputs[IMAGES] = ivyc_randint(0, 256, IVYC_INTS(size, IMAGE_SIDE, IMAGE_SIDE), IVYC_UINT8);
    inputs[LABELS] = ivyc_randint(0, CLASSES, IVYC_INTS(size), IVYC_UINT8);
    inputs[DROPOUT] = model_dropout(size, 0, 1);
    return inputs[IMAGES] && inputs[LABELS] && inputs[DROPOUT] ? IVYC_OK : ivyc_last_status();
}

static ivyc_status load_inputs(struct cnn_job *self, const char *path) {
    ivyc_status status =
        load_arrays(path, (const char *[]){"images", "labels", "dropout"}, self->inputs, INPUTS);
    for (int i = 0; i < MODEL_VARIABLES && status == IVYC_OK; i++) {
        const char *name = ivyc_params_name(self->model, i);
        ivyc_tensor *value;
        status = load_arrays(path, &name, &value, 1);
        if (status == IVYC_OK) status = ivyc_assign(ivyc_params_list(self->model)[i], value);
    }
    return status;
}

static bool set_up(struct cnn_job *self, const struct job_settings *settings) {
    ivyc_seed(INPUT_SEED);
    self->model = model_new();
    if (!(self->optimiser = model_optimiser(self->model))) return false;
    ivyc_status status =
        settings->inputs ? load_inputs(self, settings->inputs) : draw_inputs(self, settings->size);
    if (status != IVYC_OK) return false;
    self->job.examples = ivyc_size(self->inputs[LABELS]);
    for (int i = 0; i < INPUTS; i++)
        self->job.bytes +=
            (size_t)ivyc_size(self->inputs[i]) * ivyc_dtype_size(ivyc_get_dtype(self->inputs[i]));
    if (settings->compiled) self->compiled = ivyc_compile_fn(learn, self, INPUTS, 1);
    return (self->compiled || !settings->compiled) && ivyc_synchronize() == IVYC_OK;
}

struct job *prepare_cnn_job(const void *is_narrow, const struct job_settings *settings) {
    struct cnn_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct cnn_job){.job = {.call = call, .save = save, .free = free_job},
                             .is_narrow = *(const bool *)is_narrow};
    if (set_up(self, settings)) return &self->job;
    free_job(&self->job);
    return NULL;
}
