/* A training run's state: making it, saving it and restoring it. In this example a function that
 * gives false has left the cause in ivyc_last_error. */
#ifndef FASHION_MNIST_RUN_H
#define FASHION_MNIST_RUN_H

#include "dataset.h"
#include "options.h"

#include <limits.h>

enum { SAVED_COLLECTIONS = 3 };

struct run {
    struct options options;
    int rank, ranks; /* of this process, among those that share the work */
    ivyc_params *model;
    ivyc_optimiser *optimiser;
    ivyc_batches *batches;
    ivyc_tensor *test[COLUMNS];

    /* Only rank 0 uses files. */
    ivyc_params *saved[SAVED_COLLECTIONS];
    ivyc_events *log;
    char checkpoint_path[PATH_MAX], logits_path[PATH_MAX];
};

/* Loads the data into the caller's scope and makes the model. Rank 0 then restores the checkpoint,
 * if there is one. Close the run even after a failure. */
bool run_open(struct run *run, struct options options, int rank, int ranks);

bool run_save(const struct run *run);

/* The steps taken so far, in all the epochs. */
int64_t run_steps(const struct run *run);

void run_close(struct run *run);

#endif
