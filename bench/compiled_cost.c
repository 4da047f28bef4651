/* Times each function of the case list eagerly and through ivyc_call, and lists those that are
 * slower compiled. With IVYC_CC=false there is no compiler, so it times replay instead.
 *
 *     compiled-cost DIM [FUNCTION] */
#include "tools/cases/cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 15, MOST_INPUTS = 1024 };

/* A call counts as slower if it takes more than this many times as long, plus these seconds. */
static const double noise = 1.1, allowance = 100e-9, round_seconds = 300e-6;

struct trial {
    const struct function *function;
    struct arguments arguments;
    ivyc_compiled *compiled;
    ivyc_tensor *inputs[MOST_INPUTS];
};

static ivyc_status traced(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct trial *trial = user;
    struct arguments arguments = trial->arguments;
    ivyc_tensor *tensors[MOST_INPUTS];
    for (int i = 0; i < arguments.num_tensors; i++)
        tensors[i] = arguments.tensors[i] == IVYC_NONE ? IVYC_NONE : *inputs++;
    arguments.tensors = tensors;
    return trial->function->run(&arguments, outputs) < 0 ? ivyc_last_status() : IVYC_OK;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double seconds_for_each(struct trial *trial, bool compiled, int calls) {
    double start = now();
    for (int i = 0; i < calls; i++) {
        ivyc_scope scope = ivyc_scope_begin();
        ivyc_tensor *results[MOST_RESULTS];
        if (compiled ? ivyc_call(trial->compiled, trial->inputs, results) != IVYC_OK
                     : trial->function->run(&trial->arguments, results) < 0) {
            fprintf(stderr, "%s: %s\n", trial->function->name, ivyc_last_error());
            exit(1);
        }
        ivyc_scope_end(scope);
    }
    return (now() - start) / calls;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sets the median seconds of an eager and of a compiled call. The two take turns. */
static void measure(struct trial *trial, double medians[2]) {
    double times[2][ROUNDS];
    for (int compiled = 0; compiled < 2; compiled++) seconds_for_each(trial, compiled, 2);
    int calls = (int)ceil(round_seconds / seconds_for_each(trial, false, 2));
    for (int round = 0; round < ROUNDS; round++)
        for (int compiled = 0; compiled < 2; compiled++)
            times[compiled][round] = seconds_for_each(trial, compiled, calls);
    for (int compiled = 0; compiled < 2; compiled++) {
        qsort(times[compiled], ROUNDS, sizeof(double), ascending);
        medians[compiled] = times[compiled][ROUNDS / 2];
    }
}

static bool prepare(struct trial *trial, int64_t dim) {
    const struct function *function = trial->function;
    ivyc_dtype dtype = function->types & TYPE(FLOAT32) ? IVYC_FLOAT32
                       : function->types & TYPE(BOOL)  ? IVYC_BOOL
                                                       : IVYC_INT64;
    if (arguments_build(&trial->arguments, function->sweep, dtype, DENSE, dim) != IVYC_OK)
        return false;
    if (trial->arguments.num_tensors > MOST_INPUTS) {
        /* The sweep gives this function DIM tensors. */
        arguments_free(&trial->arguments);
        return prepare(trial, MOST_INPUTS);
    }
    int num_inputs = 0;
    for (int i = 0; i < trial->arguments.num_tensors; i++)
        if (trial->arguments.tensors[i] != IVYC_NONE)
            trial->inputs[num_inputs++] = trial->arguments.tensors[i];
    ivyc_tensor *results[MOST_RESULTS];
    int num_results = function->run(&trial->arguments, results);
    trial->compiled = ivyc_compile_fn(traced, trial, num_inputs, num_results);
    return trial->compiled != NULL;
}

int main(int count, char **words) {
    int64_t dim = count > 1 ? strtoll(words[1], NULL, 10) : 0;
    if (dim < 1 || count > 3) {
        fputs("Usage: compiled-cost DIM [FUNCTION]\n", stderr);
        return 2;
    }
    int timed = 0, slower = 0;
    double logs = 0;
    for (const struct module *module = modules; module->name; module++)
        for (const struct function *function = module->functions; function->name; function++) {
            if (function->traits & EAGER_ONLY ||
                (count > 2 && strcmp(words[2], function->name) != 0))
                continue;
            ivyc_scope scope = ivyc_scope_begin();
            struct trial trial = {.function = function};
            if (!prepare(&trial, dim)) {
                fprintf(stderr, "%s: %s\n", function->name, ivyc_last_error());
                return 1;
            }
            double medians[2];
            measure(&trial, medians);
            bool is_slower = medians[1] > noise * medians[0] + allowance;
            if (is_slower || count > 2)
                printf("%-32s eager %10.0f ns, compiled %10.0f ns\n", function->name,
                       medians[0] * 1e9, medians[1] * 1e9);
            timed++;
            slower += is_slower;
            logs += log(medians[0] / medians[1]);
            ivyc_compiled_free(trial.compiled);
            arguments_free(&trial.arguments);
            ivyc_scope_end(scope);
        }
    printf("%d of %d functions are slower compiled; in geometric mean it is %.2f times as fast\n",
           slower, timed, timed ? exp(logs / timed) : 1);
    return 0;
}
