/* Runs a program. */
#include "core/compiler/program.h"
#include "core/functions/operands.h"
#include "core/gradients/variable.h"

#include <string.h>

enum { FEW_BUFFERS = 32, FEW_OPERANDS = 8 };

struct run {
    const struct program *program;
    char **addresses;
    struct storage **storage; /* each holds a reference if the run allocated it, and else borrows */
    bool *owned;
};

/* Runs a call, on rows `first` to `end` - 1 if `end` is not 0. */
static ivyc_status run_call(const struct program *program, const struct job *job,
                            char *const *addresses, int64_t first, int64_t end) {
    if (job->kind == JOB_DRAW) {
        ivyc_random_state state = take_draw(job->op.parameters);
        if (job->views[0].count > 0) memcpy(addresses[job->buffers[0]], &state, sizeof state);
        return IVYC_OK;
    }
    if (job->kind == JOB_PLACE) {
        const char *scalar =
            addresses[job->buffers[0]] + job->views[0].offset * job->views[0].item_size;
        return convert_scalar(job->views[0].dtype, scalar, job->views[1].dtype,
                              addresses[job->buffers[1]]);
    }
    size_t count = (size_t)job->num_operands;
    ivyc_view few_views[FEW_OPERANDS],
        *views = count <= FEW_OPERANDS
                     ? few_views
                     : scratch_allocate(count * (sizeof *views + sizeof(ivyc_view *)));
    if (!views) return failure();
    const ivyc_view *few_pointers[FEW_OPERANDS],
        **pointers = views == few_views ? few_pointers : (void *)(views + count);
    int64_t shape[MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        ivyc_view *view = &views[i];
        *view = job->views[i];
        view->buffer = addresses[job->buffers[i]];
        pointers[i] = view;
        if (end == 0) continue;
        /* Only a slot whose operands all have one shape is run in stretches. */
        view->shape = memcpy(shape, view->shape, (size_t)view->rank * sizeof *shape);
        view->count = view->count / shape[0] * (end - first);
        view->offset += first * view->strides[0];
        shape[0] = end - first;
    }
    ivyc_status status =
        run_slot(program->backend,
                 &(struct slot_call){job->op.primitive, pointers, pointers + job->num_inputs,
                                     job->num_inputs, job->num_operands - job->num_inputs,
                                     job->op.parameters});
    if (views != few_views) scratch_release(views);
    return status;
}

static inline void run_kernel(const struct program *program, const struct job *job,
                              char *const *addresses, int64_t first, int64_t end) {
    char *buffers[KERNEL_BUFFERS];
    for (int i = 0; i < job->num_operands; i++)
        buffers[i] = addresses[job->buffers[i]] + job->offsets[i];
    program->library.functions[job->kernel](buffers, first, end);
}

/* One step, shared among threads. */
struct shared_step {
    const struct run *run;
    const struct step *step;
    _Atomic ivyc_status status;
};

static int64_t part_start(const struct step *step, int part) {
    int64_t span = step->end - step->start;
    return step->start + span / step->parts * part +
           (part < span % step->parts ? part : span % step->parts);
}

static void run_kernel_part(void *user, int part) {
    const struct shared_step *shared = user;
    run_kernel(shared->run->program, shared->step->jobs, shared->run->addresses,
               part_start(shared->step, part), part_start(shared->step, part + 1));
}

