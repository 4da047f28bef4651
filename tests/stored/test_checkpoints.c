/* Checkpoints that earlier releases saved go on where they stopped. */
#include "tests/support.h"

#ifndef STORED
#define STORED "tests/stored"
#endif

/* Each run started from the weights (1, 2), and took one batch and one step on the gradient
 * (2, -4): SGD with a rate of 0.25, or Adam with 0.5. It had drawn 12 floats from seed 5. */
LOOP_TEST(a_checkpoint_of_0_1_resumes, 2) {
    bool adam = row;
    ivyc_params *model = ivyc_params_new();
    ivyc_tensor *weight = ivyc_params_add(model, "weight", VECTOR(0, 0));
    ivyc_optimiser *optimiser =
        adam ? ivyc_adam(model, 1, NULL) : ivyc_sgd(model, 1, IVYC_SGD(.momentum = 0.5));
    ivyc_tensor *examples = counting(IVYC_INTS(10), IVYC_FLOAT32), *zero = VECTOR(0, 0), *batch;
    ivyc_batches *batches =
        ivyc_batches_from_tensors(&examples, 1, 4, IVYC_BATCH(.shuffle = true, .seed = 7));
    ivyc_params *all[] = {model, ivyc_optimiser_state(optimiser), ivyc_batches_state(batches)};
    ASSERT_OK(ivyc_load_checkpoint(
        adam ? STORED "/0.1/adam.safetensors" : STORED "/0.1/sgd.safetensors", all, 3));

    ASSERT_OK(ivyc_optimiser_step(optimiser, &zero));
    double adam_moves = 0.5 + 0.5 * (0.09 / 0.19) / sqrt(0.000999 / 0.001999);
    if (adam)
        ASSERT_CLOSE(weight, 1e-6, 1 - adam_moves, 2 + adam_moves);
    else
        ASSERT_VALUES(weight, 1 - 0.25 * (2 + 1), 2 + 0.25 * (4 + 2));

    /* The batch that the saving run took next. */
    ck_assert(ivyc_next_batch(batches, &batch));
    ASSERT_VALUES(batch, 8, 0, 6, 4);
    ivyc_random_state stream;
    ASSERT_OK(ivyc_get_random_state(&stream));
    ck_assert(stream.seed == 5 && stream.stream == 0 && stream.position == 3);

    ivyc_batches_free(batches);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(model);
}
