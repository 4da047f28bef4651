/* One trace as one C function: planned by the compiler's passes, and written step by step. */
#include "core/export/steps.h"
#include "core/graph/simplify.h"

struct writer {
    struct function f;
    struct callee *callee;
    const struct program *program;
    const struct kernel *kernels;
    struct place *buffers; /* one that has no text has no place yet */
};

static size_t output_bytes(const struct program *program, int o) {
    return bytes_of(program->trace->graph.values[program->trace->outputs[o]]);
}

/* The head's outputs follow the function's own inputs. Those that the function only hands on are
 * made where they are wanted. */
static bool place_inputs(struct writer *w, struct place *inputs) {
    const struct program *program = w->program;
    int own = w->callee->num_inputs;
    for (int i = 0; i < own; i++) inputs[i] = input_place(w->callee, i);
    if (!program->head) return true;
    for (int o = w->callee->num_carried; o < w->callee->num_outputs; o++)
        for (int i = own; i < program->trace->num_inputs; i++)
            if (program->inputs[i] == program->outputs[o] &&
                !program->buffers[program->inputs[i]].written)
                inputs[i] = output_place(w->callee, o);
    return write_head(&w->f, &program->head->trace, inputs, inputs + own);
}

static bool may_overwrite(const struct program *program, const struct place *inputs, int i) {
    for (int other = 0; other < program->trace->num_inputs; other++)
        if (other != i && program->inputs[other] >= 0 && same_place(&inputs[other], &inputs[i]))
            return false;
    return inputs[i].is_ours;
}

/* Gives places to the buffers that are not temporaries. */
static bool place_ends(struct writer *w) {
    const struct program *program = w->program;
    struct place *inputs = SCOPE_NEW(struct place, program->trace->num_inputs);
    if (!inputs || !place_inputs(w, inputs)) return false;
    for (int i = 0; i < program->trace->num_inputs; i++) {
        int buffer = program->inputs[i];
        if (buffer < 0) continue;
        w->buffers[buffer] = inputs[i];
        if (!program->buffers[buffer].written || may_overwrite(program, inputs, i)) continue;
        w->buffers[buffer] = take_block(&w->f, 1, program->buffers[buffer].bytes);
        write_memcpy(&w->f, &w->buffers[buffer], &inputs[i], program->buffers[buffer].bytes);
    }
    for (int buffer = 0; buffer < program->num_buffers; buffer++)
        if (program->buffers[buffer].constant)
            w->buffers[buffer] = write_constant(&w->f, program->buffers[buffer].constant, false);
    for (int o = w->callee->num_carried; o < w->callee->num_outputs; o++)
        if (!*w->buffers[program->outputs[o]].text)
            w->buffers[program->outputs[o]] = output_place(w->callee, o);
    return true;
}

static bool write_task(struct writer *w, const struct task *task) {
    if (task->kind != TASK_KERNEL && task->kind != TASK_CHECKED)
        return write_slot(&w->f, task, w->buffers);
    struct place *operands = SCOPE_NEW(struct place, task->num_operands);
    for (int i = 0; operands && i < task->num_operands; i++)
        operands[i] = place_after(&w->buffers[task->buffers[i]], task->offsets[i]);
    if (operands) write_kernel(&w->f, &w->kernels[task->kernel], operands);
    return operands != NULL;
}

static bool write_step(struct writer *w, const struct step *step) {
    const struct buffer *buffers = w->program->buffers;
    for (int born = step->first_born; born >= 0; born = buffers[born].next_born)
        if (!*w->buffers[born].text) w->buffers[born] = take_block(&w->f, 1, buffers[born].bytes);
    if (step->num_tasks > 0 && !write_task(w, step->tasks)) return false;
    for (int dead = step->first_dead; dead >= 0; dead = buffers[dead].next_dead)
        give_back(&w->f, &w->buffers[dead]);
    return true;
}

/* The carried values are overwritten last. One that takes another's old value is set aside first.
 */
