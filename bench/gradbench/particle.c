/* A charged particle flies past two fixed charges, and gradient descent moves one of them until the
 * particle lands on the origin. The force is itself a gradient, so derivatives nest, with a loop of
 * unknown length between them and another around them. */
#include "bench/gradbench/evals.h"
#include "bench/gradbench/formulas.h"
#include "bench/gradbench/values.h"

#define TIME_STEP 0.1
#define FIRST_RATE 1e-5
#define TOLERANCE 1e-5

/* The rate doubles after this many good steps in a row. */
enum { STREAK_TO_DOUBLE = 10 };

/* The limit on each loop, which only a particle that never lands should reach. */
enum { MOST_STEPS = 1000000 };

/* A way to take the gradient of an f from one vector to one number. */
typedef ivyc_status (*gradient_fn)(ivyc_function f, const array *x, array *grad);

struct modes {
    gradient_fn of_miss, of_potential;
};

/* It takes x and a direction. */
static ivyc_status directional_derivative(const array *inputs, array *slope, void *f) {
    return ivyc_jvp(*(const ivyc_function *)f, &inputs[0], &inputs[1], NULL, slope);
}

static ivyc_status forward_gradient(ivyc_function f, const array *x, array *grad) {
    array directions = ivyc_identity(ivyc_size(x[0]), IVYC_RANK0, IVYC_FLOAT64);
    return ivyc_vmap(IVYC_FUNCTION(directional_derivative, &f, 2, 1), IVYC_LIST(x[0], directions),
                     IVYC_INTS(1), grad);
}

/* The flight carries a position and a velocity. */

struct field {
    array charges; /* [2, 2], with a position in each row */
    gradient_fn gradient;
};

static array pair(double x, double y) {
    const double values[] = {x, y};
    return ivyc_array(values, sizeof values, IVYC_INTS(2), IVYC_FLOAT64);
}

static ivyc_status potential(const array *position, array *value, void *charges) {
    array squares = ivyc_reduce_sum(ivyc_square(sub(position[0], charges)), IVYC_INTS(1), false);
    value[0] = total(over(1, ivyc_sqrt(squares)));
    return status_of(value, 1);
}

static array next_position(const array *state) { return add(state[0], times(TIME_STEP, state[1])); }

static ivyc_status stays_aloft(const array *state, array *aloft, void *user) {
    (void)user;
    aloft[0] = ivyc_greater(ivyc_slice(next_position(state), "1"), ivyc_scalar(0));
    return status_of(aloft, 1);
}

static ivyc_status euler_step(const array *state, array *next, void *user) {
    const struct field *field = user;
    array grad;
    ivyc_status status =
        field->gradient(IVYC_FUNCTION(potential, field->charges, 1, 1), &state[0], &grad);
    if (status != IVYC_OK) return status;
    next[0] = next_position(state);
    next[1] = sub(state[1], times(TIME_STEP, grad));
    return status_of(next, 2);
}

/* The squared distance from the origin at which the particle lands, with the upper charge lowered
 * by w, a vector of one element. */
static ivyc_status miss(const array *w, array *value, void *user) {
    const struct modes *modes = user;
    array upper = sub(pair(10, 10), mul(w[0], pair(0, 1))), last[2];
    struct field field = {ivyc_stack(IVYC_TENSORS(upper, pair(10, 0)), 0), modes->of_potential};
    ivyc_status status = ivyc_while_loop(IVYC_FUNCTION(stays_aloft, NULL, 2, 1),
                                         IVYC_FUNCTION(euler_step, &field, 2, 2),
                                         IVYC_LIST(pair(0, 8), pair(0.75, 0)), MOST_STEPS, last);
    if (status != IVYC_OK) return status;
    array time_left = ivyc_neg(divide(ivyc_slice(last[0], "1"), ivyc_slice(last[1], "1")));
    value[0] = ivyc_square(ivyc_slice(add(last[0], mul(time_left, last[1])), "0"));
    return status_of(value, 1);
}

/* The descent carries these. Its two branches also take the trial's w and miss. */
enum { W, MISS, GRAD, RATE, STREAK, NUM_CARRIED, TRIAL_W = NUM_CARRIED, TRIAL_MISS, NUM_TRIED };