static void run_tiled_part(void *user, int part) {
    struct shared_step *shared = user;
    const struct program *program = shared->run->program;
    const struct step *step = shared->step;
    char *scratch = shared->run->addresses[step->scratch] + (size_t)part * step->part_bytes;
    size_t table_bytes = (size_t)program->num_buffers * sizeof(char *);
    char **addresses =
        memcpy(scratch + step->part_bytes - table_bytes, shared->run->addresses, table_bytes);
    int64_t start = part_start(step, part), end = part_start(step, part + 1),
            earliest = part > 0 ? start - step->warm_up : start;

    for (int64_t time = earliest; time < end && shared->status == IVYC_OK; time += step->tile) {
        for (const struct window *window = step->windows;
             window < step->windows + step->num_windows; window++) {
            char *rows = scratch + window->start;
            if (time > earliest)
                memmove(rows, rows + (size_t)step->tile * window->row_bytes,
                        (size_t)window->kept_rows * window->row_bytes);
            /* Where row 0 would be, so that jobs need not know of the window. */
            addresses[window->buffer] = rows - (time + window->first) * (int64_t)window->row_bytes;
        }
        for (const struct job *job = step->jobs; job < step->jobs + step->num_jobs; job++) {
            int64_t first = time + job->lead,
                    last = (time + step->tile < end ? time + step->tile : end) + job->lead;
            if (first < start + job->lag) first = start + job->lag;
            if (first < 0) first = 0;
            if (last > job->rows) last = job->rows;
            if (first >= last) continue;
            if (job->kind == JOB_KERNEL) {
                run_kernel(program, job, addresses, first, last);
            } else {
                ivyc_status status = run_call(program, job, addresses, first, last);
                if (status != IVYC_OK) shared->status = status;
            }
        }
    }
}

static ivyc_status run_step(const struct run *run, const struct step *step) {
    if (step->num_jobs == 0) return IVYC_OK;
    bool tiled = step->scratch >= 0;
    if (!tiled && step->jobs->kind != JOB_KERNEL)
        return run_call(run->program, step->jobs, run->addresses, 0, 0);

    struct shared_step shared = {run, step, IVYC_OK};
    if (UNLIKELY(this_thread.timer)) timing_span_begin(this_thread.timer, SPAN_BACKEND);
    if (step->parts > 1)
        run->program->compiler->in_parallel(step->parts, tiled ? run_tiled_part : run_kernel_part,
                                            &shared);
    else if (tiled)
        run_tiled_part(&shared, 0);
    else
        run_kernel(run->program, step->jobs, run->addresses, 0, step->end);
    if (UNLIKELY(this_thread.timer)) timing_span_end(this_thread.timer);
    /* The cause may have been recorded on another thread. */
    ivyc_status status = shared.status;
    return status == IVYC_OK ? status
                             : FAIL(status, "a tridiagonal solve %s",
                                    status == IVYC_ERROR_MEMORY ? "ran out of memory" : "failed");
}

static inline void borrow(const struct run *run, int buffer, const ivyc_tensor *x) {
    run->storage[buffer] = x->storage;
    run->addresses[buffer] = ivyc_view_data(&x->view);
}

static bool bind_sources(const struct run *run, ivyc_tensor *const *inputs) {
    const struct program *program = run->program;
    const struct trace *trace = program->trace;
    for (int i = 0; i < trace->num_variables; i++) {
        const struct variable_buffers *buffers = &program->variables[i];
        ivyc_tensor *variable = variable_in_call(&trace->variables[i], inputs);
        if (buffers->first < 0) continue;
        if (buffers->last == buffers->first && !variable_unshare(variable)) return false;
        borrow(run, buffers->first, variable);
    }
    for (int i = 0; i < trace->num_inputs; i++) {
        if (program->inputs[i] < 0) continue;
        const ivyc_tensor *input =
            LIKELY(inputs[i]->view.dense) ? inputs[i] : made_dense(inputs[i]);
        if (!input) return false;
        borrow(run, program->inputs[i], input);
    }
    return true;
}

/* Copies a part of a variable aside, or back. A copy on the host cannot fail. */
static void copy_part(const struct run *run, const struct undo *undo, void *saved, bool back) {
    ivyc_view part = undo->part, copy = undo->copy;
    part.buffer = run->addresses[undo->buffer];
    copy.buffer = saved;
    const ivyc_view *from = back ? &copy : &part, *to = back ? &part : &copy;
    run_slot(run->program->backend, &(struct slot_call){SLOT_COPY, &from, &to, 1, 1, &no_settings});
}