static void write_outputs(struct writer *w) {
    const struct program *program = w->program;
    const struct callee *callee = w->callee;
    for (int o = 0; o < callee->num_carried; o++) {
        struct place *result = &w->buffers[program->outputs[o]];
        for (int c = 0; c < callee->num_carried; c++) {
            struct place carried = input_place(callee, c);
            if (c == o || !same_place(result, &carried)) continue;
            *result = take_block(&w->f, 1, output_bytes(program, o));
            write_memcpy(&w->f, result, &carried, output_bytes(program, o));
        }
    }
    for (int o = callee->num_outputs - 1; o >= 0; o--) {
        struct place output = output_place(callee, o);
        write_memcpy(&w->f, &output, &w->buffers[program->outputs[o]], output_bytes(program, o));
    }
}

static bool write_planned(struct listing *listing, struct writer *w) {
    const struct program *program = w->program;
    if (!(w->buffers = SCOPE_NEW(struct place, program->num_buffers)) ||
        !function_begin(&w->f, listing, w->callee))
        return false;
    bool going = place_ends(w);
    for (int step = 0; step < program->num_steps && going; step++)
        going = write_step(w, &program->steps[step]);
    if (going) write_outputs(w);
    listing->failed |= !going;
    return function_end(&w->f, w->callee);
}

static bool never_whole(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                        ivyc_tensor *const *outputs, int num_outputs, bool *whole) {
    (void)op, (void)inputs, (void)num_inputs, (void)outputs, (void)num_outputs;
    *whole = false;
    return true;
}

/* Errors are those of ivyc_export itself, and not of a user's callback. */
static ivyc_status replay_trace(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *trace) {
    this_thread.call_depth++;
    ivyc_status status = replay(trace, inputs, outputs);
    this_thread.call_depth--;
    return status;
}

/* Makes a copy in which every fused primitive is composed, whatever slots its backend has. */
static bool compose_all(struct trace *composed, const struct trace *trace,
                        ivyc_tensor *const *models) {
    struct input_list list = {.list = models};
    composed->choose = never_whole;
    composed->may_not_run = trace->may_not_run;
    bool done = id_index_cover(&list.index, models, trace->num_inputs) &&
                trace_function(composed, replay_trace, (void *)trace, &list, trace->num_outputs) ==
                    IVYC_OK &&
                simplify(composed);
    id_index_free(&list.index);
    return done;
}

static bool plan_and_write(struct listing *listing, const struct trace *trace,
                           const struct body *body, struct callee *callee) {
    ivyc_tensor **models = SCOPE_NEW(ivyc_tensor *, trace->num_inputs);
    if (!models) return false;
    for (int i = 0; i < trace->num_inputs; i++)
        models[i] = trace->graph.values[trace->inputs[i].value];
    struct trace composed = {.is_fast = listing->is_fast};
    struct program program = {0};
    struct arena arena = {0};
    struct kernel *kernels = NULL;
    bool done =
        compose_all(&composed, trace, models) &&
        program_plan_portable(&program, &composed, body, models, &arena, &kernels) &&
        write_planned(listing,
                      &(struct writer){.callee = callee, .program = &program, .kernels = kernels});
    if (program.reason[0])
        record_error(IVYC_ERROR_UNSUPPORTED,
                     "the function cannot be compiled, since %s; write its loops with ivyc_scan",
                     program.reason);
    arena_free(&arena);
    program_free(&program);
    trace_free(&composed);
    return done;
}

bool write_program(struct listing *listing, const struct trace *trace, const struct body *body,
                   int num_carried, struct callee *callee) {
    *callee = (struct callee){.num_inputs = trace->num_inputs,
                              .num_outputs = trace->num_outputs,
                              .num_carried = num_carried};
    return !listing->failed &&
           STATUS_CALL0(status_of(plan_and_write(listing, trace, body, callee))) == IVYC_OK;
}
