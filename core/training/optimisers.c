/* Optimisers: the updates, along with the variables that they keep. */
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/gradients/updates.h"
#include "core/graph/variable.h"
#include "core/training/params.h"

#include <stdio.h>
#include <stdlib.h>

/* The state holds the rate, and then the history: for Adam the steps, the means and the squares, or
 * for SGD any velocities. */
enum { RATE, HISTORY, VELOCITIES = HISTORY, STEPS = HISTORY, MEANS };

struct ivyc_optimiser {
    int count;
    ivyc_params *state;
    bool is_adam, is_lamb; /* LAMB counts as Adam too */
    struct descent descent;
    ivyc_adam_options adam;
    ivyc_tensor **variables; /* held, so that it is safe to see that they have been freed */
};

static bool check_rate(double rate) { return check_magnitude(rate, "the rate"); }

/* Gives the variable whose type and backend the rate is to have. */
static const ivyc_tensor *check_trainable(const ivyc_params *params) {
    struct backend *backend;
    if (!check_whole(params) || !check_operands(as_operands(params->variables), params->count))
        return NULL;
    if (params->count == 0) return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the collection is empty");
    const ivyc_tensor *widest = params->variables[0];
    for (int i = 0; i < params->count; i++) {
        const ivyc_tensor *x = params->variables[i];
        if (dtype_of(x) != IVYC_FLOAT32 && dtype_of(x) != IVYC_FLOAT64)
            return FAIL_NULL(IVYC_ERROR_DTYPE,
                             "'%s' is %s; only float32 and float64 can be trained",
                             params->names[i], DTYPE_TEXT(x));
        if (dtype_of(x) == IVYC_FLOAT64) widest = x;
    }
    return common_backend(as_operands(params->variables), params->count, &backend) ? widest : NULL;
}

static bool add_zeros(ivyc_optimiser *optimiser, const ivyc_params *params, const char *role) {
    for (int i = 0; i < optimiser->count; i++) {
        char *name;
        if (asprintf(&name, "optimiser.%s.%s", role, params->names[i]) < 0)
            return FAIL_FALSE(IVYC_ERROR_MEMORY, "out of memory");
        ivyc_tensor *zeros = ivyc_zeros_like(params->variables[i]);
        bool added = ivyc_params_add(optimiser->state, name, zeros) != NULL;
        ivyc_free(zeros);
        free(name);
        if (!added) return false;
    }
    return true;
}

static bool fill_state(ivyc_optimiser *optimiser, const ivyc_params *params,
                       const ivyc_tensor *model, double rate) {
    ivyc_params *state = optimiser->state = params_owned_by("an optimiser");
    if (!ivyc_params_add(state, "optimiser.rate", filled(model, IVYC_RANK0, rate))) return false;
    if (!optimiser->is_adam)
        return optimiser->descent.options.momentum == 0 || add_zeros(optimiser, params, "velocity");
    return ivyc_params_add(state, "optimiser.steps",
                           convert(ivyc_scalar_int(0), model->backend, IVYC_INT64)) &&
           add_zeros(optimiser, params, "mean") && add_zeros(optimiser, params, "square");
}

static bool hold_variables(ivyc_optimiser *optimiser, const ivyc_params *params) {
    optimiser->variables = allocate_items((size_t)params->count, sizeof(ivyc_tensor *));
    if (!optimiser->variables) return false;
    optimiser->count = params->count;
    for (int i = 0; i < params->count; i++)
        variable_hold(optimiser->variables[i] = params->variables[i]);
    return true;
}

static ivyc_optimiser *create(const ivyc_params *params, double rate, ivyc_optimiser settings) {
    const ivyc_tensor *model = check_trainable(params);
    ivyc_optimiser *optimiser =
        model && check_rate(rate) ? allocate_items(1, sizeof *optimiser) : NULL;
    if (!optimiser) return NULL;
    *optimiser = settings;
    if (hold_variables(optimiser, params) && fill_state(optimiser, params, model, rate))
        return optimiser;
    ivyc_optimiser_free(optimiser);
    return NULL;
}

static bool read_sgd_options(ivyc_sgd_options *read, const ivyc_sgd_options *options) {
    *read = ivyc_sgd_defaults();
    if (!read_options(read, sizeof *read, options) ||
        !check_magnitude(read->momentum, "momentum") ||
        !check_magnitude(read->weight_decay, "weight_decay"))
        return false;
    return !read->nesterov || read->momentum > 0 ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT, "nesterov needs a momentum");
}

ivyc_optimiser *ivyc_sgd(const ivyc_params *params, double rate, const ivyc_sgd_options *options) {
    call_begin(__func__);
    ivyc_optimiser settings = {0}, *optimiser = read_sgd_options(&settings.descent.options, options)
                                                    ? create(params, rate, settings)
                                                    : NULL;
    call_end(IVYC_OK);
    return optimiser;
}

static bool read_lars_options(struct descent *descent, const ivyc_lars_options *given) {
    ivyc_lars_options options = ivyc_lars_defaults();
    if (!read_options(&options, sizeof options, given) || !check_magnitude(options.trust, "trust"))
        return false;
    descent->trust = options.trust;
    return read_sgd_options(&descent->options, IVYC_SGD(.momentum = options.momentum,
                                                        .weight_decay = options.weight_decay)) &&
           (options.trust > 0 ||
            FAIL_FALSE(IVYC_ERROR_ARGUMENT, "trust is 0; it must be positive"));
}

ivyc_optimiser *ivyc_lars(const ivyc_params *params, double rate,
                          const ivyc_lars_options *options) {
    call_begin(__func__);
    ivyc_optimiser settings = {0}, *optimiser = read_lars_options(&settings.descent, options)
                                                    ? create(params, rate, settings)
                                                    : NULL;
    call_end(IVYC_OK);
    return optimiser;
}

