/* Running the formula of a pass of a loop. */
#include "core/compiler/formulas/formula.h"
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

int64_t run_repeated(const struct program *program, const struct stretch *stretch) {
    const struct formula *formula = program->repeated;
    const struct trace *trace = program->trace;
    int count = formula->kernel.num_buffers;
    char **buffers = SCOPE_NEW(char *, count + 1);
    struct kernel_strides *strides = SCOPE_NEW(struct kernel_strides, count);
    if (!buffers || !strides) return -1;
    for (int i = 0; i < count; i++) {
        int value =
            i < trace->num_inputs ? trace->inputs[i].value : trace->outputs[i - trace->num_inputs];
        const ivyc_tensor *x =
            bind_operand(program, i, stretch->operands[i], trace->graph.values[value], &strides[i]);
        if (!x) return -1;
        buffers[i] = ivyc_view_data(&x->view);
    }
    struct kernel_control control = {-1, stretch->steps, stretch->stops, strides};
    buffers[count] = (char *)&control;
    if (is_timed()) timing_span_begin(this_thread.timer, SPAN_BACKEND);
    struct shared_run run = {program->library.functions[0], buffers, formula->kernel.shape[0], 1};
    if (!stretch->stops)
        run.parts = threads_for(program, run.points, shared_work(formula) * (double)stretch->steps);
    if (run.parts > 1)
        program->compiler->in_parallel(run.parts, run_part, &run);
    else
        run_part(&run, 0);
    if (is_timed()) timing_span_end(this_thread.timer);
    if (control.fault < 0) return control.steps;
    report_fault(formula, control.fault);
    return -1;
}
