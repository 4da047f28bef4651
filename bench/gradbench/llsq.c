/* Half the squared error of a polynomial against sign(t), at n evenly spaced t in [-1, 1]. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

/* One step of Horner's rule. It takes the value so far and a coefficient. */
static ivyc_status horner(const array *inputs, array *value, void *t) {
    value[0] = add(mul(inputs[0], t), inputs[1]);
    return status_of(value, 1);
}

static ivyc_status primal(const array *coefficients, array *error, void *count) {
    double n = (double)*(const int64_t *)count;
    array twice_index = times(2, ivyc_arange(0, n, 1, IVYC_FLOAT64));
    array t = plus(-1, divide(twice_index, ivyc_scalar(n - 1))), fit;
    ivyc_status status =
        ivyc_scan(IVYC_FUNCTION(horner, t, 2, 1), IVYC_LIST(ivyc_zeros_like(t), coefficients[0]), 1,
                  &fit, IVYC_SCAN(.reverse = true));
    if (status != IVYC_OK) return status;
    error[0] = times(0.5, sum_of_squares(sub(ivyc_sign(t), fit)));
    return status_of(error, 1);
}

static ivyc_status gradient(const array *coefficients, array *grad, void *count) {
    return reverse_gradient(IVYC_FUNCTION(primal, count, 1, 1), coefficients, grad);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    int64_t n;
    array x = read_tensor(request->input, "x", IVYC_INTS(ANY_LENGTH));
    if (!x || !read_count(request->input, "n", 2, &n)) return NULL;
    return run_to_json(request, IVYC_FUNCTION(fn, &n, 1, 1), &x);
}

json_t *llsq_primal(const struct request *request) { return evaluate(request, primal); }
json_t *llsq_gradient(const struct request *request) { return evaluate(request, gradient); }
