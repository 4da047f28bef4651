/* Random numbers from Philox4x32-10, with a stream for each thread. One seed gives the same
 * uniform floats and integers on every backend, eager or compiled.
 *
 * A thread that has not been seeded takes the process's latest seed (0 at first) and a stream
 * number of its own, given out in the order of first draws. A forked child goes on with a copy
 * of its parent's stream. C leaves open the order of two draws in one argument list, so give
 * each draw a statement of its own. */
#ifndef IVYC_RANDOM_H
#define IVYC_RANDOM_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A place in a stream: Philox's key, and the high and low halves of its counter. */
typedef struct {
    uint64_t seed, stream, position;
} ivyc_random_state;

/* Puts this thread at the start of stream 0 of a seed. */
IVYC_API void ivyc_seed(uint64_t seed);

/* Saves this thread's place. An error while a function is being traced. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_get_random_state(ivyc_random_state *state);

/* Restores a place, or chooses a stream. */
IVYC_API void ivyc_set_random_state(ivyc_random_state state);

/* float32 or float64 values, uniform in [low, high). */
IVYC_API ivyc_tensor *ivyc_random_uniform(double low, double high, ivyc_ints shape,
                                          ivyc_dtype dtype);

/* Normally distributed float32 or float64 values. Backends agree on them within rounding. */
IVYC_API ivyc_tensor *ivyc_random_normal(double mean, double deviation, ivyc_ints shape,
                                         ivyc_dtype dtype);

/* Integers uniform in [low, high), all of which must fit the type. */
IVYC_API ivyc_tensor *ivyc_randint(int64_t low, int64_t high, ivyc_ints shape, ivyc_dtype dtype);

/* x with its first axis in a random order. */
IVYC_API ivyc_tensor *ivyc_shuffle(const ivyc_tensor *x);

/* [..., count] class indices, drawn in proportion to weights [..., classes]. Weights must be finite
 * and not negative, with enough above zero to draw from; inside a compiled function, breaking that
 * is reported as an index out of range. */
IVYC_API ivyc_tensor *ivyc_multinomial(const ivyc_tensor *weights, int64_t count, bool replacement);

IVYC_END

#endif
