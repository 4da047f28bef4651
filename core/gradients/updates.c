/* Optimiser steps. */
#include "core/gradients/updates.h"

#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/id_index.h"
#include "core/graph/variable.h"

#include <math.h>
#include <string.h>

enum { MOST_TARGETS = 3, MOST_READS = 2 };

/* One variable's share of a step. */
struct update {
    ivyc_tensor *targets[MOST_TARGETS];   /* the variable, then the optimiser's state for it */
    const ivyc_tensor *reads[MOST_READS]; /* the gradient, then the step's numbers */
};

/* A variable that counts the steps, and its next value. */
struct counter {
    ivyc_tensor *variable, *next;
};

struct optimiser {
    enum slot slot; /* or NO_SLOT */
    int num_targets;
    /* The composed form of the slot: the targets' next values. */
    void (*compose)(const struct update *update, const void *options, ivyc_tensor **values);
    const void *options;
};

static bool check_partner(const ivyc_tensor *x, const ivyc_tensor *variable, const char *what,
                          int place) {
    if (!same_ints(shape_of(x), shape_of(variable)))
        return FAIL_FALSE(IVYC_ERROR_SHAPE, "variable %d has shape %s and its %s has shape %s",
                          place, SHAPE_TEXT(variable), what, SHAPE_TEXT(x));
    if (dtype_of(x) != dtype_of(variable) && !is_scalar(x))
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "variable %d is %s and its %s is %s", place,
                          DTYPE_TEXT(variable), what, DTYPE_TEXT(x));
    return conform(x, variable) != NULL;
}

static bool check_variable(const ivyc_tensor *variable, int place) {
    if (!check_assignable(variable) || !check_arithmetic(dtype_of(variable))) return false;
    return is_float(dtype_of(variable)) ||
           FAIL_FALSE(IVYC_ERROR_DTYPE, "variable %d is %s, not a float", place,
                      DTYPE_TEXT(variable));
}

/* The type in which a variable's step is worked out. */
static ivyc_dtype step_dtype(const ivyc_tensor *variable) {
    return wider_dtype(dtype_of(variable), IVYC_FLOAT32);
}

/* The number, with rank 0, in that type. */
static const ivyc_tensor *number_for(const ivyc_tensor *number, const ivyc_tensor *variable,
                                     const char *what) {
    if (number->view.count != 1)
        return FAIL_NULL(IVYC_ERROR_SHAPE, "the %s has shape %s; it must have one element", what,
                         SHAPE_TEXT(number));
    return reshaped(convert(number, variable->backend, step_dtype(variable)), IVYC_RANK0);
}

static ivyc_status update_by_slot(const struct optimiser *optimiser, struct update *updates,
                                  int count, struct counter counter) {
    /* What is read gets a handle first: if it is also a target, that is then shared and copied. */
    for (int i = 0; i < count; i++)
        for (int j = 0; j < MOST_READS; j++)
            if (!(updates[i].reads[j] = without_gradient(made_dense(updates[i].reads[j]))))
                return failure();
    for (int i = 0; i < count; i++)
        for (int j = 0; j < optimiser->num_targets; j++)
            if (!variable_unshare(updates[i].targets[j])) return failure();

    ivyc_status status = assign_all(&counter.variable, &counter.next, counter.variable != NULL);
    for (int i = 0; i < count && status == IVYC_OK; i++) {
        const ivyc_view *views[MOST_TARGETS + MOST_READS];
        int targets = optimiser->num_targets;
        for (int j = 0; j < targets; j++) {
            views[j] = &updates[i].targets[j]->view;
            variable_changed(updates[i].targets[j]);
        }
        for (int j = 0; j < MOST_READS; j++) views[targets + j] = &updates[i].reads[j]->view;
        if (views[0]->count > 0)
            status = run_slot(updates[i].targets[0]->backend,
                              &(struct slot_call){optimiser->slot, views, views,
                                                  targets + MOST_READS, targets, &no_settings});
    }
    return status;
}

static bool check_distinct(ivyc_tensor *const *targets, int count) {
    struct id_index index = {0};
    bool distinct = id_index_cover(&index, targets, count);
    for (int i = 0; i < count && distinct; i++)
        distinct = id_index_find(&index, targets, targets[i]->id) == i ||
                   FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the variable of shape %s is listed twice",
                              SHAPE_TEXT(targets[i]));
    id_index_free(&index);
    return distinct;
}

