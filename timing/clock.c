#include "timing/clock.h"

#include <math.h>
#include <time.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

int64_t monotonic_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

clock_reader *cheapest_clock(void) {
#ifdef __x86_64__
    const unsigned power_leaf = 0x80000007, invariant_counter = 1U << 8;
    unsigned a, b, c, d;
    if (__get_cpuid(power_leaf, &a, &b, &c, &d) && d & invariant_counter) return NULL;
#endif
    return monotonic_clock;
}

/* Of a few tries it takes the tightest, since the thread may be interrupted between two reads. */
static struct scale read_both_clocks(void) {
    struct scale best = {.nanoseconds_per_tick = 1};
    int64_t least_gap = INT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        int64_t before = read_clock(NULL), now = monotonic_clock(), gap = read_clock(NULL) - before;
        if (gap >= least_gap) continue;
        least_gap = gap;
        best.first_tick = before + gap / 2;
        best.first_nanosecond = now;
    }
    return best;
}

struct scale start_scale(clock_reader *clock) {
    if (!clock) return read_both_clocks();
    int64_t now = clock();
    return (struct scale){now, now, 1};
}

void update_scale(struct scale *scale, clock_reader *clock) {
    if (clock) return;
    struct scale now = read_both_clocks();
    if (now.first_tick > scale->first_tick)
        scale->nanoseconds_per_tick = (double)(now.first_nanosecond - scale->first_nanosecond) /
                                      (double)(now.first_tick - scale->first_tick);
}

int64_t scaled_length(const struct scale *scale, int64_t ticks) {
    return llround((double)ticks * scale->nanoseconds_per_tick);
}
