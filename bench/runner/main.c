/* ivyc-bench: times the workloads, or runs one on the arrays of a file. */
#include "bench/runner/options.h"
#include "bench/runner/report.h"

#include <stdio.h>
#include <stdlib.h>

/* Makes a backend current, and gives its name. NULL on failure. */
static const char *choose_backend(const char *asked_for) {
    if (ivyc_set_backend(asked_for) != IVYC_OK) return NULL;
    return asked_for ? asked_for : ivyc_get_backend(ivyc_zeros(IVYC_INTS(1), IVYC_FLOAT32));
}

static ivyc_status measure_size(const struct options *options, int64_t size,
                                struct measurement *measured) {
    ivyc_scope scope = ivyc_scope_begin();
    struct job_settings settings = {.size = size,
                                    .compiled = options->compiled,
                                    .fast_math = options->fast_math,
                                    .exported = options->exported};
    struct job *job = options->workload->prepare(options->workload->definition, &settings);
    ivyc_status status =
        job ? measure(job, options->compiled, options->calls, measured) : ivyc_last_status();
    if (job) job->free(job);
    ivyc_scope_end(scope);
    return status;
}

static ivyc_status report_size(const struct options *options, int64_t size, struct report *report) {
    double baseline = 0;
    for (int i = 0; i < options->num_backends; i++) {
        struct measurement measured = {0};
        const char *backend = choose_backend(options->backends[i]);
        ivyc_status status = backend ? measure_size(options, size, &measured) : ivyc_last_status();
        if (status != IVYC_OK) return status;
        if (i == 0) baseline = measured.median;
        report_row(report, backend, size, &measured, baseline / measured.median);
    }
    return IVYC_OK;
}

static ivyc_status run_timings(const struct options *options) {
    /* A misspelt backend should not wait for the timings before it. */
    for (int i = 0; i < options->num_backends; i++)
        if (!choose_backend(options->backends[i])) return ivyc_last_status();
    struct report report = {options->workload->name, options->compiled ? "compiled" : "eager",
                            options->json, 0};
    ivyc_status status = IVYC_OK;
    for (int i = 0; i < options->num_sizes && status == IVYC_OK; i++)
        status = report_size(options, options->sizes[i], &report);
    report_end(&report);
    return status;
}

/* Reads a line, which may give the seconds to go on calling for. False if there is none. */
static bool await_request(double *duration) {
    char *line = NULL;
    size_t capacity = 0;
    bool found = getline(&line, &capacity, stdin) > 0;
    if (found) *duration = strtod(line, NULL);
    free(line);
    return found;
}

static ivyc_status run_on_file(const struct options *options) {
    if (!choose_backend(options->backends[0])) return ivyc_last_status();
    struct job_settings settings = {.compiled = options->compiled,
                                    .fast_math = options->fast_math,
                                    .exported = options->exported,
                                    .inputs = options->inputs};
    struct job *job = options->workload->prepare(options->workload->definition, &settings);
    if (!job) return ivyc_last_status();
    double seconds;
    ivyc_status status = time_call(job, options->outputs, &seconds);
    while (status == IVYC_OK && options->serve) {
        printf("%.9f\n", seconds);
        fflush(stdout);
        double duration;
        if (!await_request(&duration)) break;
        status = time_burst(job, duration, &seconds);
    }
    job->free(job);
    return status;
}

static bool run(const struct options *options) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_status status = options->inputs ? run_on_file(options) : run_timings(options);
    ivyc_scope_end(scope);
    return status == IVYC_OK || complain("%s", ivyc_last_error());
}

int main(int argc, char **argv) {
    struct options options;
    if (!read_options(argc, argv, &options)) return EXIT_USAGE;
    if (options.help) print_help();
    bool fine = options.help || run(&options);
    if (fflush(stdout) != 0 || ferror(stdout)) fine = complain("cannot write the results");
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
