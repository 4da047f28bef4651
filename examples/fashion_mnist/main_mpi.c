/* The same training on several processes: mpirun -n 2 fashion_mnist_mpi --batch 32. Each takes the
 * gradient on its own shard of a batch, and all of them apply the average. */
#include "model.h"
#include "train.h"

#include <ivyc/mpi.h>
#include <stdlib.h>

/* What the processes average: each variable's gradient, and then the loss. */
enum { LOSS = MODEL_VARIABLES, AVERAGED };

/* A message cannot be traced, so the step is compiled in two halves. */
struct halves {
    ivyc_compiled *differentiate, *update;
};

static ivyc_status differentiate(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    const struct run *run = user;
    struct batch batch = {inputs[IMAGES], inputs[LABELS],
                          model_dropout(ivyc_size(inputs[LABELS]), run->rank, run->ranks)};
    return ivyc_execute_with_gradients(model_loss, &batch, ivyc_params_list(run->model),
                                       MODEL_VARIABLES, &outputs[LOSS], outputs);
}

static ivyc_status update(ivyc_tensor *const *grads, ivyc_tensor **outputs, void *optimiser) {
    (void)outputs;
    return ivyc_optimiser_step(optimiser, grads);
}

static ivyc_tensor *step(ivyc_tensor *const *batch, void *user) {
    const struct halves *halves = user;
    ivyc_tensor *results[AVERAGED];
    bool fine = ivyc_call(halves->differentiate, batch, results) == IVYC_OK &&
                ivyc_mpi_average(results, AVERAGED, results, MPI_COMM_WORLD) == IVYC_OK &&
                ivyc_call(halves->update, results, NULL) == IVYC_OK;
    return fine ? results[LOSS] : NULL;
}

/* Rank 0 alone has read the checkpoint, so the others need not share its disk. */
static bool follow_rank_0(const struct run *run) {
    for (int i = 0; i < SAVED_COLLECTIONS; i++)
        if (ivyc_mpi_broadcast_params(run->saved[i], 0, MPI_COMM_WORLD) != IVYC_OK) return false;
    ivyc_random_state stream;
    if (ivyc_get_random_state(&stream) != IVYC_OK) return false;
    MPI_Bcast(&stream, sizeof stream, MPI_BYTE, 0, MPI_COMM_WORLD);
    ivyc_set_random_state(stream);
    return true;
}

static bool train_together(struct run *run) {
    struct halves halves = {ivyc_compile_fn(differentiate, run, COLUMNS, AVERAGED),
                            ivyc_compile_fn(update, run->optimiser, MODEL_VARIABLES, 0)};
    bool fine = follow_rank_0(run) && train(run, step, &halves);
    ivyc_compiled_free(halves.differentiate);
    ivyc_compiled_free(halves.update);
    return fine;
}

int main(int argc, char **argv) {
    struct options options = read_options(argc, argv);
    int rank, ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    ivyc_scope scope = ivyc_scope_begin();
    struct run run;
    if (!run_open(&run, options, rank, ranks) || !train_together(&run)) {
        /* Leaving without MPI_Finalize makes mpirun stop the others, who would wait for ever. */
        fprintf(stderr, "fashion_mnist_mpi: rank %d: %s\n", rank, ivyc_last_error());
        return EXIT_FAILURE;
    }
    run_close(&run);
    ivyc_scope_end(scope);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
