/* Runs a program's steps on the host. */
#include "core/compiler/formulas/formula.h"
#include "core/compiler/run.h"
#include "core/graph/stream.h"
#include "core/graph/transfer.h"

#include <string.h>

static inline void run_kernel(const struct program *program, const struct task *task,
                              char *const *addresses, int64_t first, int64_t end,
                              struct kernel_control *control) {
    char *buffers[KERNEL_BUFFERS + 1];
    buffers[task->num_operands] = (char *)control;
    for (int i = 0; i < task->num_operands; i++)
        buffers[i] = addresses[task->buffers[i]] + task->offsets[i];
    program->library.functions[task->kernel](buffers, first, end);
}

/* One step, shared among threads. */
struct shared_step {
    const struct run *run;
    const struct step *step;
    _Atomic ivyc_status status;
};

static int64_t thread_start(const struct step *step, int thread) {
    int64_t span = step->end - step->start;
    return step->start + span / step->threads * thread +
           (thread < span % step->threads ? thread : span % step->threads);
}

static void run_kernel_stretch(void *user, int thread) {
    const struct shared_step *shared = user;
    run_kernel(shared->run->program, shared->step->tasks, shared->run->addresses,
               thread_start(shared->step, thread), thread_start(shared->step, thread + 1), NULL);
}

static void run_tiled_stretch(void *user, int thread) {
    struct shared_step *shared = user;
    const struct program *program = shared->run->program;
    const struct step *step = shared->step;
    char *scratch = shared->run->addresses[step->scratch] + (size_t)thread * step->thread_bytes;
    size_t table_bytes = (size_t)program->num_buffers * sizeof(char *);
    char **addresses =
        memcpy(scratch + step->thread_bytes - table_bytes, shared->run->addresses, table_bytes);
    int64_t start = thread_start(step, thread), end = thread_start(step, thread + 1),
            earliest = thread > 0 ? start - step->warm_up : start;

    for (int64_t time = earliest; time < end && shared->status == IVYC_OK; time += step->tile) {
        for (const struct window *window = step->windows;
             window < step->windows + step->num_windows; window++) {
            char *rows = scratch + window->start;
            if (time > earliest)
                memmove(rows, rows + (size_t)step->tile * window->row_bytes,
                        (size_t)window->kept_rows * window->row_bytes);
            /* Where row 0 would be, so that tasks need not know of the window. */
            addresses[window->buffer] = rows - (time + window->first) * (int64_t)window->row_bytes;
        }
        for (const struct task *task = step->tasks; task < step->tasks + step->num_tasks; task++) {
            int64_t first = time + task->lead,
                    last = (time + step->tile < end ? time + step->tile : end) + task->lead;
            if (first < start + task->lag) first = start + task->lag;
            if (first < 0) first = 0;
            if (last > task->rows) last = task->rows;
            if (first >= last) continue;
            if (task->kind == TASK_KERNEL) {
                run_kernel(program, task, addresses, first, last, NULL);
            } else {
                ivyc_status status =
                    run_call(&(struct run){program, addresses, NULL, NULL}, task, first, last);
                if (status != IVYC_OK) shared->status = status;
            }
        }
    }
}

static ivyc_status run_lone_call(const struct run *run, const struct task *task) {
    char *const *addresses = run->addresses;
    if (task->kind == TASK_CHECKED) {
        struct kernel_control control = {.fault = -1};
        run_kernel(run->program, task, addresses, 0, task->rows, &control);
        return control.fault < 0 ? IVYC_OK : report_fault(task->op.parameters, control.fault);
    }
    if (task->kind == TASK_DRAW) {
        ivyc_random_state state = take_draw(task->op.parameters);
        if (task->views[0].count > 0) memcpy(addresses[task->buffers[0]], &state, sizeof state);
        return IVYC_OK;
    }
    if (task->kind == TASK_FIT_SCALAR) {
        const char *scalar =
            addresses[task->buffers[0]] + task->views[0].offset * task->views[0].item_size;
        return convert_scalar(task->views[0].dtype, scalar, task->views[1].dtype,
                              addresses[task->buffers[1]]);
    }
    return run_call(run, task, 0, 0);
}

static inline ivyc_status run_step(const struct run *run, const struct step *step) {

    bool tiled = step->scratch >= 0;
    if (!tiled && step->tasks->kind != TASK_KERNEL) return run_lone_call(run, step->tasks);

    struct shared_step shared = {run, step, IVYC_OK};

    if (step->threads > 1)
        run->program->compiler->in_parallel(
            step->threads, tiled ? run_tiled_stretch : run_kernel_stretch, &shared);
    else if (tiled)
        run_tiled_stretch(&shared, 0);
    else
        run_kernel(run->program, step->tasks, run->addresses, 0, step->end, NULL);

    /* The cause may have been recorded on another thread. */
    ivyc_status status = shared.status;
    return status == IVYC_OK ? status
                             : FAIL(status, "a tridiagonal solve %s",
                                    status == IVYC_ERROR_MEMORY ? "ran out of memory" : "failed");
}

/* A slot stamps its own time. */
__attribute__((noinline)) static ivyc_status run_timed_step(const struct run *run,
                                                            const struct step *step) {
    step_begin(step);
    if (runs_kernels(step)) timing_span_begin(this_thread.timer, SPAN_BACKEND);
    ivyc_status status = run_step(run, step);
    if (runs_kernels(step)) timing_span_end(this_thread.timer);
    part_end();
    return status;
}

static bool run_in_buffers(const struct run *run, int number, const struct undo **last_saved) {
    const struct program *program = run->program;
    const struct step *step = &program->steps[number];
    const struct buffer *buffers = program->buffers;
    for (int buffer = step->first_born; buffer >= 0; buffer = buffers[buffer].next_born)
        if (!run->storage[buffer] && !allocate_buffer(run, buffer)) return false;
    if (program->undos && save_parts(run, number, last_saved) != IVYC_OK) return false;
    if (step->num_tasks > 0 &&
        (is_timed() ? run_timed_step(run, step) : run_step(run, step)) != IVYC_OK)
        return false;
    for (int buffer = step->first_dead; buffer >= 0; buffer = buffers[buffer].next_dead) {
        storage_release(run->storage[buffer]);
        run->owned[buffer] = false;
    }
    return true;
}

bool run_on_host(const struct run *run) {
    const struct undo *last_saved = NULL;
    bool going = true;
    for (int step = 0; step < run->program->num_steps && going; step++)
        going = run_in_buffers(run, step, &last_saved);
    if (!going) restore_parts(run, last_saved);
    return going;
}
