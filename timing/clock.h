/* The clocks that stamps are read from. */
#ifndef TIMING_CLOCK_H
#define TIMING_CLOCK_H

#include <stdint.h>

/* A clock gives nanoseconds. NULL stands for the processor's counter, which gives ticks of its own
 * and costs half as much to read. */
typedef int64_t clock_reader(void);
clock_reader monotonic_clock;

/* The counter, if this processor's runs steadily. */
clock_reader *cheapest_clock(void);

static inline int64_t read_clock(clock_reader *clock) {
#ifdef __x86_64__
    if (!clock) return (int64_t)__builtin_ia32_rdtsc();
#endif
    return clock();
}

/* Turns a clock's ticks into nanoseconds, which for the counter are the monotonic clock's. */
struct scale {
    int64_t first_tick, first_nanosecond;
    double nanoseconds_per_tick;
};

struct scale start_scale(clock_reader *clock);

/* Measures the rate over all the time since the start. */
void update_scale(struct scale *scale, clock_reader *clock);

int64_t scaled_length(const struct scale *scale, int64_t ticks);

static inline int64_t scaled_time(const struct scale *scale, int64_t tick) {
    return scale->first_nanosecond + scaled_length(scale, tick - scale->first_tick);
}

#endif
