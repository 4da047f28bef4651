/* Runs ordering as a job: one sum of the series, of as many steps as the size or "steps" says. */
#include "bench/runner/arrays.h"
#include "bench/runner/job.h"
#include "examples/ordering_model.h"

#include <stdlib.h>

struct ordering_job {
    struct job job;
    struct series series;
    int64_t steps;
};

static ivyc_status call(struct job *job) {
    struct ordering_job *self = (struct ordering_job *)job;
    return series_sum(&self->series, self->steps);
}

static ivyc_status save(const struct job *job, const char *path) {
    const struct ordering_job *self = (const struct ordering_job *)job;
    return save_arrays(path, (const char *[]){"x"}, &self->series.x, 1);
}

static void free_job(struct job *job) {
    series_free(&((struct ordering_job *)job)->series);
    free(job);
}

static ivyc_status load_steps(const char *path, int64_t *steps) {
    ivyc_tensor *loaded;
    ivyc_status status = load_arrays(path, (const char *[]){"steps"}, &loaded, 1);
    return status == IVYC_OK ? ivyc_to_host(loaded, steps, sizeof *steps, IVYC_INT64) : status;
}

struct job *prepare_ordering_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    struct ordering_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct ordering_job){
        .job = {.call = call, .save = save, .free = free_job, .bytes = sizeof(float)},
        .steps = settings->size};
    if ((!settings->inputs || load_steps(settings->inputs, &self->steps) == IVYC_OK) &&
        series_init(&self->series, IVYC_RANK0, ADD_THEN_HALVE, settings->compiled) == IVYC_OK)
        return &self->job;
    free_job(&self->job);
    return NULL;
}