static bool run_in_buffers(const struct run *run, const struct step *step) {
    const struct buffer *buffers = run->program->buffers;
    for (int buffer = step->first_born; buffer >= 0; buffer = buffers[buffer].next_born) {
        if (!(run->storage[buffer] = storage_new(NULL, buffers[buffer].bytes))) return false;
        run->addresses[buffer] = run->storage[buffer]->buffer;
        run->owned[buffer] = true;
    }
    if (run_step(run, step) != IVYC_OK) return false;
    for (int buffer = step->first_dead; buffer >= 0; buffer = buffers[buffer].next_dead) {
        storage_release(run->storage[buffer]);
        run->owned[buffer] = false;
    }
    return true;
}

static bool run_steps(const struct run *run) {
    const struct program *program = run->program;
    const struct undo *unsaved = program->undos;
    void *saved = unsaved ? scratch_allocate(program->undo_bytes) : NULL;
    bool going = saved || !unsaved;
    for (int step = 0; step < program->num_steps && going; step++) {
        for (; unsaved && unsaved->step == step; unsaved = unsaved->next)
            copy_part(run, unsaved, saved, false);
        going = run_in_buffers(run, &program->steps[step]);
    }
    /* No element is overwritten twice, so the order of undoing does not matter. */
    for (const struct undo *undo = program->undos; undo && undo != unsaved && !going;
         undo = undo->next)
        copy_part(run, undo, saved, true);
    if (saved) scratch_release(saved);
    return going;
}

/* Points x at a buffer, taking over the run's reference if it still has one. */
static inline void hand_buffer(const struct run *run, int buffer, ivyc_tensor *x) {
    x->storage = run->owned[buffer] ? run->storage[buffer] : storage_retain(run->storage[buffer]);
    run->owned[buffer] = false;
    x->view.buffer = x->storage->buffer;
    ptrdiff_t skipped = run->addresses[buffer] - (char *)x->view.buffer;
    x->view.offset = LIKELY(skipped == 0) ? 0 : skipped / x->view.item_size;
}

/* Old storage is let go only once every variable has its new, since they may be trading places. */
static void commit_variables(const struct run *run, ivyc_tensor *const *inputs,
                             struct storage **old) {
    const struct trace *trace = run->program->trace;
    for (int i = 0; i < trace->num_variables; i++) {
        ivyc_tensor *variable = variable_in_call(&trace->variables[i], inputs);
        old[i] = run->program->variables[i].last < 0 ? NULL : variable->storage;
        if (!old[i]) continue;
        hand_buffer(run, run->program->variables[i].last, variable);
        variable_changed(variable);
    }
    for (int i = 0; i < trace->num_variables; i++)
        if (old[i]) storage_release(old[i]);
}

ivyc_status program_run(const struct program *program, ivyc_tensor *const *inputs,
                        ivyc_tensor **outputs) {
    const struct trace *trace = program->trace;
    /* The handles come first, so that nothing can fail once a variable has changed. */
    for (int i = 0; i < trace->num_outputs; i++)
        if (!(outputs[i] = tensor_like(trace->graph.values[trace->outputs[i]]))) return failure();
    size_t buffers = (size_t)program->num_buffers,
           pointers = 2 * buffers + (size_t)trace->num_variables;
    void *few[3 * FEW_BUFFERS];
    size_t bytes = pointers * sizeof(void *) + buffers;
    void **memory = bytes <= sizeof few ? few : scratch_allocate(bytes);
    if (!memory) return failure();
    struct run run = {program, (char **)memory, (struct storage **)memory + buffers,
                      (bool *)(memory + pointers)};
    for (int buffer = 0; buffer < program->num_buffers; buffer++) {
        run.owned[buffer] = false;
        if (program->buffers[buffer].constant)
            borrow(&run, buffer, program->buffers[buffer].constant);
    }

    bool done = bind_sources(&run, inputs) && run_steps(&run);
    for (int i = 0; i < trace->num_outputs && done; i++)
        hand_buffer(&run, program->outputs[i], outputs[i]);
    if (done) commit_variables(&run, inputs, run.storage + buffers);
    for (size_t buffer = 0; buffer < buffers && !done; buffer++)
        if (run.owned[buffer]) storage_release(run.storage[buffer]);
    if (memory != few) scratch_release(memory);
    return status_of(done);
}
