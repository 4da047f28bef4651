#include "tools/verify/check.h"

#include "include/private/tools.h"
#include "tools/verify/compare.h"
#include "tools/verify/exported.h"
#include "tools/verify/guards.h"
#include "tools/verify/large.h"

#include <math.h>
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

static ivyc_tensor *widened(ivyc_tensor *x) {
    return x && x != IVYC_NONE && is_float(ivyc_get_dtype(x)) ? ivyc_cast(x, IVYC_FLOAT64) : x;
}

/* Sums that meet an infinity may be NaN on one side of an equation alone. */
static ivyc_tensor *finite_or_nan(const ivyc_tensor *x) {
    return ivyc_where(ivyc_isfinite(x), x, ivyc_scalar(NAN));
}

static const char *broken_identity(struct check_run *run, const struct tolerance *tolerance) {
    struct equation equations[MOST_EQUATIONS] = {0};
    for (int i = 0; i < run->num_tensors; i++)
        run->final_arguments[i] = widened(run->final_arguments[i]);
    for (int i = 0; i < run->num_results; i++) run->results[i] = widened(run->results[i]);
    run->check->large->identities(run->final_arguments, run->results, equations);
    for (const struct equation *e = equations; e < equations + MOST_EQUATIONS && e->text; e++) {
        ivyc_tensor *left = finite_or_nan(e->left), *right = finite_or_nan(e->right);
        const char *found = left && right ? difference(left, right, tolerance) : ivyc_last_error();
        if (found) return CAUSE("in %s: %s", e->text, found);
    }
    return NULL;
}

/* The reference is in float64. Where it refuses a spoiled argument, so must the backend. */
static const char *large_difference(const struct check *given) {
    struct check check = *given, wide = *given;
    wide.dtype = IVYC_FLOAT64;
    struct check_run reference = {.check = &wide, .backend = "ref"},
                     run = {.check = &check, .backend = GUARDED_BACKEND};
    ivyc_status status = check.large->identities ? IVYC_OK : execute(&reference, NULL);
    if (check.spoiler != FINITE && status == IVYC_ERROR_NUMERICAL) check.refusal = status;
    const char *found = unexpected_status(&check, status, "ref");
    if (found) return found;
    found = unexpected_status(&check, execute(&run, &reference), "the backend");
    const char *fault = take_guard_fault();
    if (fault || found || check.refusal != IVYC_OK) return fault ? fault : found;

    const char *details = ivyc_private_backend(GUARDED_BACKEND)->details;
    struct tolerance tolerance = {0};
    if (!(check.function->traits & EXACT) || check.form == GRADIENTS)
        tolerance = large_tolerance(check.dtype, details && strstr(details, "TF32 on"));
    if (ivyc_set_backend("ref") != IVYC_OK) return ivyc_last_error();
    if (check.large->identities) return broken_identity(&run, &tolerance);
    /* Which results an infinity makes NaN in an elimination depends on the order of its work. */
    bool may_differ = check.spoiler == WITH_INFINITY && strcmp(check.module->name, "linalg") == 0;
    for (int i = 0; i < reference.num_results; i++) {
        ivyc_tensor *got = widened(run.results[i]), *wanted = reference.results[i];
        if (may_differ) got = ivyc_where(ivyc_isnan(wanted), wanted, got);
        if ((found = got ? difference(got, wanted, &tolerance) : ivyc_last_error()))
            return CAUSE("%s %d: %s", check.form == GRADIENTS ? "gradient" : "result", i, found);
    }
    return NULL;
}

enum verdict run_check(const struct check *check, const char **cause) {
    if (check->large) {
        ivyc_scope scope = ivyc_scope_begin();
        *cause = large_difference(check);
        ivyc_scope_end(scope);
        return *cause ? FAILED : PASSED;
    }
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
