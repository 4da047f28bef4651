/* One run of a loop. loop.c decides which steps of which pass to take, and loop_steps.c takes them.
 */
#ifndef CORE_LOOP_RUN_H
#define CORE_LOOP_RUN_H

#include "core/transforms/passes.h"

/* Handles that the loop's scope owns, in groups of equal size. */
struct shelf {
    ivyc_tensor **handles;
    int64_t count, capacity;
};

bool shelve(struct shelf *shelf, ivyc_tensor *x);

struct progress {
    ivyc_tensor **carried;
    struct shelf checkpoints; /* the carried values at the start of each segment, as it met them */
    /* What it keeps of one segment, in the order that it met the steps: a group of handles for each
     * step or, if the loop keeps stacks, one stack for each value. */
    struct shelf kept;
    int64_t kept_segment; /* or -1 */
    bool repeats;         /* it is one kernel, which takes many steps at a time */
};

struct loop_run {
    const struct loop *loop;
    const struct schedule *schedule;
    ivyc_tensor **inputs, **results;
    int64_t length, segment_length;
    bool keeps_stacks; /* since some pass repeats */
    struct progress *passes;
    ivyc_tensor **operands; /* room for the inputs and outputs of any pass */
};

static inline int64_t segment_end(const struct loop_run *run, int64_t segment) {
    int64_t first = segment * run->segment_length;
    return run->length - first < run->segment_length ? run->length : first + run->segment_length;
}

static inline int count_kept(const struct pass *pass) {
    return pass->body->trace.num_outputs - pass->num_carried;
}

static inline bool is_last_pass(const struct loop_run *run, int p) {
    return p == run->schedule->num_passes - 1;
}

/* Drops what a pass has kept, and has it keep the values of this segment next, or with -1 none. */
bool start_keeping(const struct loop_run *run, int p, int64_t segment);

/* Takes a pass through steps `first` to `end` - 1, in its own direction. The passes that it reads
 * have kept those steps. If `stops` is set, it ends early when its first carried value is false.
 * Gives the steps taken, or -1 on failure. */
int64_t take_steps(const struct loop_run *run, int p, int64_t first, int64_t end, bool stops);

#endif
