#include "run.h"

#include "model.h"

#include <inttypes.h>
#include <unistd.h>

static bool load_data(struct run *run) {
    const struct options *options = &run->options;
    ivyc_tensor *train[COLUMNS];
    if (!load_dataset(options->data, "train", train) ||
        !load_dataset(options->data, "t10k", run->test))
        return false;
    run->batches = ivyc_batches_from_tensors(train, COLUMNS, options->batch_size,
                                             IVYC_BATCH(.shuffle = true, .seed = options->seed,
                                                        .drop_last = true, .shard = run->rank,
                                                        .shards = run->ranks));
    if (ivyc_batches_per_epoch(run->batches) == 0)
        ivyc_fail(IVYC_ERROR_ARGUMENT, "the %" PRId64 " examples do not fill one batch",
                  ivyc_size(train[LABELS]));
    return ivyc_batches_per_epoch(run->batches) > 0;
}

static bool open_files(struct run *run) {
    /* The log makes the folder, and its own name is longer than these. */
    if (!(run->log = ivyc_open_events(run->options.out))) return false;
    snprintf(run->checkpoint_path, PATH_MAX, "%s/checkpoint.safetensors", run->options.out);
    snprintf(run->logits_path, PATH_MAX, "%s/test_logits.npy", run->options.out);
    if (access(run->checkpoint_path, F_OK) != 0) return true;
    if (ivyc_load_checkpoint(run->checkpoint_path, run->saved, SAVED_COLLECTIONS) != IVYC_OK)
        return false;
    if (ivyc_batches_taken(run->batches) < 0) {
        ivyc_fail(IVYC_ERROR_INDEX, "%s: its place is outside these data", run->checkpoint_path);
        return false;
    }
    printf("Resuming from step %" PRId64 " in %s\n", run_steps(run), run->checkpoint_path);
    return true;
}

bool run_open(struct run *run, struct options options, int rank, int ranks) {
    *run = (struct run){.options = options, .rank = rank, .ranks = ranks};
    if (!load_data(run)) return false;
    ivyc_seed(options.seed);
    run->model = model_new();
    if (!(run->optimiser = model_optimiser(run->model))) return false;
    run->saved[0] = run->model;
    run->saved[1] = ivyc_optimiser_state(run->optimiser);
    run->saved[2] = ivyc_batches_state(run->batches);
    return rank != 0 || open_files(run);
}

bool run_save(const struct run *run) {
    return ivyc_save_checkpoint(run->checkpoint_path, run->saved, SAVED_COLLECTIONS) == IVYC_OK;
}

int64_t run_steps(const struct run *run) {
    return ivyc_batches_epoch(run->batches) * ivyc_batches_per_epoch(run->batches) +
           ivyc_batches_taken(run->batches);
}

void run_close(struct run *run) {
    ivyc_events_close(run->log);
    ivyc_batches_free(run->batches);
    ivyc_optimiser_free(run->optimiser);
    ivyc_params_free(run->model);
}