/* 16-bit targets are widened, and their next values rounded. */
static void compose_update(const struct optimiser *optimiser, const struct update *update,
                           ivyc_tensor **values) {
    struct update wide = {.reads = {widened(update->reads[0]), update->reads[1]}};
    bool going = wide.reads[0] != NULL;
    for (int j = 0; j < optimiser->num_targets; j++)
        going &= (wide.targets[j] = (ivyc_tensor *)widened(update->targets[j])) != NULL;
    if (going) optimiser->compose(&wide, optimiser->options, values);
    for (int j = 0; j < optimiser->num_targets; j++)
        values[j] = going ? (ivyc_tensor *)conform(values[j], update->targets[j]) : NULL;
}

static ivyc_status run_updates(const struct optimiser *optimiser, struct update *updates, int count,
                               struct counter counter) {
    size_t total = (size_t)count * (size_t)optimiser->num_targets + (counter.variable != NULL);
    ivyc_tensor **targets = scratch_allocate(2 * total * sizeof(ivyc_tensor *));
    if (!targets) return failure();
    ivyc_tensor **values = targets + total;
    if (counter.variable) {
        targets[total - 1] = counter.variable;
        values[total - 1] = counter.next;
    }
    bool in_place = !this_thread.trace && !switches.check_nan;
    for (int i = 0; i < count; i++) {
        const ivyc_tensor *variable = updates[i].targets[0];
        in_place = in_place && computes(dtype_of(variable)) &&
                   has_slot_for(variable->backend, optimiser->slot, dtype_of(variable));
        memcpy(targets + (size_t)i * (size_t)optimiser->num_targets, updates[i].targets,
               (size_t)optimiser->num_targets * sizeof(ivyc_tensor *));
    }

    ivyc_status status = status_of(check_distinct(targets, (int)total));
    if (status == IVYC_OK && in_place) {
        status = update_by_slot(optimiser, updates, count, counter);
    } else if (status == IVYC_OK) {
        for (int i = 0; i < count; i++)
            compose_update(optimiser, &updates[i],
                           values + (size_t)i * (size_t)optimiser->num_targets);
        status = assign_all(targets, values, (int)total);
    }
    scratch_release(targets);
    return status;
}

static const ivyc_tensor *norm_of(const ivyc_tensor *x) {
    return ivyc_norm(x, 2, IVYC_ALL_AXES, false);
}

/* The ratio by which LARS and LAMB scale a variable's step, or 1 where a norm is 0. */
static const ivyc_tensor *trusted(const ivyc_tensor *ratio, const ivyc_tensor *first,
                                  const ivyc_tensor *second) {
    return ivyc_where(ivyc_equal(ivyc_minimum(first, second), ivyc_scalar(0)), ivyc_scalar(1),
                      ratio);
}

static void compose_lars(const struct update *update, const void *given, ivyc_tensor **values) {
    const struct descent *descent = given;
    const ivyc_tensor *x = update->targets[0], *velocity = update->targets[1],
                      *g = update->reads[0];
    double decay = descent->options.weight_decay;
    const ivyc_tensor *size = norm_of(x), *pull = norm_of(g);
    const ivyc_tensor *ratio =
        ivyc_div(scaled(size, descent->trust), ivyc_add(pull, scaled(size, decay)));
    if (decay > 0) g = ivyc_add(g, scaled(x, decay));
    ivyc_tensor *change = ivyc_mul(g, ivyc_mul(update->reads[1], trusted(ratio, size, pull)));
    if (velocity)
        change = values[1] = ivyc_add(scaled(velocity, descent->options.momentum), change);
    values[0] = ivyc_sub(x, change);
}

static void compose_descent(const struct update *update, const void *given, ivyc_tensor **values) {
    const ivyc_sgd_options *options = &((const struct descent *)given)->options;
    const ivyc_tensor *x = update->targets[0], *velocity = update->targets[1],
                      *g = update->reads[0];
    if (options->weight_decay > 0) g = ivyc_add(g, scaled(x, options->weight_decay));
    if (velocity) {
        values[1] = ivyc_add(scaled(velocity, options->momentum), g);
        g = options->nesterov ? ivyc_add(g, scaled(values[1], options->momentum)) : values[1];
    }
    ivyc_tensor *change = ivyc_mul(update->reads[1], g);
    values[0] = ivyc_sub(x, change);
    ivyc_free(change);
}

