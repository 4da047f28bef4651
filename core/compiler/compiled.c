/* Compiled functions: the public API, and the path of a call. */
#include "core/compiler/compiled.h"

#include "core/compiler/body_programs.h"
#include "core/compiler/plans.h"
#include "core/graph/simplify.h"
#include "core/graph/variable.h"
#include "core/runtime/text_set.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct ivyc_compiled {
    ivyc_fn fn;
    void *user;
    int num_inputs, num_outputs;
    struct plans plans;
    struct text_set texts;    /* copies of those given out, which must outlast their plans */
    const char *_Atomic name; /* one of those texts, or NULL */
    atomic_int traces;
    atomic_bool eager, is_fast;
    /* Held to add, build or describe a plan. It is recursive, since a callback may call its own
     * function at another shape. */
    pthread_mutex_t tracing;
};

static ivyc_status create(ivyc_compiled **result, ivyc_fn fn, void *user, int num_inputs,
                          int num_outputs) {
    if (!fn) return FAIL(IVYC_ERROR_ARGUMENT, "the callback is NULL");
    if (num_inputs < 0 || num_outputs < 0)
        return FAIL(IVYC_ERROR_ARGUMENT, "a function cannot have %d inputs and %d outputs",
                    num_inputs, num_outputs);
    if (!(*result = allocate_items(1, sizeof **result))) return failure();
    **result = (ivyc_compiled){.fn = fn,
                               .user = user,
                               .num_inputs = num_inputs,
                               .num_outputs = num_outputs,
                               .tracing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    return IVYC_OK;
}

ivyc_compiled *ivyc_compile_fn(ivyc_fn fn, void *user, int num_inputs, int num_outputs) {
    ivyc_compiled *compiled = NULL;
    STATUS_CALL0(create(&compiled, fn, user, num_inputs, num_outputs));
    return compiled;
}

void ivyc_compiled_free(ivyc_compiled *fn) {
    if (!fn) return;
    plans_free(&fn->plans);
    text_set_free(&fn->texts, free);
    pthread_mutex_destroy(&fn->tracing);
    free(fn);
}

ivyc_function callback_of(const ivyc_compiled *fn) {
    return IVYC_FUNCTION(fn->fn, fn->user, fn->num_inputs, fn->num_outputs);
}

bool has_fast_math(const ivyc_compiled *fn) { return fn->is_fast; }

void ivyc_compiled_set_eager(ivyc_compiled *fn, bool eager) {
    if (fn) fn->eager = eager;
}

void ivyc_compiled_set_fast_math(ivyc_compiled *fn, bool on) {
    if (fn) fn->is_fast = on;
}

int ivyc_compiled_traces(const ivyc_compiled *fn) { return fn ? fn->traces : -1; }

static const struct program *program_of(const struct plan *plan) {
    return plan->built ? &plan->program : plan->differentiated;
}

static int count_parts(const struct program *program) {
    return 1 + (program->bodies ? program->bodies->count : 0);
}

/* The program itself, and then those of its bodies. */
static const struct program *part_of(const struct program *program, int i) {
    return i == 0 ? program : &program->bodies->list[i - 1]->program;
}

static const char *fallback_of(const struct plan *plan) {
    const struct program *program = program_of(plan);
    if (!program) return "it has only been called inside a gradient or another trace";
    for (int i = 0; i < count_parts(program); i++)
        if (part_of(program, i)->reason[0]) return part_of(program, i)->reason;
    return NULL;
}

static int count_calls(const struct graph *graph) {
    int count = 0;
    for (int n = 0; n < graph->num_nodes; n++) {
        const struct primitive *primitive = graph->nodes[n].op.primitive;
        count += !primitive->execute || primitive->effects & WRITES;
    }
    return count;
}

static int count_kernels(const struct plan *plan) {
    const struct program *program = program_of(plan);
    if (!program || program->reason[0]) return count_calls(&plan->trace.graph);
    int count = 0;
    for (int i = 0; i < count_parts(program); i++) {
        const struct program *part = part_of(program, i);
        count += part->reason[0] ? count_calls(&part->trace->graph) : part->repeated != NULL;
        for (int step = 0; step < part->num_steps && !part->reason[0]; step++) {
            const struct task *tasks = part->steps[step].tasks;
            count += part->steps[step].num_tasks > 0 && tasks->kind != TASK_DRAW &&
                     tasks->kind != TASK_FIT_SCALAR;
        }
    }
    return count;
}

int ivyc_compiled_kernels(const ivyc_compiled *fn) {
    if (!fn) return -1;
    pthread_mutex_lock((pthread_mutex_t *)&fn->tracing);
    const struct plan *plan = fn->plans.latest;
    int count = plan ? count_kernels(plan) : -1;
    pthread_mutex_unlock((pthread_mutex_t *)&fn->tracing);
    return count;
}

#define NO_MEMORY_FOR_TEXT "(out of memory for this text)"

/* Equal texts share one copy. Without memory for it, a note of that stands in. */
static const char *lasting_copy(ivyc_compiled *fn, const char *text) {
    char *copy = text_set_find(&fn->texts, text);
    if (copy || ((copy = strdup(text)) && text_set_add(&fn->texts, copy))) return copy;
    free(copy);
    return NO_MEMORY_FOR_TEXT;
}

void ivyc_compiled_set_name(ivyc_compiled *fn, const char *name) {
    if (!fn) return;
    pthread_mutex_lock(&fn->tracing);
    fn->name = name ? lasting_copy(fn, name) : NULL;
    pthread_mutex_unlock(&fn->tracing);
}

const char *ivyc_compiled_fallback(const ivyc_compiled *compiled) {
    ivyc_compiled *fn = (ivyc_compiled *)compiled;
    if (!fn) return NULL;
    pthread_mutex_lock(&fn->tracing);
    const struct plan *plan = fn->plans.latest;
    const char *text = plan ? fallback_of(plan) : NULL;
    if (text) text = lasting_copy(fn, text);
    pthread_mutex_unlock(&fn->tracing);
    return text;
}

/* On a device, each body's program has a source of its own. */
static const char *joined_sources(ivyc_compiled *fn, const struct program *program) {
    size_t length = 0;
    for (int i = 0; i < count_parts(program); i++)
        if (part_of(program, i)->library.source)
            length += strlen(part_of(program, i)->library.source);
    if (length == 0) return NULL;
    char *joined = malloc(length + 1), *end = joined;
    if (!joined) return NO_MEMORY_FOR_TEXT;
    for (int i = 0; i < count_parts(program); i++)
        if (part_of(program, i)->library.source)
            end = stpcpy(end, part_of(program, i)->library.source);
    const char *text = lasting_copy(fn, joined);
    free(joined);
    return text;
}

const char *ivyc_compiled_source(const ivyc_compiled *compiled) {
    ivyc_compiled *fn = (ivyc_compiled *)compiled;
    if (!fn) return NULL;
    pthread_mutex_lock(&fn->tracing);
    const struct plan *plan = fn->plans.latest;
    const struct program *program = plan ? program_of(plan) : NULL;
    const char *text = program ? joined_sources(fn, program) : NULL;
    pthread_mutex_unlock(&fn->tracing);
    return text;
}

static struct plan *add_plan(ivyc_compiled *fn, const struct input_list *inputs) {
    struct trace trace = {.is_fast = inputs->is_fast};
    fn->traces++;
    part_begin(PART_PLAIN, "trace");
    bool traced = trace_function(&trace, fn->fn, fn->user, inputs, fn->num_outputs) == IVYC_OK &&
                  simplify(&trace);
    part_end();
    struct plan *plan = traced ? plans_add(&fn->plans, inputs, &trace) : NULL;
    if (!plan) trace_free(&trace);
    return plan;
}

/* The caller must release it. */
static struct plan *plan_for(ivyc_compiled *fn, ivyc_tensor *const *list) {
    struct input_list inputs = {.list = list, .is_fast = fn->is_fast};
    if (!id_index_cover(&inputs.index, list, fn->num_inputs)) return NULL;
    struct plan *plan = plans_find(&fn->plans, &inputs);
    if (!plan) {
        pthread_mutex_lock(&fn->tracing);
        plan = plans_find(&fn->plans, &inputs);
        if (!plan) plan = add_plan(fn, &inputs);
        pthread_mutex_unlock(&fn->tracing);
    }
    id_index_free(&inputs.index);
    return plan;
}

static bool build_program(ivyc_compiled *fn, struct plan *plan, ivyc_tensor *const *inputs) {
    pthread_mutex_lock(&fn->tracing);
    if (!plan->built) {
        part_begin(PART_PLAIN, "compile");
        plan->built = program_build(&plan->program, &plan->trace, inputs, plan->trace.is_fast);
        part_end();
    }
    if (!plan->built) program_free(&plan->program);
    pthread_mutex_unlock(&fn->tracing);
    return plan->built;
}

static ivyc_status replay_plan(const struct plan *plan, ivyc_tensor *const *inputs,
                               ivyc_tensor **outputs) {
    part_begin(PART_PLAIN, "replay");
    ivyc_status status = replay(&plan->trace, inputs, outputs);
    part_end();
    return status;
}

__attribute__((noinline)) static void note_plan(const ivyc_compiled *fn, const struct plan *plan,
                                                ivyc_tensor *const *inputs) {
    timing_note_compiled(this_thread.timer, (void (*)(void))fn->fn, fn->name);
    for (int i = 0; plan && i < plan->trace.num_variables; i++)
        note_tensor(variable_in_call(&plan->trace.variables[i], inputs), false);
}

static ivyc_status run_program(ivyc_compiled *fn, struct plan *plan, ivyc_tensor *const *inputs,
                               ivyc_tensor **outputs) {
    if (!plan->built && !build_program(fn, plan, inputs)) return failure();
    if (plan->program.only_views) return replay(&plan->trace, inputs, outputs);
    if (!plan->program.reason[0]) return program_run(&plan->program, inputs, outputs);
    if (is_timed()) timing_note_replay(this_thread.timer, plan->program.reason);
    return replay_plan(plan, inputs, outputs);
}

static bool close_plan(ivyc_compiled *fn, struct plan *plan) {
    pthread_mutex_lock(&fn->tracing);
    if (!plan->closed && close_trace(&plan->closure, &plan->trace))
        plan->closed = body_hold(plan->closure.body);
    pthread_mutex_unlock(&fn->tracing);
    return plan->closed;
}

static ivyc_status run_inside_gradient(ivyc_compiled *fn, struct plan *plan,
                                       ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    if (!is_differentiated(&plan->trace, inputs)) {
        struct tape *tape = this_thread.tape;
        this_thread.tape = NULL;
        ivyc_status status = run_program(fn, plan, inputs, outputs);
        this_thread.tape = tape;
        return status;
    }
    if (!can_fuse_gradient(&plan->trace)) return replay_plan(plan, inputs, outputs);
    if (!plan->closed && !close_plan(fn, plan)) return failure();
    const struct program *forward = NULL;
    ivyc_status status =
        call_differentiated(plan->closure, &plan->trace, inputs, outputs, &forward);
    if (forward) plan->differentiated = forward;
    return status;
}

static bool check_assignments(const struct trace *trace, ivyc_tensor *const *inputs) {
    for (int i = 0; i < trace->num_variables; i++) {
        const struct traced_variable *entry = &trace->variables[i];
        if (entry->last != entry->first && !check_assignable(variable_in_call(entry, inputs)))
            return false;
    }
    return true;
}

static ivyc_status run_plan(ivyc_compiled *fn, struct plan *plan, ivyc_tensor *const *inputs,
                            ivyc_tensor **outputs) {
    if (this_thread.trace) return replay_plan(plan, inputs, outputs);
    if (UNLIKELY(this_thread.no_assignments) && !check_assignments(&plan->trace, inputs))
        return failure();
    return (this_thread.tape ? run_inside_gradient : run_program)(fn, plan, inputs, outputs);
}

/* As in a trace, the callback gets handles of its own, which it may free. */
static ivyc_status call_eagerly(const ivyc_compiled *fn, ivyc_tensor *const *inputs,
                                ivyc_tensor **outputs) {
    if (is_timed()) note_plan(fn, NULL, inputs);
    if (!nesting_enter()) return failure();
    ivyc_tensor **own = scratch_allocate((size_t)fn->num_inputs * sizeof(ivyc_tensor *));
    bool made = own != NULL, ran_callbacks = this_thread.runs_callbacks;
    for (int i = 0; i < fn->num_inputs && made; i++)
        made = (own[i] = inputs[i]->flags & TENSOR_VARIABLE ? inputs[i] : identity_of(inputs[i]));
    this_thread.runs_callbacks = true;
    ivyc_status status =
        made ? run_function(callback_of(fn), "the callback", own, outputs) : failure();
    this_thread.runs_callbacks = ran_callbacks;
    scratch_release(own);
    nesting_leave();
    return status;
}

static ivyc_status call(ivyc_compiled *fn, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    if (!check_operand_list(inputs, fn->num_inputs, 0)) return failure();
    if (fn->eager) return call_eagerly(fn, inputs, outputs);
    struct plan *plan = plan_for(fn, inputs);
    if (is_timed()) note_plan(fn, plan, inputs);
    if (!plan) return failure();
    ivyc_status status = run_plan(fn, plan, inputs, outputs);
    plan_release(plan);
    return status;
}

ivyc_status ivyc_call(ivyc_compiled *fn, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    call_begin(__func__);
    if (!fn)
        return call_end(this_thread.status != IVYC_OK
                            ? failure()
                            : FAIL(IVYC_ERROR_ARGUMENT, "the function is NULL"));
    if (fn->num_outputs > 0 && !outputs)
        return call_end(FAIL(IVYC_ERROR_ARGUMENT, "the list of outputs is NULL"));
    ivyc_tensor **results = scratch_allocate((size_t)fn->num_outputs * sizeof(ivyc_tensor *));
    ivyc_status status = call_end_with_all(results ? call(fn, inputs, results) : failure(), results,
                                           fn->num_outputs);
    for (int i = 0; results && i < fn->num_outputs && status == IVYC_OK; i++)
        outputs[i] = results[i];
    if (status != IVYC_OK) clear_results(outputs, fn->num_outputs, inputs, fn->num_inputs);
    scratch_release(results);
    return status;
}

static ivyc_tensor *constant(const ivyc_tensor *x) {
    if (x->flags & TENSOR_TRACED || (this_thread.trace && x->flags & TENSOR_VARIABLE))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT,
                         "a traced tensor has no values yet, and needs no marking; to fix a "
                         "variable's, mark it before the call");
    ivyc_tensor *marked = tensor_like(x);
    if (!marked) return NULL;
    tensor_alias(marked, x);
    marked->flags |= TENSOR_CONSTANT;
    return marked;
}

ivyc_tensor *ivyc_constant(const ivyc_tensor *x) { return TENSOR_CALL(constant(x), x); }
