/* Runs a program's steps on a device. Each has one task. */
#include "core/compiler/run.h"

#include <string.h>

static bool run_prologue(const struct run *run, ivyc_tensor *const *inputs) {
    const struct trace *trace = run->program->trace;
    size_t bytes = (size_t)trace->graph.num_values * sizeof(ivyc_tensor *);
    ivyc_tensor **values = scratch_allocate(bytes);
    if (!values) return false;
    memcpy(values, trace->graph.values, bytes);
    for (int i = 0; i < trace->num_inputs; i++) values[trace->inputs[i].value] = inputs[i];
    bool going = true;
    for (const struct prologue *entry = run->program->prologue; entry && going;
         entry = entry->next) {
        const struct node *node = entry->node;
        const ivyc_tensor *operands[3]; /* only elementwise work is done on scalars */
        for (int i = 0; i < node->num_inputs; i++) operands[i] = values[node->inputs[i]];
        ivyc_tensor **result = &values[node->first_output];
        going = (*result = apply_for(tensor_like(*result), &node->op, operands, node->num_inputs));
        if (going && entry->buffer >= 0) borrow(run, entry->buffer, *result);
    }
    scratch_release(values);
    return going;
}

/* Those that are written and not yet there: the results, and the workspace. */
static bool allocate_buffers(const struct run *run) {
    const struct program *program = run->program;
    for (int i = 0; i < program->num_buffers; i++) {
        const struct buffer *buffer = &program->buffers[i];
        if (buffer->written && !buffer->temporary && !run->storage[i] && !allocate_buffer(run, i))
            return false;
    }
    for (int i = 0; i < program->num_buffers; i++) {
        if (!program->buffers[i].temporary) continue;
        run->storage[i] = run->storage[program->workspace];
        run->addresses[i] = run->addresses[program->workspace] + program->buffers[i].start;
    }
    return true;
}

static struct kernel_place place_of(const struct run *run, int buffer, int64_t offset) {
    return (struct kernel_place){run->storage[buffer]->buffer, bytes_skipped(run, buffer) + offset};
}

ivyc_status launch_kernel(const struct program *program, int kernel,
                          const struct kernel_place *places, struct kernel_control *control) {
    if (!is_timed()) return program->compiler->launch(&program->library, kernel, places, control);
    timing_span_begin(this_thread.timer, SPAN_BACKEND);
    ivyc_status status = program->compiler->launch(&program->library, kernel, places, control);
    if (status == IVYC_OK) status = program->device->plugin.wait(program->device->plugin.context);
    timing_span_end(this_thread.timer);
    return status;
}

static ivyc_status launch(const struct run *run, const struct task *task) {
    struct kernel_place places[KERNEL_BUFFERS];
    for (int i = 0; i < task->num_operands; i++)
        places[i] = place_of(run, task->buffers[i], task->offsets[i]);
    return launch_kernel(run->program, task->kernel, places, NULL);
}

static ivyc_status enqueue_steps(void *user) {
    const struct run *run = user;
    const struct undo *last_saved = NULL;
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < run->program->num_steps && status == IVYC_OK; i++) {
        const struct step *step = &run->program->steps[i];
        if (step->num_tasks == 0 || (status = save_parts(run, i, &last_saved)) != IVYC_OK) continue;
        step_begin(step);
        status = runs_kernels(step) ? launch(run, step->tasks) : run_call(run, step->tasks, 0, 0);
        part_end();
    }
    if (status != IVYC_OK) restore_parts(run, last_saved);
    return status;
}

static int list_places(const struct run *run, bool written, struct kernel_place *places) {
    int count = 0;
    for (int i = 0; i < run->program->num_buffers; i++) {
        const struct buffer *buffer = &run->program->buffers[i];
        if (buffer->written == written && !buffer->temporary && run->storage[i] &&
            run->storage[i]->device)
            places[count++] = place_of(run, i, 0);
    }
    return count;
}

bool run_on_device(const struct run *run, ivyc_tensor *const *inputs) {
    const struct program *program = run->program;
    if ((program->prologue && !run_prologue(run, inputs)) || !allocate_buffers(run)) return false;
    struct kernel_place *places = scratch_allocate((size_t)program->num_buffers * sizeof *places);
    if (!places) return false;
    int read = list_places(run, false, places), written = list_places(run, true, places + read);
    struct kernel_pass pass = {places,        read + written, written,
                               enqueue_steps, (void *)run,    is_timed()};
    ivyc_status status = program->compiler->run(&program->library, &pass);
    scratch_release(places);
    if (status == IVYC_OK && run->owned[program->workspace]) {
        storage_release(run->storage[program->workspace]);
        run->owned[program->workspace] = false;
    }
    return status == IVYC_OK;
}
