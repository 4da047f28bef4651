/* Three routines of an ocean model, each one ivyc_fn with named inputs and outputs. */
#ifndef BENCH_OCEAN_H
#define BENCH_OCEAN_H

#include <ivyc/ivyc.h>

enum { MOST_OCEAN_ARRAYS = 24 };

/* How an input is filled for timing. All are float64 but FILL_LEVEL, an int64 in [0, nz). */
enum fill { FILL_NORMAL, FILL_UNIFORM, FILL_MASK, FILL_LEVEL, FILL_ZERO };

struct ocean_input {
    const char *name;
    const char *axes; /* a character for each: x, y or z for the grid's length, or a digit */
    enum fill fill;
    double low, high; /* for FILL_UNIFORM */
};

struct ocean_kernel {
    ivyc_fn fn; /* takes no user data */
    const struct ocean_input *inputs;
    const char *const *outputs;
    int num_inputs, num_outputs;
};

extern const struct ocean_kernel eos_kernel, isoneutral_kernel, tke_kernel;

#endif
