#include "train.h"

#include "evaluate.h"

#include <inttypes.h>

static const double PEAK_RATE = 5e-3, WARM_UP_SHARE = 0.1;

/* A straight rise to the peak, and a straight fall to 0. It depends only on the place in the data,
 * so a resumed run has the same rates. */
static double scheduled_rate(const struct run *run) {
    double all_steps = (double)run->options.epochs * (double)ivyc_batches_per_epoch(run->batches);
    double done = ((double)run_steps(run) - 0.5) / all_steps;
    return PEAK_RATE * fmin(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE));
}

static bool save_progress(const struct run *run, const ivyc_tensor *loss) {
    if (run->rank != 0 || run_steps(run) % run->options.save_every != 0) return true;
    double value;
    if (ivyc_to_host(loss, &value, sizeof value, IVYC_FLOAT64) != IVYC_OK || !run_save(run))
        return false;
    printf("epoch %" PRId64 "/%d  batch %4" PRId64 "/%" PRId64 "  loss %.4f\n",
           ivyc_batches_epoch(run->batches) + 1, run->options.epochs,
           ivyc_batches_taken(run->batches), ivyc_batches_per_epoch(run->batches), value);
    fflush(stdout);
    return ivyc_events_scalar(run->log, "train/loss", run_steps(run), value) == IVYC_OK;
}

static bool train_epoch(const struct run *run, step_fn step, void *user) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *batch[COLUMNS];
    bool fine = true;
    while (fine && ivyc_next_batch(run->batches, batch)) {
        fine = ivyc_optimiser_set_rate(run->optimiser, scheduled_rate(run)) == IVYC_OK;
        ivyc_tensor *loss = fine ? step(batch, user) : NULL;
        fine = loss && save_progress(run, loss);
        ivyc_scope_clear(scope, NULL, 0);
    }
    ivyc_scope_end(scope);
    return fine && ivyc_batches_status(run->batches) == IVYC_OK;
}

bool train(const struct run *run, step_fn step, void *user) {
    /* A run that is resumed after its end has only its result to show. */
    if (ivyc_batches_epoch(run->batches) >= run->options.epochs)
        return run->rank != 0 || evaluate(run);
    while (ivyc_batches_epoch(run->batches) < run->options.epochs) {
        if (!train_epoch(run, step, user) || ivyc_next_epoch(run->batches) != IVYC_OK) return false;
        if (run->rank == 0 && !(run_save(run) && evaluate(run))) return false;
    }
    return true;
}
