/* Rotations, poses and cameras. geometry.md in the manual gives an example of each convention.
 *
 * A quaternion is [..., 4], in the order (x, y, z, w). It need not have unit length. One of zeros
 * is not a rotation, and gives NaN. A conversion gives a quaternion of unit length with w >= 0. A
 * rotation vector is [..., 3]: the axis times the angle in radians. A rotation matrix is
 * [..., 3, 3], and acts on columns. A pose is [..., 4, 4], with the rotation at the top left and
 * the translation in the last column; its last row is never read.
 *
 * The leading axes of the operands broadcast. Integers give the default float. A matrix is taken to
 * be a rotation without a check, so pass one that has drifted through ivyc_nearest_rotation. */
#ifndef IVYC_GEOMETRY_H
#define IVYC_GEOMETRY_H

#include <ivyc/types.h>

IVYC_BEGIN

/* The Hamilton product, which rotates by b and then by a. Its length is the product of theirs. */
IVYC_API ivyc_tensor *ivyc_quaternion_multiply(const ivyc_tensor *a, const ivyc_tensor *b);

/* The quaternion whose product with q is (0, 0, 0, 1). */
IVYC_API ivyc_tensor *ivyc_quaternion_inverse(const ivyc_tensor *q);

/* Vectors [..., 3], rotated by q. */
IVYC_API ivyc_tensor *ivyc_quaternion_rotate(const ivyc_tensor *q, const ivyc_tensor *vectors);

/* The unit quaternion that is the fraction t [...] of the way from a to b, the short way round and
 * at a steady rate. At t = 0 it has a's sign. A t outside [0, 1] goes on past the ends. */
IVYC_API ivyc_tensor *ivyc_quaternion_slerp(const ivyc_tensor *a, const ivyc_tensor *b,
                                            const ivyc_tensor *t);

/* The rotation matrix of a quaternion. */
IVYC_API ivyc_tensor *ivyc_quaternion_to_matrix(const ivyc_tensor *q);

/* The quaternion of a rotation matrix. */
IVYC_API ivyc_tensor *ivyc_matrix_to_quaternion(const ivyc_tensor *matrix);

/* The quaternion of a rotation vector. */
IVYC_API ivyc_tensor *ivyc_rotation_vector_to_quaternion(const ivyc_tensor *vector);

/* The rotation vector of a quaternion, with an angle of at most pi. At exactly a half turn, its
 * first entry that is not zero is positive. */
IVYC_API ivyc_tensor *ivyc_quaternion_to_rotation_vector(const ivyc_tensor *q);

/* The rotation matrix of a rotation vector. */
IVYC_API ivyc_tensor *ivyc_rotation_vector_to_matrix(const ivyc_tensor *vector);

/* The rotation vector of a rotation matrix, as in ivyc_quaternion_to_rotation_vector. */
IVYC_API ivyc_tensor *ivyc_matrix_to_rotation_vector(const ivyc_tensor *matrix);

/* The matrix of turns about the axes that `order` names, by angles [..., N] in radians. `order` has
 * N letters, from 1 to 3, as in SciPy: "ZYX" turns about the moving axes, and "xyz" about the fixed
 * ones. No letter may follow itself. */
IVYC_API ivyc_tensor *ivyc_euler_to_matrix(const ivyc_tensor *angles, const char *order);

/* The angles [..., 3] of a rotation matrix, for an order of three letters. The first and the third
 * are in [-pi, pi]. The second is in [0, pi] if the first and last letters are the same, and else
 * in [-pi/2, pi/2]. At an end of that range is gimbal lock, where the third angle is 0. The angles
 * have no derivative there, and the gradient is finite but arbitrary. */
IVYC_API ivyc_tensor *ivyc_matrix_to_euler(const ivyc_tensor *matrix, const char *order);

/* The rotation that is nearest to any matrix [..., 3, 3], in the Frobenius norm. Its derivatives
 * are finite wherever there is only one such rotation, even if singular values repeat. */
IVYC_API ivyc_tensor *ivyc_nearest_rotation(const ivyc_tensor *matrix);

/* The pose that rotates by a matrix, and then moves by a translation [..., 3]. To chain poses, use
 * ivyc_matmul. */
IVYC_API ivyc_tensor *ivyc_pose(const ivyc_tensor *rotation, const ivyc_tensor *translation);

/* The pose that undoes this one. */
IVYC_API ivyc_tensor *ivyc_pose_inverse(const ivyc_tensor *pose);

/* Points [..., 3], rotated and then moved by the pose. */
IVYC_API ivyc_tensor *ivyc_pose_apply(const ivyc_tensor *pose, const ivyc_tensor *points);

/* The pose that a twist [..., 6] reaches in unit time. A twist is a linear velocity and then an
 * angular one. */
IVYC_API ivyc_tensor *ivyc_pose_exp(const ivyc_tensor *twist);

/* The twist of a pose, with an angle of at most pi. */
IVYC_API ivyc_tensor *ivyc_pose_log(const ivyc_tensor *pose);

/* The pixels [..., 2] at which a pinhole camera sees points [..., 3]. A pixel is (column, row),
 * with whole numbers at the centres, as in ivyc_bilinear_resample. For points in the camera's
 * frame, `camera` is the intrinsic matrix K [..., 3, 3]. Otherwise it is the projection matrix
 * K [R t], of shape [..., 3, 4]. A point at a depth of 0 gives infinity or NaN, and one behind the
 * camera is projected too. */
IVYC_API ivyc_tensor *ivyc_project(const ivyc_tensor *camera, const ivyc_tensor *points);

/* The points [..., 3] that the camera sees at these pixels and depths [...]. A depth is z in the
 * camera's frame, if K's last row is (0, 0, 1). A singular camera gives infinity or NaN. */
IVYC_API ivyc_tensor *ivyc_unproject(const ivyc_tensor *camera, const ivyc_tensor *pixels,
                                     const ivyc_tensor *depths);

/* The points [..., 3] that N cameras [..., N, 3, 4] see at pixels [..., N, 2], for N of 2 or more.
 * Each minimises the sum of squares of its errors in pixels, with each error weighted by its depth.
 * Parallel rays give a point that is very distant, or not finite. */
IVYC_API ivyc_tensor *ivyc_triangulate(const ivyc_tensor *cameras, const ivyc_tensor *pixels);

IVYC_END

#endif
