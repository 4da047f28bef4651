/* Gradients, optimisers and batches, short of memory. */
#include "tests/faults/sweep.h"

enum { EXAMPLES = 6, FEATURES = 3, PARTS = 2 };
enum optimiser { PLAIN_SGD, NESTEROV, ADAMW, OPTIMISERS };

struct model {
    enum optimiser kind;
    ivyc_tensor *x, *labels, *results[3];
    ivyc_params *params;
    ivyc_optimiser *optimiser;
    ivyc_batches *batches;
};

static void make_data(void *user) {
    struct model *model = user;
    *model =
        (struct model){model->kind, ivyc_sin(counting(IVYC_INTS(EXAMPLES, FEATURES), IVYC_FLOAT32)),
                       .labels = VECTOR_OF(IVYC_INT64, 0, 1, 1, 0, 1, 0)};
}

static void free_model(void *user) {
    struct model *model = user;
    ivyc_batches_free(model->batches);
    ivyc_optimiser_free(model->optimiser);
    ivyc_params_free(model->params);
    model->batches = NULL;
    model->optimiser = NULL;
    model->params = NULL;
}

static ivyc_status build_model(void *user) {
    struct model *model = user;
    model->params = ivyc_params_new();
    ivyc_params_add(model->params, "weights",
                    ivyc_glorot_uniform(IVYC_INTS(2, FEATURES), IVYC_FLOAT32));
    ivyc_params_add(model->params, "biases", ivyc_zeros(IVYC_INTS(2), IVYC_FLOAT32));
    model->optimiser =
        model->kind == ADAMW
            ? ivyc_adamw(model->params, 0.1, 0.01, NULL)
            : ivyc_sgd(model->params, 0.1,
                       model->kind == NESTEROV ? IVYC_SGD(.momentum = 0.9, .nesterov = true)
                                               : NULL);
    if (model->optimiser) return IVYC_OK;
    free_model(model);
    return ivyc_last_status();
}

static void make_model(void *user) {
    make_data(user);
    ASSERT_OK(build_model(user));
}

static void observe(void *user, bool acted) {
    const struct model *model = user;
    if (model->params) see_params(model->params);
    if (model->optimiser) see_params(ivyc_optimiser_state(model->optimiser));
    if (model->batches) see_params(ivyc_batches_state(model->batches));
    for (int i = 0; acted && i < COUNT(model->results); i++) see(model->results[i]);
}

static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    const struct model *model = user;
    ivyc_tensor *hidden = ivyc_tanh(ivyc_linear(model->x, xs[0], xs[1]));
    return ivyc_cross_entropy(ivyc_mul(hidden, hidden), model->labels, IVYC_LOSS_MEAN);
}

static ivyc_tensor *slope_of_loss(ivyc_tensor *const *xs, void *user) {
    ivyc_tensor *slopes[PARTS];
    if (ivyc_execute_with_gradients(loss, user, xs, PARTS, NULL, slopes) != IVYC_OK) return NULL;
    return ivyc_reduce_sum(ivyc_square(slopes[1]), IVYC_ALL_AXES, false);
}

static ivyc_status second_derivative(void *user) {
    struct model *model = user;
    return ivyc_execute_with_gradients(slope_of_loss, model, ivyc_params_list(model->params), PARTS,
                                       &model->results[PARTS], model->results);
}

static ivyc_status minimise(void *user) {
    struct model *model = user;
    return ivyc_minimise(model->optimiser, loss, model, model->results);
}

/* An update in place must first copy what is shared. */
static void make_shared_model(void *user) {
    struct model *model = user;
    make_model(model);
    for (int i = 0; i < PARTS; i++)
        model->results[1 + i] = ivyc_stop_gradient(ivyc_params_list(model->params)[i]);
}

static ivyc_status set_rate(void *user) {
    return ivyc_optimiser_set_rate(((struct model *)user)->optimiser, 0.5);
}

static ivyc_status make_batches(void *user) {
    struct model *model = user;
    model->batches = ivyc_batches_from_tensors((ivyc_tensor *[]){model->x, model->labels}, 2, 4,
                                               IVYC_BATCH(.shuffle = true, .seed = 3));
    return model->batches ? IVYC_OK : ivyc_last_status();
}

static void have_batches(void *user) {
    make_data(user);
    ASSERT_OK(make_batches(user));
}

static ivyc_status generate(int64_t epoch, int64_t index, ivyc_tensor **batch, void *user) {
    const struct model *model = user;
    batch[0] = ivyc_add(model->x, ivyc_scalar_int(epoch + index));
    batch[1] = model->labels;
    return batch[0] ? IVYC_OK : ivyc_last_status();
}

static void have_generator(void *user) {
    make_data(user);
    ((struct model *)user)->batches = ivyc_batches_from_generator(generate, user, 2);
}

static ivyc_status next_batch(void *user) {
    struct model *model = user;
    return ivyc_next_batch(model->batches, model->results) ? IVYC_OK
                                                           : ivyc_batches_status(model->batches);
}

static ivyc_status next_epoch(void *user) {
    return ivyc_next_epoch(((struct model *)user)->batches);
}

/* Moving on must first copy a place that is shared. */
static void have_shared_place(void *user) {
    struct model *model = user;
    have_batches(model);
    model->results[0] =
        ivyc_stop_gradient(ivyc_params_get(ivyc_batches_state(model->batches), "data.position"));
}

static const struct {
    const char *name;
    void (*prepare)(void *user);
    ivyc_status (*act)(void *user);
    enum optimiser kind;
} rows[] = {
    {"a second derivative", make_model, second_derivative, PLAIN_SGD},
    {"making Nesterov's SGD", make_data, build_model, NESTEROV},
    {"making AdamW", make_data, build_model, ADAMW},
    {"a step of SGD", make_shared_model, minimise, PLAIN_SGD},
    {"a step of Nesterov's SGD", make_model, minimise, NESTEROV},
    {"a step of AdamW", make_shared_model, minimise, ADAMW},
    {"setting the rate", make_model, set_rate, ADAMW},
    {"making batches", make_data, make_batches, PLAIN_SGD},
    {"a shuffled batch", have_batches, next_batch, PLAIN_SGD},
    {"a generated batch", have_generator, next_batch, PLAIN_SGD},
    {"the next epoch", have_shared_place, next_epoch, PLAIN_SGD},
};

SWEEP_TEST(training_survives, 2 * COUNT(rows)) {
    int place = row % COUNT(rows);
    use_backend(row < COUNT(rows) ? UNPOOLED : POOLED);
    struct model model = {.kind = rows[place].kind};
    ASSERT_SURVIVES(rows[place].name, rows[place].prepare, rows[place].act, observe, free_model,
                    .user = &model);
}
