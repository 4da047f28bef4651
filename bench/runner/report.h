/* Prints measurements as they come, as a table or as a JSON list. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/runner/measure.h"

struct report {
    const char *workload, *mode;
    bool json;
    int rows; /* printed so far */
};

/* `speedup` is the first backend's median at this size over this one's. */
void report_row(struct report *report, const char *backend, int64_t size,
                const struct measurement *measured, double speedup);

/* Closes the list, so that the rows before a failure are still valid JSON. */
void report_end(const struct report *report);

#endif
