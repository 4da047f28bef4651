#include "bench/runner/function_job.h"
#include "bench/runner/arrays.h"

#include <stdlib.h>

struct function_job {
    struct job job;
    struct job_function function;
    ivyc_compiled *compiled; /* NULL when eager */
    ivyc_tensor *inputs[MOST_JOB_ARRAYS], *outputs[MOST_JOB_ARRAYS];
};

static size_t bytes_of(ivyc_tensor *const *tensors, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (size_t)ivyc_size(tensors[i]) * ivyc_dtype_size(ivyc_get_dtype(tensors[i]));
    return bytes;
}

static ivyc_status call(struct job *job) {
    struct function_job *self = (struct function_job *)job;
    ivyc_status status = self->compiled ? ivyc_call(self->compiled, self->inputs, self->outputs)
                                        : self->function.fn(self->inputs, self->outputs, NULL);
    if (status == IVYC_OK && job->bytes == 0)
        job->bytes = bytes_of(self->inputs, self->function.num_inputs) +
                     bytes_of(self->outputs, self->function.num_outputs);
    return status;
}

static ivyc_status save(const struct job *job, const char *path) {
    const struct function_job *self = (const struct function_job *)job;
    return save_arrays(path, self->function.output_names, self->outputs,
                       self->function.num_outputs);
}

static void free_job(struct job *job) {
    ivyc_compiled_free(((struct function_job *)job)->compiled);
    free(job);
}

struct job *new_function_job(struct job_function function, ivyc_tensor *const *inputs,
                             const struct job_settings *settings) {
    struct function_job *self = malloc(sizeof *self);
    if (!self) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    *self = (struct function_job){.job = {.call = call, .save = save, .free = free_job},
                                  .function = function};
    for (int i = 0; i < function.num_inputs; i++) self->inputs[i] = inputs[i];
    if (settings->compiled)
        self->compiled =
            ivyc_compile_fn(function.fn, NULL, function.num_inputs, function.num_outputs);
    ivyc_compiled_set_fast_math(self->compiled, settings->fast_math);
    if ((self->compiled || !settings->compiled) && ivyc_synchronize() == IVYC_OK) return &self->job;
    free_job(&self->job);
    return NULL;
}

struct job *prepare_function_job(const void *definition, const struct job_settings *settings) {
    const struct function_workload *workload = definition;
    int count = workload->function.num_inputs;
    ivyc_tensor *inputs[MOST_JOB_ARRAYS] = {0};
    ivyc_seed(INPUT_SEED);
    if (!settings->inputs)
        workload->draw(inputs, settings->size);
    else if (load_arrays(settings->inputs, workload->input_names, inputs, count) != IVYC_OK)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!inputs[i]) return NULL;
    return new_function_job(workload->function, inputs, settings);
}