ivyc_status sgd_update(ivyc_tensor *const *variables, ivyc_tensor *const *grads,
                       ivyc_tensor *const *velocities, int count, const ivyc_tensor *rate,
                       const struct descent *descent) {
    bool is_lars = descent->trust > 0,
         is_plain = !velocities && descent->options.weight_decay == 0 && !is_lars;
    const struct optimiser optimiser = {is_plain ? SLOT_DESCEND : NO_SLOT, velocities ? 2 : 1,
                                        is_lars ? compose_lars : compose_descent, descent};
    if (!check_operand_list(variables, count, 0) || !check_operand_list(grads, count, 0))
        return failure();
    struct update *updates = scratch_allocate((size_t)count * sizeof *updates);
    bool valid = updates != NULL;
    for (int i = 0; i < count && valid; i++) {
        valid =
            check_variable(variables[i], i) && check_partner(grads[i], variables[i], "gradient", i);
        if (valid)
            updates[i] = (struct update){
                {variables[i], velocities ? velocities[i] : NULL},
                {conform(grads[i], variables[i]), number_for(rate, variables[i], "rate")}};
        valid = valid && updates[i].reads[0] && updates[i].reads[1];
    }
    ivyc_status status =
        valid ? run_updates(&optimiser, updates, count, (struct counter){0}) : failure();
    scratch_release(updates);
    return status;
}

ivyc_status ivyc_gradient_descent_update(ivyc_tensor *const *variables, ivyc_tensor *const *grads,
                                         int count, const ivyc_tensor *rate) {
    return STATUS_CALL(sgd_update(variables, grads, NULL, count, rate, &(struct descent){0}), rate);
}

/* The order of the numbers that the adam slot takes. */
enum { DECAY, MEAN_PULL, SQUARE_KEEP, SQUARE_PULL, CORRECTION, EPSILON, STRIDE, ADAM_NUMBERS };

/* For LAMB, `lamb` is its options, and the numbers are those for a rate of 1, and then the rate. */
static void compose_adam(const struct update *update, const void *lamb, ivyc_tensor **values) {
    const ivyc_tensor *x = update->targets[0], *mean = update->targets[1],
                      *square = update->targets[2], *g = update->reads[0];
    const ivyc_tensor *number[ADAM_NUMBERS];
    for (int i = 0; i < ADAM_NUMBERS; i++) number[i] = entry_along(update->reads[1], 0, i);
    values[1] = ivyc_add(mean, ivyc_mul(number[MEAN_PULL], ivyc_sub(g, mean)));
    values[2] = ivyc_add(ivyc_mul(number[SQUARE_KEEP], square),
                         ivyc_mul(ivyc_mul(number[SQUARE_PULL], g), g));
    const ivyc_tensor *size =
        ivyc_add(ivyc_mul(ivyc_sqrt(values[2]), number[CORRECTION]), number[EPSILON]);
    const ivyc_tensor *change = ivyc_div(ivyc_mul(number[STRIDE], values[1]), size);
    if (!lamb) {
        values[0] = ivyc_sub(ivyc_mul(x, number[DECAY]), change);
        return;
    }
    change = ivyc_add(change, scaled(x, ((const ivyc_adam_options *)lamb)->weight_decay));
    const ivyc_tensor *own = norm_of(x), *other = norm_of(change),
                      *rate = entry_along(update->reads[1], 0, ADAM_NUMBERS);
    values[0] =
        ivyc_sub(x, ivyc_mul(change, ivyc_mul(rate, trusted(ivyc_div(own, other), own, other))));
}

/* 1 - beta^step, in a form that keeps its digits in float32. */
static const ivyc_tensor *warmed_up(double beta, const ivyc_tensor *step) {
    return ivyc_neg(ivyc_expm1(scaled(step, log(beta))));
}

