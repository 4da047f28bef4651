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

/* A view that lacks only its buffer, as it lies in this run. */
static inline ivyc_view view_in(const struct run *run, int buffer, const ivyc_view *planned) {
    ivyc_view view = *planned;
    view.buffer = run->addresses[buffer];
    if (run->program->device) {
        view.buffer = run->storage[buffer]->buffer;
        view.offset += bytes_skipped(run, buffer) / view.item_size;
    }
    return view;
}

static inline bool runs_kernels(const struct step *step) {
    return step->num_tasks > 1 || step->tasks->kind == TASK_KERNEL ||
           step->tasks->kind == TASK_CHECKED;
}

_Static_assert((int)STEP_RANK >= (int)MAX_RANK, "a step's name must have room for any shape");

/* Starts a step's part of the timing log, which part_end ends. A library call goes by the shapes of
 * its first operands, and a kernel by its loops. Tiled kernels go by the last of them. */
static inline void step_begin(const struct step *step) {
    if (!is_timed()) return;
    const struct task *task = &step->tasks[step->num_tasks - 1];
    ivyc_ints shapes[STEP_SHAPES] = {task->loops};
    int count = task->kind == TASK_KERNEL;
    for (; task->kind != TASK_KERNEL && count < STEP_SHAPES && count < task->num_operands; count++)
        shapes[count] = (ivyc_ints){task->views[count].shape, task->views[count].rank};
    const char *what = step->num_tasks > 1         ? "tiled_kernels"
                       : task->kind == TASK_KERNEL ? "kernel"
                                                   : task->op.primitive->name;
    timing_step_begin(this_thread.timer, what, shapes, count);
}

/* Runs a task's slot, on rows `first` to `end` - 1 if `end` is not 0. */
ivyc_status run_call(const struct run *run, const struct task *task, int64_t first, int64_t end);

/* Saves what a step is about to overwrite of variables. *last_saved starts as NULL. */
ivyc_status save_parts(const struct run *run, int step, const struct undo **last_saved);

/* Puts all of that back, after a failure. */
void restore_parts(const struct run *run, const struct undo *last_saved);

/* Launches one of a device's kernels, from the `work` of a pass. */
ivyc_status launch_kernel(const struct program *program, int kernel,
                          const struct kernel_place *places, struct kernel_control *control);

bool run_on_host(const struct run *run);
bool run_on_device(const struct run *run, ivyc_tensor *const *inputs);

#endif
