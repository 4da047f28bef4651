/* One call of a program: run.c connects its ends, and its steps run on the host or a device. */
#ifndef CORE_RUN_H
#define CORE_RUN_H

#include "core/compiler/program.h"

/* Each is by buffer. */
struct run {
    const struct program *program;
    char *
        *addresses; /* on a device, only the distance from the storage's `buffer` means anything */
    struct storage **storage; /* each holds a reference if the run allocated it, and else borrows */
    bool *owned;
};

static inline void borrow(const struct run *run, int buffer, const ivyc_tensor *x) {
    run->storage[buffer] = x->storage;
    run->addresses[buffer] = ivyc_view_data(&x->view);
}

static inline bool allocate_buffer(const struct run *run, int buffer) {
    run->storage[buffer] = storage_new(run->program->device, run->program->buffers[buffer].bytes);
    if (!run->storage[buffer]) return false;
    run->addresses[buffer] = run->storage[buffer]->buffer;
    return run->owned[buffer] = true;
}

static inline int64_t bytes_skipped(const struct run *run, int buffer) {
    return run->addresses[buffer] - (char *)run->storage[buffer]->buffer;
}

static inline bool runs_kernels(const struct step *step) {
    return step->num_jobs > 1 || step->jobs->kind == JOB_KERNEL;
}

/* Starts a step's part of the timing log, which part_end ends. */
static inline void step_begin(const struct program *program, const struct step *step) {
    if (!is_timed()) return;

    part_begin((int)(step - program->steps) + 1,
               runs_kernels(step) ? "kernel" : op_name(&step->jobs->op));
}

/* Runs a job's slot, on rows `first` to `end` - 1 if `end` is not 0. */
ivyc_status run_call(const struct run *run, const struct job *job, int64_t first, int64_t end);

bool run_on_host(const struct run *run);
bool run_on_device(const struct run *run, ivyc_tensor *const *inputs);

#endif
