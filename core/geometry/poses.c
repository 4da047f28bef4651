/* Rigid motions, as 4 by 4 matrices and as twists. */
#include "core/geometry/rotations.h"

static const struct item pose_item = {"poses", 2, {4, 4}}, twist_item = {"twists", 1, {6}},
                         point_item = {"points", 1, {3}};

static void join(const component rotation[9], const component translation[3], component pose[16]) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            pose[4 * i + j] = i == 3   ? ivyc_scalar(j == 3)
                              : j == 3 ? translation[i]
                                       : rotation[3 * i + j];
}

static void separate(const component pose[16], component rotation[9], component translation[3]) {
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) rotation[3 * i + j] = pose[4 * i + j];
        translation[i] = pose[4 * i + 3];
    }
}

static void pose_formula(struct components *c) { join(c->in[0], c->in[1], c->out); }

ivyc_tensor *ivyc_pose(const ivyc_tensor *rotation, const ivyc_tensor *translation) {
    static const struct item translations = {"translations", 1, {3}};
    static const struct item_function function = {
        pose_formula, &pose_item, {&matrix_item, &translations}};
    return ITEM_CALL(&function, rotation, translation);
}

static void inverse_formula(struct components *c) {
    component rotation[9], translation[3], turned[9], back[3];
    separate(c->in[0], rotation, translation);
    for (int entry = 0; entry < 9; entry++) turned[entry] = rotation[entry % 3 * 3 + entry / 3];
    for (int row = 0; row < 9; row += 3)
        back[row / 3] = ivyc_neg(dot(turned + row, translation, 3));
    join(turned, back, c->out);
}

ivyc_tensor *ivyc_pose_inverse(const ivyc_tensor *pose) {
    static const struct item_function function = {inverse_formula, &pose_item, {&pose_item}};
    return ITEM_CALL(&function, pose);
}

static void apply_formula(struct components *c) {
    for (int row = 0; row < 12; row += 4)
        c->out[row / 4] = ivyc_add(dot(c->in[0] + row, c->in[1], 3), c->in[0][row + 3]);
}

ivyc_tensor *ivyc_pose_apply(const ivyc_tensor *pose, const ivyc_tensor *points) {
    static const struct item_function function = {
        apply_formula, &point_item, {&pose_item, &point_item}};
    return ITEM_CALL(&function, pose, points);
}

/* v + first w x v + second w x (w x v). */
static void bend(const component v[3], const component w[3], component first, component second,
                 component result[3]) {
    component once[3], twice[3];
    cross(w, v, once);
    cross(w, once, twice);
    for (int i = 0; i < 3; i++)
        result[i] = ivyc_add(v[i], ivyc_add(ivyc_mul(first, once[i]), ivyc_mul(second, twice[i])));
}

/* For the angle a, the factors are (1 - cos a) / a^2 and (a - sin a) / a^3. */
static void exp_formula(struct components *c) {
    const component *turn = c->in[0] + 3;
    component q[4], rotation[9], translation[3];
    struct angle half = exponential(turn, q);
    quaternion_to_matrix(q, ivyc_scalar(2), rotation);
    component square = scaled(half.square, 4);
    component far = ivyc_div(ivyc_sub(ivyc_scalar(1), ivyc_mul(half.sinc, half.cosine)),
                             unless_chosen(half.is_small, square));
    component near = factorial_series(if_chosen(half.is_small, square), 3);
    bend(c->in[0], turn, scaled(ivyc_square(half.sinc), 0.5), ivyc_where(half.is_small, near, far),
         translation);
    join(rotation, translation, c->out);
}

ivyc_tensor *ivyc_pose_exp(const ivyc_tensor *twist) {
    static const struct item_function function = {exp_formula, &pose_item, {&twist_item}};
    return ITEM_CALL(&function, twist);
}

/* For the half angle h, the second factor is (sinc h - cos h) / (4 h^2 sinc h). */
static void log_formula(struct components *c) {
    component rotation[9], translation[3], q[4], *turn = c->out + 3;
    separate(c->in[0], rotation, translation);
    matrix_to_quaternion(rotation, q);
    logarithm(q, turn);
    struct angle half = angle_from_square(scaled(dot(turn, turn, 3), 0.25));
    component small = if_chosen(half.is_small, half.square);
    component near = ivyc_sub(factorial_series(small, 2), factorial_series(small, 3)),
              far = ivyc_div(ivyc_sub(half.sinc, half.cosine),
                             unless_chosen(half.is_small, half.square));
    bend(translation, turn, ivyc_scalar(-0.5),
         ivyc_div(ivyc_where(half.is_small, near, far), scaled(half.sinc, 4)), c->out);
}

ivyc_tensor *ivyc_pose_log(const ivyc_tensor *pose) {
    static const struct item_function function = {log_formula, &twist_item, {&pose_item}};
    return ITEM_CALL(&function, pose);
}
