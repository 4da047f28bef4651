/* A quadrotor in float64, in SI units. Its state is a position, a quaternion with the scalar part
 * first, a velocity and the body's rates of turn. Its input is the thrusts of the four rotors. */
#ifndef EXAMPLES_QUADROTOR_MODEL_H
#define EXAMPLES_QUADROTOR_MODEL_H

#include <ivyc/ivyc.h>

enum { QUADROTOR_STATES = 13, QUADROTOR_INPUTS = 4 };

#define QUADROTOR_MASS 0.5
#define QUADROTOR_GRAVITY 9.81
#define QUADROTOR_STEP_SECONDS 0.02

/* The thrust of each rotor that holds it still. */
#define QUADROTOR_HOVER (QUADROTOR_MASS * QUADROTOR_GRAVITY / QUADROTOR_INPUTS)

/* An ivyc_fn from a state [13] and thrusts [4] to the next state: one step of classical RK4, with
 * the thrusts held. It does not renormalise the quaternion. */
ivyc_status quadrotor_step(ivyc_tensor *const *xu, ivyc_tensor **next, void *unused);

/* The state of being level and at rest at a position. */
ivyc_tensor *quadrotor_at_rest(double x, double y, double z);

#endif
