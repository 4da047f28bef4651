/* Random array programs. Every choice depends only on the seed and on shapes and types, so a graph
 * makes the same calls whether it is run eagerly or traced.
 *
 * Results are exact by construction: whatever may round differently between backends is given small
 * whole numbers. Only the sign of a zero is left open, and no move depends on that. */
#ifndef TESTS_COMPILER_GRAPHS_H
#define TESTS_COMPILER_GRAPHS_H

#include <stdio.h>

#include "tests/support.h"

/* The last input is a scalar, and the last output alone is compared within rounding. */
enum { INPUTS = 4, VARIABLES = 2, OUTPUTS = 5, MOST_AXES = 6, MOST_VALUES = 64, MOST_NAMES = 2048 };

/* The last two are large. A pipeline is one long chain that keeps its rows in order, and so makes
 * tiled steps with many jobs and wide halos. */
enum family { SMALL, STENCIL, PIPELINE, FAMILIES };

struct shape {
    int64_t lengths[MOST_AXES];
    int rank;
};

struct graph {
    enum family family;
    bool calls; /* whether to make library calls, which keep earlier updates from being in place */
    bool is_pure; /* it neither assigns nor draws */
    uint64_t state;
    ivyc_tensor *variables[VARIABLES], *scalar, *values[MOST_VALUES];
    int num_values;
    FILE *listing; /* or NULL */
    const ivyc_tensor *named[MOST_NAMES];
    int num_named;
};

static inline ivyc_ints ints_of(const struct shape *shape) {
    return (ivyc_ints){shape->lengths, shape->rank};
}

/* From 0 to count - 1. */
int choose(struct graph *g, int64_t count);
static inline bool one_in(struct graph *g, int count) { return choose(g, count) == 0; }

/* Lists the call that made x, and gives x. The listing knows a tensor by its `name`. */
ivyc_tensor *listed(struct graph *g, ivyc_tensor *x, const char *format, ...) IVYC_PRINTF(3, 4);
int name(const struct graph *g, const ivyc_tensor *x);

/* Makes the graph's moves, starting from its inputs and variables. */
void play(struct graph *g, ivyc_tensor *const *inputs, ivyc_tensor **outputs);

/* The last of the graph's values, other than `taken`, that can take x's place; or else x. */
ivyc_tensor *successor_of(const struct graph *g, ivyc_tensor *x, const ivyc_tensor *taken);

/* Compiles the graphs of a seed as one function on openblas, and calls it twice. If `checks`, it
 * compares with eager ref, and on a difference prints the program and gives false. It also mixes
 * the bits of the compiled results into *digest. */
bool try_seed(const char *backend, enum family family, int seed, bool checks, uint64_t *digest);

#endif
