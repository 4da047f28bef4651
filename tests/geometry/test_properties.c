/* Conventions, degenerate rotations, and large batches. */
#include "tests/support.h"

#include <ctype.h>
#include <stdlib.h>

static void assert_near(const ivyc_tensor *got, const ivyc_tensor *expected, double tolerance) {
    ASSERT_SHAPE(got, ivyc_shape(expected));
    double *values = values_of(expected);
    ASSERT_ARRAY(got, tolerance, values, ivyc_size(expected));
    free(values);
}

static ivyc_tensor *turn_about(char letter, double angle) {
    double vector[3] = {0};
    vector[tolower(letter) - 'x'] = angle;
    return ivyc_rotation_vector_to_matrix(tensor_of(IVYC_FLOAT64, IVYC_INTS(3), vector, 3));
}

static ivyc_tensor *three_turns(const char *order, const double angles[3]) {
    ivyc_tensor *m = turn_about(order[0], angles[0]);
    for (int i = 1; i < 3; i++)
        m = isupper(order[i]) ? ivyc_matmul(m, turn_about(order[i], angles[i]))
                              : ivyc_matmul(turn_about(order[i], angles[i]), m);
    return m;
}

static ivyc_tensor *sum_of_angles(ivyc_tensor *const *matrix, void *order) {
    return ivyc_reduce_sum(ivyc_matrix_to_euler(matrix[0], order), IVYC_ALL_AXES, false);
}

static void check_gimbal_lock(char *order, double middle, double inward) {
    const double distances[] = {0, 1e-14, 1e-9, 1e-6};
    for (int i = 0; i < COUNT(distances); i++) {
        ivyc_tensor *m = three_turns(order, (double[]){0.9, middle + inward * distances[i], -2.1}),
                    *gradient;
        ivyc_tensor *angles = ivyc_matrix_to_euler(m, order);
        assert_near(ivyc_euler_to_matrix(angles, order), m, 1e-14);
        ASSERT_CLOSE(ivyc_slice(angles, "1"), 1e-14, middle + inward * distances[i]);
        if (i == 0) ASSERT_VALUES(ivyc_slice(angles, "2"), 0);
        ASSERT_OK(ivyc_execute_with_gradients(sum_of_angles, order, &m, 1, NULL, &gradient));
        ASSERT_VALUES(ivyc_reduce_all(ivyc_isfinite(gradient), IVYC_ALL_AXES, false), 1);
    }
}

TEST(every_order_of_axes_goes_there_and_back) {
    for (int code = 0; code < 2 * 27; code++) {
        char first = code < 27 ? 'X' : 'x';
        char order[] = {(char)(first + code % 3), (char)(first + code / 3 % 3),
                        (char)(first + code / 9 % 3), 0};
        if (order[0] == order[1] || order[1] == order[2]) continue;
        double lowest = order[0] == order[2] ? 0 : -M_PI_2;
        const double angles[] = {random_real(-3, 3), lowest + random_real(0.1, 3),
                                 random_real(-3, 3)};
        ivyc_tensor *m = three_turns(order, angles);
        assert_near(ivyc_euler_to_matrix(tensor_of(IVYC_FLOAT64, IVYC_INTS(3), angles, 3), order),
                    m, 1e-14);
        ASSERT_ARRAY(ivyc_matrix_to_euler(m, order), 1e-13, angles, 3);
        check_gimbal_lock(order, lowest, 1);
        check_gimbal_lock(order, lowest + M_PI, -1);
    }
}

static ivyc_status of_quaternions(ivyc_tensor *const *q, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_quaternion_rotate(q[0], VECTOR(1, 2, 3));
    out[1] = ivyc_matmul(ivyc_quaternion_to_matrix(q[0]), VECTOR(1, 2, 3));
    out[2] = ivyc_quaternion_to_rotation_vector(q[0]);
    out[3] = ivyc_quaternion_multiply(q[0], ivyc_quaternion_inverse(q[0]));
    return IVYC_OK;
}

/* The rotation is a third of a turn about (1, 1, 1). */
BACKEND_LOOP_TEST(a_quaternion_may_have_any_length_but_zero, 2) {
    ivyc_tensor *q = ivyc_mul(F32(IVYC_INTS(4, 1), 3e-30, -2, 2e37, 0), VECTOR(1, 1, 1, 1)),
                *out[4];
    ivyc_compiled *fn = ivyc_compile_fn(of_quaternions, NULL, 1, 4);
    ASSERT_OK(row ? ivyc_call(fn, &q, out) : of_quaternions(&q, out, NULL));
    double a = 2 * M_PI / 3 / sqrt(3);
    for (int i = 0; i < 2; i++)
        ASSERT_CLOSE(out[i], 1e-6, 3, 1, 2, 3, 1, 2, 3, 1, 2, NAN, NAN, NAN);
    ASSERT_CLOSE(out[2], 1e-6, a, a, a, a, a, a, a, a, a, NAN, NAN, NAN);
    ASSERT_CLOSE(ivyc_slice(out[3], ":, 2:"), 1e-6, 0, 1, 0, 1, 0, 1, NAN, NAN);
    ivyc_compiled_free(fn);
}