static const ivyc_tensor *adam_numbers(const ivyc_adam_options *options, const ivyc_tensor *step,
                                       const ivyc_tensor *rate, bool is_lamb) {
    const ivyc_tensor *numbers[] = {
        [DECAY] = ivyc_sub(ivyc_scalar(1), scaled(rate, options->weight_decay)),
        [MEAN_PULL] = ivyc_scalar(1 - options->beta1),
        [SQUARE_KEEP] = ivyc_scalar(options->beta2),
        [SQUARE_PULL] = ivyc_scalar(1 - options->beta2),
        [CORRECTION] = ivyc_div(ivyc_scalar(1), ivyc_sqrt(warmed_up(options->beta2, step))),
        [EPSILON] = ivyc_scalar(options->epsilon),
        [STRIDE] = ivyc_div(is_lamb ? ivyc_scalar(1) : rate, warmed_up(options->beta1, step)),
        [ADAM_NUMBERS] = rate,
    };
    return ivyc_stack((ivyc_tensor *const *)numbers, ADAM_NUMBERS + is_lamb, 0);
}

bool read_adam_options(ivyc_adam_options *read, const ivyc_adam_options *options) {
    *read = ivyc_adam_defaults();
    if (!read_options(read, sizeof *read, options)) return false;
    if (!(read->beta1 >= 0 && read->beta1 < 1 && read->beta2 >= 0 && read->beta2 < 1))
        return FAIL_FALSE(IVYC_ERROR_ARGUMENT, "the betas are %g and %g; each must be in [0, 1)",
                          read->beta1, read->beta2);
    return check_magnitude(read->epsilon, "epsilon") &&
           check_magnitude(read->weight_decay, "weight_decay");
}

ivyc_status adam_update(ivyc_tensor *const *const lists[4], int count, ivyc_tensor *steps,
                        const ivyc_tensor *rate, const ivyc_adam_options *given, bool is_lamb) {
    static const char *const roles[] = {"own value", "mean", "square", "gradient"};
    ivyc_adam_options options;
    if (!read_adam_options(&options, given) || !check_assignable(steps) ||
        !promoted(steps, NEEDS_NUMBERS))
        return failure();
    if (dtype_of(steps) == IVYC_UINT8)
        return FAIL(IVYC_ERROR_DTYPE, "a uint8 count of steps would wrap at 256");
    if (is_half(dtype_of(steps)))
        return FAIL(IVYC_ERROR_DTYPE, "a %s count of steps would stop at %d", DTYPE_TEXT(steps),
                    (int)dtype_facts[dtype_of(steps)].most);
    for (int j = 0; j < 4; j++)
        if (!check_operand_list(lists[j], count, 0)) return failure();
    struct counter counter = {steps, ivyc_add(steps, ivyc_scalar_int(1))};
    struct update *updates =
        counter.next ? scratch_allocate((size_t)count * sizeof *updates) : NULL;
    const ivyc_tensor *numbers = NULL;
    bool valid = updates != NULL;
    for (int i = 0; i < count && valid; i++) {
        const ivyc_tensor *x = lists[0][i];
        for (int j = 0; j < 4 && valid; j++)
            valid = (j == 3 || check_variable(lists[j][i], i)) &&
                    check_partner(lists[j][i], x, roles[j], i);
        if (valid &&
            (!numbers || numbers->backend != x->backend || dtype_of(numbers) != step_dtype(x)))
            numbers = adam_numbers(&options, number_for(counter.next, x, "count of steps"),
                                   number_for(rate, x, "rate"), is_lamb);
        if (valid)
            updates[i] = (struct update){{lists[0][i], lists[1][i], lists[2][i]},
                                         {conform(lists[3][i], x), numbers}};
        valid = valid && updates[i].reads[0] && numbers;
    }
    const struct optimiser optimiser = {is_lamb ? NO_SLOT : SLOT_ADAM, 3, compose_adam,
                                        is_lamb ? &options : NULL};
    ivyc_status status = valid ? run_updates(&optimiser, updates, count, counter) : failure();
    scratch_release(updates);
    return status;
}

ivyc_status ivyc_adam_update(ivyc_tensor *const *variables, ivyc_tensor *const *grads,
                             ivyc_tensor *const *means, ivyc_tensor *const *squares, int count,
                             ivyc_tensor *steps, const ivyc_tensor *rate,
                             const ivyc_adam_options *options) {
    ivyc_tensor *const *const lists[] = {variables, means, squares, grads};
    return STATUS_CALL(adam_update(lists, count, steps, rate, options, false), steps, rate);
}
