#include "tools/cases/cases.h"

OF_ONE(quaternion_inverse)
OF_ONE(quaternion_to_matrix)
OF_ONE(matrix_to_quaternion)
OF_ONE(rotation_vector_to_quaternion)
OF_ONE(quaternion_to_rotation_vector)
OF_ONE(rotation_vector_to_matrix)
OF_ONE(matrix_to_rotation_vector)
OF_ONE(nearest_rotation)
OF_ONE(pose_inverse)
OF_ONE(pose_exp)
OF_ONE(pose_log)
OF_TWO(quaternion_multiply)
OF_TWO(quaternion_rotate)
OF_TWO(pose)
OF_TWO(pose_apply)
OF_TWO(project)
OF_TWO(triangulate)
GIVES(quaternion_slerp, ivyc_quaternion_slerp(X(0), X(1), X(2)))
GIVES(euler_to_matrix, ivyc_euler_to_matrix(X(0), a->text))
GIVES(matrix_to_euler, ivyc_matrix_to_euler(X(0), a->text))
GIVES(unproject, ivyc_unproject(X(0), X(1), X(2)))

/* One mechanism deals with the batches of them all, so only the first has every kind.
 * tests/geometry has the special angles. */
/* clang-format off */
const struct function geometry_functions[] = {
    {NAMED(quaternion_multiply), FLOATS | TYPE(INT32), 0, "x[D,4] x[D,4]",
     "x[4] x[4]|x[2,1,4] x[3,4]|x[2,3,4] x[1,4]|x[0,4] x[4]"},
    {NAMED(quaternion_inverse), FLOATS, 0, "x[D,4]", "x[5,4]"},
    {NAMED(quaternion_rotate), FLOATS, 0, "x[D,4] x[D,3]", "x[4] x[5,3]"},
    {NAMED(quaternion_slerp), FLOATS, 0, "x[D,4] x[D,4] x[D]:0:1", "x[5,4] x[4] x[5]:0:1"},
    {NAMED(quaternion_to_matrix), FLOATS, 0, "x[D,4]", "x[5,4]"},
    {NAMED(matrix_to_quaternion), FLOATS, 0, "r[D,3,3]", "r[9,3,3]"},
    {NAMED(rotation_vector_to_quaternion), FLOATS, 0, "x[D,3]", "x[5,3]:-3:3"},
    {NAMED(quaternion_to_rotation_vector), FLOATS, 0, "x[D,4]", "x[5,4]"},
    {NAMED(rotation_vector_to_matrix), FLOATS, 0, "x[D,3]", "x[5,3]:-1:1"},
    {NAMED(matrix_to_rotation_vector), FLOATS, 0, "r[D,3,3]", "r[5,3,3]"},
    {NAMED(euler_to_matrix), FLOATS, 0, "x[D,3] 'ZYX'", "x[5,3] 'ZYX'|x[2] 'yx'"},
    {NAMED(matrix_to_euler), FLOATS, 0, "r[D,3,3] 'ZYX'", "r[5,3,3] 'ZYX'|r[3,3] 'zxz'"},
    {NAMED(nearest_rotation), FLOATS, 0, "w[D,3,3]", "w[2,3,3]|r[3,3]"},
    {NAMED(pose), FLOATS, EXACT, "r[D,3,3] x[D,3]", "x[3,3] x[2,3]"},
    {NAMED(pose_inverse), FLOATS, 0, "r[D,4,4]", "r[2,4,4]"},
    {NAMED(pose_apply), FLOATS, 0, "r[4,4] x[D,3]", "r[2,1,4,4] x[3,3]"},
    {NAMED(pose_exp), FLOATS, 0, "x[D,6]", "x[5,6]:-1:1"},
    {NAMED(pose_log), FLOATS, 0, "r[D,4,4]", "r[5,4,4]"},
    {NAMED(project), FLOATS, 0, "p[3,3] x[D,3]:1:2", "p[3,3] x[4,3]:1:2|x[2,3,4]:1:2 x[3]:1:2"},
    {NAMED(unproject), FLOATS, 0, "p[3,3] x[D,2] x[D]:1:2", "p[3,3] x[4,2] s:2|r[2,3,4] x[2] x[2]"},
    {NAMED(triangulate), FLOATS, 0, "r[3,3,4] x[D,3,2]:-0.3:0.3", "r[3,3,4] x[2,3,2]"},
    {0},
};
/* clang-format on */
