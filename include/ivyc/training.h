/* Named collections of variables, optimisers over them, and initial weights.
 *
 * A collection or optimiser belongs to the caller, never to a scope. A NULL one fails the call and
 * keeps the last error, as a NULL tensor does. Changing one while another thread uses it needs the
 * caller's lock. */
#ifndef IVYC_TRAINING_H
#define IVYC_TRAINING_H

#include <ivyc/gradients.h>

IVYC_BEGIN

/* Variables with distinct names, in the order that they were added. */
typedef struct ivyc_params ivyc_params;

/* An empty collection. */
IVYC_API ivyc_params *ivyc_params_new(void);

/* A collection with a variable for every tensor of a file that ivyc_open_archive takes. They keep
 * the file's names and types, and are on the current backend, in strcmp's order. */
IVYC_API ivyc_params *ivyc_params_from_file(const char *path);

/* Frees a collection and its variables. NULL is ignored. The state of an optimiser or of batches is
 * left for its owner to free, and an error is recorded. */
IVYC_API void ivyc_params_free(ivyc_params *params);

/* Adds a variable that starts from `initial`, and gives it. The collection owns it, so do not free
 * it. After a failure, making an optimiser over the collection or saving it fails too, so a model
 * can be built with one check. */
IVYC_API ivyc_tensor *ivyc_params_add(ivyc_params *params, const char *name,
                                      const ivyc_tensor *initial);

/* The variable with this name, which the collection still owns. An unknown name is an error. */
IVYC_API ivyc_tensor *ivyc_params_get(const ivyc_params *params, const char *name);

/* The number of variables. -1 on failure. */
IVYC_API int ivyc_params_count(const ivyc_params *params);

/* A variable's name, which lasts as long as the collection. A negative index counts from the end.
 */
IVYC_API const char *ivyc_params_name(const ivyc_params *params, int index);

/* All the variables, valid until the next is added. */
IVYC_API ivyc_tensor *const *ivyc_params_list(const ivyc_params *params);

/* Saves the variables under their names, as a safetensors file. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_params_save(const ivyc_params *params, const char *path);

/* Assigns every variable from a file that ivyc_open_archive takes, or none: a missing name, another
 * shape or another kind of number is refused by name. Floats of another width are cast. Other names
 * in the file are ignored, so weights can be read from a checkpoint. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_params_load(ivyc_params *params, const char *path);

/* Saves several collections, such as a model, an optimiser's state and a data set's, in one file,
 * along with this thread's place in its random stream. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_checkpoint(const char *path,
                                                        ivyc_params *const *collections, int count);

/* Restores all of those, as ivyc_params_load does, or none. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_load_checkpoint(const char *path,
                                                        ivyc_params *const *collections, int count);

/* Trains the variables that a collection had when the optimiser was made. They must be floats. The
 * two may be freed in either order; once the collection is freed, a step is an error. */
typedef struct ivyc_optimiser ivyc_optimiser;

/* The settings of ivyc_sgd. */
typedef struct {
    size_t size;
    double momentum;     /* 0 */
    double weight_decay; /* 0; added to the gradient */
    int64_t nesterov;    /* 0 or 1 */
} ivyc_sgd_options;

/* Options for one call, in C. */
#define IVYC_SGD(...) IVYC_OPTIONS(ivyc_sgd_options, __VA_ARGS__)

/* The default options. */
static inline ivyc_sgd_options ivyc_sgd_defaults(void) {
    ivyc_sgd_options options = {sizeof options, 0, 0, 0};
    return options;
}

/* PyTorch's SGD. */
IVYC_API ivyc_optimiser *ivyc_sgd(const ivyc_params *params, double rate,
                                  const ivyc_sgd_options *options);

/* PyTorch's Adam. Weight decay in the options is decoupled, as in AdamW. */
IVYC_API ivyc_optimiser *ivyc_adam(const ivyc_params *params, double rate,
                                   const ivyc_adam_options *options);

/* PyTorch's AdamW: ivyc_adam with this weight decay, in place of the options' own. */
IVYC_API ivyc_optimiser *ivyc_adamw(const ivyc_params *params, double rate, double weight_decay,
                                    const ivyc_adam_options *options);

/* Frees an optimiser and its state. NULL is ignored. */
IVYC_API void ivyc_optimiser_free(ivyc_optimiser *optimiser);

/* Takes one step, given a gradient for each variable in the collection's order. The variables and
 * the optimiser's state change all or none. It may be traced. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_step(ivyc_optimiser *optimiser,
                                                       ivyc_tensor *const *grads);

/* Differentiates `loss`, whose xs are the variables, and takes one step. *value gets the loss from
 * before the step, unless `value` is NULL. It may be traced. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_minimise(ivyc_optimiser *optimiser, ivyc_loss_fn loss,
                                                 void *user, ivyc_tensor **value);

/* Changes the rate. It is a variable, so compiled steps follow it and checkpoints hold it. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_set_rate(ivyc_optimiser *optimiser, double rate);

/* Forgets the steps taken, as if the optimiser were new, but keeps the rate. Compiled steps follow
 * with no new trace. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_reset(ivyc_optimiser *optimiser);

/* The optimiser's own variables, for a checkpoint: "optimiser.rate", and as need be
 * "optimiser.steps" and "optimiser.velocity.", "optimiser.mean." or "optimiser.square." before each
 * name. The optimiser owns the collection. */
IVYC_API ivyc_params *ivyc_optimiser_state(const ivyc_optimiser *optimiser);

/* The initialisers draw float weights from the thread's stream. A shape of rank 2 is [out, in], as
 * for ivyc_linear, and a longer one is [k..., in, out], as for the convolutions. This one is
 * uniform, with a variance of 2 / (fan_in + fan_out). */
IVYC_API ivyc_tensor *ivyc_glorot_uniform(ivyc_ints shape, ivyc_dtype dtype);

/* Normal, with the same variance. */
IVYC_API ivyc_tensor *ivyc_glorot_normal(ivyc_ints shape, ivyc_dtype dtype);

/* Uniform, with a variance of 2 / fan_in, for layers that ivyc_relu follows. */
IVYC_API ivyc_tensor *ivyc_kaiming_uniform(ivyc_ints shape, ivyc_dtype dtype);

/* Normal, with the same variance. */
IVYC_API ivyc_tensor *ivyc_kaiming_normal(ivyc_ints shape, ivyc_dtype dtype);

IVYC_END

#endif
