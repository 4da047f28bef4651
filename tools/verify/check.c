#include "tools/verify/check.h"

#include "tools/cases/operands.h"
#include "tools/private.h"
#include "tools/verify/compare.h"
#include "tools/verify/guards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 64, SEED = 20210204, FIRST_WEIGHT_SERIES = 1000 };

/* A check on one backend. Its tensors belong to the scope around the check. */
struct run {
    const struct check *check;
    const char *backend;
    struct arguments arguments;
    int num_tensors;
    bool is_variable[MOST_TENSORS];
    bool has_no_gradient;

    /* On ref by the end, so that comparing them needs nothing of the backend. */
    ivyc_tensor *results[MOST_TENSORS], *final_arguments[MOST_TENSORS];
    int num_results;
};

static bool is_scalar(const ivyc_tensor *x) { return *ivyc_get_backend(x) == '\0'; }

/* Only a variable accepts an assignment, and this one changes nothing. */
static bool is_variable(ivyc_tensor *x) { return ivyc_assign(x, x) == IVYC_OK; }

static bool is_differentiable(const ivyc_tensor *x) {
    return (ivyc_get_dtype(x) == IVYC_FLOAT32 || ivyc_get_dtype(x) == IVYC_FLOAT64) &&
           !is_scalar(x);
}

/* Variables are reached from outside a callback, and an absent tensor is no value. */
static bool is_input(const struct run *run, int place) {
    return run->arguments.tensors[place] != IVYC_NONE && !run->is_variable[place];
}

static ivyc_status run_eagerly(struct run *run) {
    run->num_results = run->check->function->run(&run->arguments, run->results);
    return run->num_results < 0 ? ivyc_last_status() : IVYC_OK;
}

/* The weights differ for each element, so that no two gradients can swap or cancel unseen. */
static ivyc_tensor *weighted_sum(const struct run *run, const ivyc_tensor *x, int series) {
    size_t count = (size_t)ivyc_size(x);
    float *values = calloc(count + 1, sizeof *values);
    if (!values) {
        ivyc_fail(IVYC_ERROR_MEMORY, "out of memory for the weights");
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(0.5 + fixed_fraction(FIRST_WEIGHT_SERIES + series, (int64_t)i));
    ivyc_tensor *weights = ivyc_array(values, count * sizeof *values, ivyc_shape(x), IVYC_FLOAT32);
    free(values);
    ivyc_tensor *terms =
        ivyc_mul(ivyc_to_backend(x, run->backend), ivyc_cast(weights, ivyc_get_dtype(x)));
    return ivyc_reduce_sum(terms, IVYC_ALL_AXES, false);
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    (void)xs;
    struct run *run = user;
    ivyc_tensor *results[MOST_RESULTS], *total = ivyc_zeros(IVYC_RANK0, run->check->dtype);
    int count = run->check->function->run(&run->arguments, results);
    if (count < 0) return NULL;
    run->has_no_gradient = true;
    for (int i = 0; i < count; i++) {
        if (!is_differentiable(results[i])) continue;
        run->has_no_gradient = false;
        total = ivyc_add(total, weighted_sum(run, results[i], i));
    }
    return total;
}

static ivyc_status run_gradients(struct run *run) {
    ivyc_tensor *xs[MOST_TENSORS];
    for (int i = 0; i < run->num_tensors; i++)
        if (is_input(run, i) && is_differentiable(run->arguments.tensors[i]))
            xs[run->num_results++] = run->arguments.tensors[i];
    run->has_no_gradient = run->num_results == 0;
    if (run->has_no_gradient) return IVYC_OK;
    return ivyc_execute_with_gradients(loss, run, xs, run->num_results, NULL, run->results);
}

static ivyc_status traced(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    struct run *run = user;
    ivyc_tensor *stand_ins[MOST_TENSORS], *results[MOST_RESULTS], **real = run->arguments.tensors;
    for (int i = 0; i < run->num_tensors; i++)
        stand_ins[i] = is_input(run, i) ? *inputs++ : real[i];
    run->arguments.tensors = stand_ins;
    int count = run->check->function->run(&run->arguments, results);
    run->arguments.tensors = real;
    if (count < 0) return ivyc_last_status();
    if (count != run->num_results)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "the trace gives %d results, and ref gives %d", count,
                         run->num_results);
    for (int i = 0; i < count; i++) outputs[i] = results[i];
    return IVYC_OK;
}

static ivyc_status run_compiled(struct run *run, int num_results) {
    ivyc_tensor *inputs[MOST_TENSORS];
    int num_inputs = 0;
    for (int i = 0; i < run->num_tensors; i++)
        if (is_input(run, i)) inputs[num_inputs++] = run->arguments.tensors[i];
    run->num_results = num_results;
    ivyc_compiled *compiled = ivyc_compile_fn(traced, run, num_inputs, num_results);
    /* A GPU records a graph at the second call, and replays it at the third. */
    int calls = 3;
    for (int i = 0; i < run->num_tensors; i++) calls = run->is_variable[i] ? 1 : calls;
    ivyc_status status = ivyc_call(compiled, inputs, run->results);
    while (--calls > 0 && status == IVYC_OK && run->check->refusal == IVYC_OK) {
        for (int i = num_results - 1; i >= 0; i--) ivyc_free(run->results[i]);
        ivyc_seed(SEED);
        status = ivyc_call(compiled, inputs, run->results);
    }
    ivyc_compiled_free(compiled);
    return status;
}

