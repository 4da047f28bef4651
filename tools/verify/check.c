#include "tools/verify/check.h"

#include "include/private/tools.h"
#include "tools/verify/compare.h"
#include "tools/verify/exported.h"
#include "tools/verify/guards.h"
#include "tools/verify/run.h"

#include <stdio.h>
#include <string.h>

/* So that comparing needs nothing of the backend. */
static ivyc_status bring_to_ref(struct check_run *run) {
    for (int i = 0; i < run->num_results; i++) {
        ivyc_tensor *x = run->results[i];
        if (x && !is_scalar(x)) run->results[i] = ivyc_to_backend(x, "ref");
        if (!run->results[i]) return ivyc_last_status();
        if (is_variable(x)) ivyc_free(x); /* no scope owns a new variable */
    }
    for (int i = 0; i < run->num_tensors; i++) {
        const ivyc_tensor *x = run->arguments.tensors[i];
        if (x != IVYC_NONE && !is_scalar(x) && !run->final_arguments[i] &&
            !(run->final_arguments[i] = ivyc_to_backend(x, "ref")))
            return ivyc_last_status();
    }
    return IVYC_OK;
}

/* A GPU records a graph at the second call, and replays it at the third. */
static int compiled_calls(const struct check_run *run) {
    for (int i = 0; i < run->num_tensors; i++)
        if (run->is_variable[i]) return 1;
    return run->check->refusal == IVYC_OK ? 3 : 1;
}

/* `reference` is ref's finished run, or NULL for that run itself, which is never compiled. */
static ivyc_status execute(struct check_run *run, const struct check_run *reference) {
    ivyc_status status = build_arguments(run);
    if (status == IVYC_OK) {
        if (is_exported(run->check->form) && reference)
            status = run_exported(run);
        else if (is_of_gradients(run->check->form))
            status = run_gradients(run);
        else if (run->check->form == COMPILED && reference)
            status = run_compiled(run, run->check->refusal == IVYC_OK ? reference->num_results : 1,
                                  compiled_calls(run));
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

static const char *runs_difference(const struct check_run *run, const struct check_run *reference) {
    const struct check *check = run->check;
    bool on_cpu = strcmp(ivyc_private_backend(GUARDED_BACKEND)->device, "cpu") == 0;
    struct tolerance unchanged = {.same_bits = true};
    struct tolerance tolerance = is_of_gradients(check->form)
                                     ? gradient_tolerance(check->module)
                                     : result_tolerance(check->module, check->function, on_cpu);
    if (run->num_results != reference->num_results)
        return CAUSE("%d results, and ref gives %d", run->num_results, reference->num_results);
    for (int i = 0; i < run->num_tensors; i++) {
        if (!reference->final_arguments[i]) continue;
        const char *found = difference(run->final_arguments[i], reference->final_arguments[i],
                                       run->is_variable[i] ? &tolerance : &unchanged);
        if (found) return CAUSE("argument %d after the call: %s", i, found);
    }
    for (int i = 0; i < run->num_results; i++) {
        const char *found = difference(run->results[i], reference->results[i], &tolerance);
        if (found)
            return CAUSE("%s %d: %s", is_of_gradients(check->form) ? "gradient" : "result", i,
                         found);
    }
    return NULL;
}

enum verdict run_check(const struct check *check, const char **cause) {
    struct check_run reference = {.check = check, .backend = "ref"};
    struct check_run run = {.check = check, .backend = GUARDED_BACKEND};
    if (is_exported(check->form) && exported_is_refused()) return NOT_EXPORTABLE;
    ivyc_scope scope = ivyc_scope_begin();
    *cause = unexpected_status(check, execute(&reference, NULL), "ref");
    if (!*cause && !reference.has_no_gradient) {
        *cause = unexpected_status(check, execute(&run, &reference),
                                   is_exported(check->form) ? "the exported code" : "the backend");
        const char *fault = take_guard_fault();
        if (fault) *cause = fault;
        if (!*cause && check->refusal == IVYC_OK) *cause = runs_difference(&run, &reference);
    }
    ivyc_scope_end(scope);
    return *cause ? FAILED : reference.has_no_gradient ? NOTHING_TO_CHECK : PASSED;
}
