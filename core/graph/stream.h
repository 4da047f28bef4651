/* The thread's place in its stream of random numbers. */
#ifndef CORE_STREAM_H
#define CORE_STREAM_H

#include "core/graph/primitive.h"

/* The parameters of draw_primitive. */
struct draw {
    uint64_t blocks;
    uint64_t restarts; /* if not 0, the stream first moves to `state` */
    ivyc_random_state state;
};

/* Gives the place as three int64s, and then moves the stream past the draw. */
extern const struct primitive draw_primitive;

/* The same, at once. */
ivyc_random_state take_draw(const struct draw *draw);

#endif
