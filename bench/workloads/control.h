/* Control and simulation, in float64. Each is one ivyc_fn that takes no user data, and finds its
 * sizes in the shapes of its inputs. The vehicle is that of examples/quadrotor_model.h. */
#ifndef BENCH_CONTROL_H
#define BENCH_CONTROL_H

#include <ivyc/ivyc.h>

/* From states [n, 13] and thrusts [n, 4], the Jacobians of a step by each: A [n, 13, 13] and
 * B [n, 13, 4]. */
ivyc_status linearise(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

/* The backward pass of iLQR. From A and B, and the cost's gradients lx [n + 1, 13] and lu [n, 4],
 * it gives the feedback gains K [n, 4, 13] and the feedforward terms k [n, 4]. */
ivyc_status riccati(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

#define MPPI_DEVIATION 0.1

/* Model predictive path integral control. Each rollout hovers, but for its part of the noise
 * [rollouts, steps, 4]. The result is the mean of their thrusts [steps, 4], weighted towards those
 * that keep nearest to the goal. */
ivyc_status mppi(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

/* As mppi, but it draws the noise, in the shape of its input. The noise is a second output, without
 * which the first could not be checked. */
ivyc_status mppi_drawn(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

enum { ARM_JOINTS = 7 };

/* Inverse kinematics. From joint angles [n, 7], the Jacobian of the hand's pose [n, 12, 7], and a
 * damped Gauss-Newton step [n, 7] towards the pose that has every joint at 0.3. */
ivyc_status arm(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

enum { WAVE_RECEIVER_ROW = 8 };

/* A wave starts from rest, on a grid with zeros outside. From its speed c and the shape of its
 * source, both [rows, columns], and the source's pulse [steps], this gives the gradient by c of the
 * sum of the squares of all that the receivers' row sees. */
ivyc_status wave(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user);

#endif
