/* Compiled functions: the public API, and the plans that each one keeps. */
#include "core/compiler/program.h"
#include "core/compiler/simplify.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct plan {
    struct plan *next;
    struct trace trace;
    /* Built at the first call that is neither traced nor differentiated. Those others replay. */
    struct program program;
    atomic_bool built;
};

struct ivyc_compiled {
    ivyc_fn fn;
    void *user;
    int num_inputs, num_outputs;
    struct plan *_Atomic plans; /* only ever added to, so calls search it without the lock */
    struct plan *_Atomic latest;
    atomic_int traces;
    atomic_bool eager;
    pthread_mutex_t tracing; /* recursive: a callback may call its own function at another shape */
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

static void free_plan(struct plan *plan) {
    program_free(&plan->program);
    trace_free(&plan->trace);
    free(plan);
}

void ivyc_compiled_free(ivyc_compiled *fn) {
    if (!fn) return;
    for (struct plan *plan = fn->plans, *next; plan; plan = next) {
        next = plan->next;
        free_plan(plan);
    }
    pthread_mutex_destroy(&fn->tracing);
    free(fn);
}

void ivyc_compiled_set_eager(ivyc_compiled *fn, bool eager) {
    if (fn) fn->eager = eager;
}

int ivyc_compiled_traces(const ivyc_compiled *fn) { return fn ? fn->traces : -1; }

int ivyc_compiled_kernels(const ivyc_compiled *fn) {
    const struct plan *plan = fn ? fn->latest : NULL;
    if (!plan) return -1;
    int count = 0;
    if (ivyc_compiled_fallback(fn)) {
        for (int n = 0; n < plan->trace.graph.num_nodes; n++) {
            int primitive = plan->trace.graph.nodes[n].op.primitive;
            count += primitive < SLOT_COUNT || primitive == PRIMITIVE_SET_VIEW;
        }
        return count;
    }
    for (const struct step *step = plan->program.steps;
         step < plan->program.steps + plan->program.num_steps; step++)
        count +=
            step->num_jobs > 0 && (step->jobs->kind == JOB_KERNEL || step->jobs->kind == JOB_SLOT);
    return count;
}

const char *ivyc_compiled_fallback(const ivyc_compiled *fn) {
    const struct plan *plan = fn ? fn->latest : NULL;
    if (plan && !plan->built) return "it has only been called inside a gradient or another trace";
    return plan && plan->program.reason[0] ? plan->program.reason : NULL;
}

const char *ivyc_compiled_source(const ivyc_compiled *fn) {
    const struct plan *plan = fn ? fn->latest : NULL;
    return plan && plan->built ? plan->program.library.source : NULL;
}

static struct plan *find_plan(const ivyc_compiled *fn, ivyc_tensor *const *inputs) {
    struct plan *plan = fn->plans;
    while (plan && !trace_matches(&plan->trace, inputs)) plan = plan->next;
    return plan;
}

static struct plan *add_plan(ivyc_compiled *fn, ivyc_tensor *const *inputs) {
    struct plan *plan = allocate_items(1, sizeof *plan);
    if (!plan) return NULL;
    fn->traces++;
    part_begin(PART_PLAIN, "trace");
    bool traced = trace_function(&plan->trace, fn->fn, fn->user, inputs, fn->num_inputs,
                                 fn->num_outputs) == IVYC_OK &&
                  simplify(&plan->trace);
    part_end();
    if (!traced) {
        free_plan(plan);
        return NULL;
    }
    plan->next = fn->plans;
    fn->plans = plan;
    return plan;
}

static bool build_program(ivyc_compiled *fn, struct plan *plan) {
    pthread_mutex_lock(&fn->tracing);
    if (!plan->built) {
        part_begin(PART_PLAIN, "compile");
        plan->built = program_build(&plan->program, &plan->trace);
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
    timing_note_callback(this_thread.timer, (void (*)(void))fn->fn);
    for (int i = 0; plan && i < plan->trace.num_variables; i++)
        note_tensor(variable_in_call(&plan->trace.variables[i], inputs), false);
}

static ivyc_status call(ivyc_compiled *fn, ivyc_tensor *const *inputs, ivyc_tensor **outputs) {
    if (!check_operand_list(inputs, fn->num_inputs, 0)) return failure();
    if (fn->eager) return run_function(fn->fn, fn->user, inputs, outputs, fn->num_outputs);
    struct plan *plan = find_plan(fn, inputs);
    if (!plan) {
        pthread_mutex_lock(&fn->tracing);
        plan = find_plan(fn, inputs);
        if (!plan) plan = add_plan(fn, inputs);
        pthread_mutex_unlock(&fn->tracing);
    }
    if (is_timed()) note_plan(fn, plan, inputs);
    if (!plan) return failure();
    if (atomic_load_explicit(&fn->latest, memory_order_relaxed) != plan) fn->latest = plan;
    if (is_recording()) return replay_plan(plan, inputs, outputs);
    if (!plan->built && !build_program(fn, plan)) return failure();
    return plan->program.reason[0] ? replay_plan(plan, inputs, outputs)
                                   : program_run(&plan->program, inputs, outputs);
}

static bool is_among(ivyc_tensor *const *place, ivyc_tensor *const *list, int count) {
    return list && (uintptr_t)place - (uintptr_t)list < (size_t)count * sizeof(ivyc_tensor *);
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
    for (int i = 0; i < fn->num_outputs; i++) {
        if (results && results[i])
            outputs[i] = results[i];
        else if (!is_among(&outputs[i], inputs, fn->num_inputs))
            outputs[i] = NULL;
    }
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
