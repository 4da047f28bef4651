#include "bench/workloads/control.h"
#include "bench/workloads/shorthand.h"
#include "examples/quadrotor_model.h"

#define TEMPERATURE 10.0

/* From the state, the cost so far and the thrusts, the next state and cost. */
static ivyc_status fly(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *goal) {
    ivyc_status status = quadrotor_step(IVYC_LIST(inputs[0], inputs[2]), outputs, NULL);
    if (status != IVYC_OK) return status;
    array squares = ivyc_square(sub(outputs[0], goal));
    outputs[1] = add(inputs[1], ivyc_reduce_sum(squares, IVYC_ALL_AXES, false));
    return status_of(outputs, 2);
}

static ivyc_status rollout(ivyc_tensor *const *thrusts, ivyc_tensor **cost, void *user) {
    (void)user;
    array start = quadrotor_at_rest(0, 0, 0), goal = quadrotor_at_rest(1, 1, 1), last[2];
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(fly, goal, 3, 2),
                                   IVYC_LIST(start, ivyc_scalar(0), thrusts[0]), 2, last, NULL);
    if (status == IVYC_OK) cost[0] = last[1];
    return status;
}

ivyc_status mppi(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    array thrusts = plus(QUADROTOR_HOVER, inputs[0]), costs;
    ivyc_status status =
        ivyc_vmap(IVYC_FUNCTION(rollout, user, 1, 1), &thrusts, IVYC_INTS(0), &costs);
    if (status != IVYC_OK) return status;
    array weights = ivyc_softmax(times(-1 / TEMPERATURE, costs), 0);
    outputs[0] = ivyc_einsum("r,rtu->tu", IVYC_TENSORS(weights, thrusts));
    return status_of(outputs, 1);
}

ivyc_status mppi_drawn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    outputs[1] = ivyc_random_normal(0, MPPI_DEVIATION, ivyc_shape(inputs[0]), IVYC_FLOAT64);
    return mppi(&outputs[1], outputs, user);
}
