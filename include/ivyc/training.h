/* Named collections of variables, optimisers over them, and initial weights.
 *
 * A collection or an optimiser belongs to the caller, never to a scope. Passing a NULL one makes
 * the call fail and keeps the last error, as a NULL tensor does. To change one while another thread
 * uses it, you need a lock. */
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

/* Frees a collection and its variables. NULL is ignored. A collection from ivyc_optimiser_state or
 * ivyc_batches_state is not yours to free, and passing one only records an error. */
IVYC_API void ivyc_params_free(ivyc_params *params);

/* Adds a variable with the values of `initial`, and returns it. The collection owns it, so do not
 * free it. If this fails, so does any later attempt to save the collection or to make an optimiser
 * for it. You can therefore build a whole model and check for an error once. */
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

/* Loads every variable from a file of any kind that ivyc_open_archive accepts. If a variable is
 * missing from the file, or has another shape or kind of number there, the error names it and no
 * variable changes. Floats of another width are cast. Other names in the file are ignored, so you
 * can read just the weights from a checkpoint. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_params_load(ivyc_params *params, const char *path);

/* Saves several collections in one file, such as a model, ivyc_optimiser_state and
 * ivyc_batches_state. It also saves this thread's position in its stream of random numbers. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_save_checkpoint(const char *path,
                                                        ivyc_params *const *collections, int count);

/* Restores the collections, as ivyc_params_load does, and the position in the random stream. On
 * failure nothing changes. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_load_checkpoint(const char *path,
                                                        ivyc_params *const *collections, int count);

/* An optimiser trains the variables that its collection had when the optimiser was made. They must
 * be floats. You may free the optimiser and the collection in either order, but once the collection
 * is freed, a step is an error. */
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

/* The settings of ivyc_lars. */
typedef struct {
    size_t size;
    double momentum;     /* 0.9 */
    double weight_decay; /* 0 */
    double trust;        /* 0.001 */
} ivyc_lars_options;

/* Options for one call, in C. */
#define IVYC_LARS(...) IVYC_OPTIONS(ivyc_lars_options, .momentum = 0.9, .trust = 0.001, __VA_ARGS__)

/* The default options. */
static inline ivyc_lars_options ivyc_lars_defaults(void) {
    ivyc_lars_options options = {sizeof options, 0.9, 0, 0.001};
    return options;
}

/* LARS (You, Gitman and Ginsburg, 2017), which is SGD with a rate for each variable. For a variable
 * w with the gradient g, let r = trust |w| / (|g| + weight_decay |w|), or 1 if |w| or |g| is 0.
 * Then v = momentum v + rate r (g + weight_decay w), and w -= v. */
IVYC_API ivyc_optimiser *ivyc_lars(const ivyc_params *params, double rate,
                                   const ivyc_lars_options *options);

/* LAMB (You and others, 2020), which is AdamW with a rate for each variable. Where AdamW would do
 * w -= rate u, it does w -= rate u |w| / |u|. If either norm is 0, it does as AdamW does. */
IVYC_API ivyc_optimiser *ivyc_lamb(const ivyc_params *params, double rate,
                                   const ivyc_adam_options *options);

/* Frees an optimiser and its state. NULL is ignored. */
IVYC_API void ivyc_optimiser_free(ivyc_optimiser *optimiser);

/* Takes one step, given a gradient for each variable in the collection's order. On failure neither
 * the variables nor the optimiser's state change. It may be used in a compiled function. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_step(ivyc_optimiser *optimiser,
                                                       ivyc_tensor *const *grads);

/* Differentiates `loss` with respect to the variables, which it receives as xs, and takes one step.
 * *value gets the loss from before the step, unless `value` is NULL. It may be used in a compiled
 * function. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_minimise(ivyc_optimiser *optimiser, ivyc_loss_fn loss,
                                                 void *user, ivyc_tensor **value);

/* Changes the learning rate. The rate is a variable, so a compiled step uses the new value, and a
 * checkpoint saves it. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_set_rate(ivyc_optimiser *optimiser, double rate);

/* Clears the momentum, or Adam's averages and step count, as if the optimiser were new. It keeps
 * the learning rate. A compiled step does not need to be traced again. */
IVYC_API IVYC_MUST_USE ivyc_status ivyc_optimiser_reset(ivyc_optimiser *optimiser);

/* The optimiser's own variables, to list in a checkpoint. The optimiser owns this collection. It
 * holds "optimiser.rate". SGD or LARS with momentum adds "optimiser.velocity.NAME" for each trained
 * variable. Adam or LAMB adds "optimiser.mean.NAME" and "optimiser.square.NAME" for each, and
 * "optimiser.steps". */
IVYC_API ivyc_params *ivyc_optimiser_state(const ivyc_optimiser *optimiser);

/* Random initial weights: uniform floats with a variance of 2 / (fan_in + fan_out). This function
 * and the next three read a shape of rank 2 as [out, in], as ivyc_linear does. They read a longer
 * one as [k..., in, out], as the convolutions do. */
IVYC_API ivyc_tensor *ivyc_glorot_uniform(ivyc_ints shape, ivyc_dtype dtype);

/* Normal, with the same variance. */
IVYC_API ivyc_tensor *ivyc_glorot_normal(ivyc_ints shape, ivyc_dtype dtype);

/* Uniform, with a variance of 2 / fan_in, for layers that ivyc_relu follows. */
IVYC_API ivyc_tensor *ivyc_kaiming_uniform(ivyc_ints shape, ivyc_dtype dtype);

/* Normal, with the same variance. */
IVYC_API ivyc_tensor *ivyc_kaiming_normal(ivyc_ints shape, ivyc_dtype dtype);

IVYC_END

#endif
