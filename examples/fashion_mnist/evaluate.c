#include "evaluate.h"

#include "model.h"

#include <inttypes.h>

enum { TEST_BATCH_SIZE = 250 };

static ivyc_tensor *logits_of(const ivyc_params *model, ivyc_tensor *images) {
    ivyc_batches *batches = ivyc_batches_from_tensors(&images, 1, TEST_BATCH_SIZE, NULL);
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *all = ivyc_zeros(IVYC_INTS(0, CLASSES), IVYC_FLOAT32), *some;
    while (all && ivyc_next_batch(batches, &some)) {
        ivyc_tensor *logits = model_logits(ivyc_params_list(model), some, ivyc_scalar(1));
        all = ivyc_concatenate((ivyc_tensor *[]){all, logits}, 2, 0);
        ivyc_scope_clear(scope, &all, 1);
    }
    all = ivyc_batches_status(batches) == IVYC_OK ? ivyc_escape(all) : NULL;
    ivyc_scope_end(scope);
    ivyc_batches_free(batches);
    return all;
}

bool evaluate(const struct run *run) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *logits = logits_of(run->model, run->test[IMAGES]);
    ivyc_tensor *right = ivyc_equal(ivyc_argmax(logits, 1), run->test[LABELS]);
    double accuracy =
        ivyc_item(ivyc_reduce_mean(ivyc_cast(right, IVYC_FLOAT32), IVYC_ALL_AXES, false));
    bool fine = !isnan(accuracy) && ivyc_save_npy(run->logits_path, logits) == IVYC_OK &&
                ivyc_events_scalar(run->log, "test/accuracy", run_steps(run), accuracy) == IVYC_OK;
    ivyc_scope_end(scope);
    if (fine)
        printf("epoch %" PRId64 "/%d  test accuracy %.2f%%\n", ivyc_batches_epoch(run->batches),
               run->options.epochs, 100 * accuracy);
    fflush(stdout);
    return fine;
}
