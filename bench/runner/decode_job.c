/* Generates one token at each call, after a prompt. */
#include "bench/runner/arrays.h"
#include "bench/runner/job.h"
#include "bench/workloads/llama.h"

#include <stdlib.h>

enum { SAVED_TOKENS = 32 };

struct decode_job {
    struct job job;
    struct llama *model;
    ivyc_compiled *compiled; /* NULL when eager */
    ivyc_tensor *token;      /* a variable, with the latest */
    ivyc_tensor *outputs[2];
};

static ivyc_status feed(const struct decode_job *self, ivyc_tensor *tokens, ivyc_tensor **outputs) {
    ivyc_status status = self->compiled ? ivyc_call(self->compiled, &tokens, outputs)
                                        : llama_step(&tokens, outputs, self->model);
    return status == IVYC_OK ? ivyc_assign(self->token, outputs[1]) : status;
}

static ivyc_status call(struct job *job) {
    struct decode_job *self = (struct decode_job *)job;
    return feed(self, self->token, self->outputs);
}

/* The latest logits, and the tokens that follow from them. */
static ivyc_status save(const struct job *job, const char *path) {
    const struct decode_job *self = (const struct decode_job *)job;
    ivyc_tensor *tokens[SAVED_TOKENS] = {self->outputs[1]}, *outputs[2];
    for (int i = 1; i < SAVED_TOKENS; i++) {
        if (feed(self, self->token, outputs) != IVYC_OK) return ivyc_last_status();
        tokens[i] = outputs[1];
    }
    ivyc_tensor *results[] = {self->outputs[0], ivyc_concatenate(tokens, SAVED_TOKENS, 0)};
    return save_arrays(path, (const char *[]){"logits", "tokens"}, results, 2);
}

static void free_job(struct job *job) {
    struct decode_job *self = (struct decode_job *)job;
    ivyc_compiled_free(self->compiled);
    llama_free(self->model);
    ivyc_free(self->token);
    free(job);
}

static bool set_up(struct decode_job *self, const struct job_settings *settings) {
    char path[PATH_MAX];
    ivyc_tensor *inputs[2];
    if (model_path(path, settings->inputs, "model.safetensors") != IVYC_OK ||
        load_arrays(settings->inputs, (const char *[]){"prompt", "bits"}, inputs, 2) != IVYC_OK)
        return false;
    double bits = ivyc_item(inputs[1]);
    self->model = llama_load(path, bits == 8    ? IVYC_INT8
                                   : bits == 16 ? IVYC_BFLOAT16
                                                : IVYC_FLOAT32);
    if (!self->model || !(self->token = ivyc_variable(ivyc_zeros(IVYC_INTS(1), IVYC_INT64))))
        return false;
    if (settings->compiled && !(self->compiled = ivyc_compile_fn(llama_step, self->model, 1, 2)))
        return false;
    return feed(self, inputs[0], self->outputs) == IVYC_OK;
}

struct job *prepare_decode_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    struct decode_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct decode_job){.job = {.call = call, .save = save, .free = free_job}};
    if (set_up(self, settings)) return &self->job;
    free_job(&self->job);
    return NULL;
}
