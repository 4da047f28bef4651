/* The record of what a loss function computed from the tensors that it is differentiated by. */
#ifndef CORE_TAPE_H
#define CORE_TAPE_H

#include "core/graph/graph.h"

/* Values are known by id and never marked, so threads may differentiate by one tensor at once. */
struct tape {
    struct tape *outer;
    struct graph graph; /* its first values are the sources */
    int num_sources;
    bool drops_zeros;    /* it is a transform's */
    bool holds_gradient; /* a gradient was taken while it was recording */
};

/* Adds a primitive that has just been applied to each open tape that tracks one of its inputs. */
bool tapes_record(const struct op *op, const ivyc_tensor *const *inputs, int num_inputs,
                  ivyc_tensor *const *outputs, int num_outputs);

/* Whether a gradient can flow through any of these tensors, on any open tape. */
bool tapes_from_track(const struct tape *innermost, const ivyc_tensor *const *xs, int count);
static inline bool tapes_track(const ivyc_tensor *const *xs, int count) {
    return tapes_from_track(this_thread.tape, xs, count);
}

/* Tells the open tapes, and the running trace, that a gradient is being computed. */
void note_gradient(void);

/* Whether an open tape has this value as a source. */
bool tapes_watch(const ivyc_tensor *value);

#endif
