/* The square of a number, and its derivative. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

static ivyc_status square(const array *x, array *y, void *user) {
    (void)user;
    y[0] = ivyc_square(x[0]);
    return status_of(y, 1);
}

static ivyc_status slope(const array *x, array *grad, void *user) {
    return reverse_gradient(IVYC_FUNCTION(square, user, 1, 1), x, grad);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    if (!json_is_number(request->input)) {
        ivyc_fail(IVYC_ERROR_ARGUMENT, "the input must be a number");
        return NULL;
    }
    array x = ivyc_cast(ivyc_scalar(json_number_value(request->input)), IVYC_FLOAT64);
    return run_to_json(request, IVYC_FUNCTION(fn, NULL, 1, 1), &x);
}

json_t *hello_square(const struct request *request) { return evaluate(request, square); }
json_t *hello_double(const struct request *request) { return evaluate(request, slope); }