static ivyc_status miss_gradient(const array *w, array *grad, struct modes *modes) {
    return modes->of_miss(IVYC_FUNCTION(miss, modes, 1, 1), w, grad);
}

static ivyc_status accept_trial(const array *tried, array *next, void *modes) {
    array streak = add(tried[STREAK], ivyc_scalar_int(1));
    array doubles = ivyc_equal(streak, ivyc_scalar_int(STREAK_TO_DOUBLE));
    next[W] = tried[TRIAL_W];
    next[MISS] = tried[TRIAL_MISS];
    next[RATE] = ivyc_where(doubles, times(2, tried[RATE]), tried[RATE]);
    next[STREAK] = ivyc_where(doubles, ivyc_scalar_int(0), streak);
    return miss_gradient(&next[W], &next[GRAD], modes);
}

static ivyc_status reject_trial(const array *tried, array *next, void *user) {
    (void)user;
    for (int i = 0; i < NUM_CARRIED; i++) next[i] = tried[i];
    next[RATE] = times(0.5, tried[RATE]);
    next[STREAK] = ivyc_zeros_like(tried[STREAK]);
    return status_of(next, NUM_CARRIED);
}

static ivyc_status try_step(const array *state, array *next, void *modes) {
    array tried[NUM_TRIED];
    for (int i = 0; i < NUM_CARRIED; i++) tried[i] = state[i];
    tried[TRIAL_W] = sub(state[W], mul(state[RATE], state[GRAD]));
    ivyc_status status = miss(&tried[TRIAL_W], &tried[TRIAL_MISS], modes);
    if (status != IVYC_OK) return status;
    return ivyc_cond(ivyc_less(tried[TRIAL_MISS], state[MISS]),
                     IVYC_FUNCTION(accept_trial, modes, NUM_TRIED, NUM_CARRIED),
                     IVYC_FUNCTION(reject_trial, NULL, NUM_TRIED, NUM_CARRIED), tried, next);
}

/* Whether both the gradient and the next step are longer than the tolerance. */
static ivyc_status still_moving(const array *state, array *moving, void *user) {
    (void)user;
    array slope = ivyc_sqrt(sum_of_squares(state[GRAD]));
    moving[0] = ivyc_greater(ivyc_minimum(slope, mul(state[RATE], slope)), ivyc_scalar(TOLERANCE));
    return status_of(moving, 1);
}

static ivyc_status descend(const array *start, array *best, void *modes) {
    array state[NUM_CARRIED] = {
        [W] = ivyc_expand_dims(start[0], 0),
        [RATE] = ivyc_full(IVYC_RANK0, ivyc_scalar(FIRST_RATE), IVYC_FLOAT64),
        [STREAK] = ivyc_zeros(IVYC_RANK0, IVYC_INT64),
    };
    ivyc_status status = miss(&state[W], &state[MISS], modes);
    if (status == IVYC_OK) status = miss_gradient(&state[W], &state[GRAD], modes);
    if (status == IVYC_OK)
        status = ivyc_while_loop(IVYC_FUNCTION(still_moving, NULL, NUM_CARRIED, 1),
                                 IVYC_FUNCTION(try_step, modes, NUM_CARRIED, NUM_CARRIED), state,
                                 MOST_STEPS, state);
    if (status != IVYC_OK) return status;
    best[0] = ivyc_slice(state[W], "0");
    return status_of(best, 1);
}

static json_t *evaluate(const struct request *request, struct modes modes) {
    array w = read_tensor(request->input, "w", IVYC_RANK0);
    return w ? run_to_json(request, IVYC_FUNCTION(descend, &modes, 1, 1), &w) : NULL;
}

json_t *particle_ff(const struct request *request) {
    return evaluate(request, (struct modes){forward_gradient, forward_gradient});
}

json_t *particle_fr(const struct request *request) {
    return evaluate(request, (struct modes){forward_gradient, reverse_gradient});
}

json_t *particle_rf(const struct request *request) {
    return evaluate(request, (struct modes){reverse_gradient, forward_gradient});
}

json_t *particle_rr(const struct request *request) {
    return evaluate(request, (struct modes){reverse_gradient, reverse_gradient});
}
