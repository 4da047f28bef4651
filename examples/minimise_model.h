/* Finds the angle whose cosine is 0.7, by Adam. */
#ifndef EXAMPLES_MINIMISE_MODEL_H
#define EXAMPLES_MINIMISE_MODEL_H

#include <ivyc/ivyc.h>

#define SEARCH_START 0.001

/* Independent copies of the problem, which one step advances together. */
struct search {
    ivyc_params *params;
    ivyc_optimiser *adam;
    ivyc_compiled *step;
};

/* The search must stay where it is until search_free, which is due even after a failure. */
ivyc_status search_init(struct search *search, int problems, bool compiled);

/* Starts afresh, takes 100 steps, and gives each problem's angle in degrees. */
ivyc_status search_solve(struct search *search, double start, double *angles);

void search_free(struct search *search);

#endif