BACKEND_TEST(a_half_turn_has_the_signs_that_scipy_gives) {
    ivyc_tensor *q = F64(IVYC_INTS(2, 4), 0, -0.6, 0.8, 0, 0, 0, -1, -0.0),
                *m = ivyc_quaternion_to_matrix(q);
    ASSERT_CLOSE(ivyc_matrix_to_quaternion(m), 1e-15, 0, 0.6, -0.8, 0, 0, 0, 1, 0);
    ASSERT_CLOSE(ivyc_quaternion_to_rotation_vector(q), 1e-15, 0, 0.6 * M_PI, -0.8 * M_PI, 0, 0,
                 M_PI);
    ASSERT_CLOSE(ivyc_matrix_to_rotation_vector(m), 1e-15, 0, 0.6 * M_PI, -0.8 * M_PI, 0, 0, M_PI);
}

BACKEND_TEST(the_nearest_rotation_is_never_a_reflection) {
    ASSERT_CLOSE(ivyc_nearest_rotation(ivyc_diag(VECTOR(-3, 1, 2), 0)), 1e-6, -1, 0, 0, 0, -1, 0, 0,
                 0, 1);
    ASSERT_CLOSE(ivyc_nearest_rotation(ivyc_diag(VECTOR(0, -1, -2), 0)), 1e-6, 1, 0, 0, 0, -1, 0, 0,
                 0, -1);
}

BACKEND_TEST(cameras_find_the_points_that_they_saw) {
    ivyc_tensor *k = F64(IVYC_INTS(3, 3), 500, 1, 320, 0, 510, 240, 0, 0, 1);
    ivyc_tensor *poses = ivyc_pose_exp(random_tensor(IVYC_INTS(3, 6), -0.3, 0.3, IVYC_FLOAT64));
    ivyc_tensor *cameras = ivyc_matmul(k, ivyc_slice(poses, ":, :3")),
                *points = random_tensor(IVYC_INTS(7, 1, 3), 4, 9, IVYC_FLOAT64);
    ivyc_tensor *local = ivyc_pose_apply(poses, points), *pixels = ivyc_project(cameras, points);
    assert_near(ivyc_project(k, local), pixels, 1e-13);
    assert_near(ivyc_unproject(k, pixels, ivyc_slice(local, "..., 2")), local, 1e-13);
    assert_near(ivyc_triangulate(cameras, pixels), ivyc_slice(points, ":, 0"), 1e-12);
    ASSERT_VALUES(ivyc_project(k, VECTOR_OF(IVYC_FLOAT64, 2, 0, 4)), 570, 240);
}

/* An eager call takes a large batch in chunks. */
BACKEND_LOOP_TEST(a_large_batch_matches_products_of_matrices, 3) {
    ivyc_ints shapes[][2] = {{IVYC_INTS(4500, 6), IVYC_INTS(4500, 3)},
                             {IVYC_INTS(6), IVYC_INTS(50, 90, 3)},
                             {IVYC_INTS(50, 1, 6), IVYC_INTS(90, 3)}};
    ivyc_tensor *poses = ivyc_pose_exp(random_tensor(shapes[row][0], -2, 2, IVYC_FLOAT64));
    ivyc_tensor *points = random_tensor(shapes[row][1], -2, 2, IVYC_FLOAT64);
    ivyc_tensor *columns =
        ivyc_expand_dims(ivyc_concatenate(IVYC_TENSORS(points, ivyc_scalar(1)), -1), -1);
    assert_near(ivyc_pose_apply(poses, points),
                ivyc_slice(ivyc_matmul(poses, columns), "..., :3, 0"), 1e-14);
}

LOOP_TEST(a_nan_in_any_entry_reaches_every_angle, 9) {
    ivyc_tensor *matrix = ivyc_set_slice(ivyc_euler_to_matrix(VECTOR(1, 2, 3), "xyz"),
                                         ivyc_scalar(NAN), "%d, %d", row / 3, row % 3);
    ASSERT_VALUES(ivyc_matrix_to_euler(matrix, "ZYX"), NAN, NAN, NAN);
    ASSERT_VALUES(ivyc_matrix_to_euler(matrix, "zxz"), NAN, NAN, NAN);
}
