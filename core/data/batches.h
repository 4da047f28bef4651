/* What every source of batches shares: its place, and the calls that move it. */
#ifndef CORE_BATCHES_H
#define CORE_BATCHES_H

#include "core/runtime/call.h"

struct place {
    int64_t epoch, position;
};

struct source {
    /* Fills `batch` with the one at *place, and moves *place past it. At the end of the epoch it
     * changes neither. */
    ivyc_status (*take)(ivyc_batches *batches, struct place *place, ivyc_tensor **batch);
    /* Frees what the source holds beyond its struct. May be NULL. */
    void (*release)(ivyc_batches *batches);
};

/* It starts a larger struct of the source's own. */
struct ivyc_batches {
    const struct source *source;
    int count;          /* of tensors in a batch */
    int64_t stride;     /* how far a whole batch moves the position */
    int64_t end;        /* the position at which an epoch ends, or -1 if that is not known */
    bool drops_last;    /* whether it ends where less than a stride is left */
    ivyc_status status; /* of the latest ivyc_next_batch */
    ivyc_params *state;
    ivyc_tensor *epoch, *position; /* the variables in `state` */
};

/* A zeroed struct of `size` bytes, at the start of epoch 0, with a stride of 1 and no known end. */
ivyc_batches *batches_new(size_t size, const struct source *source, int count);

#endif
