/* The formulas between the forms of a rotation, on components. */
#ifndef CORE_GEOMETRY_ROTATIONS_H
#define CORE_GEOMETRY_ROTATIONS_H

#include "core/geometry/components.h"

enum { X, Y, Z, W };

/* An angle and two functions of it. All are smooth in the angle's square, where the angle itself
 * has no derivative at 0. */
struct angle {
    component square, is_small;
    component cosine, sinc; /* sinc is sin(angle) / angle */
};
struct angle angle_from_square(component square);

/* The sum over n of (-square)^n / (2 n + first)!, for a square of up to 1. */
component factorial_series(component square, int first);

/* Sets q to the same rotation as `given`, with a length whose square can neither overflow nor
 * vanish. Gives that square. `factor` may be NULL, or gets what the quaternion was multiplied by.
 */
component bring_into_range(const component given[4], component q[4], component *factor);

/* The unit quaternion of a rotation vector, with w of either sign. Gives half its angle. */
struct angle exponential(const component vector[3], component q[4]);

/* The rotation vector of a quaternion whose length is in range. */
void logarithm(const component q[4], component vector[3]);

/* `factor` is 2 over the square of q's length. */
void quaternion_to_matrix(const component q[4], component factor, component matrix[9]);

/* A quaternion of either sign, with a length from 2 to 4. */
void matrix_to_quaternion(const component matrix[9], component q[4]);

#endif
