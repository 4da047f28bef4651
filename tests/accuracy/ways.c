#include "tests/accuracy/ways.h"

#include <stdio.h>
#include <stdlib.h>

struct job {
    ivyc_loss_fn formula;
    void *user;
    const ivyc_tensor *weights;
    int floats;
    ivyc_compiled *replayed; /* stands in for the formula, if it is not NULL */
    ivyc_tensor *recorded;
};

static ivyc_status forward(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct job *job = user;
    out[0] = job->formula(in, job->user);
    return IVYC_OK;
}

/* `in` is the whole list of inputs, of which the gradient is by the first few. */
static ivyc_tensor *weighted_sum(ivyc_tensor *const *in, void *user) {
    struct job *job = user;
    ivyc_tensor *value = NULL;
    if ((job->replayed ? ivyc_call(job->replayed, in, &value) : forward(in, &value, job)) !=
        IVYC_OK)
        return NULL;
    job->recorded = ivyc_keep(ivyc_stop_gradient(value));
    return ivyc_reduce_sum(ivyc_mul(value, job->weights), IVYC_ALL_AXES, false);
}

/* Gives the value, and then the gradients. */
static ivyc_status backward(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    struct job *job = user;
    ivyc_status status =
        ivyc_execute_with_gradients(weighted_sum, job, in, job->floats, NULL, out + 1);
    out[0] = ivyc_stop_gradient(job->recorded);
    ivyc_free(job->recorded);
    job->recorded = NULL;
    return status;
}

struct outcome run_formula(enum way way, ivyc_loss_fn formula, void *user,
                           const ivyc_tensor *weights, ivyc_tensor *const *inputs, int count) {
    struct job job = {.formula = formula, .user = user, .weights = ivyc_constant(weights)};
    while (job.floats < count && ivyc_get_dtype(inputs[job.floats]) != IVYC_BOOL) job.floats++;
    ivyc_compiled *there = ivyc_compile_fn(forward, &job, count, 1),
                  *back = ivyc_compile_fn(backward, &job, count, 1 + job.floats);
    ivyc_compiled_set_eager(there, way == EAGER);
    ivyc_compiled_set_eager(back, way != COMPILED);
    job.replayed = way == REPLAYED ? there : NULL;

    struct outcome outcome = {0};
    ivyc_tensor *results[1 + MOST_INPUTS];
    ASSERT_OK(ivyc_call(there, inputs, &outcome.value));
    ASSERT_OK(ivyc_call(back, inputs, results));
    outcome.recorded = results[0];
    for (int i = 0; i < job.floats; i++) outcome.grads[i] = results[1 + i];
    ivyc_compiled_free(there);
    ivyc_compiled_free(back);
    return outcome;
}

const char *relative_problem(const ivyc_tensor *x, double tolerance, const double *expected,
                             int64_t count) {
    static char text[128];
    if (!x) return ivyc_last_error();
    if (ivyc_size(x) != count) return "the tensor has another number of elements";
    double *found = values_of(x);
    const char *problem = NULL;
    for (int64_t i = 0; i < count && !problem; i++) {
        if (found[i] == expected[i] || (isnan(found[i]) && isnan(expected[i])) ||
            (isfinite(expected[i]) &&
             fabs(found[i] - expected[i]) <= tolerance * fabs(expected[i])))
            continue;
        (void)snprintf(text, sizeof text, "element %d is %.17g, not %.17g", (int)i, found[i],
                       expected[i]);
        problem = text;
    }
    free(found);
    return problem;
}