static ivyc_optimiser *create_adam(const char *function, const ivyc_params *params, double rate,
                                   const double *weight_decay, const ivyc_adam_options *options,
                                   bool is_lamb) {
    call_begin(function);
    ivyc_adam_options given = ivyc_adam_defaults();
    bool valid = read_options(&given, sizeof given, options);
    if (weight_decay) given.weight_decay = *weight_decay;
    ivyc_optimiser settings = {.is_adam = true, .is_lamb = is_lamb},
                   *optimiser = valid && read_adam_options(&settings.adam, &given)
                                    ? create(params, rate, settings)
                                    : NULL;
    call_end(IVYC_OK);
    return optimiser;
}

ivyc_optimiser *ivyc_adam(const ivyc_params *params, double rate,
                          const ivyc_adam_options *options) {
    return create_adam(__func__, params, rate, NULL, options, false);
}

ivyc_optimiser *ivyc_adamw(const ivyc_params *params, double rate, double weight_decay,
                           const ivyc_adam_options *options) {
    return create_adam(__func__, params, rate, &weight_decay, options, false);
}

ivyc_optimiser *ivyc_lamb(const ivyc_params *params, double rate,
                          const ivyc_adam_options *options) {
    return create_adam(__func__, params, rate, NULL, options, true);
}

void ivyc_optimiser_free(ivyc_optimiser *optimiser) {
    if (!optimiser) return;
    for (int i = 0; i < optimiser->count; i++) variable_release(optimiser->variables[i]);
    params_release(optimiser->state);
    free(optimiser->variables);
    free(optimiser);
}

/* The place of the first variable that has been freed, or -1. */
static int first_freed(const ivyc_optimiser *optimiser) {
    for (int i = 0; i < optimiser->count; i++)
        if (optimiser->variables[i]->flags & TENSOR_FREED) return i;
    return -1;
}

static bool check_can_step(const ivyc_optimiser *optimiser) {
    if (!check_object(optimiser, "optimiser")) return false;
    int freed = first_freed(optimiser);
    return freed < 0 ||
           FAIL_FALSE(IVYC_ERROR_ARGUMENT,
                      "the optimiser's collection, or its variable %d, has been freed; "
                      "keep the collection for as long as it is trained",
                      freed);
}

static ivyc_status step(const ivyc_optimiser *optimiser, ivyc_tensor *const *grads) {
    ivyc_tensor *const *variables = optimiser->variables;
    ivyc_tensor *const *state = optimiser->state->variables;
    int count = optimiser->count;
    if (optimiser->is_lamb)
        return adam_update(
            (ivyc_tensor *const *const[]){variables, state + MEANS, state + MEANS + count, grads},
            count, state[STEPS], state[RATE], &optimiser->adam, true);
    if (optimiser->is_adam)
        return ivyc_adam_update(variables, grads, state + MEANS, state + MEANS + count, count,
                                state[STEPS], state[RATE], &optimiser->adam);
    return sgd_update(variables, grads,
                      optimiser->descent.options.momentum > 0 ? state + VELOCITIES : NULL, count,
                      state[RATE], &optimiser->descent);
}

ivyc_status ivyc_optimiser_step(ivyc_optimiser *optimiser, ivyc_tensor *const *grads) {
    return STATUS_CALL0(check_can_step(optimiser) && check_operand_list(grads, optimiser->count, 0)
                            ? step(optimiser, grads)
                            : failure());
}

/* It has no bracket of its own, so that a profile shows the gradient and the step. */
ivyc_status ivyc_minimise(ivyc_optimiser *optimiser, ivyc_loss_fn loss, void *user,
                          ivyc_tensor **value) {
    if (value) *value = NULL;
    ivyc_tensor **grads = optimiser && first_freed(optimiser) < 0
                              ? scratch_allocate((size_t)optimiser->count * sizeof *grads)
                              : NULL;
    if (!grads) return STATUS_CALL0(status_of(check_can_step(optimiser) && grads));
    ivyc_status status = ivyc_execute_with_gradients(loss, user, optimiser->variables,
                                                     optimiser->count, value, grads);
    if (status == IVYC_OK) status = ivyc_optimiser_step(optimiser, grads);
    for (int i = 0; i < optimiser->count; i++) ivyc_free(grads[i]);
    scratch_release(grads);
    if (status != IVYC_OK && value) {
        ivyc_free(*value);
        *value = NULL;
    }
    return status;
}

ivyc_status ivyc_optimiser_set_rate(ivyc_optimiser *optimiser, double rate) {
    return STATUS_CALL0(check_object(optimiser, "optimiser") && check_rate(rate)
                            ? ivyc_assign(optimiser->state->variables[RATE], ivyc_scalar(rate))
                            : failure());
}

static ivyc_status reset(const ivyc_optimiser *optimiser) {
    ivyc_tensor *const *history = optimiser->state->variables + HISTORY;
    int count = optimiser->state->count - HISTORY;
    ivyc_tensor **zeros = scratch_allocate((size_t)count * sizeof *zeros);
    if (!zeros) return failure();
    for (int i = 0; i < count; i++) zeros[i] = ivyc_zeros_like(history[i]);
    ivyc_status status = assign_all(history, zeros, count);
    scratch_release(zeros);
    return status;
}

ivyc_status ivyc_optimiser_reset(ivyc_optimiser *optimiser) {
    return STATUS_CALL0(check_object(optimiser, "optimiser") ? reset(optimiser) : failure());
}

ivyc_params *ivyc_optimiser_state(const ivyc_optimiser *optimiser) {
    if (!optimiser) STATUS_CALL0(status_of(check_object(optimiser, "optimiser")));
    return optimiser ? optimiser->state : NULL;
}
