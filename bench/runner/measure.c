#include "bench/runner/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FEWEST_CALLS = 3 };
static const double ENOUGH_SECONDS = 1;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Forgets what earlier jobs and the making of inputs took. Where Linux refuses, the peak stays that
 * of the whole process, which errs on the high side. */
static void reset_peak_memory(void) {
    ivyc_pool_trim();
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (!file) return;
    fputs("5", file);
    fclose(file);
}

static size_t peak_memory(void) {
    static const char key[] = "VmHWM:";
    FILE *file = fopen("/proc/self/status", "r");
    if (!file) return 0;
    size_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    fclose(file);
    return kibibytes * 1024;
}

ivyc_status time_call(struct job *job, const char *outputs_path, double *seconds) {
    ivyc_scope scope = ivyc_scope_begin();
    double start = now();
    ivyc_status status = job->call(job);
    if (status == IVYC_OK) status = ivyc_synchronize();
    *seconds = now() - start;
    if (status == IVYC_OK && outputs_path) status = job->save(job, outputs_path);
    ivyc_scope_end(scope);
    return status;
}

ivyc_status time_burst(struct job *job, double duration, double *seconds) {
    ivyc_status status;
    double total = 0;
    int calls = 0;
    do {
        status = time_call(job, NULL, seconds);
        total += *seconds;
    } while (++calls < MOST_CALLS && total < duration && status == IVYC_OK);
    *seconds = total / calls;
    return status;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Interpolates between neighbours, as NumPy does. */
static double quantile(const double *sorted, int count, double fraction) {
    double place = fraction * (count - 1), below = sorted[(int)place];
    return below + (place - floor(place)) * (sorted[(int)ceil(place)] - below);
}

static struct measurement summarise(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, ascending);
    double mean = 0, squares = 0;
    for (int i = 0; i < count; i++) mean += times[i] / count;
    for (int i = 0; i < count; i++) squares += (times[i] - mean) * (times[i] - mean);
    return (struct measurement){
        .calls = count,
        .mean = mean,
        .stdev = count > 1 ? sqrt(squares / (count - 1)) : 0,
        .min = times[0],
        .lower_quartile = quantile(times, count, 0.25),
        .median = quantile(times, count, 0.5),
        .upper_quartile = quantile(times, count, 0.75),
        .max = times[count - 1],
    };
}

static bool is_enough(int made, double seconds, int asked_for) {
    if (asked_for > 0) return made == asked_for;
    return made == MOST_CALLS || (made >= FEWEST_CALLS && seconds >= ENOUGH_SECONDS);
}

ivyc_status measure(struct job *job, bool compiled, int calls, struct measurement *result) {
    static double times[MOST_CALLS];
    double first, total = 0;
    int made = 0;
    reset_peak_memory();
    ivyc_status status = time_call(job, NULL, &first);
    while (status == IVYC_OK && !is_enough(made, total, calls)) {
        status = time_call(job, NULL, &times[made]);
        total += times[made++];
    }
    if (status != IVYC_OK) return status;
    *result = summarise(times, made);
    result->compile = compiled ? fmax(0, first - result->median) : 0;
    result->examples_per_second = (double)job->examples / result->median;
    result->peak_bytes = peak_memory();
    result->io_bytes = job->bytes;
    return IVYC_OK;
}