static ivyc_status build_arguments(struct run *run) {
    const struct check *check = run->check;
    ivyc_status status = ivyc_set_backend(run->backend);
    if (status == IVYC_OK)
        status = arguments_build(&run->arguments, check->arguments, check->dtype, check->layout, 0);
    if (status != IVYC_OK) return status;
    if (run->arguments.num_tensors > MOST_TENSORS)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "the case has over %d tensors", MOST_TENSORS);
    run->num_tensors = run->arguments.num_tensors;
    for (int i = 0; i < run->num_tensors; i++)
        run->is_variable[i] = is_variable(run->arguments.tensors[i]);
    ivyc_clear_error();
    return IVYC_OK;
}

static ivyc_status bring_to_ref(struct run *run) {
    for (int i = 0; i < run->num_results; i++) {
        ivyc_tensor *x = run->results[i];
        if (x && !is_scalar(x)) run->results[i] = ivyc_to_backend(x, "ref");
        if (!run->results[i]) return ivyc_last_status();
        if (is_variable(x)) ivyc_free(x); /* no scope owns a new variable */
    }
    for (int i = 0; i < run->num_tensors; i++) {
        const ivyc_tensor *x = run->arguments.tensors[i];
        if (x != IVYC_NONE && !is_scalar(x) &&
            !(run->final_arguments[i] = ivyc_to_backend(x, "ref")))
            return ivyc_last_status();
    }
    return IVYC_OK;
}

/* `reference` is ref's finished run, or NULL for that run itself, which is never compiled. */
static ivyc_status execute(struct run *run, const struct run *reference) {
    ivyc_status status = build_arguments(run);
    if (status == IVYC_OK) {
        ivyc_seed(SEED);
        if (run->check->form == GRADIENTS)
            status = run_gradients(run);
        else if (run->check->form == COMPILED && reference)
            status = run_compiled(run, run->check->refusal == IVYC_OK ? reference->num_results : 1);
        else
            status = run_eagerly(run);
    }
    if (status == IVYC_OK) status = bring_to_ref(run);
    /* A late error must not be left for the next check to find. */
    ivyc_status late = ivyc_synchronize();
    arguments_free(&run->arguments);
    return status == IVYC_OK ? late : status;
}

static char cause_text[1024];
#define CAUSE(...) ((void)snprintf(cause_text, sizeof cause_text, __VA_ARGS__), cause_text)

static const char *unexpected_status(const struct check *check, ivyc_status status,
                                     const char *who) {
    if (status == check->refusal) return NULL;
    if (status == IVYC_OK) return CAUSE("%s does not refuse these arguments", who);
    if (check->refusal == IVYC_OK) return CAUSE("%s fails: %s", who, ivyc_last_error());
    return CAUSE("%s gives status %d, not %d: %s", who, (int)status, (int)check->refusal,
                 ivyc_last_error());
}

static const char *runs_difference(const struct run *run, const struct run *reference) {
    const struct check *check = run->check;
    bool on_cpu = strcmp(ivyc_private_backend(GUARDED_BACKEND)->device, "cpu") == 0;
    struct tolerance unchanged = {.same_bits = true};
    struct tolerance tolerance = check->form == GRADIENTS
                                     ? gradient_tolerance(check->module)
                                     : result_tolerance(check->module, check->function, on_cpu);
    if (run->num_results != reference->num_results)
        return CAUSE("%d results, and ref gives %d", run->num_results, reference->num_results);
    for (int i = 0; i < run->num_tensors; i++) {
        if (!run->final_arguments[i]) continue;
        const char *found = difference(run->final_arguments[i], reference->final_arguments[i],
                                       run->is_variable[i] ? &tolerance : &unchanged);
        if (found) return CAUSE("argument %d after the call: %s", i, found);
    }
    for (int i = 0; i < run->num_results; i++) {
        const char *found = difference(run->results[i], reference->results[i], &tolerance);
        if (found)
            return CAUSE("%s %d: %s", check->form == GRADIENTS ? "gradient" : "result", i, found);
    }
    return NULL;
}

enum verdict run_check(const struct check *check, const char **cause) {
    struct run reference = {.check = check, .backend = "ref"};
    struct run run = {.check = check, .backend = GUARDED_BACKEND};
    ivyc_scope scope = ivyc_scope_begin();
    *cause = unexpected_status(check, execute(&reference, NULL), "ref");
    if (!*cause && !reference.has_no_gradient) {
        *cause = unexpected_status(check, execute(&run, &reference), "the backend");
        const char *fault = take_guard_fault();
        if (fault) *cause = fault;
        if (!*cause && check->refusal == IVYC_OK) *cause = runs_difference(&run, &reference);
    }
    ivyc_scope_end(scope);
    return *cause ? FAILED : reference.has_no_gradient ? NOTHING_TO_CHECK : PASSED;
}
