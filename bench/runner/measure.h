/* Timing a job, and the memory that it takes. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench/runner/job.h"

enum { MOST_CALLS = 10000 };

/* Times are in seconds, and all but `compile` leave out the first call. */
struct measurement {
    int calls;
    double mean, stdev, min, lower_quartile, median, upper_quartile, max;
    double compile;             /* the first call less the median; 0 when eager */
    double examples_per_second; /* at the median; 0 for a job that has no examples */
    size_t peak_bytes;          /* the process's resident memory during the calls; 0 if unknown */
    size_t io_bytes;            /* one call's inputs and outputs */
};

/* Times one call, waiting for the device. Off the clock, it then saves the results, unless the path
 * is NULL, and frees them. */
ivyc_status time_call(struct job *job, const char *outputs_path, double *seconds);

/* The mean of calls in a row: one, and more until they have taken `duration` or are MOST_CALLS. */
ivyc_status time_burst(struct job *job, double duration, double *seconds);

/* Makes a first call and then `calls` more, or with 0 as many as take about a second. */
ivyc_status measure(struct job *job, bool compiled, int calls, struct measurement *result);

#endif
