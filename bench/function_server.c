/* libivyc's side of `bench/compare functions`. It answers each line that it reads with a line.
 * Fields have tabs between them, and arguments are in the notation of tools/cases/arguments.h.
 *
 *   list                                      each function's name and the sweep's arguments
 *   prepare NAME FORM ARGUMENTS FOLDER        calls it once, and saves inN.npy and outN.npy
 *   time CALLS                                the seconds that each of that many calls takes
 *   direct CALLS                              the same for OpenBLAS alone, if FORM was direct
 *
 * FORM is plain, direct, scaling (as plain), transposed (the first operand is a view of its
 * transpose) or backward (with the gradients of the result, times the last operand, by the others).
 */
#include "bench/direct.h"
#include "tools/cases/cases.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SAVED = 16 }; /* more operands than this are saved as one stack */

static const struct function *chosen;
static struct arguments arguments;
static bool backward, has_direct_form;

static ivyc_tensor *weighted_result(ivyc_tensor *const *xs, void *user) {
    (void)xs, (void)user;
    ivyc_tensor *results[MOST_RESULTS];
    if (chosen->run(&arguments, results) < 0) return NULL;
    return ivyc_reduce_sum(ivyc_mul(results[0], arguments.tensors[arguments.num_tensors - 1]),
                           IVYC_ALL_AXES, false);
}

static int call(ivyc_tensor **results) {
    if (!backward) return chosen->run(&arguments, results);
    int count = arguments.num_tensors - 1;
    return ivyc_execute_with_gradients(weighted_result, NULL, arguments.tensors, count, NULL,
                                       results) == IVYC_OK
               ? count
               : -1;
}

static ivyc_status save_all(const char *folder, const char *kind, ivyc_tensor *const *xs,
                            int count) {
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < (count > MOST_SAVED ? 1 : count) && status == IVYC_OK; i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s%d.npy", folder, kind, i);
        if (xs[i] != IVYC_NONE)
            status = ivyc_save_npy(path, count > MOST_SAVED ? ivyc_stack(xs, count, 0) : xs[i]);
    }
    return status;
}

static const struct function *find_function(const char *name) {
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            if (strcmp(function->name, name) == 0) return function;
    return NULL;
}

static ivyc_status prepare(char *fields) {
    const char *name = strsep(&fields, "\t"), *form = strsep(&fields, "\t"),
               *text = strsep(&fields, "\t"), *folder = fields;
    arguments_free(&arguments);
    arguments = (struct arguments){0};
    if (!folder || !(chosen = find_function(name)))
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "cannot prepare '%s'", name);
    backward = strcmp(form, "backward") == 0;
    ivyc_status status = arguments_build(
        &arguments, text, chosen->types & TYPE(FLOAT32) ? IVYC_FLOAT32 : IVYC_INT64, DENSE, 0);
    if (status == IVYC_OK)
        status = save_all(folder, "in", arguments.tensors, arguments.num_tensors);
    has_direct_form = strcmp(form, "direct") == 0;
    if (status == IVYC_OK && has_direct_form) status = direct_prepare(name, &arguments);
    if (status != IVYC_OK) return status;
    if (strcmp(form, "transposed") == 0) {
        ivyc_tensor *dense = arguments.tensors[0];
        arguments.tensors[0] = ivyc_keep(ivyc_swapaxes(dense, -1, -2));
        ivyc_free(dense);
    }
    ivyc_tensor *results[MOST_RESULTS];
    int count = call(results);
    if (count < 0) return ivyc_last_status();
    /* What changes a variable gives nothing else. */
    return count > 0 ? save_all(folder, "out", results, count)
                     : save_all(folder, "out", arguments.tensors, arguments.num_tensors);
}

static ivyc_status time_calls(long calls, bool direct) {
    if (!chosen || calls < 1 || (direct && !has_direct_form))
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "there is nothing to time");
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < calls; i++) {
        ivyc_tensor *results[MOST_RESULTS];
        int count = !direct ? call(results) : direct_call() == IVYC_OK ? 0 : -1;
        if (count < 0) return ivyc_last_status();
        while (count > 0) ivyc_free(results[--count]);
    }
    ivyc_status status = ivyc_synchronize();
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%g",
           ((double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec)) /
               (double)calls);
    return status;
}

static ivyc_status answer(char *fields) {
    const char *command = strsep(&fields, "\t");
    bool direct = strcmp(command, "direct") == 0;
    if (fields && (direct || strcmp(command, "time") == 0))
        return time_calls(strtol(fields, NULL, 10), direct);
    if (fields && strcmp(command, "prepare") == 0) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_status status = prepare(fields);
        ivyc_scope_end(scope);
        return status;
    }
    if (strcmp(command, "list") != 0)
        return ivyc_fail(IVYC_ERROR_ARGUMENT, "there is no command '%s'", command);
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++)
            printf("%s\t%s\t", function->name, function->sweep);
    return IVYC_OK;
}

int main(void) {
    ivyc_status status = IVYC_OK;
    for (char line[2 * PATH_MAX]; status == IVYC_OK && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        if ((status = answer(line)) == IVYC_OK) putchar('\n');
        (void)fflush(stdout);
    }
    if (status != IVYC_OK) fprintf(stderr, "function-server: %s\n", ivyc_last_error());
    arguments_free(&arguments);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
