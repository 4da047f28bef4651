/* The system y[0]' = x[0], y[i]' = x[i] y[i - 1], from y = 0, by s steps of classical Runge-Kutta.
 * The gradient is that of the last element of the final y. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

#define END_TIME 2.0

struct system {
    array x;
    double step;
};

static array rate(array x, array y) {
    return mul(x, ivyc_constant_pad(ivyc_slice(y, ":-1"), IVYC_INTS(1, 0), ivyc_scalar(1)));
}

static ivyc_status runge_kutta(const array *y, array *next, void *user) {
    const struct system *system = user;
    double h = system->step;
    array k1 = rate(system->x, y[0]);
    array k2 = rate(system->x, add(y[0], times(h / 2, k1)));
    array k3 = rate(system->x, add(y[0], times(h / 2, k2)));
    array k4 = rate(system->x, add(y[0], times(h, k3)));
    next[0] = add(y[0], times(h / 6, add(add(k1, k4), times(2, add(k2, k3)))));
    return status_of(next, 1);
}

static ivyc_status primal(const array *x, array *y, void *user) {
    int64_t steps = *(const int64_t *)user;
    struct system system = {x[0], END_TIME / (double)steps};
    return ivyc_scan(IVYC_FUNCTION(runge_kutta, &system, 1, 1), IVYC_LIST(ivyc_zeros_like(x[0])), 1,
                     y, IVYC_SCAN(.length = steps));
}

static ivyc_status last_element(const array *x, array *last, void *steps) {
    array y;
    ivyc_status status = primal(x, &y, steps);
    if (status != IVYC_OK) return status;
    last[0] = ivyc_slice(y, "-1");
    return status_of(last, 1);
}

static ivyc_status gradient(const array *x, array *grad, void *steps) {
    return reverse_gradient(IVYC_FUNCTION(last_element, steps, 1, 1), x, grad);
}

static json_t *evaluate(const struct request *request, ivyc_fn fn) {
    int64_t steps;
    array x = read_tensor(request->input, "x", IVYC_INTS(ANY_LENGTH));
    if (!x || !read_count(request->input, "s", 1, &steps)) return NULL;
    return run_to_json(request, IVYC_FUNCTION(fn, &steps, 1, 1), &x);
}

json_t *ode_primal(const struct request *request) { return evaluate(request, primal); }
json_t *ode_gradient(const struct request *request) { return evaluate(request, gradient); }
