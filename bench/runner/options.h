/* The command line of ivyc-bench. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "bench/runner/job.h"

enum { EXIT_USAGE = 2, MOST_CHOICES = 64 };

struct options {
    const struct workload *workload;
    const char *backends[MOST_CHOICES]; /* at least one; NULL stands for the default */
    int64_t sizes[MOST_CHOICES];        /* at least one */
    int num_backends, num_sizes;
    int calls; /* 0 leaves it to the clock */
    const char *inputs, *outputs;
    bool compiled, fast_math, exported, json, serve, help;
};

/* False, after saying why on stderr, for a command line that makes no sense. */
bool read_options(int argc, char **argv, struct options *options);

void print_help(void);

/* Writes a line to stderr under the program's name, and gives false. */
bool complain(const char *format, ...) IVYC_PRINTF(1, 2);

#endif
