/* Random numbers from the Philox4x32-10 generator. Each thread draws from a sequence of its own,
 * called its stream. One seed gives the same uniform floats and integers on every backend, whether
 * or not the code is compiled.
 *
 * A thread that has not been seeded uses the latest seed set in the process, or 0 if there is none.
 * It gets a stream number of its own when it first draws. A forked child continues with a copy of
 * its parent's stream.
 *
 * C does not define the order in which arguments are evaluated, so do not draw twice in one
 * argument list. Give each draw a statement of its own. */
#ifndef IVYC_RANDOM_H
#define IVYC_RANDOM_H

#include <ivyc/types.h>

IVYC_BEGIN

/* A position in a stream of random numbers. `seed` is Philox's key, and the other two fields are
 * the high and low halves of its counter. */
typedef struct {
    uint64_t seed, stream, position;
} ivyc_random_state;

/* Puts this thread at the start of stream 0 of a seed. */
IVYC_API void ivyc_seed(uint64_t seed);

/* Gets this thread's position in its stream. It is an error while a function is being traced. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_get_random_state(ivyc_random_state *state);

/* Moves this thread to a saved position, or to any stream and position that you choose. */
IVYC_API void ivyc_set_random_state(ivyc_random_state state);

/* Floats uniform in [low, high). 16-bit floats, here and below, are drawn in float32 and rounded.
 */
IVYC_API ivyc_tensor *ivyc_random_uniform(double low, double high, ivyc_ints shape,
                                          ivyc_dtype dtype);

/* Normally distributed floats. Backends agree on them within rounding. */
IVYC_API ivyc_tensor *ivyc_random_normal(double mean, double deviation, ivyc_ints shape,
                                         ivyc_dtype dtype);

/* Integers uniform in [low, high), all of which must fit the type. */
IVYC_API ivyc_tensor *ivyc_randint(int64_t low, int64_t high, ivyc_ints shape, ivyc_dtype dtype);

/* x with its first axis in a random order. */
IVYC_API ivyc_tensor *ivyc_shuffle(const ivyc_tensor *x);

/* Draws `count` class indices for each row of weights [..., classes], with probabilities in
 * proportion to the weights. The result is [..., count]. The weights must be finite and not
 * negative, and enough of them must be positive for the draws. Inside a compiled function, bad
 * weights are reported as an index out of range. */
IVYC_API ivyc_tensor *ivyc_multinomial(const ivyc_tensor *weights, int64_t count, bool replacement);

IVYC_END

#endif
