/* The logarithm of the sum of the exponentials of a vector. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

static ivyc_status primal(const array *x, array *y, void *user) {
    (void)user;
    y[0] = log_sum_exp(x[0]);
    return status_of(y, 1);
}

static ivyc_status gradient(const array *x, array *grad, void *user) {
    return reverse_gradient(IVYC_FUNCTION(primal, user, 1, 1), x, grad);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    array x = read_tensor(request->input, "x", IVYC_INTS(ANY_LENGTH));
    return x ? run_to_json(request, IVYC_FUNCTION(fn, NULL, 1, 1), &x) : NULL;
}

json_t *lse_primal(const struct request *request) { return evaluate(request, primal); }
json_t *lse_gradient(const struct request *request) { return evaluate(request, gradient); }
