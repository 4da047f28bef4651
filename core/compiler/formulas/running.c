/* Running the formula of a pass of a loop. */
#include "core/compiler/formulas/formula.h"
#include "core/compiler/run.h"
#include "core/functions/operands.h"

struct shared_run {
    kernel_function *function;
    char *const *buffers;
    int64_t points;
    int parts;
};

static void run_part(void *user, int part) {
    const struct shared_run *run = user;
    run->function(run->buffers, run->points * part / run->parts,
                  run->points * (part + 1) / run->parts);
}

/* Whether the axes of x from `first` on are dense. */
static bool is_dense_from(const ivyc_tensor *x, int first) {
    int64_t expected = 1;
    for (int axis = rank_of(x) - 1; axis >= first; expected *= x->dims[axis--])
        if (x->dims[axis] > 1 && x->view.strides[axis] != expected) return false;
    return true;
}

/* A batch that ivyc_vmap put first is read where it lies, though it is second in a stack of steps.
 */
static const ivyc_tensor *bind_operand(const struct program *program, int buffer,
                                       const ivyc_tensor *x, const ivyc_tensor *model,
                                       struct kernel_strides *strides) {
    if (program->device && is_scalar(x) && !(x = convert(x, program->backend, dtype_of(x))))
        return NULL;
    bool steps = rank_of(x) > rank_of(model);
    int64_t points = program->repeated->kernel.shape[0];
    strides->point = program->point_strides[buffer];
    if (steps && strides->point > 1 && model->dims[0] == points &&
        strides->point * points == model->view.count && is_dense_from(x, 2))
        strides->point = x->view.strides[1];
    else if (!is_dense_from(x, steps) && !(x = adapted_copy(x)))
        return NULL;
    strides->step = steps ? x->view.strides[0] : 0;
    return x;
}

struct repetition {
    const struct program *program;
    struct kernel_place *places; /* on the host too, where they are as a view's buffer is */
    struct kernel_control control;
};

static bool repeat_on_host(struct repetition *repetition) {
    const struct program *program = repetition->program;
    const struct formula *formula = program->repeated;
    struct kernel_control *control = &repetition->control;
    int count = formula->kernel.num_buffers;
    char **buffers = SCOPE_NEW(char *, count + 1);
    if (!buffers) return false;
    for (int i = 0; i < count; i++)
        buffers[i] = (char *)repetition->places[i].buffer + repetition->places[i].offset;
    buffers[count] = (char *)control;
    if (is_timed()) timing_span_begin(this_thread.timer, SPAN_BACKEND);
    struct shared_run run = {program->library.functions[0], buffers, formula->kernel.shape[0], 1};
    if (!control->stops)
        run.parts = threads_for(program, run.points, shared_work(formula) * (double)control->steps);
    if (run.parts > 1)
        program->compiler->in_parallel(run.parts, run_part, &run);
    else
        run_part(&run, 0);
    if (is_timed()) timing_span_end(this_thread.timer);
    return control->fault < 0 || report_fault(formula, control->fault) == IVYC_OK;
}

static ivyc_status launch_loop(void *user) {
    struct repetition *repetition = user;
    return launch_kernel(repetition->program, 0, repetition->places, &repetition->control);
}

/* The pass is watched, since a graph would repeat the steps and strides of an earlier call. */
static bool repeat_on_device(struct repetition *repetition) {
    const struct program *program = repetition->program;
    const struct kernel *kernel = &program->repeated->kernel;
    struct kernel_pass pass = {.places = repetition->places,
                               .num_places = kernel->num_buffers,
                               .num_written = kernel->num_buffers - kernel->num_inputs,
                               .work = launch_loop,
                               .user = repetition,
                               .watched = true};
    return program->compiler->run(&program->library, &pass) == IVYC_OK;
}

int64_t run_repeated(const struct program *program, const struct stretch *stretch) {
    const struct trace *trace = program->trace;
    int count = program->repeated->kernel.num_buffers;
    struct kernel_place *places = SCOPE_NEW(struct kernel_place, count);
    struct kernel_strides *strides = SCOPE_NEW(struct kernel_strides, count);
    if (!places || !strides) return -1;
    for (int i = 0; i < count; i++) {
        int value =
            i < trace->num_inputs ? trace->inputs[i].value : trace->outputs[i - trace->num_inputs];
        const ivyc_tensor *x =
            bind_operand(program, i, stretch->operands[i], trace->graph.values[value], &strides[i]);
        if (!x) return -1;
        places[i] = (struct kernel_place){x->view.buffer, x->view.offset * x->view.item_size};
    }
    struct repetition repetition = {program, places, {-1, stretch->steps, stretch->stops, strides}};
    bool done = (program->device ? repeat_on_device : repeat_on_host)(&repetition);
    return done ? repetition.control.steps : -1;
}
