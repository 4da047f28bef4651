/* The log posterior of a mixture of Gaussians, with a Wishart prior on the precision matrices. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

#include <math.h>

/* The inputs. All but the points have a row for each component. ALPHA holds the logits of the
 * weights, and MU the means. A precision matrix is F^T F, where the factor F is lower triangular:
 * Q holds the logarithms of its diagonal, and L the elements below that, column by column. */
enum { ALPHA, MU, Q, L, POINTS, NUM_INPUTS, NUM_PARAMETERS = POINTS };

/* The prior has d + m + 1 degrees of freedom, and the scale matrix I / gamma^2. */
struct prior {
    int64_t m;
    double gamma;
};

static array precision_factor(array q, array l) {
    double d = (double)ivyc_dim(q, 0);
    array column = ivyc_arange(0, d, 1, IVYC_FLOAT64), row = ivyc_expand_dims(column, 1);
    array in_earlier_columns = times(0.5, mul(column, minus(2 * d - 1, column)));
    array place_in_l = add(in_earlier_columns, plus(-1, sub(row, column)));
    array place = ivyc_where(ivyc_greater(row, column), plus(d, place_in_l), row);
    array elements = ivyc_concatenate(IVYC_TENSORS(ivyc_exp(q), l), 0);
    return ivyc_tril(ivyc_gather(elements, ivyc_cast(place, IVYC_INT64), 0), 0);
}

/* The logarithm of the constant factor in the prior's density, in d dimensions. */
static double log_prior_constant(const struct prior *prior, int64_t d) {
    double freedom = (double)(d + prior->m + 1);
    double log_multivariate_gamma = (double)(d * (d - 1)) / 4 * log(M_PI);
    for (int64_t j = 0; j < d; j++) log_multivariate_gamma += lgamma((freedom - (double)j) / 2);
    return freedom * (double)d * log(prior->gamma / M_SQRT2) - log_multivariate_gamma;
}

/* For one component, gives the log of its weighted density at each point, and its log prior. Here
 * ALPHA is the log of its weight. */
static ivyc_status component(const array *inputs, array *outputs, void *user) {
    const struct prior *prior = user;
    int64_t d = ivyc_dim(inputs[MU], 0);
    array factor = precision_factor(inputs[Q], inputs[L]), log_determinant = total(inputs[Q]);
    array whitened = ivyc_matmul(sub(inputs[POINTS], inputs[MU]), ivyc_swapaxes(factor, 0, 1));
    array distances = ivyc_reduce_sum(ivyc_square(whitened), IVYC_INTS(1), false);
    array log_peak = plus(-0.5 * (double)d * log(2 * M_PI), add(inputs[ALPHA], log_determinant));
    outputs[0] = sub(log_peak, times(0.5, distances));

    array spread = times(prior->gamma * prior->gamma / 2, sum_of_squares(factor));
    outputs[1] =
        plus(log_prior_constant(prior, d), sub(times((double)prior->m, log_determinant), spread));
    return status_of(outputs, 2);
}

static ivyc_status log_posterior(const array *inputs, array *value, void *prior) {
    array log_weights = sub(inputs[ALPHA], log_sum_exp(inputs[ALPHA])), terms[2];
    ivyc_status status =
        ivyc_vmap(IVYC_FUNCTION(component, prior, NUM_INPUTS, 2),
                  IVYC_LIST(log_weights, inputs[MU], inputs[Q], inputs[L], inputs[POINTS]),
                  IVYC_INTS(ALPHA, MU, Q, L), terms);
    if (status != IVYC_OK) return status;
    value[0] = add(total(log_sum_exp(terms[0])), total(terms[1]));
    return status_of(value, 1);
}

static ivyc_status gradient(const array *inputs, array *grads, void *prior) {
    return ivyc_jacobian(IVYC_FUNCTION(log_posterior, prior, NUM_INPUTS, 1), inputs,
                         IVYC_INTS(ALPHA, MU, Q, L), NULL, grads);
}

static bool read_problem(const json_t *input, array *inputs, struct prior *prior) {
    int64_t d, k, n;
    if (!read_count(input, "d", 1, &d) || !read_count(input, "k", 1, &k) ||
        !read_count(input, "n", 1, &n) || !read_count(input, "m", 0, &prior->m) ||
        !read_number(input, "gamma", &prior->gamma))
        return false;
    inputs[POINTS] = read_tensor(input, "x", IVYC_INTS(n, d));
    if (!inputs[POINTS]) return false;
    inputs[ALPHA] = read_tensor(input, "alpha", IVYC_INTS(k));
    inputs[MU] = read_tensor(input, "mu", IVYC_INTS(k, d));
    inputs[Q] = read_tensor(input, "q", IVYC_INTS(k, d));
    inputs[L] = read_tensor(input, "l", IVYC_INTS(k, d * (d - 1) / 2));
    return status_of(inputs, NUM_INPUTS) == IVYC_OK;
}

json_t *gmm_objective(const struct request *request) {
    array inputs[NUM_INPUTS];
    struct prior prior;
    if (!read_problem(request->input, inputs, &prior)) return NULL;
    return run_to_json(request, IVYC_FUNCTION(log_posterior, &prior, NUM_INPUTS, 1), inputs);
}

json_t *gmm_jacobian(const struct request *request) {
    array inputs[NUM_INPUTS], grads[NUM_PARAMETERS];
    struct prior prior;
    if (!read_problem(request->input, inputs, &prior)) return NULL;
    ivyc_function f = IVYC_FUNCTION(gradient, &prior, NUM_INPUTS, NUM_PARAMETERS);
    if (run_timed(request, f, inputs, grads) != IVYC_OK) return NULL;
    return json_pack("{s:o, s:o, s:o, s:o}", "alpha", tensor_to_json(grads[ALPHA]), "mu",
                     tensor_to_json(grads[MU]), "q", tensor_to_json(grads[Q]), "l",
                     tensor_to_json(grads[L]));
}
