#include "examples/quadrotor_model.h"

#define ARM 0.175   /* from the centre to a rotor */
#define DRAG 0.0245 /* a rotor's torque about its own axis, for each newton of thrust */

static ivyc_tensor *times(double number, const ivyc_tensor *x) {
    return ivyc_mul(ivyc_scalar(number), x);
}

static ivyc_tensor *vector(double x, double y, double z) {
    const double values[] = {x, y, z};
    return ivyc_array(values, sizeof values, IVYC_INTS(3), IVYC_FLOAT64);
}

/* v turned by the quaternion (w, q). */
static ivyc_tensor *rotate(const ivyc_tensor *w, const ivyc_tensor *q, const ivyc_tensor *v) {
    return ivyc_add(v, times(2, ivyc_cross(q, ivyc_add(ivyc_cross(q, v), ivyc_mul(w, v)))));
}

static ivyc_tensor *torque_of(const ivyc_tensor *u) {
    static const double levers[3][QUADROTOR_INPUTS] = {
        {0, ARM, 0, -ARM}, {-ARM, 0, ARM, 0}, {DRAG, -DRAG, DRAG, -DRAG}};
    return ivyc_matmul(
        ivyc_array(levers, sizeof levers, IVYC_INTS(3, QUADROTOR_INPUTS), IVYC_FLOAT64), u);
}

/* The state's rate of change. The rotors' acceleration and torque are in the body's frame. */
static ivyc_tensor *rate(const ivyc_tensor *x, const ivyc_tensor *lift, const ivyc_tensor *torque) {
    ivyc_tensor *w = ivyc_slice(x, "3:4"), *q = ivyc_slice(x, "4:7");
    ivyc_tensor *velocity = ivyc_slice(x, "7:10"), *omega = ivyc_slice(x, "10:");
    ivyc_tensor *inertia = vector(0.0023, 0.0023, 0.004);

    ivyc_tensor *dw = times(-0.5, ivyc_reduce_sum(ivyc_mul(q, omega), IVYC_ALL_AXES, true));
    ivyc_tensor *dq = times(0.5, ivyc_add(ivyc_mul(w, omega), ivyc_cross(q, omega)));
    ivyc_tensor *dv = ivyc_sub(rotate(w, q, lift), vector(0, 0, QUADROTOR_GRAVITY));
    ivyc_tensor *gyroscopic = ivyc_cross(omega, ivyc_mul(inertia, omega));
    ivyc_tensor *domega = ivyc_div(ivyc_sub(torque, gyroscopic), inertia);
    return ivyc_concatenate(IVYC_TENSORS(velocity, dw, dq, dv, domega), 0);
}

ivyc_status quadrotor_step(ivyc_tensor *const *xu, ivyc_tensor **next, void *unused) {
    (void)unused;
    const double h = QUADROTOR_STEP_SECONDS;
    ivyc_tensor *x = xu[0], *thrust = ivyc_reduce_sum(xu[1], IVYC_ALL_AXES, false);
    ivyc_tensor *lift = ivyc_mul(vector(0, 0, 1 / QUADROTOR_MASS), thrust);
    ivyc_tensor *torque = torque_of(xu[1]);

    ivyc_tensor *k1 = rate(x, lift, torque);
    ivyc_tensor *k2 = rate(ivyc_add(x, times(h / 2, k1)), lift, torque);
    ivyc_tensor *k3 = rate(ivyc_add(x, times(h / 2, k2)), lift, torque);
    ivyc_tensor *k4 = rate(ivyc_add(x, times(h, k3)), lift, torque);
    ivyc_tensor *slope = ivyc_add(ivyc_add(k1, k4), times(2, ivyc_add(k2, k3)));
    next[0] = ivyc_add(x, times(h / 6, slope));
    return next[0] ? IVYC_OK : ivyc_last_status();
}

ivyc_tensor *quadrotor_at_rest(double x, double y, double z) {
    const double state[QUADROTOR_STATES] = {x, y, z, 1};
    return ivyc_array(state, sizeof state, IVYC_INTS(QUADROTOR_STATES), IVYC_FLOAT64);
}
