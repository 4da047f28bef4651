#include "bench/runner/function_job.h"
#include "bench/runner/arrays.h"
#include "bench/runner/exported.h"

#include <stdlib.h>
#include <string.h>

struct function_job {
    struct job job;
    struct job_function function;
    ivyc_compiled *compiled; /* NULL when eager */
    ivyc_tensor *inputs[MOST_JOB_ARRAYS], *outputs[MOST_JOB_ARRAYS];
    struct exported exported;
};

static size_t bytes_of(ivyc_tensor *const *tensors, int count) {
    size_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += tensor_bytes(tensors[i]);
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

static ivyc_status call_exported(struct job *job) {
    const struct exported *exported = &((struct function_job *)job)->exported;
    int status = exported->run(exported->arrays, exported->workspace);
    return status == 0 ? IVYC_OK : ivyc_fail(status, "the exported function gave %d", status);
}

static ivyc_status save_exported(const struct job *job, const char *path) {
    const struct function_job *self = (const struct function_job *)job;
    ivyc_tensor *results[MOST_JOB_ARRAYS];
    for (int o = 0; o < self->function.num_outputs; o++) {
        const ivyc_tensor *like = self->outputs[o];
        results[o] = ivyc_array_like(like, self->exported.arrays[self->function.num_inputs + o],
                                     tensor_bytes(like), ivyc_get_dtype(like));
    }
    return save_arrays(path, self->function.output_names, results, self->function.num_outputs);
}

/* An eager call gives the outputs' shapes. Their arrays are then cleared, so that only the exported
 * code can make them right. */
static ivyc_status use_exported(struct function_job *self) {
    int inputs = self->function.num_inputs, count = inputs + self->function.num_outputs;
    ivyc_status status = self->function.fn(self->inputs, self->outputs, NULL);
    if (status != IVYC_OK) return status;
    ivyc_tensor *tensors[2 * MOST_JOB_ARRAYS];
    for (int i = 0; i < count; i++)
        tensors[i] = i < inputs ? self->inputs[i] : self->outputs[i - inputs];
    status = exported_load(&self->exported, self->compiled, tensors, count);
    for (int i = inputs; i < count && status == IVYC_OK; i++)
        memset(self->exported.arrays[i], 0, tensor_bytes(tensors[i]));
    self->job.call = call_exported;
    self->job.save = save_exported;
    self->job.bytes = bytes_of(tensors, count);
    return status;
}

static void free_job(struct job *job) {
    exported_free(&((struct function_job *)job)->exported);
    ivyc_compiled_free(((struct function_job *)job)->compiled);
    free(job);
}

struct job *new_function_job(struct job_function function, ivyc_tensor *const *inputs,
                             const struct job_settings *settings) {
    struct function_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct function_job){.job = {.call = call, .save = save, .free = free_job},
                                  .function = function};
    for (int i = 0; i < function.num_inputs; i++) self->inputs[i] = inputs[i];
    if (settings->compiled)
        self->compiled =
            ivyc_compile_fn(function.fn, NULL, function.num_inputs, function.num_outputs);
    ivyc_compiled_set_fast_math(self->compiled, settings->fast_math);
    if ((self->compiled || !settings->compiled) &&
        (!settings->exported || use_exported(self) == IVYC_OK) && ivyc_synchronize() == IVYC_OK)
        return &self->job;
    free_job(&self->job);
    return NULL;
}

static struct job *prepare(const struct function_workload *workload, bool is_narrow,
                           const struct job_settings *settings) {
    int count = workload->function.num_inputs;
    ivyc_tensor *inputs[MOST_JOB_ARRAYS] = {0};
    ivyc_seed(INPUT_SEED);
    if (!settings->inputs)
        workload->draw(inputs, settings->size);
    else if (load_arrays(settings->inputs, workload->input_names, inputs, count) != IVYC_OK)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!inputs[i] || (is_narrow && !(inputs[i] = ivyc_cast(inputs[i], IVYC_BFLOAT16))))
            return NULL;
    return new_function_job(workload->function, inputs, settings);
}

struct job *prepare_function_job(const void *definition, const struct job_settings *settings) {
    return prepare(definition, false, settings);
}

struct job *prepare_bfloat16_job(const void *definition, const struct job_settings *settings) {
    return prepare(definition, true, settings);
}
