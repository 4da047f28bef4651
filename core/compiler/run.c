/* Connects a program's buffers to a call's inputs, outputs and variables. */
#include "core/compiler/run.h"
#include "core/compiler/body_programs.h"
#include "core/functions/operands.h"
#include "core/graph/variable.h"

#include <string.h>

enum { FEW_BUFFERS = 32, FEW_OPERANDS = 8 };
enum { STEPS_FOR_A_COPY = 4 }; /* a graph of this many saves more than one more launch costs */

/* The storage of a call's weights, or NULL if it has none or the run may write there. */
static struct storage *lasting_weights(const struct run *run, const struct task *task) {
    if (!task->op.primitive->has_weights) return NULL;
    const struct buffer *buffer = &run->program->buffers[task->buffers[1]];
    return buffer->written || buffer->heir >= 0 ? NULL : run->storage[task->buffers[1]];
}

ivyc_status run_call(const struct run *run, const struct task *task, int64_t first, int64_t end) {
    const struct program *program = run->program;
    size_t count = (size_t)task->num_operands;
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
        *view = view_in(run, task->buffers[i], &task->views[i]);
        pointers[i] = view;
        if (end == 0) continue;
        /* Only a slot whose operands all have one shape is run in stretches. */
        view->shape = memcpy(shape, view->shape, (size_t)view->rank * sizeof *shape);
        view->count = view->count / shape[0] * (end - first);
        view->offset += first * view->strides[0];
        shape[0] = end - first;
    }
    this_thread.weights = lasting_weights(run, task);
    ivyc_status status =
        run_slot(program->backend,
                 &(struct slot_call){task->op.primitive->slot, pointers,
                                     pointers + task->num_inputs, task->num_inputs,
                                     task->num_operands - task->num_inputs, task->op.parameters});
    this_thread.weights = NULL;
    if (views != few_views) scratch_release(views);
    return status;
}

/* A device replays a graph only on buffers that it has seen. A copy from the pool lands in the same
 * one each time, wherever the caller keeps its batches. */
static bool is_worth_staging(const struct program *program, const ivyc_tensor *input) {
    enum { LARGEST_STAGED = 1 << 20 };
    return program->device && !is_scalar(input) && bytes_of(input) <= LARGEST_STAGED &&
           program->num_steps >= STEPS_FOR_A_COPY * program->trace->num_inputs;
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
        const ivyc_tensor *input = inputs[i];
        const struct buffer *buffer = &program->buffers[program->inputs[i]];
        bool is_ours = input->flags & TENSOR_EXPENDABLE && storage_claim(input->storage);
        if (UNLIKELY(!input->view.dense ||
                     (buffer->written ? !is_ours : is_worth_staging(program, input))))
            is_ours = (input = adapted_copy(input));
        if (!input) return false;
        borrow(run, program->inputs[i], input);
        if (is_ours && buffer->heir >= 0) borrow(run, buffer->heir, input);
    }
    return true;
}

