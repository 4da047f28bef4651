/* Runs minimise as a job: one problem for each element of "starts", one after the other. */
#include "bench/runner/arrays.h"
#include "bench/runner/job.h"
#include "examples/minimise_model.h"

#include <stdlib.h>

struct minimise_job {
    struct job job;
    struct search search;
    int64_t problems;
    double *starts, *angles;
};

static ivyc_status call(struct job *job) {
    struct minimise_job *self = (struct minimise_job *)job;
    ivyc_status status = IVYC_OK;
    for (int64_t i = 0; i < self->problems && status == IVYC_OK; i++)
        status = search_solve(&self->search, self->starts[i], &self->angles[i]);
    return status;
}

static ivyc_status save(const struct job *job, const char *path) {
    const struct minimise_job *self = (const struct minimise_job *)job;
    ivyc_tensor *angles = ivyc_array(self->angles, (size_t)self->problems * sizeof(double),
                                     IVYC_INTS(self->problems), IVYC_FLOAT64);
    return save_arrays(path, (const char *[]){"angles"}, &angles, 1);
}

static void free_job(struct job *job) {
    struct minimise_job *self = (struct minimise_job *)job;
    search_free(&self->search);
    free(self->starts);
    free(self->angles);
    free(self);
}

static ivyc_status take_starts(struct minimise_job *self, const struct job_settings *settings) {
    ivyc_tensor *starts = NULL;
    if (!settings->inputs)
        starts = ivyc_full(IVYC_INTS(settings->size), ivyc_scalar(SEARCH_START), IVYC_FLOAT32);
    else if (load_arrays(settings->inputs, (const char *[]){"starts"}, &starts, 1) != IVYC_OK)
        return ivyc_last_status();
    if (!starts) return ivyc_last_status();
    self->problems = ivyc_size(starts);
    if (self->problems < 1) return ivyc_fail(IVYC_ERROR_SHAPE, "'starts' is empty");
    size_t bytes = (size_t)self->problems * sizeof(double);
    self->starts = malloc(bytes);
    self->angles = malloc(bytes);
    self->job.bytes = 2 * bytes;
    if (!self->starts || !self->angles) return ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    return ivyc_to_host(starts, self->starts, bytes, IVYC_FLOAT64);
}

struct job *prepare_minimise_job(const void *definition, const struct job_settings *settings) {
    (void)definition;
    struct minimise_job *self = allocate_job(sizeof *self);
    if (!self) return NULL;
    *self = (struct minimise_job){.job = {.call = call, .save = save, .free = free_job}};
    if (take_starts(self, settings) == IVYC_OK &&
        search_init(&self->search, 1, settings->compiled) == IVYC_OK)
        return &self->job;
    free_job(&self->job);
    return NULL;
}
