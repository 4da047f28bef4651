/* A request to evaluate a function, and the timed runs that answer it. */
#ifndef GRADBENCH_REQUEST_H
#define GRADBENCH_REQUEST_H

#include <ivyc/ivyc.h>
#include <jansson.h>

struct request {
    const json_t *input;
    json_t *timings; /* the list that run_timed adds to */
};

/* Compiles f and calls it once, which is timed as "warmup". Then calls it until both the input's
 * min_runs and min_seconds are reached, and times each call as "evaluate". Without those fields it
 * makes one such call. `outputs` gets the results of the last. */
ivyc_status run_timed(const struct request *request, ivyc_function f, ivyc_tensor *const *inputs,
                      ivyc_tensor **outputs);

/* run_timed for an f with one output, which it returns as JSON. NULL on failure. */
json_t *run_to_json(const struct request *request, ivyc_function f, ivyc_tensor *const *inputs);

#endif
