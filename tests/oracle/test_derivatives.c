/* First and second derivatives of every smooth float64 case against central differences, along
 * random directions. A row is a module. */
#include "tests/oracle/trials.h"

enum { DIRECTIONS = 2 };
static const double step = 1e-6;

struct probe {
    const struct trial *trial;
    struct arguments arguments;
    int count, places[MOST_OPERANDS];
    ivyc_tensor *point[MOST_OPERANDS], *direction[MOST_OPERANDS];
};

/* The sine makes the gradient that enters a rule depend on the operands, even for a linear one. */
static ivyc_tensor *loss(ivyc_tensor *const *xs, void *user) {
    struct probe *probe = user;
    ivyc_tensor *results[MOST_RESULTS], *total = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64);
    for (int i = 0; i < probe->count; i++) probe->arguments.tensors[probe->places[i]] = xs[i];
    int count = run_trial(probe->trial, &probe->arguments, results);
    for (int i = 0; i < probe->count; i++)
        probe->arguments.tensors[probe->places[i]] = probe->point[i];
    for (int i = 0; i < count; i++)
        if (is_float_tensor(results[i]))
            total = ivyc_add(total, weighted_sum(ivyc_sin(ivyc_asinh(results[i])), i));
    return count < 0 ? NULL : total;
}

static ivyc_tensor *along(const struct probe *probe, ivyc_tensor *const *grads) {
    ivyc_tensor *total = ivyc_zeros(IVYC_RANK0, IVYC_FLOAT64);
    for (int i = 0; i < probe->count; i++)
        total = ivyc_add(
            total, ivyc_reduce_sum(ivyc_mul(grads[i], probe->direction[i]), IVYC_ALL_AXES, false));
    return total;
}

static ivyc_tensor *slope(ivyc_tensor *const *xs, void *user) {
    struct probe *probe = user;
    ivyc_tensor *grads[MOST_OPERANDS];
    return ivyc_execute_with_gradients(loss, probe, xs, probe->count, NULL, grads) == IVYC_OK
               ? along(probe, grads)
               : NULL;
}

static ivyc_tensor *moved(struct probe *probe, ivyc_loss_fn fn, double distance) {
    ivyc_tensor *xs[MOST_OPERANDS];
    for (int i = 0; i < probe->count; i++)
        xs[i] = ivyc_add(probe->point[i], ivyc_mul(probe->direction[i], ivyc_scalar(distance)));
    return fn(xs, probe);
}

static const char *derivative_problem(struct probe *probe, ivyc_loss_fn fn) {
    ivyc_tensor *grads[MOST_OPERANDS];
    if (ivyc_execute_with_gradients(fn, probe, probe->point, probe->count, NULL, grads))
        return ivyc_last_error();
    ivyc_tensor *ahead = moved(probe, fn, step), *behind = moved(probe, fn, -step);
    return difference(along(probe, grads), ivyc_div(ivyc_sub(ahead, behind), ivyc_scalar(2 * step)),
                      (struct tolerance){.relative = 1e-6, .absolute = 1e-6});
}

static void check_direction(struct probe *probe) {
    for (int i = 0; i < probe->count; i++) {
        ivyc_tensor *d = random_tensor(ivyc_shape(probe->point[i]), -1, 1, IVYC_FLOAT64);
        bool symmetric = i == 0 && probe->trial->text[0] == 'p';
        probe->direction[i] = symmetric ? ivyc_add(d, ivyc_swapaxes(d, -1, -2)) : d;
    }
    report(probe->trial, "derivative", 1, derivative_problem(probe, loss));
    report(probe->trial, "derivative", 2, derivative_problem(probe, slope));
}

static void check_trial(const struct trial *trial) {
    if (trial->function->traits & NO_GRADIENT) return;
    struct probe probe = {.trial = trial};
    struct arguments *a = &probe.arguments;
    ASSERT_OK(arguments_build(a, trial->text, trial->dtype, DENSE, 0));
    ck_assert_int_le(a->num_tensors, MOST_OPERANDS);
    for (int i = 0; i < a->num_tensors; i++) {
        ivyc_tensor *x = a->tensors[i];
        if (!is_float_tensor(x) || ivyc_get_dtype(x) != IVYC_FLOAT64 || is_variable(x)) continue;
        probe.places[probe.count] = i;
        probe.point[probe.count++] = x;
    }
    /* The mean of nothing, and its like, have no slope to compare. */
    if (a->smooth && probe.count > 0 && !ivyc_item(ivyc_isnan(loss(probe.point, &probe))))
        for (int i = 0; i < DIRECTIONS; i++) check_direction(&probe);
    arguments_free(a);
}

BACKEND_LOOP_TEST(derivatives_match_central_differences, count_modules()) {
    each_trial(&modules[row], TYPE(FLOAT64), check_trial);
    fail_if_reported();
}