/* Points x at a buffer, taking over the run's reference if it still has one. */
static inline void hand_buffer(const struct run *run, int buffer, ivyc_tensor *x) {
    x->storage = run->owned[buffer] ? run->storage[buffer] : storage_retain(run->storage[buffer]);
    run->owned[buffer] = false;
    x->view.buffer = x->storage->buffer;
    int64_t skipped = bytes_skipped(run, buffer);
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

/* A caller may keep small results, such as losses. Copied, they leave their buffers for the next
 * call, whose graph then matches. Variables have changed by now, so a copy that fails is done
 * without. */
static void copy_small_outputs(const struct program *program, ivyc_tensor **outputs) {
    enum { LARGEST_COPIED = 4096 };
    if (program->num_steps < STEPS_FOR_A_COPY * program->trace->num_outputs) return;
    for (int i = 0; i < program->trace->num_outputs; i++) {
        if (is_scalar(outputs[i]) || bytes_of(outputs[i]) > LARGEST_COPIED) continue;
        const ivyc_tensor *copy = adapted_copy(outputs[i]);
        if (copy) outputs[i] = (ivyc_tensor *)copy;
    }
}

/* Not inlined, so that its stack is not held while the head runs other programs. */
__attribute__((noinline)) static ivyc_status
run_steps(const struct program *program, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    const struct trace *trace = program->trace;
    /* The handles come first, so that nothing can fail once a variable has changed. */
    for (int i = 0; i < trace->num_outputs; i++)
        if (!(outputs[i] = tensor_like(trace->graph.values[trace->outputs[i]]))) return failure();
    size_t buffers = (size_t)program->num_buffers,
           pointers = 2 * buffers + (size_t)trace->num_variables;
    void *few[3 * FEW_BUFFERS];
    _Alignas(STACK_ALIGNMENT) char stack[STACK_BYTES];
    size_t bytes = pointers * sizeof(void *) + buffers;
    void **memory = bytes <= sizeof few ? few : scratch_allocate(bytes);
    if (!memory) return failure();
    char *base = stack;
    if (UNLIKELY(program->host_workspace_bytes) &&
        !(base = scratch_allocate(program->host_workspace_bytes))) {
        if (memory != few) scratch_release(memory);
        return failure();
    }
    struct run run = {program, (char **)memory, (struct storage **)memory + buffers,
                      (bool *)(memory + pointers)};
    for (int buffer = 0; buffer < program->num_buffers; buffer++) {
        run.owned[buffer] = false;
        run.storage[buffer] = NULL;
        if (program->buffers[buffer].is_laid_out && !program->device)
            run.addresses[buffer] = base + program->buffers[buffer].start;
        if (program->buffers[buffer].constant)
            borrow(&run, buffer, program->buffers[buffer].constant);
    }

    bool done = bind_sources(&run, inputs) &&
                (program->device ? run_on_device(&run, inputs) : run_on_host(&run));
    for (int i = 0; i < trace->num_outputs && done; i++)
        hand_buffer(&run, program->outputs[i], outputs[i]);
    if (done) commit_variables(&run, inputs, run.storage + buffers);
    for (size_t buffer = 0; buffer < buffers && !done; buffer++)
        if (run.storage[buffer] && run.owned[buffer]) storage_release(run.storage[buffer]);
    if (base != stack) scratch_release(base);
    if (memory != few) scratch_release(memory);
    if (done && program->device) copy_small_outputs(program, outputs);
    return status_of(done);
}

/* Gives the inputs and then the head's outputs, or NULL on failure. */
static ivyc_tensor **run_head(const struct program *program, ivyc_tensor *const *inputs) {
    const struct trace *trace = program->trace, *head = &program->head->trace;
    int own = trace->num_inputs - head->num_outputs;
    ivyc_tensor **extended = SCOPE_NEW(ivyc_tensor *, trace->num_inputs + head->num_inputs);
    if (!extended) return NULL;
    ivyc_tensor **operands = extended + trace->num_inputs;
    for (int i = 0; i < own; i++) extended[i] = operands[i] = inputs[i];
    for (int i = 0; i < trace->num_variables; i++)
        operands[own + i] = variable_in_call(&trace->variables[i], inputs);
    const struct runner *outer = this_thread.runner;
    if (program->bodies) this_thread.runner = &program->bodies->runner;
    ivyc_status status = replay(head, operands, extended + own);
    this_thread.runner = outer;
    for (int i = own; i < trace->num_inputs && status == IVYC_OK; i++)
        extended[i]->flags |= TENSOR_EXPENDABLE;
    return status == IVYC_OK ? extended : NULL;
}

ivyc_status program_run(const struct program *program, ivyc_tensor *const *inputs,
                        ivyc_tensor **outputs) {
    if (UNLIKELY(program->head) && !(inputs = run_head(program, inputs))) return failure();
    return run_steps(program, inputs, outputs);
}
